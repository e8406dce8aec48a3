"""Rows with times are learned oldest first, and the latest are the ones held out."""

import csv
import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from bayestream import InvalidInput
from bayestream.files.dates import readings_of
from bayestream.operations.example_order import Arrival, ExampleOrder
from tests.support.data import DATA

START = datetime(2014, 1, 3, 22, 41, tzinfo=UTC)
ZONES = [timezone(timedelta(hours=hours)) for hours in (-11, 0, 12)]


def tickets(count=200, hours=17):
    """Oldest first. In the last fifth, parcels have gone to another team."""
    chance = random.Random(1)
    for number in range(count):
        word = chance.choice(["invoice", "parcel", "crash"])
        label = {"invoice": "billing", "parcel": "shipping", "crash": "app"}[word]
        if word == "parcel" and number >= 0.8 * count:
            label = "billing"
        yield f"my {word} number {number}", label, START + timedelta(hours=hours * number)


def written(path, rows, column="Created", form=datetime.isoformat):
    """Newest first, as trackers export."""
    with path.open("w", newline="") as file:
        cells = [(text, label, form(time)) for text, label, time in rows]
        csv.writer(file).writerows([("text", "label", column), *cells[::-1]])
    return path


def numbers(model):
    return [int(each["text"].split()[-1]) for each in model.examples()]


def causes(report):
    return [each["cause"]["code"] for each in report["problems"] if each["code"] == "shuffled_rows"]


@pytest.fixture
def model(models):
    return models()


@pytest.fixture
def export(tmp_path):
    return written(tmp_path / "t.csv", tickets())


def test_the_latest_rows_are_held_out(model, export):
    latest = model.evaluate(export, holdout=0.2)
    since = (START + timedelta(hours=17 * 160)).isoformat()
    assert latest["held_out"] == {"rows": "latest", "time_column": "Created", "since": since}
    assert (latest["rows"], latest["train_rows"], latest["warnings"]) == (40, 160, [])
    shuffled = model.evaluate(export, holdout=0.2, shuffle=True)
    assert (shuffled["held_out"]["rows"], shuffled["warnings"]) == ("random", [])
    assert latest["accuracy"] < 0.8 < shuffled["accuracy"]
    tuned = model.tune(export, holdout=0.2, alphas=[], semantic=False)
    assert (tuned["held_out"], tuned["best"]["accuracy"]) == (
        latest["held_out"],
        latest["accuracy"],
    )


def test_the_commands_say_which_rows(cli, export):
    shown = cli("evaluate", export, "--holdout", 0.2).stdout
    assert shown.startswith("accuracy")
    assert "the latest by Created, from 2014-04-27" in shown
    assert "drawn at random" in cli("evaluate", export, "--holdout", 0.2, "--shuffle").stdout
    assert "the latest by Created" in cli("tune", export, "--alphas", 1, "--no-semantic").stdout
    assert "oldest first, by Created" in cli("seed", export).stdout


FORMS = {
    "jira": lambda time: f"{time:%d/%b/%y %I:%M %p}",
    "american": lambda time: f"{time.month}/{time.day}/{time:%Y %H:%M}",
    "british": lambda time: f"{time:%d/%m/%y %H:%M}",
    "german": lambda time: f"{time:%d.%m.%Y %H:%M:%S}",
    "year first": lambda time: f"{time:%y/%m/%d %H:%M}",
    "slashes": lambda time: f"{time:%Y/%m/%d %H:%M}",
    "words": lambda time: f"{time:%B %d, %Y at %I:%M %p}",
    "twitter": lambda time: f"{time:%a %b %d %H:%M:%S %z %Y}",
    "javascript": lambda time: f"{time.astimezone(ZONES[2]):%a %b %d %Y %H:%M:%S GMT%z}",
    "named zone": lambda time: f"{time - timedelta(hours=8):%Y-%m-%d %H:%M} PST",
    "with seconds": lambda time: f"{time:%m/%d/%Y %I:%M:%S.%f %p}",
    "zones": lambda time: time.astimezone(ZONES[time.hour % 3]).isoformat(),
    "seconds": lambda time: str(time.timestamp()),
    "milliseconds": lambda time: str(int(time.timestamp() * 1000)),
}


