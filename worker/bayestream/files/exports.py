"""The shape in which Bayestream writes examples, so that they read back as they are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

import orjson

from bayestream.errors import InvalidInput
from bayestream.files.cells import list_in
from bayestream.files.column_names import plain_name
from bayestream.files.options import Provenance
from bayestream.files.spool import held_on_disk
from bayestream.model.settings import Settings
from bayestream.problems import problem
from bayestream.results import ExampleInfo
from bayestream.text.limits import check_sender

EXPORT_COLUMNS = ("id", "text", "label", "by", "time")
OF_SETS = ("id", "text", "labels", "by", "time")  # Its third holds JSON lists.

# The next column. It has the second name in a model that declares a part with the first.
SOURCE, SOURCE_OF_LABEL = "source", "label:source"
PERSON, FILE, MACHINE = SOURCES = ("person", "file", "machine")

# How the column of a part starts, if the model does not declare that part.
FIELD, ATTRIBUTE = "field:", "attribute:"

_KEYS = frozenset(EXPORT_COLUMNS)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def spreadsheet_safe(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def as_it_was(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def is_usual_column(name: str) -> bool:
    return plain_name(name) in (*EXPORT_COLUMNS, *OF_SETS)


def holds_attribute(cell: str) -> bool:
    """As `csv_rows` writes one."""
    return cell.startswith('["') and bool(list_in(cell))


def provenance_in(cells: Mapping[str, object]) -> Provenance:
    """An export of an earlier release has no source, and a row that someone added may have none."""
    source, by, time = (str(cells.get(name) or "").strip() for name in Provenance._fields)
    if source and source.lower() not in SOURCES:
        raise InvalidInput(problem("bad_label_source", source=source, sources=SOURCES))
    return Provenance(source.lower() or FILE, check_sender(by or None), time)


def is_whole_example(item: Mapping[str, object]) -> bool:
    """The usual columns, and nothing else but the objects `fields` and `attributes`."""
    return item.keys() >= _KEYS and all(
        key in ("fields", "attributes") and isinstance(item[key], dict | None)
        for key in item.keys() - _KEYS - {SOURCE}
    )


def csv_rows(examples: Iterable[ExampleInfo], settings: Settings) -> Iterator[list[str]]:
    """The header, and then the examples. They wait on disk, since any may bring a new column."""
    declared = {FIELD + name: name for name in settings.fields}
    declared |= {ATTRIBUTE + name: name for name in settings.attributes}
    columns = {name: name for name in (OF_SETS if settings.multi_label else EXPORT_COLUMNS)}
    is_taken = SOURCE in map(plain_name, declared.values())
    columns |= {SOURCE: SOURCE_OF_LABEL if is_taken else SOURCE, **declared}

    def cells_of(example: ExampleInfo) -> bytes:
        parts = {FIELD + name: value for name, value in example["fields"].items()}
        for name, values in example["attributes"].items():
            parts[ATTRIBUTE + name] = orjson.dumps(values).decode()
        for name in parts:
            columns.setdefault(name, name)
        if settings.multi_label:
            parts["labels"] = orjson.dumps(example["label"]).decode()
        return orjson.dumps({**example, **parts})

    held = held_on_disk(map(cells_of, examples))
    first = list(islice(held, 1))  # By then every column is known.
    yield list(map(spreadsheet_safe, columns.values()))
    for row in map(orjson.loads, chain(first, held)):
        yield [spreadsheet_safe(row.get(name) or "") for name in columns]
