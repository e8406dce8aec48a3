"""One raw mail to a document."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email import errors
from email.message import Message
from email.utils import parseaddr
from itertools import islice

from bayestream.errors import InvalidInput
from bayestream.files.charsets import codec_named, is_wide, marked_codec, meta_codec
from bayestream.files.flowed import unwrapped
from bayestream.files.links import hosts_of
from bayestream.files.mail_ids import mail_id
from bayestream.files.mime import (
    BYTES_DECODED,
    LIST_HEADERS,
    body_text,
    cleaned,
    has_lost_its_text,
    header_of,
    parameters_of,
    parsed,
    payload_of,
)
from bayestream.files.subjects import NO_SUBJECT, subject_of
from bayestream.problems import problem
from bayestream.text.documents import Document
from bayestream.text.limits import MAX_NAME_BYTES, MAX_TEXT_BYTES, check_document
from bayestream.text.parts.markup import read_html, safe_from_rereading
from bayestream.text.words import is_blank

_MOST_HOSTS = 200
_MOST_TYPES = 50
_MOST_LINKS = 5000
_LINK = re.compile(r"""\b(?:(?:https?|ftp)://|www\.)[^\s<>"'()\[\]]{1,500}""", re.IGNORECASE)
_TRANSFER_ENCODINGS = {"", "7bit", "8bit", "binary", "base64", "quoted-printable"}


@dataclass(frozen=True)
class Mail:
    document: Document
    id: str
    broken_parts: int
    date: str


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
        self.has_html = False
        self.codec: str | None = None  # the first that a part names and a header could be in
        self._room = BYTES_DECODED

    def text_of(self, part: Message) -> str:
        text, is_whole = self._decoded(part)
        if part.get_content_subtype() == "html" and text:
            text, links = read_html(text, is_whole_page=True)
            self.links += links
            self.has_html = True
        # A multipart that did not split has lost its boundary.
        if not is_whole or part.get_content_maintype() == "multipart":
            self.broken += 1
        self.links += _LINK.findall(text)
        return text

    def _decoded(self, part: Message) -> tuple[str, bool]:
        data = payload_of(part)[: self._room]
        self._room -= len(data)
        if has_lost_its_text(part):
            return "", False
        try:
            parameters = parameters_of(part)
        except (ValueError, TypeError):  # A malformed parameter costs only its part.
            parameters = {"charset": "unknown"}
        charset = parameters.get("charset") or "us-ascii"
        codec = _declared_codec(part, charset, data)
        if codec and not is_wide(codec):
            self.codec = self.codec or codec
        # Dropping the part would let a made-up charset hide any text.
        text = cleaned(data.decode(codec or "utf-8", "replace"))
        if parameters.get("format") == "flowed" and part.get_content_subtype() == "plain":
            text = unwrapped(text, deletes_space=parameters.get("delsp") == "yes")
        transfer = header_of(part, "content-transfer-encoding").lower()
        is_damaged = errors.InvalidBase64CharactersDefect in map(type, part.defects)
        is_known = codec is not None or charset == "us-ascii"
        return text, transfer in _TRANSFER_ENCODINGS and is_known and not is_damaged


def _declared_codec(part: Message, charset: str, data: bytes) -> str | None:
    """In a browser's order. ASCII declares nothing, since it is every mail's default."""
    codec = marked_codec(data)
    if not codec and charset != "us-ascii":
        codec = codec_named(charset)
    if not codec and part.get_content_subtype() == "html":
        codec = meta_codec(data)
    return codec


def _read(raw: bytes) -> Mail:
    message = parsed(raw)
    body = _Body()
    text = body_text(message, body.text_of)
    if body.has_html:
        text = safe_from_rereading(text)
    subject = subject_of(message, body.codec or "utf-8")
    if is_blank(text) and is_blank(subject):
        if not len(message):
            raise InvalidInput(problem("empty_mail"))
        # A mail that is only an attachment still has its attributes.
        subject = NO_SUBJECT
    sender = _address(header_of(message, "from"))
    lists = (_address(header_of(message, name)) for name in LIST_HEADERS if name in message)
    types = (part.get_content_type() for part in message.walk())
    attributes = {
        "sender": _fitting([sender], 1),
        "sender_domain": _fitting([sender.rpartition("@")[2]] if "@" in sender else [], 1),
        "list": _fitting((address for address in lists if address), 1),
        "link_host": _fitting(_hosts(body.links), _MOST_HOSTS),
        "part_type": _fitting((kind.split()[0] for kind in types), _MOST_TYPES),
    }
    others = subject + "".join(value for values in attributes.values() for value in values)
    text = text.encode()[: MAX_TEXT_BYTES - len(others.encode())].decode(errors="ignore").strip()
    document = check_document(text, {"subject": subject}, attributes)
    return Mail(document, mail_id(message, sender), body.broken, header_of(message, "date"))


def read_mail(raw: bytes) -> Mail:
    try:
        return _read(raw)
    except InvalidInput:
        raise
    except (ValueError, LookupError, TypeError, errors.MessageError) as error:
        # The library lets these out for some malformed headers; a worker must not meet them.
        raise InvalidInput(problem("malformed_mail", cause=error)) from None
