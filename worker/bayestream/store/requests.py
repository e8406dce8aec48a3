"""What can be asked of a model, and the limits on it. The stream and direct calls share these."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from bayestream.errors import InvalidInput
from bayestream.model.answers import Answer
from bayestream.model.words import is_blank

MAX_TEXT_BYTES = 2**20
MAX_META_BYTES = 64 * 2**10
MAX_NAME_BYTES = 256

PREDICT, LEARN, LABEL, FORGET = "predict", "learn", "label", "forget"

PREDICTED = "predicted"
LEARNED = "learned"
REPLACED = "replaced"
UNCHANGED = "unchanged"  # a retry, or outranked by a later change
FORGOTTEN = "forgotten"
DEFERRED = "deferred"  # its id may yet arrive from another worker
UNKNOWN = "unknown"
REFUSED = "refused"


@dataclass(slots=True)
class Request:
    action: str
    id: str = ""
    text: str = ""
    label: str = ""
    rank: str = ""  # empty for a direct command, which ranks by Redis's clock
    keeps_text: bool = False  # a prediction that a late label may refer to
    meta: Any = None
    outcome: str = ""
    reason: str = ""
    answer: Answer | None = None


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
