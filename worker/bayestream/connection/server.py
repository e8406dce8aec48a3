"""A connection to Redis, with redis-py's errors translated at this edge."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NoReturn

import orjson
import redis
from redis import exceptions

from bayestream.connection import failures, safety, scripts
from bayestream.connection.clients import Hold, shared_client
from bayestream.connection.failures import (
    REDIS_ERRORS,
    WritesRefused,
)
from bayestream.connection.rewriting import rewrite
from bayestream.connection.urls import socket_timeout, without_password
from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import problem

# A pool needs a command's name before redis-py 5.3, and warns of one from then on.
_POOL_ARGUMENTS = ("EVALSHA",) if redis.VERSION[:2] < (5, 3) else ()


def _is_cluster(client: Any) -> bool:
    return isinstance(client, redis.RedisCluster)


def _packed(command: Sequence[Any]) -> bytes:
    """As Redis takes it. redis-py's own way is slow, above all for long values."""
    pieces = [b"*%d" % len(command)]
    for argument in command:
        data = argument if isinstance(argument, bytes) else str(argument).encode()
        pieces += (b"$%d" % len(data), data)
    pieces.append(b"")
    return b"\r\n".join(pieces)


def _node_of(cluster: Any, commands: Sequence[Sequence[Any]]) -> Any:
    """The client of the node that holds the first key of these commands."""
    for command in commands:
        with suppress(exceptions.RedisClusterException):  # It has no key.
            if (slot := cluster.determine_slot(*command)) is not None:
                return cluster.get_redis_connection(cluster.nodes_manager.get_node_from_slot(slot))
    return cluster.get_redis_connection(cluster.get_default_node())


