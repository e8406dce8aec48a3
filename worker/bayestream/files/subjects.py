"""A mail's subject as text."""

import codecs
import re
from contextlib import suppress
from email import policy
from email.message import Message

from bayestream.files.charsets import codec_named
from bayestream.files.mime import LONGEST_HEADER, raw_header

NO_SUBJECT = "(no subject)"
_VERDICT = re.compile(
    r"(?:\*+|[\[{(])\s*(?:(?:possible|probable|suspected|likely) )?(?:spam|junk)\b"
    r"[\s\d.,:/?=()-]{0,20}(?:\*+|[\]})]):?\s*",
    re.IGNORECASE,
)
_CHARSET_OF_A_WORD = re.compile(r"=\?([\w.:-]+)(?:\*[\w-]+)?\?(?=[bBqQ]\?)")
_ESCAPE = b"\x1b"


def with_codecs(subject: str) -> str:
    """Each encoded word gets a name for its charset that Python knows."""
    return _CHARSET_OF_A_WORD.sub(
        lambda word: f"=?{codec_named(word[1].lower()) or 'utf-8'}?", subject
    )


def decoded_subject(subject: str) -> str:
    if "=?" in subject:
        with suppress(ValueError, LookupError):
            subject = str(policy.default.header_factory("subject", subject))
    return " ".join(_VERDICT.sub("", subject).encode(errors="replace").decode().split())


def _written(raw: bytes, body_codec: str) -> str:
    """Mail allows raw UTF-8 in a header. Older programs write it as they write the body."""
    if _ESCAPE not in raw:  # ISO-2022-JP has only 7 bits, and so passes for UTF-8.
        with suppress(UnicodeDecodeError):
            is_whole = len(raw) < LONGEST_HEADER
            return codecs.getincrementaldecoder("utf-8")().decode(raw, is_whole)
    return raw.decode(body_codec, "replace")


def subject_of(message: Message, body_codec: str) -> str:
    written = " ".join(_written(raw_header(message, "subject"), body_codec).split())
    # Python's plain `utf-16` heeds a word's byte-order mark.
    subject = with_codecs(written).replace("=?utf-16-le?", "=?utf-16?")
    return decoded_subject(subject).replace("\ufeff", "")
