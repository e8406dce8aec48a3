"""Other consumer groups on a model's input, which workers must not trim past."""

from typing import NamedTuple

from bayestream.store.redis.queues import waiting
from bayestream.store.redis.store import RedisStore

_FEWEST_HELD = 1000


class IdleGroup(NamedTuple):
    name: str
    held: int  # finished entries that stay on `in` for its sake
    may_hold_more: bool
    pending: int  # entries that it has read and not acknowledged


def idle_groups(store: RedisStore) -> list[IdleGroup]:
    keys = store.keys
    length = store.server.call("XLEN", keys.input)
    if length < _FEWEST_HELD:
        return []
    finished = length - waiting(store, keys.input).unfinished
    plan = {"group": keys.group, "finished": finished, "fewest": _FEWEST_HELD}
    return [
        IdleGroup(name.decode(errors="surrogateescape"), held, bool(may_hold_more), pending)
        for name, held, may_hold_more, pending in store.server.run("groups", [keys.input], plan)
    ]
