"""One consumer's side of a consumer group: reading, reclaiming and housekeeping."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from bayestream.errors import BayestreamError, InvalidInput
from bayestream.store.packing import unpack
from bayestream.store.ranks import entry_rank
from bayestream.store.requests import Request
from bayestream.store.store import BATCH_SIZE, Store
from bayestream.stream.messages import (
    MAX_ENTRY_BYTES,
    MAX_ENTRY_FIELDS,
    Fields,
    Foreign,
    flatten,
    parse,
)

SILENCE_MS = 15_000  # A worker that has not been heard for this long is gone.


def host_prefix() -> str:
    return f"{socket.gethostname()}/"


@dataclass(slots=True)
class Entry:
    id: str
    fields: Fields
    whole_size: int = 0  # set if the fields were cut short
    request: Request | None = None
    reason: str = ""  # why it goes to `dead`
    is_suspect: bool = False  # it may have crashed its earlier workers


def _cut_short(entry_id: bytes, fields: Fields, whole_size: int) -> Entry:
    reason = (
        f"the entry has {whole_size:,} bytes; the limits are {MAX_ENTRY_BYTES:,} bytes "
        f"and {MAX_ENTRY_FIELDS:,} fields. This copy is cut short."
    )
    return Entry(entry_id.decode(), fields, whole_size, reason=reason)


class Inbox:
    def __init__(self, store: Store, foreign: Foreign | None, claim_after: float) -> None:
        self._store = store
        self._server = store.server
        self._idle_ms = int(claim_after * 1000)
        self.foreign = foreign
        self.stream = foreign.key if foreign else store.keys.input
        self.group = store.keys.group
        self.consumer = f"{host_prefix()}{os.getpid()}/{os.urandom(4).hex()}"
        self.lost = 0
        self._own_cursor: bytes | None = None
        self._claim_cursor: bytes | None = None
        self._next_claim = 0.0
        self._has_backlog = False
        self._ahead: Callable[[], Any] | None = None

    def join(self) -> None:
        """Make sure of the group, and start again from whatever this consumer owns."""
        call = self._server.call
        # Looking first, because at maxmemory XGROUP CREATE fails even if the group exists.
        groups = call("XINFO GROUPS", self.stream) if call("EXISTS", self.stream) else []
        if all(group["name"] != self.group.encode() for group in groups):
            try:
                call("XGROUP CREATE", self.stream, self.group, "0", "MKSTREAM")
            except BayestreamError as error:
                if "BUSYGROUP" not in str(error):
                    raise
        self.start_over()

    def start_over(self) -> None:
        with suppress(BayestreamError):  # A fetch under way must end first, or it strands entries.
            self.take_ahead()
        self._own_cursor = b"0-0"

    @property
    def is_recovering(self) -> bool:
        return self._own_cursor is not None

    def receive(self, wait: float) -> list[Entry]:
        """This consumer's own entries first, then abandoned ones, then new ones."""
        if self._own_cursor:
            self._own_cursor, entries = self._fetch("own", self._own_cursor)
            return entries
        if cursor := self._abandoned():
            self._claim_cursor, entries = self._fetch("claim", cursor)
            if entries:
                return entries
        return self._fetch("new", b"")[1] or self._wait(wait)

    def _abandoned(self) -> bytes | None:
        """Where to claim from, if anywhere. It only looks, so that reading ahead can go on."""
        if not self._claim_cursor and time.monotonic() >= self._next_claim:
            self._next_claim = time.monotonic() + min(self._idle_ms / 2000, 1.0)
            idle = (self.stream, self.group, "IDLE", self._idle_ms, "-", "+", 1)
            if self._server.call("XPENDING", *idle, parse_detail=True):
                self._claim_cursor = b"0-0"
        return self._claim_cursor

    def ask_ahead(self) -> None:
        """Start a fetch, under a backlog, unless it is time to recover or reclaim."""
        if self._has_backlog and not (self._ahead or self._own_cursor or self._abandoned()):
            self._ahead = cache(self._start_fetch("new", b""))

    def await_ahead(self) -> None:
        """Take its reply off the socket, which cannot be done while Redis runs a script."""
        if self._ahead:
            ahead, self._ahead = self._ahead, None
            ahead()
            self._ahead = ahead

    def take_ahead(self) -> list[Entry]:
        ahead, self._ahead = self._ahead, None
        return self._fetched("new", ahead())[1] if ahead else []

    def _fetch(self, mode: str, cursor: bytes) -> tuple[bytes | None, list[Entry]]:
        return self._fetched(mode, self._start_fetch(mode, cursor)())

    def _start_fetch(self, mode: str, cursor: bytes) -> Callable[[], Any]:
        plan = {
            "group": self.group,
            "consumer": self.consumer,
            "count": BATCH_SIZE,
            "bytes": self._store.batch_bytes,
            "mode": mode,
            "cursor": cursor.decode(),
            "idle": str(self._idle_ms),
            "entry_bytes": MAX_ENTRY_BYTES,
            "entry_fields": MAX_ENTRY_FIELDS,
        }
        return self._server.start("fetch", (self.stream, self._store.keys.stats), plan)

    def _fetched(self, mode: str, reply: Any) -> tuple[bytes | None, list[Entry]]:
        next_cursor, found, lost, suspects = reply
        if mode == "new":
            self._has_backlog = next_cursor is not None
        self.lost += lost
        entries = [
            _cut_short(*entry) if len(entry) > 2 else Entry(entry[0].decode(), entry[1])
            for entry in unpack(found)
        ]
        if suspects:
            names = {entry_id.decode() for entry_id in suspects}
            for entry in entries:
                entry.is_suspect = entry.id in names
        return next_cursor, entries

    def _wait(self, seconds: float) -> list[Entry]:
        """Block for one entry only: this read cannot be bounded by bytes."""
        if not seconds:
            return []
        reply = self._server.call(
            *("XREADGROUP", "GROUP", self.group, self.consumer, "COUNT", 1),
            *("BLOCK", int(seconds * 1000), "STREAMS", self.stream, ">"),
        )
        if not reply:
            return []
        entry_id, fields = reply[0][1][0]
        size = sum(map(len, fields)) + sum(map(len, fields.values()))
        if size > MAX_ENTRY_BYTES or len(fields) > MAX_ENTRY_FIELDS:
            self.start_over()  # The script will cut it short.
            return []
        return [Entry(entry_id.decode(), flatten(fields))]

    def read(self, entry: Entry) -> None:
        """Give the entry its request, or its reason."""
        try:
            entry.request = parse(entry.id, entry.fields, self.foreign)
        except InvalidInput as error:
            entry.reason = str(error)

    def oldest_pending_besides(self, entries: list[Entry]) -> str | None:
        """The rank of the oldest other entry that anyone holds, if it precedes the last of these.

        One call, since a claim between two could hide an entry from both.
        """
        arguments = (self.stream, self.group, "-", entries[-1].id, len(entries) + 1)
        pending: Any = self._server.call("XPENDING", *arguments, parse_detail=True)
        own = {entry.id for entry in entries}
        ids = (each["message_id"].decode() for each in pending)
        return next((entry_rank(other) for other in ids if other not in own), None)

    def mark_attempt(self, entry: Entry) -> list[bytes]:
        """The consumers that tried this entry alone and were not heard from again."""
        plan = {"consumer": self.consumer, "entry": entry.id}
        return list(self._server.run("attempt", [self._store.keys.attempts], plan))

    def clear_attempt(self) -> None:
        self._server.call("HDEL", self._store.keys.attempts, self.consumer)

    def tidy(self, rate: float, leaving: bool = False) -> None:
        keys = self._store.keys
        plan = {
            "group": self.group,
            "consumer": self.consumer,
            "rate": f"{rate:.1f}",
            "leaving": leaving,
            "own_input": self.foreign is None,
            "silence": SILENCE_MS,
            "idle": self._idle_ms,
        }
        self._server.run(
            "tidy", (self.stream, keys.workers, keys.attempts, keys.other_inputs), plan
        )
