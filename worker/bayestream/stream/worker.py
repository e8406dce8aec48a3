"""One model's work, a step at a time: open it, consume, keep house, and outlast trouble."""

import logging
import math
import random
import time
from collections import Counter
from concurrent.futures import Future
from contextlib import suppress

from bayestream.connection import safety
from bayestream.connection.failures import NoGroup, OutOfMemory
from bayestream.engine import upkeep
from bayestream.engine.featurisers import is_warm, warm_up
from bayestream.engine.requests import AnswerOptions
from bayestream.errors import (
    BayestreamError,
    Damaged,
    InvalidInput,
    NewerVersion,
    UnknownModel,
    Unreachable,
)
from bayestream.problems import log_problem, problem
from bayestream.results import Problem
from bayestream.store.redis import bounds
from bayestream.store.redis.queues import waiting
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import LOCK_PATIENCE, Stalled
from bayestream.stream.consumer import Consumer
from bayestream.stream.inbox import Inbox
from bayestream.stream.monitoring import Monitor
from bayestream.stream.probation import Probation
from bayestream.stream.process import Process, cause_of
from bayestream.stream.turns import Due

log = logging.getLogger("bayestream")

_HOUSEKEEPING_SECONDS = 1.0
_IDLE_HOUSEKEEPING_SECONDS = 5.0  # on a shared thread; a third of the silence that means death
_SAFETY_SECONDS = 30.0
_SOON = 0.05
_LOADING_SECONDS = 0.5
_FIRST_LOCK_RETRY = 0.002
_LOOK_BESIDE_SECONDS = 0.1
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.05, 3.0
_TROUBLE_SECONDS = 2.0
_LEAST_SHOWN_RATE = 2  # messages a second


