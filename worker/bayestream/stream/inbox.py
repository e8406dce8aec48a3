"""One consumer's side of a consumer group: reading, reclaiming and housekeeping."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from bayestream.engine.requests import Request
from bayestream.engine.snapshot import batch_bytes, batch_size
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.head import Head
from bayestream.store.order_keys import entry_order_key
from bayestream.store.packing import unpack
from bayestream.store.redis import losses
from bayestream.store.redis.presence import SILENCE_MS
from bayestream.store.redis.store import RedisStore
from bayestream.stream.entries import MAX_ENTRY_BYTES, MAX_ENTRY_FIELDS, Fields, SharedStream

_LONGEST_ATTEMPT_MS = 10_000  # A worker whose mark has stayed so long has crashed.
# The part of a batch that it takes on a shared thread, where others wait for it and for Redis.
# The first is small, so that a backlog is known for one before it takes long.
_FIRST_SHARE, _SHARE_OF_A_BACKLOG = 0.04, 0.2


class Entry(msgspec.Struct, gc=False):
    id: str
    fields: Fields
    whole_size: int = 0  # set if the fields were cut short
    request: Request | None = None
    problem: Problem | None = None  # why it goes to `dead`
    is_suspect: bool = False  # it may have crashed its earlier workers
    shared: SharedStream | None = None  # how to read it, if another producer's stream had it
    first_id: str = ""  # of a replayed letter: the entry that it was at first


# Waits for a fetch. Gives the cursor to go on from, if there is more, and the entries.
Fetching = Callable[[], tuple[bytes | None, list[Entry]]]


class Glimpse(NamedTuple):
    """How things stood when some new entries were fetched. It can spare their batch a read."""

    stamp: bytes | None = None
    has_erased: bool = False
    are_oldest: bool = False  # of all the pending entries

    def shows_only(self, head: Head) -> bool:
        """Whether a read for predictions would have found this head, and nothing else."""
        return self.stamp == head.stamp.encode() and not self.has_erased


NO_GLIMPSE = Glimpse()


class Attempt(NamedTuple):
    consumer: bytes
    was_alone: bool  # at this one entry
    has_crashed: bool  # or else it may still be at work


def _cut_short(entry_id: bytes, fields: Fields, whole_size: int) -> Entry:
    too_large = problem(
        "message_too_large.entry",
        size=whole_size,
        limit=MAX_ENTRY_BYTES,
        most_fields=MAX_ENTRY_FIELDS,
    )
    return Entry(entry_id.decode(), fields, whole_size=whole_size, problem=too_large)


class Inbox:
    def __init__(
        self, store: RedisStore, shared: SharedStream | None, claim_after: float, consumer: str
    ) -> None:
        self._store = store
        self._server = store.server
        self._idle_ms = int(claim_after * 1000)
        self.shared = shared
        self.stream = shared.key if shared else store.keys.input
        self.group = store.keys.group
        self.consumer = consumer
        self.lost = 0
        self.has_read = False  # since it last counted the losses
        self.patience = 1.0  # times `claim_after`, before it takes another worker's entries
        self._own_cursor: bytes | None = None
        self._claim_cursor: bytes | None = None
        self._last_claim = 0.0
        self.is_behind = False  # its last fetch left entries unread
        self.shares_thread = False
        self.glimpse = NO_GLIMPSE  # of its latest fetch
        self._is_idle = False
        self._owes_read = False  # Its last fetch was not of new entries.

    @property
    def _claim_ms(self) -> int:
        return int(self._idle_ms * self.patience)

    @property
    def has_more(self) -> bool:
        """Whether another fetch is due, though no entry has been added."""
        return bool(self.is_behind or self._own_cursor or self._claim_cursor or self._owes_read)

    def join(self, makes_stream: bool = True) -> bool:
        """Make sure of the group, and start again from whatever this consumer owns.

        False if there is no stream, and it may not make one.
        """
        if not (makes_stream or self._server.call("EXISTS", self.stream)):
            return False
        self.count_losses()  # First, since a missing group tells that the stream may be a new one.
        plan = {"group": self.group, "consumer": self.consumer, "makes_stream": makes_stream}
        self._server.run("join", (self.stream, self._store.keys.troubles), plan)
        self.start_over()
        return True

    def start_over(self) -> None:
        self._own_cursor = b"0-0"

    def count_losses(self, is_behind: bool = False) -> None:
        self.lost += losses.count_for_log(self._store, self.stream, is_behind)
        self.has_read = False

    def receive(self, wait: float) -> list[Entry]:
        """This consumer's own entries first, then abandoned ones, then new ones."""
        self._owes_read, self.glimpse = True, NO_GLIMPSE
        if self._own_cursor:
            self._own_cursor, entries = self._start_fetch("own", self._own_cursor)()
            return entries
        entries = []
        is_blocking = self._is_idle and wait
        if not self._claim_cursor:
            looks = self._is_time_to_look(max(3 * wait, 1))
            if looks or not is_blocking:
                _, entries = self._start_fetch("new", looks=looks)()
        if self._claim_cursor:
            self._claim_cursor, entries = self._start_fetch("claim", self._claim_cursor)()
            if entries:
                return entries
            _, entries = self._start_fetch("new")()
        self._owes_read = False
        entries = entries or self._wait(wait)
        self._is_idle = not entries
        return entries

    def _is_time_to_look(self, seconds_apart: float) -> bool:
        """For abandoned entries. If it says so, the next time is counted from now."""
        now = time.monotonic()
        if is_due := now - self._last_claim >= min(self._idle_ms / 2000, seconds_apart):
            self._last_claim = now
        return is_due

    def start_reading(self) -> Fetching | None:
        """Start a fetch if entries are waiting, unless it is time to recover or reclaim."""
        if self.is_behind and not (self._own_cursor or self._claim_cursor):
            return self._start_fetch("new", looks=self._is_time_to_look(1))
        return None

    def _start_fetch(self, mode: str, cursor: bytes = b"", looks: bool = False) -> Fetching:
        if mode == "new" and self.is_behind:  # Far behind, a gap shows only until it is passed.
            self.count_losses(is_behind=True)
        head = self._store.known()
        share = 1.0
        if self.shares_thread:
            share = _SHARE_OF_A_BACKLOG if self.is_behind else _FIRST_SHARE
        plan = {
            "group": self.group,
            "consumer": self.consumer,
            "count": int(batch_size(head) * share),
            "bytes": int(batch_bytes(head) * share),
            "mode": mode,
            "cursor": cursor.decode(),
            "idle": str(self._claim_ms),
            "looks": looks,
            "entry_bytes": MAX_ENTRY_BYTES,
            "entry_fields": MAX_ENTRY_FIELDS,
        }
        keys = self._store.keys
        reply = self._server.start("fetch", (self.stream, keys.stats, keys.head, keys.erased), plan)
        return lambda: self._fetched(mode, reply())

    def _fetched(self, mode: str, reply: Any) -> tuple[bytes | None, list[Entry]]:
        if reply is None:  # Abandoned entries come first.
            self._claim_cursor = b"0-0"
            return None, []
        next_cursor, found, lost, suspects, glimpse = reply
        self.glimpse = Glimpse(*glimpse) if glimpse else NO_GLIMPSE
        if mode == "new":
            self.is_behind = next_cursor is not None
        self.lost += lost
        entries = [
            _cut_short(*entry) if len(entry) > 2 else Entry(entry[0].decode(), entry[1])
            for entry in unpack(found)
        ]
        self.has_read |= bool(entries)
        if suspects:
            names = {entry_id.decode() for entry_id in suspects}
            for entry in entries:
                entry.is_suspect = entry.id in names
        return next_cursor, entries

    def _wait(self, seconds: float) -> list[Entry]:
        """Block for one entry only: this read cannot be bounded by bytes."""
        if not seconds:
            return []
        milliseconds = max(int(min(seconds, self._server.longest_block) * 1000), 1)
        # Under this name redis-py makes no dict of the fields, which would hide a repeated one.
        reply = self._server.call(
            *("XREADGROUP GROUP", self.group, self.consumer, "COUNT", 1),
            *("BLOCK", milliseconds, "STREAMS", self.stream, ">"),
        )
        if not reply:
            return []
        self.has_read = True
        entry_id, fields = reply[0][1][0]
        if sum(map(len, fields)) > MAX_ENTRY_BYTES or len(fields) > 2 * MAX_ENTRY_FIELDS:
            self.start_over()  # The script will cut it short.
            return []
        return [Entry(entry_id.decode(), fields)]

    def oldest_pending_besides(self, entries: list[Entry]) -> str | None:
        """The order key of the oldest other entry that anyone holds, if it is before our last.

        One call, since a claim between two could hide an entry from both.
        """
        arguments = (self.stream, self.group, "-", entries[-1].id, len(entries) + 1)
        pending: Any = self._server.call("XPENDING", *arguments, parse_detail=True)
        own = {entry.id for entry in entries}
        ids = (each["message_id"].decode() for each in pending)
        return next((entry_order_key(other) for other in ids if other not in own), None)

    def mark_attempt(self, entries: list[Entry]) -> list[Attempt]:
        """Returns the other consumers' attempts at the first of these."""
        order_key = entry_order_key(entries[0].id)
        plan = {
            "consumer": self.consumer,
            "first": order_key,
            "last": entry_order_key(entries[-1].id),
        }
        marks = self._server.run("attempt", [self._store.keys.attempts], plan)
        return [
            Attempt(consumer, was_alone=first == last, has_crashed=age > _LONGEST_ATTEMPT_MS)
            for consumer, first, last, age in marks
            if first <= order_key.encode() <= last
        ]

    def clear_attempt(self) -> None:
        self._server.call("HDEL", self._store.keys.attempts, self.consumer)

    def tidy(self, rate: float, leaving: bool = False) -> str:
        """Returns the model's stamp."""
        keys = self._store.keys
        plan = {
            "group": self.group,
            "consumer": self.consumer,
            "rate": f"{rate:.1f}",
            "leaving": leaving,
            "own_input": self.shared is None,
            "silence": SILENCE_MS,
            "idle": self._idle_ms,
        }
        declared = (keys.workers, keys.troubles, keys.attempts, keys.other_inputs, keys.head)
        return str(self._server.run("tidy", (self.stream, *declared), plan).decode())

    def report_trouble(self, trouble: str) -> None:
        keys = self._store.keys
        now = self._server.now_ms(self.stream)
        self._server.call("HDEL", keys.workers, self.consumer)
        self._server.call("HSET", keys.troubles, self.consumer, f"{now} {trouble}")
