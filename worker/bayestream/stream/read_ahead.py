"""While entries are waiting, the worker and Redis work at the same time.

Redis fetches the next entries while the worker decides, and the worker splits them into features
while Redis commits.
"""

from collections.abc import Callable
from contextlib import suppress

from bayestream.errors import BayestreamError
from bayestream.stream.batch import Batch
from bayestream.stream.inbox import Entry, Fetching, Inbox


class ReadAhead:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._fetching: Fetching | None = None
        self._batch: Batch | None = None

    def start_fetch(self) -> None:
        self._fetching = self._fetching or self._inbox.start_reading()

    def fetched(self) -> list[Entry]:
        """Waits for them. Call it before a commit, during which Redis cannot send its reply."""
        fetching, self._fetching = self._fetching, None
        return fetching()[1] if fetching else []

    def prepare(self, entries: list[Entry], make: Callable[[list[Entry]], Batch]) -> None:
        if entries and not self._batch and not any(entry.is_suspect for entry in entries):
            with suppress(Exception):  # It comes up again when that batch is tried.
                self._batch = make(entries)

    def keep(self, batch: Batch | None) -> None:
        self._batch = batch

    def take(self, entries: list[Entry]) -> Batch | None:
        """The batch that was prepared, if these entries start with its own."""
        batch, self._batch = self._batch, None
        return batch if batch and batch.entries == entries[: len(batch.entries)] else None

    def discard(self) -> None:
        self._batch = None
        with suppress(BayestreamError):  # A fetch under way must end, or it strands entries.
            self.fetched()