class Worker:
    def __init__(self, store: RedisStore, process: Process, pattern: str | None = None) -> None:
        """Under a `pattern` it makes neither a model nor a stream, and does nothing while idle."""
        self.model = store.name
        self.pattern = pattern
        self.trouble: Exception | None = None  # that ended its latest step
        self.lacks_model = False  # as of its latest step
        self._store = store
        self._process = process
        options = process.options
        self._drains = options.drain
        self._shared = shared = options.shared_stream()
        self._monitor = Monitor(process.recorder(self.model, pattern))
        answers = AnswerOptions(top=options.top, min_confidence=options.min_confidence)
        self._inbox = Inbox(store, shared, options.claim_after, process.name)
        self._consumer = Consumer(store, self._inbox, answers, self._monitor)
        self._consumer.makes_model = not pattern
        self._probation = Probation(store, shared) if shared else None
        self._inboxes = [self._inbox]
        self._beside = None
        if shared:  # Its replayed letters come on the model's own input.
            self._inboxes.append(Inbox(store, None, options.claim_after, process.name))
            self._beside = Consumer(store, self._inboxes[1], answers, self._monitor)
            self._beside.reads_ahead = False

        self._is_open = self._is_announced = self._is_present = False
        self._must_join = not pattern  # Most that match a pattern have their group already.
        self._not_before = self._next_look_beside = self._kept_house_at = 0.0
        self._backoff = _FIRST_BACKOFF
        self._lock_retry = _FIRST_LOCK_RETRY
        self._logged_cause = ""
        self._loading: Future[None] | None = None

    def check(self) -> list[Problem]:
        """Fail now for what no retry will mend, an unreachable server included; or else warn."""
        keys, stream = self._store.keys, self._inbox.stream
        if self._shared and stream.startswith(keys.prefix):
            raise InvalidInput(problem("own_stream_as_input", stream=stream))
        if not self._store.server.same_slot(stream, keys.head):
            raise InvalidInput(problem("input_in_other_slot", model=self.model))
        warnings = safety.warnings(self._check_server())
        with suppress(Damaged, NewerVersion):  # Those are this model's trouble, not the server's.
            self._store.current()
        if self._shared and not self._store.server.call("EXISTS", stream):
            warnings.append(problem("no_input_yet", stream=stream))
        return warnings

    def _check_server(self) -> dict[str, object]:
        reuse = _TROUBLE_SECONDS if self.trouble else _SAFETY_SECONDS
        info = self._store.server.info(self._store.keys.head, reuse)
        if refusal := safety.refusal(info):
            raise BayestreamError(refusal)
        return info

    def step(self, wait: float = 0) -> Due:
        """At most a batch. With a thread of its own, it may `wait` so long for a message."""
        if (left := self._not_before - time.monotonic()) > 0:
            return Due(left)
        self._store.lock_patience = LOCK_PATIENCE if wait else 0
        self._inbox.shares_thread = not wait
        self.lacks_model = False
        try:
            if outage := self._store.server.outage_of(self._inbox.stream):
                raise outage
            due = (None if self._is_open else self._open(wait)) or self._work(wait)
        except NoGroup:
            if not self.pattern:
                log_problem(problem("input_gone"))
            return self._start_over_in(0)
        except UnknownModel:
            self.trouble, self.lacks_model = None, True
            return self._start_over_in(0)
        except (Unreachable, OutOfMemory) as error:
            self._process.log_outage(error, self._backoff)
            seconds = self._backoff * random.uniform(0.7, 1)
            self._backoff = min(self._backoff * 2, _LONGEST_BACKOFF)
            return self._start_over_in(seconds)
        except Exception as error:
            self._report_trouble(error)
            retry = self._start_over_in(_TROUBLE_SECONDS)
            return Due() if self._drains else retry
        self.trouble, self._backoff = None, _FIRST_BACKOFF
        return due

    def _start_over_in(self, seconds: float) -> Due:
        self._is_open, self._must_join = False, True
        self._not_before = time.monotonic() + seconds
        return Due(seconds)

    def _report_trouble(self, error: Exception) -> None:
        self.trouble = error
        cause = cause_of(error)
        with suppress(BayestreamError):
            self._inbox.report_trouble(cause)
        if cause != self._logged_cause and not self._process.gives_up():
            log_problem(problem("worker_trouble.log", cause=cause), logging.ERROR)
            self._logged_cause = cause

    def _has_warmed_up(self, wait: float) -> bool:
        head = self._store.known()
        if not self._loading and (wait or not head.settings.encoder or is_warm(head)):
            warm_up(head)
            return True
        self._loading = loading = self._loading or self._process.loader.submit(warm_up, head)
        if not loading.done():
            return False
        self._loading = None
        loading.result()
        return True

    def _open(self, wait: float) -> Due | None:
        """None once it is open, and otherwise when to try again."""
        store = self._store
        self._process.warn_once(safety.warnings(self._check_server()))
        store.open_for_writing()
        if self.pattern and not store.known().exists:
            raise UnknownModel(problem("unknown_model", model=self.model))
        if not self._has_warmed_up(wait):
            return Due(_LOADING_SECONDS)
        if self._probation:
            self._probation.start()
        if not (self.pattern or self._is_announced):
            log.info("consuming %s as %s", self._inbox.stream, self._inbox.consumer)
            self._is_announced = True
        if self._must_join:
            for consumer in filter(None, (self._consumer, self._beside)):
                consumer.start_over()
            if not all(inbox.join(makes_stream=not self.pattern) for inbox in self._inboxes):
                return Due()
            keys = store.keys  # Their sizes may not be known yet.
            store.unbounded_streams.update([keys.output, keys.taught, keys.dead])
            self._keep_house()  # So that it is seen at once.
        self._is_open = True
        return None

    def _work(self, wait: float) -> Due:
        consumer, store = self._consumer, self._store
        # Urgent steps come on top of a batch's step of storage, or traffic starves merging.
        was_urgent = upkeep.is_urgent(store)
        has_paid = self._pay_upkeep()
        if has_paid and (was_urgent or upkeep.is_urgent(store)):
            self._keep_house_if_due(wait)
            return Due(0, self._inbox.is_behind)
        has_trimmed = bounds.take_step(store)
        is_busy = self._work_beside() or has_paid or has_trimmed
        if self._drains:
            wait = min(wait, _SOON)
        consumer.refill(0 if is_busy else wait)
        if consumer.held:
            self._work_on_held()
        elif self._drains and not upkeep.is_owed(store) and self._is_drained():
            return Due()
        self._keep_house_if_due(wait)
        return Due(0) if wait else self._next_due(is_busy)

    def _work_on_held(self) -> None:
        if self._probation:
            self._probation.check((each.id, each.fields) for each in self._consumer.held)
        self._consumer.work()

    def _next_due(self, is_busy: bool) -> Due:
        """On a shared thread. A new message wakes it, so it need not look for one."""
        consumer, store = self._consumer, self._store
        if consumer.is_locked_out:
            self._lock_retry = min(self._lock_retry * 2, _SOON)
            return Due(self._lock_retry)
        self._lock_retry = _FIRST_LOCK_RETRY
        if consumer.held or self._inbox.has_more:
            return Due(0, is_behind=bool(consumer.held) or self._inbox.is_behind)
        is_owed = upkeep.is_owed(store)
        if is_busy or store.unbounded_streams or (is_owed and consumer.has_learned):
            return Due(0)
        if consumer.deferred or self._drains:
            return Due(_SOON)
        # At rest it asks for no turn, and keeps house only when something else gives it one.
        seconds = math.inf if self._is_at_rest() else self._housekeeping_in(0)
        return Due(min(seconds, _HOUSEKEEPING_SECONDS) if is_owed else seconds)

    def _is_at_rest(self) -> bool:
        return bool(self.pattern) and not (self._inbox.has_read or self._is_present)

    def _housekeeping_in(self, wait: float) -> float:
        """A quiet model has it at once after its batch, and so needs no second turn."""
        if not self._kept_house_at:
            return 0
        is_active = wait or self._inbox.has_read or (self.pattern and self._is_present)
        interval = _HOUSEKEEPING_SECONDS if is_active else _IDLE_HOUSEKEEPING_SECONDS
        return self._kept_house_at + interval - time.monotonic()

    def finish(self) -> None:
        """Commit what is in hand, and leave nothing that an answer should have seen."""
        consumer, store = self._consumer, self._store
        store.lock_patience = LOCK_PATIENCE
        consumer.reads_ahead = False
        if self._is_open:
            with suppress(BayestreamError):  # Another worker takes over whatever is left.
                while consumer.held and not (consumer.is_locked_out and self._process.is_overdue):
                    self._work_on_held()
                while upkeep.is_urgent(store) and self._pay_upkeep():
                    pass
                for inbox in self._inboxes:
                    inbox.count_losses()
                    inbox.tidy(0, leaving=True)
        self._report_lost()

    def _pay_upkeep(self) -> bool:
        """A step of it. False if nothing was owed, or another writer has the lock.

        Only a worker that has just learned waits for the lock, so predictions are not held up.
        """
        patience = self._store.lock_patience if self._consumer.has_learned else 0
        try:
            return upkeep.pay_step(self._store, patience)
        except Stalled:
            self._consumer.has_learned = False
            return False

    def _work_beside(self) -> bool:
        """A batch of the model's own input, for a worker that mainly reads another stream."""
        if not self._beside or time.monotonic() < self._next_look_beside:
            return False
        self._beside.refill(0)
        if not self._beside.held:
            self._next_look_beside = time.monotonic() + _LOOK_BESIDE_SECONDS
            return False
        self._beside.work()
        return True

    def _is_drained(self) -> bool:
        is_waiting = any(waiting(self._store, inbox.stream).unfinished for inbox in self._inboxes)
        return not (is_waiting or self._store.unbounded_streams)

    def _report_lost(self) -> None:
        for inbox in self._inboxes:
            if lost := inbox.lost:
                log_problem(problem("lost_messages.log", count=lost))
                self._monitor.record(Counter(lost=lost))
                inbox.lost = 0

    def _keep_house_if_due(self, wait: float) -> None:
        if self._housekeeping_in(wait) <= 0:
            self._keep_house()

    def _keep_house(self) -> None:
        since, self._kept_house_at = self._kept_house_at, time.monotonic()
        self._check_server()
        rate, head = self._monitor.rate(), self._store.known()
        # Under a pattern the process's heartbeat shows the worker, and this one only its rate.
        self._is_present = not self.pattern or bool(since and rate >= _LEAST_SHOWN_RATE)
        for inbox in self._inboxes:
            if inbox.has_read:  # So an idle model costs nothing.
                inbox.count_losses()
        stamps = {inbox.tidy(rate, leaving=not self._is_present) for inbox in self._inboxes}
        self._report_lost()
        if stamps != {head.stamp}:
            head = self._store.current()
        self._monitor.log_new_problems(self._store, head)
