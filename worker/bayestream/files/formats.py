"""Which format a file has."""

import re
from collections.abc import Iterator

from bayestream.errors import InvalidInput
from bayestream.files.delimited import Delimited
from bayestream.files.findings import Findings
from bayestream.files.foreign import refuse_binary, refuse_other_text
from bayestream.files.json_files import json_rows
from bayestream.files.mailboxes import mail_format, mail_rows
from bayestream.files.options import RawRow, ReadOptions
from bayestream.files.parquet import parquet_rows
from bayestream.files.text_file import TextFile
from bayestream.files.workbooks import workbook_rows
from bayestream.problems import problem

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_CSV_SUFFIXES = (".csv", ".tsv")
TABLE_SUFFIXES = (*_JSON_SUFFIXES, *_CSV_SUFFIXES, ".xlsx", ".parquet")
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{|"|\[\s*"|$))')
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_LINES_SAMPLED = 20


def _is_fasttext(lines: list[str]) -> bool:
    labels = (_FASTTEXT_LABEL.search(line) for line in lines)
    labelled = sum(1 for label in labels if label and not re.search("[,;]", label[1]))
    return bool(lines) and 2 * labelled >= len(lines)


def _fasttext_rows(file: TextFile, options: ReadOptions) -> Iterator[RawRow]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            labels = _FASTTEXT_LABEL.findall(line) if options.reads_labels else None
            yield RawRow(number, _FASTTEXT_LABEL.sub("", line), labels or None)


def _text_format(file: TextFile, options: ReadOptions) -> str | None:
    """None for a table or plain lines, which only their delimiters tell apart."""
    lines = [line[:1000] for line in file.first_lines(_LINES_SAMPLED)]
    first = lines[0] if lines else ""
    if file.suffix in _JSON_SUFFIXES or (file.suffix != ".csv" and _JSON_START.match(first)):
        return "json"
    start = file.decoded_head().lstrip("\ufeff \t\r\n")
    refuse_other_text(file.name, file.suffix, start)
    of_a_table = (options.text_column, options.label_column, options.id_column, options.no_header)
    if any(of_a_table) or file.suffix in _CSV_SUFFIXES:
        return "csv"
    if _is_fasttext(lines) and not options.delimiter:
        return "fasttext"
    return "csv" if options.needs_labels else None


def file_rows(file: TextFile, options: ReadOptions, findings: Findings) -> Iterator[RawRow]:
    head = file.head()
    form = options.format
    if head[:4] == b"PK\x03\x04":
        return workbook_rows(file, options, findings)
    if head[:4] == b"PAR1" and (file.suffix == ".parquet" or head[4:5] == b"\x15"):
        return parquet_rows(file, options, findings)
    if form is None and file.suffix not in _CSV_SUFFIXES + _JSON_SUFFIXES:
        form = mail_format(file.suffix, head)
    if form in ("mail", "mbox"):
        findings.format = form
        return mail_rows(file, form == "mbox", options, findings)
    if form is None:
        refuse_binary(file.name, head)
        form = _text_format(file, options)
    if form == "json":
        return json_rows(file, options, findings)
    if form in ("csv", None):
        table = Delimited(file, options)
        if form or table.looks_like_a_table():
            return table.rows(findings)
    if form == "fasttext":
        findings.format, findings.has_label_cells = "fastText", True
        return _fasttext_rows(file, options)
    if options.needs_labels:
        raise InvalidInput(problem("file_without_labels.plain_text", file=file.name))
    findings.format = "plain text"
    if form == "text":
        return iter([RawRow(1, file.as_one_text())])
    return (RawRow(number, line) for number, line in enumerate(file.lines(), 1) if line.strip())
