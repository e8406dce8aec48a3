"""Reading the keys of many models, in one round trip to each node."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson
from redis import exceptions

from bayestream.connection import scripts
from bayestream.connection.failures import REDIS_ERRORS
from bayestream.connection.server import Server
from bayestream.errors import BayestreamError

Command = Sequence[Any]


def _pipelined(server: Server, node: Any, commands: list[Command]) -> list[Any]:
    try:
        with node.pipeline(transaction=False) as batch:
            for command in commands:
                batch.execute_command(*command)
            return list(batch.execute(raise_on_error=False))
    except REDIS_ERRORS as error:
        return [server.translate(error)] * len(commands)


def _replies(server: Server, keys: Sequence[str], commands: Sequence[Command]) -> list[Any]:
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[server.node_name(key)].append(place)
    replies: list[Any] = [None] * len(commands)
    for own in places.values():
        if outage := server.outage_of(keys[own[0]]):
            found = [outage] * len(own)
        else:
            node = server.holder_of(keys[own[0]])
            found = _pipelined(server, node, [commands[place] for place in own])
        for place, reply in zip(own, found, strict=True):
            replies[place] = reply
    return replies


def read_each(server: Server, command: str, keys: Sequence[str]) -> list[Any]:
    """A key that cannot be read has its error in place of a reply, so that it fails no other."""
    replies = _replies(server, keys, [(command, key) for key in keys])
    for place, reply in enumerate(replies):
        if isinstance(reply, exceptions.RedisError):  # Alone, it follows a slot that has moved.
            try:
                replies[place] = server.call(command, keys[place])
            except BayestreamError as error:
                replies[place] = error
    return replies


def run_each(
    server: Server, script: str, calls: Sequence[tuple[Sequence[str], dict[str, Any]]]
) -> list[Any]:
    """Likewise for a script that changes nothing. Each call is its keys and its plan."""
    digest, _ = scripts.compiled(script)
    commands = [("EVALSHA", digest, len(keys), *keys, orjson.dumps(plan)) for keys, plan in calls]
    replies = _replies(server, [keys[0] for keys, _ in calls], commands)
    for place, reply in enumerate(replies):
        if isinstance(reply, exceptions.RedisError):  # Alone, it also sends a script that is new.
            try:
                replies[place] = server.run(script, *calls[place])
            except BayestreamError as error:
                replies[place] = error
    return replies
