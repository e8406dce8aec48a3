"""Fifty predictions, or looks at a token, cost little more than one, so concurrent ones share."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from bayestream import InvalidInput

_MOST_GATHERED = 256

Result = TypeVar("Result")
Job = Callable[[list[Any]], list[Result]]


def _outcomes(job: Job[Result], messages: list[Any]) -> list[Result | Exception]:
    """One caller's bad message fails no other's."""
    try:
        return [*job(messages)]
    except Exception as error:
        if len(messages) == 1 or not isinstance(error, InvalidInput):
            return [error] * len(messages)
    half = len(messages) // 2
    return _outcomes(job, messages[:half]) + _outcomes(job, messages[half:])


class Gatherer(Generic[Result]):
    """No one waits for a timer: a batch is whatever came while the last one ran."""

    def __init__(self, job: Job[Result]) -> None:
        self._job = job
        self._waiting: list[tuple[Any, asyncio.Future[Result]]] = []
        self._task: asyncio.Task[None] | None = None

    def ask(self, message: Any) -> asyncio.Future[Result]:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((message, answer))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())
        return answer

    async def _take_batch(self) -> list[tuple[Any, asyncio.Future[Result]]]:
        seen = 0
        while seen < len(self._waiting) < _MOST_GATHERED:
            seen = len(self._waiting)
            for _ in range(3):  # Turns of the loop that a request needs, from its socket to here.
                await asyncio.sleep(0)
        batch, self._waiting = self._waiting[:_MOST_GATHERED], self._waiting[_MOST_GATHERED:]
        return batch

    async def _run(self) -> None:
        while batch := await self._take_batch():
            outcomes = await asyncio.to_thread(_outcomes, self._job, [m for m, _ in batch])
            for (_, answer), outcome in zip(batch, outcomes, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)
