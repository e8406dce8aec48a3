"""The role of each column of a table, once it is chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from bayestream.files.column_names import plain_name
from bayestream.files.exports import holds_attribute, is_usual_column
from bayestream.files.findings import Findings
from bayestream.model.seeded_columns import SeededColumns
from bayestream.problems import problem
from bayestream.results import Problem

COLUMNS_SHOWN = 40
_FLAG_WORDS = {"true": 1, "yes": 1, "x": 1, "false": 0, "no": 0}
NOT_ACCEPTED = {"reject", "ignore"}


def column_title(header: Sequence[str] | None, column: int) -> str:
    name = header[column].strip() if header and column < len(header) else ""
    return name or f"column {column + 1}"


def flag_value(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return _FLAG_WORDS.get(plain_name(cell))


class BadFlag(NamedTuple):
    column: str
    cell: str


def flagged(cells: Mapping[str, str]) -> list[str | BadFlag] | None:
    """The names whose flags are set, and any cells that are no flags. None if all are blank."""
    filled = {name: flag_value(cell) for name, cell in cells.items() if cell.strip()}
    if not filled:
        return None
    return [
        name if flag == 1 else BadFlag(name, cells[name])
        for name, flag in filled.items()
        if flag != 0
    ]


@dataclass
class Layout:
    header: list[str] | None
    start: int  # the line of the header, or of the first row
    width: int
    text: int | None
    label: int | None
    id: int | None
    fields: dict[str, int]
    attributes: dict[str, int]
    is_export: bool
    notes: list[Problem]
    one_hot: dict[int, str]  # in place of `label`: 0/1 columns, each with its label
    repeats: dict[int, list[int]]  # the other columns of the same field, attribute or labels
    further_labels: list[int]  # columns with the label's name, of which a row gives the first
    acceptance: int | None  # where a labelling tool says whether the label was accepted
    seeded_by: SeededColumns
    remembered: set[str]  # the roles that were filled as an earlier seeding did
    given: dict[str, int] = field(default_factory=dict)  # an export's `by`, `time` and `source`
    found: set[str] = field(default_factory=set)  # the fields and attributes that no option named
    undecided: set[str] = field(default_factory=set)  # those of them that were empty so far
    subject: str = ""  # the one of them that no row may fail for
    unread_subject: str = ""
    has_sets: bool = False  # though no option said so
    time: int | None = None  # It only orders the rows, so it is not among the `used`.

    def take_subject(self, name: str, column: int) -> None:
        self.fields[name] = column
        self.subject = name
        self.found.add(name)

    def decide_parts(self, cell: Callable[[int], str], findings: Findings) -> None:
        """The first filled cell of an export's column shows whether it is an attribute."""
        columns = self.fields | self.attributes
        for name in [name for name in self.undecided if cell(columns[name]).strip()]:
            self.undecided.remove(name)
            self.fields.pop(name, None)
            self.attributes.pop(name, None)
            parts = self.attributes if holds_attribute(cell(columns[name])) else self.fields
            parts[name] = columns[name]
            self._report_parts(findings)

    @property
    def used(self) -> set[int]:
        parts = [*self.fields.values(), *self.attributes.values(), *chain(*self.repeats.values())]
        roles = (self.text, self.label, self.id, self.acceptance, *self.one_hot, *parts)
        return {column for column in (*roles, *self.given.values()) if column is not None}

    def label_among(self, cell: Callable[[int], str]) -> list[str | BadFlag] | None:
        """Of one row of a table with 0/1 columns."""
        return flagged({label: cell(column) for column, label in self.one_hot.items()})

    @property
    def exports_sets(self) -> bool:
        """Of an export: a multi-label model's has `labels` in place of `label`."""
        return "label" not in map(plain_name, self.header or [])

    def given_in(self, cell: Callable[[int], object]) -> dict[str, object]:
        return {name: cell(column) for name, column in self.given.items()}

    def is_rejected(self, cell: Callable[[int], str]) -> bool:
        return self.acceptance is not None and plain_name(cell(self.acceptance)) in NOT_ACCEPTED

    @property
    def texts(self) -> list[int]:
        fields = (column for name, column in self.fields.items() if name != self.subject)
        return [column for column in (self.text, *fields) if column is not None]

    def _report_parts(self, findings: Findings) -> None:
        for role, parts in (("fields", self.fields), ("attributes", self.attributes)):
            findings.columns.pop(role, None)
            if parts:
                findings.columns[role] = ", ".join(parts)
        findings.fields = [name for name in self.fields if name in self.found]
        findings.attributes = [name for name in self.attributes if name in self.found]
        findings.subject = self.subject
        findings.unread_subject = self.unread_subject

    def report(self, findings: Findings) -> None:
        roles = {"text": self.text, "label": self.label, "id": self.id}
        findings.columns = {
            role: column_title(self.header, column)
            for role, column in roles.items()
            if column is not None
        }
        self._report_parts(findings)
        findings.seeded_by = self.seeded_by
        findings.remembered = self.remembered
        findings.is_export = self.is_export
        findings.has_sets = self.has_sets
        findings.time_column = "" if self.time is None else column_title(self.header, self.time)
        if self.one_hot or self.label in self.repeats:
            several = (
                self.one_hot if self.label is None else [self.label, *self.repeats[self.label]]
            )
            titles = dict.fromkeys(column_title(self.header, n) for n in several)
            findings.columns["label"] = ", ".join(titles)
        findings.has_label_cells = "label" in findings.columns
        used = self.used
        unused = [column_title(self.header, n) for n in range(self.width) if n not in used]
        findings.other_columns = unused[:COLUMNS_SHOWN]
        findings.notes += self.notes
        left_out = [title for title in unused if not is_usual_column(title)]
        if self.is_export and left_out:
            findings.notes.append(problem("unread_columns", columns=left_out[:COLUMNS_SHOWN]))
