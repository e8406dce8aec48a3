"""The shape in which Bayestream writes examples, so that they read back as they are."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping

import orjson

from bayestream.files.cells import label_in
from bayestream.model.settings import Settings
from bayestream.results import ExampleInfo, Label

EXPORT_COLUMNS = ("id", "text", "label", "by", "time")

# How the column of a part starts, if the model does not declare that part.
FIELD, ATTRIBUTE = "field:", "attribute:"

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


def _cell(label: Label) -> str:
    """A name that would be read as something else goes in a list of one."""
    if isinstance(label, str) and label_in(label) == label:
        return label
    return orjson.dumps([label] if isinstance(label, str) else label).decode()


def csv_rows(examples: Iterable[ExampleInfo], settings: Settings) -> Iterator[list[str]]:
    """The header, and then the examples. They wait on disk, since any may bring a new column."""
    declared = {FIELD + name: name for name in settings.fields}
    declared |= {ATTRIBUTE + name: name for name in settings.attributes}
    columns = {name: name for name in EXPORT_COLUMNS} | declared
    with tempfile.TemporaryFile() as spool:
        for example in examples:
            parts = {FIELD + name: value for name, value in example["fields"].items()}
            for name, values in example["attributes"].items():
                parts[ATTRIBUTE + name] = orjson.dumps(values).decode()
            columns |= {name: name for name in parts if name not in columns}
            spool.write(
                orjson.dumps({**example, **parts, "label": _cell(example["label"])}) + b"\n"
            )
        spool.seek(0)
        yield list(map(spreadsheet_safe, columns.values()))
        for row in map(orjson.loads, spool):
            yield [spreadsheet_safe(row.get(name) or "") for name in columns]
