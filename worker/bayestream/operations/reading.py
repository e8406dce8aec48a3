"""Users' files as a model reads them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from bayestream.connection.failures import Forbidden
from bayestream.encoders import with_full_path
from bayestream.errors import InvalidInput
from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Findings, Labels, ReadOptions, Row
from bayestream.files.reader import Reader, Table, readers
from bayestream.model.settings import Settings
from bayestream.operations.inputs import in_batches, listed
from bayestream.operations.lifecycle import flag
from bayestream.store.store import Store

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]

_OURS = {"labels", "fields", "attributes", "multi_label", "one_of_several"}
READ_OPTIONS = frozenset(each.name for each in fields(ReadOptions)) - _OURS


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those about reading, and the rest, which are settings."""
    reading = {name: value for name, value in options.items() if name in READ_OPTIONS}
    return reading, with_full_path({k: v for k, v in options.items() if k not in reading})


def refuse_unread(reading: Mapping[str, Any], remedy: str) -> None:
    """For a command that has no file to read this time."""
    for name, value in reading.items():
        if name != "ask" and value != getattr(ReadOptions(), name):
            shown = flag("file_format" if name == "format" else name)
            raise InvalidInput(f"{shown} says how to read a file: {remedy}")


def _sources(paths: Paths) -> Sequence[Path | Table]:
    if hasattr(paths, "columns"):
        return [listed(paths)]
    try:
        found = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    except TypeError:
        raise InvalidInput(
            "pass a path, a list of paths or a DataFrame; `learn_many` takes examples"
        ) from None
    if not found:
        raise InvalidInput("there is no file to read")
    return found


def open_readers(
    paths: Paths, settings: Settings, reading: Mapping[str, Any], labels: Labels = Labels.REQUIRED
) -> list[Reader]:
    for name in reading.keys() - READ_OPTIONS:
        raise InvalidInput(
            f"there is no option {name!r}; there are {', '.join(sorted(READ_OPTIONS))}"
        )
    chosen = dict(reading)
    if (delimiter := chosen.get("delimiter")) in ("tab", "\\t"):
        chosen["delimiter"] = "\t"
    elif delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InvalidInput("--delimiter takes one character, or `tab`")
    chosen |= {name: getattr(settings, name) for name in ("fields", "attributes", "multi_label")}
    return readers(_sources(paths), ReadOptions(**chosen, labels=labels))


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
        return [warning for each in self.findings for warning in each.warnings()]

    @property
    def findings(self) -> list[Findings]:
        return [reader.findings for reader in self._readers]


def rows_of(
    store: Store, paths: Paths, labels: str, check_first: bool, reading: Mapping[str, Any]
) -> FileRows:
    try:
        settings = store.current().settings
    except Forbidden:  # A producer may have no right to read the model.
        settings = Settings()
    return FileRows(open_readers(paths, settings, reading, Labels(labels)), check_first)
