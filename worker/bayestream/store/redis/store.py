"""A model in Redis: a look is lua/read.lua, and a commit is lua/commit.lua."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from bayestream.connection.server import Forbidden, Server
from bayestream.errors import BayestreamError, Damaged, Unreachable
from bayestream.store import codec, migration
from bayestream.store.change import Change
from bayestream.store.head import FORMAT, Head
from bayestream.store.keys import Keys
from bayestream.store.packing import in_steps, interleave, pack, unpack
from bayestream.store.store import (
    HEAD_ONLY,
    PATIENCE,
    Conflict,
    Hook,
    NotOwner,
    Result,
    Store,
    Stored,
    Wanted,
    decode_records,
)
from bayestream.store.writes import Command, Delivery, Write

_SHORTEST_LOCK_MS = 2000
_LONGEST_LOCK_MS = 60_000
_NAMED_KEYS = (
    *("head", "lock", "lease", "journal", "stats", "output", "dead"),
    *("answers", "answer_order", "answer_labels"),
)


class LostLease(BayestreamError):
    def __init__(self, model: str) -> None:
        super().__init__(
            f"model {model} was dropped meanwhile, or Redis lost sight of this command; "
            "it changed nothing: run it again"
        )


class RedisStore(Store):
    def __init__(self, server: Server, model: str, staged_under: str | None = None) -> None:
        """A staged model can be written only while this lease is held."""
        super().__init__(Keys(model, staged=staged_under is not None))
        self.server = server
        self._lease = staged_under
        self._name = os.urandom(8).hex()
        self._lock_ms = _SHORTEST_LOCK_MS
        self._is_locked_in_redis = False

    def _read(self, wanted: Wanted, lock: bool) -> Stored | None:
        keys, known = self.keys, self._head
        plan: dict[str, Any] = {"bytes": wanted.budget, "clock": wanted.clock}
        if known:
            plan |= {"stamp": known.stamp, "format": str(known.format)}
        if lock:
            plan |= {"writer": self._name, "lock_ms": self._lock_ms}
        declared = (
            *(keys.head, keys.examples, keys.answers, keys.format_1_rows),
            *(keys.lock, keys.next_writer, keys.input),
        )
        values = (pack(wanted.ids), *in_steps(wanted.format_1_rows))
        reply = self.server.run("read", declared, plan, *values)
        if reply is None:
            return None
        self._is_locked_in_redis |= lock
        fields, examples, answers, rows, clock = reply
        head = known if known and fields is None else self._decode_head(fields)
        records = decode_records(head, wanted.ids, unpack(examples), unpack(answers))
        stored = Stored(head, records, [row or b"" for step in rows for row in unpack(step)])
        if clock:
            stored.now = int(clock[0]) * 1000 + int(clock[1]) // 1000
            stored.last_entry = clock[2].decode()
        return stored

    def _decode_head(self, fields: list[bytes]) -> Head:
        head = codec.decode_head(dict(zip(fields[::2], fields[1::2], strict=True)))
        if head.format == 1:
            head.state.rules = migration.rules_of(self, head.state)
        return self._follow(head)

    def lock(self, wanted: Wanted = HEAD_ONLY) -> Stored:
        """The first write to a model of an earlier format migrates it."""
        stored = self.hold_still(wanted)
        if stored.head.format != FORMAT:
            migration.start(self, stored.head)
            raise Conflict
        return stored

    def retrying(self, step: Callable[[], Result], patience: float = PATIENCE) -> Result:
        try:
            return super().retrying(step, patience)
        except migration.MigrationBlocked:
            if self.holds_lock:
                raise
            migration.await_start(self, patience)
            return super().retrying(step, patience)

    def hold_still(self, wanted: Wanted = HEAD_ONLY) -> Stored:
        """The lock, for one who will not write."""
        return super().lock(wanted)

    def head_to_replace(self, take: Callable[[], Stored]) -> Head:
        """The head that `take` sees; a damaged one counts as empty, but for its stamp."""
        try:
            return take().head
        except Damaged:
            (stamp,) = self.fields(self.keys.head, ["stamp"])
            return replace(codec.decode_head({}), stamp=(stamp or b"").decode())

    def _release_lock(self) -> None:
        if self._is_locked_in_redis:
            self._is_locked_in_redis = False
            with suppress(Unreachable):  # It runs out by itself.
                self._start({}, [], [])()

    def _start(self, plan: dict[str, Any], keys: list[str], steps: list[bytes]) -> Any:
        plan["keys"] = named = {name: getattr(self.keys, name) for name in _NAMED_KEYS}
        if self.holds_lock:
            plan["writer"] = self._name
        return self.server.start("commit", list({*named.values(), *keys}), plan, *steps)

    def _commit(self, change: Change, delivery: Delivery | None, meanwhile: Hook) -> None:
        settings, answers = change.settings, change.answer_changes()
        plan: dict[str, Any] = {
            "frees_memory": change.frees_memory,
            "limits": {
                "output": settings.max_out,
                "dead": settings.max_dead,
                "answers": settings.keep_predictions,
                "answer_bytes": settings.keep_bytes,
            },
        }
        if change.changes_model:
            plan["parent"] = change.parent.stamp
        else:
            plan["epoch"] = change.parent.epoch
        parts = {
            "kept": interleave(list(answers.kept), list(answers.kept.values())),
            "labels": interleave(list(answers.labels), list(answers.labels.values())),
            "dropped": answers.dropped,
        }
        if delivery and delivery.entries:
            parts |= {"entries": delivery.entries, "predictions": delivery.predictions}
            plan["delivery"] = {
                **{name: getattr(delivery, name) for name in ("stream", "group", "consumer")},
                "held": delivery.held,
                "first": delivery.entries[0],
                "last": delivery.entries[-1],
            }
        self.run_commit(
            plan, change.writes + (delivery.writes if delivery else []), parts, meanwhile
        )

    def run_commit(
        self,
        plan: dict[str, Any],
        writes: Sequence[Write],
        parts: dict[str, list[Any]] | None = None,
        meanwhile: Hook = None,
    ) -> None:
        """lua/commit.lua says what a plan may hold."""
        steps: list[bytes] = []

        def place(packed: list[bytes]) -> tuple[int, int]:
            steps.extend(packed)
            return len(steps) - len(packed) + 2, len(steps) + 1

        writes = [write for write in writes if not write.is_empty]
        plan["parts"] = {
            name: place(in_steps(each)) for name, each in (parts or {}).items() if each
        }
        plan["writes"] = [
            {
                "command": command.value[0],
                "type": command.value[1] or False,
                "key": key,
                "steps": place(
                    [pack(values)] if command is Command.ADD_ENTRY else in_steps(values)
                ),
            }
            for command, key, values in writes
        ]
        plan.setdefault("unfollowed", self.keys.is_staged)
        if self._lease:
            plan["lease"] = self._lease
        keys = [write.key for write in writes] + plan.get("grouped_streams", [])
        keys += chain.from_iterable(w.values for w in writes if w.command is Command.RENAME)
        keys += [plan["delivery"]["stream"]] if "delivery" in plan else []
        reply = self._start(plan, keys, steps)
        if self.holds_lock:
            self._is_locked_in_redis = False  # The script ends it, whatever its verdict.
        try:
            if meanwhile:
                meanwhile()
        finally:
            verdict = reply()
        if verdict == b"not owner":
            raise NotOwner
        if verdict == b"lost lease":
            raise LostLease(self.keys.model)
        if verdict == b"conflict":
            # A slow batch lost its lock; ask for longer, or it might never finish.
            self._lock_ms = min(self._lock_ms * 2, _LONGEST_LOCK_MS)
            raise Conflict
        self._lock_ms = _SHORTEST_LOCK_MS

    def fields(self, key: str, names: Sequence[Any]) -> list[bytes | None]:
        return list(self.server.call("HMGET", key, *names)) if names else []

    def members(self, key: str, positions: Sequence[int]) -> list[bytes]:
        if isinstance(positions, range):
            return list(self.server.call("ZRANGE", key, positions.start, positions.stop - 1))
        return list(self.server.run("pick", [key], {}, *positions))

    def page(self, key: str, cursor: int, size: int) -> tuple[int, dict[bytes, bytes]]:
        try:
            cursor, page = self.server.call("HSCAN", key, cursor, "COUNT", size)
        except Forbidden:  # A worker with the least rights reads the whole hash at once.
            return 0, self.server.call("HGETALL", key)
        return cursor, page
