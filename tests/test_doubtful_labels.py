"""Columns of labels that are blank, or are the wrong column. The tickets are made up."""

import json

import pytest

from bayestream import InvalidInput
from tests.reading import User, table, write

TEAMS = ("billing", "shipping", "technical")


def export(path, label=lambda n: TEAMS[n % 3], rows=range(30), column="tags", key="id"):
    cells = [(f"K-{n}", f"ticket {n} is about {TEAMS[n % 3]}", label(n)) for n in rows]
    return write(path / "export.csv", table(cells, (key, "text", column)))


def blank(_):
    return ""


def labels(model):
    return {each["id"]: each["label"] for each in model.examples()}


@pytest.fixture
def tagged(models, tmp_path):
    models().seed(export(tmp_path), multi_label=True, id_column="id")
    return models()


@pytest.mark.parametrize("flags", [(), ("--label-column", "tags")])
@pytest.mark.parametrize("rows", [400, 2])
def test_a_blank_column_of_tags_makes_no_model(cli, models, tmp_path, rows, flags):
    seed = ("seed", export(tmp_path, blank, range(rows)), "--multi-label", *flags)
    assert "--backlog" in cli(*seed, code=2).stderr
    assert not models().exists()
    report = cli.json(*seed, "--backlog")
    assert (report["learned"], report["backlog"]) == (0, rows)


def test_empty_lists_are_as_blank(models, tmp_path):
    issues = json.dumps([{"body": f"issue {n}", "labels": []} for n in range(30)])
    with pytest.raises(InvalidInput, match="no row has a label"):
        models().seed(write(tmp_path / "issues.json", issues), multi_label=True)


def test_one_tag_shows_that_the_column_is_in_use(models, tmp_path):
    path = export(tmp_path, lambda n: "billing" if n == 399 else "", range(400))
    assert models().seed(path, multi_label=True)["learned"] == 400


def test_new_rows_that_are_all_blank_are_asked_about_once(tagged, tmp_path):
    path = export(tmp_path, blank, range(30, 60))
    with pytest.raises(InvalidInput, match="--yes"):
        tagged.seed(path, ask=User("stop"))
    assert tagged.seed(path, ask=User("no label applies"))["new"] == 30
    assert tagged.seed(export(tmp_path, blank, range(30, 62)))["new"] == 2


@pytest.mark.parametrize("rows", [range(3), range(30, 33)])
def test_a_few_blank_rows_are_learned_unasked(tagged, tmp_path, rows):
    tagged.seed(export(tmp_path, blank, rows))
    assert [labels(tagged)[f"K-{n}"] for n in rows] == [[], [], []]


def test_tags_that_were_removed_from_most_rows_go_unasked(tagged, tmp_path):
    assert tagged.seed(export(tmp_path, lambda n: "" if n else "billing"))["replaced"] == 29


def test_a_blank_export_takes_every_tag_away_only_if_told_to(cli, tagged, tmp_path):
    before, path = labels(tagged), export(tmp_path, blank)
    assert "30 examples would lose" in cli("seed", path, code=2).stderr
    assert labels(tagged) == before
    cli("seed", path, "--yes")
    assert list(labels(tagged).values()) == [[]] * 30


def test_a_models_own_empty_sets_are_no_blank_column(cli, models, tmp_path):
    models(multi_label=True).learn_many([(f"thanks {n}", []) for n in range(12)])
    path = write(tmp_path / "own.csv", cli("examples").stdout)
    assert models("copy").seed(path)["learned"] == 12


def test_unique_values_are_not_learned_as_labels_unasked(cli, models, tmp_path):
    seed = ("seed", export(tmp_path), "--text-column", "text", "--label-column", "id")
    assert "such as 'K-0'" in cli(*seed, code=2).stderr
    assert not models().exists()
    assert cli.json(*seed, "--yes")["learned"] == 30
    assert cli.json(*seed)["already_seeded"] == 30


@pytest.mark.parametrize(
    ("rows", "distinct", "column"), [(12, 12, "desk"), (60, 40, "desk"), (60, 60, "intent")]
)
def test_single_examples_or_a_long_tail_can_be_labels(models, tmp_path, rows, distinct, column):
    path = export(tmp_path, lambda n: f"intent {n % distinct}", range(rows), column)
    assert len(models().seed(path, label_column=column)["labels"]) == distinct


@pytest.mark.parametrize("id_column", ["id", None])
def test_another_column_replaces_the_labels_only_if_told_to(models, tmp_path, id_column):
    model = models()
    model.seed(export(tmp_path, column="team"), id_column=id_column)
    before = labels(model)
    path = export(tmp_path, lambda n: ("open", "closed")[n % 2], column="status")
    with pytest.raises(InvalidInput, match=r"from 'team', and 'status' would replace .* 30"):
        model.seed(path, label_column="status")
    assert labels(model) == before
    assert model.seed(path, label_column="status", ask=User("yes"))["replaced"] == 30


@pytest.mark.parametrize(
    ("column", "label", "rows"),
    [
        ("correct", lambda n: TEAMS[(n + 1) % 3], range(30)),
        ("correct", lambda n: "legal", range(4)),
        ("team", lambda n: f"new {TEAMS[n % 3]}", range(30)),
        ("queue", lambda n: "legal", range(30, 60)),
    ],
)
def test_corrections_renamed_labels_and_new_rows_go_unasked(models, tmp_path, column, label, rows):
    models().seed(export(tmp_path, column="team"), id_column="id")
    path = export(tmp_path, label, rows, column)
    assert models().seed(path, label_column=column, id_column="id")["learned"] == len(rows)


def test_jiras_key_is_the_id_from_the_first_file_on(models, tmp_path):
    path = export(tmp_path, column="label", key="Issue key")
    models().seed(path)
    write(path, path.read_text().replace("ticket 7 is", "ticket 7 is still"))
    assert models().seed(path)["new"] == 0
    assert labels(models()).keys() == {f"K-{n}" for n in range(30)}


def test_jiras_key_is_not_forced_on_a_model_or_a_file(models, tmp_path):
    path = export(tmp_path, column="label", key="Issue key")
    models().seed(path, id_column="")
    report = models().seed(path)
    assert (report["already_seeded"], report["warnings"]) == (30, [])
    write(path, path.read_text().replace("K-7,", "K-8,"))
    assert models("repeated").seed(path)["new"] == 30
