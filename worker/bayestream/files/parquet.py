"""Parquet."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from bayestream.errors import InvalidInput
from bayestream.files.column_names import plain_name
from bayestream.files.objects import SAMPLE_ITEMS, Item, object_layout, object_rows, used_paths
from bayestream.files.options import Findings, RawRow, ReadOptions
from bayestream.files.text_file import TextFile


def _items(table: Any, columns: list[str]) -> Iterator[Item]:
    batches = table.iter_batches(SAMPLE_ITEMS, columns=columns, use_threads=False)
    return enumerate((item for batch in batches for item in batch.to_pylist()), 1)


def parquet_rows(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    try:
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InvalidInput(
            f"{file.name} is Parquet, which needs one more package: pip install pyarrow"
        ) from None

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
        raise InvalidInput(f"{file.name} is a damaged Parquet file: {error}") from None
