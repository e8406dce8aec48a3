"""How the catalogue writes a problem, and how its values are filled in."""

import shlex
from string import Formatter
from typing import Any, NamedTuple

from bayestream.problems.commands import flag, model_option
from bayestream.wording import counted


class Wording(NamedTuple):
    """A remedy follows the sentence at once, so it starts with its own punctuation.

    A remedy that is the same everywhere is part of the sentence.
    """

    sentence: str
    cli: str = ""  # the remedy in a terminal, a log or a program
    page: str = ""  # the remedy by the page's own controls
    controls: tuple[str, ...] = ()  # the options of an upload that the page's remedy names


class Template(Formatter):
    """`str.format`, with these formats besides.

    {count:counted row}  1 row, or 2,000 rows
    {names:listed}       a, b
    {names:quoted}       'a', 'b'
    {share:percent}      90%, or 99.5%
    {name:shell}         as one word of a command
    {setting:flag}       the flag of that option
    {model:-m}           what names the model in a command, after a space; nothing for `default`

    A value that is itself a problem gives its own message, and None gives nothing.
    """

    def __init__(self, message_key: str) -> None:
        self._message_key = message_key

    def format_field(self, value: Any, format_spec: str) -> str:
        if value is None:
            return ""
        if isinstance(value, dict) and self._message_key in value:
            return str(value[self._message_key])
        match format_spec.partition(" "):
            case "counted", _, noun:
                return counted(value, noun)
            case "listed", _, _:
                return ", ".join(map(str, value))
            case "quoted", _, _:
                return ", ".join(map(repr, value))
            case "percent", _, _:
                return f"{value * 100:g}%"
            case "shell", _, _:
                return shlex.quote(value)
            case "flag", _, _:
                return flag(value)
            case "-m", _, _:
                return model_option(value)
        return format(value, format_spec)
