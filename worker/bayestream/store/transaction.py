"""One atomic change to a model: collected here, applied by lua/commit.lua."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from types import TracebackType
from typing import Any, Self, TypeVar

import orjson

from bayestream.errors import Unreachable
from bayestream.model.kind import Kind, Scores
from bayestream.model.schedule import KIND_NAMED, Schedule, start_kind
from bayestream.model.settings import Settings
from bayestream.model.workspace import Changes, Workspace
from bayestream.store.head import FORMAT, Head
from bayestream.store.packing import in_steps
from bayestream.store.replica import Conflict, log_entry
from bayestream.store.store import Prepared, Store

Result = TypeVar("Result")
Hook = Callable[[], None] | None
_TYPE_OF = {"H": "hash", "Z": "zset", "X": "stream"}


class NotOwner(Exception):
    """An entry of the batch was claimed by another worker, or is already done."""


@dataclass
class Delivery:
    """The stream entries that a commit finishes."""

    stream: str
    group: str
    consumer: str
    entries: list[str]  # ascending
    held: int  # how many the consumer owns in all


def interleave(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    flat = [*first, *second]
    flat[::2], flat[1::2] = first, second
    return flat


class Transaction:
    """Starts from the head that the replica has now. As a context, it always ends the turn."""

    def __init__(self, store: Store, has_turn: bool) -> None:
        self._store = store
        self._has_turn = has_turn
        self._parent = store.replica.head
        self.settings = self._parent.settings
        self.state = self._parent.copy_state() if has_turn else self._parent.state
        self.changes_model = False
        self.frees_memory = False
        self.keeps_log = True
        self.delivery: Delivery | None = None
        self.predictions: list[bytes] = []
        self.kept_answers: dict[str, bytes] = {}
        self.unkept_answers: set[str] = set()
        self._writes: list[dict[str, Any]] = []
        self._steps: list[bytes] = []
        self._features: list[str] = []
        self._rows: list[bytes] = []
        self._growth = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if self._has_turn and not isinstance(error, Unreachable):
            self._run({}, [], [], None)

    def renew_turn(self) -> None:
        self._store.replica.wait_for_turn(0)
        self.check_unchanged()

    def check_unchanged(self) -> None:
        if self._store.replica.head is not self._parent:
            self._store.replica.overran()
            raise Conflict

    def write(self, command: str, key: str, *values: Any) -> None:
        """Queue a command whose values can be split after any even number."""
        steps = in_steps(values)
        write: dict[str, Any] = {"command": command, "key": key, "steps": len(steps)}
        if command[0] in _TYPE_OF:
            if not values:
                return
            write["type"] = _TYPE_OF[command[0]]
        self._writes.append(write)
        self._steps += steps

    def rename(self, key: str, new_key: str) -> None:
        self.write("RENAME", key, new_key)
        self.write("PERSIST", new_key)

    def store_fields(self, key: str, fields: list[Any], values: list[Any]) -> None:
        """Set fields of a hash; delete those whose value is empty or zero."""
        if not all(values):
            gone = [field for field, value in zip(fields, values, strict=True) if not value]
            self.write("HDEL", key, *gone)
            fields, values = list(compress(fields, values)), list(filter(None, values))
        self.write("HSET", key, *interleave(fields, values))

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.changes_model = True

    def run(
        self, schedule: Schedule, prepared: Prepared | None = None, when_read: Hook = None
    ) -> tuple[Kind, Scores, Scores]:
        """Carry out a schedule on the current counts, and queue what it changes."""
        replica, kind_class = self._store.replica, KIND_NAMED[self.settings.kind]
        featuriser = self._store.featuriser
        readings = schedule.readings()
        if prepared and prepared.featuriser is featuriser and prepared.readings == readings:
            texts = prepared.texts
        else:
            texts = featuriser.read(readings)
        rows = replica.rows(texts.features, self._has_turn)
        if self._has_turn:
            self.check_unchanged()
        elif self._store.featuriser is not featuriser:
            raise Conflict
        else:  # A reader moves on to whichever version its rows came from.
            self.settings, self.state = replica.head.settings, replica.head.state
        if when_read:  # Redis has nothing more to do for us until the commit.
            when_read()
        space = Workspace(self.state.totals, texts, rows, kind_class.layers, schedule.labels())
        kind = start_kind(self.settings, self.state.blend, space)
        asked, taught = schedule.run(kind)
        if schedule.changes_counts:
            changes = space.changes()
            self._growth = max(sum(map(len, changes.rows)) - sum(map(len, rows)), 0)
            self._store_counts(changes)
        return kind, asked, taught

    def _store_counts(self, changes: Changes) -> None:
        keys = self._store.keys
        self.changes_model = True
        self.state.totals = changes.totals
        self._features, self._rows = changes.features, changes.rows
        self.store_fields(keys.rows, changes.features, changes.rows)
        for label, (words, counts) in changes.words.items():
            self.store_fields(keys.words(label), words, counts)

    def _next_head(self) -> Head:
        fields = {
            b"format": b"%d" % FORMAT,
            b"version": b"%d" % (self._parent.version + 1),
            b"stamp": os.urandom(8).hex().encode(),
            b"settings": orjson.dumps(self.settings),
            b"state": orjson.dumps(self.state),
        }
        keys = self._store.keys
        self.write("HSET", keys.head, *interleave(list(fields), list(fields.values())))
        if not self.keeps_log:  # Followers find a gap, and drop their rows.
            self.write("UNLINK", keys.log)
            self.write("HDEL", keys.head, "log_bytes")
        return Head(fields, keys.model)

    def commit(self, meanwhile: Hook = None) -> None:
        """Raises Conflict or NotOwner with nothing changed. Either way the turn is over."""
        head = self._next_head() if self.changes_model else None
        log = [log_entry(self._parent.stamp, self._features)] if head and self.keeps_log else []
        entries = self.delivery.entries if self.delivery else []
        kept = interleave(list(self.kept_answers), list(self.kept_answers.values()))
        parts = {
            "entries": in_steps(entries),
            "writes": self._steps,
            "log": in_steps(log),
            "predictions": in_steps(self.predictions),
            "kept": in_steps(kept),
            "unkept": in_steps(list(self.unkept_answers)),
        }
        plan: dict[str, Any] = {
            "frees_memory": self.frees_memory,
            "writes": self._writes,
            "steps": {name: len(steps) for name, steps in parts.items()},
            "limits": {
                "output": self.settings.max_out,
                "dead": self.settings.max_dead,
                "answers": self.settings.keep_predictions,
                "answer_bytes": self.settings.keep_bytes,
            },
        }
        if self._has_turn:
            plan["parent"] = self._parent.stamp
        keys = [write["key"] for write in self._writes]
        if self.delivery and entries:
            plan["delivery"] = vars(self.delivery) | {"entries": [entries[0], entries[-1]]}
            keys.append(self.delivery.stream)
        result = self._run(plan, keys, chain.from_iterable(parts.values()), meanwhile)
        if result == b"not owner":
            raise NotOwner
        if result == b"conflict":
            self._store.replica.overran()
            raise Conflict
        if head and self.keeps_log:
            self._store.replica.committed(head, self._features, self._rows, self._growth)

    def _run(
        self, plan: dict[str, Any], keys: list[str], steps: Iterable[bytes], meanwhile: Hook
    ) -> Any:
        named = self._store.commit_keys
        plan["keys"] = named
        if self._has_turn:
            plan["writer"] = self._store.replica.writer
        declared = list({*named.values(), *keys})
        reply = self._store.server.start("commit", declared, plan, *steps)
        if meanwhile:
            meanwhile()
        result = reply()
        self._has_turn = False
        return result


def until_committed(store: Store, action: Callable[[Transaction], Result]) -> Result:
    """Take the turn and run `action`, which commits or not; again if another writer got between."""
    while True:
        try:
            store.replica.wait_for_turn(1.0)
            with Transaction(store, has_turn=True) as transaction:
                return action(transaction)
        except Conflict:
            continue
