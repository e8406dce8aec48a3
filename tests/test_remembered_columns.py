"""A model remembers the columns that it was seeded by, and its download needs no options."""

import orjson
import pandas as pd
import pytest

from bayestream import InvalidInput
from tests.reading import User, table, write
from tests.support.exports import LATER, TICKETS, contents, export

# No name here says what its column holds.
HEADER = ("Nr", "Betreff", "Inhalt", "Gruppe")
FLAGS = {"id_column": "Nr", "text_column": "Inhalt", "label_column": "Gruppe"}
COLUMNS = {"text": "Inhalt", "label": "Gruppe", "id": "Nr"}


@pytest.fixture
def file(tmp_path):
    return lambda rows, header=HEADER, name="later.csv": export(tmp_path / name, rows, header)


@pytest.fixture
def desk(models, file):
    (model := models()).seed(file(TICKETS, name="first.csv"), **FLAGS)
    return model


def columns(report):
    return report["files"][0]["columns"]


@pytest.mark.parametrize("between", ["nothing", "rebuild", "import", "another file"])
def test_the_next_seeding_needs_no_flags(desk, file, tmp_path, between):
    if between == "rebuild":
        desk.rebuild(kind="classic")
    elif between == "import":
        desk.export_to(tmp_path / "backup")
        desk.drop()
        desk.import_from(tmp_path / "backup")
    elif between == "another file":
        desk.seed(write(tmp_path / "few.csv", table([("a fee", "billing")])))
    grown = [(key, summary, f"{text} Closed.", label) for key, summary, text, label in TICKETS]
    report = desk.seed(file([*grown[:4], *TICKETS[4:], *LATER]))
    assert (columns(report), report["new"], report["replaced"]) == (COLUMNS, 2, 4)
    assert report["warnings"] == []


def test_every_reader_follows_them_but_only_seed_takes_the_ids(desk, cli, file):
    later = file(LATER)
    assert desk.evaluate(later)["file_rows"] == 2
    assert "text: Inhalt" in desk.evaluate(file(TICKETS, name="all.csv"), holdout=0.3)["read"][0]
    assert desk.rebuild(test=later, dry_run=True)["comparison"]["test_rows"] == 2
    assert [each["id"] for each in cli.lines("predict", "--file", later)] == [None, None]
    assert [row[:3] for row in desk.read(later)] == [(*row[2:], "") for row in LATER]
    assert columns(desk.seed(pd.read_csv(later))) == COLUMNS


def test_answers_numbers_and_paths_are_remembered_by_name(models, file, tmp_path):
    models().seed(file(TICKETS), id_column="1", ask=User("Inhalt", "header"))
    assert columns(models().seed(file(LATER))) == COLUMNS
    paths = {"text": "a.1", "label": "b.c", "id": "n"}
    for rows, flags in ((TICKETS, paths), (LATER, {})):
        objects = [{"n": n, "a": [s, t], "b": {"c": label}} for n, s, t, label in rows]
        given = {f"{role}_column": path for role, path in flags.items()}
        report = models("json").seed(write(tmp_path / "a.json", orjson.dumps(objects)), **given)
        assert columns(report) == paths


def test_flags_win_and_a_missing_column_is_found_as_ever(desk, file):
    report = desk.seed(file(LATER), text_column="Betreff", id_column="")
    assert columns(report) == {"text": "Betreff", "label": "Gruppe"}
    report = desk.seed(file(TICKETS[:1], ("Nr", None, "body", "category")))
    assert columns(report) == {"text": "body", "label": "category", "id": "Nr"}


def test_a_plain_name_outranks_a_guess_but_not_a_choice(desk, models, file):
    rows = [(key, "other", text, label) for key, _, text, label in LATER]
    assert columns(desk.seed(file(rows, ("Nr", "label", "Inhalt", "Gruppe")))) == COLUMNS
    models("guessed").seed(file(TICKETS, (None, None, "body", "Gruppe")))
    report = models("guessed").seed(file(rows, (None, "label", "body", "Gruppe")))
    assert columns(report)["label"] == "label"


@pytest.mark.parametrize(
    ("ids", "why"),
    [
        (("", ""), "some rows have none"),
        (("K-7", ""), "some rows have none"),
        (("K-7", "K-7"), "different texts have the same one"),
        (("K-1", "K-2"), "other texts have those ids"),
        (("K-7", "x" * 300), "some rows have none"),
    ],
)
def test_doubtful_ids_are_not_taken(desk, file, ids, why):
    report = desk.seed(file([(key, *row[1:]) for key, row in zip(ids, LATER, strict=True)]))
    assert (report["new"], len(list(desk.examples()))) == (2, 8)
    assert "id" not in columns(report)
    assert [why in warning for warning in report["warnings"]] == [True]


def test_ids_that_two_files_share_replace_nothing(desk, file):
    files = [file([("K-9", *row[1:])], name=f"{row[0]}.csv") for row in LATER]
    assert desk.seed(files)["new"] == 2


@pytest.mark.parametrize("unlabelled", [False, True])
def test_rows_that_were_seeded_without_ids_do_not_count_twice(desk, file, unlabelled):
    desk.seed(file(LATER), id_column="", unlabelled=unlabelled)
    assert desk.seed(file(LATER), unlabelled=unlabelled)["already_seeded"] == 2


def test_rows_that_have_lost_their_ids_stop_the_seeding(desk, file):
    with pytest.raises(InvalidInput, match=r"would count twice .*some rows have none"):
        desk.seed(file([("", *row[1:]) for row in TICKETS]))


