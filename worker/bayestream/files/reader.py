"""Any supported file or folder to checked rows."""

import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestream.errors import InvalidInput
from bayestream.files.declared import FORMATS
from bayestream.files.doubts import (
    confirm_if_labels_are_joined,
    confirm_if_labels_are_spaced,
    confirm_if_most_were_skipped,
)
from bayestream.files.exports import FILE, provenance_in
from bayestream.files.findings import WITHOUT_LABEL, WITHOUT_TEXT, Findings
from bayestream.files.folders import folder_rows
from bayestream.files.formats import file_rows
from bayestream.files.held_rows import gathered
from bayestream.files.mailboxes import labels_itself
from bayestream.files.objects import memory_rows
from bayestream.files.options import Provenance, RawRow, ReadOptions, Row
from bayestream.files.path_labels import PathLabels
from bayestream.files.questions import Unclear
from bayestream.files.row_labels import RowLabels
from bayestream.files.text_file import TextFile
from bayestream.problems import at, joined, problem
from bayestream.results import Problem
from bayestream.text.limits import check_beside_subject, check_id, check_labels, check_text
from bayestream.text.tags import names_in
from bayestream.text.words import is_blank

Table = list[dict[Any, Any]]

_REJECTED = problem("row_rejected")


def _stripped(value: object) -> object:
    if isinstance(value, str):
        return value.strip() or None
    return value


def _is_empty(text: object) -> bool:
    return text is None or (isinstance(text, str) and not text[0].isalnum() and is_blank(text))


def _checked_options(options: ReadOptions) -> ReadOptions:
    if options.label is not None:
        if options.label_column:
            raise InvalidInput(problem("conflicting_file_options.label_column"))
        if options.label_level is not None:
            raise InvalidInput(problem("conflicting_file_options.label_level"))
        options = replace(options, label=check_labels(options.label))
    if options.format not in (None, *FORMATS):
        raise InvalidInput(problem("bad_file_option.format", formats=FORMATS))
    if (options.label_level or 0) < 0:
        raise InvalidInput(problem("bad_file_option.label_level"))
    if options.label_separator and not options.multi_label:
        raise InvalidInput(problem("one_label_only.separator"))
    return options


def _no_usable_rows(findings: Findings) -> Problem:
    sentences = [problem("no_usable_rows", file=findings.name), *findings.problems()]
    if findings.skipped.rows_with(WITHOUT_LABEL):
        sentences.append(problem("file_without_labels.remedy"))
    return joined("; ", sentences)


