"""JSON Lines and JSON arrays."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import orjson

from bayestream.errors import InvalidInput
from bayestream.files.columns import layout_with_header, plain_name
from bayestream.files.options import Findings, RawRow, ReadOptions
from bayestream.files.text_file import TextFile

_LARGEST_ARRAY = 64 * 2**20
_SAMPLE = 200


def _parse(data: str, file: TextFile, first_line: int) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            f"{file.name}, line {first_line + error.lineno - 1} is not valid JSON ({error.msg}): "
            "the file must have one object on each line, or be one array of objects"
        ) from None


def _array_items(file: TextFile) -> Iterator[tuple[int, Any]]:
    lines, size = [], 0
    for line in file.lines():
        lines.append(line)
        size += len(line)
        if size > _LARGEST_ARRAY:
            raise InvalidInput(
                f"{file.name} is over {_LARGEST_ARRAY >> 20} MiB, the limit for a JSON array: "
                "save it as JSON Lines"
            )
    return enumerate(_parse("".join(lines), file, 1), 1)


def _line_items(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield number, _parse(line.rstrip(), file, number)


def _scalar(value: Any) -> Any:
    """Numbers and booleans as they were written. A list or an object is left to be refused."""
    return orjson.dumps(value).decode() if isinstance(value, int | float) else value


def json_rows(
    file: TextFile, is_array: bool, options: ReadOptions, findings: Findings
) -> Iterator[RawRow]:
    findings.format, findings.unit = ("JSON", "item") if is_array else ("JSON Lines", "line")

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, item in _array_items(file) if is_array else _line_items(file):
            if not isinstance(item, dict | str):
                raise InvalidInput(f"{file.name}, {findings.unit} {number} is not a JSON object")
            yield number, item if isinstance(item, dict) else {"text": item}

    items = objects()
    sample = list(islice(items, _SAMPLE))
    spelling = {plain_name(key): key for _, item in reversed(sample) for key in item}
    if not spelling:
        return
    header = list(dict.fromkeys(spelling[plain_name(key)] for _, item in sample for key in item))

    def value(item: dict[str, Any], key: str) -> Any:
        if key not in item:
            key = next((other for other in item if plain_name(other) == plain_name(key)), key)
        return _scalar(item.get(key))

    cells = [[str(value(item, key) or "") for key in header] for _, item in sample]
    layout = layout_with_header(0, header, cells, options)
    findings.columns = layout.describe()
    keys = [None if n is None else header[n] for n in (layout.text, layout.label, layout.id)]
    for number, item in chain(sample, items):
        text, label, row_id = (None if key is None else value(item, key) for key in keys)
        yield number, text, label, row_id