DOWNLOADS = {
    "a subject": ({"fields": ["Summary"]}, {"Summary": "Refund is due"}),
    "parts": (
        {"fields": ["subject", "notes"], "attributes": ["channel", "plan"]},
        {"subject": "=Refund", "notes": "[1] call", "channel": ["web", "vip"]},
    ),
    "sets": ({"multi_label": True, "attributes": ["plan"]}, {"plan": "gold"}),
}


@pytest.mark.parametrize(("settings", "parts"), DOWNLOADS.values(), ids=DOWNLOADS)
def test_the_download_makes_an_equal_model(cli, models, tmp_path, settings, parts):
    own = models("own", **settings)
    labels = [["a", "b;c"], [], ["a"]] if own.configure().multi_label else ["a", "b", "a;b"]
    own.learn(text="no parts here", label=labels[0])
    own.learn_many([{"text": f"text {n}", "label": each, **parts} for n, each in enumerate(labels)])
    cli("seed", write(tmp_path / "own.csv", cli("examples", "-m", "own").stdout))
    assert (models().configure(), contents(models())) == (own.configure(), contents(own))
    assert {each["id"] for each in models().examples()} == {each["id"] for each in own.examples()}


def test_an_attribute_that_starts_late_in_a_download_is_still_one(models, tmp_path):
    rows = [(n, f"text {n}", "ab"[n % 2], "", "", "") for n in range(1001)]
    rows.append((1001, "the last text", "a", "", "", '["web"]'))
    header = ("id", "text", "label", "by", "time", "channel")
    models().seed(write(tmp_path / "own.csv", table(rows, header)))
    assert (models().configure().fields, models().configure().attributes) == ((), ("channel",))


def test_old_labels_beside_a_download_are_no_field(models, tmp_path):
    rows = [(n, f"text {n}", "ab"[n % 2], "", "", f"note {n}", "a") for n in range(4)]
    header = ("id", "text", "label", "by", "time", "notes", "old label")
    warnings = models().seed(write(tmp_path / "own.csv", table(rows, header)))["warnings"]
    assert "left out 'old label'" in warnings[-1]
    assert models().configure().fields == ("notes",)


def test_a_download_in_json_lines_keeps_the_subject(cli, models, tmp_path):
    models("own").seed(export(tmp_path / "export.csv"))
    lines = cli("examples", "-m", "own", "--format", "jsonl").stdout
    cli("seed", write(tmp_path / "own.jsonl", lines))
    assert models().predict("hello", fields={"subject": "courier"}).label == "shipping"


def jira(path, second_components, before=()):
    """Jira repeats a column for the tickets that have several values."""
    header = (*before, "Issue key", "Component/s", "Component/s", "Description")
    rows = [
        (*before, f"D-{n}", first, second, f"the text of ticket number {n}")
        for n, (first, second) in enumerate(second_components)
    ]
    return write(path, table(rows, header))


JIRA_FLAGS = {"text_column": "Description", "label_column": "Component/s", "id_column": "Issue key"}
COMPONENTS = [("app", ""), ("billing", "app"), ("app", ""), ("billing", ""), ("", "")]


def test_a_repeated_label_column_is_named_once_and_found_when_it_has_moved(models, tmp_path):
    model = models()
    report = model.seed(jira(tmp_path / "a.csv", COMPONENTS), **JIRA_FLAGS)
    assert report["labels"] == {"app": 2, "billing": 2}
    assert "further_label_columns" in [each["code"] for each in report["problems"]]
    grown = jira(tmp_path / "a.csv", [*COMPONENTS, ("shipping", "")], before=["Version"])
    assert model.seed(grown)["labels"] == {"shipping": 1}


@pytest.mark.parametrize(
    "components",
    [
        [("app", "high"), ("billing", "low"), ("app", "low")],  # two columns of a join
        [("app", ""), ("billing", ""), ("", "app")],  # The first would lose that row.
    ],
)
def test_other_columns_of_one_name_stay_unclear(models, tmp_path, components):
    with pytest.raises(InvalidInput, match="more than one column 'Component/s'"):
        models().seed(jira(tmp_path / "a.csv", components), **JIRA_FLAGS)


def test_a_later_column_of_the_name_is_not_remembered_as_the_first(models, tmp_path):
    header = ("Issue key", "Component/s", "Component/s", "Description", "Team")
    rows = [
        (f"D-{n}", ("app", "billing")[n % 2], "x" if n < 2 else "", f"ticket number {n}", n % 3)
        for n in range(12)
    ]
    path, model = write(tmp_path / "a.csv", table(rows, header)), models()
    assert model.seed(path, **JIRA_FLAGS | {"label_column": "3"})["labels"] == {"x": 2}
    with pytest.raises(InvalidInput, match="cannot tell which column holds the label"):
        model.seed(path)


def test_a_late_row_whose_first_column_is_blank_keeps_its_label(models, tmp_path):
    components = [("app", ""), ("billing", "")] * 1500 + [("", "late")]
    report = models().seed(jira(tmp_path / "a.csv", components), **JIRA_FLAGS)
    assert (report["labels"]["late"], report["skipped"]) == (1, 0)


def test_labels_that_are_not_wanted_stay_unread(models, tmp_path):
    rows = models().read(jira(tmp_path / "a.csv", COMPONENTS), labels="unused", **JIRA_FLAGS)
    assert not any(row.label for row in rows)
    assert not rows.problems
