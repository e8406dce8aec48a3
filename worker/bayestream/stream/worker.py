"""One model's loop: connect, consume, keep house, and reconnect when Redis goes away."""

import logging
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from bayestream.connection import safety
from bayestream.connection.failures import NoGroup, OutOfMemory
from bayestream.engine import upkeep
from bayestream.engine.featurisers import warm_up
from bayestream.engine.requests import AnswerOptions
from bayestream.errors import BayestreamError, Damaged, InvalidInput, NewerVersion, Unreachable
from bayestream.problems import log_problem, problem
from bayestream.results import BurstReport, Problem
from bayestream.store.head import Head
from bayestream.store.redis import bounds
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import figures, waiting
from bayestream.store.store import LOCK_PATIENCE, Stalled
from bayestream.stream.alerts import problems_to_watch
from bayestream.stream.alerts.answers import accuracy_fell, unmet_target
from bayestream.stream.alerts.bursts import burst_reports
from bayestream.stream.consumer import Consumer
from bayestream.stream.inbox import Inbox
from bayestream.stream.monitoring import Metrics, Monitor
from bayestream.stream.options import WorkerOptions
from bayestream.stream.probation import Probation

log = logging.getLogger("bayestream")

_HOUSEKEEPING_SECONDS = 1.0
_SAFETY_SECONDS = 30.0
_PROBLEMS_SECONDS = 10.0
_DRAIN_WAIT = 0.05
SHORTEST_IDLE_WAIT = 0.5
_LOOK_BESIDE_SECONDS = 0.1
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.05, 3.0


