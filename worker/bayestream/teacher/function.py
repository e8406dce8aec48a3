"""A Python function as the teacher."""

import asyncio
import inspect
import os
import pkgutil
import sys
import traceback

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.teacher.options import Labeller
from bayestream.teacher.replies import Choices, Failure, Reply, with_parts
from bayestream.text.documents import Document


def _imported(name: str) -> object:
    if ":" not in name:
        raise InvalidInput(problem("invalid_function.name", name=name))
    sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # The module's own code may raise anything.
        kind = type(error).__name__
        raise InvalidInput(
            problem("invalid_function.import", name=name, error=kind, cause=error)
        ) from None


class Function:
    def __init__(self, function: Labeller | str | None) -> None:
        found = _imported(function) if isinstance(function, str) else function
        if not callable(found):
            raise InvalidInput(problem("invalid_function.not_callable", name=str(function)))
        self._function = found
        self.name = f"{found.__module__}:{getattr(found, '__qualname__', '')}"

    def __call__(self, document: Document, choices: Choices) -> Reply:
        try:
            said = self._function(with_parts(document, document.text), list(choices.labels))
            return choices.reply(asyncio.run(said) if inspect.iscoroutine(said) else said)
        except (Exception, SystemExit) as error:
            raise Failure(_raised(error)) from None


def _raised(error: BaseException) -> Problem:
    """Its message may quote the text, so only its place is told."""
    kind = type(error).__name__
    if called := traceback.extract_tb(error.__traceback__)[1:]:
        return problem(
            "function_failed", error=kind, file=called[0].filename, line=called[0].lineno
        )
    return problem("function_failed.call", error=kind)
