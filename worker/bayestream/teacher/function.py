"""A Python function as the teacher."""

import asyncio
import inspect
import os
import pkgutil
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from queue import Empty, SimpleQueue
from uuid import uuid4

from msgspec.structs import replace

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.teacher.options import Labeller
from bayestream.teacher.replies import Choices, Failure, Reply, usable, with_parts
from bayestream.text.documents import Document

_GRACE_SECONDS = 0.1  # So that a coroutine is cancelled only after its call has been given up.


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


class _Runner:
    """A thread that the process does not wait for at its exit, as it does for an executor's."""

    def __init__(self) -> None:
        self._work = SimpleQueue[tuple[Callable[[], Reply], Future[Reply]] | None]()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        for call, future in iter(self._work.get, None):
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    def submit(self, call: Callable[[], Reply]) -> Future[Reply]:
        future = Future[Reply]()
        self._work.put((call, future))
        return future

    def close(self) -> None:
        self._work.put(None)


class Function:
    def __init__(self, function: Labeller | str | None, timeout: float) -> None:
        found = _imported(function) if isinstance(function, str) else function
        if not callable(found):
            raise InvalidInput(problem("invalid_function.not_callable", name=str(function)))
        self._function, self._timeout = found, timeout
        # They are used again, since a function may keep a connection that is tied to its thread.
        self._idle = SimpleQueue[_Runner]()
        self.name = f"{found.__module__}:{getattr(found, '__qualname__', '')}"

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def __call__(self, document: Document, choices: Choices) -> Reply:
        try:
            runner = self._idle.get_nowait()
        except Empty:
            runner = _Runner()
        future = runner.submit(partial(self._reply, document, choices))
        if not wait([future], self._timeout).done:
            runner.close()  # Nothing can stop a thread, so it is left to finish by itself.
            raise Failure(problem("function_timeout"))
        self._idle.put(runner)
        return usable(future.result())

    def ask_afresh(self, document: Document, choices: Choices) -> Reply:
        return self(replace(document, text=f"{document.text}\n\n{uuid4().hex[:8]}"), choices)

    def _reply(self, document: Document, choices: Choices) -> Reply:
        try:
            said = self._function(with_parts(document, document.text), list(choices.labels))
            if inspect.iscoroutine(said):
                said = asyncio.run(asyncio.wait_for(said, self._timeout + _GRACE_SECONDS))
            return choices.reply(said)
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
