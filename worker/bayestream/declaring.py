"""How an option is declared: as a field of a dataclass, annotated with its `Option`."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from bayestream.errors import InvalidInput
from bayestream.problems import commands, problem

LARGEST = 10**13  # Lua prints larger numbers with an exponent.


@dataclasses.dataclass(frozen=True)
class Option:
    """What a front end needs in order to offer a setting, or another option."""

    help: str
    _: dataclasses.KW_ONLY
    placeholder: str | None = None  # for its value, in help
    section: str | None = None  # of the help, if not its group's usual one
    repeats: bool = False  # Its flag is given once for each item.
    choices: tuple[str, ...] = ()
    least: float | None = None
    most: float | None = None
    check: Callable[[Any], Any] | None = None  # in place of the bounds; gives the value to keep
    otherwise: str | None = None  # what applies while it is None
    is_fixed: bool = False  # at a model's creation, so only a rebuild changes it
    # The requests that take it. Never one that could name a local path or a download.
    http: tuple[Literal["create", "configure", "rebuild", "seed"], ...] = ()
    http_choices: tuple[str, ...] = ()  # the only values that those may give

    # These come from the field.
    name: str = ""
    type: Any = None  # of a union, its first member
    default: Any = None

    @property
    def flag(self) -> str:
        return commands.flag(self.name)


def options_of(declared: Any) -> dict[str, Option]:
    """A dataclass's options, by name."""
    found = {}
    for field in dataclasses.fields(declared):
        kind, option = get_args(field.type)
        if get_origin(kind) in (Union, UnionType):
            kind = next(each for each in get_args(kind) if each is not NoneType)
        factory = field.default_factory
        default = field.default if factory is dataclasses.MISSING else factory()
        found[field.name] = dataclasses.replace(option, name=field.name, type=kind, default=default)
    return found


def values_for(options: Mapping[str, Option], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """From the `locals()` of a public function, which spells the options out for editors."""
    return {name: arguments[name] for name in options}


def check_fields(record: object, options: Mapping[str, Option]) -> None:
    """Refuse what is out of bounds, and give each value of a frozen dataclass its one form."""
    for name, option in options.items():
        object.__setattr__(record, name, _checked(option, getattr(record, name)))


def _checked(option: Option, value: Any) -> Any:
    if value is None and option.default is None:
        return None
    if option.check:
        return option.check(value)
    if option.least is None:
        return value
    most = LARGEST if option.most is None else option.most
    if option.type is int:
        return whole_number(option.name, value, int(option.least), int(most))
    found = number(option.name, value)
    if not (math.isfinite(found) and option.least <= found <= most):
        raise InvalidInput(
            problem("out_of_range", name=option.name, least=option.least, most=most, value=found)
        )
    return found


def wrong_type(name: str, wanted: str, value: object) -> InvalidInput:
    given = f"{type(value).__name__} {value!r:.40}"
    return InvalidInput(problem("wrong_type", name=name, wanted=wanted, given=given))


def number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise wrong_type(name, "a number", value)
    return float(value)


def whole_number(name: str, value: object, least: int, most: int = LARGEST) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise wrong_type(name, f"a whole number from {least} to {most:,}", value)
    if not least <= int(value) <= most:
        raise InvalidInput(problem("out_of_range.whole", name=name, least=least, most=most))
    return int(value)
