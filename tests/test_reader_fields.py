import io
import json

import numpy as np
import pandas as pd
import pytest

from bayestream import InvalidInput
from bayestream.files.exports import EXPORT_COLUMNS, spreadsheet_safe
from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Labels, Row
from bayestream.text.documents import Document
from bayestream.text.limits import MAX_TEXT_BYTES, check_document, check_id, check_label
from tests.reading import rows_and_findings, rows_of, table

TICKETS = pd.DataFrame(
    {
        "subject": ["No refund", None, "Cannot log in"],
        "body": ["where is my money", "charged twice", None],
        "agent_comment": ["told them to wait", "sent it on", "reset the password"],
        "tags": [["card", "vip"], [], ["web"]],
        "team": ["billing", "billing", "accounts"],
    }
)
DECLARED = {"fields": ("subject", "body"), "attributes": ("tags",), "label_column": "team"}
WANTED = [
    Row(
        "",
        "billing",
        "",
        (("body", "where is my money"), ("subject", "No refund")),
        (("tags", "card"), ("tags", "vip")),
    ),
    Row("", "billing", "", (("body", "charged twice"),)),
    Row("", "accounts", "", (("subject", "Cannot log in"),), (("tags", "web"),)),
]


@pytest.mark.parametrize("form", ["to_csv", "to_json", "to_parquet", "to_excel"])
def test_declared_columns_read_alike_in_every_format(tmp_path, form):
    getattr(TICKETS, form)(out := io.BytesIO())
    rows = rows_of(tmp_path / "f", out.getvalue(), **DECLARED)
    assert rows == list(read_ahead(rows)) == WANTED
    for missing in ({"fields": ("title",)}, {"attributes": ("title",)}):
        with pytest.raises(InvalidInput, match=r"no column 'title'.*'subject'"):
            rows_of(tmp_path / "f", **DECLARED | missing)


def test_a_text_column_beside_a_field(tmp_path):
    content = 'Subject,body,tags\nHello,the rest,"[""a"", 2]"\n'
    flags = {"fields": ("subject",), "attributes": ("tags",), "labels": Labels.UNUSED}
    (row,) = rows_of(tmp_path / "f.txt", content, **flags)
    assert row.document == Document(
        "the rest", (("subject", "Hello"),), (("tags", "a"), ("tags", "2"))
    )


def test_a_dotted_field_may_first_appear_late_but_must_appear(tmp_path):
    items = [{"text": "a", "label": "x"}] * 300 + [{"mail": {"subject": "b"}, "label": "x"}]
    content = "\n".join(map(json.dumps, items))
    rows = rows_of(tmp_path / "f.jsonl", content, fields=("mail.subject",))
    assert rows[-1].fields == (("mail.subject", "b"),)
    with pytest.raises(InvalidInput, match=r"no row has 'mail\.title'"):
        rows_of(tmp_path / "f.jsonl", fields=("mail.title",))


def test_an_error_names_the_line_and_the_part(tmp_path):
    content = table([("a", "x", "web"), ("b", "x", "w" * 257)], ("text", "label", "channel"))
    with pytest.raises(InvalidInput, match="line 3: attribute 'channel' has 257 bytes"):
        rows_of(tmp_path / "f.csv", content, attributes=("channel",))


EXAMPLES = [
    Row("=1+1", "#N/A", "-1", (("subject", "'@ann"),), (("to", "a"), ("to", "b"))),
    Row("", "['x']", "2", (("subject", "only this"),)),
    Row("'tis plain", "ham", "3"),
]


def test_exported_csv_reads_back(tmp_path):
    cells = [
        [
            r.id,
            r.text,
            r.label,
            "ann",
            "",
            dict(r.fields).get("subject", ""),
            json.dumps([value for _, value in r.attributes]),
        ]
        for r in EXAMPLES
    ]
    safe = [list(map(spreadsheet_safe, row)) for row in cells]
    assert safe[0][:2] == ["'-1", "'=1+1"]
    content = table(safe, (*EXPORT_COLUMNS, "subject", "to"))
    rows = rows_of(tmp_path / "f.csv", content, fields=("subject",), attributes=("to",))
    assert rows == [each._replace(given=("file", "ann", "")) for each in EXAMPLES]
    _, findings = rows_and_findings(tmp_path / "f.csv")
    assert "left out 'subject', 'to'" in findings.problems()[0]["message"]


def test_exported_json_lines_need_no_declaration(tmp_path):
    items = [
        {"id": r.id, "text": r.text, "label": r.label, "by": None, "time": 1}
        | ({"fields": dict(r.fields)} if r.fields else {})
        | ({"attributes": {"to": [value for _, value in r.attributes]}} if r.attributes else {})
        for r in EXAMPLES
    ]
    rows = rows_of(tmp_path / "f.jsonl", "\n".join(map(json.dumps, items)))
    assert rows == [each._replace(given=("file", "", "1")) for each in EXAMPLES]
    other = {"id": 1, "text": "a", "label": "x", "attributes": {"to": "b"}}
    assert rows_of(tmp_path / "f.jsonl", json.dumps(other)) == [Row("a", "x", "")]


def test_a_document_is_sorted_and_has_no_empty_parts():
    fields = {
        "z": np.str_("last"),
        "a": "first",
        "nan": float("nan"),
        "na": pd.NA,
        "blank": "\u200b",
    }
    attributes = {"n": np.array([3.0, np.nan, 0.5]), "flag": np.True_, "c": [" x ", "x", "", None]}
    document = check_document(None, fields, attributes)
    assert document == Document(
        "",
        (("a", "first"), ("z", "last")),
        (("c", "x"), ("flag", "true"), ("n", "3"), ("n", "0.5")),
    )
    assert set(map(type, document.values())) == {str}


@pytest.mark.parametrize(
    ("text", "fields", "attributes", "cause"),
    [
        (" ", {"subject": None}, {"channel": "web"}, "blank"),
        (5, {}, {}, "text must be a string"),
        ("a", {"subject": ["b"]}, {}, "field 'subject' must be a string"),
        ("a", {"subject": "\ud800"}, {}, "field 'subject' is not valid UTF-8"),
        ("a", {"subject": "é" * (MAX_TEXT_BYTES // 2)}, {}, "1,048,577 bytes in all"),
        ("a", {}, {"tags": [["b"]]}, "attribute 'tags' must be"),
        ("a", {}, {"tags": "é" * 129}, "attribute 'tags' has 258 bytes"),
        ("a", {}, {"a": list(range(600)), "b": list(range(401))}, "1,001 attribute values"),
        ("a", {1: "b"}, {}, "a name among the fields"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_refused(text, fields, attributes, cause):
    with pytest.raises(InvalidInput, match=cause):
        check_document(text, fields, attributes)


@pytest.mark.parametrize("check", [check_label, check_id])
def test_numpys_integers_and_strings(check):
    for value in (np.int64(7), np.uint8(7), np.str_("7")):
        assert (check(value), type(check(value))) == ("7", str)
    for value in (True, np.True_, 7.5, 1e30, np.array([7, 8])):
        with pytest.raises(InvalidInput, match="must be a string"):
            check(value)
