"""What other programs export, also as Windows or a spreadsheet would save it."""

import base64
import csv
import io
import shutil
from email.message import EmailMessage

import openpyxl
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bayestream import InvalidInput
from bayestream.files.links import hosts_of
from bayestream.files.mail import read_mail
from tests.reading import CASES
from tests.support.models import documents
from tests.support.streams import word_counts

LEARNED = {
    "takeout-labels": ((), {"Spam": 2, "Not spam": 3}, [], []),
    "deleted-mail": ((), {"Inbox": 2, "Junk": 1}, [], []),
    "emlx": ((), {"spam": 1, "ham": 1}, ["prize"], ["plist", "integer"]),
    "calendar-alternative.eml": (
        ("--label", "meeting"),
        {"meeting": 1},
        ["budget"],
        ["begin:vcalendar"],
    ),
    "rejected-rows.jsonl": ((), {"COMPLAINT": 2, "PRAISE": 1}, [], ["lovely"]),
    "class-label-parquet.parquet": ((), {"negative": 2, "positive": 2}, [], ["hours"]),
    "folder-of-json": ((), {"support": 3, "social": 2}, ["pizza"], ["user", "ts", "message"]),
    "one-hot-labels.jsonl": ((), {"billing": 2, "technical": 1, "shipping": 1}, [], []),
    "flag-as-label.jsonl": ((), {"billing": 2, "technical": 3}, [], []),
    "wrapped-links.eml": (
        ("--label", "spam"),
        {"spam": 1},
        ["link_host=claim.prize.test"],
        ["link_host=eur01.safelinks.protection.outlook.com"],
    ),
    "repeated-columns.csv": (
        ("--field", "Comment"),
        {"billing": 2, "technical": 1},
        ["tablet", "restart", "patch"],
        [],
    ),
}


def as_it_is(path):
    return path


def by_windows(path):
    for file in [path] if path.is_file() else filter(type(path).is_file, path.rglob("*")):
        if file.suffix != ".parquet":
            file.write_bytes(
                b"\xef\xbb\xbf" + file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
            )
    return path


def table_of(path):
    if path.suffix == ".csv":
        return list(csv.reader(io.StringIO(path.read_text())))
    items = [orjson.loads(line) for line in path.read_bytes().splitlines()]
    flat = [
        {k: v for k, v in (item | item.get("cats", {})).items() if not isinstance(v, dict | list)}
        for item in items
    ]
    return [list(flat[0]), *(list(each.values()) for each in flat)]


def with_semicolons(path):
    rows = table_of(path)
    with (saved := path.with_suffix(".csv")).open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    return saved


def as_a_workbook(path):
    book = openpyxl.Workbook()
    for row in table_of(path):
        book.active.append(row)
    book.save(saved := path.with_suffix(".xlsx"))
    return saved


def saved_ways(*names):
    tables = (with_semicolons, as_a_workbook)
    return [
        (name, save)
        for name in names
        for save in (as_it_is, by_windows, *tables * name.endswith((".csv", ".jsonl")))
    ]


def copy_of(name, folder):
    copy = shutil.copytree if (CASES / name).is_dir() else shutil.copy
    copy(CASES / name, folder / name)
    return folder / name


@pytest.mark.parametrize(("name", "save"), saved_ways(*LEARNED))
def test_it_is_read_rightly(cli, client, tmp_path, name, save):
    flags, labels, wanted, unwanted = LEARNED[name]
    assert cli.json("seed", save(copy_of(name, tmp_path)), *flags)["labels"] == labels
    words = set().union(*word_counts(client).values())
    assert words & {*wanted, *unwanted} == {*wanted}


@pytest.mark.parametrize("joiner", ["#", ";"])
@pytest.mark.parametrize(("name", "save"), saved_ways("joined-labels.csv"))
def test_joined_labels_are_not_learned_unasked(cli, models, tmp_path, name, save, joiner):
    (path := tmp_path / name).write_text((CASES / name).read_text().replace("#", joiner))
    assert "several labels" in cli("seed", path := save(path), code=2).stderr
    assert not models().exists()
    assert "several labels" in cli("seed", path, "--label-column", "label").stderr


@pytest.mark.parametrize("save", [as_it_is, by_windows])
def test_the_charsets_of_the_cases(models, tmp_path, save):
    rows = models().read(save(copy_of("mail-charset", tmp_path)), label="ham")
    assert {(row.fields[0][1], row.text) for row in rows} == {
        ("ใบเสร็จ", "ขอบคุณสำหรับการสั่งซื้อ"),
        ("회의 안내", "내일 오전에 만나요"),
    }


@pytest.mark.parametrize(
    ("named", "codec", "text"),
    [
        ("ks_c_5601-1987", "cp949", "똠방 회의"),
        ("ISO-2022-KR", "iso2022_kr", "회의"),
        ("gb2312", "gbk", "朱镕基"),
        ("x-sjis", "cp932", "請求書①"),
        ("iso-8859-8-i", "iso8859_8", "שלום"),
        ("iso-8859-1", "cp1252", "5 € “off”"),
        ("utf-7", "utf_7", "Grüße"),
        ("cp850", "cp850", "Grüße"),
        ("punycode", "utf-8", "Grüße"),
    ],
)
def test_a_subject_and_a_body_in_any_charset(named, codec, text):
    data = base64.b64encode(text.encode(codec)).decode()
    raw = f"Subject: =?{named}?B?{data}?=\nContent-Type: text/plain; charset={named}\n"
    document = read_mail(f"{raw}Content-Transfer-Encoding: base64\n\n{data}".encode()).document
    assert (document.fields[0][1], document.text) == (text, text)


