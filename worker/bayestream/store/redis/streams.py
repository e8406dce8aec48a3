"""A model's streams, for those who do not consume them."""

from collections.abc import Iterator, Sequence
from typing import Any

from bayestream.store.packing import unpack
from bayestream.store.redis import presence
from bayestream.store.redis.store import RedisStore

STREAMS = ("in", "out", "dead")
DROPPED = ("dropped_predictions", "dropped_dead_letters")
_OUTCOMES = (
    *("learned", "replaced", "unchanged", "forgotten"),
    *("predicted", "declined", "dead", "lost"),
)
_PAGE_BYTES = 2**20
_ENTRIES_PER_STEP = 500


def _key(store: RedisStore, stream: str) -> str:
    return {"in": store.keys.input, "out": store.keys.output, "dead": store.keys.dead}[stream]


def any_exists(store: RedisStore) -> bool:
    return bool(store.server.call("EXISTS", *(_key(store, stream) for stream in STREAMS)))


def entries_of(store: RedisStore, stream: str) -> Iterator[tuple[str, list[bytes]]]:
    """Oldest first, up to the newest at the time of the call, so that it ends."""
    plan: dict[str, Any] = {"after": "0-0", "bytes": _PAGE_BYTES}
    while True:
        last, packed = store.server.run("range", [_key(store, stream)], plan)
        page = [(entry.decode(), fields) for entry, fields in unpack(packed)]
        if not page:
            return
        yield from page
        plan |= {"after": page[-1][0], "last": last.decode()}


def discard(store: RedisStore, stream: str, entries: Sequence[str]) -> int:
    """Returns how many were left, since another group still needs them."""
    steps = (entries[n : n + _ENTRIES_PER_STEP] for n in range(0, len(entries), _ENTRIES_PER_STEP))
    plan = {"group": store.keys.group}
    return sum(store.server.run("discard", [_key(store, stream)], plan, *step) for step in steps)


def write_afresh(store: RedisStore, staged: RedisStore) -> None:
    """Until then, Redis holds the bytes of discarded entries."""
    for stream in STREAMS:
        while not store.server.run(
            "copy", [_key(store, stream), staged.keys.prefix + "stream"], {}
        ):
            pass


def waiting(store: RedisStore, key: str) -> dict[str, Any]:
    backlog, pending, *oldest = store.server.run("queue", [key], {"group": store.keys.group})
    since = min((int(entry.split(b"-")[0]) for entry in oldest if entry), default=None)
    age = 0.0 if since is None else max(store.server.now_ms(key) - since, 0) / 1000
    return {"backlog": backlog, "pending": pending, "oldest_waiting_seconds": age}


def figures(store: RedisStore) -> dict[str, Any]:
    keys, call = store.keys, store.server.call
    inputs = [keys.input, *store.other_inputs()]
    each = [waiting(store, key) for key in inputs]
    stats = call("HGETALL", keys.stats)
    workers = presence.live_workers(store)
    return {
        "inputs": inputs,
        "backlog": sum(one["backlog"] for one in each),
        "pending": sum(one["pending"] for one in each),
        "oldest_waiting_seconds": max(one["oldest_waiting_seconds"] for one in each),
        "predictions": call("XLEN", keys.output),
        "dead_letters": call("XLEN", keys.dead),
        "workers": len(workers),
        "throughput": sum(workers.values()),
        "messages": {name: int(stats.get(name.encode(), 0)) for name in _OUTCOMES},
        **{name: int(stats.get(name.encode(), 0)) for name in DROPPED},
    }
