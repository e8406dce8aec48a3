import bz2
import gzip
import io
import json
import pickle
import re
import sqlite3
import sys
import tarfile
import zipfile
from contextlib import closing

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream import InvalidInput
from bayestream.files.options import Labels
from tests.reading import CASES, ROWS, User, read, rows_and_findings, rows_of, table, write

OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
FRAME = pd.DataFrame(OBJECTS)


def lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(edit=lambda xml: xml, **sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    archive = zipfile.ZipFile(out)
    parts = {name: archive.read(name).decode() for name in archive.namelist()}
    return zipped(
        {name: edit(xml) if "worksheets/" in name else xml for name, xml in parts.items()}
    )


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("fasttext.txt", ["spam", "ham", "spam"]),
        ("list-label.jsonl", ["spam", "ham"]),
        ("nested-json.json", ["Positive", "Negative"]),
        ("nan-in-json.jsonl", ["spam", "ham"]),
        ("binary-format.parquet", ["spam", "ham"]),
    ],
)
def test_files_as_people_publish_them(name, labels):
    rows = rows_of(CASES / name)
    assert [row.label for row in rows] == labels
    assert rows[0].text in ("win cash now", "win cash", "lovely film")


SAVED = {
    **{
        f"{orient}.json": FRAME.to_json(orient=orient)
        for orient in ("columns", "index", "records", "split", "table", "values")
    },
    "indented-columns.json": FRAME.to_json(indent=2),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "by-key.json": json.dumps({f"T-{n}": each for n, each in enumerate(OBJECTS)}),
    "inside.json": json.dumps({"description": "A set", "links": [{"a": 1}], "data": OBJECTS}),
    "inside-no-suffix": json.dumps({"result": {"items": OBJECTS}}, indent=2),
    "wrapped.json": json.dumps({"hits": {"hits": [{"_source": each} for each in OBJECTS]}}),
    "one-after-another.json": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
    "arrays.jsonl": lines(["text", "label"], *ROWS),
    "named-label.jsonl": lines(*({"body": a, "label": {"id": 1, "name": b}} for a, b in ROWS)),
    "windows.jsonl": "\ufeff" + lines(*OBJECTS).replace("\n", "\r\n"),
    "listed.csv": FRAME.assign(label=[[label] for _, label in ROWS]).to_csv(),
    "plain.parquet": FRAME.to_parquet(),
    "no-suffix": FRAME.set_index(pd.Index(list("aabbcc"))).to_parquet(row_group_size=2),
    "categories.parquet.gz": gzip.compress(FRAME.astype("category").to_parquet()),
    "nested.parquet": pd.DataFrame(
        [{"data": {"text": a.encode()}, "labels": [b]} for a, b in ROWS]
    ).to_parquet(),
    "cover.xlsx": workbook(
        About=[["Read me"], ["From the inbox"]], Rows=[("text", "label"), *ROWS]
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_shape_reads_alike(tmp_path, name):
    assert read(tmp_path / name, SAVED[name]) == ROWS


@pytest.mark.parametrize("form", ["to_csv", "to_json", "to_parquet", "to_excel"])
def test_a_missing_value_is_empty(tmp_path, form):
    frame = pd.DataFrame(
        {"text": ["win it", None, "see me", "a b"], "label": [0.5, 1.5, None, 1.5]}
    )
    getattr(frame, form)(out := io.BytesIO())
    assert read(tmp_path / "f", out.getvalue()) == [("win it", "0.5"), ("a b", "1.5")]


def test_json_numbers_keep_their_spelling(tmp_path):
    content = (
        '{"id": 12345678901234567890123, "text": "a", "label": 1.10}\n'
        '{"id": 2, "text": "b", "label": 1.1}\n{"id": 3, "text": "c", "label": true}\n'
    )
    found = [(row.id, row.label) for row in rows_of(tmp_path / "f", content, id_column="id")]
    assert found == [("12345678901234567890123", "1.10"), ("2", "1.1"), ("3", "true")]


@pytest.mark.parametrize(
    "path",
    [
        "annotations.result.value.choices",
        "annotations.0.result.0.value.choices.0",
        "annotations[0].result[0].value.choices[0]",
    ],
)
def test_dotted_paths(path):
    found = read(CASES / "nested-json.json", text_column="data.text", label_column=path)
    assert found == [("lovely film", "Positive"), ("dull plot", "Negative")]


def test_one_object_with_a_list_inside_is_one_row(tmp_path):
    item = {"text": "the post", "label": "a", "replies": [{"text": "a reply", "label": "b"}]}
    assert read(tmp_path / "f.json", json.dumps(item, indent=1)) == [("the post", "a")]


def test_several_lists_of_rows_are_a_question(tmp_path):
    path = write(tmp_path / "f.json", json.dumps({"train": OBJECTS[:2], "test": OBJECTS[2:]}))
    with pytest.raises(InvalidInput, match=r"'train' or 'test'.*--rows-at"):
        read(path)
    assert read(path, rows_at="train") == ROWS[:2]
    assert read(path, ask=User("test")) == ROWS[2:]
    with pytest.raises(InvalidInput, match="no rows at 'dev'"):
        read(path, rows_at="dev")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.jsonl", lines({"text": "win", "label": ["a"]}, {"text": "win", "label": ["a", "b"]})),
        ("f.txt", "__label__a win\n__label__a __label__b win\n"),
        ("python.csv", table([("win", ["a", "b"])])),
        ("numpy.csv", table([("win", "['a' 'b']")])),
    ],
)
def test_several_labels_are_refused(tmp_path, name, content):
    with pytest.raises(InvalidInput, match=r"line 2: it has several labels \(a, b\)"):
        read(tmp_path / name, content)


