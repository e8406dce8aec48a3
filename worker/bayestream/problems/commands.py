"""Commands and flags, as a user can paste them."""

import shlex
from collections.abc import Mapping
from typing import Any

# The options whose flag is not their name.
_SPELLINGS = {
    "fields": "field",
    "attributes": "attribute",
    "machines": "machine",
    "format": "file_format",
}


def flag(option: str) -> str:
    return "--" + _SPELLINGS.get(option, option).replace("_", "-")


def flags(options: Mapping[str, Any]) -> list[str]:
    """The words that give these values. A tuple repeats its flag, and an empty word clears."""
    words = []
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif value is None or value == ():
            words += [flag(name), ""]
        else:
            for each in value if isinstance(value, tuple) else [value]:
                words += [flag(name), str(each)]
    return words


def model_option(model: str) -> str:
    return "" if model == "default" else f" -m {shlex.quote(model)}"


def command(model: str, name: str, *words: str) -> str:
    return f"bayestream {name}{model_option(model)} {shlex.join(words)}".rstrip()


def undo_burst(model: str, burst: int) -> str:
    return command(model, "undo", "--burst", str(burst))
