"""Any supported file or folder to checked rows."""

import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestream.errors import InvalidInput
from bayestream.files.doubts import (
    WITHOUT,
    confirm_if_labels_are_joined,
    confirm_if_labels_are_spaced,
    confirm_if_most_were_skipped,
)
from bayestream.files.exports import given_in
from bayestream.files.folders import folder_rows
from bayestream.files.formats import file_rows
from bayestream.files.held_rows import gathered
from bayestream.files.mailboxes import labels_itself
from bayestream.files.objects import memory_rows
from bayestream.files.options import FORMATS, NO_LABELS, Findings, RawRow, ReadOptions, Row, Unclear
from bayestream.files.path_labels import PathLabels
from bayestream.files.row_labels import RowLabels
from bayestream.files.text_file import TextFile
from bayestream.text.limits import check_beside_subject, check_id, check_labels, check_text
from bayestream.text.tags import names_in
from bayestream.text.words import is_blank

Table = list[dict[Any, Any]]


def _stripped(value: object) -> object:
    return value.strip() or None if isinstance(value, str) else value


def _is_empty(text: object) -> bool:
    return text is None or (isinstance(text, str) and not text[0].isalnum() and is_blank(text))


class Reader:
    """Iterate once; `findings` are complete after that."""

    def __init__(
        self, path: Path | Table, options: ReadOptions, run: Sequence[Findings] = ()
    ) -> None:
        """`run` has the findings of all the files that are read together."""
        if options.label is not None:
            if options.label_column or options.label_level is not None:
                other = "--label-column" if options.label_column else "--label-level"
                raise InvalidInput(f"pass either --label or {other}, not both")
            options = replace(options, label=check_labels(options.label))
        if options.format not in (None, *FORMATS):
            raise InvalidInput(f"--file-format takes one of {', '.join(FORMATS)}")
        if (options.label_level or 0) < 0:
            raise InvalidInput("--label-level takes 0 or more")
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
            copy = cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(pipe, copy)
            copy.flush()
            path = Path(copy.name)
        file = TextFile(path, findings.name, options.encoding)
        found = file_rows(file, options, findings)
        if findings.format == "mbox" and labels_itself(file, options):
            return found
        if findings.format == "mbox" and path == self._path:
            label = PathLabels(path, options, findings).of(path)
            return (row._replace(label=label) for row in found)
        if findings.format in ("mail", "mbox") and options.needs_labels:
            raise Unclear(f"a mail has no label of its own: pass --label L, or {NO_LABELS}")
        return found

    def __iter__(self) -> Iterator[Row]:
        findings = self.findings
        try:
            with ExitStack() as cleanup:
                rows: Iterator[Row] = filter(None, map(self._checked, self._raw_rows(cleanup)))
                if self._options.multi_label and self._options.reads_labels:
                    rows = gathered(rows, findings)
                for row in rows:
                    findings.rows += 1
                    findings.labelled += bool(row.label)
                    for name in names_in(row.label):
                        findings.labels[name] += 1
                    yield row
            confirm_if_most_were_skipped(self._options, findings)
            confirm_if_labels_are_joined(self._options, findings)
            confirm_if_labels_are_spaced(self._options, findings)
        except Unclear as error:
            raise InvalidInput(f"{findings.name}: {error}") from None
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            name = getattr(error, "filename", None) or findings.name
            raise InvalidInput(f"cannot read {name}: {cause}") from None
        if not findings.rows:
            remedy = [NO_LABELS] * (WITHOUT["label"] in findings.skipped.counts)
            problem = f"{findings.name} has no usable rows"
            raise InvalidInput("; ".join([problem, *findings.warnings(), *remedy]))

    def _checked(self, raw: RawRow) -> Row | None:
        findings = self.findings
        try:
            return self._row(raw)
        except InvalidInput as error:
            raise InvalidInput(f"{findings.name}, {findings.unit} {raw.place}: {error}") from None

    def _row(self, raw: RawRow) -> Row | None:
        options = self._options
        if raw.is_rejected:
            self.findings.skipped.add("rejected or ignored in labelling", raw.place)
            return None
        text, row_id = _stripped(raw.text), _stripped(raw.id)
        fields = raw.fields and {name: _stripped(value) for name, value in raw.fields.items()}
        subject = self.findings.subject or options.subject
        if subject in fields and not isinstance(fields[subject], str):
            fields = {**fields, subject: None}
        if _is_empty(text) and all(map(_is_empty, fields.values())):
            self.findings.skipped.add(WITHOUT["text"], raw.place)
            return None
        if not (label := self._labels.of(raw)) and options.needs_labels:
            self.findings.skipped.add(WITHOUT["label"], raw.place)
            return None
        if row_id is None and options.id_column:
            raise InvalidInput("the id is empty")
        key = self._id(row_id)
        given = given_in(raw.given) if raw.given and key and label else None
        if not (fields or raw.attributes):
            return Row(check_text(text), label, key, given=given)
        document = check_beside_subject(text, fields, raw.attributes, subject)
        return Row(document.text, label, key, document.fields, document.attributes, given)

    def _id(self, given: object) -> str:
        try:
            key = "" if given is None else check_id(given)
            return check_id(prefix + key) if key and (prefix := self._options.id_prefix) else key
        except InvalidInput:
            if "id" in self.findings.remembered:  # Nobody said that this file's are ids.
                return ""
            raise


def readers(paths: Sequence[Path | Table], options: ReadOptions) -> list[Reader]:
    """Among several paths, a mailbox or a flat folder is labelled by its name, unasked."""
    options, findings = replace(options, one_of_several=len(paths) > 1), list[Findings]()
    opened = [Reader(path, options, findings) for path in paths]
    findings += [each.findings for each in opened]
    return opened