def test_fasttext_tags_are_never_text(tmp_path):
    content = "\ufeff__label__spam\twin, now\r\n\r\nlunch at noon __label__ham\r\n"
    path = write(tmp_path / "f.train", content)
    assert read(path) == [("win, now", "spam"), ("lunch at noon", "ham")]
    assert read(path, label="x") == [("win, now", "x"), ("lunch at noon", "x")]
    assert read(path, labels=Labels.UNUSED) == [("win, now", ""), ("lunch at noon", "")]


def test_excels_escapes_and_errors(tmp_path):
    rows = [("text", "label"), ("a_x000D_\nb_x000D_c", "x"), ("lost", "#N/A"), ("d_x0041_", "y")]
    found, findings = rows_and_findings(tmp_path / "f.xlsx", workbook(Sheet=rows))
    assert [row.text for row in found] == ["a\nb\nc", "d_x0041_"]
    assert findings.skipped.first == {"without a label": [3]}
    assert read(tmp_path / "f.csv", table([*ROWS, ("lost", "#N/A")])) == ROWS


def test_two_sheets_of_rows_are_a_question(tmp_path):
    content = workbook(Old=[("text", "label"), *ROWS[:2]], New=[("text", "label"), *ROWS[2:]])
    with pytest.raises(InvalidInput, match=r"'Old', 'New'.*--sheet"):
        read(tmp_path / "f.xlsx", content)
    assert read(tmp_path / "f.xlsx", ask=User("New")) == ROWS[2:]


@pytest.mark.parametrize("number", [2**20 + 1, 10**15])
def test_a_huge_row_number_is_refused(tmp_path, number):
    def move(xml):
        return re.sub(r'r="([A-Z]?)3"', rf'r="\g<1>{number}"', xml)

    with pytest.raises(InvalidInput, match="past row 1,048,576"):
        read(tmp_path / "f.xlsx", workbook(move, Sheet=[("text", "label"), *ROWS[:2]]))


def test_a_sheet_of_gaps_is_refused(tmp_path):
    far = "".join(f'<row r="{n}"><c r="XFD{n}"/></row>' for n in range(9, 9000))
    content = workbook(lambda xml: xml.replace("</sheetData>", far + "</sheetData>"), Sheet=ROWS)
    with pytest.raises(InvalidInput, match="empty cells"):
        read(tmp_path / "f.xlsx", content)


