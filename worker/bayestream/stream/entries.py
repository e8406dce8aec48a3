"""Looking through a stream without consuming it."""

from collections.abc import Iterator
from typing import Any

from bayestream.connection.server import Server
from bayestream.store.packing import unpack
from bayestream.store.redis.store import RedisStore
from bayestream.stream.messages import Fields

_PAGE_BYTES = 2**20


def entries_of(server: Server, stream: str) -> Iterator[tuple[str, Fields]]:
    """Oldest first, up to the newest at the time of the call, so that it ends."""
    plan: dict[str, Any] = {"after": "0-0", "bytes": _PAGE_BYTES}
    while True:
        last, packed = server.run("range", [stream], plan)
        page = [(entry.decode(), fields) for entry, fields in unpack(packed)]
        if not page:
            return
        yield from page
        plan |= {"after": page[-1][0], "last": last.decode()}


def waiting(store: RedisStore, stream: str) -> dict[str, Any]:
    backlog, pending, *oldest = store.server.run("queue", [stream], {"group": store.keys.group})
    since = min((int(entry.split(b"-")[0]) for entry in oldest if entry), default=None)
    age = 0.0 if since is None else max(store.server.now_ms(stream) - since, 0) / 1000
    return {"backlog": backlog, "pending": pending, "oldest_waiting_seconds": age}
