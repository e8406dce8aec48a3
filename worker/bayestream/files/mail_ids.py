"""A mail's id. Stored examples have it, so it must not follow how a mail is read."""

import hashlib
from contextlib import suppress
from email.message import Message

from bayestream.files.charsets import codec_named
from bayestream.files.mime import (
    BYTES_DECODED,
    IDENTITY_HEADERS,
    body_text,
    cleaned,
    has_lost_its_text,
    header_of,
    payload_of,
)
from bayestream.files.subjects import NO_SUBJECT, decoded_subject, with_codecs
from bayestream.text.parts.rules_3.markup import read_html
from bayestream.text.words import is_blank


def _has_blank_body(message: Message) -> bool:
    """By the headers' charsets alone, and with a page's title and hidden text."""
    room = BYTES_DECODED

    def read(part: Message) -> str:
        nonlocal room
        data = payload_of(part)[:room]
        room -= len(data)
        if has_lost_its_text(part):
            return ""
        codec = None
        with suppress(ValueError, TypeError):
            codec = codec_named(part.get_content_charset(""))
        text = cleaned(data.decode(codec or "utf-8", "replace"))
        if part.get_content_subtype() == "html":
            return read_html(text)
        return text

    return is_blank(body_text(message, read))


def _subject(message: Message) -> str:
    written = header_of(message, "subject")
    if is_blank(decoded_subject(with_codecs(written))) and _has_blank_body(message):
        return NO_SUBJECT
    return decoded_subject(written)


def mail_id(message: Message, sender: str) -> str:
    """A digest of what the sender wrote, less the spaces and `>` that relays change."""
    headers = [sender, _subject(message), *(header_of(message, name) for name in IDENTITY_HEADERS)]
    digest = hashlib.sha256("\0".join(headers).replace(" ", "").encode())
    for part in message.walk():
        if not part.is_multipart():
            digest.update(b"\0" + payload_of(part).translate(None, b" \t\r\n>"))
    return "mail:" + digest.hexdigest()[:32]
