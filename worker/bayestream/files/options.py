"""What the user said about a file, and what the reader found in it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from bayestream.wording import counted

_PLACES_SHOWN = 10


class Labels(Enum):
    REQUIRED = "required"
    OPTIONAL = "optional"
    UNUSED = "unused"


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    label: str | None = None  # for every row
    encoding: str = "utf-8"
    no_header: bool = False
    delimiter: str | None = None
    quotes: bool | None = None
    sheet: str | None = None
    labels: Labels = Labels.REQUIRED

    @property
    def reads_labels(self) -> bool:
        return self.labels is not Labels.UNUSED and self.label is None

    @property
    def needs_labels(self) -> bool:
        return self.labels is Labels.REQUIRED and self.label is None


class Row(NamedTuple):
    text: str
    label: str
    id: str


# Where it is in the file (a line number or a path), then its text, label and id, unchecked.
RawRow = tuple[int | str, Any, Any, Any]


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
    skipped: Places = field(default_factory=Places)
    mended: Places = field(default_factory=Places)

    def warnings(self) -> list[str]:
        found = []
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
        }
