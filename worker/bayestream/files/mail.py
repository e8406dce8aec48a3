"""One raw mail to a document."""

import codecs
import hashlib
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email import errors, policy
from email.message import Message
from email.parser import BytesParser
from email.utils import parseaddr
from itertools import count, islice
from typing import Any, cast

import webencodings

from bayestream.errors import InvalidInput
from bayestream.files.links import hosts_of
from bayestream.text.documents import Document
from bayestream.text.limits import MAX_NAME_BYTES, MAX_TEXT_BYTES, check_document
from bayestream.text.parts.markup import read_html
from bayestream.text.words import is_blank

MAX_MAIL_BYTES = 64 * 2**20
_MOST_LINES, _MOST_PARTS, _DEEPEST = 1_000_000, 1000, 30
_LONGEST_HEADER = 2000
_BYTES_DECODED = 2 * 2**20  # of all text parts together
_MOST_HOSTS, _MOST_TYPES, _MOST_LINKS = 200, 50, 5000

_LIST_HEADERS = ("list-id", "mailing-list", "x-mailing-list", "list-post")
_IDENTITY_HEADERS = ("message-id", "date", "to")
# No other header is even kept, so no filter's verdict can leak in.
_HEADERS = {"from", "subject", *_LIST_HEADERS, *_IDENTITY_HEADERS}
_HEADERS |= {"content-type", "content-transfer-encoding", "content-disposition"}

_VERDICT = re.compile(
    r"(?:\*+|[\[{(])\s*(?:(?:possible|probable|suspected|likely) )?(?:spam|junk)\b"
    r"[\s\d.,:/?=()-]{0,20}(?:\*+|[\]})]):?\s*",
    re.IGNORECASE,
)
_LINK = re.compile(r"""\b(?:(?:https?|ftp)://|www\.)[^\s<>"'()\[\]]{1,500}""", re.IGNORECASE)
_CHARSET_OF_A_WORD = re.compile(r"=\?([\w.:-]+)(?:\*[\w-]+)?\?(?=[bBqQ]\?)")
# Python also has codecs, such as punycode, in which no mail is written.
_CHARACTER_SET = re.compile(r"cp\d|iso|utf|euc|gb|big5|shift|koi|mac|hz|johab|tis|ascii")
_READABLE = ("text/plain", "text/html", "text/enriched")
_TRANSFER_ENCODINGS = {"", "7bit", "8bit", "binary", "base64", "quoted-printable"}


@dataclass(frozen=True)
class Mail:
    document: Document
    id: str
    broken_parts: int


def _past_limit(what: str) -> InvalidInput:
    return InvalidInput(f"the mail is over the limit of {what}")


class _Part(Message):
    depth = 0

    def set_raw(self, name: str, value: str) -> None:
        if name.lower() in _HEADERS and name not in self:
            super().set_raw(name, value[:_LONGEST_HEADER])

    def get_boundary(self, failobj: Any = None) -> Any:
        try:
            return super().get_boundary(failobj)
        except (ValueError, TypeError):  # A malformed parameter costs only its part.
            return failobj

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > _DEEPEST:
            raise _past_limit(f"{_DEEPEST} levels of parts")
        super().attach(payload)


def _parsed(raw: bytes) -> Message:
    if len(raw) > MAX_MAIL_BYTES:
        raise _past_limit(f"{MAX_MAIL_BYTES >> 20} MiB")
    raw = raw.removeprefix(codecs.BOM_UTF8).lstrip().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if raw.count(b"\n") > _MOST_LINES:
        raise _past_limit(f"{_MOST_LINES:,} lines")
    parts = count()

    def new_part(**_: object) -> Message:
        if next(parts) > _MOST_PARTS:
            raise _past_limit(f"{_MOST_PARTS:,} parts")
        return _Part()

    message: Message = BytesParser(cast(Any, new_part)).parsebytes(raw)
    for wrapped in message.get_payload() if message.is_multipart() else ():
        # SpamAssassin puts the mail inside a report of its own.
        if "x-spam-type=original" in _header(cast(Message, wrapped), "content-type"):
            return next(islice(cast(Message, wrapped).walk(), 1, None), message)
    return message


def _header(message: Message, name: str) -> str:
    value = next((value for key, value in message.raw_items() if key.lower() == name), "")
    return " ".join(value.encode(errors="surrogateescape").decode(errors="replace").split())


def _codec(charset: str) -> codecs.CodecInfo | None:
    """First by browsers' names, since mail calls Windows-1252 Latin-1, as pages do."""
    known = webencodings.lookup("utf-8" if charset == "us-ascii" else charset)
    if known and known.name not in ("replacement", "x-user-defined"):
        return known.codec_info
    with suppress(LookupError, ValueError):
        if _CHARACTER_SET.match((codec := codecs.lookup(charset)).name):
            return codec
    return None


def _with_codec(word: re.Match[str]) -> str:
    return f"=?{(_codec(word[1].lower()) or codecs.lookup('utf-8')).name}?"


def _decoded_subject(subject: str) -> str:
    if "=?" in subject:
        with suppress(ValueError, LookupError):
            subject = str(policy.default.header_factory("subject", subject))
    return " ".join(_VERDICT.sub("", subject).encode(errors="replace").decode().split())


