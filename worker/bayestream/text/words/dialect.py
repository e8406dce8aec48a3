"""A pattern of `re`, respelled for `regex`, which can be timed out but reads patterns otherwise.

The two disagree on \\w, on case, on [[:alpha:]] and on a{e}. So `re` parses the pattern and says
which characters each of its sets holds, and `regex` is given only those, as plain ranges.
"""

import re
import sys
from functools import cache, lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np

from bayestream.text.words import tables
from bayestream.text.words.characters import Span, set_of, spans

_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_NEVER = "(?!)"
# `regex` writes out a repeat's least count, at some hundreds of bytes for each range.
_MOST_RANGES = 1_000_000
_RANGES_OF_A_CATEGORY = 800


@cache
def _every_character() -> str:
    codes = np.arange(sys.maxunicode + 1, dtype="<u4")
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


@lru_cache(maxsize=1024)
def _held_by(one: str, flags: int, only_ascii: bool) -> str:
    """The set of the characters that Python 3.11 matches with this."""
    run = re.compile(f"{one}+", flags)
    if only_ascii:
        found = list(run.finditer("".join(map(chr, range(128)))))
    else:
        every, found, start = _every_character(), [], 0
        without_tables = re.compile(run.pattern, re.ASCII)
        for first, last in spans(tables.UNASSIGNED):
            found += run.finditer(every, start, first)
            found += without_tables.finditer(every, first, last + 1)
            start = last + 1
    held: list[Span] = []
    for match in found:
        first = held.pop()[0] if held and held[-1][1] + 1 == match.start() else match.start()
        held.append((first, match.end() - 1))
    return f"[{set_of(held)}]" if held else _NEVER


def _member(kind: str, value: Any) -> str:
    if kind == "NEGATE":
        return "^"
    if kind == "CATEGORY":
        escape = _CATEGORIES[str(value).rpartition("_")[2]]
        return escape.upper() if "_NOT_" in str(value) else escape
    return set_of([value]) if kind == "RANGE" else re.escape(chr(value))


class _Speller:
    def __init__(self, only_ascii: bool) -> None:
        self._only_ascii = only_ascii
        self._ranges = 0

    def spell(self, nodes: Any, flags: int) -> str:
        return "".join(self._node(str(kind), value, flags) for kind, value in nodes)

    def _count(self, ranges: int) -> None:
        self._ranges += ranges
        if self._ranges > _MOST_RANGES:
            raise re.error("it asks for too many repeats")

    def _set(self, items: list[tuple[Any, Any]], flags: int) -> str:
        named = [(str(kind), value) for kind, value in items]
        categories = sum(kind == "CATEGORY" for kind, _ in named)
        self._count(len(items) + categories * _RANGES_OF_A_CATEGORY)
        one = f"[{''.join(_member(*item) for item in named)}]"
        if not categories and not flags & re.IGNORECASE:
            return one
        return _held_by(one, flags & (re.IGNORECASE | re.ASCII), self._only_ascii)

    def _anchor(self, name: str, flags: int) -> str:
        if "BOUNDARY" not in name:  # A token has one line.
            return r"\A" if "BEGINNING" in name else r"\Z"
        word = self._set([("CATEGORY", "WORD")], flags & ~re.IGNORECASE)
        self._count(3 * _RANGES_OF_A_CATEGORY)
        after_word, after_other = "=!" if "NON" in name else "!="
        return f"(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))"

    def _node(self, kind: str, value: Any, flags: int) -> str:
        self._count(1)
        match kind:
            case "LITERAL":
                return self._set([(kind, value)], flags)
            case "NOT_LITERAL":
                return self._set([("NEGATE", None), ("LITERAL", value)], flags)
            case "IN":
                return self._set(value, flags)
            case "ANY":
                return "."
            case "AT":
                return self._anchor(str(value), flags)
            case "BRANCH":
                return f"(?:{'|'.join(self.spell(branch, flags) for branch in value[1])})"
            case "SUBPATTERN":
                group, added, removed, body = value
                inner = (flags & ~re.ASCII if added & re.UNICODE else flags) & ~removed | added
                return f"({'' if group else '?:'}{self.spell(body, inner)})"
            case "ATOMIC_GROUP":
                return f"(?>{self.spell(value, flags)})"
            case "ASSERT" | "ASSERT_NOT":
                side, sign = "<" * (value[0] < 0), "=" if kind == "ASSERT" else "!"
                return f"(?{side}{sign}{self.spell(value[1], flags)})"
            case "GROUPREF":
                return rf"(?{'i' if flags & re.IGNORECASE else ''}:\g<{value}>)"
            case "GROUPREF_EXISTS":
                group, yes, no = value
                return f"(?({group}){self.spell(yes, flags)}|{self.spell(no or [], flags)})"
            case "FAILURE":
                return _NEVER
        least, most, body = value
        before = self._ranges
        repeated = self.spell(body, flags)
        self._count((self._ranges - before) * least)
        bound = "" if most == _parser.MAXREPEAT else most
        return f"(?:{repeated}){{{least},{bound}}}{_REPEATS[kind]}"


def respell(pattern: str, only_ascii: bool) -> str:
    """Spelling for ASCII tokens alone spares a look at every character."""
    parsed = _parser.parse(pattern)
    return _Speller(only_ascii).spell(parsed, parsed.state.flags)
