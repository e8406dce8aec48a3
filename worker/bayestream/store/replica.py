"""A process's local copy of a model: its head, and the rows that it has needed so far."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, cast

from bayestream.connection.server import Server
from bayestream.store.head import FORMAT, Head
from bayestream.store.keys import Keys
from bayestream.store.packing import in_steps, pack, unpack

_MOST_BYTES = 200 * 2**20
_BYTES_PER_ROW = 150  # Python's own cost for a key, a value and a slot.
_SHORTEST_LEASE_MS = 2000
_LONGEST_LEASE_MS = 60_000


class Conflict(Exception):
    """The model changed under a transaction, which may be tried again."""


class Busy(Conflict):
    """Another writer has the turn."""


@dataclass
class Look:
    """Stored records in the order asked, empty if absent. They stop early past the byte budget."""

    rows: list[bytes]
    examples: list[bytes]
    answers: list[bytes]
    now: int = 0
    last_entry: str = "0-0"


def log_entry(parent: str, features: Sequence[str]) -> str:
    return "\n".join([parent, *features])


class Replica:
    """Writers take turns on a lease. That only spares wasted work: the stamp guards commits."""

    def __init__(self, server: Server, keys: Keys) -> None:
        self._server = server
        self._keys = keys
        self._declared = (
            *(keys.head, keys.log, keys.rows, keys.examples, keys.answers),
            *(keys.turn, keys.next_turn, keys.input),
        )
        self._rows: dict[str, bytes] = {}
        self._bytes = 0
        self._lease = _SHORTEST_LEASE_MS
        self.writer = os.urandom(8).hex()
        self.head = Head({}, keys.model)
        self.has_looked = False

    def look(
        self,
        *,
        turn: bool = False,
        features: Sequence[str] = (),
        examples: Sequence[str] = (),
        answers: Sequence[str] = (),
        budget: int = 0,
        clock: bool = False,
    ) -> Look:
        """Catch up with other writers, and read these in the same instant."""
        plan: dict[str, Any] = {
            "format": str(FORMAT),
            "stamp": self.head.stamp,
            "version": self.head.version,
            "bytes": budget,
            "clock": clock,
        }
        if turn:
            plan |= {"writer": self.writer, "lease": self._lease}
        wanted = (pack(examples), pack(answers), *in_steps(features))
        reply = self._server.run("read", self._declared, plan, *wanted)
        if reply is None:
            raise Busy
        fields, missed, steps, *records, times = reply
        found_examples, found_answers = map(unpack, records)
        rows = [row or b"" for step in steps for row in unpack(step)]
        if fields is not None:
            self._follow(dict(zip(fields[::2], fields[1::2], strict=True)), missed)
        self.has_looked = True
        # Absent rows are not remembered: most are never asked for again.
        self._rows.update(compress(zip(features, rows, strict=True), rows))
        self._bytes += sum(map(len, rows)) + _BYTES_PER_ROW * (len(rows) - rows.count(b""))
        if not times:
            return Look(rows, found_examples, found_answers)
        now = int(times[0]) * 1000 + int(times[1]) // 1000
        return Look(rows, found_examples, found_answers, now, times[2].decode())

    def wait_for_turn(self, patience: float, **wanted: Any) -> Look:
        deadline = time.monotonic() + patience
        while True:
            try:
                return self.look(turn=True, **wanted)
            except Busy:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.002)

    def _follow(self, fields: dict[bytes, bytes], missed: list[bytes]) -> None:
        head = Head(fields, self._keys.model)
        if missed and missed[0].startswith(self.head.stamp.encode()):
            for entry in missed:
                for feature in entry.decode().split("\n")[1:]:
                    row = self._rows.pop(feature, None)
                    if row is not None:
                        self._bytes -= len(row) + _BYTES_PER_ROW
        else:
            self._clear()
        self.head = head

    def _clear(self) -> None:
        self._rows = {}
        self._bytes = 0

    def rows(self, features: list[str], turn: bool) -> list[bytes]:
        """The current rows of these features, as of `self.head` on return."""
        if self._bytes > _MOST_BYTES:
            self._clear()
        for _ in range(2):
            head, rows = self.head, list(map(self._rows.get, features))
            absent = [index for index, row in enumerate(rows) if row is None]
            if absent or not turn:
                found = self.look(turn=turn, features=[features[index] for index in absent]).rows
                for index, row in zip(absent, found, strict=True):
                    rows[index] = row
            if self.head is head:
                return cast(list[bytes], rows)
        # Asking for all of them ends a race with a writer that keeps outdating some.
        return self.look(turn=turn, features=features).rows

    def committed(self, head: Head, features: list[str], rows: list[bytes], growth: int) -> None:
        self.head = head
        held = len(self._rows)
        self._rows.update(zip(features, rows, strict=True))
        self._bytes += growth + _BYTES_PER_ROW * (len(self._rows) - held)
        self._lease = _SHORTEST_LEASE_MS

    def overran(self) -> None:
        """A slow batch lost its turn; ask for longer, or it might never finish."""
        self._lease = min(self._lease * 2, _LONGEST_LEASE_MS)
