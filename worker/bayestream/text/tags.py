"""What an example is labelled with, by name: one label, or a set of them."""

from collections.abc import Callable, Iterable
from typing import Self, overload

from bayestream.results import Label as Reported


class Tags(tuple[str, ...]):
    """Sorted, and each once. To say that none applies is to give a label, so it is always true."""

    __slots__ = ()

    def __new__(cls, names: Iterable[str] = ()) -> Self:
        return super().__new__(cls, sorted(set(names)))

    def __bool__(self) -> bool:
        return True


Named = str | Tags


def names_in(label: str | tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(label, tuple):
        return label
    return (label,) if label else ()


def as_named(label: str | Iterable[str]) -> Named:
    return label if isinstance(label, str) else Tags(label)


def renamed(label: Named, name_for: Callable[[str], str]) -> Named:
    return name_for(label) if isinstance(label, str) else Tags(map(name_for, label))


@overload
def reported(label: Named) -> Reported: ...
@overload
def reported(label: None) -> None: ...
def reported(label: Named | None) -> Reported | None:
    return list(label) if isinstance(label, Tags) else label
