"""Turning held entries into commits, one batch at a time."""

import logging
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from bayestream.errors import BayestreamError
from bayestream.store.batches import Asking, draft, fitting, prepare
from bayestream.store.packing import compact_json
from bayestream.store.ranks import entry_rank
from bayestream.store.replica import Conflict
from bayestream.store.requests import DEFERRED, FORGET, LABEL, PREDICTED, Request
from bayestream.store.store import BATCH_SIZE, Prepared, Store
from bayestream.store.transaction import Delivery, NotOwner, Transaction
from bayestream.stream.dead import letter_fields
from bayestream.stream.inbox import Entry, Inbox
from bayestream.stream.monitoring import Monitor

log = logging.getLogger("bayestream")

_CRASHES_OF_A_POISON = 3
_FAILURES_OF_A_POISON = 3
_TURN_PATIENCE = 0.1  # Then the loop comes round, to send a heartbeat or to stop.
_DEFERRAL_SECONDS = 0.05


def _rank(entry: Entry) -> str:
    return entry_rank(entry.id)


def _up_to(batch: list[Entry], requests: list[Request], count: int) -> list[Entry]:
    """The entries before the first request that was not taken."""
    if count == len(requests):
        return batch
    return batch[: next(i for i, entry in enumerate(batch) if entry.request is requests[count])]


