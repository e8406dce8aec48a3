"""Blocking methods as coroutines and async iterators, with their signatures."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from functools import partial, wraps
from itertools import islice
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

from bayestream import client
from bayestream.files.options import Row
from bayestream.results import Problem

if TYPE_CHECKING:
    from bayestream.operations import reading

Given = ParamSpec("Given")
Result = TypeVar("Result")
Returned = TypeVar("Returned", covariant=True)

_ITEMS_AT_ONCE = 200


class _Wrapper(Protocol):
    _blocking: client.Model


class _Method(Protocol[Given, Returned]):
    """Unlike `Concatenate`, it also fits a method that takes any keywords."""

    def __call__(
        _, /, self: client.Model, *args: Given.args, **options: Given.kwargs
    ) -> Returned: ...


def in_thread(
    method: _Method[Given, Result],
) -> Callable[Concatenate[_Wrapper, Given], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def run(self: _Wrapper, /, *args: Given.args, **options: Given.kwargs) -> Result:
        return await asyncio.to_thread(partial(method, self._blocking, *args, **options))

    return run


async def _iterate(start: Callable[[], Iterable[Result]], at_once: int) -> AsyncIterator[Result]:
    items = await asyncio.to_thread(lambda: iter(start()))
    while some := await asyncio.to_thread(lambda: list(islice(items, at_once))):
        for item in some:
            yield item


def iterated_in_thread(
    method: _Method[Given, Iterable[Result]],
) -> Callable[Concatenate[_Wrapper, Given], AsyncIterator[Result]]:
    @wraps(method)
    def run(self: _Wrapper, /, *args: Given.args, **options: Given.kwargs) -> AsyncIterator[Result]:
        return _iterate(partial(method, self._blocking, *args, **options), _ITEMS_AT_ONCE)

    return run


class AsyncFileRows:
    """Iterate once. What was read, and the warnings, are complete after that."""

    def __init__(self, start: Callable[[], "reading.FileRows"]) -> None:
        self._start = start
        self.read: list[str] = []
        self.warnings: list[str] = []
        self.problems: list[Problem] = []

    async def batches(self) -> AsyncIterator[list[Row]]:
        rows = await asyncio.to_thread(self._start)
        async for batch in _iterate(rows.batches, 1):
            yield batch
        self.read = rows.read
        self.warnings = rows.warnings
        self.problems = rows.problems

    async def __aiter__(self) -> AsyncIterator[Row]:
        async for batch in self.batches():
            for row in batch:
                yield row