class Worker:
    def __init__(
        self,
        store: RedisStore,
        options: WorkerOptions,
        metrics: Metrics | None = None,
        idle_wait: float = SHORTEST_IDLE_WAIT,
    ) -> None:
        """An idle worker sleeps for `idle_wait` seconds, unless a message comes."""
        self.model = store.name
        self._store = store
        self._drains = options.drain
        self._idle_wait = idle_wait
        self._shared = shared = options.shared_stream()
        self.monitor = Monitor(self.model, metrics)
        answers = AnswerOptions(top=options.top, min_confidence=options.min_confidence)
        self._inbox = Inbox(store, shared, options.claim_after)
        self._consumer = Consumer(store, self._inbox, answers, self.monitor)
        self._probation = Probation(store, shared) if shared else None
        self._inboxes = [self._inbox]
        self._beside = None
        if shared:  # Its replayed letters come on the model's own input.
            self._inboxes.append(Inbox(store, None, options.claim_after, self._inbox.consumer))
            self._beside = Consumer(store, self._inboxes[1], answers, self.monitor)
            self._beside.reads_ahead = False
        self._next_housekeeping = self._next_safety_check = self._next_look_beside = 0.0
        self._next_count_of_problems = 0.0
        self._backoff = _FIRST_BACKOFF
        self._warned_of: set[str] = set()
        self._last_stamp: str | None = None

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
        info = self._store.server.info(self._store.keys.head)
        if refusal := safety.refusal(info):
            raise BayestreamError(refusal)
        self._next_safety_check = time.monotonic() + _SAFETY_SECONDS * max(self._idle_wait, 1)
        return info

    def run(self, stop: threading.Event) -> Counter[str]:
        """Raises whatever keeps it from serving this model; it may then be run again."""
        is_announced = False
        while not stop.is_set():
            try:
                self._store.open_for_writing()
                warm_up(self._store.known())
                if self._probation:
                    self._probation.start()
                if not is_announced:
                    log.info("consuming %s as %s", self._inbox.stream, self._inbox.consumer)
                is_announced = True
                for consumer in filter(None, (self._consumer, self._beside)):
                    consumer.start_over()
                for inbox in self._inboxes:
                    inbox.join()
                keys = self._store.keys  # Their sizes may not be known yet.
                self._store.unbounded_streams.update([keys.output, keys.taught, keys.dead])
                self._next_housekeeping = 0.0
                self._consume(stop)
                break
            except NoGroup:
                log_problem(problem("input_gone"))
            except (Unreachable, OutOfMemory) as error:
                log_problem(problem("worker_retries", cause=error.problem, seconds=self._backoff))
                self._next_safety_check = 0.0  # It may be another server that comes back.
                stop.wait(self._backoff * random.uniform(0.7, 1))
                self._backoff = min(self._backoff * 2, _LONGEST_BACKOFF)
        with suppress(Unreachable, NoGroup):
            for inbox in self._inboxes:
                inbox.count_losses()
                inbox.tidy(0, leaving=True)
        self._report_lost()
        totals = self.monitor.totals
        summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(totals.items()))
        log.info("stopped after %s", summary or "no messages")
        return totals

    def report_trouble(self, trouble: str) -> None:
        self.monitor.gauge({"serving": 0})
        with suppress(BayestreamError):
            self._inbox.report_trouble(trouble)

    def _pay_upkeep(self) -> bool:
        """A step of it. False if nothing was owed, or another writer has the lock.

        Only a worker that has just learned waits for the lock, so predictions are not held up.
        """
        try:
            return upkeep.pay_step(self._store, LOCK_PATIENCE if self._consumer.has_learned else 0)
        except Stalled:
            self._consumer.has_learned = False
            return False

    def _consume(self, stop: threading.Event) -> None:
        consumer, store = self._consumer, self._store
        while consumer.held or not stop.is_set():
            if time.monotonic() >= self._next_housekeeping:
                self._keep_house()
            # Urgent steps come on top of a batch's step of storage, or traffic starves merging.
            was_urgent = upkeep.is_urgent(store)
            has_paid = self._pay_upkeep()
            if not stop.is_set():
                if has_paid and (was_urgent or upkeep.is_urgent(store)):
                    continue
                has_trimmed = bounds.take_step(store)
                is_busy = self._work_beside() or has_paid or has_trimmed
                wait = _DRAIN_WAIT if self._drains else self._idle_wait
                consumer.refill(0 if is_busy else wait)
            if consumer.held:
                if self._probation:
                    self._probation.check((each.id, each.fields) for each in consumer.held)
                consumer.reads_ahead = not stop.is_set()
                consumer.work()
            elif self._drains and not upkeep.is_owed(store) and self._is_drained():
                return
            self._backoff = _FIRST_BACKOFF
        while upkeep.is_urgent(store) and self._pay_upkeep():
            pass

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
        queues = [waiting(self._store, inbox.stream) for inbox in self._inboxes]
        is_waiting = any(queue["backlog"] or queue["pending"] for queue in queues)
        return not (is_waiting or self._store.unbounded_streams)

    def _report_lost(self) -> None:
        for inbox in self._inboxes:
            if lost := inbox.lost:
                log_problem(problem("lost_messages.log", count=lost))
                self.monitor.record(Counter(lost=lost))
                inbox.lost = 0

    def _log_new_problems(self, head: Head, bursts: list[BurstReport]) -> None:
        """Each is logged once for as long as it lasts."""
        lasting = [accuracy_fell(head), unmet_target(self.model, head)]
        found = {each["code"]: each for each in lasting if each}
        for burst in bursts:
            found[f"{burst['id']} {burst['since']}"] = problem("burst.log", model=self.model)
        for key in found.keys() - self._warned_of:
            log_problem(found[key])
        self._warned_of = set(found)

    def _keep_house(self) -> None:
        self._next_housekeeping = time.monotonic() + _HOUSEKEEPING_SECONDS
        if time.monotonic() >= self._next_safety_check:
            self._check_server()
        rate, head = self.monitor.rate(), self._store.known()
        for inbox in self._inboxes:
            if inbox.has_read:  # So an idle model costs nothing.
                inbox.count_losses()
        stamps = {inbox.tidy(rate) for inbox in self._inboxes}
        self._report_lost()
        if stamps != {head.stamp}:
            head = self._store.current()
        bursts = burst_reports(self._store, head.state)
        if head.stamp != self._last_stamp:
            self.monitor.show_estimate(self._store)
            self._log_new_problems(head, bursts)
            self._last_stamp = head.stamp
        if self.monitor.metrics:
            self._renew_metrics(bursts)

    def _renew_metrics(self, bursts: list[BurstReport]) -> None:
        queue = waiting(self._store, self._inbox.stream)
        self.monitor.gauge(queue | {"serving": 1})
        self.monitor.show_bursts(bursts)
        if time.monotonic() >= self._next_count_of_problems:
            self._next_count_of_problems = time.monotonic() + _PROBLEMS_SECONDS
            others = [self._inbox.stream] if self._shared else []
            queue_of = partial(figures, other_inputs=others)
            self.monitor.show_problems(problems_to_watch(self._store, queue_of))
