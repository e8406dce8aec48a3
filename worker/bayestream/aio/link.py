"""A server's connections on redis.asyncio, with redis-py's errors translated at this edge."""

import asyncio
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from bayestream.connection.failures import REDIS_ERRORS
from bayestream.connection.server import Server
from bayestream.connection.urls import make_async_client
from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import problem
from bayestream.stream.producer import Command

_MOST_AT_ONCE = 16


class _LoopClient:
    """The connections that the models of one event loop share, to one server."""

    def __init__(self) -> None:
        self.client: Any = None
        self.is_up = False
        self.starting = asyncio.Lock()
        self.places = asyncio.Semaphore(_MOST_AT_ONCE)
        self.outage: Unreachable | None = None  # the latest
        self.links: WeakSet[Link] = WeakSet()

    async def close(self) -> None:
        client, self.client, self.is_up = self.client, None, False
        if client is not None:
            group = getattr(getattr(client, "connection_pool", None), "sentinel_manager", None)
            for each in (client, *(group.sentinels if group else ())):
                await each.aclose()


_clients: WeakValueDictionary[tuple[object, object], _LoopClient] = WeakValueDictionary()


class Link:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._is_closed = False
        place = (asyncio.get_running_loop(), server.shared)
        self._shared = _clients.setdefault(place, _LoopClient())
        self._shared.links.add(self)
        self._has_started = False

    async def _connect(self) -> Any:
        shared = self._shared
        if not ((shared.is_up and self._has_started) or self._is_closed):
            async with shared.starting:
                if not (shared.is_up and self._has_started):
                    # It starts the embedded server, and keeps that running for this model.
                    url = await asyncio.to_thread(self._server.url)
                    if shared.client is None:
                        shared.client = await asyncio.to_thread(make_async_client, url)
                    shared.is_up = self._has_started = True
        if self._is_closed:
            raise BayestreamError(problem("model_closed"))
        return shared.client

    async def call(self, command: Command) -> Any:
        client = await self._connect()
        task = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            return await client.execute_command(*command)
        except REDIS_ERRORS as error:
            failure = self._server.translate(error)
        finally:
            # redis-py writes through `wait_for`, which may swallow one before Python 3.12.
            if task.cancelling() > cancellations:
                raise asyncio.CancelledError
        if type(failure) is BayestreamError:
            cause = await asyncio.to_thread(self._server.diagnose)
            failure = cause or failure
        if isinstance(failure, Unreachable):
            self._shared.is_up = False
            self._shared.outage = failure
        raise failure

    async def queued(self, command: Command) -> Any:
        """For a command that does not block: any number of them share a few connections."""
        shared = self._shared
        earlier = shared.outage
        async with shared.places:
            # Or each in the queue would sit through a timeout of its own.
            if shared.outage and shared.outage is not earlier and not shared.is_up:
                raise Unreachable(shared.outage.problem)
            return await self.call(command)

    async def close(self) -> None:
        self._is_closed = True
        self._shared.links.discard(self)
        if not self._shared.links:
            await self._shared.close()
