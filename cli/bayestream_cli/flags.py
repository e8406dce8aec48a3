"""Flags that several commands share."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from typer import Option

from bayestream import InvalidInput, Model
from bayestream.connection.server import Server
from bayestream.files.options import Labels, ReadOptions
from bayestream.files.text_file import TextFile
from bayestream.model.stop_words import ENGLISH
from bayestream.store.store import Store

Url = Annotated[
    str | None,
    Option(envvar="BAYESTREAM_URL", help="Redis to use. Unset: the embedded server."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Top = Annotated[int, Option(min=0, help="How many labels get a probability; 0 for all.")]
MinConfidence = Annotated[
    float | None, Option(min=0, max=1, help="Decline to answer below this probability.")
]
KeepCase = Annotated[bool, Option("--keep-case", help="Tell upper case from lower.")]
TokenPattern = Annotated[
    str | None, Option(metavar="REGEX", help="Keep only the words that match this in full.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the result, as PNG or SVG.")]


@dataclass
class Target:
    """The model that a command is about."""

    url: Url = None
    model: Annotated[
        str, Option("--model", "-m", envvar="BAYESTREAM_MODEL", help="The model's name.")
    ] = "default"

    def __post_init__(self) -> None:
        self.store = Store(Server(self.url), self.model)
        self.client = Model(self.store)


def _about_files(*names: str, **options: Any) -> Any:
    return Option(*names, rich_help_panel="Reading files", **options)


@dataclass
class FileFlags:
    text_column: Annotated[str | None, _about_files(help="By name, or by number from 1.")] = None
    label_column: Annotated[str | None, _about_files(help="By name, or by number from 1.")] = None
    id_column: Annotated[str | None, _about_files(help="Take each row's id from it.")] = None
    label: Annotated[str | None, _about_files(help="The label of every text.")] = None
    encoding: Annotated[str, _about_files(help="Such as cp1252 or utf-16.")] = "utf-8"
    no_header: Annotated[bool, _about_files("--no-header", help="The first row is data.")] = False
    delimiter: Annotated[str | None, _about_files(help="One character, or `tab`.")] = None
    quotes: Annotated[bool | None, _about_files(help="Whether quotes enclose fields.")] = None
    sheet: Annotated[str | None, _about_files(help="The sheet of a workbook.")] = None

    def options(self, labels: Labels = Labels.REQUIRED) -> ReadOptions:
        delimiter = "\t" if self.delimiter in ("tab", "\\t") else self.delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise InvalidInput("--delimiter takes one character, or `tab`")
        return replace(ReadOptions(**vars(self)), delimiter=delimiter, labels=labels)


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


def read_stop_words(source: str) -> tuple[str, ...]:
    """`english`, or a file of words between spaces, commas or line ends."""
    if source.lower() == "english":
        return ENGLISH
    try:
        lines = list(TextFile(Path(source), source, "utf-8").lines())
    except (OSError, EOFError) as error:
        raise InvalidInput(f"--stop-words takes `english` or a file: {error}") from None
    except InvalidInput:
        raise InvalidInput(f"{source} is not UTF-8 text: save the stop words as UTF-8") from None
    text = " ".join(line for line in lines if not line.startswith("#"))
    words = {word.strip('"') for word in re.split(r"[\s,;]+", text)} - {""}
    if not words:
        raise InvalidInput(f"{source} holds no stop words")
    return tuple(sorted(words))
