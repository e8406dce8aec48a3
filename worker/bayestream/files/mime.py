"""A raw mail's headers and parts, within limits."""

import codecs
import textwrap
from collections.abc import Callable
from contextlib import suppress
from email import errors, policy
from email.message import Message
from email.parser import BytesParser
from itertools import count, islice
from typing import Any, cast

from bayestream.errors import InvalidInput
from bayestream.problems import problem

MAX_MAIL_BYTES = 64 * 2**20
BYTES_DECODED = 2 * 2**20  # of all text parts together
LONGEST_HEADER = 2000
_LONGEST_WITH_COMMENTS = 200
_MOST_LINES = 1_000_000
_MOST_PARTS = 1000
_DEEPEST = 30

LIST_HEADERS = ("list-id", "mailing-list", "x-mailing-list", "list-post")
IDENTITY_HEADERS = ("message-id", "date", "to")
# No other header is even kept, so no filter's verdict can leak in.
_HEADERS = {"from", "subject", *LIST_HEADERS, *IDENTITY_HEADERS}
_HEADERS |= {"content-type", "content-transfer-encoding", "content-disposition"}
_READABLE = ("text/plain", "text/html", "text/enriched")


class _LimitedMessage(Message):
    depth = 0

    def set_raw(self, name: str, value: str) -> None:
        if name.lower() in _HEADERS and name not in self:
            super().set_raw(name, value[:LONGEST_HEADER])

    def get_boundary(self, failobj: Any = None) -> Any:
        try:
            return super().get_boundary(failobj)
        except (ValueError, TypeError):  # A malformed parameter costs only its part.
            return failobj

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > _DEEPEST:
            raise InvalidInput(problem("mail_over_limit.depth", limit=_DEEPEST))
        super().attach(payload)


def parsed(raw: bytes) -> Message:
    if len(raw) > MAX_MAIL_BYTES:
        raise InvalidInput(problem("mail_over_limit.size", mebibytes=MAX_MAIL_BYTES >> 20))
    raw = raw.removeprefix(codecs.BOM_UTF8).lstrip().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if raw.count(b"\n") > _MOST_LINES:
        raise InvalidInput(problem("mail_over_limit.lines", limit=_MOST_LINES))
    parts = count()

    def new_part(**_: object) -> Message:
        if next(parts) > _MOST_PARTS:
            raise InvalidInput(problem("mail_over_limit.parts", limit=_MOST_PARTS))
        return _LimitedMessage()

    message: Message = BytesParser(cast(Any, new_part)).parsebytes(raw)
    for wrapped in message.get_payload() if message.is_multipart() else ():
        # SpamAssassin puts the mail inside a report of its own.
        if "x-spam-type=original" in header_of(cast(Message, wrapped), "content-type"):
            return next(islice(cast(Message, wrapped).walk(), 1, None), message)
    return message


def raw_header(message: Message, name: str) -> bytes:
    value = next((value for key, value in message.raw_items() if key.lower() == name), "")
    return value.encode(errors="surrogateescape")


def header_of(message: Message, name: str) -> str:
    return " ".join(raw_header(message, name).decode(errors="replace").split())


def parameters_of(part: Message) -> dict[str, str]:
    """Those of its content type, in lower case."""
    header = header_of(part, "content-type").lower()
    # Only the library's strict parser knows comments, and a mail of long headers would stall it.
    if "(" in header and len(header) <= _LONGEST_WITH_COMMENTS:
        with suppress(ValueError, LookupError, RecursionError):
            return dict(policy.default.header_factory("content-type", header).params)
    found = {name: value for name, value in part.get_params([]) if isinstance(value, str)}
    found["charset"] = part.get_content_charset("")
    return {name: value.lower() for name, value in found.items()}


def payload_of(part: Message) -> bytes:
    if "content-transfer-encoding" in part:  # The library is strict about spaces round it.
        name = "content-transfer-encoding"
        part.replace_header(name, header_of(part, name))
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def has_lost_its_text(part: Message) -> bool:
    """Base64 of an impossible length is left undecoded. Only `payload_of` finds that out."""
    return errors.InvalidBase64LengthDefect in map(type, part.defects)


def cleaned(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", "")
    return text.encode(errors="replace").decode()


def body_text(part: Message, read: Callable[[Message], str]) -> str:
    """The body that a mail program shows. `read` gives the text of one part."""
    if part.is_multipart():
        inner = cast(list[Message], part.get_payload())
        if part.get_content_subtype() == "alternative":  # The last is the one that is shown.
            texts = [body_text(each, read) for each in reversed(inner)]
            return next((text for text in texts if text), "")
        texts = [body_text(each, read) for each in inner]
        text = "\n\n".join(text for text in texts if text)
        is_a_mail = part.get_content_maintype() == "message"
        return textwrap.indent(text, "> ") if is_a_mail else text
    kind = part.get_content_type()
    # Beside a body, an invitation or a visiting card is not what the sender wrote.
    is_text = (
        kind in _READABLE
        or kind.startswith("multipart/")
        or (kind.startswith("text/") and not cast(_LimitedMessage, part).depth)
    )
    if not is_text or part.get_content_disposition() == "attachment":
        return ""
    return read(part).strip()
