"""A worker must show that it can read a shared stream before it acknowledges any of it."""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from itertools import islice

import orjson

from bayestream.connection.failures import OutOfMemory
from bayestream.engine.requests import LABEL
from bayestream.errors import InvalidInput
from bayestream.files.paths import leaves
from bayestream.problems import log_problem, problem
from bayestream.results import Problem
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import entries_of
from bayestream.stream.entries import Fields, SharedStream, as_strings, parse
from bayestream.stream.messages import Schema

_FIRST_ENTRIES = 1000
_ENTRIES_DESCRIBED = 20
_NAMES_SHOWN = 40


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
        # Stored, so that one bad entry can never stop a worker whose options have worked before.
        self._mark = "could_read:" + blake2b(orjson.dumps(shared), digest_size=8).hexdigest()
        self._is_over = False

    def start(self) -> None:
        self._is_over = any(self._store.fields(self._store.keys.stats, [self._mark]))
        if self._is_over:
            return
        first = list(islice(entries_of(self._store, self._shared.key), _FIRST_ENTRIES))
        self.check(first)
        self._warn_of_unmet_options(fields for _, fields in first)

    def _warn_of_unmet_options(self, entries: Iterable[Fields]) -> None:
        """They may be right, and what they ask for only rare."""
        shared = self._shared
        lookups = []
        for fields in entries:
            with suppress(InvalidInput):
                lookups.append(shared.lookup(fields))
        if not lookups:
            return
        if not any(map(shared.is_chosen, lookups)):
            log_problem(problem("input_all_skipped", stream=shared.key))
        label = None if shared.label == "label" else shared.label
        for path in (label, shared.id, shared.by, shared.at, shared.meta):
            if path and all(find(path) is None for find in lookups):
                log_problem(problem("input_lacks_field", stream=shared.key, field=path))

    def check(self, entries: Iterable[tuple[str, Fields]]) -> None:
        """Raises InvalidInput if these are the first for this model, and none can be read."""
        if self._is_over:
            return
        shared = self._shared
        schema = Schema.of(self._store.known())
        unreadable: list[Fields] = []
        skipped: list[Fields] = []
        cause: Problem | None = None
        for entry, fields in entries:
            try:
                if (request := parse(entry, fields, shared, schema)) is None:
                    skipped.append(fields)
                    continue
                # A bare label shows nothing about a field that was named for the text.
                if request.action is LABEL and shared.text != "text":
                    continue
                if _as_object(request.document.text):
                    raise InvalidInput(problem("text_is_json", field=shared.text))
            except InvalidInput as error:
                cause = cause or error.problem
                unreadable.append(fields)
            else:
                with suppress(OutOfMemory):  # A full Redis must still drain.
                    self._store.server.call("HSET", self._store.keys.stats, self._mark, 1)
                self._is_over = True
                return
        if skipped and not unreadable:
            for path, _ in shared.where:
                if all(shared.lookup(fields)(path) is None for fields in skipped):
                    cause = problem("input_lacks_field.condition", field=path)
                    unreadable = skipped
        if unreadable:
            shape = _shape(unreadable)
            raise InvalidInput(
                problem("unreadable_input", stream=shared.key, cause=cause, shape=shape)
            )
