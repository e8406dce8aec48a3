"""Entries that left an input before a worker had finished them. lua/losses.lua finds them."""

from bayestream.store.redis.store import RedisStore
from bayestream.store.writes import Command, Write

OUTCOMES = (
    *("learned", "replaced", "unchanged", "forgotten"),
    *("predicted", "declined", "dead", "lost", "skipped"),
)
_FINISHED = [outcome for outcome in OUTCOMES if outcome != "lost"]
_RECENT_SECONDS = 24 * 3600


def _check(store: RedisStore, stream: str, **plan: bool) -> int:
    keys = store.keys
    known = {"group": keys.group, "outcomes": _FINISHED, "own_input": stream == keys.input}
    declared = (stream, keys.stats, keys.erasing, keys.lease)
    return int(store.server.run("losses", declared, known | plan))


def uncounted(store: RedisStore, stream: str) -> int:
    """Those that are not yet in `lost`. It only reads."""
    return _check(store, stream)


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


def is_recent(store: RedisStore, lost: int) -> bool:
    """Whether any of this total was counted in the last day, or has yet to be."""
    counted, latest = (
        int(each or 0) for each in store.fields(store.keys.stats, ["lost", "lost_at"])
    )
    return lost > counted or store.server.now_ms(store.keys.stats) / 1000 - latest < _RECENT_SECONDS
