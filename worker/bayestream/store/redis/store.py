"""A model in Redis: a read is lua/read.lua, and a commit is lua/commit.lua."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

from bayestream.connection import safety
from bayestream.connection.many import read_each
from bayestream.connection.server import Server
from bayestream.errors import BayestreamError, Damaged, Unreachable
from bayestream.model.settings import Settings
from bayestream.problems import problem
from bayestream.quality import answer_log
from bayestream.quality.answer_log import AnswerLog
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.keys import Keys
from bayestream.store.packing import in_steps, interleave, pack, unpack
from bayestream.store.store import (
    HEAD_ONLY,
    Conflict,
    Hook,
    NotOwner,
    Store,
    Stored,
    Wanted,
)
from bayestream.store.writes import Command, Delivery, Write, unlink

_SHORTEST_LOCK_MS = 2000
_LONGEST_LOCK_MS = 60_000
_FIELDS_PER_STEP = 200
_MOST_REPLIES = 100_000  # on a caller's own stream
_REPLY_MS = 10 * 60 * 1000  # for which they stay there
_LEAST_STREAM_BYTES = 4 * 2**20  # a few batches, so that those who wait get their answers
_BLOCKS_OF_A_STREAM = 32  # A stream at its bound in bytes drops its oldest block at once.
_named_keys = attrgetter(  # in the order of lua/commit/plan.lua
    *("head", "lock", "lease", "journal", "stats", "input", "output", "taught", "dead"),
    *("early_labels", "answers", "answer_order", "answer_labels", "asks"),
)


def limits(settings: Settings) -> dict[str, int]:
    return {
        "output": settings.max_out,
        "replies": min(settings.max_out, _MOST_REPLIES),
        "reply_ms": _REPLY_MS,
        "dead": settings.max_dead,
        "stream_bytes": max(settings.keep_bytes, _LEAST_STREAM_BYTES),
        "blocks": _BLOCKS_OF_A_STREAM,
        "answers": settings.keep_predictions,
        "answer_bytes": settings.keep_bytes,
        "answer_log": answer_log.LONGEST,
    }


def _other_keys(
    plan: dict[str, Any], writes: Sequence[Write], parts: dict[str, list[Any]]
) -> list[str]:
    """Those that a commit touches besides the named ones. A script must declare every key."""
    keys = [*plan.get("grouped_streams", ()), *plan.get("bounded_streams", ())]
    for write in writes:
        keys.append(write.key)
        if write.command is Command.RENAME:
            keys += write.values
    if "delivery" in plan:
        keys.append(plan["delivery"]["stream"])
    return keys + parts.get("replies", [])[::2]


def _answer_log(number: bytes | None, marks: bytes | None) -> AnswerLog:
    return AnswerLog(int(number or 0), marks or b"")


class LostLease(BayestreamError):
    def __init__(self, model: str) -> None:
        super().__init__(problem("operation_interrupted", model=model))


class RedisStore(Store):
    def __init__(self, server: Server, model: str, staged_under: str | None = None) -> None:
        """A staged model can be written only while this lease is held."""
        super().__init__(Keys(model, staged=staged_under is not None))
        self.server = server
        self._lease = staged_under
        self.is_staged = staged_under is not None
        self._writer_name = os.urandom(8).hex()
        self._lock_ms = _SHORTEST_LOCK_MS
        self._is_locked_in_redis = False
        self._is_safe = False
        self.unbounded_streams: set[str] = set()  # what commits have left for `bounds` to do

    def _read(self, wanted: Wanted, lock: bool) -> Stored | None:
        keys, known = self.keys, self.cache.head
        plan: dict[str, Any] = {"bytes": wanted.budget, "clock": wanted.clock}
        if known:
            plan["stamp"] = known.stamp
        if lock:
            plan |= {"writer": self._writer_name, "lock_ms": self._lock_ms, "waits": wanted.waits}
        records = (keys.examples, keys.answers, keys.backlog)
        others = (keys.erased, keys.decisions, keys.stats)
        declared = (keys.head, *records, keys.lock, keys.next_writer, keys.input, *others)
        reply = self.server.run("read", declared, plan, pack(wanted.ids))
        if reply is None:
            return None
        self._is_locked_in_redis |= lock
        fields, *packed, clock, existing, log = reply
        if not known or fields is not None:
            known = self._follow(
                self._decode_head(dict(zip(fields[::2], fields[1::2], strict=True)))
            )
        stored = Stored(known)
        if wanted.ids:
            stored.records = self._decode_records(known, wanted.ids, *map(unpack, packed))
        stored.has_erased, stored.has_past_decisions = map(bool, existing)
        if log:
            stored.answer_log = _answer_log(*log)
        if clock:
            stored.now = int(clock[0]) * 1000 + int(clock[1]) // 1000
            stored.last_entry = clock[2].decode()
        return stored

    def answer_log(self) -> AnswerLog:
        return _answer_log(*self.fields(self.keys.stats, ["answer_count", "answer_log"]))

    def require_safe_server(self) -> None:
        """Refuses one that may drop what is learned. Once it has passed, it is not asked again."""
        if not self._is_safe and (refusal := safety.refusal(self.server.info(self.keys.head))):
            raise BayestreamError(refusal)
        self._is_safe = True

    def hold_still(self, wanted: Wanted = HEAD_ONLY) -> Stored:
        """The lock, for one who will not write on top of what is there."""
        return super().lock(wanted)

    def head_to_replace(self, take: Callable[[], Stored]) -> Head:
        """An empty head with the stamp of the one that `take` sees, which may be damaged."""
        empty = codec.decode_head({})
        try:
            head = take().head
        except Damaged:
            (stamp,) = self.fields(self.keys.head, ["stamp"])
            return replace(empty, stamp=(stamp or b"").decode())
        return replace(empty, version=head.version, stamp=head.stamp)

    @property
    def count_hashes(self) -> list[str]:
        return [self.keys.cells, self.keys.blobs]

    def word_hashes(self) -> list[str]:
        patterns = (self.keys.words("*"), self.keys.merged_words("*"))
        return [key for pattern in patterns for key in self.server.keys_matching(pattern)]

    def parts(self) -> list[str]:
        """Every key that holds counts or examples."""
        return [*self.count_hashes, *self.word_hashes(), *self.keys.of_examples]

    def drop(self) -> bool:
        """Delete the model and its streams; False if there was nothing."""
        keys = self.keys

        def step() -> bool:
            stamp = self.head_to_replace(self.hold_still).stamp
            locks = {keys.lock, keys.next_writer}
            found = set(self.server.keys_matching(keys.prefix + "*")) - locks
            # Predictions take no lock, so these may appear at any moment.
            others = {keys.input, keys.output, keys.dead, keys.stats, *keys.of_answers}
            plan = {"parent": stamp, "unfollowed": True, "frees_memory": True, "group": keys.group}
            # A new model of this name should read other producers' streams from their start.
            self.run_commit(
                plan | {"grouped_streams": self.other_inputs()}, unlink([*found | others])
            )
            return bool(found)

        return self.retrying(step)

    def other_inputs(self) -> list[str]:
        """Other producers' streams, which workers have read in place of the model's own input."""
        return [key.decode() for key in self.server.call("SMEMBERS", self.keys.other_inputs)]

    def _release_lock(self) -> None:
        if self._is_locked_in_redis:
            self._is_locked_in_redis = False
            with suppress(Unreachable):  # It runs out by itself.
                self._start({}, [], [])()

    def _start(self, plan: dict[str, Any], keys: list[str], steps: list[bytes]) -> Any:
        if self.holds_lock:
            plan["writer"] = self._writer_name
        declared = dict.fromkeys((*_named_keys(self.keys), *keys))
        return self.server.start("commit", list(declared), plan, *steps)

    def _commit(self, change: Change, delivery: Delivery | None, meanwhile: Hook) -> None:
        if change.learned_ids and not delivery:  # A worker checks its server again and again.
            self.require_safe_server()
        plan: dict[str, Any] = {
            "frees_memory": change.frees_memory,
            "limits": limits(change.settings),
        }
        if change.changes_model:
            plan["parent"] = change.parent.stamp
        else:
            plan["epoch"] = change.parent.epoch
        parts: dict[str, list[Any]] = {"learned": change.learned_ids}
        if change.answers or change.answer_labels:
            answers = change.answer_changes()
            plan["marks"] = answers.marks.decode()
            parts |= {
                "kept": interleave(list(answers.kept), list(answers.kept.values())),
                "labels": interleave(list(answers.labels), list(answers.labels.values())),
                "dropped": answers.dropped,
                "asks": answers.asks,
            }
        if delivery and delivery.entries:
            parts |= {"entries": delivery.entries, "predictions": delivery.predictions}
            parts |= {"replies": delivery.replies, "letters": delivery.letters}
            plan["delivery"] = {
                "stream": delivery.stream,
                "group": delivery.group,
                "consumer": delivery.consumer,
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
        parts = parts or {}
        steps: list[bytes] = []

        def place(packed: list[bytes]) -> tuple[int, int]:
            """Their first and last index in ARGV, which counts from 1 and starts with the plan."""
            first = len(steps) + 2
            steps.extend(packed)
            return first, first + len(packed) - 1

        writes = [write for write in writes if not write.is_empty]
        plan["parts"] = {name: place(in_steps(each)) for name, each in parts.items() if each}
        plan["writes"] = [
            {
                "command": command.word,
                "type": command.key_type or False,
                "key": key,
                "steps": place(in_steps(values)),
            }
            for command, key, values in writes
        ]
        plan.setdefault("unfollowed", self.is_staged)
        if self._lease:
            plan["lease"] = self._lease
        reply = self._start(plan, _other_keys(plan, writes, parts), steps)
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
            raise LostLease(self.name)
        if verdict == b"conflict":
            # A slow batch lost its lock; ask for longer, or it might never finish.
            self._lock_ms = min(self._lock_ms * 2, _LONGEST_LOCK_MS)
            raise Conflict
        self._lock_ms = _SHORTEST_LOCK_MS
        self.unbounded_streams.update(stream.decode() for stream in verdict)

    def fields(self, key: str, names: Sequence[Any]) -> list[bytes | None]:
        return list(self.server.call_plainly("HMGET", key, *names)) if names else []

    def delete_fields(self, key: str, names: Sequence[str]) -> None:
        """For hashes that change outside commits."""
        for start in range(0, len(names), _FIELDS_PER_STEP):
            self.server.call("HDEL", key, *names[start : start + _FIELDS_PER_STEP])

    def _members(self, key: str, positions: Sequence[int]) -> list[bytes]:
        if isinstance(positions, range):
            return list(self.server.call("ZRANGE", key, positions.start, positions.stop - 1))
        return list(self.server.run("pick", [key], {}, *positions))

    def _page(self, key: str, cursor: int, size: int) -> tuple[int, dict[bytes, bytes]]:
        cursor, page = self.server.call("HSCAN", key, cursor, "COUNT", size)
        return cursor, page


def heads_of(server: Server, stores: Sequence[RedisStore]) -> dict[str, Head | BayestreamError]:
    """By model, in one round trip. They are not kept, since each is wanted only once."""
    heads: dict[str, Head | BayestreamError] = {}
    replies = read_each(server, "HGETALL", [store.keys.head for store in stores])
    for store, reply in zip(stores, replies, strict=True):
        try:
            is_error = isinstance(reply, BayestreamError)
            heads[store.name] = reply if is_error else store._decode_head(reply)
        except BayestreamError as error:
            heads[store.name] = error
    return heads
