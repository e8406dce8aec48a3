"""What waits on the inputs of one model, or of many."""

from collections.abc import Mapping
from typing import NamedTuple

from bayestream.connection.many import read_each, run_each
from bayestream.connection.server import Server
from bayestream.errors import BayestreamError
from bayestream.store.keys import group_of
from bayestream.store.redis.store import RedisStore


class Queue(NamedTuple):
    unread: int = 0
    pending: int = 0
    unread_ms: int = 0  # since the oldest such entry was added
    pending_ms: int = 0

    @property
    def unfinished(self) -> int:
        return self.unread + self.pending


def waiting(store: RedisStore, key: str) -> Queue:
    return Queue(*store.server.run("queue", [key], {"group": store.keys.group}))


def not_empty(server: Server, inputs: Mapping[str, str]) -> list[str]:
    """The models of these inputs that have entries, or cannot be read."""
    lengths = read_each(server, "XLEN", list(inputs.values()))
    return [model for model, length in zip(inputs, lengths, strict=True) if length != 0]


def holding_entries(
    server: Server, inputs: Mapping[str, str]
) -> dict[str, Queue | BayestreamError]:
    """The queues of those, by model."""
    models = not_empty(server, inputs)
    calls = [([inputs[model]], {"group": group_of(model)}) for model in models]
    return {
        model: reply if isinstance(reply, BayestreamError) else Queue(*reply)
        for model, reply in zip(models, run_each(server, "queue", calls), strict=True)
    }
