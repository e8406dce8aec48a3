"""The problems of reading and seeding files, as a program and the page meet them."""

import json
import re
from contextlib import closing

import pytest

import bayestream
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.files.spool import Spool, held_on_disk
from bayestream.problems.catalogue import files, seeding
from tests.reading import ROWS, mail, mbox, rows_of, table, write

WORDINGS = files.WORDINGS | seeding.WORDINGS
FLAG = re.compile(r"--[a-z]")
CONTROLS = {
    "Text column": "text_column",
    "Label column": "label_column",
    "Id column": "id_column",
    "Put before each id": "id_prefix",
    "One label for all rows": "label",
    "Between labels": "label_separator",
    "More text columns": "fields",
    "Category columns": "attributes",
    "Encoding": "encoding",
    "Separator": "delimiter",
    "First row": "no_header",
    "Quotation marks": "quotes",
    "Format": "format",
    "Sheet": "sheet",
    "Rows at": "rows_at",
    "A text can have several labels, or none": "multi_label",
}


def test_no_two_parts_of_the_catalogue_have_one_key():
    assert sum(len(part.WORDINGS) for part in files.PARTS) == len(files.WORDINGS)


def test_the_page_names_a_flag_only_in_an_admins_command():
    for key, wording in WORDINGS.items():
        shown = re.sub("have an admin run “.*”", "", wording.sentence + wording.page)
        assert not FLAG.search(shown), key


def test_the_controls_are_those_that_the_page_names():
    for key, wording in WORDINGS.items():
        named = {option for name, option in CONTROLS.items() if f"“{name}”" in wording.page}
        if "--backlog" in wording.cli:
            named.add("backlog")
        assert set(wording.controls) == named, key


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.csv", table([(text,) for text, _ in ROWS], ("text",)), "unclear_column"),
        ("a.csv", table([(text, "") for text, _ in ROWS]), "no_usable_rows"),
        ("a.csv", table([*ROWS[:2], *[(text, "") for text, _ in ROWS]]), "most_rows_skipped"),
        ("a.eml", mail(), "file_without_labels"),
        ("inbox.mbox", mbox(mail(), mail("dinner")), "unclear_folder_labels"),
    ],
)
def test_a_file_without_labels_offers_the_backlog(tmp_path, name, content, code):
    with pytest.raises(InvalidInput, match="pass --backlog") as caught:
        rows_of(tmp_path / name, content)
    found = caught.value.problem
    assert found["code"] == code
    assert "backlog" in found["controls"]
    assert not FLAG.search(found["page_message"].replace(str(tmp_path), ""))


def test_a_bad_row_keeps_its_code_and_gains_its_place(tmp_path):
    path = tmp_path / "a.csv"
    with pytest.raises(InvalidInput) as caught:
        rows_of(path, "id,text,label\n1,lunch,ham\n,prize,spam\n", id_column="id")
    assert caught.value.problem["code"] == "row_without_id"
    assert caught.value.problem["place"] == f"{path}, line 3"


def test_a_seeding_lists_its_warnings_as_problems_with_their_causes(tmp_path):
    with bayestream.temporary_model() as model:
        report = model.seed(
            write(tmp_path / "a.csv", table([*ROWS, ("", "ham")])), labels=["spam", "ham"]
        )
    problems = json.loads(json.dumps(report["problems"]))
    assert report["warnings"] == [each["message"] for each in problems]
    assert [(each["code"], each["cause"]["code"], each["count"]) for each in problems] == [
        ("skipped_rows", "row_without_text", 1),
        ("refused_rows", "label_not_listed", 1),
        ("refused_rows", "label_not_listed", 1),
    ]


def test_a_full_disk_is_a_problem():
    with closing(Spool()) as spool:
        spool.run("PRAGMA max_page_count = 10")  # SQLite then fails as it does on a full disk.
        spool.run("CREATE TABLE rows (text)")
        with pytest.raises(BayestreamError) as caught:
            spool.run_for_each("INSERT INTO rows VALUES (?)", [["x" * 1000]] * 1000)
    assert caught.value.problem["code"] == "temporary_disk_full"


def test_held_records_come_back_in_order_once_all_are_read():
    source = iter([b"b", b"", b"a"])
    held = held_on_disk(source)
    assert next(held) == b"b"
    assert not list(source)
    assert list(held) == [b"", b"a"]
