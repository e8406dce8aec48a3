"""A Python function as the teacher."""

import asyncio
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Callable

from bayestream.errors import InvalidInput
from bayestream.teacher.replies import Choices, Failure, Reply, with_parts
from bayestream.text.documents import Document

Labeller = Callable[[str, list[str]], object]


def _imported(name: str) -> object:
    if ":" not in name:
        raise InvalidInput(f"--function takes MODULE:NAME, such as rules:label, not {name!r}")
    sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # The module's own code may raise anything.
        raise InvalidInput(f"cannot load {name}: {type(error).__name__}: {error}") from None


class Function:
    def __init__(self, function: Labeller | str | None) -> None:
        found = _imported(function) if isinstance(function, str) else function
        if not callable(found):
            raise InvalidInput(f"{function} is not a function")
        self._function = found
        self.name = f"{found.__module__}:{getattr(found, '__qualname__', '')}"

    def __call__(self, document: Document, choices: Choices) -> Reply:
        try:
            said = self._function(with_parts(document, document.text), list(choices.labels))
            return choices.reply(asyncio.run(said) if inspect.iscoroutine(said) else said)
        except (Exception, SystemExit) as error:
            # Its message may quote the text, so only its place is told.
            called = traceback.extract_tb(error.__traceback__)[1:]
            place = (
                f"in {called[0].filename}, line {called[0].lineno}"
                if called
                else "when called as NAME(text, labels)"
            )
            raise Failure(f"the function raised {type(error).__name__} {place}") from None
