"""A process's local copy of a model: its head, and the rows that it has needed so far."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

from bayestream.store.head import FORMAT, Head
from bayestream.store.keys import Keys
from bayestream.store.server import Server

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
            "features": len(features),
            "examples": len(examples),
            "answers": len(answers),
            "bytes": budget,
            "clock": clock,
        }
        if turn:
            plan |= {"writer": self.writer, "lease": self._lease}
        reply = self._server.run("read", self._declared, plan, *features, *examples, *answers)
        if reply is None:
            raise Busy
        fields, missed, rows, found_examples, found_answers, times = reply
        if fields is not None:
            self._follow(dict(zip(fields[::2], fields[1::2], strict=True)), missed)
        self.has_looked = True
        if rows:
            self._rows.update(zip(features, rows, strict=True))
            self._bytes += sum(map(len, rows)) + _BYTES_PER_ROW * len(rows)
        if not times:
            return Look(found_examples, found_answers)
        now = int(times[0]) * 1000 + int(times[1]) // 1000
        return Look(found_examples, found_answers, now, times[2].decode())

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
        for attempt in range(3):
            # Asking for all of them ends a race with a writer that keeps outdating some.
            wanted = features if attempt == 2 else self._missing(features)
            head = self.head
            if wanted or not turn:
                self.look(turn=turn, features=wanted)
            if self.head is head or not self._missing(features):
                break
        return list(map(self._rows.__getitem__, features))

    def _missing(self, features: list[str]) -> list[str]:
        return list(filterfalse(self._rows.__contains__, features))

    def committed(self, head: Head, features: list[str], rows: list[bytes], growth: int) -> None:
        self.head = head
        self._rows.update(zip(features, rows, strict=True))
        self._bytes += growth
        self._lease = _SHORTEST_LEASE_MS

    def overran(self) -> None:
        """A slow batch lost its turn; ask for longer, or it might never finish."""
        self._lease = min(self._lease * 2, _LONGEST_LEASE_MS)
