"""Labels by number, so that a rename or a merge touches no example and no cell."""

from collections.abc import Container, Iterable, Mapping
from typing import TypeVar, overload

import msgspec
import numpy as np

from bayestream.arrays import Ints
from bayestream.text.feature_keys import VIEWS
from bayestream.text.tags import Named, Tags

NO_LABEL = 0
# In a multi-label model every example has this label too, so its row holds the totals. It has no
# name. As an index, it is the last place of a table by number.
EVERY = -1
_MOST_UNUSED_NAMES = 2000

Label = int | tuple[int, ...]  # A set is in order, so it starts with EVERY, and is never false.
SomeLabel = TypeVar("SomeLabel", int, tuple[int, ...], Label)


def as_set(numbers: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted({EVERY, *numbers} - {NO_LABEL}))


def members(label: Label) -> tuple[int, ...]:
    """Those that have names."""
    if isinstance(label, tuple):
        return label[1:]
    return (label,) if label else ()


def rows_of(label: Label) -> tuple[int, ...]:
    """Those that an example is counted in."""
    return label if isinstance(label, tuple) else (label,)


def numbered(numbers: Mapping[str, int], label: Named) -> Label | None:
    """None if any of the names has no number."""
    if isinstance(label, str):
        return numbers.get(label)
    found = [numbers.get(name, NO_LABEL) for name in label]
    return None if NO_LABEL in found else as_set(found)


class LabelTotals(msgspec.Struct, array_like=True):
    documents: int = 0
    words: int = 0
    features: list[int] = msgspec.field(default_factory=lambda: [0] * VIEWS)  # by view


class Totals(msgspec.Struct, omit_defaults=True):
    labels: dict[int, LabelTotals] = {}  # only those that have examples
    vocabulary: int = 0
    every: LabelTotals | None = None  # of a multi-label model that has examples
    asked: dict[int, int] = {}  # how many of those have each `Trace.asked`

    @property
    def documents(self) -> int:
        return sum(each.documents for each in self._parts())

    @property
    def words(self) -> int:
        return sum(each.words for each in self._parts())

    def _parts(self) -> Iterable[LabelTotals]:
        return [self.every] if self.every else self.labels.values()

    def rows(self) -> dict[int, LabelTotals]:
        return {EVERY: self.every} | self.labels if self.every else self.labels


class LabelNames(msgspec.Struct):
    """A number is never used again. A name outlives its examples, since `undo` may need it."""

    names: dict[int, str] = {}
    aliases: dict[str, int] = {}
    merged: dict[int, int] = {}
    last: int = 0

    def numbers(self) -> dict[str, int]:
        """By name and by alias."""
        return self.aliases | {name: number for number, name in self.names.items()}

    def current(self, label: SomeLabel) -> SomeLabel:
        """What a stored label stands for today. One that was removed is NO_LABEL, or left out."""
        if isinstance(label, tuple):
            return as_set(map(self.current, label))
        number = self.merged.get(label, label)
        return number if number in self.names or number == EVERY else NO_LABEL

    def counted_in(self, label: Label) -> Label:
        """Where the counts of an example with this stored label are today. After a merge, a set
        may be in one row twice. The rows of a removed label hold nothing."""
        if isinstance(label, tuple):
            return tuple(sorted(row for row in map(self.current, label) if row != NO_LABEL))
        return self.current(label) or label

    def counts_twice(self, label: Label) -> bool:
        return isinstance(label, tuple) and self.counted_in(label) != self.current(label)

    @overload
    def name_of(self, label: int) -> str | None: ...
    @overload
    def name_of(self, label: Label) -> Named | None: ...
    def name_of(self, label: Label) -> Named | None:
        if isinstance(label, tuple):
            return Tags(map(self.names.__getitem__, members(self.current(label))))
        return self.names.get(self.current(label))

    def first_number(self, number: int) -> int:
        """Its own, or that of an older label which was merged into it."""
        return min([number, *(old for old, into in self.merged.items() if into == number)])

    def current_of(self, numbers: Ints) -> Ints:
        table = np.zeros(self.last + 2, np.int64)
        table[EVERY] = EVERY
        table[list(self.names)] = list(self.names)
        table[list(self.merged)] = table[list(self.merged.values())]
        return table[numbers]

    def add(self, name: str) -> int:
        self.last += 1
        self.names[self.last] = name
        return self.last

    def add_all(self, names: Iterable[str]) -> None:
        """Those that are new."""
        known = self.numbers()
        for name in dict.fromkeys(names):
            if name not in known:
                self.add(name)

    def rename(self, number: int, name: str) -> None:
        self.aliases[self.names[number]] = number
        self.aliases.pop(name, None)
        self.names[number] = name

    def merge(self, number: int, into: int) -> None:
        self.aliases[self.names.pop(number)] = into
        self.aliases = {name: into if to == number else to for name, to in self.aliases.items()}
        self.merged = {old: into if to == number else to for old, to in self.merged.items()}
        self.merged[number] = into

    def remove(self, number: int) -> None:
        del self.names[number]
        self.aliases = {name: to for name, to in self.aliases.items() if to != number}
        self.merged = {old: to for old, to in self.merged.items() if to != number}

    def prune(self, in_use: Container[int], most_in_use: int) -> None:
        """Bounds what a flood of mistyped labels leaves behind."""
        if len(self.names) > most_in_use + _MOST_UNUSED_NAMES:
            aliased = set(self.aliases.values())
            unused = [n for n in self.names if n not in in_use and n not in aliased]
            for number in unused[:-_MOST_UNUSED_NAMES]:
                self.remove(number)
