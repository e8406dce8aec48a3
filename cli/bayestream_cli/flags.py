"""Flags that several commands share."""

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Context, Option

from bayestream import InvalidInput, open_model
from bayestream.results import Label

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}

Url = Annotated[
    str | None,
    Option(envvar="BAYESTREAM_URL", help="Redis to use. Unset: the embedded server."),
]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        "-m",
        envvar="BAYESTREAM_MODEL",
        help="A name, or a pattern such as 'shop-*'. Repeat for several.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only show what it would do.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the result, as PNG or SVG.")]
By = Annotated[str | None, Option(metavar="WHO", help="Who or what gives the label.")]
MoreLabels = Annotated[
    list[str] | None, Option("--label", help="A further label, for a set. Repeat for several.")
]
Since = Annotated[
    str | None, Option(metavar="TIME", help="ISO 8601, or 15m, 2h or 7d for so long ago.")
]
Until = Annotated[str | None, Option(metavar="TIME", help="End of the stretch.")]
With = Annotated[
    list[str] | None,
    Option("--with", metavar="NAME=VALUE", help="A field or an attribute of the message."),
]


class FlagGroup(ABC):
    """Several flags, which a command takes as the one parameter that is annotated with this."""

    @abstractmethod
    def parameters(self) -> list[inspect.Parameter]: ...

    @abstractmethod
    def value(self, given: Mapping[str, Any]) -> Any: ...


@dataclass
class _ChosenModel:
    """The model that a command is about."""

    url: Url = None
    model: Annotated[
        str, Option("--model", "-m", envvar="BAYESTREAM_MODEL", help="The model's name.")
    ] = "default"

    def __post_init__(self) -> None:
        self.client = open_model(self.model, url=self.url)


class _TargetFlags(FlagGroup):
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(_ChosenModel).parameters.values())

    def value(self, given: Mapping[str, Any]) -> _ChosenModel:
        return _ChosenModel(**given)


Target = Annotated[_ChosenModel, _TargetFlags()]


def one_or_set(labels: list[str]) -> Label:
    """A blank one says that none applies."""
    return labels[0] if len(labels) == 1 and labels[0].strip() else [*filter(str.strip, labels)]


def assignments(flag: str, given: list[str] | None) -> list[tuple[str, str]]:
    """Each is NAME=VALUE."""
    pairs = [each.partition("=") for each in given or ()]
    for name, sign, _ in pairs:
        if not (name and sign):
            raise InvalidInput(f"{flag} takes NAME=VALUE, not {name + sign!r}")
    return [(name, value) for name, _, value in pairs]


def message_fields(given: list[str] | None) -> dict[str, Any]:
    """A name that comes twice has a list."""
    values: dict[str, list[str]] = {}
    for name, value in assignments("--with", given):
        values.setdefault(name, []).append(value)
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def parse_time(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhd])", text):
            return datetime.now().astimezone() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        time = datetime.fromisoformat(text)
        return time if time.tzinfo else time.astimezone()
    except (ValueError, OverflowError, OSError):  # Windows has no local time before 1970.
        raise InvalidInput(
            f"cannot read the time {text!r}: write 2026-05-01T14:30, or an age such as 15m, 2h, 7d"
        ) from None


def refuse_flags_before_subcommand(context: Context) -> None:
    sources = (context.get_parameter_source(name) for name in context.params)
    if any(source and source.name == "COMMANDLINE" for source in sources):
        raise InvalidInput(
            f"put the flags after `{context.info_name} {context.invoked_subcommand}`"
        )


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the flags of each group as options of the command itself."""
    groups = {}
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        members = [parameter]
        for group in get_args(parameter.annotation):
            if isinstance(group, FlagGroup):
                members = group.parameters()
                groups[name] = group, [member.name for member in members]
        parameters += [member.replace(kind=member.KEYWORD_ONLY) for member in members]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, (group, members) in groups.items():
            values[name] = group.value({member: values.pop(member) for member in members})
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
