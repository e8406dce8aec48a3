"""What the user said about a file, and what the reader found in it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

import orjson
from msgspec import structs

from bayestream.errors import InvalidInput
from bayestream.model.seeded_columns import SeededColumns
from bayestream.text.documents import Document, Parts
from bayestream.text.tags import Named, Tags
from bayestream.wording import counted

FORMATS = ("csv", "json", "fasttext", "lines", "text", "mail", "mbox")

NO_LABELS = "pass --backlog to keep its rows for review"  # the remedy for a file that has none

_PLACES_SHOWN = 10

Ask = Callable[[str, Sequence[str]], str] | None


class Unclear(InvalidInput):
    """The user must choose. The reader puts the file's name before the message."""


class Labels(Enum):
    REQUIRED = "required"
    OPTIONAL = "optional"
    IF_NAMED = "if named"  # optional, and no column is taken for them by its contents alone
    UNUSED = "unused"


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    id_prefix: str = ""
    label: Named | None = None  # for every row
    label_separator: str | None = None  # between the labels in one cell; empty for none
    encoding: str = "utf-8"
    no_header: bool = False
    delimiter: str | None = None
    quotes: bool | None = None
    sheet: str | None = None
    labels: Labels = Labels.REQUIRED
    fields: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    multi_label: bool = False
    format: str | None = None  # one of FORMATS
    rows_at: str | None = None  # a dotted path inside one JSON object
    label_level: int | None = None  # whose name is the label: 0 the path's, 1 those in it, ...
    ask: Ask = None
    one_of_several: bool = False  # as in `seed spam ham`, where the paths' names are the labels
    subject: str = ""  # a field that is not among `fields`, because a file need not have it
    seeded_by: tuple[SeededColumns, ...] = ()  # the latest first
    undecided: frozenset[str] = frozenset()  # the settings of a new model that files may decide

    def choose(self, question: str, choices: Sequence[str], refusal: str) -> int:
        """The position of the user's choice, if there is a user to ask."""
        answer = self.ask(question, choices) if self.ask else None
        if answer is None or answer not in choices:
            raise Unclear(refusal)
        return choices.index(answer)

    @property
    def named_columns(self) -> list[str]:
        roles = (self.text_column, self.label_column, self.id_column)
        return [*filter(None, roles), *self.fields, *self.attributes]

    @property
    def reads_labels(self) -> bool:
        return self.labels is not Labels.UNUSED and self.label is None

    @property
    def needs_labels(self) -> bool:
        return self.labels is Labels.REQUIRED and self.label is None


class Given(NamedTuple):
    """What a row of `examples` says of its label."""

    source: str  # person, file or machine
    by: str
    time: str


class Row(NamedTuple):
    text: str
    label: Named
    id: str
    fields: Parts = ()
    attributes: Parts = ()
    given: Given | None = None

    @property
    def document(self) -> Document:
        return Document(self.text, self.fields, self.attributes)


class FileDigest:
    """Of rows in their order. It starts the ids of the examples whose rows have none."""

    def __init__(self) -> None:
        self._content = hashlib.sha256()

    def add(self, row: Row) -> None:
        cells: tuple[object, ...] = row[: 5 if row.fields or row.attributes else 3]
        if isinstance(row.label, Tags):  # A set of one is the same row as before a rebuild.
            cells = (row.text, row.label[0] if len(row.label) == 1 else [*row.label], *cells[2:])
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


class Places:
    """How often each thing happened, and the first places where it did."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: defaultdict[str, list[int | str]] = defaultdict(list)

    def add(self, what: str, place: int | str) -> None:
        self.counts[what] += 1
        if len(self.first[what]) < _PLACES_SHOWN:
            self.first[what].append(place)

    def as_dict(self) -> dict[str, Any]:
        return {what: {"count": n, "first": self.first[what]} for what, n in self.counts.items()}


@dataclass
class Findings:
    name: str
    format: str = ""
    unit: str = "line"
    columns: dict[str, str] = field(default_factory=dict)
    labels: Counter[str] = field(default_factory=Counter)
    rows: int = 0
    labelled: int = 0  # rows
    has_label_cells: bool = False  # as a table has, and a folder has not
    skipped: Places = field(default_factory=Places)
    mended: Places = field(default_factory=Places)
    other_columns: list[str] = field(default_factory=list)
    broken_parts: int = 0  # of mails
    notes: list[str] = field(default_factory=list)
    seeded_by: SeededColumns = field(default_factory=SeededColumns)  # for the model to remember
    remembered: set[str] = field(default_factory=set)  # roles that an earlier seeding filled
    is_export: bool = False
    # What the file has that no flag named.
    subject: str = ""  # the field's name in the model
    unread_subject: str = ""  # a column for which the model has no field
    fields: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    has_sets: bool = False

    def drop_ids(self, note: str) -> None:
        self.other_columns.append(self.columns.pop("id"))
        self.seeded_by = structs.replace(self.seeded_by, id="")
        self.notes.append(note)

    def warnings(self) -> list[str]:
        found = [f"{self.name}: {note}" for note in self.notes]
        for verb, places in (("skipped", self.skipped), ("kept", self.mended)):
            for what, count in places.counts.items():
                shown = ", ".join(map(str, places.first[what]))
                more = ", ..." if count > _PLACES_SHOWN else ""
                rows, units = counted(count, "row"), self.unit + "s" * (count != 1)
                found.append(f"{self.name}: {verb} {rows} {what} ({units} {shown}{more})")
        return found

    def describe(self) -> str:
        columns = "".join(f"; {role}: {name}" for role, name in self.columns.items())
        return f"{self.name}: {counted(self.rows, 'row')} of {self.format}{columns}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "file": self.name,
            "format": self.format,
            "columns": self.columns,
            "rows": self.rows,
            "skipped": self.skipped.as_dict(),
            "mended": self.mended.as_dict(),
            "broken_parts": self.broken_parts,
        }
