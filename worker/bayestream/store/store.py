"""One model, wherever it is kept: read it, take the write lock, and commit."""

import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from bayestream.arrays import FeatureKeys
from bayestream.errors import BayestreamError, Damaged, UnknownModel
from bayestream.model.counts.cells import Cells, Found
from bayestream.problems import problem
from bayestream.quality.answer_log import AnswerLog
from bayestream.store import codec
from bayestream.store.cache import ModelCache
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.keys import Keys
from bayestream.store.records import Example, KeptPrediction, Records, id_in
from bayestream.store.runs.run import slices
from bayestream.store.writes import Delivery

Result = TypeVar("Result")
Hook = Callable[[], None] | None

PATIENCE = 60.0  # seconds
LOCK_PATIENCE = 0.1  # for one try; then a worker comes round, to send a heartbeat or to stop
_LOCK_POLL = 0.002


class Conflict(Exception):
    """The model changed meanwhile. Try again."""


class Busy(Conflict):
    """Another writer has the lock."""


class Stalled(BayestreamError):
    """Other writers held the lock for too long, so this write was not made."""


class NotOwner(Exception):
    """An entry of the batch was claimed by another worker, or is already done."""


class Wanted(msgspec.Struct, frozen=True):
    """What to read in the same instant as the head."""

    ids: Sequence[str] = ()
    budget: int = 0  # bytes of records, after which no more ids are served
    clock: bool = False
    waits: bool = True  # for the lock, if another writer has it


class Stored(msgspec.Struct):
    """A model as it was at one instant."""

    head: Head
    records: Records = msgspec.field(default_factory=Records)
    now: int = 0  # milliseconds
    last_entry: str = "0-0"
    has_erased: bool = False
    has_past_decisions: bool = False
    answer_log: AnswerLog = AnswerLog()  # only beside records of some ids


HEAD_ONLY = Wanted()


