"""A worker must show that it can read a shared stream before it acknowledges any of it."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from itertools import islice

import orjson

from bayestream.connection.failures import OutOfMemory
from bayestream.engine.requests import LABEL
from bayestream.errors import InvalidInput
from bayestream.files.paths import leaves
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import entries_of
from bayestream.stream.entries import Fields, SharedStream, as_strings, parse
from bayestream.stream.messages import Schema

log = logging.getLogger("bayestream")

_FIRST_ENTRIES = 1000
_ENTRIES_DESCRIBED, _NAMES_SHOWN = 20, 40


def _as_object(text: str) -> dict[str, object] | None:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None


def _shape(entries: list[Fields]) -> str:
    """Names alone, since the values are users' text."""
    flat: dict[str, dict[str, None]] = {}
    for fields in entries[:_ENTRIES_DESCRIBED]:
        for name, value in as_strings(fields).items():
            paths = (path[1:] for path, _ in leaves(_as_object(value), ""))
            flat.setdefault(name, {}).update(dict.fromkeys(paths))

    def listed(names: Iterable[str]) -> str:
        return ", ".join(f"{name:.80}" for name in islice(names, _NAMES_SHOWN))

    inside = [
        f"{name:.80} holds JSON with {listed(paths)}" for name, paths in flat.items() if paths
    ]
    return ". ".join([f"Their fields are {listed(flat)}", *inside[:3]])


class Probation:
    def __init__(self, store: RedisStore, shared: SharedStream) -> None:
        self._store, self._shared = store, shared
        # Stored, so that one bad entry can never stop a worker whose flags have worked before.
        self._mark = "could_read:" + blake2b(orjson.dumps(shared), digest_size=8).hexdigest()
        self._is_over = False

    def start(self) -> None:
        self._is_over = any(self._store.fields(self._store.keys.stats, [self._mark]))
        if self._is_over:
            return
        shared = self._shared
        first = list(islice(entries_of(self._store, shared.key), _FIRST_ENTRIES))
        self.check(first)
        found = []
        for _, fields in first:
            with suppress(InvalidInput):
                found.append(shared.lookup(fields))
        # These may be right, and only rare.
        if found and not any(map(shared.is_chosen, found)):
            log.warning("none of the first entries of %s meets --where", shared.key)
        label = None if shared.label == "label" else shared.label
        named = (label, shared.id, shared.by, shared.at, shared.meta)
        for path in filter(None, named):
            if found and all(find(path) is None for find in found):
                log.warning("none of the first entries of %s has %r", shared.key, path)

    def check(self, entries: Iterable[tuple[str, Fields]]) -> None:
        """Raises InvalidInput if these are the first for this model, and none can be read."""
        if self._is_over:
            return
        shared, schema = self._shared, Schema.of(self._store.known())
        unread: list[Fields] = []
        skipped: list[Fields] = []
        cause = ""
        for entry, fields in entries:
            try:
                if (request := parse(entry, fields, shared, schema)) is None:
                    skipped.append(fields)
                    continue
                # A bare label shows nothing about a --text-field that was given.
                if request.action is LABEL and shared.text != "text":
                    continue
                if _as_object(request.document.text):
                    raise InvalidInput(f"{shared.text!r} holds JSON, not a text")
            except InvalidInput as error:
                cause = cause or str(error)
                unread.append(fields)
            else:
                with suppress(OutOfMemory):  # A full Redis must still drain.
                    self._store.server.call("HSET", self._store.keys.stats, self._mark, 1)
                self._is_over = True
                return
        for path, _ in shared.where if skipped and not unread else ():
            if all(shared.lookup(fields)(path) is None for fields in skipped):
                cause, unread = f"none has {path!r}", skipped
        if unread:
            raise InvalidInput(
                f"cannot read the first entries of {shared.key}, so they were left as they are: "
                f"{cause}. {_shape(unread)}. Choose with --payload-field, --text-field and --where"
            )
