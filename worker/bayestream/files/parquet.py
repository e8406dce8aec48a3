"""Parquet."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from bayestream.errors import InvalidInput
from bayestream.files.column_names import plain_name
from bayestream.files.findings import Findings
from bayestream.files.objects import SAMPLE_ITEMS, Item, object_layout, object_rows, used_paths
from bayestream.files.options import RawRow, ReadOptions
from bayestream.files.text_file import TextFile
from bayestream.problems import problem


def _class_names(table: Any) -> dict[str, list[str]]:
    """Hugging Face stores a class as its number, and the names beside the schema."""
    try:
        features = orjson.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        inner = {
            name: each.get("feature", each)
            for name, each in features.items()
            if isinstance(each, dict)
        }
        return {
            name: each["names"] for name, each in inner.items() if each.get("_type") == "ClassLabel"
        }
    except (TypeError, LookupError, AttributeError, orjson.JSONDecodeError):
        return {}


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    if not isinstance(value, int):
        return value
    return names[value] if 0 <= value < len(names) else None


def _without_times(kind: Any) -> Any:
    """Python's own times stop at microseconds and at the year 9999, so these are read as text."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([each.with_type(_without_times(each.type)) for each in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_without_times(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


def _items(table: Any, columns: list[str]) -> Iterator[Item]:
    classes = _class_names(table)
    place = 0
    for batch in table.iter_batches(SAMPLE_ITEMS, columns=columns, use_threads=False):
        values = (each.cast(_without_times(each.type)).to_pylist() for each in batch.columns)
        for row in zip(*values, strict=True):
            item = dict(zip(batch.schema.names, row, strict=True))
            item |= {name: _named(item[name], classes[name]) for name in item.keys() & classes}
            place += 1
            yield place, item


def parquet_rows(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    try:
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InvalidInput(problem("parquet_not_installed", file=file.name)) from None

    findings.format, findings.unit = "Parquet", "row"
    try:
        with file.open() as stream:
            table = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            names = [name for name in table.schema_arrow.names if "__index_level_" not in name]
            sample = list(islice(_items(table, names), SAMPLE_ITEMS))
            if not sample or not names:
                return
            layout = object_layout(sample, options, is_all=len(sample) < SAMPLE_ITEMS)
            paths = list(map(plain_name, used_paths(layout).values()))
            used = [name for name in names if any(p.startswith(plain_name(name)) for p in paths)]
            yield from object_rows(_items(table, used), layout, findings)
    except InvalidInput:
        raise
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise InvalidInput(problem("damaged_file.parquet", file=file.name, cause=error)) from None