@pytest.mark.parametrize("form", FORMS)
def test_dates_are_read(form):
    times = [time for _, _, time in tickets()]
    if form in ("german", "twitter", "with seconds"):
        times = [time.replace(second=time.day) for time in times]
    for reading in readings_of(map(FORMS[form], times)):
        assert reading.tolist() == [time.timestamp() for time in times]


@pytest.mark.parametrize(
    "cell", ["", "5", "12:30", "May", "2014", "1.5", "41793", "1e400", "9" * 30, "1/1/14 1:00 +99"]
)
def test_other_things_are_not_dates(cell):
    assert np.isnan(readings_of([cell])).all()


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl", None])
def test_cells_that_are_dates(model, tmp_path, suffix):
    table = pd.DataFrame(list(tickets())[::-1], columns=["text", "label", "created_at"])
    table["created_at"] = table["created_at"].dt.tz_localize(None)
    path = tmp_path / f"t.{suffix}"
    if suffix == "xlsx":
        table.to_excel(path, index=False)
    elif suffix == "parquet":
        table.to_parquet(path)
    elif suffix == "jsonl":
        table.to_json(path, orient="records", lines=True, date_format="iso")
    assert model.seed(path if suffix else table)["time_column"] == "created_at"
    assert numbers(model) == list(range(200))


@pytest.mark.parametrize(
    ("names", "options", "found"),
    [
        (["Updated", "Due date", "Date", "Created"], {}, "Created"),
        (["Resolved", "timestamp"], {}, "timestamp"),
        (["Due date", "Last Updated"], {}, "Last Updated"),
        (["user_created_at", "createdAt"], {}, "createdAt"),
        (["Due date", "Date of birth", "Created by"], {}, None),
        (["Created"], {"attributes": ["Created"]}, None),
        (["Created"], {"id_column": "Created"}, None),
        (["Created", "wann"], {"time_column": "wann"}, "wann"),
    ],
)
def test_the_column_is_found_by_its_name(model, tmp_path, names, options, found):
    rows = (
        {"text": text, "label": label} | dict.fromkeys(names, time.isoformat())
        for text, label, time in tickets(60)
    )
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert model.evaluate(path, holdout=0.2, **options)["held_out"]["time_column"] == found


def by_label(rows):
    return [(text, label, time + timedelta(days=400 * len(label))) for text, label, time in rows]


