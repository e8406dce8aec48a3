"""How a file is to be read, and the rows that come of it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import orjson

from bayestream.files.declared import FileOptions
from bayestream.files.questions import Ask
from bayestream.model.seeded_columns import SeededColumns
from bayestream.text.documents import Document, Parts
from bayestream.text.tags import Named, Tags


class Labels(Enum):
    REQUIRED = "required"
    OPTIONAL = "optional"
    IF_NAMED = "if named"  # optional, and no column is taken for them by its contents alone
    UNUSED = "unused"


@dataclass(frozen=True)
class ReadOptions(FileOptions):
    """With what the command and the model add to the user's options."""

    labels: Labels = Labels.REQUIRED
    fields: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    multi_label: bool = False
    ask: Ask = None
    one_of_several: bool = False  # as in `seed spam ham`, where the paths' names are the labels
    subject: str = ""  # a field that is not among `fields`, because a file need not have it
    seeded_by: tuple[SeededColumns, ...] = ()  # the latest first
    undecided: frozenset[str] = frozenset()  # the settings of a new model that files may decide
    finds_ids: bool = False  # in a model's first table
    reads_times: bool = False
    time_column: str | None = None

    @property
    def named_columns(self) -> list[str]:
        roles = (self.text_column, self.label_column, self.id_column, self.time_column)
        return [*(name for name in roles if name), *self.fields, *self.attributes]

    @property
    def reads_labels(self) -> bool:
        return self.labels is not Labels.UNUSED and self.label is None

    @property
    def needs_labels(self) -> bool:
        return self.labels is Labels.REQUIRED and self.label is None


class Provenance(NamedTuple):
    """Who gave a label and when, as a row of `examples` says."""

    source: str  # person, file or machine
    by: str
    time: str


class Row(NamedTuple):
    text: str
    label: Named
    id: str
    fields: Parts = ()
    attributes: Parts = ()
    given: Provenance | None = None
    time: str = ""  # as the file has it, if times are read. It is no part of any digest

    @property
    def document(self) -> Document:
        return Document(self.text, self.fields, self.attributes)


class FileDigest:
    """Of rows in their order. It starts the ids of the examples whose rows have none."""

    def __init__(self) -> None:
        self._content = hashlib.sha256()

    def add(self, row: Row) -> None:
        label: object = row.label
        if isinstance(row.label, Tags):  # A set of one is the same row as before a rebuild.
            label = row.label[0] if len(row.label) == 1 else list(row.label)
        cells = [row.text, label, row.id]
        if row.fields or row.attributes:
            cells += [row.fields, row.attributes]
        self._content.update(orjson.dumps(cells))

    def __str__(self) -> str:
        return self._content.hexdigest()[:20]


class RawRow(NamedTuple):
    """A row as the file has it, unchecked."""

    place: int | str  # a line number or a path
    text: object
    label: object = None
    id: object = None
    fields: Mapping[str, object] = {}
    attributes: Mapping[str, object] = {}
    is_rejected: bool = False  # Its label was only a proposal.
    given: Mapping[str, object] | None = None  # the cells `source`, `by` and `time` of an example
    time: str = ""
