"""What a character is, by frozen tables, so that no upgrade moves a stored count.

Unicode never changes how an assigned character normalises or folds its case. So Python's own
tables serve for what Unicode 14 (Python 3.11) had assigned, and the rest is left as it is.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

from unicode_segmentation_rs import unicode_words

from bayestream.text.words import tables

Span = tuple[int, int]  # The first code point and the last.
_ASCII_SYMBOLS = "".join(chr(code) for code in range(128) if not chr(code).isalnum())


def spans(table: str) -> list[Span]:
    ends = (entry.split("-") for entry in table.split())
    return [(int(end[0], 16), int(end[-1], 16)) for end in ends]


def members(table: str) -> str:
    return "".join(chr(code) for first, last in spans(table) for code in range(first, last + 1))


@cache
def translation(table: str) -> dict[int, str]:
    entries = (entry.split(":") for entry in table.split())
    return {
        int(key, 16): "".join(chr(int(code, 16)) for code in value.split(","))
        for key, value in entries
    }


def set_of(ranges: Iterable[Span]) -> str:
    """What goes between the brackets of a regular expression's set."""
    return "".join(f"{re.escape(chr(first))}-{re.escape(chr(last))}" for first, last in ranges)


@cache
def _any_of(table: str) -> re.Pattern[str]:
    # `re` tries the ranges past U+FFFF one by one, so a cheaper set goes first.
    basic = set_of(span for span in spans(table) if span[0] <= 0xFFFF)
    return re.compile(f"([{basic}\U00010000-\U0010ffff](?<=[{set_of(spans(table))}]))")


def _where_assigned(change: Callable[[str], str], text: str) -> str:
    pieces = _any_of(tables.UNASSIGNED).split(text)
    pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)


@cache
def _pile_of_marks() -> re.Pattern[str]:
    return re.compile(f"{_any_of(tables.REORDERED).pattern}{{32,}}+")


def _in_canonical_order(pile: re.Match[str]) -> str:
    marks = "".join(unicodedata.normalize("NFKD", mark) for mark in pile[0])
    return "".join(sorted(marks, key=unicodedata.combining))


def _composed(text: str) -> str:
    # Python takes quadratic time to sort a pile of marks, and holds the GIL meanwhile.
    return unicodedata.normalize("NFKC", _pile_of_marks().sub(_in_canonical_order, text))


def fold_case(text: str) -> str:
    folded = text.casefold()
    return folded if text.isascii() or folded == text else _where_assigned(str.casefold, text)


def normalise(text: str, keep_case: bool = False) -> str:
    if text.isascii():
        return text if keep_case else text.lower()
    # A space that does not break is often all that NFKC would change, and that is far slower.
    text = _any_of(tables.INVISIBLE).sub("", text).replace("\xa0", " ")
    if not unicodedata.is_normalized("NFKC", text):
        text = _where_assigned(_composed, text)
    text = text.replace("’", "'")
    return text if keep_case else fold_case(text)


def is_blank(text: str) -> bool:
    if text.isascii():
        return not text or text.isspace()
    return not _any_of(tables.INVISIBLE).sub("", text).strip()


def is_word(token: str) -> bool:
    """Whether a token is a word or an emoji, rather than punctuation."""
    if token.isascii():
        return bool(token.strip(_ASCII_SYMBOLS))
    return bool(unicode_words(token) or _any_of(tables.EMOJI).search(token))


def has_unassigned(token: str) -> bool:
    return not token.isascii() and _any_of(tables.UNASSIGNED).search(token) is not None


def has_former_emoji(token: str) -> bool:
    return not token.isascii() and _any_of(tables.FORMER_EMOJI).search(token) is not None