class Server:
    """One user's hold on the connections, which the whole process shares."""

    def __init__(self, url: str | None = None, *, home: Path | None = None) -> None:
        """Connects on first use. With no URL and no BAYESTREAM_URL, or a `home`, it is embedded."""
        self.shared = shared_client(url, home)
        self.embedded = self.shared.embedded
        self._url = self.shared.url
        self.away: set[str] = set()  # a Cluster's nodes that do not answer, if anyone watches
        self._hold: Hold | None = None

    @property
    def address(self) -> str:
        return without_password(self._url)

    @cached_property
    def longest_block(self) -> float:
        """The longest BLOCK, in seconds, that ends well before the socket's timeout."""
        return min(socket_timeout(self._url) / 2, 5.0)

    def url(self) -> str:
        """For another client, so with its password. Starts the embedded server if need be."""
        self._hold = self.shared.hold()
        self.shared.start_server()
        return self._url

    def _connect(self) -> Any:
        if not self._hold or (client := self.shared.client) is None:
            self._hold = self.shared.hold()
            client = self.shared.connect()
        return client

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except exceptions.NoScriptError:
            raise
        except REDIS_ERRORS as error:
            translated = self.translate(error)
            if translated.problem["code"] == "redis_refused":  # The kind of server may explain it.
                translated = self.diagnose() or translated
            raise translated from None
        except BaseException:
            # After an interrupt, redis-py may have pooled a connection whose reply is unread.
            self.shared.start_afresh()
            raise

    def translate(self, error: Exception) -> BayestreamError:
        """Our error for one of redis-py's, plain or asyncio. It does not ask the server."""
        expects_cluster = self._url.partition("://")[0].lower().endswith("+cluster")
        translated = failures.translate(error, self.address, expects_cluster)
        if isinstance(translated, Unreachable):
            if not isinstance(error, exceptions.TryAgainError):  # Only one slot is on the move.
                self.shared.start_afresh()
            if self.embedded and self.embedded.has_failed_to_write():
                return WritesRefused(problem("disk_failing.embedded", folder=self.embedded.home))
        return translated

    def _facts(self) -> dict[bytes, Any]:
        facts: dict[bytes, Any] = {}
        with suppress(*REDIS_ERRORS):
            client = self._connect()
            node = {"target_nodes": client.get_default_node()} if _is_cluster(client) else {}
            try:  # Unlike INFO, it needs no right.
                reply = client.execute_command("HELLO", 2, **node)
                facts = dict(zip(reply[::2], reply[1::2], strict=True))
                if not facts.get(b"version", b"").startswith(b"6."):  # An emulator gives its own.
                    facts.pop(b"version", None)
            except exceptions.ResponseError:  # It came with Redis 6.
                version = client.execute_command("INFO", **node).get("redis_version")
                facts = {b"version": str(version).encode()}
        return facts

    def diagnose(self) -> BayestreamError | None:
        """Ask the server whether it is of a kind that can never work."""
        facts = self._facts()
        if facts.get(b"mode") == b"sentinel":
            return Unreachable(problem("wrong_url_scheme.sentinel", address=self.address))
        too_old = safety.too_old(facts.get(b"version", b"").decode())
        return BayestreamError(too_old) if too_old else None

    def call(self, *command: Any, **options: Any) -> Any:
        with self._translating():
            return self._connect().execute_command(*command, **options)

    def call_plainly(self, *command: Any) -> Any:
        """Quicker than `call`, for a command of one word whose reply redis-py leaves as it is."""
        return self._send(*command)()

    def pipeline(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        """Plain commands on one slot, in one round trip. All run; the first failure is raised."""
        with self._translating():
            client = self._connect()
            # Not the Cluster's own pipeline, which may send again a command that has run.
            node = _node_of(client, commands) if _is_cluster(client) else client
            with node.pipeline(transaction=False) as batch:
                for command in commands:
                    batch.execute_command(*command)
                replies: list[Any] = batch.execute(raise_on_error=False)
            for index, reply in enumerate(replies):
                if node is not client and isinstance(reply, exceptions.AskError):  # Or MOVED.
                    replies[index] = client.execute_command(*commands[index])
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
            return replies

    def run(self, script: str, keys: Sequence[str], plan: dict[str, Any], *values: Any) -> Any:
        """Run lua/SCRIPT.lua. Its first argument is the plan, as JSON."""
        return self.start(script, keys, plan, *values)()

    def start(
        self, script: str, keys: Sequence[str], plan: dict[str, Any], *values: Any
    ) -> Callable[[], Any]:
        """Like `run`, but Redis works on while we do. Call the result, once, for the reply."""
        digest, source = scripts.compiled(script)
        arguments = (len(keys), *keys, orjson.dumps(plan), *values)
        receive = self._send("EVALSHA", digest, *arguments)

        def reply() -> Any:
            try:
                return receive()
            except exceptions.NoScriptError:
                # An old server never gets a script, so it is always caught; others pay once.
                if diagnosis := self.diagnose():
                    raise diagnosis from None
                return self.call("EVAL", source, *arguments)

        return reply

    def _send(self, *command: Any) -> Callable[[], Any]:
        """Every batch comes this way, so only a failure pays for entering `_translating`."""
        try:
            client = self._connect()  # Kept below: once collected, it closes its connections.
            if _is_cluster(client):  # It follows redirections, which needs the whole exchange.
                return partial(self.call, *command)
            connection = client.connection_pool.get_connection(*_POOL_ARGUMENTS)
        except BaseException:
            with self._translating():
                raise
        try:
            connection.send_packed_command([_packed(command)])
        except BaseException:
            self._fail(client, connection)
        return partial(self._receive, client, connection)

    def _receive(self, client: Any, connection: Any) -> Any:
        try:
            reply = connection.read_response()
        except BaseException:
            self._fail(client, connection)
        client.connection_pool.release(connection)
        return reply

    def _fail(self, client: Any, connection: Any) -> NoReturn:
        """Raises the error in hand. A name for it would make a cycle that keeps the model open."""
        with self._translating():
            if not isinstance(sys.exception(), exceptions.ResponseError):
                connection.disconnect()  # Or the next caller would get this reply.
            client.connection_pool.release(connection)
            raise

    def _cluster(self) -> Any:
        """The client, if it is a Cluster's."""
        with self._translating():
            client = self._connect()
        return client if _is_cluster(client) else None

    def same_slot(self, key: str, other: str) -> bool:
        cluster = self._cluster()
        return not cluster or cluster.keyslot(key) == cluster.keyslot(other)

    def node_name(self, key: str) -> str:
        """Of the node that holds this key. It is empty except on Cluster."""
        cluster = self._cluster()
        if not cluster:
            return ""
        with self._translating():
            return str(cluster.get_node_from_key(key).name)

    def holder_of(self, key: str) -> Any:
        """The client of the node that holds this key."""
        with self._translating():
            client = self._connect()
            if _is_cluster(client):
                return client.get_redis_connection(client.get_node_from_key(key))
            return client

    def _shards(self, cluster: Any) -> list[Any]:
        """As they are now. redis-py hears that one has come or gone only when it needs its slot."""
        with self._translating():
            known = cluster.get_primaries()
            asked = min(known, key=lambda node: node.name in self.away)
            slots = cluster.execute_command("CLUSTER SLOTS", target_nodes=asked)
            owners = {tuple(each["primary"][:2]) for each in slots.values()}
            if owners != {(node.host, node.port) for node in known}:
                cluster.nodes_manager.initialize()
            return list(cluster.get_primaries())

    def primaries(self) -> dict[str, Any]:
        """The client of each node that takes writes now, by the node's name."""
        with self._translating():
            client = self._connect()
            if not _is_cluster(client):
                return {"": client}
            return {node.name: client.get_redis_connection(node) for node in self._shards(client)}

    def outage_of(self, key: str) -> Unreachable | None:
        """If its shard is known to be away, so that nobody need wait for a timeout."""
        if self.away and (node := self.node_name(key)) in self.away:
            return Unreachable(problem("redis_unreachable.shard", node=node))
        return None

    def _ask_holder(self, key: str, *command: Any, optional: bool = False) -> Any:
        """Ask the node that holds this key. False if the command is optional, and refused."""
        with self._translating():
            client = self._connect()
            node = {"target_nodes": client.get_node_from_key(key)} if _is_cluster(client) else {}
            try:
                return client.execute_command(*command, **node)
            except exceptions.ResponseError as error:
                # Hosted servers word their refusals in many ways.
                if optional and not isinstance(self.translate(error), Unreachable):
                    return False
                raise

    def info(self, key: str, reuse: float = 0) -> dict[str, Any]:
        """INFO of the node that holds this key, up to `reuse` seconds old; {} if it is refused."""
        infos, node, now = self.shared.infos, self.node_name(key), time.monotonic()
        if node in infos and now - infos[node][0] < reuse:
            return infos[node][1]
        info = dict(self._ask_holder(key, "INFO", optional=True) or {})
        if self.embedded:  # Redis itself notices a full disk only when a write fails.
            with suppress(OSError):
                info["free_disk_bytes"] = shutil.disk_usage(self.embedded.home).free
        infos[node] = now, info
        return info

    def now_ms(self, key: str) -> int:
        """The clock that stamps the entries of this key."""
        seconds, microseconds = self._ask_holder(key, "TIME")
        return int(seconds * 1000 + microseconds // 1000)

    def memory_usage(self, key: str) -> int | None:
        """Estimated bytes: 0 for a missing key, and None if the server does not tell."""
        size = self._ask_holder(key, "MEMORY USAGE", key, "SAMPLES", 200, optional=True)
        return None if size is False else int(size or 0)

    def keys_matching(self, pattern: str, of_type: str | None = None) -> list[str]:
        found: set[bytes] = set()
        only = ("TYPE", of_type) if of_type else ()
        cluster = self._cluster()
        nodes = [n for n in self._shards(cluster) if n.name not in self.away] if cluster else [None]
        for node in nodes:
            options = {"target_nodes": node} if node else {}
            cursor = None
            while cursor != 0:
                cursor, keys = self.call(
                    "SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1000, *only, **options
                )
                cursor = cursor[node.name] if node else cursor
                found.update(keys)
        return sorted(key.decode(errors="replace") for key in found)

    def require_scan(self, key: str) -> None:
        self._ask_holder(key, "SCAN", 0, "COUNT", 1)

    def require_every_key(self) -> None:
        """Fails if this is one node of a Cluster, which has only some of the keys."""
        if not self._cluster() and self._facts().get(b"mode") == b"cluster":
            raise failures.only_a_node(self.address)

    def rewrite_files(self) -> bool:
        """Leave no deleted data in the embedded server's files. False for any other server."""
        if self.embedded:
            rewrite(self.call, self.embedded.home)
        return self.embedded is not None

    def close(self) -> None:
        self._hold = None
