"""Tables going in and out: DataFrames, ids, a missing label column, and the CSV of examples."""

import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from bayestream import InvalidInput
from tests.support.models import SPAM_AND_HAM, documents, teach


def test_a_dataframe_is_read_as_its_file_would_be(models, tmp_path):
    rows = [(f"{text} {n}", label) for n in range(10) for text, label in SPAM_AND_HAM]
    table = pd.DataFrame([*rows, (None, "ham")], columns=["body", "class"])
    table.to_csv(path := tmp_path / "t.csv", index=False)
    model = models()
    assert model.seed(table[:8])["learned"] == 8
    for report in (
        lambda rows: model.evaluate(rows)["confusion"],
        lambda rows: model.evaluate(rows, holdout=0.5)["log_loss"],
        lambda rows: model.tune(rows, test=rows, alphas=[1], semantic=False)["results"],
    ):
        assert report(table) == report(path)
    with pytest.raises(InvalidInput, match="the DataFrame has no usable rows"):
        model.evaluate(table[:0])


def test_rows_with_ids_are_kept_by_the_library_but_not_by_predict_file(models, cli, tmp_path):
    teach(model := models(), SPAM_AND_HAM)
    (path := tmp_path / "t.csv").write_text("ticket,text\nt1,cash\nt2,lunch\n")
    assert [e["id"] for e in cli.lines("predict", "--file", path, "--id-column", "ticket")] == [
        "t1",
        "t2",
    ]
    assert not model.review()
    model.predict_many(model.read(path, id_column="ticket"))
    model.label("t2", "ham")


def test_a_file_whose_ids_look_like_mails_follows_edits(models, tmp_path):
    for label in ("spam", "ham"):
        (path := tmp_path / "t.csv").write_text(f"id,text,label\nmail:1,cash,{label}\n")
        models().seed(path, id_column="id")
    assert documents(models()) == {"ham": 1}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("when", lambda n: f"2026-03-{n % 9 + 1:02}"),
        ("wann", lambda n: f"{n % 9 + 1} March 2026"),
        ("status", lambda n: ["open", "closed"][n % 2]),
        ("zustand", lambda n: "closed"),
        ("subject", lambda n: f"Order {n % 59}"),
        ("betreff", lambda n: f"A question about order {n % 59}"),
    ],
)
def test_a_column_that_merely_repeats_is_not_taken_for_the_labels(models, tmp_path, name, value):
    rows = "".join(f"this is ticket {n},{value(n)}\n" for n in range(200))
    (path := tmp_path / "t.csv").write_text(f"text,{name}\n{rows}")
    with pytest.raises(InvalidInput, match="cannot tell which column holds the label"):
        (model := models()).seed(path)
    assert not model.exists()
    assert {row.label for row in model.read(path)} == {""}
    assert model.seed(path, ask=lambda _, choices: name)["learned"] == 200


def test_the_csv_of_examples_keeps_parts_that_are_not_declared(models, cli, tmp_path):
    mail = b"From: jo@example.com\nSubject: =cheap pills\n\nSee http://example.org"
    (model := models()).learn_many([("plain", "ham"), {"raw_mail": mail, "label": "spam"}])
    (path := tmp_path / "t.csv").write_text(cli("examples").stdout)
    models("copy").seed(path)

    def contents(model):
        return {each["id"]: each | {"time": None} for each in model.examples()}

    assert contents(models("copy")) == contents(model)


@pytest.mark.parametrize("part", ["xl/worksheets/sheet1.xml", "xl/styles.xml"])
def test_a_workbook_with_an_endless_row_or_part_is_refused(models, tmp_path, part):
    (book := openpyxl.Workbook()).active.append(["text", "label"])
    book.save(sound := io.BytesIO())
    with zipfile.ZipFile(sound) as old, zipfile.ZipFile(path := tmp_path / "t.xlsx", "w", 8) as new:
        for name in old.namelist():
            flood = b"<c/>" * 1_200_000 * (name == part)
            data = old.read(name)
            for end in (b"</row>", b"</fonts>"):
                data = data.replace(end, flood + end)
            new.writestr(name, data)
    with pytest.raises(InvalidInput, match="over 1,000,000 XML tags"):
        models().seed(path)


def test_a_json_line_has_one_limit_however_long_it_is(models, tmp_path):
    (path := tmp_path / "t.jsonl").write_text(f'{{"text": "{"a" * 2**26}"}}\n{{"text": "b"}}\n')
    with pytest.raises(InvalidInput, match="line 1 is longer than 16,777,216"):
        models().seed(path)
