"""Hearing which keys change, at a cost that does not depend on how many there are.

Redis tells that to a connection with CLIENT TRACKING, and needs no setting for it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import exceptions

from bayestream.connection.failures import REDIS_ERRORS
from bayestream.connection.server import Server

_CHANNEL = "__redis__:invalidate"
_MOST_AT_ONCE = 1000  # messages
_PROOF_SECONDS = 2.0
_LONGEST_SILENCE = 10.0
_TURN_SECONDS = 0.005  # between looks at several nodes


class Missed(Exception):
    """Keys may have changed unheard. Listen afresh, and look at them all."""


class _Subscription:
    def __init__(self, node: Any) -> None:
        self._node = node  # Sentinel's connections need their pool to live.
        pool = node.connection_pool
        self.connection = pool.connection_class(**pool.connection_kwargs)
        self._unanswered_since: float | None = None

    def start(self, prefix: str) -> None:
        own = self._call("CLIENT", "ID")
        self._call("CLIENT", "TRACKING", "ON", "REDIRECT", own, "BCAST", "PREFIX", prefix)
        self._call("SUBSCRIBE", _CHANNEL)

    def _call(self, *command: Any) -> Any:
        self.connection.send_command(*command, check_health=False)
        return self.connection.read_response()

    def prove(self) -> None:
        """A connection that is cut on the way looks like a quiet one."""
        if self._unanswered_since is None:
            self._unanswered_since = time.monotonic()
            self.connection.send_command("PING", check_health=False)
        elif time.monotonic() - self._unanswered_since > _LONGEST_SILENCE:
            raise exceptions.TimeoutError("No reply to PING")

    def read(self, wait: float) -> set[bytes]:
        keys: set[bytes] = set()
        for number in range(_MOST_AT_ONCE):
            if not self.connection.can_read(0 if number else wait):
                break
            kind, *_, content = self.connection.read_response()
            self._unanswered_since = None
            if content is None:  # The database was flushed.
                raise Missed
            if kind == b"message":
                keys.update(content)
        return keys


class KeyChanges:
    def __init__(self, server: Server, subscriptions: list[_Subscription]) -> None:
        self._server = server
        self._subscriptions = subscriptions
        self._shards = server.shards()
        self._next_proof = time.monotonic() + _PROOF_SECONDS

    def wait(self, seconds: float) -> set[bytes]:
        """The keys that have changed, in any database. It may return early, with none."""
        if time.monotonic() >= self._next_proof:
            self._prove()
        if len(self._subscriptions) == 1:
            return self._subscriptions[0].read(seconds)
        keys = {key for each in self._subscriptions for key in each.read(0)}
        if not keys:
            time.sleep(_TURN_SECONDS)
        return keys

    def _prove(self) -> None:
        self._next_proof = time.monotonic() + _PROOF_SECONDS
        for each in self._subscriptions:
            each.prove()
        if self._server.shards() != self._shards:
            raise Missed


@contextmanager
def key_changes(server: Server, prefix: str) -> Iterator[KeyChanges]:
    """Of the keys that start so, on every node that takes writes."""
    subscriptions: list[_Subscription] = []
    try:
        changes = KeyChanges(server, subscriptions)
        for node in server.primaries():
            subscriptions.append(_Subscription(node))
            subscriptions[-1].start(prefix)
        yield changes
    except REDIS_ERRORS as error:
        raise server.translate(error) from None
    finally:
        for each in subscriptions:
            each.connection.disconnect()