UNUSABLE = {
    "no_times": {"column": "other"},
    "unreadable_times": {"column": "Date", "form": lambda time: f"{time:%A}"},
    "equal_times": {"form": lambda time: "2014-06-03"},
    "ambiguous_times": {"form": lambda time: f"{time.day % 12 + 1}/{time.month}/2014"},
    "times_follow_labels": {},
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_times_that_cannot_be_used_change_nothing(models, tmp_path, cause):
    rows = by_label(tickets()) if cause == "times_follow_labels" else list(tickets())
    path = written(tmp_path / "t.csv", rows, **UNUSABLE[cause])
    model, plain = models("a"), models("b")
    report = model.evaluate(path, holdout=0.2)
    assert causes(report) == [cause]
    assert "likely too high" in report["warnings"][0]
    assert report["log_loss"] == model.evaluate(path, holdout=0.2, shuffle=True)["log_loss"]
    seeded = model.seed(path)
    assert seeded["time_column"] is None
    assert causes(seeded) == ([cause] if cause == "ambiguous_times" else [])
    plain.seed(written(tmp_path / "plain.csv", rows, column="other"))
    assert numbers(model) == numbers(plain)


@pytest.mark.parametrize("others", [["ham"], ["news", "work", "home"]])
def test_a_label_from_one_stretch_is_not_traffic(model, tmp_path, others):
    chance = random.Random(0)
    rows = [
        (text, "spam" if 200 < n < 400 and chance.random() < 0.6 else chance.choice(others), time)
        for n, (text, _, time) in enumerate(tickets(1000))
    ]
    assert model.seed(written(tmp_path / "t.csv", rows))["time_column"] is None


def test_either_reading_will_do_if_both_give_one_order(model, tmp_path):
    rows = tickets(200, hours=1)
    path = written(tmp_path / "t.csv", rows, form=lambda time: f"{time:%d.%m.%Y %H:%M}")
    assert model.evaluate(path, holdout=0.2)["held_out"]["since"] == "10.01.2014 14:41"


def test_several_files_make_one_order_if_all_have_times(models, tmp_path):
    rows = list(tickets())
    paths = [
        written(tmp_path / "a.csv", rows[::2]),
        written(tmp_path / "b.csv", rows[1::2], "Date"),
    ]
    models("a").seed(paths)
    assert numbers(models("a")) == list(range(200))
    written(paths[1], rows[1::2], "other")
    assert "b.csv has no times" in models("b").evaluate(paths, holdout=0.2)["warnings"][0]
    assert models("b").seed(paths)["time_column"] is None


def test_rows_with_no_time_come_first_and_equal_times_are_mixed(model, tmp_path):
    def month(time):
        return "" if time.day == 20 else f"{time:%Y-%m}-01"

    rows = list(tickets())
    path = written(tmp_path / "t.csv", rows, form=month)
    assert model.evaluate(path, holdout=0.2)["problems"][0]["code"] == "undated_rows"
    model.seed(path)
    months = [month(rows[n][2]) for n in numbers(model)]
    assert months == sorted(months)
    assert numbers(model)[-15:] not in (sorted(numbers(model)[-15:]), list(range(199, 184, -1)))


def test_a_named_column_must_be_usable(model, cli, tmp_path, export):
    days = written(tmp_path / "days.csv", tickets(), form=lambda time: f"{time:%A}")
    (lines := tmp_path / "t.txt").write_text("__label__a one\n__label__b two\n")
    for path, options, words in [
        (export, {"time_column": "Opened"}, "no column 'Opened'.*--time-column"),
        (export, {"time_column": "label", "label_column": "label"}, "label"),
        (days, {"time_column": "Created"}, "no readable date in 200 of 200 rows, such as"),
        (lines, {"time_column": "Created"}, "no such column"),
        (export, {"time_column": "Created", "shuffle": True}, "not both"),
    ]:
        with pytest.raises(InvalidInput, match=words):
            model.evaluate(path, holdout=0.2, **options)
    assert "--holdout" in cli("evaluate", export, "--shuffle", code=2).stderr


def test_a_named_column_is_used_though_it_follows_the_labels(model, tmp_path):
    path = written(tmp_path / "t.csv", by_label(tickets()))
    report = model.evaluate(path, holdout=0.2, time_column="Created")
    assert report["held_out"]["rows"] == "latest"
    assert report["problems"][0]["code"] == "times_follow_labels"


def test_mail_has_its_date(model, tmp_path):
    for text, label, time in tickets(60):
        with (tmp_path / f"{label}.mbox").open("a") as file:
            date = f"{time.astimezone(ZONES[time.hour % 3]):%a, %d %b %Y %H:%M:%S %z}"
            file.write(f"From a@b.example 1:00\nFrom: a@b.example\nDate: {date}\n\n{text}\n\n")
    assert model.seed(sorted(tmp_path.glob("*.mbox")))["time_column"] == "Date"
    assert numbers(model) == list(range(60))


def test_examples_have_times_unless_they_were_seeded(model, cli, tmp_path, export):
    model.seed(export)
    (path := tmp_path / "e.csv").write_text(cli("examples").stdout)
    assert model.evaluate(path, holdout=0.2)["held_out"]["rows"] == "random"
    rows = [(n, text, label, "", time, "person") for n, (text, label, time) in enumerate(tickets())]
    pd.DataFrame(rows, columns=["id", "text", "label", "by", "time", "source"]).to_csv(
        path, index=False
    )
    assert model.evaluate(path, holdout=0.2)["held_out"]["time_column"] == "time"


def test_a_window_keeps_the_latest(model, export):
    model.seed(export, window=50)
    assert numbers(model) == list(range(150, 200))


def test_a_time_is_no_part_of_a_row(model, tmp_path):
    path = written(tmp_path / "t.csv", tickets(), column="other")
    model.seed(path)
    first = next(iter(model.examples()))
    model.learn(text=first["text"], label="mine", id=first["id"])
    for form in (datetime.isoformat, lambda time: time.replace(year=2044).isoformat()):
        assert model.seed(written(path, tickets(), form=form))["learned"] == 0
    assert model.history(first["id"])[-1]["label"] == "mine"
    assert not any(each["fields"] or each["attributes"] for each in model.examples())


def test_times_do_not_keep_one_messages_labels_apart(model, tmp_path):
    rows = [
        ("late and dear", "shipping", START),
        ("late and dear", "billing", START.replace(day=9)),
    ]
    assert model.seed(written(tmp_path / "t.csv", rows), multi_label=True)["learned"] == 1


def test_the_hint_about_semantic_comes_once(model, tmp_path):
    assert "semantic" in model.seed(written(tmp_path / "t.csv", tickets(9)))["hint"]
    assert model.seed(written(tmp_path / "t.csv", tickets(12)))["hint"] is None


def test_iso_dates_do_not_load_the_library():
    code = (
        "import sys, bayestream_cli.app, bayestream.operations.seed, bayestream.files.dates as d;"
        "d.readings_of(['2014-06-03', '']); assert 'dateutil' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def drifting(count=600):
    """As on a real desk, a ticket is often about what the last one was."""
    chance, label = random.Random(2), "app"
    for number in range(count):
        label = label if chance.random() < 0.25 else chance.choice(["app", "bill", "parcel", "vat"])
        yield f"my {label} number {number}", label, START + timedelta(hours=number)


def compared(model):
    found = model.rebuild(kind="classic", dry_run=True)["comparison"]
    return found["held_out"], found["test_rows"], found["corrections"]


def test_a_rebuild_is_compared_on_the_latest_if_the_order_is_one_of_time(models, cli, tmp_path):
    models().seed(written(tmp_path / "t.csv", drifting()))
    assert compared(models()) == ("latest", 240, 0)
    assert "on the latest examples" in cli("rebuild", "--kind", "classic", "--dry-run").stdout
    models().rebuild()
    assert numbers(models()) == list(range(600))
    assert cli.json("status", "--check")
    models("b").seed(written(tmp_path / "t.csv", drifting(), column="other"))
    assert compared(models("b")) == ("random", 600, 0)


@pytest.mark.parametrize(("right", "wanted"), [(0, ("random", 600, 60)), (90, ("latest", 300, 0))])
def test_corrections_alone_are_not_scored(model, tmp_path, right, wanted):
    model.seed(written(tmp_path / "t.csv", drifting()))
    truths = [True] * right + [False] * 60
    random.Random(0).shuffle(truths)
    for number, is_right in enumerate(truths):
        word, other = random.Random(number).sample(["app", "bill", "parcel", "vat"], 2)
        model.predict(text := f"my {word} again {number}", id=f"m{number}")
        given = model.message(f"m{number}")["label"]
        label = given if is_right else next(each for each in (other, word) if each != given)
        model.learn(text=text, label=label, id=f"m{number}")
    assert compared(model) == wanted


def test_a_rebuild_keeps_the_order_of_time_but_spreads_a_burst():
    labels = [label for _, label, _ in drifting(2000)] + ["vat"] * 60
    places = ExampleOrder(labels, [Arrival.SEEDED] * len(labels)).to_learn_again()
    assert sorted(places) == list(range(2060))
    assert (places[-60:] >= 2000).sum() < 10
    assert places[-60:].max() > 1950
    assert ExampleOrder(sorted(labels), [Arrival.SEEDED] * len(labels)).to_learn_again() is None


def test_tickets_that_were_filed_in_bulk_are_no_burst(data, models):
    model = models()
    model.seed(DATA / "jira" / "evg.csv", text_column="Description", label_column="Component")
    assert not model.status()["bursts"]
