"""The shape in which Bayestream writes examples, so that they read back as they are."""

import re
from collections.abc import Mapping

EXPORT_COLUMNS = ("id", "text", "label", "by", "time")

_KEYS = frozenset(EXPORT_COLUMNS)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def spreadsheet_safe(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def as_it_was(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def is_whole_example(item: Mapping[str, object]) -> bool:
    """The usual columns, and nothing else but the objects `fields` and `attributes`."""
    return item.keys() >= _KEYS and all(
        key in ("fields", "attributes") and isinstance(item[key], dict | None)
        for key in item.keys() - _KEYS
    )
