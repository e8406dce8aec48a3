"""Hearing which keys change, at a cost that does not depend on how many there are.

Redis tells that to a connection with CLIENT TRACKING, and needs no setting for it.
"""

import time
from typing import Any

from redis import exceptions

from bayestream.connection.failures import REDIS_ERRORS
from bayestream.connection.server import Server

_CHANNEL = "__redis__:invalidate"
_MOST_AT_ONCE = 1000  # messages
_PING_SECONDS, _LONGEST_SILENCE = 1.0, 3.0
_TURN_SECONDS = 0.005  # between looks at several nodes
_SILENCE = (exceptions.ConnectionError, exceptions.TimeoutError)


class _Flushed(Exception):
    """The database was emptied, and no key is named."""


class _Subscription:
    def __init__(self, node: Any) -> None:
        self._node = node  # Sentinel's connections need their pool to live.
        pool = node.connection_pool
        self.connection = pool.connection_class(**pool.connection_kwargs)
        self._heard_at = self._pinged_at = time.monotonic()

    def start(self, prefix: str) -> None:
        # Only this asks Sentinel for the address. A command would connect to the default one.
        self.connection.connect()
        own = self._call("CLIENT", "ID")
        self._call("CLIENT", "TRACKING", "ON", "REDIRECT", own, "BCAST", "PREFIX", prefix)
        self._call("SUBSCRIBE", _CHANNEL)

    def _call(self, *command: Any) -> Any:
        self.connection.send_command(*command, check_health=False)
        return self.connection.read_response()

    def _prove(self) -> None:
        """A connection that is cut on the way looks like a quiet one."""
        now = time.monotonic()
        if self._pinged_at > self._heard_at:
            if now - self._pinged_at > _LONGEST_SILENCE:
                raise exceptions.TimeoutError("No reply to PING")
        elif now - self._heard_at > _PING_SECONDS:
            self._pinged_at = now
            self.connection.send_command("PING", check_health=False)

    def read(self, wait: float) -> set[bytes]:
        keys: set[bytes] = set()
        for number in range(_MOST_AT_ONCE):
            if not self.connection.can_read(0 if number else wait):
                break
            kind, *_, content = self.connection.read_response()
            self._heard_at = time.monotonic()
            if content is None:
                raise _Flushed
            if kind == b"message":
                keys.update(content)
        self._prove()
        return keys


class KeyChanges:
    """Of the keys that start with a prefix, on every node that takes writes.

    One thread calls `wait`, and another `mend`, so that a node that hangs holds up no other.
    """

    def __init__(self, server: Server) -> None:
        self._server = server
        self._prefix = ""
        self._subscriptions: dict[str, _Subscription] = {}  # by node
        self._outdated: list[_Subscription] = []  # for the thread that reads them to close

    @property
    def is_listening(self) -> bool:
        return bool(self._subscriptions)

    def mend(self, prefix: str) -> bool:
        """Listen where it does not yet. True if keys may have changed unheard until now."""
        server = self._server
        nodes = server.primaries()
        for name in list(self._subscriptions):
            if name not in nodes or not prefix.startswith(self._prefix):
                self._end(name)
        if not self._subscriptions:
            self._prefix = prefix
        server.away.intersection_update(nodes)
        missing = sorted(nodes.keys() - self._subscriptions.keys(), key=server.away.__contains__)
        # It stops at the first, so that the caller hears of that before a dead one times out.
        return any(self._start(name, nodes[name]) for name in missing)

    def _start(self, name: str, node: Any) -> bool:
        subscription = _Subscription(node)
        try:
            subscription.start(self._prefix)
        except REDIS_ERRORS as error:
            subscription.connection.disconnect()
            if name and isinstance(error, _SILENCE):
                self._server.away.add(name)
                return False
            self._server.away.clear()  # Nobody will now find out when one is back.
            raise self._server.translate(error) from None
        self._server.away.discard(name)
        self._subscriptions[name] = subscription
        return True

    def _end(self, name: str) -> None:
        if subscription := self._subscriptions.pop(name, None):
            self._outdated.append(subscription)

    def wait(self, seconds: float) -> set[bytes]:
        """The keys that have changed, in any database. It may return early, with none."""
        while self._outdated:
            self._outdated.pop().connection.disconnect()
        subscriptions = dict(self._subscriptions)
        is_alone = len(subscriptions) == 1
        keys: set[bytes] = set()
        for name, subscription in subscriptions.items():
            try:
                keys |= subscription.read(seconds if is_alone else 0)
            except _Flushed:
                self._end(name)
            except REDIS_ERRORS:
                self._end(name)
                if name:
                    self._server.away.add(name)
        if not (keys or is_alone):
            time.sleep(_TURN_SECONDS)
        return keys

    def close(self) -> None:
        """Once both threads have ended."""
        for name in list(self._subscriptions):
            self._end(name)
        self.wait(0)
