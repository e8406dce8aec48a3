"""Users' files as a model reads them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from bayestream.connection.failures import Forbidden
from bayestream.encoders import with_full_path
from bayestream.errors import InvalidInput
from bayestream.files.declared import FILE_OPTIONS
from bayestream.files.findings import Findings
from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Labels, ReadOptions, Row
from bayestream.files.reader import Reader, Table, readers
from bayestream.model.seeded_columns import remembering
from bayestream.model.settings import Settings
from bayestream.operations.inputs import in_batches, listed
from bayestream.problems import messages, problem
from bayestream.results import Problem
from bayestream.store.head import Head, State
from bayestream.store.store import Store

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]

_SETTINGS_OF_ROWS = frozenset(("fields", "attributes", "multi_label"))
_READ_OPTIONS = frozenset((*FILE_OPTIONS, "ask"))


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those about reading, and the rest, which are settings."""
    reading = {name: value for name, value in options.items() if name in _READ_OPTIONS}
    return reading, with_full_path({k: v for k, v in options.items() if k not in reading})


def refuse_unread(reading: Mapping[str, Any], remedy: Problem) -> None:
    """For a command that has no file to read this time."""
    for name, value in reading.items():
        if name in FILE_OPTIONS and value != FILE_OPTIONS[name].default:
            raise InvalidInput(problem("unused_file_option", option=name, remedy=remedy))


def _sources(paths: Paths) -> Sequence[Path | Table]:
    if hasattr(paths, "columns"):
        return [listed(paths)]
    try:
        found = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    except TypeError:
        raise InvalidInput(problem("not_a_path")) from None
    if not found:
        raise InvalidInput(problem("no_file_given"))
    return found


def new_head(settings: Settings) -> Head:
    return Head(settings, State.first(settings))


def left_to_files(head: Head, wanted: Mapping[str, Any]) -> frozenset[str]:
    """The settings that files may decide: those of a new model that the user has not given."""
    return frozenset() if head.exists else _SETTINGS_OF_ROWS.difference(wanted)


def as_files_decide(head: Head, findings: Sequence[Findings]) -> Head:
    """A new model, with what its files have brought. One that exists stays as it is."""
    if head.exists:
        return head
    found = {name for each in findings for name in each.fields}
    attributes = {name for each in findings for name in each.attributes}
    changes = {
        "fields": {*head.settings.fields, *found} - {*head.settings.attributes},
        "attributes": {*head.settings.attributes, *attributes - found},
        "multi_label": head.settings.multi_label or any(each.has_sets for each in findings),
    }
    head = new_head(head.settings.changed(changes))
    state = head.state
    state.is_subject_found = any(
        each.subject and each.subject == state.subject for each in findings
    )
    state.seeded_by = remembering([], (each.seeded_by for each in findings))
    return head


def open_readers(
    paths: Paths,
    head: Head,
    reading: Mapping[str, Any],
    labels: Labels = Labels.REQUIRED,
    *,
    undecided: frozenset[str] = frozenset(),
    remembers_ids: bool = False,
    reads_times: bool = False,
    time_column: str | None = None,
) -> list[Reader]:
    """Only a seeding `remembers_ids`. Elsewhere an id changes what is printed or replaced."""
    if unknown := reading.keys() - _READ_OPTIONS:
        raise InvalidInput(
            problem("unknown_file_option", option=min(unknown), options=sorted(_READ_OPTIONS))
        )
    chosen = dict(reading)
    delimiter = chosen.get("delimiter")
    if delimiter in ("tab", "\\t"):
        chosen["delimiter"] = "\t"
    elif delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InvalidInput(problem("bad_file_option.delimiter"))
    settings, state = head.settings, head.state
    subject = state.found_subject if state.found_subject in settings.fields else ""
    seeded_by = (
        each if remembers_ids else structs.replace(each, id="") for each in state.seeded_by
    )
    options = ReadOptions(
        **chosen,
        labels=labels,
        fields=tuple(name for name in settings.fields if name != subject),
        attributes=settings.attributes,
        multi_label=settings.multi_label,
        subject=subject,
        seeded_by=tuple(seeded_by),
        undecided=undecided,
        finds_ids=remembers_ids and not state.seeded_by,
        reads_times=reads_times,
        time_column=time_column,
    )
    return readers(_sources(paths), options)


class FileRows:
    """Iterate once. What was read, and the warnings, are complete after that."""

    def __init__(self, opened: list[Reader], check_first: bool = False) -> None:
        self._readers = opened
        self._check_first = check_first

    def __iter__(self) -> Iterator[Row]:
        rows = (row for reader in self._readers for row in reader)
        return read_ahead(rows) if self._check_first else rows

    def batches(self) -> Iterator[list[Row]]:
        return in_batches(self)

    @property
    def read(self) -> list[str]:
        return [reader.findings.describe() for reader in self._readers]

    @property
    def warnings(self) -> list[str]:
        return messages(self.problems)

    @property
    def problems(self) -> list[Problem]:
        return [found for each in self.findings for found in each.problems()]

    @property
    def findings(self) -> list[Findings]:
        return [reader.findings for reader in self._readers]


def rows_of(
    store: Store, paths: Paths, labels: str, check_first: bool, reading: Mapping[str, Any]
) -> FileRows:
    try:
        head = store.current()
    except Forbidden:  # A producer may have no right to read the model.
        head = new_head(Settings())
    return FileRows(open_readers(paths, head, reading, Labels(labels)), check_first)