class Reader:
    """Iterate once; `findings` are complete after that."""

    def __init__(
        self, path: Path | Table, options: ReadOptions, run: Sequence[Findings] = ()
    ) -> None:
        """`run` has the findings of all the files that are read together."""
        options = _checked_options(options)
        name = str(path) if isinstance(path, Path) else "the DataFrame"
        self.has_path = isinstance(path, Path) and name != "-"
        self.findings = Findings("standard input" if name == "-" else name)
        if ask := options.ask:
            name = self.findings.name
            options = replace(options, ask=lambda text, choices: ask(f"{name}: {text}", choices))
        self._path, self._options, self._run = path, options, run
        self._labels = RowLabels(options, self.findings)

    def _raw_rows(self, cleanup: ExitStack) -> Iterator[RawRow]:
        path, options, findings = self._path, self._options, self.findings
        if options.undecided:  # The first subject that is found names them all.
            subject = next((each.subject for each in self._run if each.subject), "")
            options = replace(options, subject=subject)
        if not isinstance(path, Path):
            return memory_rows(path, options, findings)
        if self.has_path and path.is_dir():
            labels = PathLabels(path, options, findings)
            # A table in a folder may be a single row, which is too little to judge a column by.
            rows = folder_rows(path, replace(options, undecided=frozenset()), findings)
            return (row._replace(label=row.label or labels.of(inside)) for inside, row in rows)
        if not (self.has_path and path.is_file()):  # A pipe cannot be read twice; a copy can.
            pipe = cleanup.enter_context(path.open("rb")) if self.has_path else sys.stdin.buffer
            path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "copy")
            with path.open("wb") as copy:  # Windows could not open a named temporary file again.
                shutil.copyfileobj(pipe, copy)
        file = cleanup.enter_context(closing(TextFile(path, findings.name, options.encoding)))
        found = file_rows(file, options, findings)
        if findings.format == "mbox" and labels_itself(file, options):
            return found
        if findings.format == "mbox" and path == self._path:
            label = PathLabels(path, options, findings).of(path)
            return (row._replace(label=label) for row in found)
        if findings.format in ("mail", "mbox") and options.needs_labels:
            raise Unclear(problem("file_without_labels.mail"))
        return found

    def __iter__(self) -> Iterator[Row]:
        findings = self.findings
        try:
            with ExitStack() as cleanup:
                rows = self._checked(self._raw_rows(cleanup))
                if self._options.multi_label and self._options.reads_labels:
                    rows = gathered(rows, findings)
                for row in rows:
                    findings.rows += 1
                    if row.label:
                        findings.labelled += 1
                    for name in names_in(row.label):
                        findings.labels[name] += 1
                    yield row
            confirm_if_most_were_skipped(self._options, findings)
            confirm_if_labels_are_joined(self._options, findings)
            confirm_if_labels_are_spaced(self._options, findings)
        except Unclear as error:
            raise InvalidInput(at(findings.name, error.problem)) from None
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            name = getattr(error, "filename", None) or findings.name
            raise InvalidInput(problem("unreadable_file", file=name, cause=cause)) from None
        if not findings.rows:
            raise InvalidInput(_no_usable_rows(findings))

    def _checked(self, raw_rows: Iterator[RawRow]) -> Iterator[Row]:
        for raw in raw_rows:
            try:
                row = self._row(raw)
            except InvalidInput as error:
                place = f"{self.findings.name}, {self.findings.unit} {raw.place}"
                raise InvalidInput(at(place, error.problem)) from None
            if row is not None:
                yield row

    def _row(self, raw: RawRow) -> Row | None:
        options = self._options
        if raw.is_rejected:
            self.findings.skipped.add(_REJECTED, raw.place)
            return None
        text, row_id = _stripped(raw.text), _stripped(raw.id)
        fields = raw.fields and {name: _stripped(value) for name, value in raw.fields.items()}
        subject = self.findings.subject or options.subject
        if subject in fields and not isinstance(fields[subject], str):
            fields = {**fields, subject: None}
        if _is_empty(text) and all(map(_is_empty, fields.values())):
            self.findings.skipped.add(WITHOUT_TEXT, raw.place)
            return None
        label = self._labels.of(raw)
        if not label and options.needs_labels:
            self.findings.skipped.add(WITHOUT_LABEL, raw.place)
            return None
        if row_id is None and options.id_column:
            raise InvalidInput(problem("row_without_id"))
        key = self._id(row_id)
        given = provenance_in(raw.given) if raw.given and key and label else None
        time = self._time(raw, given)
        if not (fields or raw.attributes):
            return Row(check_text(text), label, key, given=given, time=time)
        document = check_beside_subject(text, fields, raw.attributes, subject)
        return Row(
            document.text,
            label,
            key,
            fields=document.fields,
            attributes=document.attributes,
            given=given,
            time=time,
        )

    def _time(self, raw: RawRow, given: Provenance | None) -> str:
        """An example that came from a file has the time of its seeding, which tells nothing."""
        options = self._options
        was_seeded = given is not None and given.source == FILE and options.time_column is None
        if was_seeded or not options.reads_times:
            return ""
        return raw.time.strip().encode(errors="replace").decode()

    def _id(self, given: object) -> str:
        if given is None:
            return ""
        prefix = self._options.id_prefix
        try:
            key = check_id(given)
            return check_id(prefix + key) if key and prefix else key
        except InvalidInput:
            if "id" in self.findings.remembered:  # Nobody said that this file's are ids.
                return ""
            raise


def readers(paths: Sequence[Path | Table], options: ReadOptions) -> list[Reader]:
    """Among several paths, a mailbox or a flat folder is labelled by its name, unasked."""
    options = replace(options, one_of_several=len(paths) > 1)
    findings: list[Findings] = []
    opened = [Reader(path, options, findings) for path in paths]
    findings += [each.findings for each in opened]
    return opened
