"""A server's connections on redis.asyncio, with redis-py's errors translated at this edge."""

import asyncio
from typing import Any

from bayestream.connection.failures import REDIS_ERRORS
from bayestream.connection.server import Server
from bayestream.connection.urls import make_async_client
from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import problem
from bayestream.stream.producer import Command

_MOST_AT_ONCE = 16


class Link:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._client: Any = None
        self._is_up = self._is_closed = False
        self._starting = asyncio.Lock()
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)
        self._outage: Unreachable | None = None  # the latest

    async def _connect(self) -> Any:
        if not (self._is_up or self._is_closed):
            async with self._starting:
                if not self._is_up:
                    url = await asyncio.to_thread(self._server.url)  # Starts the embedded server.
                    if self._client is None:
                        self._client = await asyncio.to_thread(make_async_client, url)
                    self._is_up = True
        if self._is_closed:
            raise BayestreamError(problem("model_closed"))
        return self._client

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
            self._is_up = False
            self._outage = failure
        raise failure

    async def queued(self, command: Command) -> Any:
        """For a command that does not block: any number of them share a few connections."""
        earlier = self._outage
        async with self._places:
            # Or each in the queue would sit through a timeout of its own.
            if self._outage and self._outage is not earlier and not self._is_up:
                raise Unreachable(self._outage.problem)
            return await self.call(command)

    async def close(self) -> None:
        self._is_closed = True
        if self._client is not None:
            group = getattr(
                getattr(self._client, "connection_pool", None), "sentinel_manager", None
            )
            for client in (self._client, *(group.sentinels if group else ())):
                await client.aclose()
