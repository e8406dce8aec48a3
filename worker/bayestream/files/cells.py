"""Cells that stand for something other than their own text."""

import ast
import json
import re
import warnings

SPREADSHEET_ERRORS = frozenset(
    ("#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
)

_LONGEST_LIST = 2**19  # characters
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


def values_in(cells: list[str]) -> list[object]:
    """Each cell is one value, or a list of them."""
    found = ((cell, list_in(cell)) for cell in cells)
    return [each for cell, values in found for each in ([cell] if values is None else values)]


def label_in(cell: str) -> object:
    if cell.strip() in SPREADSHEET_ERRORS:
        return None
    values = list_in(cell)
    # A label such as [0, 10] is likelier a range than two labels.
    return values if values is not None and all(isinstance(v, str) for v in values) else cell
