"""Writing to the terminal, with users' text kept inert. Rich loads only when a report needs it."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from bayestream.results import Problem

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

# Control characters, line separators, direction overrides, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def safe(text: object) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def shorten(text: str, length: int = 70) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def spreadsheet_cell(text: str) -> str:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" + safe(text) if is_formula else safe(text)


def say(*columns: object) -> None:
    print(*map(safe, columns), sep="\t")


def note(message: str) -> None:
    print(safe(message), file=sys.stderr)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        note(f"warning: {message}")


def warn_of(code: str, problems: Iterable[Problem]) -> None:
    warn(each["message"] for each in problems if each["code"] == code)


def as_json(value: Any) -> str:
    written = msgspec.json.encode(value).decode()  # orjson refuses a long number, as in `meta`.
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", written)


def say_json(value: Any) -> None:
    print(as_json(value))


def report(json: bool, value: Any, sentence: str) -> None:
    if json:
        say_json(value)
    else:
        say(sentence)


def shown(label: str | list[str] | None, otherwise: str = "") -> str:
    if isinstance(label, list):
        return ", ".join(label) or "(no labels)"
    return otherwise if label is None else label


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else 200  # In a pipe, wrapping only gets in the way.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def styled(text: object, style: str = "") -> "Text":
    from rich.text import Text

    return Text(safe(text), style)


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> "Table":
    """A heading that ends in `>` is for numbers, which go to the right."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(
        title=styled(title, "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD if any(headings) else None,
        show_header=any(headings),
        pad_edge=False,
        min_width=len(title),
    )
    for heading in headings:
        side: Any = "right" if heading.endswith(">") else "left"
        grid.add_column(styled(heading.removesuffix(">")), justify=side, overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else styled(cell) for cell in row))
    return grid
