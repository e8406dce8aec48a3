"""A token pattern of formats 1 and 2, respelled so that it keeps its meaning.

Those formats read it as Python 3.11's `re` does. `regex` disagrees on \\w, on case, on [[:alpha:]]
and on a{e}, and forgetting must find the words that learning added. So `re` says which characters
each of the pattern's sets holds, and `regex` is given only those, as plain ranges.
"""

import re
import sys
import warnings
from functools import lru_cache

import numpy as np

from bayestream.text.words import tables
from bayestream.text.words.characters import Span, set_of, spans

_PIECE = re.compile(
    r"""
      (?P<comment> \(\?\# (?:\\.|[^)\\])* \) )
    | (?P<flags> \(\? (?P<on>[aimsux]*) (?:-(?P<off>[imsx]+))? [:)] )
    | (?P<reference> \(\?P=[^)]+\) | \\(?![0-7]{3})[1-9][0-9]? )
    | (?P<opening> \( (?:\? (?:P<[^>]+> | <?[=!] | > | \([^)]+\)) )? )
    | (?P<closing> \) )
    | (?P<same> [|.^$*+?] | \{[0-9]*,[0-9]*\} | \{[0-9]+\} | \\[AZ] )
    | (?P<boundary> \\[bB] )
    | (?P<character>
        \[ \^?+ \]?+ (?:\\.|[^\]\\])* \]
        | \\ (?:N\{[^}]+\} | x.. | u.{4} | U.{8} | [0-7]{1,3} | .)
        | .
      )
    """,
    re.VERBOSE | re.DOTALL,
)


def _case_flag(flags: str) -> str:
    return "i" if "i" in flags else ""


def _held_by(character: str, flags: str) -> str:
    """The set of all that Python 3.11 matches with this, whichever Python is running."""
    every = (
        np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    )
    with warnings.catch_warnings(action="ignore"):  # About sets that may be nested one day.
        case = _case_flag(flags)
        charset = "a" if "a" in flags else "u"
        run = re.compile(f"(?{case}{charset}:{character}+)")
        without_tables = re.compile(f"(?{case}a:{character}+)")
    found: list[re.Match[str]] = []
    start = 0
    for first, last in spans(tables.UNASSIGNED):
        found += run.finditer(every, start, first)
        found += without_tables.finditer(every, first, last + 1)
        start = last + 1
    held: list[Span] = []
    for match in found:
        first = held.pop()[0] if held and held[-1][1] + 1 == match.start() else match.start()
        held.append((first, match.end() - 1))
    return f"[{set_of(held)}]" if held else "(?!)"


@lru_cache(maxsize=16)
def respelled(pattern: str | None) -> str | None:
    if not pattern:
        return None
    sets: dict[tuple[str, str], str] = {}  # Each is long, so it is written once, and called.
    scopes = [""]  # the flags of the whole pattern, and then of each group that is open
    spelled = []
    position = 0

    def call(character: str, flags: str) -> str:
        name = sets.setdefault((character, flags), f"_set_{len(sets)}")
        return f"(?&{name})"

    while piece := _PIECE.match(pattern, position):
        kind, text = piece.lastgroup, piece[0]
        position = piece.end()
        flags = scopes[-1]
        if "x" in flags and text == "#":
            position = pattern.find("\n", position) + 1 or len(pattern)
        elif kind == "comment" or ("x" in flags and text in " \t\n\r\f\v"):
            pass
        elif kind == "flags":
            removed = set(piece["off"] or "")
            if "u" in piece["on"]:
                removed.add("a")
            flags = "".join(sorted({*flags, *piece["on"]} - removed))
            if text.endswith(":"):
                scopes.append(flags)
                spelled.append("(?:")
            else:
                scopes[-1] = flags
        elif kind == "reference":
            spelled.append(f"(?{_case_flag(flags)}:{text})")
        elif kind == "boundary":
            word = call(r"\w", "a" if "a" in flags else "")
            after_word, after_other = ("!", "=") if text == r"\b" else ("=", "!")
            spelled.append(
                f"(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))"
            )
        elif kind == "character":
            is_plain = len(text) == 1 and "i" not in flags
            spelled.append(re.escape(text) if is_plain else call(text, flags))
        else:
            if kind == "opening":
                scopes.append(flags)
            elif kind == "closing":
                scopes.pop()
            spelled.append(text)
    definitions = "".join(f"(?P<{name}>{_held_by(*key)})" for key, name in sets.items())
    return f"(?:{''.join(spelled)})(?(DEFINE){definitions})"
