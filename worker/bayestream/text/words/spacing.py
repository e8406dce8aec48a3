"""Puts white space between tokens, at Unicode word boundaries (UAX #29)."""

import re
import string

import numpy as np
from unicode_segmentation_rs import split_word_bounds

# All that UAX #29 says of ASCII: punctuation stands alone, but for these between letters or digits.
_JOINS_LETTERS, _JOINS_DIGITS = ":.'", ",;.'"
_ASCII_PUNCTUATION = re.compile(
    f"([^a-zA-Z0-9_ ](?<![a-zA-Z][{_JOINS_LETTERS}](?=[a-zA-Z]))"
    f"(?<![0-9][{_JOINS_DIGITS}](?=[0-9])))"
)
_BETWEEN_TEXTS = "\x80"


def _flags(letters: str, digits: str) -> bytes:
    """By byte: one bit if it is among the first, and another if it is among the second."""
    return bytes((chr(code) in letters) + 2 * (chr(code) in digits) for code in range(256))


_IS_A = np.frombuffer(_flags(string.ascii_letters, string.digits), np.uint8)
_JOINS = np.frombuffer(_flags(_JOINS_LETTERS, _JOINS_DIGITS), np.uint8)
_NO_PUNCTUATION = f"{string.ascii_letters}{string.digits}_ {_BETWEEN_TEXTS}"
_IS_PUNCTUATION = bytes(chr(code) not in _NO_PUNCTUATION for code in range(256))


def spaced(text: str) -> str:
    return " ".join(_ASCII_PUNCTUATION.split(text) if text.isascii() else split_word_bounds(text))


def spaced_ascii(texts: list[str], keep_case: bool) -> list[str]:
    """The same for many texts at once, which is several times as quick. It also folds the case."""
    data = _BETWEEN_TEXTS.join(["", *texts, ""]).encode("latin-1")
    codes = np.frombuffer(data if keep_case else data.lower(), np.uint8)
    (marks,) = np.frombuffer(data.translate(_IS_PUNCTUATION), np.bool_).nonzero()
    joins = _JOINS.take(codes[marks]) & _IS_A.take(codes[marks - 1]) & _IS_A.take(codes[marks + 1])
    alone = marks[joins == 0]
    moved = alone + np.arange(1, 2 * len(alone), 2)
    is_kept = np.ones(len(codes) + 2 * len(alone), np.bool_)
    is_kept[moved - 1] = is_kept[moved + 1] = False
    result = np.full(len(is_kept), ord(" "), np.uint8)
    result[is_kept] = codes
    return result.tobytes().decode("latin-1").split(_BETWEEN_TEXTS)[1:-1]
