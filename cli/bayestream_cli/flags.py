"""Flags that several commands share."""

import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from typer import Context, Option

from bayestream import InvalidInput, open_model
from bayestream.files import FORMATS
from bayestream.results import Label
from bayestream_cli.prompts import choose

TOP = 5
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}

Url = Annotated[
    str | None,
    Option(envvar="BAYESTREAM_URL", help="Redis to use. Unset: the embedded server."),
]
Models = Annotated[
    list[str] | None,
    Option("--model", "-m", envvar="BAYESTREAM_MODEL", help="Repeat for several."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only show what it would do.")]
Top = Annotated[int, Option(min=0, help="How many labels get a probability; 0 for all.")]
MinConfidence = Annotated[
    float | None, Option(min=0, max=1, help="Decline to answer below this probability.")
]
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


@dataclass
class Target:
    """The model that a command is about."""

    url: Url = None
    model: Annotated[
        str, Option("--model", "-m", envvar="BAYESTREAM_MODEL", help="The model's name.")
    ] = "default"

    def __post_init__(self) -> None:
        self.client = open_model(self.model, url=self.url)


def _about_files(*names: str, **options: Any) -> Any:
    return Option(*names, rich_help_panel="Reading files", **options)


@dataclass
class FileFlags:
    text_column: Annotated[str | None, _about_files(help="By name, or by number from 1.")] = None
    label_column: Annotated[str | None, _about_files(help="By name, or by number from 1.")] = None
    id_column: Annotated[str | None, _about_files(help="Take each row's id from it.")] = None
    id_prefix: Annotated[
        str, _about_files(metavar="TEXT", help="Put it before each id, to keep two exports apart.")
    ] = ""
    label: Annotated[
        list[str] | None, _about_files(help="The label of every text. Repeat for a set.")
    ] = None
    label_separator: Annotated[
        str | None, _about_files(metavar="TEXT", help="What joins the labels in one cell.")
    ] = None
    label_level: Annotated[
        int | None, _about_files(help="Which folders name the labels: 0 the path, 1 those in it.")
    ] = None
    file_format: Annotated[
        str | None, _about_files(metavar="FORMAT", help=f"One of {', '.join(FORMATS)}.")
    ] = None
    encoding: Annotated[str, _about_files(help="Such as cp1252 or utf-16.")] = "utf-8"
    no_header: Annotated[bool, _about_files("--no-header", help="The first row is data.")] = False
    delimiter: Annotated[str | None, _about_files(help="One character, or `tab`.")] = None
    quotes: Annotated[bool | None, _about_files(help="Whether quotes enclose fields.")] = None
    sheet: Annotated[str | None, _about_files(help="The sheet of a workbook.")] = None
    rows_at: Annotated[str | None, _about_files(help="The rows' dotted path in JSON.")] = None

    def options(self) -> dict[str, Any]:
        options = vars(self) | {"ask": choose if sys.stdin.isatty() else None}
        options["format"] = options.pop("file_format")
        return options | {"label": self.given_label()}

    def given_label(self) -> Label | None:
        return one_or_set(self.label) if self.label else None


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


def moment(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhd])", text):
            return datetime.now().astimezone() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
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
    """Show typer the fields of each dataclass parameter as options of the command itself."""
    hints = get_type_hints(command)
    groups = {name: hint for name, hint in hints.items() if hasattr(hint, "__dataclass_fields__")}
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        members = (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
        parameters += [member.replace(kind=member.KEYWORD_ONLY) for member in members]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field: values.pop(field) for field in group.__dataclass_fields__}
            )
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
