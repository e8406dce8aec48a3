"""Entries that left an input before a worker had finished them. lua/losses.lua finds them."""

from collections.abc import Sequence
from typing import Any

from bayestream.connection.many import run_each
from bayestream.connection.server import Server
from bayestream.store.redis.store import RedisStore
from bayestream.store.writes import Command, Write

OUTCOMES = (
    *("learned", "replaced", "unchanged", "forgotten"),
    *("predicted", "declined", "dead", "lost", "skipped"),
)
_FINISHED = [outcome for outcome in OUTCOMES if outcome != "lost"]


def _call(store: RedisStore, stream: str, **plan: bool) -> tuple[Sequence[str], dict[str, Any]]:
    keys = store.keys
    known = {"group": keys.group, "outcomes": _FINISHED, "own_input": stream == keys.input}
    return (stream, keys.stats, keys.erasing, keys.lease), known | plan


def _check(store: RedisStore, stream: str, **plan: bool) -> int:
    return int(store.server.run("losses", *_call(store, stream, **plan)))


def uncounted(store: RedisStore, stream: str) -> int:
    """Those that are not yet in `lost`. It only reads."""
    return _check(store, stream)


def uncounted_by_model(server: Server, stores: Sequence[RedisStore]) -> dict[str, int]:
    """Likewise, of each one's own input."""
    found = run_each(server, "losses", [_call(store, store.keys.input) for store in stores])
    pairs = zip(stores, found, strict=True)
    return {store.name: count for store, count in pairs if isinstance(count, int)}


def count(store: RedisStore, stream: str) -> None:
    """Add them to `lost`, and leave them for a worker to log."""
    if store.server.call("EXISTS", stream):  # Or it would leave a key of a model that was dropped.
        _check(store, stream, records=True)


def count_for_log(store: RedisStore, stream: str, is_behind: bool) -> int:
    """Add them to `lost`. Of several workers, only one is told of each."""
    return _check(store, stream, records=True, logs=True, is_behind=is_behind)


def excuse(store: RedisStore, entries: int) -> None:
    """For entries that an erase is about to delete from `in`. A negative number undoes it."""
    settled = [f"settled:{store.keys.input}", entries]
    write = Write(Command.INCREASE_FIELD, store.keys.stats, settled)
    store.run_commit({"frees_memory": True}, [write])
