"""Labels by number, so that a rename or a merge touches no example and no cell."""

from collections.abc import Container

import msgspec
import numpy as np

from bayestream.arrays import Ints
from bayestream.text.feature_keys import VIEWS

NO_LABEL = 0
_MOST_UNUSED_NAMES = 2000


class LabelTotals(msgspec.Struct, array_like=True):
    documents: int = 0
    words: int = 0
    features: list[int] = msgspec.field(default_factory=lambda: [0] * VIEWS)  # by view


class Totals(msgspec.Struct):
    labels: dict[int, LabelTotals] = {}  # only those that have examples
    vocabulary: int = 0

    @property
    def documents(self) -> int:
        return sum(label.documents for label in self.labels.values())


class LabelNames(msgspec.Struct):
    """A number is never used again. A name outlives its examples, since `undo` may need it."""

    names: dict[int, str] = {}
    aliases: dict[str, int] = {}
    merged: dict[int, int] = {}
    last: int = 0

    def numbers(self) -> dict[str, int]:
        """By name and by alias."""
        return self.aliases | {name: number for number, name in self.names.items()}

    def current(self, number: int) -> int:
        """What a stored number stands for today; NO_LABEL if that label was removed."""
        number = self.merged.get(number, number)
        return number if number in self.names else NO_LABEL

    def name_of(self, number: int) -> str | None:
        return self.names.get(self.current(number))

    def current_of(self, numbers: Ints) -> Ints:
        table = np.zeros(self.last + 1, np.int64)
        table[list(self.names)] = list(self.names)
        table[list(self.merged)] = table[list(self.merged.values())]
        return table[numbers]

    def add(self, name: str) -> int:
        self.last += 1
        self.names[self.last] = name
        return self.last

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