class Consumer:
    def __init__(self, store: Store, inbox: Inbox, asking: Asking, monitor: Monitor) -> None:
        self._store = store
        self._inbox = inbox
        self._asking = asking
        self._monitor = monitor
        self.held: list[Entry] = []  # ascending
        self.deferred: list[Entry] = []
        self._retry_deferred_at = 0.0
        self._batch_size = BATCH_SIZE
        self._failures = 0
        self._prepared: Prepared | None = None
        self.reads_ahead = True

    def start_over(self) -> None:
        """Forget what is held; Redis knows which of it is still ours."""
        self.held, self.deferred = [], []
        self._inbox.start_over()

    def refill(self, wait: float) -> None:
        if not self.held:
            self.held = self._inbox.receive(min(wait, _DEFERRAL_SECONDS) if self.deferred else wait)
            if self.deferred:  # Reclaiming and recovering can bring these again.
                fresh = {entry.id for entry in self.held}
                self.deferred = [entry for entry in self.deferred if entry.id not in fresh]
        if self.deferred and time.monotonic() >= self._retry_deferred_at:
            self._resume_deferred()

    def _resume_deferred(self) -> None:
        horizon = self._inbox.oldest_pending_besides(self.deferred)
        ready = [entry for entry in self.deferred if not horizon or _rank(entry) < horizon]
        # The id may have come although something else is still pending, so all get a try at times.
        self.held = sorted(self.held + (ready or self.deferred), key=_rank)
        self.deferred = self.deferred[len(ready) :] if ready else []
        self._retry_deferred_at = time.monotonic() + _DEFERRAL_SECONDS + len(self.held) / 50_000

    def work(self) -> None:
        """Commit the next batch, or learn why not and leave it for the next call."""
        batch = self.held[: self._batch_size]
        suspects = [index for index, entry in enumerate(batch) if entry.is_suspect]
        if batch[0].is_suspect:
            self._try_alone(batch[0])
        else:
            self._try(batch[: suspects[0]] if suspects else batch, [])
        self.held += self._inbox.take_ahead()

    def _try_alone(self, suspect: Entry) -> None:
        crashed = self._inbox.mark_attempt(suspect)
        if len(crashed) >= _CRASHES_OF_A_POISON:
            self._condemn(suspect, f"{len(crashed)} workers crashed on this message")
        try:
            self._try([suspect], crashed)
        finally:
            with suppress(BayestreamError):  # Otherwise the next heartbeat clears it.
                self._inbox.clear_attempt()

    def _condemn(self, entry: Entry, reason: str) -> None:
        entry.request, entry.reason = None, reason

    def _try(self, batch: list[Entry], crashed: list[bytes]) -> None:
        try:
            self._commit(batch, crashed)
        except Conflict:
            pass
        except NotOwner:
            log.warning("another worker took over entries of a batch; reading again")
            self.start_over()
        except BayestreamError:
            raise  # About Redis or the model, so no message is to blame.
        except Exception as error:
            self._narrow_down(batch, error)
        else:
            self._failures = 0
            self._batch_size = min(self._batch_size * 2, BATCH_SIZE)

    def _narrow_down(self, batch: list[Entry], error: Exception) -> None:
        # Only the type is logged: an error's message may quote a user's text.
        log.error("a batch of %d failed with %s", len(batch), type(error).__name__)
        if len(batch) > 1:
            self._batch_size = len(batch) // 2
            return
        if batch[0].reason:
            raise error
        self._failures += 1
        if self._failures >= _FAILURES_OF_A_POISON:
            self._condemn(batch[0], f"it failed {self._failures} times with {error!r:.200}")

    def _horizon(self, batch: list[Entry], requests: list[Request]) -> str | None:
        """Must be read before the records are, or an id could arrive between the two."""
        if any(request.action in (LABEL, FORGET) for request in requests):
            return self._inbox.oldest_pending_besides(batch)
        return None

    def _cut(self, batch: list[Entry]) -> tuple[list[Entry], list[Request]]:
        """As much of the batch as fits in one commit, parsed."""
        for entry in batch:
            if not (entry.request or entry.reason):
                self._inbox.read(entry)
        requests = [entry.request for entry in batch if entry.request]
        count = fitting(self._store, requests)
        return _up_to(batch, requests, count), requests[:count]

    def _prepare_next(self, committing: int) -> None:
        """Runs while Redis commits the first of the held entries."""
        self.held += self._inbox.take_ahead()
        following = self.held[committing : committing + self._batch_size]
        if following and not any(entry.is_suspect for entry in following):
            with suppress(Exception):  # It comes up again when that batch is tried.
                self._prepared = prepare(self._store, self._cut(following)[1])

    def _commit(self, batch: list[Entry], crashed: list[bytes]) -> None:
        started = time.perf_counter()
        prepared, self._prepared = self._prepared, None
        batch, requests = self._cut(batch)
        is_running_out = self.reads_ahead and len(self.held) < 2 * len(batch)
        horizon = self._horizon(batch, requests)
        with draft(
            self._store,
            requests,
            self._asking,
            horizon=horizon,
            patience=_TURN_PATIENCE,
            prepared=prepared,
            when_read=self._inbox.ask_ahead if is_running_out else None,
        ) as (transaction, count):
            batch = _up_to(batch, requests, count)
            deferred, outcomes = self._deliver(transaction, batch)
            transaction.write("HDEL", self._store.keys.attempts, *crashed)
            self._inbox.await_ahead()
            transaction.commit(partial(self._prepare_next, len(batch)))
        del self.held[: len(batch)]
        if deferred:
            self.deferred = sorted(self.deferred + deferred, key=_rank)
        if outcomes["dead"]:
            command = f"bayestream dead list -m {self._store.keys.model}"
            log.warning("%d messages went to dead; see `%s`", outcomes["dead"], command)
        self._monitor.record(outcomes, time.perf_counter() - started)

    def _deliver(
        self, transaction: Transaction, batch: list[Entry]
    ) -> tuple[list[Entry], Counter[str]]:
        """Add the batch's predictions, dead letters and acknowledgements to its transaction."""
        inbox, keys = self._inbox, self._store.keys
        finished, deferred, outcomes = [], [], []
        for entry in batch:
            request = entry.request
            if request and request.outcome == DEFERRED:
                deferred.append(entry)
                continue
            finished.append(entry.id)
            if request and request.answer:
                if request.meta is not None:
                    request.answer["meta"] = request.meta
                transaction.predictions.append(compact_json(request.answer))
                outcomes.append("declined" if "reason" in request.answer else PREDICTED)
            elif request and not request.reason:
                outcomes.append(request.outcome)
            else:
                reason = request.reason if request else entry.reason
                transaction.write(
                    "XADD", keys.dead, "*", *letter_fields(entry, reason, inbox.foreign)
                )
                outcomes.append("dead")
        counts = Counter(outcomes)
        for outcome, count in counts.items():
            transaction.write("HINCRBY", keys.stats, outcome, count)
        held = len(self.held) + len(self.deferred)
        transaction.delivery = Delivery(inbox.stream, inbox.group, inbox.consumer, finished, held)
        return deferred, counts
