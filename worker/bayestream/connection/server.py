"""A connection to Redis, with redis-py's errors translated at this edge."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import orjson
import redis
from redis import exceptions

from bayestream.connection.embedded import Embedded
from bayestream.connection.urls import make_client, without_password
from bayestream.errors import BayestreamError, Unreachable

_OUTAGES = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.ClusterError,
    exceptions.TryAgainError,
    exceptions.AskError,
    exceptions.RedisClusterException,
)
_PASSING_REFUSALS = ("BUSY ", "NOREPLICAS", "MISCONF", "MASTERDOWN", "READONLY", "UNBLOCKED")


class NoGroup(BayestreamError):
    """The input stream, or its consumer group, is gone."""


class OutOfMemory(BayestreamError):
    """Redis is at maxmemory."""


@cache
def _script(name: str) -> tuple[str, bytes]:
    source = (Path(__file__).parents[1] / "store" / "lua" / f"{name}.lua").read_bytes()
    return hashlib.sha1(source, usedforsecurity=False).hexdigest(), source


class Server:
    def __init__(self, url: str | None = None, *, home: Path | None = None) -> None:
        """Connects on first use. With no URL and no BAYESTREAM_URL, or a `home`, it is embedded."""
        url = None if home else url or os.environ.get("BAYESTREAM_URL")
        self.embedded = None if url else Embedded(home)
        self._url = url or ""
        self._client: Any = None
        self._connecting = threading.Lock()

    @property
    def address(self) -> str:
        return self.embedded.url if self.embedded else without_password(self._url)

    def _connect(self) -> Any:
        with self._connecting:
            if self._client is None:
                if self.embedded:
                    self.embedded.ensure_running()
                self._client = make_client(self.embedded.url if self.embedded else self._url)
            return self._client

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except exceptions.NoScriptError:
            raise
        except (exceptions.RedisError, exceptions.RedisClusterException) as error:
            raise self._translate(error) from None

    def call(self, *command: Any, **options: Any) -> Any:
        with self._translating():
            return (self._client or self._connect()).execute_command(*command, **options)

    def run(self, script: str, keys: Sequence[str], plan: dict[str, Any], *values: Any) -> Any:
        """Run lua/SCRIPT.lua. Its first argument is the plan, as JSON."""
        return self.start(script, keys, plan, *values)()

    def start(
        self, script: str, keys: Sequence[str], plan: dict[str, Any], *values: Any
    ) -> Callable[[], Any]:
        """Like `run`, but Redis works on while we do. Call the result, once, for the reply."""
        digest, source = _script(script)
        arguments = (len(keys), *keys, orjson.dumps(plan), *values)
        if self._is_cluster():  # Its client follows redirections, which needs the whole exchange.
            receive: Callable[[], Any] = partial(self.call, "EVALSHA", digest, *arguments)
        else:
            receive = self._send("EVALSHA", digest, *arguments)

        def reply() -> Any:
            try:
                return receive()
            except exceptions.NoScriptError:
                return self.call("EVAL", source, *arguments)

        return reply

    def _send(self, *command: Any) -> Callable[[], Any]:
        pool = self._connect().connection_pool
        with self._translating():
            connection = pool.get_connection()
            connection.send_command(*command)

        def receive() -> Any:
            try:
                with self._translating():
                    return connection.read_response()
            finally:
                pool.release(connection)

        return receive

    def _translate(self, error: Exception) -> BayestreamError:
        text = str(error)
        if "NOGROUP" in text or "UNBLOCKED the " in text:
            return NoGroup(text)
        if isinstance(error, _OUTAGES) or any(code in text for code in _PASSING_REFUSALS):
            # The next call starts afresh: it asks Sentinel or Cluster, or restarts the server.
            self._client = None
            refused = isinstance(error, exceptions.AuthenticationError)
            remedy = "the user and password" if refused else "the URL, and that the server is up"
            return Unreachable(
                f"cannot use Redis at {self.address}: {text.rstrip('.')}. Check {remedy}."
            )
        if "maxmemory" in text:
            return OutOfMemory("Redis is at maxmemory: raise it, or shrink or drop a model")
        if isinstance(error, exceptions.NoPermissionError) or "NOPERM" in text:
            return BayestreamError(f"Redis refused: {text}. docs/operations.md lists the rights.")
        return BayestreamError(f"Redis refused: {text}")

    def _is_cluster(self) -> bool:
        with self._translating():
            return isinstance(self._client or self._connect(), redis.RedisCluster)

    def same_slot(self, key: str, other: str) -> bool:
        return not self._is_cluster() or self._client.keyslot(key) == self._client.keyslot(other)

    def info(self, key: str) -> dict[str, Any]:
        """INFO of the server that holds this key."""
        node = {"target_nodes": self._client.get_node_from_key(key)} if self._is_cluster() else {}
        return dict(self.call("INFO", **node))

    def keys_matching(self, pattern: str) -> list[str]:
        found: set[bytes] = set()
        for node in self._client.get_primaries() if self._is_cluster() else [None]:
            options = {"target_nodes": node} if node else {}
            cursor = None
            while cursor != 0:
                cursor, keys = self.call(
                    "SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1000, **options
                )
                cursor = cursor[node.name] if node else cursor
                found.update(keys)
        return sorted(key.decode(errors="replace") for key in found)

    def pages(self, key: str, size: int = 500) -> Iterator[dict[bytes, bytes]]:
        """A hash in small pieces, so that Redis is never held. A field may come twice."""
        cursor = None
        while cursor != 0:
            cursor, page = self.call("HSCAN", key, cursor or 0, "COUNT", size)
            if page:
                yield page

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None
        if self.embedded:
            self.embedded.leave()
