"""Any supported file or folder to checked rows."""

import re
import shutil
import sys
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import orjson

from bayestream.errors import InvalidInput
from bayestream.files.columns import UnclearColumns
from bayestream.files.delimited import Delimited
from bayestream.files.json_files import json_rows
from bayestream.files.options import Findings, RawRow, ReadOptions, Row
from bayestream.files.text_file import TextFile
from bayestream.files.workbooks import workbook_rows
from bayestream.model.limits import MAX_TEXT_BYTES, check_id, check_label, check_text
from bayestream.model.words import is_blank

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*(\{|"|$))')
_SYSTEM_FILES = ("Thumbs.db", "desktop.ini", "__MACOSX")


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") or part in _SYSTEM_FILES for part in path.parts)


def _folder_rows(folder: Path, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    findings.format, findings.unit = "a folder of texts", "file"
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        if _is_hidden(inside) or not path.is_file():
            continue
        text = ""
        for line in TextFile(path, str(path), options.encoding).lines():
            text += line
            if len(text) > MAX_TEXT_BYTES:
                raise InvalidInput(
                    f"{path} is over the limit of {MAX_TEXT_BYTES:,} bytes for a text"
                )
        yield str(inside), text, inside.parts[0] if len(inside.parts) > 1 else None, None


def _file_rows(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    with file.open() as stream:
        magic = stream.read(4)
    if magic == b"PK\x03\x04":
        return workbook_rows(file, options, findings)
    if magic == b"\xd0\xcf\x11\xe0":
        raise InvalidInput(f"{file.name} is an old or encrypted Excel file: save it as xlsx or CSV")
    first = next(filter(str.strip, file.lines()), "")
    if file.suffix in _JSON_SUFFIXES or (file.suffix != ".csv" and _JSON_START.match(first)):
        return json_rows(file, first.lstrip().startswith("["), options, findings)
    table = Delimited(file, options)
    flags = (options.text_column, options.label_column, options.id_column, options.no_header)
    is_table = options.needs_labels or any(flags) or file.suffix in _TABLE_SUFFIXES
    if is_table or table.looks_like_a_table():
        return table.rows(findings)
    findings.format = "plain text"
    return ((n, line, None, None) for n, line in enumerate(file.lines(), 1) if line.strip())


class Reader:
    """Iterate once; `findings` are complete after that."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        if options.label is not None:
            if options.label_column:
                raise InvalidInput("pass either --label or --label-column, not both")
            options = replace(options, label=check_label(options.label))
        self._path, self._options = path, options
        self._is_stdin = str(path) == "-"
        self.findings = Findings("standard input" if self._is_stdin else str(path))

    def _raw_rows(self, cleanup: ExitStack) -> Iterator[RawRow]:
        path = self._path
        if not self._is_stdin and path.is_dir():
            return _folder_rows(path, self._options, self.findings)
        if self._is_stdin or not path.is_file():  # A pipe cannot be read twice; a copy can.
            pipe = sys.stdin.buffer if self._is_stdin else cleanup.enter_context(path.open("rb"))
            copy = cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(pipe, copy)
            copy.flush()
            path = Path(copy.name)
        file = TextFile(path, self.findings.name, self._options.encoding)
        return _file_rows(file, self._options, self.findings)

    def __iter__(self) -> Iterator[Row]:
        findings = self.findings
        try:
            with ExitStack() as cleanup:
                for raw in self._raw_rows(cleanup):
                    if row := self._checked(*raw):
                        findings.rows += 1
                        yield row
        except UnclearColumns as error:
            raise InvalidInput(f"{findings.name}: {error}") from None
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            name = getattr(error, "filename", None) or findings.name
            raise InvalidInput(f"cannot read {name}: {cause}") from None
        if not findings.rows:
            raise InvalidInput(
                "; ".join([f"{findings.name} has no usable rows", *findings.warnings()])
            )

    def _checked(self, place: int | str, text: object, label: object, row_id: object) -> Row | None:
        options, findings = self._options, self.findings
        text, label, row_id = (
            value.strip() or None if isinstance(value, str) else value
            for value in (text, options.label or label, row_id)
        )
        if text is None or (isinstance(text, str) and not text[0].isalnum() and is_blank(text)):
            findings.skipped.add("without text", place)
            return None
        if label is None and options.needs_labels:
            findings.skipped.add("without a label", place)
            return None
        try:
            if row_id is None and options.id_column:
                raise InvalidInput("the id is empty")
            row = Row(
                check_text(text),
                "" if label is None else check_label(label),
                "" if row_id is None else check_id(row_id),
            )
        except InvalidInput as error:
            raise InvalidInput(f"{findings.name}, {findings.unit} {place}: {error}") from None
        if row.label:
            findings.labels[row.label] += 1
        return row


def case_warnings(labels: Iterable[str]) -> list[str]:
    spellings = defaultdict(set)
    for label in labels:
        spellings[label.casefold()].add(label)
    return [
        f"the labels {' and '.join(map(repr, sorted(group)))} differ only in case, and stay apart"
        for group in spellings.values()
        if len(group) > 1
    ]


def read_ahead(rows: Iterable[Row]) -> Iterator[Row]:
    """The same rows, but only once all have been read, which happens on disk."""
    with tempfile.TemporaryFile() as spool:
        spool.writelines(orjson.dumps(tuple(row)) + b"\n" for row in rows)
        spool.seek(0)
        yield from (Row(*orjson.loads(line)) for line in spool)
