"""The role of each column of a table, once it is chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from bayestream.files.column_names import plain_name
from bayestream.files.exports import holds_attribute, is_usual_column
from bayestream.files.options import Findings
from bayestream.model.seeded_columns import SeededColumns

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
    found = [n if flag == 1 else BadFlag(n, cells[n]) for n, flag in filled.items() if flag != 0]
    return found if filled else None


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
    notes: list[str]
    one_hot: dict[int, str]  # in place of `label`: 0/1 columns, each with its label
    repeats: dict[int, list[int]]  # the other columns of the same field, attribute or labels
    verdict: int | None  # where a labelling tool says whether the label was accepted
    seeded_by: SeededColumns
    remembered: set[str]  # the roles that were filled as an earlier seeding did
    given: dict[str, int] = field(default_factory=dict)  # an export's `by`, `time` and `source`
    found: set[str] = field(default_factory=set)  # the fields and attributes that no flag named
    untold: set[str] = field(default_factory=set)  # those of them that were empty so far
    subject: str = ""  # the one of them that no row may fail for
    unread_subject: str = ""
    has_sets: bool = False  # though no flag said so

    def take_subject(self, name: str, column: int) -> None:
        self.fields[name], self.subject = column, name
        self.found.add(name)

    def tell_parts(self, cell: Callable[[int], str], findings: Findings) -> None:
        """The first filled cell of an export's column shows whether it is an attribute."""
        columns = self.fields | self.attributes
        for name in [name for name in self.untold if cell(columns[name]).strip()]:
            self.untold.remove(name)
            self.fields.pop(name, None)
            self.attributes.pop(name, None)
            parts = self.attributes if holds_attribute(cell(columns[name])) else self.fields
            parts[name] = columns[name]
            self._report_parts(findings)

    @property
    def used(self) -> set[int]:
        parts = [*self.fields.values(), *self.attributes.values(), *chain(*self.repeats.values())]
        roles = (self.text, self.label, self.id, self.verdict, *self.one_hot, *parts)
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
        return self.verdict is not None and plain_name(cell(self.verdict)) in NOT_ACCEPTED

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
        findings.subject, findings.unread_subject = self.subject, self.unread_subject

    def report(self, findings: Findings) -> None:
        roles = {"text": self.text, "label": self.label, "id": self.id}
        findings.columns = {
            role: column_title(self.header, column)
            for role, column in roles.items()
            if column is not None
        }
        self._report_parts(findings)
        findings.seeded_by, findings.remembered = self.seeded_by, self.remembered
        findings.is_export, findings.has_sets = self.is_export, self.has_sets
        if self.one_hot or self.label in self.repeats:
            several = (
                self.one_hot if self.label is None else [self.label, *self.repeats[self.label]]
            )
            titles = dict.fromkeys(column_title(self.header, n) for n in several)
            findings.columns["label"] = ", ".join(titles)
        findings.has_label_cells = "label" in findings.columns
        used = self.used
        unused = [column for column in range(self.width) if column not in used]
        findings.other_columns = [column_title(self.header, n) for n in unused[:COLUMNS_SHOWN]]
        findings.notes += self.notes
        if self.is_export and (
            left := [n for n in unused if not is_usual_column(column_title(self.header, n))]
        ):
            names = ", ".join(repr(column_title(self.header, n)) for n in left[:COLUMNS_SHOWN])
            findings.notes.append(f"left out {names}, which no --field or --attribute names")
