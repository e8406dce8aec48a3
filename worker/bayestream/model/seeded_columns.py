"""The columns that a model was seeded by, so that the next file needs no options."""

from collections.abc import Iterable

import msgspec

_MOST_REMEMBERED = 8


class SeededColumns(msgspec.Struct, frozen=True, omit_defaults=True):
    """One file's, by their names. A role is empty if no one column had it."""

    text: str = ""
    label: str = ""
    id: str = ""
    chosen: tuple[str, ...] = ()  # the roles that a person gave, by an option or an answer

    @property
    def names(self) -> list[str]:
        return [name for name in (self.text, self.label, self.id) if name]


def remembering(known: list[SeededColumns], new: Iterable[SeededColumns]) -> list[SeededColumns]:
    """The latest first. There are several, or a file of corrections would displace the export."""
    for columns in new:
        if columns.names:
            known = [columns, *(each for each in known if each.names != columns.names)]
    return known[:_MOST_REMEMBERED]
