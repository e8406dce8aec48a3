"""Cells that stand for something other than their own text."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Sequence

SPREADSHEET_ERRORS = frozenset(
    ("#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
)

_LONGEST_LIST = 2**19  # characters
_LONGEST_CELL = 2**17  # as the csv module has it
_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_PRINTED_LIST = re.compile(rf"\[(?:\s*+(?:{_STRING.pattern})\s*+,?)*+\s*\]")


def list_in(cell: str) -> list[object] | None:
    """A list as JSON writes it, or one of strings as Python and numpy print it."""
    cell = cell.strip()
    if cell[:1] != "[" or len(cell) > _LONGEST_LIST:
        return None
    try:
        return list(json.loads(cell))
    except (ValueError, RecursionError):
        if not _PRINTED_LIST.fullmatch(cell):
            return None
    try:
        with warnings.catch_warnings(action="ignore"):  # About unknown escapes.
            return list(map(ast.literal_eval, _STRING.findall(cell)))
    except (ValueError, SyntaxError):
        return None


def set_in(cell: str) -> Sequence[object] | None:
    """Also as Python prints a set or a tuple, and as Postgres and Stack Exchange write tags."""
    cell = cell.strip()
    ends, inside = cell[:1] + cell[-1:], cell[1:-1]
    if cell == "set()":
        return []
    if ends in ("[]", "{}", "()") and (values := list_in(f"[{inside}]")) is not None:
        return values
    if ends in ("[]", "{}") and set(inside).isdisjoint("[]{}\r\n") and len(cell) <= _LONGEST_CELL:
        return next(csv.reader([inside], skipinitialspace=True))
    return inside.split("><") if ends == "<>" else None


def values_in(cells: list[str]) -> list[object]:
    """Each cell is one value, or a list of them."""
    values: list[object] = []
    for cell in cells:
        listed = list_in(cell)
        values += [cell] if listed is None else listed
    return values


def label_in(cell: str) -> object:
    if cell.strip() in SPREADSHEET_ERRORS:
        return None
    values = list_in(cell)
    # A label such as [0, 10] is likelier a range than two labels.
    return values if values is not None and all(isinstance(v, str) for v in values) else cell
