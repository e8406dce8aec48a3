import gzip
import mailbox
import tracemalloc
from email import policy
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream import InvalidInput
from bayestream.files.mail import read_mail
from bayestream.files.options import Labels, ReadOptions
from bayestream.files.reader import Reader, readers
from bayestream.text.limits import MAX_TEXT_BYTES
from tests.reading import CASES, User, mail, mbox, read, rows_and_findings, rows_of, write
from tests.support.mails import MISREAD_BY_FORMAT_3, OTHERS


def newsletter():
    message = EmailMessage()
    message["From"] = "Café <News@Example.org>"
    message["Subject"] = "Crème brûlée " * 8 + "today"
    message["List-Id"] = "The news <news.example.org>"
    message["Message-ID"] = "<1@example.org>"
    message.set_content("plain words at www.plain.example\nFrom here on, more\n")
    message.add_alternative(
        "<style>p {}</style><p>fr<b>ee</b> ca<!-- x -->f&eacute;</p><div>next<br>line"
        '<a href="https://u@Shop.example:8/a?b">\nhere</a><script>hidden()</script>',
        subtype="html",
        cte="base64",
    )
    message.add_attachment("attached words", filename="a.txt")
    message.add_attachment(b"%PDF bytes", maintype="application", subtype="pdf")
    return message


RAW = newsletter().as_bytes()


def multipart(*parts):
    body = "".join(f"--b\n{part}\n" for part in parts) + "--b--"
    return mail(body, headers="Content-Type: multipart/mixed; boundary=b\n")


def test_what_is_taken_from_a_mail():
    found = read_mail(RAW)
    assert found.broken_parts == 0
    assert found.document.text == "free café\n\nnext\nline here"
    assert found.document.fields == (("subject", "Crème brûlée " * 8 + "today"),)
    kinds = ("multipart/mixed", "multipart/alternative", "text/plain", "text/html")
    assert found.document.attributes == (
        ("link_host", "shop.example"),
        ("link_host", "www.plain.example"),
        ("list", "news.example.org"),
        *(("part_type", kind) for kind in (*kinds, "application/pdf")),
        ("sender", "news@example.org"),
        ("sender_domain", "example.org"),
    )


def test_the_same_mail_from_anywhere_is_the_same_row(tmp_path):
    for box in (mailbox.mbox(tmp_path / "box"), mailbox.Maildir(tmp_path / "dir")):
        box.add(newsletter())
        box.close()
    box = (tmp_path / "box").read_bytes()
    saved = {
        "a.eml": newsletter().as_bytes(policy=policy.SMTP),
        "bom.txt": b"\xef\xbb\xbf" + RAW,
        "filtered": b"X-Spam-Status: Yes\nReceived: by x\n"
        + RAW.replace(b"Subject:", b"Subject: ***SPAM*** [SPAM]"),
        "wrapped.eml": multipart(
            "\nThis is spam",
            f"Content-Type: message/rfc822; x-spam-type=original\n\n{RAW.decode()}",
        ),
        "windows.mbox": box.replace(b"\n", b"\r\n"),
        "old-mac": box.replace(b"\n", b"\r"),
        "box.gz": gzip.compress(box),
    }
    for name, content in saved.items():
        write(tmp_path / name, content)
    wanted = read_mail(RAW)
    for name in ("box", "dir", *saved):
        (row,) = rows_of(tmp_path / name, labels=Labels.UNUSED)
        assert (row.id, row.document) == (wanted.id, wanted.document), name


def test_a_shared_message_id_does_not_merge_mails():
    headers = "Message-ID: <1@example.org>\n"
    mails = [
        mail("a", "s", headers),
        mail("b", "s", headers),
        mail("a", "t", headers),
        mail("a", "s"),
    ]
    assert len({read_mail(each.encode()).id for each in mails}) == 4


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "“café”"),
        ("GB2312", "gbk", "中國"),
        ("koi8-r", "koi8-r", "привет"),
        ("iso-2022-jp", "iso-2022-jp", "日本語"),
        ("us-ascii", "utf-8", "café"),
    ],
)
def test_charsets(charset, codec, text):
    head = f"Subject: né\nContent-Type: text/plain; charset={charset}\n\n"
    found = read_mail(head.encode() + text.encode(codec))
    assert found.document.values()[:2] == [text, "né"]
    assert found.broken_parts == 0


@pytest.mark.parametrize("name", MISREAD_BY_FORMAT_3 | OTHERS)
def test_a_mail_is_read_as_it_declares(name):
    raw, subject, text = (MISREAD_BY_FORMAT_3 | OTHERS)[name]
    found = read_mail(raw)
    assert (found.document.values()[:2], found.broken_parts) == ([text, subject], 0)