def _address(value: str) -> str:
    """What stands in the last angle brackets is the address, whatever the name pretends."""
    if bracketed := re.findall(r"<([^<>\s]+)>", value):
        return str(bracketed[-1]).lower().removeprefix("mailto:")
    with suppress(RecursionError):
        return parseaddr(value.removeprefix("list ").partition(";")[0])[1].lower()
    return ""


def _hosts(links: Iterable[str]) -> Iterator[str]:
    for link in islice(dict.fromkeys(map(str.strip, links)), _MOST_LINKS):
        yield from hosts_of(link)


def _fitting(values: Iterable[str], most: int) -> list[str]:
    short = (value for value in values if len(value.encode()) <= MAX_NAME_BYTES)
    return list(dict.fromkeys(short))[:most]


class _Body:
    def __init__(self) -> None:
        self.links: list[str] = []
        self.broken = 0
        self._room = _BYTES_DECODED

    def text_of(self, part: Message) -> str:
        if part.is_multipart():
            inner = cast(list[Message], part.get_payload())
            if part.get_content_subtype() == "alternative":  # The last is the one that is shown.
                return next(filter(None, list(map(self.text_of, reversed(inner)))), "")
            text = "\n\n".join(filter(None, map(self.text_of, inner)))
            is_a_mail = part.get_content_maintype() == "message"
            return textwrap.indent(text, "> ") if is_a_mail else text
        kind = part.get_content_type()
        # Beside a body, an invitation or a visiting card is not what the sender wrote.
        is_text = (
            kind in _READABLE
            or kind.startswith("multipart/")
            or (kind.startswith("text/") and not cast(_Part, part).depth)
        )
        if not is_text or part.get_content_disposition() == "attachment":
            return ""
        text, is_whole = self._decoded(part)
        if part.get_content_subtype() == "html" and text:
            text, links = read_html(text, is_whole_page=True)
            self.links += links
        # A multipart that did not split has lost its boundary.
        self.broken += not is_whole or part.get_content_maintype() == "multipart"
        self.links += _LINK.findall(text)
        return text.strip()

    def _decoded(self, part: Message) -> tuple[str, bool]:
        data = _payload(part)[: self._room]
        self._room -= len(data)
        defects = set(map(type, part.defects))
        if errors.InvalidBase64LengthDefect in defects:
            return "", False
        codec = _codec_of(part)
        # Dropping the part would let a made-up charset hide any text.
        text = data.decode(codec.name if codec else "utf-8", "replace").removeprefix("\ufeff")
        text = text.replace("\r\n", "\n").replace("\0", "").encode(errors="replace").decode()
        transfer = _header(part, "content-transfer-encoding").lower()
        is_damaged = errors.InvalidBase64CharactersDefect in defects or codec is None
        return text, transfer in _TRANSFER_ENCODINGS and not is_damaged


def _codec_of(part: Message) -> codecs.CodecInfo | None:
    try:
        return _codec(part.get_content_charset() or "us-ascii")
    except (ValueError, TypeError):
        return None


def _payload(part: Message) -> bytes:
    if "content-transfer-encoding" in part:  # The library is strict about spaces round it.
        name = "content-transfer-encoding"
        part.replace_header(name, _header(part, name))
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def _digest(message: Message, sender: str, subject: str) -> str:
    """Of what the sender wrote, less the spaces and `>` that mailboxes and relays change.

    Stored examples have it as their id, so it must not follow how a mail is decoded.
    """
    headers = [sender, subject, *(_header(message, name) for name in _IDENTITY_HEADERS)]
    digest = hashlib.sha256("\0".join(headers).replace(" ", "").encode())
    for part in message.walk():
        if not part.is_multipart():
            digest.update(b"\0" + _payload(part).translate(None, b" \t\r\n>"))
    return "mail:" + digest.hexdigest()[:32]


def _read(raw: bytes) -> Mail:
    message, body = _parsed(raw), _Body()
    text, written = body.text_of(message), _header(message, "subject")
    subject = _decoded_subject(_CHARSET_OF_A_WORD.sub(_with_codec, written))
    in_digest = _decoded_subject(written)
    if is_blank(text) and is_blank(subject):
        if not len(message):
            raise InvalidInput("the mail is empty")
        # A mail that is only an attachment still has its attributes.
        subject = in_digest = "(no subject)"
    sender = _address(_header(message, "from"))
    lists = (_address(_header(message, name)) for name in _LIST_HEADERS if name in message)
    types = (part.get_content_type() for part in message.walk())
    attributes = {
        "sender": _fitting([sender], 1),
        "sender_domain": _fitting([sender.rpartition("@")[2]] if "@" in sender else [], 1),
        "list": _fitting(filter(None, lists), 1),
        "link_host": _fitting(_hosts(body.links), _MOST_HOSTS),
        "part_type": _fitting((kind.split()[0] for kind in types), _MOST_TYPES),
    }
    others = subject + "".join(value for values in attributes.values() for value in values)
    text = text.encode()[: MAX_TEXT_BYTES - len(others.encode())].decode(errors="ignore").strip()
    document = check_document(text, {"subject": subject}, attributes)
    return Mail(document, _digest(message, sender, in_digest), body.broken)


def read_mail(raw: bytes) -> Mail:
    try:
        return _read(raw)
    except InvalidInput:
        raise
    except (ValueError, LookupError, TypeError, errors.MessageError) as error:
        # The library lets these out for some malformed headers; a worker must not meet them.
        raise InvalidInput(f"the mail's headers are malformed ({error})") from None
