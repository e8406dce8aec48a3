"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from xml.etree.ElementTree import ParseError

from bayestream.errors import InvalidInput
from bayestream.files.columns import Record, find_layout, sample_of
from bayestream.files.options import Findings, RawRow, ReadOptions
from bayestream.files.tables import table_rows
from bayestream.files.text_file import TextFile

_LARGEST_UNPACKED = 256 * 2**20


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()  # As Excel shows it, and saves it in a CSV.
    return "" if value is None else str(value)


def _records(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, list(map(_cell, values))


def _sheet_rows(book: Any, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    samples = {sheet.title: sample_of(_records(sheet)) for sheet in book.worksheets}
    names = [name for name, sample in samples.items() if sample]
    chosen = [name for name in names if options.sheet in (None, name)]
    if names and len(chosen) != 1:
        raise InvalidInput(
            f"{findings.name} has the sheets {', '.join(map(repr, names))}: choose one with --sheet"
        )
    for name in chosen:
        layout = find_layout(samples[name], options)
        yield from table_rows(samples[name], _records(book[name]), layout, findings)


def workbook_rows(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    import openpyxl

    findings.format, findings.unit = "xlsx", "row"
    warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which are not read.
    try:
        with file.open() as stream:
            if (
                sum(part.file_size for part in zipfile.ZipFile(stream).infolist())
                > _LARGEST_UNPACKED
            ):
                raise InvalidInput(
                    f"{file.name} unpacks to more than {_LARGEST_UNPACKED >> 20} MiB, "
                    "the limit for xlsx: save it as CSV"
                )
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                yield from _sheet_rows(book, options, findings)
    except InvalidInput:
        raise
    except (zipfile.BadZipFile, ParseError, LookupError, ValueError, TypeError):
        raise InvalidInput(
            f"{file.name} is damaged, or is a zip file that is no xlsx workbook: "
            "save it as xlsx or CSV"
        ) from None