@pytest.mark.parametrize("depth", [101, 1000, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_json_nesting_is_bounded(tmp_path, depth, opening, closing):
    deep = f'{{"text": "a", "label": "b", "more": {opening * depth}1{closing * depth}}}\n'
    with pytest.raises(InvalidInput, match="line 2 is nested more than 100 deep"):
        read(tmp_path / "f.jsonl", lines(OBJECTS[0]) + deep)


def test_a_json_line_is_bounded(tmp_path):
    with pytest.raises(InvalidInput, match="line 2 is longer than 16,777,216"):
        read(tmp_path / "f.jsonl", lines(OBJECTS[0], OBJECTS[1] | {"more": "x" * 2**24}))


def tarred():
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a-folder-with-a-long-name/rows.csv"))
    return out.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        FRAME.to_sql("rows", connection)
        return connection.serialize()


def feather():
    FRAME.to_feather(out := io.BytesIO())
    return out.getvalue()


FOREIGN = {
    "ARFF": "% A comment\n" + (CASES / "arff.arff").read_text(),
    "XML": '<?xml version="1.0"?>\n<rows>\n<row text="a, b" label="c"/>\n</rows>',
    "HTML": FRAME.to_html(),
    "PDF": b"%PDF-1.4\n%\xe2\xe3\n",
    "Feather": feather(),
    "SQLite": database(),
    "Pickle": pickle.dumps(ROWS, 4),
    "bzip2": bz2.compress(table().encode() * 50),
    "tar archive": tarred(),
    "zip archive": zipped({"rows.csv": table()}),
    "ods": zipped({"content.xml": ""}),
    "docx": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "Portable Network Graphics": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(50),
    "Markdown": "| text | label |\n|---|---|\n| win, now | spam |\n",
}


@pytest.mark.parametrize("what", FOREIGN)
@pytest.mark.parametrize("name", ["rows", "rows.csv"])
def test_a_format_that_is_not_read_is_named(tmp_path, name, what):
    with pytest.raises(InvalidInput, match=f" is .*{what}.*does not read"):
        read(tmp_path / name, FOREIGN[what], label="x")


def test_text_that_starts_like_another_format_is_text(tmp_path):
    for first in ("BZh is a band", "ORC attack", "PAR1 is a gene", "<html>a page</html>"):
        assert read(tmp_path / "f.txt", f"{first}\nmore\n", label="x")[0] == (first, "x")


def test_a_format_can_be_forced(tmp_path):
    path = write(tmp_path / "f.xml", "<a>\nwin</a>\n")
    assert read(path, label="x", format="lines") == [("<a>", "x"), ("win</a>", "x")]
    assert read(path, label="x", format="text") == [("<a>\nwin</a>", "x")]


def test_parquet_without_its_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InvalidInput, match="pip install pyarrow"):
        read(CASES / "binary-format.parquet")


def test_a_nearly_empty_label_column_is_a_question():
    path, user = CASES / "wrong-label-column.csv", User("Category")
    with pytest.raises(InvalidInput, match=r"'Category' or 5 'Labels'.*--label-column"):
        read(path)
    assert [label for _, label in read(path, ask=user)] == ["Food", "Car", "Travel"]
    assert user.offered == [["Category", "Labels"]]


@pytest.mark.parametrize("names", [("category", "sentiment"), ("Labels", "Class"), ("a", "b")])
def test_two_columns_that_could_be_the_label_are_a_question(tmp_path, names):
    rows = [(text, "xy"[n % 2], "pq"[n // 3]) for n, (text, _) in enumerate(ROWS)]
    path = write(tmp_path / "f.csv", table(rows, ("text", *names)))
    with pytest.raises(InvalidInput, match=f"'{names[0]}' or 3 '{names[1]}'"):
        read(path)
    assert read(path, ask=User(names[1])) == [(text, label) for text, _, label in rows]


def test_a_column_called_label_wins_but_not_silently(tmp_path):
    content = table([(*row, "x") for row in ROWS], ("text", "label", "category"))
    rows, findings = rows_and_findings(tmp_path / "f.csv", content)
    assert [row[:2] for row in rows] == ROWS
    assert "not 'category': --label-column" in findings.problems()[0]["message"]


def test_a_doubtful_header_is_a_question(tmp_path):
    rows = [("win cash now", "spam"), *ROWS[1::4]]
    assert read(tmp_path / "f.csv", table(rows, None), ask=User("data")) == rows


@pytest.mark.parametrize("role", ["text", "label"])
def test_skipping_most_rows_is_a_question(tmp_path, role):
    path = write(tmp_path / "f.jsonl", lines(*OBJECTS, *[OBJECTS[0] | {role: ""}] * 300))
    refusal = f"300 of its 306 rows have no {role}.*--{role}-column"
    for user in (None, User("no")):
        with pytest.raises(InvalidInput, match=refusal):
            read(path, ask=user)
    assert read(path, ask=User("yes")) == read(path, **{f"{role}_column": role}) == ROWS


keys = st.sampled_from(["text", "label", "data", "columns", "0", "a.b", "", "fields", "\ud800"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | keys,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)
options = st.fixed_dictionaries(
    {},
    optional={
        "labels": st.sampled_from(Labels),
        "fields": st.just(("data.text",)),
        "attributes": st.just(("0",)),
        "rows_at": st.just("data"),
    },
)


def gives_rows_or_a_clear_error(path, content, **flags):
    try:
        return all(row.text or row.fields for row in rows_of(path, content, **flags))
    except InvalidInput as error:
        return path.name in str(error)


@given(found=st.lists(values, min_size=1, max_size=3), flags=options)
def test_any_json_gives_rows_or_a_clear_error(tmp_path, found, flags):
    assert gives_rows_or_a_clear_error(tmp_path / "f.json", lines(*found), **flags)


@given(
    name=st.sampled_from(sorted(SAVED)),
    where=st.floats(0, 1),
    lost=st.integers(0, 30),
    added=st.binary(max_size=3),
)
def test_a_damaged_file_gives_rows_or_a_clear_error(tmp_path, name, where, lost, added):
    whole = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    cut = int(where * len(whole))
    assert gives_rows_or_a_clear_error(tmp_path / name, whole[:cut] + added + whole[cut + lost :])
