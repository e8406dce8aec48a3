"""Each model has threads of its own, so that requests which wait for one model hold up no other."""

import asyncio
import math
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread

Result = TypeVar("Result")

_THREADS = 16
_THREADS_FOR_LONG_JOBS = 2  # Those run one at a time, and may wait minutes for their turn.

_lanes: WeakValueDictionary[tuple[str, bool], asyncio.Semaphore] = WeakValueDictionary()


async def in_lane(model: str, job: Callable[[], Result], is_long: bool = False) -> Result:
    """The model's name is empty for a request that is about none."""
    width = _THREADS_FOR_LONG_JOBS if is_long else _THREADS
    async with _lanes.setdefault((model, is_long), asyncio.Semaphore(width)):
        return await to_thread.run_sync(job, limiter=CapacityLimiter(math.inf))
