"""A model's streams, for those who do not consume them."""

from collections.abc import Iterator, Sequence
from typing import Any

from bayestream.store.packing import unpack
from bayestream.store.redis import presence
from bayestream.store.redis.store import RedisStore

DROPPED = ("dropped_predictions", "dropped_dead_letters")
_OUTCOMES = (
    *("learned", "replaced", "unchanged", "forgotten"),
    *("predicted", "declined", "dead", "lost", "skipped"),
)
_PAGE_BYTES = 2**20
_ENTRIES_PER_STEP = 500


def kinds(store: RedisStore) -> dict[str, str]:
    """Each of the model's streams, with what it is: `in`, `out` or `dead`."""
    keys = store.keys
    callers = store.server.keys_matching(keys.replies("*"), "stream")
    return {keys.input: "in", **dict.fromkeys([keys.output, *callers], "out"), keys.dead: "dead"}


def any_exists(store: RedisStore) -> bool:
    return bool(store.server.call("EXISTS", *kinds(store)))


def entries_of(store: RedisStore, stream: str) -> Iterator[tuple[str, list[bytes]]]:
    """Oldest first, up to the newest at the time of the call, so that it ends."""
    plan: dict[str, Any] = {"after": "0-0", "bytes": _PAGE_BYTES}
    while True:
        last, packed = store.server.run("range", [stream], plan)
        page = [(entry.decode(), fields) for entry, fields in unpack(packed)]
        if not page:
            return
        yield from page
        plan |= {"after": page[-1][0], "last": last.decode()}


def discard(store: RedisStore, stream: str, entries: Sequence[str]) -> int:
    """Returns how many were left, since another group still needs them."""
    steps = (entries[n : n + _ENTRIES_PER_STEP] for n in range(0, len(entries), _ENTRIES_PER_STEP))
    plan = {"group": store.keys.group}
    return sum(store.server.run("discard", [stream], plan, *step) for step in steps)


def stop_awaiting(store: RedisStore, ids: Sequence[str]) -> None:
    """For ids whose dead letters are gone."""
    store.delete_fields(store.keys.early_labels, ids)


def write_afresh(store: RedisStore, staged: RedisStore) -> None:
    """Until then, Redis holds the bytes of discarded entries."""
    for stream in kinds(store):
        while not store.server.run("copy", [stream, staged.keys.prefix + "stream"], {}):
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
