"""Made-up mails that declare how they are to be read. Each has its subject and its text."""

import base64
from typing import NamedTuple


class Sample(NamedTuple):
    raw: bytes
    subject: str
    text: str


def raw_mail(content_type, body, subject=b"note"):
    head = f"From: ann@example.org\nContent-Type: {content_type}\nContent-Transfer-Encoding: base64"
    return b"Subject: " + subject + f"\n{head}\n\n".encode() + base64.encodebytes(body)


_WORDS = "верните деньги"
_KOI8 = _WORDS.encode("koi8-r")
_META = b'<meta charset="koi8-r">'
_FLOWED = "text/plain; charset=utf-8; format=flowed"


def _body(content_type, body, text=_WORDS):
    return Sample(raw_mail(content_type, body), "note", text)


def _subject(content_type, written, subject=_WORDS, before=b""):
    return Sample(raw_mail(content_type, before + b"hello", written), subject, "hello")


def _marked(encoding):
    return f"\ufeff{_WORDS}".encode(encoding)


MISREAD_BY_FORMAT_3 = {
    "meta": _body("text/html", _META + _KOI8),
    "meta, http-equiv": _body(
        "text/html", b"<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=KOI8-R'>" + _KOI8
    ),
    "meta, under us-ascii": _body("text/html; charset=us-ascii", _META + _KOI8),
    "meta, under an unknown name": _body("text/html; charset=default", _META + _KOI8),
    "meta, after one in a comment": _body(
        "text/html", b"<!-- <meta charset=big5> -->" + _META + _KOI8
    ),
    "raw subject": _subject("text/plain; charset=koi8-r", _KOI8),
    "raw subject, by meta": _subject("text/html", _KOI8, before=_META),
    "raw subject, with its last letter accented": _subject(
        "text/plain; charset=iso-8859-1", b"caf\xe9", "café"
    ),
    "raw subject of 7 bits": _subject(
        "text/plain; charset=iso-2022-jp", "請求書".encode("iso-2022-jp"), "請求書"
    ),
    "raw subject, by an inner part": Sample(
        b"Subject: " + _KOI8 + b"\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\nContent-Type: text/plain; charset=koi8-r\n\nhello\n--b--\n",
        _WORDS,
        "hello",
    ),
    "raw subject in UTF-8, cut short": _subject(
        "text/plain; charset=koi8-r", ("a" + "я" * 1500).encode(), "a" + "я" * 999
    ),
    "delsp": _body(
        f"{_FLOWED}; DelSp=Yes", b"my re \r\nfund is  \r\nlate\r\nAnn", "my refund is late\nAnn"
    ),
    "delsp, quoted and signed": _body(
        f"{_FLOWED}; delsp=yes",
        b"> in \n> voice \n>> older\nyes \n-- \nAnn",
        "> invoice\n>> older\nyes\n-- \nAnn",
    ),
    "flowed": _body(_FLOWED, b"a refund \n From you\n\nAnn", "a refund From you\n\nAnn"),
    "big-endian": _body("text/plain; charset=utf-16", _marked("utf-16-be")),
    "a mark and no name": _body("text/plain", _marked("utf-16-le")),
    "a mark and a wrong name": _body("text/plain; charset=iso-8859-1", _marked("utf-8")),
    "big-endian subject": _subject(
        "text/plain", b"=?UTF-16?B?" + base64.b64encode(_marked("utf-16-be")) + b"?="
    ),
    "comment": _body("text/plain; charset=koi8-r (Cyrillic)", _KOI8),
    "comments all round": _body('text/plain; (a) charset="KOI8-R" (b; c)', _KOI8),
    "comment after delsp": _body(f"{_FLOWED} (a); delsp=yes (b)", b"re \nfund", "refund"),
}

OTHERS = {
    "the header before meta": _body("text/html; charset=utf-8", _META + _WORDS.encode()),
    "a meta that cannot be true": _body("text/html", b"<meta charset=utf-16>" + _WORDS.encode()),
    "meta in plain text": _body("text/plain", _META + "é".encode(), _META.decode() + "é"),
    "broken markup": _body("text/html", b"<![x]>hello", "hello"),
    "utf-32": _body("text/plain; charset=utf-32", _marked("utf-32-le")),
    "utf-16 with no mark": _body("text/plain; charset=utf-16", _WORDS.encode("utf-16-le")),
    "not flowed": _body("text/plain; delsp=yes", b"a \nb", "a \nb"),
}
