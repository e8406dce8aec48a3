"""The worker's loop: connect, consume, keep house, and reconnect when Redis goes away."""

import logging
import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from bayestream.connection import safety
from bayestream.connection.server import NoGroup, OutOfMemory
from bayestream.errors import BayestreamError, InvalidInput, Unreachable
from bayestream.store.batches import Asking
from bayestream.store.store import Store
from bayestream.store.upkeep import try_to_settle
from bayestream.stream.consumer import Consumer
from bayestream.stream.inbox import Inbox
from bayestream.stream.messages import Foreign
from bayestream.stream.monitoring import Metrics, Monitor
from bayestream.stream.status import waiting

log = logging.getLogger("bayestream")

_HOUSEKEEPING_SECONDS = 1.0
_SAFETY_SECONDS = 30.0
_IDLE_WAIT, _DRAIN_WAIT = 0.5, 0.05
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.05, 3.0


@dataclass(frozen=True)
class Options:
    drain: bool = False
    claim_after: float = 30.0
    asking: Asking = field(default_factory=Asking)
    foreign: Foreign | None = None


class Worker:
    """Serves one model."""

    def __init__(self, store: Store, options: Options, metrics: Metrics | None = None) -> None:
        self.model = store.keys.model
        self._store = store
        self._options = options
        self._monitor = Monitor(self.model, metrics)
        self._inbox = Inbox(store, options.foreign, options.claim_after)
        self._consumer = Consumer(store, self._inbox, options.asking, self._monitor)
        self._next_housekeeping = self._next_safety_check = 0.0
        self._backoff = _FIRST_BACKOFF
        self._warned_of_drift = False

    def check(self) -> None:
        """Fail now for what no retry will mend, an unreachable server included."""
        keys, stream = self._store.keys, self._inbox.stream
        if self._options.foreign and stream.startswith(keys.prefix):
            raise InvalidInput(f"{stream} belongs to this model; --input is for other streams")
        if not self._store.server.same_slot(stream, keys.head):
            raise InvalidInput(
                f"on Cluster the input must share the model's slot: put {{{self.model}}} in the "
                "stream's name, or name the model after the stream's hash tag"
            )
        if self._options.foreign and not self._store.server.call("EXISTS", stream):
            log.warning("there is no stream %s yet; waiting for its first entry", stream)
        if problem := safety.warning(self._check_server()):
            log.warning(problem)
        self._store.current()

    def _check_server(self) -> dict[str, object]:
        info = self._store.server.info(self._store.keys.head)
        if problem := safety.refusal(info):
            raise BayestreamError(problem)
        self._next_safety_check = time.monotonic() + _SAFETY_SECONDS
        return info

    def run(self, stop: threading.Event) -> Counter[str]:
        log.info("consuming %s as %s", self._inbox.stream, self._inbox.consumer)
        while not stop.is_set():
            try:
                self._consumer.start_over()
                self._inbox.join()
                self._consume(stop)
                break
            except NoGroup:
                log.warning("the input stream or its group is gone; creating it again")
            except (Unreachable, OutOfMemory) as error:
                log.warning("%s Trying again in %.2f s.", error, self._backoff)
                self._next_safety_check = 0.0  # It may be another server that comes back.
                stop.wait(self._backoff * random.uniform(0.7, 1))
                self._backoff = min(self._backoff * 2, _LONGEST_BACKOFF)
        with suppress(Unreachable, NoGroup):
            self._inbox.tidy(0, leaving=True)
        totals = self._monitor.totals
        summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(totals.items()))
        log.info("stopped after %s", summary or "no messages")
        return totals

    def _consume(self, stop: threading.Event) -> None:
        consumer, drain = self._consumer, self._options.drain
        while consumer.held or not stop.is_set():
            if time.monotonic() >= self._next_housekeeping:
                self._keep_house()
            settled = try_to_settle(self._store)
            if not (settled or stop.is_set()):
                continue
            if not stop.is_set():
                consumer.refill(_DRAIN_WAIT if drain else _IDLE_WAIT)
            if consumer.held:
                consumer.reads_ahead = not stop.is_set()
                consumer.work()
            elif drain and self._is_drained():
                return
            self._backoff = _FIRST_BACKOFF
        while not try_to_settle(self._store):
            pass

    def _is_drained(self) -> bool:
        queue = waiting(self._store, self._inbox.stream)
        self._report_lost()
        return not (queue["backlog"] or queue["pending"])

    def _report_lost(self) -> None:
        if lost := self._inbox.lost:
            log.warning("%d pending entries were deleted from the stream, and are lost", lost)
            self._monitor.record(Counter(lost=lost))
            self._inbox.lost = 0

    def _keep_house(self) -> None:
        self._next_housekeeping = time.monotonic() + _HOUSEKEEPING_SECONDS
        if time.monotonic() >= self._next_safety_check:
            self._check_server()
        self._inbox.tidy(self._monitor.rate())
        self._report_lost()
        quality = self._store.current().state.quality
        warning = quality.warning()
        if warning and not self._warned_of_drift:
            log.warning(warning)
        self._warned_of_drift = bool(warning)
        if self._monitor.metrics:
            accuracy = {"live_accuracy": quality.report()["recent_accuracy"]}
            self._monitor.gauge(waiting(self._store, self._inbox.stream) | accuracy)


def run_workers(workers: Sequence[Worker], stop: threading.Event) -> dict[str, Counter[str]]:
    """A thread for each model, so that none waits behind another. One failure stops them all."""
    for worker in workers:
        worker.check()
    totals: dict[str, Counter[str]] = {}
    failures: list[BaseException] = []

    def serve(worker: Worker) -> None:
        try:
            totals[worker.model] = worker.run(stop)
        except BaseException as error:
            failures.append(error)
            stop.set()

    threads = [
        threading.Thread(target=serve, args=[worker], name=worker.model, daemon=True)
        for worker in workers
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
    return totals
