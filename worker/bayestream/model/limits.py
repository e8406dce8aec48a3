"""The limits on what a user sends. The stream, files and direct calls share these checks."""

import unicodedata
from functools import lru_cache

from bayestream.errors import InvalidInput
from bayestream.model.words import is_blank

MAX_TEXT_BYTES = 2**20
MAX_META_BYTES = 64 * 2**10
MAX_NAME_BYTES = 256


def _check_string(value: object, name: str, limit: int) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{name} must be a string, not {type(value).__name__}")
    try:
        size = len(value) if value.isascii() else len(value.encode())
    except UnicodeEncodeError:
        raise InvalidInput(f"{name} is not valid UTF-8") from None
    if size > limit:
        raise InvalidInput(f"{name} has {size:,} bytes; the limit is {limit:,}")
    return value


def check_text(value: object) -> str:
    text = _check_string(value, "text", MAX_TEXT_BYTES)
    if not text[:1].isalnum() and is_blank(text):
        raise InvalidInput("text is blank")
    return text


def check_id(value: object) -> str:
    example_id = _check_string(str(value) if type(value) is int else value, "id", MAX_NAME_BYTES)
    if not example_id:
        raise InvalidInput("id is empty")
    return example_id


def check_label(value: object) -> str:
    label = str(value) if type(value) is int else value
    if isinstance(label, str) and len(label) <= MAX_NAME_BYTES:
        return _tidy_short_label(label)
    return _tidy_label(_check_string(label, "label", MAX_TEXT_BYTES))


def _tidy_label(label: str) -> str:
    label = _check_string(unicodedata.normalize("NFC", label.strip()), "label", MAX_NAME_BYTES)
    if not label:
        raise InvalidInput("label is blank")
    return label


_tidy_short_label = lru_cache(maxsize=4096)(_tidy_label)
