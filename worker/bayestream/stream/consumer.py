"""Turning held entries into commits, one batch at a time."""

import logging
import time
from contextlib import suppress
from functools import partial
from itertools import takewhile

from bayestream.engine.decide import decide
from bayestream.engine.requests import FORGET, LABEL, AnswerOptions
from bayestream.engine.snapshot import BATCH_SIZE, Snapshot, take_snapshot
from bayestream.errors import BayestreamError, UnknownModel
from bayestream.problems import log_problem, problem
from bayestream.results import Problem
from bayestream.store.order_keys import entry_order_key
from bayestream.store.redis.store import RedisStore
from bayestream.store.runs.merging import absorb_small_runs
from bayestream.store.store import Busy, NotOwner, Stalled
from bayestream.store.writes import Command, Write
from bayestream.stream.batch import Batch, make_batch
from bayestream.stream.inbox import NO_GLIMPSE, Entry, Glimpse, Inbox
from bayestream.stream.messages import PLAIN, Schema
from bayestream.stream.monitoring import Monitor
from bayestream.stream.outcomes import Outcomes
from bayestream.stream.read_ahead import ReadAhead

_CRASHES_OF_A_BATCH = 2
_CRASHES_OF_A_POISON = 3
_FAILURES_OF_A_POISON = 3
_MOST_PATIENCE = 64
_DEFERRAL_SECONDS = 0.05


def _order_key(entry: Entry) -> str:
    return entry_order_key(entry.id)


