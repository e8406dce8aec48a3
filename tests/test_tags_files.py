"""Sets of labels, in files as people have them."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, recall_score

from bayestream import InvalidInput
from tests.reading import CASES, rows_and_findings, rows_of, table, write
from tests.support.tagged import USUAL, tickets

ROWS = tickets(40)


def lines(make):
    return "".join(json.dumps({"text": text, **make(tags)}) + "\n" for text, tags in ROWS)


def cells(header, make):
    return table([(text, *make(tags)) for text, tags in ROWS], ("text", *header))


def padded(tags):
    return [*tags, "", ""][:2]


FILES = {
    "list.jsonl": lines(lambda tags: {"labels": tags}),
    "tags.jsonl": lines(lambda tags: {"tags": tags, "status": "open"}),
    "github.jsonl": lines(lambda tags: {"labels": [{"id": 7, "name": tag} for tag in tags]}),
    "spacy.jsonl": lines(lambda tags: {"cats": {tag: float(tag in tags) for tag in USUAL}}),
    "flags.jsonl": lines(lambda tags: {tag: tag in tags for tag in USUAL}),
    "list.csv": cells(["labels"], lambda tags: [json.dumps(tags)]),
    "pandas.csv": cells(["labels"], lambda tags: [str(tags)]),
    "flags.csv": cells(USUAL, lambda tags: [int(tag in tags) for tag in USUAL]),
    "jira.csv": cells(["Labels", "Labels"], padded),
    "jira-through-pandas.csv": cells(["Labels", "Labels.1"], padded),
    "numbered.csv": cells(["tag 1", "tag 2"], padded),
    "fasttext.txt": "".join(
        " ".join([*(f"__label__{tag}" for tag in tags), text]) + "\n"
        for text, tags in sorted(ROWS, key=lambda row: not row[1])
    ),
}


def read(path, content=None, **options):
    rows = rows_of(path, content, multi_label=True, **options)
    return sorted((row.text.strip(), list(row.label)) for row in rows)


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_sets(tmp_path, name):
    assert read(tmp_path / name, FILES[name]) == sorted(ROWS)


@pytest.mark.parametrize("name", [*FILES, "joined.csv"])
def test_a_one_label_model_names_the_flag(models, tmp_path, name):
    content = FILES.get(name) or cells(["label"], lambda tags: [";".join(tags)])
    with pytest.raises(InvalidInput, match="--multi-label"):
        models().seed(write(tmp_path / name, content))
    assert not models().exists()


@pytest.mark.parametrize(
    "printed",
    [
        lambda tags: str(set(tags)),
        lambda tags: str(tuple(tags)),
        lambda tags: "{" + ",".join(tags) + "}",
        lambda tags: "[" + ", ".join(tags) + "]",
        lambda tags: "".join(f"<{tag}>" for tag in tags),
        "\n".join,
    ],
)
def test_other_ways_to_print_a_set(tmp_path, printed):
    assert read(tmp_path / "f.csv", cells(["tags"], lambda tags: [printed(tags)])) == sorted(ROWS)


@pytest.mark.parametrize("container", [np.array, set, tuple])
def test_a_data_frames_cells_may_be_any_container(container):
    frame = [{"text": text, "labels": container(tags)} for text, tags in ROWS]
    assert read(frame) == sorted(ROWS)


@pytest.mark.parametrize("flags", [{}, {"id_column": "id"}])
def test_a_row_for_each_label_is_one_example(models, tmp_path, flags):
    long = [(n, text, tag) for n, (text, tags) in enumerate(ROWS) for tag in tags or [""]]
    path = write(tmp_path / "f.csv", table(sorted(long, key=lambda r: r[2]), ("id", "text", "tag")))
    assert read(path, **flags) == sorted(ROWS)
    report = models().seed(path, multi_label=True, **flags)
    assert report["learned"] == len(ROWS)
    assert "came once for each label" in " ".join(report["warnings"])


def test_a_text_in_several_folders_has_each_of_their_labels(tmp_path):
    for name, text in [("a/1", "both"), ("b/1", "both"), ("b/2", "one"), ("b/3", "one")]:
        write(tmp_path / "tagged" / f"{name}.txt", text)
    assert read(tmp_path / "tagged") == [("both", ["a", "b"]), ("one", ["b"]), ("one", ["b"])]


def test_repeats_stay_apart_where_a_row_can_have_several_labels(tmp_path):
    content = table([("ok", "a"), ("ok", "b"), ("fine", "a;b"), ("ok", "c")])
    found = read(tmp_path / "f.csv", content, label_separator=";")
    assert found == [("fine", ["a", "b"]), ("ok", ["a"]), ("ok", ["b"]), ("ok", ["c"])]


def test_a_column_that_merely_repeats_is_not_taken_in_place_of_the_tags(tmp_path):
    rows = [(text, n % 2, json.dumps([f"a{n}", "b"])) for n, (text, _) in enumerate(ROWS)]
    with pytest.raises(InvalidInput, match="--multi-label"):
        rows_of(tmp_path / "f.csv", table(rows, ("text", "is_public", "tags")))


def test_parquet_lists_and_a_sheet_of_crosses(tmp_path):
    pd.DataFrame(ROWS, columns=["text", "labels"]).to_parquet(tmp_path / "lists.parquet")
    assert read(tmp_path / "lists.parquet") == sorted(ROWS)
    crosses = cells(USUAL, lambda tags: ["x" * (tag in tags) for tag in USUAL])
    assert read(tmp_path / "crosses.csv", crosses) == sorted(ROWS)


def test_a_cell_that_is_no_flag_is_not_taken_for_a_no(tmp_path):
    with pytest.raises(InvalidInput, match="line 42: 'delivery' is '#REF!'"):
        read(tmp_path / "flags.csv", FILES["flags.csv"] + "late refund,1,#REF!,0,0\n")


@pytest.mark.parametrize("between", [";", ", ", "|", " "])
def test_joined_labels_need_their_separator(tmp_path, between):
    path = write(tmp_path / "joined.csv", cells(["tags"], lambda tags: [between.join(tags)]))
    with pytest.raises(InvalidInput, match=f"--label-separator '{between[0]}'"):
        read(path)
    assert read(path, label_separator=between[0]) == sorted(ROWS)
    whole = [(text, [between.join(tags)] * bool(tags)) for text, tags in ROWS]
    assert read(path, label_separator="") == sorted(whole)


def test_an_empty_cell_is_an_empty_set_unless_it_is_to_wait_for_review(models, tmp_path):
    path = write(tmp_path / "some.csv", "text,tags\nlate parcel,delivery\nhello there,\n")
    _, findings = rows_and_findings(path, multi_label=True)
    assert "1 row without a label, as having none" in " ".join(
        each["message"] for each in findings.problems()
    )
    write(path, path.read_text() + "anyone,[]\n")
    report = models().seed(path, multi_label=True, backlog=True)
    assert (report["learned"], report["backlog"]) == (1, 2)


def test_seeding_again_takes_only_the_sets_that_changed(models, tmp_path):
    model, path = models(multi_label=True), write(tmp_path / "rows.jsonl", FILES["list.jsonl"])
    assert model.seed(path)["learned"] == len(ROWS)
    write(path, lines(lambda tags: {"labels": tags[::-1]}))
    assert model.seed(path)["learned"] == 0
    write(path, lines(lambda tags: {"labels": [tag for tag in tags if tag != "refund"]}))
    assert model.seed(path)["learned"] == sum("refund" in tags for _, tags in ROWS)
    assert (model.status()["documents"], "refund" in model.status()["labels"]) == (len(ROWS), False)


def test_evaluate_agrees_with_the_answers(models, tmp_path):
    model, asked = models(multi_label=True), tickets(200, seed=1, tags=(*USUAL, "voucher"))
    model.learn_many(ROWS[:15])
    path = write(tmp_path / "test.csv", table([(t, json.dumps(tags)) for t, tags in asked]))
    report, names = model.evaluate(path), [*USUAL, "voucher"]
    truth = [[name in tags for name in names] for _, tags in asked]
    given = [[n in each.labels for n in names] for each in model.predict_many(t for t, _ in asked)]
    assert report["micro_f1"] == pytest.approx(f1_score(truth, given, average="micro"))
    assert report["macro_f1"] == pytest.approx(f1_score(truth, given, average="macro"))
    assert report["exact_match"] == pytest.approx(accuracy_score(truth, given))
    recalls = [report["labels"][name]["recall"] for name in names]
    assert recalls == pytest.approx(recall_score(truth, given, average=None))
    assert report["unknown_labels"] == ["voucher"]


ISSUES = json.loads((CASES / "github-issues.json").read_bytes())
ISSUE_LABELS = {"bug": 3, "ui": 2, "docs": 2}


@pytest.mark.parametrize("flags", [(), ("--label-column", "labels")])
def test_issues_as_github_writes_them(cli, flags):
    report = cli.json("seed", CASES / "github-issues.json", "--multi-label", *flags)
    assert (report["labels"], report["learned"]) == (ISSUE_LABELS, 6)


@pytest.mark.parametrize(
    "shape",
    [
        lambda objects, names: {"labels": objects, "comments": len(names)},
        lambda objects, names: {"tags": objects, "user": {"admin": not names, "bot": False}},
        lambda objects, names: {"labels": {"totalCount": len(names), "nodes": objects}},
        lambda objects, names: {"fields": {"labels": names}},
        lambda objects, names: {"labels": objects, "locked": not names, "draft": bool(names)},
    ],
)
def test_named_labels_outrank_counters_and_flags(tmp_path, shape):
    issues = [
        {"body": each["body"], "reactions": each["reactions"]}
        | shape(each["labels"], [label["name"] for label in each["labels"]])
        for each in ISSUES
    ]
    _, found = rows_and_findings(tmp_path / "a.json", json.dumps(issues), multi_label=True)
    assert found.labels == ISSUE_LABELS


def test_one_named_label_outranks_flags_of_which_one_is_set(tmp_path):
    issues = [
        {"body": each["body"], "labels": each["labels"][:1], "is": {"a": n % 2, "b": 1 - n % 2}}
        for n, each in enumerate(ISSUES[:5])
    ]
    _, found = rows_and_findings(tmp_path / "a.json", json.dumps(issues))
    assert found.labels == {"bug": 3, "docs": 1, "ui": 1}


def test_counters_are_no_labels_and_the_error_has_a_way_out(tmp_path):
    issues = [
        {"body": each["body"], "votes": {"up": n, "down": n % 2, "odd": 0}}
        for n, each in enumerate(ISSUES)
    ]
    file = write(tmp_path / "a.json", json.dumps(issues))
    with pytest.raises(InvalidInput, match="cannot tell which column holds the label"):
        rows_and_findings(file, multi_label=True)
    with pytest.raises(InvalidInput, match=r"--label-column .* 'votes\.up'"):
        rows_and_findings(file, multi_label=True, label_column="votes")
