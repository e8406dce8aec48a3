"""Which workers are running, and what each of them serves."""

import os
import socket
from collections.abc import Iterable
from functools import lru_cache

import msgspec

from bayestream.connection.failures import Forbidden
from bayestream.connection.server import Server
from bayestream.store.keys import WORKERS
from bayestream.store.names import Served

SILENCE_MS = 15_000  # A worker that has not been heard for this long is gone.


def host_prefix() -> str:
    return f"{socket.gethostname()}/"


def new_worker_name() -> str:
    return f"{host_prefix()}{os.getpid()}/{os.urandom(4).hex()}"


def heard_lately(beats: Iterable[tuple[bytes, bytes]], now: int) -> dict[str, str]:
    """What follows the time in each heartbeat, by worker."""
    parsed = ((name.decode(), beat.decode().partition(" ")) for name, beat in beats)
    return {name: rest for name, (at, _, rest) in parsed if now - int(at) <= SILENCE_MS}


@lru_cache(maxsize=64)
def _served(beat: str) -> Served:
    return msgspec.json.decode(beat, type=Served)


def processes(server: Server) -> dict[str, Served]:
    """The workers of the whole server. A user with rights to one model sees none."""
    try:
        beats = server.call("HGETALL", WORKERS)
    except Forbidden:
        return {}
    heard = heard_lately(beats.items(), server.now_ms(WORKERS)) if beats else {}
    return {name: _served(beat) for name, beat in heard.items()}


def beat(server: Server, worker: str, served: Served) -> dict[str, Served]:
    """Returns all the workers, this one included."""
    plan = {"worker": worker, "silence": SILENCE_MS}
    beats = server.run("beat", [WORKERS], plan, msgspec.json.encode(served))
    pairs = zip(beats[::2], beats[1::2], strict=True)
    return {name.decode(): _served(each.decode().partition(" ")[2]) for name, each in pairs}


def leave(server: Server, worker: str) -> None:
    server.run("beat", [WORKERS], {"worker": worker, "silence": SILENCE_MS})
