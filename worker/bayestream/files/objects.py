"""From objects, as JSON and Parquet have them, to rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayestream.files.column_names import plain_name
from bayestream.files.exports import is_whole_example
from bayestream.files.findings import Findings
from bayestream.files.label_columns import LayoutChooser
from bayestream.files.layout import Layout, flag_value
from bayestream.files.options import RawRow, ReadOptions
from bayestream.files.paths import flattened, leaf_name, leaves, value_at
from bayestream.files.questions import Unclear, either
from bayestream.problems import problem
from bayestream.text.subjects import subject_among

Item = tuple[int, dict[str, Any]]  # its line or its position, and the object

SAMPLE_ITEMS = 200
_MOST_COLUMNS = 10_000
_LONGEST_CELL = 1000  # More would not change which columns are chosen.


class Fraction(str):
    """A number with a point or an exponent, as it was written: the label 1.10 is not 1.1."""


def _as_text(value: Any) -> Any:
    """An object is left to be refused, and so is a list of several."""
    if isinstance(value, str | dict | None):
        return value
    if isinstance(value, list):
        values = [text for text in map(_as_text, value) if text is not None]
        if len(values) == 1:
            return values[0]
        return values or None
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, bool):
        return str(value).lower()
    is_nan = value != value
    return None if is_nan else str(value)


def _as_label(value: Any, is_repeated: bool = False) -> Any:
    """A list stays one, since an empty list says that no label applies."""
    if isinstance(value, dict) and all(
        flag_value(as_cell(each)) in (0, 1) for each in value.values()
    ):
        return [name for name, each in value.items() if flag_value(as_cell(each))]
    if not isinstance(value, list):
        return _as_text(value)
    labels = [text for text in flattened(map(_as_text, value)) if text]
    return None if is_repeated and not labels else labels


def _refuse_objects(label: Any, column: str, unit: str, number: int) -> None:
    for each in label if isinstance(label, list) else [label]:
        if isinstance(each, dict):
            paths = [_printable(f"{column}.{key}") for key in list(each)[:10]]
            raise Unclear(
                problem("object_as_label", unit=unit, number=number, column=column, paths=paths)
            )


def _as_attribute(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_attribute, value))
    return float(value) if isinstance(value, Fraction | float) else _as_text(value)


def _printable(text: str) -> str:
    return text[:_LONGEST_CELL].encode(errors="replace").decode()


def as_cell(value: Any) -> str:
    text = _as_text(value)
    if isinstance(text, list):
        return ", ".join(map(as_cell, text))
    return text.encode(errors="replace").decode() if isinstance(text, str) else ""


def _path(name: str) -> str:
    return re.sub(r"\[(\d+)\]", r".\1", name.strip())


def _cells_by_path(item: dict[str, Any], spelling: dict[str, str]) -> dict[str, str]:
    found = defaultdict(list)
    for key, value in item.items():
        for path, leaf in leaves(value, spelling[plain_name(key)]):
            found[path].append(leaf)
    return {path: _printable(as_cell(values)) for path, values in found.items()}


def object_layout(sample: Sequence[Item], options: ReadOptions, is_all: bool) -> Layout:
    """With `is_all`, no later object can have a key that the sample lacks."""
    items = [item for _, item in sample]
    spelling = {plain_name(key): key for item in reversed(items) for key in item}
    keys = dict.fromkeys(spelling[plain_name(key)] for item in items for key in item)
    if len(keys) > _MOST_COLUMNS:
        raise Unclear(problem("file_over_limit.keys", count=len(keys), limit=_MOST_COLUMNS))
    rows = [_cells_by_path(item, spelling) for item in items]
    paths = dict.fromkeys(path for row in rows for path in row)
    header = list(keys | paths)[:_MOST_COLUMNS]
    known = set(map(plain_name, header))
    parts = options.fields + options.attributes
    remembered = [name for each in options.seeded_by for name in each.names]
    for name in dict.fromkeys([*options.named_columns, *remembered]):
        if plain_name(name) not in known and not name.isdecimal():
            cells = [as_cell(value_at(item, _path(name))) for item in items]
            if any(cells) or (name in parts and not is_all):
                header.append(name)
                for row, cell in zip(rows, cells, strict=True):
                    row[name] = cell
    parents = {path.partition(".")[0] for path in paths if path not in keys} - paths.keys()
    nested = {
        column: "" if path in parents else leaf_name(path)
        for column, path in enumerate(header)
        if path in parents or path not in keys
    }
    table = [[row.get(path, "") for path in header] for row in rows]
    return LayoutChooser(header, table, options, nested).layout(0)


def used_paths(layout: Layout) -> dict[int, str]:
    columns = layout.used | {layout.time}
    return {n: path for n, path in enumerate(layout.header or []) if n in columns}


def object_rows(items: Iterable[Item], layout: Layout, findings: Findings) -> Iterator[RawRow]:
    layout.report(findings)
    paths = {column: (name, _path(name)) for column, name in used_paths(layout).items()}
    parts = layout.fields | layout.attributes
    unseen = {name: column for name, column in parts.items() if name not in layout.found}

    def value(column: int | None) -> Any:
        if column is None:
            return None
        name, path = paths[column]
        return item[name] if name in item else value_at(item, path)

    def cell(column: int) -> str:
        return as_cell(value(column))

    def values(column: int) -> Any:
        others = layout.repeats.get(column)
        return list(map(value, [column, *others])) if others else value(column)

    for place, item in items:
        text, row_id = _as_text(value(layout.text)), _as_text(value(layout.id))
        label = None
        if layout.one_hot:
            label = layout.label_among(cell)
        elif layout.label is not None:
            label = _as_label(values(layout.label), layout.label in layout.repeats)
            _refuse_objects(label, paths[layout.label][0], findings.unit, place)
        time = "" if layout.time is None else cell(layout.time)
        row = RawRow(place, text, label, row_id, is_rejected=layout.is_rejected(cell), time=time)
        if layout.given:
            row = row._replace(given=layout.given_in(value))
        if layout.fields or layout.attributes:
            unseen = {
                name: n for name, n in unseen.items() if name not in item and value(n) in (None, [])
            }
            row = row._replace(
                fields={name: _as_field(values(n)) for name, n in layout.fields.items()},
                attributes={
                    name: _as_attribute(values(n)) for name, n in layout.attributes.items()
                },
            )
        yield row
    if unseen:
        raise Unclear(problem("missing_column.in_objects", columns=either(unseen)))


def _as_json(cell: Any) -> Any:
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, tuple | np.ndarray) else cell


def memory_rows(
    table: Sequence[dict[Any, Any]], options: ReadOptions, findings: Findings
) -> Iterator[RawRow]:
    """Of a DataFrame. They are numbered from 0, as it numbers them."""
    findings.format, findings.unit = "a table", "row"
    items = [
        (n, {str(k): _as_json(cell) for k, cell in row.items()}) for n, row in enumerate(table)
    ]
    if items:
        layout = object_layout(items[:SAMPLE_ITEMS], options, is_all=True)
        yield from object_rows(items, layout, findings)


def _as_field(value: Any) -> Any:
    text = _as_text(value)
    is_texts = isinstance(text, list) and all(isinstance(each, str) for each in text)
    return "\n".join(text) if is_texts else text


def example_rows(
    items: Iterable[Item], options: ReadOptions, findings: Findings
) -> Iterator[RawRow]:
    """Exported examples, which bring their own fields and attributes."""
    findings.columns = {"text": "text", "label": "label", "id": "id"}
    if not options.reads_labels:
        del findings.columns["label"]
    findings.time_column = "time" if options.reads_times else ""
    for place, item in items:
        if not is_whole_example(item):
            raise Unclear(problem("mixed_json_rows.example", unit=findings.unit, number=place))
        fields, attributes = item.get("fields") or {}, item.get("attributes") or {}
        if "fields" in options.undecided and item["text"] and not findings.subject:
            findings.subject = options.subject or subject_among(fields)
            findings.fields = [findings.subject] if findings.subject else []
        yield RawRow(
            place=place,
            text=_as_text(item["text"]),
            label=_as_label(item["label"]) if options.reads_labels else None,
            id=_as_text(item["id"]),
            fields={name: _as_field(value) for name, value in fields.items()},
            attributes={name: _as_attribute(value) for name, value in attributes.items()},
            given=item,
            time=as_cell(item["time"]) if options.reads_times else "",
        )


def are_whole_examples(sample: Sequence[Item], options: ReadOptions) -> bool:
    roles = replace(options, fields=(), attributes=()).named_columns
    return set(roles) <= {"text", "label", "id", "time"} and all(
        is_whole_example(i) for _, i in sample
    )