@pytest.mark.parametrize(
    "part",
    [
        "Content-Type: text/plain; charset=x-made-up\n\nÿ",
        "Content-Transfer-Encoding: base64\n\nY2xha",
        "Content-Type: multipart/mixed\n\nno boundary",
        "Content-Type: multipart/mixed; boundary*=c; boundary*0=d\n\ntwo boundaries",
    ],
    ids=["charset", "base64", "boundary", "parameter"],
)
def test_a_broken_part_is_counted_and_the_mail_kept(tmp_path, part):
    content = multipart(part, "\nthe good part")
    (row,), findings = rows_and_findings(tmp_path / "a.eml", content, label="x")
    assert row.text.endswith("the good part")
    assert findings.as_dict()["broken_parts"] == 1
    assert "1 row with a broken part" in findings.problems()[0]["message"]


def test_html_of_any_depth_is_read():
    deep = "Content-Type: text/html\n\n" + "<b>" * 100_000 + "inside" + "</i>" * 100_000
    found = read_mail(multipart(deep).encode())
    assert (found.document.text, found.broken_parts) == ("inside", 0)


def test_a_long_body_is_cut_to_fit():
    links = " ".join(f"http://{n}.example/" for n in range(2000))
    document = read_mail(mail(links + " é" * 2**20).encode()).document
    assert MAX_TEXT_BYTES - 3 <= len("".join(document.values()).encode()) <= MAX_TEXT_BYTES


def test_a_mail_that_is_only_an_attachment_is_read():
    document = read_mail(b"From: a@example.org\nContent-Type: image/gif\n\nGIF89a").document
    assert ("part_type", "image/gif") in document.attributes


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "Content-Type: message/rfc822\n\n" * 5000, "30 levels"),
        (lambda: multipart(*["\na"] * 1001), "1,000 parts"),
        (lambda: mail("a\n" * 10**6), "1,000,000 lines"),
        (lambda: mail("a" * 2**26), "64 MiB"),
    ],
)
def test_a_mail_past_a_limit_costs_only_itself(tmp_path, make, limit):
    with pytest.raises(InvalidInput, match=limit):
        read_mail(make().encode())
    content = mbox(mail("one"), make(), mail("two"))
    rows, findings = rows_and_findings(tmp_path / "spam", content)
    assert [row.text for row in rows] == ["one", "two"]
    assert limit in findings.problems()[0]["message"]


def test_from_in_a_body_does_not_split_an_mbox(tmp_path):
    content = mbox(mail("a\n\nFrom now on\nNote: b\n>From c"), mail("d"))
    assert read(tmp_path / "ham", content) == [
        ("a\n\nFrom now on\nNote: b\nFrom c", "ham"),
        ("d", "ham"),
    ]


def test_an_mbox_is_never_held_whole(tmp_path):
    path = write(tmp_path / "spam", mbox(*(mail(f"{n} " * 5000) for n in range(300))))
    tracemalloc.start()
    try:
        assert sum(1 for _ in Reader(path, ReadOptions())) == 300
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


pieces = st.sampled_from(
    [
        b"\n",
        b"\r",
        b"\x00",
        b"\xff",
        b"=?",
        b"=?utf-7?q?+2AA-?=",
        b"=?x?b?=?=",
        b"; a*0*=%",
        b"<![",
        b'"',
        b"(" * 1500,
        b"; charset*=\xff''%",
        b"; boundary*=idna''%ff",
        b"; a*=1; a*0=2",
        b"http://[",
        b"; charset=(",
        b"; format=flowed; delsp=yes (",
        b"\nContent-Transfer-Encoding: x-uue\n",
        b"\nContent-Type: message/delivery-status\n",
    ]
)


@given(st.lists(st.tuples(st.integers(0, len(RAW)), st.integers(0, 20), pieces), max_size=8))
def test_a_damaged_mail_gives_a_document_or_a_clear_error(damage):
    raw = RAW
    for where, lost, added in damage:
        raw = raw[:where] + added + raw[where + lost :]
    try:
        outcome = "".join(read_mail(raw).document.values()).encode()
    except InvalidInput as error:
        outcome = "mail" in str(error)
    assert outcome


def test_encoded_mail_is_decoded():
    found = read(CASES / "encoded-mail" / "mail")
    assert found == [("lunch at noon", "ham"), ("claim your cash prize", "spam")]


