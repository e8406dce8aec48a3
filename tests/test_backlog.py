"""Rows without a label: seeding them, and their way through every other operation."""

import random
from datetime import UTC, datetime

import pytest

from bayestream import InvalidInput, UnknownId
from bayestream.encoders.running import Encoder
from tests.support.encoders import tiny_encoder
from tests.support.labelling import seed_rows, start_backlog
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.streams import key, xadd
from tests.test_erase import MARKER, everything_in

TABLE = {f"t{n}": (f"{word} number w{n}", "") for n, word in enumerate(["cash", "lunch"] * 10)}


def waiting(model):
    found = {item["id"] for item in model.review(5000) if item["is_waiting"]}
    assert len(found) == model.status()["backlog"]
    return found


@pytest.fixture
def write(tmp_path):
    def written(content, name="export.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return written


def test_an_export_with_no_labels_becomes_a_model(cli, write):
    path = write("id,body\n1,win cash now\n2,lunch at noon\n3,cash prize\n")
    assert "pass --backlog" in cli("seed", path, code=2).stderr
    assert "kept 3 rows" in cli("seed", path, "--backlog", "--id-column", "id").stdout
    assert "3 rows without a label" in cli("status").stdout
    assert {item["id"] for item in cli.lines("review")} == {"1", "2", "3"}
    cli("label", "1", "spam"), cli("label", "2", "ham")
    (item,) = cli.lines("review")
    assert (item["id"], item["label"], cli.json("status")["backlog"]) == ("3", "spam", 1)
    answers = cli.lines("predict", "--file", path, "--id-column", "id")
    assert [each["label"] for each in answers] == ["spam", "ham", "spam"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("text\nwin cash now\nlunch, at noon\n", "a.csv"),
        ("text,label\nwin cash now,\nlunch at noon,\n", "a.csv"),
        ("win cash now\nlunch, at noon\n", "a.txt"),
        ('{"text": "win cash now"}\n{"text": "lunch at noon", "label": null}\n', "a.jsonl"),
    ],
)
def test_any_file_without_labels_names_the_remedy(model, write, content, name):
    with pytest.raises(InvalidInput, match="pass --backlog"):
        model.seed(write(content, name))
    assert model.seed(write(content, name), backlog=True)["backlog"] == 2


@pytest.mark.parametrize("column", ["label", "team"])
def test_a_partly_labelled_file_teaches_and_waits(model, write, column):
    lines = ["win cash,spam", "at noon,ham", *(f"some text {n}," for n in range(8))]
    report = model.seed(write("\n".join([f"text,{column}", *lines])), backlog=True)
    assert (report["learned"], report["backlog"], report["skipped"]) == (2, 8, 0)


def test_a_column_that_only_repeats_is_not_taken_for_labels(model, write):
    path = write(
        "text,product\n" + "".join(f"it broke {n} times,{'ab'[n % 2]}\n" for n in range(9))
    )
    report = model.seed(path, backlog=True)
    assert (report["learned"], report["backlog"]) == (0, 9)
    assert "took no labels from 'product'" in report["warnings"][0]
    assert model.seed(path, label_column="product")["learned"] == 9
    assert not waiting(model)


def test_unlabelled_sets_a_files_labels_aside(model, write):
    path = write("text,label\nwin cash,spam\nat noon,ham\n")
    with pytest.raises(InvalidInput, match="both unlabelled and given"):
        model.seed(path, unlabelled=True, label="spam")
    assert (model.seed(path, unlabelled=True)["backlog"], documents(model)) == (2, {})


def test_seeding_again_takes_only_what_is_new(model, write):
    model.seed(write("text\nwin cash\nat noon\nwin cash\nsee you\n"), backlog=True)
    ids = {item["text"]: item["id"] for item in model.review()}
    model.label(ids["at noon"], "ham")
    model.erase([ids["see you"]])
    again = write("text\r\nsee you\r\nnew one\r\nwin  cash\r\nat noon\r\nwin cash\r\n", "b.csv")
    report = model.seed(again, backlog=True)
    assert (report["backlog"], report["already_seeded"]) == (1, 4)
    assert sorted(item["text"] for item in model.review()) == ["new one", "win cash", "win cash"]


def test_a_row_with_an_id_follows_its_file_until_it_has_a_label(model):
    seed_rows(model, {"a": ("one", ""), "b": ("two", ""), "c": ("three", "")}, backlog=True)
    model.label("b", "ham")
    seed_rows(model, {"a": ("uno", ""), "b": ("dos", ""), "c": ("three", "spam")}, backlog=True)
    assert [item["text"] for item in model.review() if item["is_waiting"]] == ["uno"]
    assert (model.message("b")["text"], documents(model)) == ("two", {"ham": 1, "spam": 1})


def test_traffic_and_the_backlog_do_not_push_each_other_out(models):
    (model := models(keep_predictions=5)).predict("cash", id="early")
    start_backlog(model, TABLE)
    assert model.message("early")["is_waiting"]
    model.predict_many([{"id": f"m{n}", "text": "cash"} for n in range(50)])
    assert {item["id"] for item in model.review(100)} == {*TABLE, *(f"m{n}" for n in range(45, 50))}


