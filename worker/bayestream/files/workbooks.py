"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from bayestream.errors import InvalidInput
from bayestream.files.cells import SPREADSHEET_ERRORS
from bayestream.files.findings import Findings
from bayestream.files.foreign import refuse_other_zip
from bayestream.files.headers import Record, best_header_score, find_layout, sample_of
from bayestream.files.options import RawRow, ReadOptions
from bayestream.files.questions import choose
from bayestream.files.tables import table_rows
from bayestream.files.text_file import TextFile
from bayestream.problems import problem

_LARGEST_UNPACKED = 256 * 2**20
_ENCRYPTED = 1
_LAST_ROW = 2**20  # Excel's own limit
# Gaps cost time but no bytes, so a tiny file could otherwise take for ever.
_MOST_GAPS = 100_000_000
_GAPS_OF_AN_EMPTY_ROW = 20
_MOST_TAGS = 1_000_000
_PIECE_BYTES = 2**16
_END_OF_ITEM = re.compile(rb"</(?:\w{1,20}:)?(?:row|si)>|<(?:\w{1,20}:)?row [^<>]{0,500}/>")
_ESCAPED_CONTROL = re.compile(r"(_x000D_)(?:\n|_x000A_)?|_x00(0[1-9A-F]|1[0-9A-F])_", re.IGNORECASE)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        if "_x00" in value:
            return _ESCAPED_CONTROL.sub(lambda at: "\n" if at[1] else chr(int(at[2], 16)), value)
        return "" if value in SPREADSHEET_ERRORS else value
    if isinstance(value, bool):
        return str(value).upper()  # As Excel shows it, and saves it in a CSV.
    return str(value)


class _Archive(zipfile.ZipFile):
    """openpyxl builds a whole row, a whole shared text or any other part in memory at once."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        super().__init__(stream)
        self._name = name
        self._checked: set[object] = set()

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        if name not in self._checked:
            with super().open(name) as part:
                self._check(part)
            self._checked.add(name)
        return super().open(name, *arguments, **options)

    def _check(self, part: IO[bytes]) -> None:
        tags = 0
        while piece := part.read(_PIECE_BYTES):
            tags = 0 if _END_OF_ITEM.search(piece) else tags + piece.count(b"<")
            if tags > _MOST_TAGS:
                raise InvalidInput(
                    problem("file_over_limit.xlsx_tags", file=self._name, limit=_MOST_TAGS)
                )


class _SheetReader:
    """For one pass over a workbook, in which the empty cells of all its sheets are counted."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._gaps = 0

    def records(self, sheet: Any) -> Iterator[Record]:
        sheet.reset_dimensions()  # Some programs state them wrongly.
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            gaps = values.count(None)
            self._gaps += gaps if values else _GAPS_OF_AN_EMPTY_ROW
            if number > _LAST_ROW or self._gaps > _MOST_GAPS:
                raise InvalidInput(
                    problem(
                        "file_over_limit.xlsx_cells",
                        file=self._name,
                        rows=_LAST_ROW,
                        cells=_MOST_GAPS,
                    )
                )
            if gaps < len(values):
                yield number, ["" if value is None else _cell(value) for value in values]


def _is_a_note(sample: list[Record]) -> bool:
    """Such as a cover sheet, with no two cells side by side."""
    return all(sum(map(bool, cells)) == 1 for _, cells in sample)


def _sheet_rows(book: Any, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    sampling = _SheetReader(findings.name)
    samples = {sheet.title: sample_of(sampling.records(sheet)) for sheet in book.worksheets}
    names = [name for name, sample in samples.items() if sample]
    chosen = [name for name in names if options.sheet in (None, name)]
    tables = [name for name in chosen if best_header_score(samples[name], options) == 2]
    others = [name for name in chosen if name not in tables]
    if len(tables) == 1 and others and all(_is_a_note(samples[name]) for name in others):
        chosen = tables
        findings.notes.append(problem("unread_sheets", sheet=tables[0]))
    if names and len(chosen) != 1:
        refusal = problem("unclear_sheet", sheets=names)
        chosen = [names[choose(options.ask, problem("unclear_sheet.question"), names, refusal)]]
    for name in chosen:
        layout = find_layout(samples[name], options)
        records = _SheetReader(findings.name).records(book[name])
        yield from table_rows(samples[name], records, layout, findings)


def workbook_rows(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    from openpyxl.reader.excel import ExcelReader

    findings.format, findings.unit = "xlsx", "row"
    warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which are not read.
    try:
        with file.open() as stream:
            parts = zipfile.ZipFile(stream).infolist()
            refuse_other_zip(file.name, [part.filename for part in parts])
            if any(part.flag_bits & _ENCRYPTED for part in parts):
                raise InvalidInput(problem("encrypted_file", file=file.name))
            if sum(part.file_size for part in parts) > _LARGEST_UNPACKED:
                raise InvalidInput(
                    problem(
                        "file_over_limit.xlsx", file=file.name, mebibytes=_LARGEST_UNPACKED >> 20
                    )
                )
            reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
            reader.archive = _Archive(stream, file.name)
            reader.read()
            with closing(reader.wb) as book:
                yield from _sheet_rows(book, options, findings)
    except InvalidInput:
        raise
    except (
        zipfile.BadZipFile,
        ParseError,
        LookupError,
        ValueError,
        TypeError,
        NotImplementedError,
    ) as error:
        if isinstance(error.__cause__, InvalidInput):  # openpyxl has wrapped it.
            raise error.__cause__ from None
        raise InvalidInput(problem("damaged_file.xlsx", file=file.name)) from None