GOOD, BAD = mail("lunch"), mail("cash")
LAYOUTS = {
    "folders": {"Keep/1.eml": GOOD, "Junk/1.eml": BAD},
    "envelopes": {"Keep/1.txt": mbox(GOOD), "Junk/1": mbox(BAD)},
    "maildirs": {
        "Keep/cur/1:2,S": GOOD,
        "Keep/tmp/2": BAD,
        "Keep/dovecot-uidlist": "3 V1",
        "Junk/new/1": BAD,
    },
    "mboxes": {"Keep.mbox": mbox(GOOD), "Junk.mbox.gz": gzip.compress(mbox(BAD).encode())},
    "bare-mboxes": {"Keep": mbox(GOOD, GOOD), "Junk": mbox(BAD), "Junk.msf": "// <!-- <mdb"},
    "apple": {
        "Keep.mbox/mbox": mbox(GOOD),
        "Junk.mbox/mbox": mbox(BAD),
        "Junk.mbox/table_of_contents": b"\0\1",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_mailboxes_are_labelled_by_their_names(tmp_path, layout):
    for name, content in LAYOUTS[layout].items():
        write(tmp_path / "mail" / name, content)
    wanted = {("lunch", "Keep"), ("cash", "Junk")}
    assert set(read(tmp_path / "mail")) == wanted
    paths = [path for path in (tmp_path / "mail").iterdir() if path.suffix != ".msf"]
    assert {row[:2] for reader in readers(paths, ReadOptions()) for row in reader} == wanted
    junk = next(path for path in paths if "Junk" in path.name)
    with pytest.raises(InvalidInput, match=r"'Junk' \(--label-level 0\).*--label L"):
        read(junk)
    assert read(junk, label="spam") == [("cash", "spam")]
    assert read(junk, label_level=0) == read(junk, ask=User("Junk")) == [("cash", "Junk")]
    assert read(junk, labels=Labels.UNUSED) == read(junk, labels=Labels.OPTIONAL) == [("cash", "")]


def test_cur_and_new_are_not_labels():
    junk = CASES / "folder-level" / "Junk"
    with pytest.raises(InvalidInput, match="--label L"):
        read(junk)
    with pytest.raises(InvalidInput, match="--label L"):
        list(readers([junk / "cur", junk / "new"], ReadOptions())[0])
    assert read(junk, label="spam") == [("claim your cash prize", "spam"), ("win cash now", "spam")]


@pytest.mark.parametrize("splits", [("train", "test"), ("news-train", "news-test"), ("Train",)])
def test_train_and_test_are_not_labels(tmp_path, splits):
    for split in splits:
        write(tmp_path / "set" / split / "pos" / "1.txt", "lovely")
        write(tmp_path / "set" / split / "neg" / "1.txt", "dull")
    with pytest.raises(InvalidInput, match=r"'neg', 'pos' \(--label-level 2\)"):
        read(tmp_path / "set")
    wanted = [("dull", "neg"), ("lovely", "pos")] * len(splits)
    assert (
        read(tmp_path / "set", label_level=2) == read(tmp_path / "set", ask=User("pos")) == wanted
    )


def test_such_a_name_among_others_is_a_label_with_a_warning(tmp_path):
    for name in ("bus", "new", "train"):
        write(tmp_path / "set" / name / "1.txt", "Subject: a ticket\n\nto town")
    rows, findings = rows_and_findings(tmp_path / "set")
    assert [row.label for row in rows] == ["bus", "new", "train"]
    assert rows[0].text == "Subject: a ticket\n\nto town"
    assert "'new', 'train'" in findings.problems()[0]["message"]


def test_years_inside_a_spam_folder_are_a_question(tmp_path):
    write(tmp_path / "spam" / "2024.mbox", mbox(BAD))
    with pytest.raises(InvalidInput, match=r"'spam' .* or '2024'"):
        read(tmp_path / "spam")


def test_a_linked_folder_is_a_label_and_hidden_mail_folders_are_mentioned(tmp_path):
    write(tmp_path / "Maildir" / "cur" / "1", GOOD)
    write(tmp_path / "Maildir" / ".Junk" / "cur" / "1", BAD)
    rows, findings = rows_and_findings(tmp_path / "Maildir", label="ham")
    assert [row.text for row in rows] == ["lunch"]
    assert ".Junk" in findings.problems()[0]["message"]
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail" / "spam").symlink_to(tmp_path / "Maildir" / ".Junk")
    (tmp_path / "Maildir" / ".Junk" / "loop").symlink_to(tmp_path / "mail")
    assert read(tmp_path / "mail") == [("cash", "spam")]


def test_one_mail_needs_a_label_to_be_learned(tmp_path):
    with pytest.raises(InvalidInput, match="--label L"):
        read(tmp_path / "spam.eml", BAD)
