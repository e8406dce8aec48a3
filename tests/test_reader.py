import csv
import gzip
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream import InvalidInput
from tests.reading import ROWS, read, table
from tests.support.models import documents

OBJECTS = [{"Label": label, "id": n, "text": text} for n, (text, label) in enumerate(ROWS)]


def workbook():
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [["Inbox export"], [], ["Text", "Label"], *ROWS]:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


SAVED = {
    "plain.csv": table(),
    "bom.csv": "\ufeff" + table(),
    "windows.csv": table().replace("\n", "\r\n"),
    "old-mac.csv": table().replace("\n", "\r"),
    "semicolons.csv": table(delimiter=";"),
    "tabs.csv": table(delimiter="\t"),
    "declared.csv": "sep=;\n" + table(delimiter=";"),
    "spaced-header.csv": "text, label\n" + table(header=None),
    "spaced-labels.csv": table([(text, f" {label} ") for text, label in ROWS]),
    "title.csv": "Inbox export,\n\n" + table(),
    "blank-rows.csv": table(lineterminator="\n\n,\n"),
    "trailing.csv": table(lineterminator=",,\n"),
    "all-quoted.csv": table(quoting=csv.QUOTE_ALL),
    "reordered.csv": table([(n, b, a) for n, (a, b) in enumerate(ROWS)], ("ID", "CLASS", "Body")),
    "unusual-names.csv": table(header=("v1", "v2")),
    "no-header.csv": table(header=None),
    "packed.csv.gz": gzip.compress(table().encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "array.json": "\ufeff" + json.dumps(OBJECTS, indent=2),
    "book.xlsx": workbook(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_reads_alike(tmp_path, name):
    assert read(tmp_path / name, SAVED[name]) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_another_encoding_is_never_guessed(tmp_path, encoding):
    content = table().encode(encoding)
    with pytest.raises(InvalidInput, match="--encoding"):
        read(tmp_path / "f.csv", content)
    assert read(tmp_path / "f.csv", content, encoding=encoding) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", "", "no usable rows"),
        ("open-quote.csv", 'text,label\n"never closed,ham\nnext row,spam\n', "line 2"),
        ("bare-comma.csv", "text,label\nfine,ham\nfine too,ham\nwin, now,spam\n", "line 4"),
        ("two-texts.csv", "subject,reply,label\nwin it,no way,a\nsee me,will do,a\n", "'reply'"),
        ("one-spam.csv", "win cash now,spam\n" + table(ROWS[1::4], None), "--no-header"),
        ("cut.jsonl", '{"text": "a", "label": "b"}\n{"text": "a', "line 2"),
        ("cut.csv.gz", gzip.compress(table().encode())[:-10], "cannot read"),
        ("cut.xlsx", workbook()[:500], "xlsx"),
        ("huge.csv", table([("x" * (2**20 + 1), "ham")]), "limit"),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "",
)
def test_errors_name_their_cause(tmp_path, name, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(tmp_path / name, content)


def test_bare_quotes_never_merge_tab_separated_rows(tmp_path):
    texts = [('"Well I never', "ham"), ("win cash now", "spam"), ('a 5" screen', "ham")] * 3
    rows = [(f"{text} {n}", label) for n, (text, label) in enumerate(texts)]
    assert read(tmp_path / "sms", "".join(f"{label}\t{text}\n" for text, label in rows)) == rows


def test_columns_by_number(tmp_path):
    content = table([(b, "x", a) for a, b in ROWS], header=None)
    flags = {"no_header": True, "text_column": "3", "label_column": "1"}
    assert read(tmp_path / "f.csv", content, **flags) == ROWS


def test_a_field_of_200_000_characters_is_learned(model, cli, tmp_path):
    (tmp_path / "f.csv").write_text(table([("word " * 40_000, "long")]))
    cli("seed", tmp_path / "f.csv")
    assert documents(model) == {"long": 1}


def test_folders_lines_and_stdin(models, cli, tmp_path):
    (tmp_path / "mail" / "spam").mkdir(parents=True)
    (tmp_path / "mail" / "spam" / "1.txt").write_text("win\ncash")
    (tmp_path / "mail" / "spam" / ".DS_Store").write_bytes(b"\xff\0")
    (tmp_path / "ham.txt").write_text("hello, you\n\nlunch, at noon\n")
    cli("seed", tmp_path / "mail")
    cli("seed", tmp_path / "ham.txt", "--label", "ham")
    cli("seed", "-", input="text,label\nfrom a pipe,piped\n")
    assert documents(models()) == {"spam": 1, "ham": 2, "piped": 1}


def test_the_summary_has_columns_skipped_lines_and_labels(cli):
    result = cli("seed", "-", input="Body,Class\nwin,spam\n,ham\nprize,Spam\nlunch,\n")
    assert "text: Body; label: Class" in result.stdout
    assert "1 row without text (line 3)" in result.stderr
    assert "1 row without a label (line 5)" in result.stderr
    assert "spam 2" in result.stdout


awkward = st.text('ab é,;\t"\n', min_size=1, max_size=12).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(awkward, st.sampled_from(["x", "y"])), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_reads_back(tmp_path, rows, delimiter):
    assert read(tmp_path / "f.csv", table(rows, delimiter=delimiter)) == rows


pieces = [b"text", b"label", b",", b";", b"\t", b'"', b"\n", b"\r", b"{", b"[", b":", b"a b", b"\0"]


@given(
    content=st.lists(st.sampled_from(pieces) | st.binary(max_size=2), max_size=30).map(b"".join),
    name=st.sampled_from(["f", "f.csv", "f.json", "f.xlsx", "f.gz"]),
)
def test_any_bytes_give_rows_or_a_clear_error(tmp_path, content, name):
    try:
        outcome = all(text and label for text, label in read(tmp_path / name, content))
    except InvalidInput as error:
        outcome = name in str(error)
    assert outcome
