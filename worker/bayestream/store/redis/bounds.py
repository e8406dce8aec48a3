"""Bringing streams and kept predictions within their bounds, where one commit cannot."""

from bayestream.store.redis.store import RedisStore, limits


def take_step(store: RedisStore) -> bool:
    """Measure and trim some of the store's `unbounded_streams`. False if there were none."""
    streams = list(store.unbounded_streams)
    if not streams:
        return False
    store.unbounded_streams.difference_update(streams)  # The commit names those that are left.
    bounds = limits(store.current().settings)
    for stream in streams:
        store.server.run("measure", [stream, store.keys.stats], {"blocks": bounds["blocks"]})
    store.run_commit({"frees_memory": True, "bounded_streams": streams, "limits": bounds}, [])
    return True


def finish(store: RedisStore) -> None:
    while take_step(store):
        pass


def _has_too_many_predictions(store: RedisStore) -> bool:
    keys = store.keys
    settings = store.current().settings
    count, size = store.server.pipeline(
        [("ZCARD", keys.answer_order), ("HGET", keys.stats, "answer_bytes")]
    )
    return bool(count) and (
        count > settings.keep_predictions or int(size or 0) > settings.keep_bytes
    )


def apply_all(store: RedisStore) -> None:
    """For settings that have just changed."""
    while _has_too_many_predictions(store):
        bounds = limits(store.known().settings)
        store.run_commit({"frees_memory": True, "trims": True, "limits": bounds}, [])
    keys = store.keys
    callers = store.server.keys_matching(keys.replies("*"), "stream")
    store.unbounded_streams.update([keys.output, keys.taught, keys.dead, *callers])
    finish(store)
