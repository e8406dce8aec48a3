"""Flags that are made from the library's declared options. A command gets each group as a dict."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from inspect import Parameter
from typing import Annotated, Any

import typer

from bayestream import InvalidInput
from bayestream.files import read_stop_words
from bayestream.options import FILE_OPTIONS, SETTINGS, TEACHER_OPTIONS, WORKER_OPTIONS, Option
from bayestream_cli.flags import FlagGroup, assignments, one_or_set
from bayestream_cli.prompts import choose


def _thresholds(given: list[str]) -> dict[str, float]:
    pairs = [each.rpartition("=") for each in given if each]
    try:
        return {label: float(least) for label, _, least in pairs}
    except ValueError:
        raise InvalidInput("--label-confidence takes LABEL=P, such as spam=0.99") from None


# The options whose value is not just what was typed. An empty word clears a setting.
_READERS: dict[str, Callable[[Any], Any]] = {
    "stop_words": lambda source: read_stop_words(source) if source else (),
    "token_pattern": lambda pattern: pattern or None,
    "labels": lambda names: [name for name in names.split(",") if name.strip()],
    "label_confidence": _thresholds,
    "label": one_or_set,
    "describe": lambda given: dict(assignments("--describe", given)),
}


def _parameter_name(option: Option) -> str:
    return option.flag.removeprefix("--").replace("-", "_")


def _typed_as(option: Option) -> Any:
    if option.repeats:
        return list[str]
    return option.type if option.type in (bool, int, float) else str


def _help(option: Option, default: object) -> str:
    """For a default that typer does not show, since the flag's own is None."""
    if not default or default is True:
        return option.help
    shown = default if isinstance(default, str) else f"{default:,.15g}"
    return f"{option.help} Default: {shown}."


class _Flags(FlagGroup):
    """Gives every option, with its default if its flag was not passed."""

    section: str | None = None

    def __init__(self, options: Iterable[Option]) -> None:
        self._options = list(options)

    def parameters(self) -> list[Parameter]:
        return [self._parameter(option) for option in self._options]

    def value(self, given: Mapping[str, Any]) -> dict[str, Any]:
        values = {}
        for option in self._options:
            typed = given[_parameter_name(option)]
            values[option.name] = option.default if typed is None else self._read(option, typed)
        return values

    def _read(self, option: Option, typed: Any) -> Any:
        return _READERS[option.name](typed) if option.name in _READERS else typed

    def _parameter(self, option: Option) -> Parameter:
        return self._made(
            option,
            _typed_as(option),
            None if option.repeats else option.default,
            help=_help(option, option.otherwise),
            min=option.least,
            max=option.most,
        )

    def _made(self, option: Option, kind: Any, default: Any, **traits: Any) -> Parameter:
        names = [option.flag] if default is False else []  # Or typer would add its opposite.
        section = option.section or self.section
        flag = typer.Option(*names, metavar=option.placeholder, rich_help_panel=section, **traits)
        return Parameter(
            _parameter_name(option),
            Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[kind | None, flag],
        )


class _FileFlags(_Flags):
    section = "Reading files"

    def value(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return super().value(given) | {"ask": choose if sys.stdin.isatty() else None}


class _SettingFlags(_Flags):
    """Gives only the settings that were passed, so that the others stay as they are."""

    section = "Settings"

    def value(self, given: Mapping[str, Any]) -> dict[str, Any]:
        passed = {
            option.name: self._read(option, typed)
            for option in self._options
            if (typed := given[_parameter_name(option)]) is not None
        }
        if passed.get("keep_case") is False:
            del passed["keep_case"]
        return passed

    def _read(self, option: Option, typed: Any) -> Any:
        if option.choices:
            return typed.value
        if option.repeats and option.name not in _READERS:
            return [word for word in typed if word]
        return super()._read(option, typed)

    def _parameter(self, option: Option) -> Parameter:
        kind = _choice_of(option) if option.choices else _typed_as(option)
        # Only `rebuild` has its opposite.
        default = False if option.name == "keep_case" else None
        traits: dict[str, Any] = {"help": _help(option, option.default)}
        if option.name == "min_confidence":  # As in `predict`. The library checks the others.
            traits |= {"min": option.least, "max": option.most}
        return self._made(option, kind, default, **traits)


def _choice_of(option: Option) -> Any:
    return StrEnum(option.name, {choice: choice for choice in option.choices})


# `evaluate` and `tune` take the other fixed settings, but choose these in ways of their own.
_OF_THE_KIND = ("kind", "encoder", "stop_words")
_OF_WORDS = [each for each in SETTINGS.values() if each.is_fixed and each.name not in _OF_THE_KIND]
_ADJUSTABLE = [each for each in SETTINGS.values() if not each.is_fixed]
_SCRATCH_KIND = replace(
    SETTINGS["kind"], help="Of the scratch model. Default: the stored model's.", default=None
)
# These flags have no upper bound. The library itself refuses too many calls at once.
_OF_TEACHER = [replace(each, most=None) for each in TEACHER_OPTIONS.values()]

Values = dict[str, Any]
AllSettings = Annotated[Values, _SettingFlags(SETTINGS.values())]
AdjustableSettings = Annotated[Values, _SettingFlags(_ADJUSTABLE)]
WordSettings = Annotated[Values, _SettingFlags(_OF_WORDS)]
ScratchSettings = Annotated[Values, _SettingFlags([_SCRATCH_KIND, *_OF_WORDS])]
FileFlags = Annotated[Values, _FileFlags(FILE_OPTIONS.values())]
WorkerFlags = Annotated[Values, _Flags(WORKER_OPTIONS.values())]
TeacherFlags = Annotated[Values, _Flags(_OF_TEACHER)]
AnswerFlags = Annotated[Values, _Flags([WORKER_OPTIONS["top"], WORKER_OPTIONS["min_confidence"]])]
