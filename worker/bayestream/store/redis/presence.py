"""Which workers serve a model, and which cannot."""

import os
import socket

from bayestream.store.redis.store import RedisStore

SILENCE_MS = 15_000  # A worker that has not been heard for this long is gone.


def host_prefix() -> str:
    return f"{socket.gethostname()}/"


def new_worker_name() -> str:
    return f"{host_prefix()}{os.getpid()}/{os.urandom(4).hex()}"


def _heard_lately(store: RedisStore, key: str) -> dict[str, str]:
    beats = store.server.call("HGETALL", key)
    now = store.server.now_ms(key) if beats else 0
    parsed = {name.decode(): beat.decode().partition(" ") for name, beat in beats.items()}
    return {name: rest for name, (at, _, rest) in parsed.items() if now - int(at) <= SILENCE_MS}


def live_workers(store: RedisStore) -> dict[str, float]:
    """Messages a second, by name."""
    return {name: float(rate) for name, rate in _heard_lately(store, store.keys.workers).items()}


def troubles(store: RedisStore) -> dict[str, str]:
    """Why workers that are running cannot serve the model, by name."""
    return _heard_lately(store, store.keys.troubles)
