"""The models that share a worker's threads: those of its patterns, and many named in full."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from bayestream.caching import Cache
from bayestream.errors import BayestreamError
from bayestream.problems import log_problem, problem
from bayestream.store.keys import input_of
from bayestream.store.redis.presence import SILENCE_MS
from bayestream.store.redis.queues import not_empty
from bayestream.stream.lookout import Lookout
from bayestream.stream.process import Process, cause_of
from bayestream.stream.turns import Due, Turns
from bayestream.stream.worker import Worker
from bayestream.upgrade.stores import UpgradingStore

_WORKER_BYTES = 12_000  # of one that is idle, without its model
_SECOND_LOOK_SECONDS = 1.0


class Fleet:
    def __init__(
        self,
        process: Process,
        is_first_for: Callable[[str], bool],
        is_served_apart: Callable[[str], bool],
    ) -> None:
        self._process = process
        self._is_served_apart = is_served_apart
        self._named: dict[str, Worker] = {}
        self._active: dict[str, Worker] = {}  # those that have a turn to come, or are in trouble
        self._idle: Cache[Worker] = Cache()
        self._turns = Turns(self._take_turn_safely)
        self._lookout = Lookout(process, self._turns, is_first_for)
        self._threads: list[threading.Thread] = []

    def add_named(self, worker: Worker) -> None:
        self._named[worker.model] = worker
        self._add(worker.model)
        self._turns.wake(worker.model)

    def add_pattern(self, pattern: str) -> None:
        self._add(pattern)
        if self._process.options.drain:
            self._lookout.wake_all_with_entries()

    def _add(self, model: str) -> None:
        self._lookout.follow(self._lookout.served.plus(model))
        if not (self._threads or self._process.options.drain):
            self._threads = self._lookout.start()

    def remove(self, model: str) -> None:
        """A name or a pattern. Each worker that is no longer wanted ends with its next turn."""
        self._lookout.follow(self._lookout.served.minus(model))
        self._named.pop(model, None)
        self._turns.wake(model)

    def is_at_work_on(self, model: str) -> bool:
        return self._turns.has_in_hand(model)

    @property
    def troubled(self) -> list[Worker]:
        return [worker for worker in list(self._active.values()) if worker.trouble]

    @property
    def is_done(self) -> bool:
        return self._turns.is_done

    @property
    def is_stuck(self) -> bool:
        return self._turns.is_stuck(SILENCE_MS / 1000)

    def stop(self) -> list[threading.Thread]:
        """Once these threads have ended, call `finish`."""
        return [*self._turns.close(), *self._threads]

    def finish(self) -> None:
        self._lookout.close()
        for worker in list(self._active.values()):
            worker.finish()

    def _worker_for(self, model: str) -> Worker | None:
        if named := self._named.get(model):
            return named
        pattern = self._lookout.served.pattern_of(model)
        if not pattern or "*" in model or self._is_served_apart(model):
            return None
        known = self._active.get(model) or self._idle.get(model)
        if known and known.pattern == pattern:
            return known
        return Worker(UpgradingStore(self._process.server, model), self._process, pattern)

    def _take_turn_safely(self, model: str) -> Due:
        try:
            return self._take_turn(model)
        except Exception as error:  # The thread must live on for the other models.
            log_problem(problem("worker_trouble.log", cause=cause_of(error)), logging.ERROR)
            return Due() if self._process.options.drain else Due(_SECOND_LOOK_SECONDS)

    def _take_turn(self, model: str) -> Due:
        worker, before = self._worker_for(model), self._active.get(model)
        if before and before is not worker:
            self._active.pop(model).finish()
        if not worker:
            return Due()
        self._active[model] = worker
        due = worker.step()
        if worker.lacks_model:
            del self._active[model]
            return self._await_model(model)
        self._lookout.awaiting_model.discard(model)
        if due == Due() and not worker.trouble:
            if self._process.options.drain:
                worker.finish()
            self._idle.put(model, self._active.pop(model), _WORKER_BYTES)
        return due

    def _await_model(self, model: str) -> Due:
        awaiting, process = self._lookout.awaiting_model, self._process
        with suppress(BayestreamError):  # The next survey comes back to it.
            if not not_empty(process.server, {model: input_of(model)}):
                awaiting.discard(model)
            elif model not in awaiting:
                awaiting.add(model)
                log_problem(problem("no_model", model=model))
                if not process.options.drain:  # It may have been made just now, unheard.
                    return Due(_SECOND_LOOK_SECONDS)
        return Due()