def test_it_is_bounded(models, cli, client):
    model = models(keep_backlog=10)
    with pytest.raises(InvalidInput, match="at most 10 rows"):
        start_backlog(model, TABLE)
    assert not waiting(model)
    start_backlog(model, dict(list(TABLE.items())[:8]))
    report = start_backlog(model, dict(list(TABLE.items())[8:13]))
    assert (report["backlog"], report["refused"]) == (2, 3)
    assert "the backlog is full" in report["warnings"][0]
    model.configure(keep_backlog=4)
    assert len(waiting(model)) == 4
    model.configure(keep_bytes=40)
    assert len(waiting(model)) == 2
    assert "pass --yes" in cli("forget", "--backlog", code=2).stderr
    assert cli.json("forget", "--backlog", "--yes")["count"] == 2
    assert not client.exists(key("backlog"), key("backlog:order"))
    model.configure(keep_backlog=100, keep_bytes=10_000)
    assert start_backlog(model, TABLE)["backlog"] == 20


def test_a_model_that_keeps_no_texts_has_none(model, client):
    start_backlog(model, {"t": (MARKER, "")})
    model.configure(keep_text=False)
    assert MARKER.encode() not in everything_in(client)
    with pytest.raises(InvalidInput, match="keeps no texts"):
        start_backlog(model, TABLE)
    assert not model.check()


def test_erase_reaches_it(model, client, cli):
    secret = {f"{MARKER}{n}": (f"cash {MARKER} {n}", "") for n in range(8)}
    start_backlog(model, TABLE | secret)
    model.review(28)
    model.label(f"{MARKER}0", "spam")
    model.learn(id=f"{MARKER}1", text="another text", label="ham")
    assert "6 rows of the backlog" in cli("erase", "--containing", MARKER, "--yes").stdout
    assert MARKER.encode() not in everything_in(client)
    assert waiting(model) == set(TABLE)


def test_it_survives_an_export_and_a_rebuild(model, models, tmp_path):
    start_backlog(model, TABLE)
    model.label("t0", "spam", by="ann"), model.label("t1", "ham")
    model.rebuild()
    model.export_to(tmp_path / "m.gz")
    (copy := models("copy")).import_from(tmp_path / "m.gz")
    assert waiting(copy) == waiting(model) == TABLE.keys() - {"t0", "t1"}
    copy.undo(by="ann")
    assert waiting(copy) == TABLE.keys() - {"t1"}
    assert not copy.check()


def test_a_label_may_come_on_the_stream_even_before_its_row(model, server, client):
    xadd(client, [{"id": "t0", "label": "spam"}])
    drain(server.url)
    start_backlog(model, TABLE)
    xadd(client, [{"id": "t1", "op": "forget"}])
    drain(server.url)
    assert (documents(model), waiting(model)) == ({"spam": 1}, TABLE.keys() - {"t0", "t1"})


def test_its_texts_are_encoded_once_for_each_encoder(models, tmp_path, monkeypatch):
    teach(model := models(), SPAM_AND_HAM)
    start_backlog(model, TABLE)
    model.rebuild(encoder=tiny_encoder(tmp_path))
    monkeypatch.setattr(Encoder, "encode", lambda *_: pytest.fail("it was encoded again"))
    model.label(model.review()[0]["id"], "spam")
    assert model.topics()
    assert (model.status()["backlog"], model.check()) == (19, [])


@pytest.mark.parametrize("seed", range(3))
def test_after_any_steps_just_the_unlabelled_rows_wait(model, seed):
    chance, labels, gone = random.Random(seed), {}, set()
    start, _ = datetime.now(UTC), start_backlog(model, TABLE)
    for _ in range(60):
        one, label = chance.choice(list(TABLE)), chance.choice("ABC")
        step = chance.choice(["label"] * 4 + ["group", "undo", "forget", "erase", "remove", "seed"])
        if one in gone:
            with pytest.raises(UnknownId):
                model.label(one, label)
        elif step in ("label", "group") and one not in labels:
            model.label(one, label) if step == "label" else model.label_group([one], label)
            labels[one] = label
        elif step == "undo" and labels.pop(one, None):
            model.undo(start, ids=[one])
        elif step in ("forget", "erase"):
            model.forget(one) if step == "forget" else model.erase([one])
            labels.pop(one, None), gone.add(one)
        elif step == "remove" and label in labels.values():
            model.remove_label(label)
            labels = {key: each for key, each in labels.items() if each != label}
        elif step == "seed":
            assert start_backlog(model, TABLE)["backlog"] == 0
        assert waiting(model) == TABLE.keys() - labels.keys() - gone
    assert not model.check()


def test_a_seeding_that_stops_is_warned_of_and_can_be_finished(model):
    table = {f"t{n}": (f"text {n}", "") for n in range(2500)}

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        start_backlog(model, table, progress=stop)
    assert "has not finished" in model.status()["warnings"][0]
    assert start_backlog(model, table)["backlog"] == 1500
    assert (len(waiting(model)), model.status()["warnings"]) == (2500, [])


def test_a_row_that_leaves_the_window_does_not_wait_again(models, client):
    start_backlog(model := models(window=2), TABLE)
    for number in range(5):
        model.label(f"t{number}", "spam")
    assert start_backlog(model, TABLE)["backlog"] == 0
    assert (len(waiting(model)), client.hlen(key("backlog"))) == (15, 17)