class Store(ABC):
    """Threads may share it. The lock only spares wasted work: the stamp guards every commit."""

    is_staged = False  # built beside the live model, to take its place
    lock_patience = LOCK_PATIENCE  # A worker has none on a thread that other models need.

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self.name = keys.model
        # With no cycle, a model that is let go of closes its connections at once.
        self.cache = ModelCache(keys, partial(Store._vanishing_fields, weakref.proxy(self)))
        self._thread_lock = threading.Lock()
        self._writer: int | None = None

    @abstractmethod
    def _read(self, wanted: Wanted, lock: bool) -> Stored | None:
        """None if another writer has the lock."""

    @abstractmethod
    def _commit(self, change: Change, delivery: Delivery | None, meanwhile: Hook) -> None: ...

    @abstractmethod
    def _release_lock(self) -> None: ...

    @abstractmethod
    def fields(self, key: str, names: Sequence[Any]) -> list[bytes | None]: ...

    @abstractmethod
    def _members(self, key: str, positions: Sequence[int]) -> list[bytes]: ...

    @abstractmethod
    def _page(self, key: str, cursor: int, size: int) -> tuple[int, dict[bytes, bytes]]:
        """A piece of a hash, and the cursor of the next: 0 at the end."""

    def _decode_head(self, fields: Mapping[bytes, bytes]) -> Head:
        return codec.decode_head(fields)

    def decode_example(self, head: Head, data: bytes) -> Example:
        return codec.decode_example(data)

    def decode_answer(self, head: Head, data: bytes) -> KeptPrediction:
        answer = codec.decode_answer(data)
        if answer.numbering == head.state.numbering:
            return answer
        # A model that has since been replaced gave it. Its text can still be labelled.
        return replace(answer, given=None, best=0, confidence=None, numbering=head.state.numbering)

    def _decode_records(
        self,
        head: Head,
        ids: Sequence[str],
        examples: Sequence[bytes],
        answers: Sequence[bytes] = (),
        backlog: Sequence[bytes] = (),
    ) -> Records:
        records = Records(len(examples))
        if any(examples):  # Most batches have only new ids.
            for key, data in zip(ids, examples, strict=False):
                if data:
                    records.examples[key] = self.decode_example(head, data)
                    records.sizes[key] = len(data)
        for key, data in zip(ids, answers, strict=False):
            if data:
                records.answers[key] = self.decode_answer(head, data)
        for key, data in zip(ids, backlog, strict=False):
            if data:
                records.backlog[key] = codec.decode_backlog_row(data)
        return records

    def read(self, wanted: Wanted = HEAD_ONLY) -> Stored:
        stored = self._read(wanted, lock=False)
        assert stored
        return stored

    def current(self) -> Head:
        return self.read().head

    def known(self) -> Head:
        """As of the last read, which may be long ago."""
        return self.cache.head or self.current()

    def existing(self) -> Head:
        head = self.current()
        if not head.exists:
            raise UnknownModel(problem("unknown_model", model=self.name))
        return head

    def _follow(self, head: Head, change: Change | None = None) -> Head:
        if change:
            self.cache.follow(head, change.new_runs, change.blobs)
        else:
            self.cache.follow(head, runs={}, blobs={})
        return head

    @property
    def holds_lock(self) -> bool:
        return self._writer == threading.get_ident()

    def lock(self, wanted: Wanted = HEAD_ONLY) -> Stored:
        """Take the write lock or renew it, and read. Only inside `retrying`, which gives it up."""
        patience = self.lock_patience if wanted.waits else 0.0
        if not self.holds_lock:
            if not self._thread_lock.acquire(timeout=patience):
                raise Busy
            self._writer = threading.get_ident()
        deadline = time.monotonic() + patience
        while not (stored := self._read(wanted, lock=True)):
            if time.monotonic() >= deadline:
                raise Busy
            time.sleep(_LOCK_POLL)
        return stored

    def _unlock(self) -> None:
        if self.holds_lock:
            try:
                self._release_lock()
            finally:
                self._writer = None
                self._thread_lock.release()

    def retrying(self, step: Callable[[], Result], patience: float = PATIENCE) -> Result:
        """Run a step again until it meets no conflict."""
        if self.holds_lock:
            return step()
        deadline = time.monotonic() + patience
        while True:
            try:
                return step()
            except Conflict:
                if time.monotonic() >= deadline:
                    raise Stalled(
                        problem("model_busy", model=self.name, seconds=patience)
                    ) from None
            finally:
                self._unlock()

    def commit(
        self, change: Change, delivery: Delivery | None = None, meanwhile: Hook = None
    ) -> None:
        """Raises Conflict or NotOwner with nothing changed. `meanwhile` runs during the wait."""
        head = change.seal(self.keys) if change.changes_model else None
        self._commit(change, delivery, meanwhile)
        if head:
            self._follow(head, change)

    def update(self, edit: Callable[[Change], Result]) -> Result:
        """Take the lock and commit what `edit` makes of a change. It may be called again."""

        def step() -> Result:
            change = Change.to(self.lock().head)
            result = edit(change)
            self.commit(change)
            return result

        return self.retrying(step)

    def _vanishing_fields(self, key: str, names: Sequence[str]) -> list[bytes]:
        """Of runs and blobs, which a writer deletes once they are outdated."""
        values: list[Any] = self.fields(key, names)
        if None in values:
            state = self.current().state
            name = names[values.index(None)]
            run = name.partition(":")[0]
            if name in state.blobs.values() or any(each.id == run for each in state.runs):
                raise Damaged(f"part of {key} is missing")
            raise Conflict
        return values

    def open_for_writing(self) -> None:
        """For those who must not be in the middle of something when the model is upgraded."""
        if self.current().awaits_upgrade:
            self.retrying(self.lock)

    def find(self, head: Head, keys: FeatureKeys) -> Found:
        """The cells of these features."""
        return self.cache.find(head.state.runs, keys)

    def ids_at(self, positions: Sequence[int], forgotten: bool = False) -> list[str]:
        """Of the kept examples, or of the forgotten ones. The oldest is at position 0."""
        order = self.keys.forgotten_order if forgotten else self.keys.example_order
        return list(map(id_in, self._members(order, positions)))

    def answer_ids(self, ages: Sequence[int]) -> list[str]:
        """Of the kept predictions that have so many later ones."""
        return [key.decode() for key in self._members(self.keys.answer_order, [~n for n in ages])]

    def backlog_ids(self, positions: range) -> list[str]:
        """By sample rank: first the rows that wait, and then the labelled ones."""
        if not positions:
            return []
        return list(map(id_in, self._members(self.keys.backlog_order, positions)))

    def all_cells(self, head: Head) -> Iterator[Cells]:
        """In order and summed, a piece at a time."""
        runs = head.state.runs
        for low, high in slices(sum(run.cells for run in runs)):
            yield self.cache.between(runs, low, high).relabelled(head.state.names).summed()

    def pages(self, key: str, size: int = 2000) -> Iterator[dict[bytes, bytes]]:
        """A hash in small pieces. If it is changing, a field may come twice."""
        cursor = None
        while cursor != 0:
            cursor, page = self._page(key, cursor or 0, size)
            if page:
                yield page
