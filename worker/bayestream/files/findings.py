"""What the reader found in a file, beside its rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from bayestream.model.seeded_columns import SeededColumns
from bayestream.problems import at, problem
from bayestream.results import Problem
from bayestream.wording import counted

# Causes that any row may have are worded once, as that takes longer than reading the row.
WITHOUT_TEXT = problem("row_without_text")
WITHOUT_LABEL = problem("row_without_label")

_PLACES_SHOWN = 10


class ProblemCounts:
    """How many rows had each problem. Problems with the same message count as one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._problems: dict[str, Problem] = {}

    def count(self, found: Problem, rows: int = 1) -> None:
        self._counts[found["message"]] += rows
        self._problems.setdefault(found["message"], found)

    def rows_with(self, found: Problem) -> int:
        return self._counts[found["message"]]

    def total(self) -> int:
        return self._counts.total()

    def items(self) -> Iterator[tuple[Problem, int]]:
        return ((self._problems[message], rows) for message, rows in self._counts.items())


class Places(ProblemCounts):
    """Also the first places where each problem was met."""

    def __init__(self) -> None:
        super().__init__()
        self.first: defaultdict[str, list[int | str]] = defaultdict(list)

    def add(self, cause: Problem, place: int | str) -> None:
        self.count(cause)
        first = self.first[cause["message"]]
        if len(first) < _PLACES_SHOWN:
            first.append(place)

    def shown(self, cause: Problem) -> list[int | str]:
        first = self.first[cause["message"]]
        return [*first, "..."] if self.rows_with(cause) > len(first) else first

    def as_dict(self) -> dict[str, Any]:
        return {
            message: {"count": rows, "first": self.first[message]}
            for message, rows in self._counts.items()
        }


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
    notes: list[Problem] = field(default_factory=list)
    seeded_by: SeededColumns = field(default_factory=SeededColumns)  # for the model to remember
    remembered: set[str] = field(default_factory=set)  # roles that an earlier seeding filled
    is_export: bool = False
    time_column: str = ""  # if times are read
    # What the file has that no option named.
    subject: str = ""  # the field's name in the model
    unread_subject: str = ""  # a column for which the model has no field
    fields: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    has_sets: bool = False

    @property
    def is_folder(self) -> bool:
        """Or a mailbox. It is known once the first row has been read."""
        return self.format == "mbox" or self.unit == "file"

    def drop_ids(self, note: Problem) -> None:
        self.other_columns.append(self.columns.pop("id"))
        self.seeded_by = structs.replace(self.seeded_by, id="")
        self.notes.append(note)

    def problems(self) -> list[Problem]:
        found = list(self.notes)
        for cause, count in self.skipped.items():
            key = "skipped_rows.one" if count == 1 else "skipped_rows"
            first = self.skipped.shown(cause)
            found.append(problem(key, count=count, cause=cause, unit=self.unit, first=first))
        for cause, count in self.mended.items():
            key = "mended_rows.one" if count == 1 else "mended_rows"
            first = self.mended.shown(cause)
            found.append(problem(key, count=count, cause=cause, unit=self.unit, first=first))
        return [at(self.name, each) for each in found]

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
