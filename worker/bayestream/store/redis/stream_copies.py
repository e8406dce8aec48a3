"""Writing a model's streams afresh, so that nothing is left of the entries that were deleted."""

from itertools import islice

from bayestream.connection.failures import OutOfMemory
from bayestream.store.redis import losses
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import entries_of, kinds


def write_afresh(store: RedisStore, staged: RedisStore) -> None:
    """Until then, Redis holds the bytes of discarded entries."""
    # A copy may have a lower count of entries added, so losses are counted on both sides of it.
    losses.count(store, store.keys.input)
    for stream in kinds(store):
        while not _copy_some(store, stream, staged.keys.prefix + "stream"):
            pass
    losses.count(store, store.keys.input)


def _copy_some(store: RedisStore, stream: str, copy: str) -> bool:
    """True once the copy has taken the stream's place."""
    plan = {"expires": stream.startswith(store.keys.output + ":")}
    reply = store.server.run("copy", [stream, copy], plan)
    if isinstance(reply, bytes):
        try:
            for entry, fields in islice(entries_of(store, stream, reply.decode()), 1):
                store.server.call("XADD", copy, entry, *fields)
        except OutOfMemory:  # Only a script can write now. A worker would cut the entry further.
            reply = store.server.run("copy", [stream, copy], plan | {"cuts": True})
    return bool(reply == 1)
