"""JSON Lines, and files that are one JSON value."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from bayestream.errors import InvalidInput
from bayestream.files.findings import Findings
from bayestream.files.headers import Record, find_layout, sample_of
from bayestream.files.json_shapes import rows_in
from bayestream.files.objects import (
    SAMPLE_ITEMS,
    Fraction,
    Item,
    are_whole_examples,
    as_cell,
    example_rows,
    object_layout,
    object_rows,
)
from bayestream.files.options import RawRow, ReadOptions
from bayestream.files.tables import table_rows
from bayestream.files.text_file import LONGEST_LINE, TextFile
from bayestream.problems import problem

_LARGEST_FILE = 64 * 2**20
_LONGEST_LINE = 16 * 2**20
_DEEPEST = 100
_NOT_SPACE = re.compile(r"\S")

# Numbers stay as they were written, and NaN is empty.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=Fraction, parse_constant=lambda _: None)

_Value = tuple[int, Any, int]  # its line or its position, the value, and its size


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [inner for each in inside for inner in each if isinstance(inner, dict | list)]
        if not level:
            return False
    return True


def _parsed(data: str, name: str, line: int) -> Iterator[_Value]:
    """Each of the values in `data`, which starts on `line`."""
    start = end = 0
    while found := _NOT_SPACE.search(data, end):
        line += data.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(data, start)
            brackets = data.count("[", start, end) + data.count("{", start, end)
            if brackets > _DEEPEST and not isinstance(value, str) and _is_too_deep(value):
                raise RecursionError
        except RecursionError:
            raise InvalidInput(
                problem("file_over_limit.depth", file=name, line=line, limit=_DEEPEST)
            ) from None
        except json.JSONDecodeError as error:
            line += data.count("\n", start, error.pos)
            cause = error.msg.removesuffix(" at")
            raise InvalidInput(
                problem("invalid_json_file", file=name, line=line, cause=cause)
            ) from None
        yield line, value, end - start


def _is_by_line(file: TextFile) -> bool:
    """Whether there are several lines, of which the first is not the start of a longer value."""
    lines = file.first_lines(2)
    if len(lines) < 2:  # Or the first was cut.
        return bool(lines) and len(lines[0]) > LONGEST_LINE and file.suffix != ".json"
    first = lines[0].strip()
    if len(first) >= _LONGEST_LINE:
        return True
    try:
        _DECODER.decode(first)
    except json.JSONDecodeError as error:
        return error.pos < len(first) and first[-1] not in "[{,"
    except RecursionError:
        pass
    return True


def _values(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[_Value]:
    findings.format = "JSON Lines"
    if _is_by_line(file):
        for number, line in enumerate(file.lines(_LONGEST_LINE), 1):
            yield from _parsed(line.rstrip(), file.name, number)
        return
    text = file.whole(_LARGEST_FILE)
    if text is None:
        limit = _LARGEST_FILE >> 20
        raise InvalidInput(problem("file_over_limit.json", file=file.name, mebibytes=limit))
    values = _parsed(text, file.name, 1)
    first = list(islice(values, 2))
    whole = first[0][1] if len(first) == 1 else None
    path, rows = rows_in(whole, options) if isinstance(whole, dict) else ("", whole)
    if not isinstance(rows, list) or (rows and rows[0] is whole):
        yield from chain(first, values)
        return
    findings.format = f"JSON at {path}" if path else "JSON"
    findings.unit = "item"
    yield from ((number, row, 0) for number, row in enumerate(rows, 1))


def json_rows(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    values = _values(file, options, findings)
    sampled = []
    size = 0
    for place, value, length in values:
        sampled.append((place, value, length))
        size += length
        if len(sampled) == SAMPLE_ITEMS or size > _LONGEST_LINE:
            break

    def record(place: int, value: Any, _: int) -> Record:
        if not isinstance(value, list):
            raise InvalidInput(
                problem("mixed_json_rows.array", file=file.name, unit=findings.unit, number=place)
            )
        return place, list(map(as_cell, value))

    def item(place: int, value: Any, _: int) -> Item:
        if not isinstance(value, dict | str):
            raise InvalidInput(
                problem("mixed_json_rows.object", file=file.name, unit=findings.unit, number=place)
            )
        return place, value if isinstance(value, dict) else {"text": value}

    if sampled and isinstance(sampled[0][1], list):
        if table := sample_of(record(*each) for each in sampled):
            records = (record(*each) for each in chain(sampled, values))
            yield from table_rows(table, records, find_layout(table, options), findings)
        return
    sample = [item(*each) for each in sampled]
    if not any(keys for _, keys in sample):
        return
    items = chain(sample, (item(*each) for each in values))
    if are_whole_examples(sample, options):
        yield from example_rows(items, options, findings)
    else:
        is_all = len(sample) < SAMPLE_ITEMS and size <= _LONGEST_LINE
        yield from object_rows(items, object_layout(sample, options, is_all), findings)