class Consumer:
    def __init__(
        self, store: RedisStore, inbox: Inbox, options: AnswerOptions, monitor: Monitor
    ) -> None:
        self._store = store
        self._inbox = inbox
        self._options = options
        self._monitor = monitor
        self._ahead = ReadAhead(inbox)
        self._schema = PLAIN
        self._glimpse = NO_GLIMPSE  # only for the first try at entries that were just received
        self.held: list[Entry] = []  # ascending
        self.deferred: list[Entry] = []
        self._retry_deferred_at = 0.0
        self._batch_size = BATCH_SIZE
        self._failures = 0
        self.reads_ahead = True
        self.makes_model = True  # if a message comes for one that does not exist
        self.has_learned = False  # in its last batch
        self.is_locked_out = False  # Another writer kept it from its last batch.

    def start_over(self) -> None:
        """Forget what is held; Redis knows which of it is still ours."""
        self.held, self.deferred = [], []
        self.is_locked_out = False
        self._ahead.discard()
        self._inbox.start_over()

    def refill(self, wait: float) -> None:
        if not self.held:
            self.held = self._inbox.receive(min(wait, _DEFERRAL_SECONDS) if self.deferred else wait)
            self._glimpse = self._inbox.glimpse
            if self.deferred:  # Reclaiming and recovering can bring these again.
                fresh = {entry.id for entry in self.held}
                self.deferred = [entry for entry in self.deferred if entry.id not in fresh]
        if self.deferred and time.monotonic() >= self._retry_deferred_at:
            self._resume_deferred()

    def _defer(self, entries: list[Entry]) -> None:
        if entries:
            self.deferred = sorted(self.deferred + entries, key=_order_key)

    def _resume_deferred(self) -> None:
        horizon = self._inbox.oldest_pending_besides(self.deferred)
        ready = [entry for entry in self.deferred if not horizon or _order_key(entry) < horizon]
        # The id may have come although something else is still pending, so all get a try at times.
        self.held = sorted(self.held + (ready or self.deferred), key=_order_key)
        self.deferred = self.deferred[len(ready) :] if ready else []
        self._retry_deferred_at = time.monotonic() + _DEFERRAL_SECONDS + len(self.held) / 50_000

    def work(self) -> None:
        """Commit the next batch, or learn why not and leave it for the next call."""
        entries = self.held[: self._batch_size]
        is_suspect = entries[0].is_suspect
        entries = list(takewhile(lambda entry: entry.is_suspect is is_suspect, entries))
        if is_suspect:
            self._try_suspects(entries)
        else:
            self._try(entries, crashed=[])
        self.held += self._ahead.fetched()

    def _try_suspects(self, entries: list[Entry]) -> None:
        """Being claimed often proves nothing. Only after crashes are they tried one by one."""
        attempts = self._inbox.mark_attempt(entries)
        try:
            if sum(each.has_crashed for each in attempts) >= _CRASHES_OF_A_BATCH:
                entries = entries[:1]
                attempts = [each for each in self._inbox.mark_attempt(entries) if each.was_alone]
            crashed = [each.consumer for each in attempts if each.has_crashed and each.was_alone]
            if len(crashed) >= _CRASHES_OF_A_POISON:
                self._condemn(entries[0], problem("poison_message.crashed", workers=len(crashed)))
            elif len(attempts) >= _CRASHES_OF_A_POISON:  # Time will tell crashes from slowness.
                del self.held[: len(entries)]
                self._defer(entries)
                return
            self._try(entries, crashed)
        finally:
            with suppress(BayestreamError):  # Otherwise the next heartbeat clears it.
                self._inbox.clear_attempt()

    def _condemn(self, entry: Entry, cause: Problem) -> None:
        entry.request = None
        entry.problem = cause
        self._ahead.keep(None)

    def _try(self, entries: list[Entry], crashed: list[bytes]) -> None:
        self.is_locked_out = False
        try:
            self._store.retrying(partial(self._commit, entries, crashed), self._store.lock_patience)
        except Stalled:
            self.is_locked_out = True
        except NotOwner:
            log_problem(problem("batch_taken_over"))
            # Or slow workers would take the same entries from each other for ever.
            self._batch_size = max(len(entries) // 2, 1)
            self._inbox.patience = min(self._inbox.patience * 2, _MOST_PATIENCE)
            self.start_over()
        except BayestreamError:
            raise  # About Redis or the model, so no message is to blame.
        except Exception as error:
            self._narrow_down(entries, error)
        else:
            self._failures = 0
            self._inbox.patience = max(self._inbox.patience * 0.9, 1)
            self._batch_size = min(self._batch_size * 2, BATCH_SIZE)

    def _narrow_down(self, entries: list[Entry], error: Exception) -> None:
        # Only the type is logged: an error's message may quote a user's text.
        error_type = type(error).__name__
        log_problem(problem("batch_failed", size=len(entries), error=error_type), logging.ERROR)
        if len(entries) > 1:
            self._batch_size = len(entries) // 2
            return
        if entries[0].problem:
            raise error
        self._failures += 1
        if self._failures >= _FAILURES_OF_A_POISON:
            keeps_text = self._store.known().settings.keep_text
            shown = f"{error!r:.200}" if keeps_text else error_type
            cause = problem("poison_message.failed", times=self._failures, error=shown)
            self._condemn(entries[0], cause)

    def _make_batch(self, entries: list[Entry]) -> Batch:
        head = self._store.known()
        if not self._schema.is_of(head):
            self._schema = Schema.of(head)
            for entry in self.held + self.deferred:
                entry.request = None
                if not entry.whole_size:  # One that was cut short cannot be read again.
                    entry.problem = None
        return make_batch(head, entries, self._inbox.shared, self._schema)

    def _horizon(self, batch: Batch) -> str | None:
        """Must be read before the records are, or an id could arrive between the two."""
        requests = batch.prepared.requests
        if any(request.action is LABEL or request.action is FORGET for request in requests):
            return self._inbox.oldest_pending_besides(batch.taken(len(requests)))
        return None

    def _snapshot(self, batch: Batch, glimpse: Glimpse) -> tuple[Batch, Snapshot]:
        """If another writer has the lock, the predictions before the first label go on alone."""
        questions = batch.leading_questions()
        is_current = glimpse.shows_only(batch.prepared.head)
        try:
            return batch, take_snapshot(
                self._store, batch.prepared, waits=not questions, is_current=is_current
            )
        except Busy:
            self._ahead.keep(batch.after(questions))
            if not questions:
                raise
        batch = self._make_batch(batch.taken(questions))
        return batch, take_snapshot(self._store, batch.prepared)

    def _commit(self, entries: list[Entry], crashed: list[bytes]) -> None:
        started = time.perf_counter()
        store = self._store
        glimpse, self._glimpse = self._glimpse, NO_GLIMPSE
        batch = self._ahead.take(entries) or self._make_batch(entries)
        horizon = None if glimpse.are_oldest else self._horizon(batch)
        batch, snapshot = self._snapshot(batch, glimpse)
        if not (self.makes_model or snapshot.head.exists):
            raise UnknownModel(problem("unknown_model", model=store.name))
        entries = batch.taken(len(snapshot.requests))
        if self.reads_ahead and len(self.held) < 2 * len(entries):
            self._ahead.start_fetch()

        decision = decide(snapshot, self._options, horizon)
        absorb_small_runs(store, decision.change)
        outcomes = Outcomes(
            store.keys, snapshot.head, self._inbox, entries=entries, results=decision.results
        )
        delivery = outcomes.delivery
        if crashed:
            delivery.writes.append(Write(Command.DELETE_FIELDS, store.keys.attempts, crashed))

        self.held += self._ahead.fetched()
        delivery.held = len(self.held) + len(self.deferred)
        following = self.held[len(entries) : len(entries) + self._batch_size]
        store.commit(
            decision.change, delivery, lambda: self._ahead.prepare(following, self._make_batch)
        )

        del self.held[: len(entries)]
        self.has_learned = decision.change.changes_model
        self._defer(outcomes.deferred)
        if dead := outcomes.counts["dead"]:
            log_problem(problem("refused_messages", count=dead, model=store.name))
        self._monitor.record(outcomes.counts, time.perf_counter() - started)