@pytest.mark.parametrize(
    ("link", "hosts"),
    [
        (
            "https://urldefense.proofpoint.com/v2/url?u=https-3A__claim.my-2Dprize.test_now&d=x",
            ["claim.my-prize.test"],
        ),
        (
            "https://urldefense.com/v3/__https://claim.prize.test/now*a__;Iw!!x$",
            ["claim.prize.test"],
        ),
        ("https://urldefense.com/v3/__https:/prize.test__;!!x$", ["prize.test"]),
        ("https://www.google.co.uk/url?sa=t&q=https://prize.test/x", ["prize.test"]),
        (
            "https://www.google.com/url?q=https%3A%2F%2Fx.safelinks.protection.outlook.com"
            "%2F%3Furl%3Dhttp%253A%252F%252Fprize.test",
            ["prize.test"],
        ),
        ("https://www.google.com/maps", ["www.google.com"]),
        ("https://prize.test/?next=https://bank.example", ["prize.test", "bank.example"]),
    ],
)
def test_a_link_is_followed_past_its_gateway(link, hosts):
    assert hosts_of(link) == hosts


def test_mails_that_are_deleted_in_a_maildir_or_by_apple(models, tmp_path):
    apple = (CASES / "emlx" / "ham" / "12.emlx").read_bytes()
    (tmp_path / "ham" / "cur").mkdir(parents=True)
    (tmp_path / "spam").mkdir()
    for number, flags in enumerate(["S", "ST", "T"]):
        (tmp_path / "ham" / "cur" / f"{number}.Thost:2,{flags}").write_text(
            f"From: a@b.test\n\n{number}"
        )
    (tmp_path / "spam" / "1.emlx").write_bytes(apple.replace(b"713<", b"715<"))
    report = models().seed(tmp_path)
    assert (report["labels"], report["skipped"]) == ({"ham": 1}, 3)


def test_gmails_own_labels_count_only_where_the_name_cannot(models, tmp_path):
    (mbox,) = (CASES / "takeout-labels").iterdir()
    assert models("a").seed(mbox)["labels"] == {"Not spam": 3, "Spam": 2}
    assert models("b").seed(mbox, label="mine")["labels"] == {"mine": 5}
    (tmp_path / "Work.mbox").write_bytes(mbox.read_bytes().replace(b"Spam", b"Work"))
    assert models("c").seed(tmp_path)["labels"] == {"Work": 5}


def test_a_bad_cell_in_a_column_of_zeros_and_ones_costs_only_its_row(models, tmp_path):
    rows = ["a b;#N/A;0", "c d;1,00;0", "e f;1.0e+00;0", "g h;0;1", "i j;0;TRUE"]
    (path := tmp_path / "a.csv").write_text("\n".join(["text;billing;technical", *rows]))
    report = models().seed(path)
    assert (report["labels"], report["skipped"]) == ({"billing": 2, "technical": 2}, 1)


def test_an_attached_mail_is_quoted_history(models, client):
    (inner := EmailMessage()).set_content("claim your prize")
    for number, words in enumerate(["is this one genuine", ""]):
        (outer := EmailMessage()).set_content(words)
        outer.add_attachment(inner)
        models().learn_many([{"raw_mail": bytes(outer), "label": f"l{number}"}])
    assert ["prize" in word_counts(client)[label] for label in ("l0", "l1")] == [False, True]


def test_a_mail_that_is_now_read_otherwise_overrules_no_correction(models, tmp_path, monkeypatch):
    folder = copy_of("emlx", tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("bayestream.files.mail._Body.text_of", lambda *_: "an earlier reading")
        (model := models()).seed(folder)
    corrected, erased = (each["id"] for each in model.examples())
    model.label(corrected, "mine")
    model.erase([erased])
    model.seed(folder)
    assert documents(model) == {"mine": 1}


def test_tables_in_folders_must_not_have_labels_of_their_own(models, tmp_path):
    (tmp_path / "a").mkdir()
    (path := tmp_path / "a" / "t.csv").write_text("text\none\ntwo\n")
    assert models().seed(tmp_path)["labels"] == {"a": 2}
    path.write_text("text,label\none,x\n")
    with pytest.raises(InvalidInput, match=r"a/t\.csv: its rows have labels of their own"):
        models().seed(tmp_path)


def test_zero_one_columns_with_two_set_are_an_error(models, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "text,a,b\n" + "one,1,0\ntwo,0,1\n" * 600 + "both,1,1\n"
    )
    with pytest.raises(InvalidInput, match="line 1202: it has several labels"):
        models().seed(path)


@pytest.mark.parametrize(
    "times",
    [
        pa.array([1_700_000_000_123_456_789] * 2, pa.timestamp("ns")),
        pa.array([10**15] * 2, pa.timestamp("ms", "UTC")),
        pa.array([10**7] * 2, pa.date32()),
        pa.array([1] * 2, pa.duration("ns")),
        pa.array([{"at": [10**15]}] * 2, pa.struct([("at", pa.list_(pa.timestamp("ms")))])),
    ],
    ids=lambda times: str(times.type),
)
def test_parquet_with_times_that_python_lacks(models, tmp_path, times):
    pq.write_table(
        pa.table({"text": ["a", "b"], "label": ["x", "y"], "at": times}), tmp_path / "t.parquet"
    )
    assert models().seed(tmp_path / "t.parquet")["learned"] == 2
