"""Finding which of a fleet's models have work.

Redis says which inputs change. Each of those is then watched until its entries are finished, since
the worker that should do that may be slow or dead. A slow survey of all inputs finds whatever went
unheard, and a quick one stands in for a server that will not tell.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from bayestream.connection.changes import KeyChanges
from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import problem
from bayestream.store.keys import input_of, model_and_suffix, start_of_keys
from bayestream.store.names import Served
from bayestream.store.redis import host
from bayestream.store.redis.queues import Queue, holding_entries, not_empty
from bayestream.stream.process import Process
from bayestream.stream.turns import Turns

_LISTEN_SECONDS, _MEND_SECONDS = 0.25, 1.0
_GATHER_SECONDS = 0.001  # So that a flood of changes is read in pieces, and not one by one.
_GRACE_MS = 500  # that a model's first worker gets, before another helps
_WATCH_SECONDS = 0.25
_MOST_AT_ONCE = 500
_SURVEY_SECONDS = 60.0
_POLL_SECONDS, _MODELS_A_POLL = 0.05, 40
_HOT_SECONDS = 5.0  # While nothing is heard, a model is watched for so long after its last entry.
_LEAST_SCAN_SECONDS, _SHARE_FOR_SCANS = 2.0, 0.05


class Lookout:
    def __init__(self, process: Process, turns: Turns, is_first_for: Callable[[str], bool]) -> None:
        self.served = Served()
        self.awaiting_model: set[str] = set()  # Entries wait there, for a model that is not made.
        self._process = process
        self._turns = turns
        self._is_first_for = is_first_for
        self._changes = KeyChanges(process.server)
        self._inputs: set[str] = set()  # the models that had one at the last scan
        self._watched: dict[str, float] = {}  # each at least until then
        self._watching = threading.Lock()
        self._has_missed = threading.Event()
        self._next_scan = self._next_survey = 0.0

    def start(self) -> list[threading.Thread]:
        jobs = (self._subscribe, self._listen, self._watch, self._survey)
        return [self._process.repeat(job) for job in jobs]

    def close(self) -> None:
        """Once those threads have ended."""
        self._changes.close()

    def follow(self, served: Served) -> None:
        before, self.served = self.served, served
        if served.patterns - before.patterns:
            self._has_missed.set()

    def wake_all_with_entries(self) -> None:
        self._scan()
        for model in self._queues(self._inputs):
            self._turns.wake(model)

    def _is_ours(self, model: str) -> bool:
        return model in self.served.names or self._is_first_for(model)

    def _prefix(self) -> str:
        own, shared = start_of_keys(self.served.common_start), self._process.options.input
        return os.path.commonprefix([own, shared]) if shared else own  # noqa: RUF071

    def _subscribe(self) -> float:
        try:
            if self._changes.mend(self._prefix()):
                self._has_missed.set()
                return 0
        except Unreachable:
            raise
        except BayestreamError as error:
            self._process.warn_once([problem("worker_polls", cause=error.problem)])
            return _SURVEY_SECONDS
        return _MEND_SECONDS

    def _listen(self) -> float:
        if keys := self._changes.wait(_LISTEN_SECONDS):
            self._hear(keys)
            return _GATHER_SECONDS
        return 0

    def _hear(self, keys: set[bytes]) -> None:
        served, shared = self.served, self._process.options.input
        models = set(served.names) if shared and shared.encode() in keys else set()
        for key in keys:
            if key.endswith(b"}:in") or (self.awaiting_model and key.endswith(b"}:model")):
                model, suffix = model_and_suffix(key.decode(errors="replace"))
                if model in served if suffix == "in" else model in self.awaiting_model:
                    models.add(model)
        self._keep_watching(models)
        # A trim is a change too. This look is much cheaper than a turn that finds nothing.
        ours = self._inputs_of(filter(self._is_ours, models))
        for model in not_empty(self._process.server, ours):
            self._turns.wake(model)

    def _keep_watching(self, models: Iterable[str]) -> None:
        until = 0 if self._changes.is_listening else time.monotonic() + _HOT_SECONDS
        with self._watching:
            self._watched.update(dict.fromkeys(models, until))

    def _inputs_of(self, models: Iterable[str]) -> dict[str, str]:
        shared = self._process.options.input
        return {model: shared or input_of(model) for model in models if model in self.served}

    def _queues(self, models: Iterable[str]) -> dict[str, Queue | BayestreamError]:
        return holding_entries(self._process.server, self._inputs_of(models))

    def _needs_us(self, model: str, queue: Queue) -> bool:
        if queue.pending and queue.pending_ms >= 1000 * self._process.options.claim_after:
            return True
        if queue.unread and queue.unread_ms >= _GRACE_MS and not self._turns.is_busy:
            return True
        return bool(queue.unread) and self._is_ours(model)

    def _look_at(self, models: Sequence[str], trims: bool = False) -> None:
        to_watch = set(models)  # All of them, if the look fails.
        try:
            queues = self._queues(models)
            to_watch = {model for model in queues if self._follow_up(model, queues[model], trims)}
        finally:
            self._keep_watching(to_watch - self.awaiting_model)

    def _follow_up(self, model: str, queue: Queue | BayestreamError, trims: bool) -> bool:
        """Returns whether it is to be looked at again soon."""
        if isinstance(queue, Unreachable):
            return True
        if isinstance(queue, BayestreamError):
            self._turns.wake(model)  # Its worker reports the trouble.
            return False
        if self._needs_us(model, queue) or (trims and self._is_ours(model)):
            self._turns.wake(model)
        return bool(queue.unfinished)

    def _watch(self) -> float:
        now = time.monotonic()
        with self._watching:
            some = dict(islice(self._watched.items(), _MOST_AT_ONCE))
            in_hand = set(filter(self._turns.has_in_hand, some))
            for model, until in some.items():
                del self._watched[model]
                if model in in_hand or until > now:
                    self._watched[model] = until  # It goes to the back.
        self._look_at([model for model in some if model not in in_hand])
        return _WATCH_SECONDS if self._changes.is_listening else _POLL_SECONDS

    def _scan(self) -> None:
        started = time.monotonic()
        self._next_scan = started + _LEAST_SCAN_SECONDS  # One shard may be down.
        served = self.served
        if served.patterns:
            found = host.models_with_input(self._process.server, served.common_start)
            self._inputs = {model for model in found if model in served}
            self.awaiting_model.difference_update(self.awaiting_model - self._inputs)
        took = time.monotonic() - started
        self._next_scan = max(self._next_scan, started + took / _SHARE_FOR_SCANS)

    def _survey(self) -> float:
        is_urgent = self._has_missed.is_set()
        if is_urgent:
            self._has_missed.clear()
            self._next_scan = self._next_survey = 0
        now = time.monotonic()
        is_due = now >= max(self._next_survey, self._next_scan)
        if self._changes.is_listening and not is_due:
            return _WATCH_SECONDS
        if now >= self._next_scan:
            self._scan()
        if is_due:
            self._next_survey = now + _SURVEY_SECONDS
        models = list(self._inputs | self.served.names)
        at_once, pause = (_MOST_AT_ONCE, 0) if is_urgent else (_MODELS_A_POLL, _POLL_SECONDS)
        for start in range(0, len(models), at_once):
            self._look_at(models[start : start + at_once], trims=is_due)
            if self._process.closing.wait(pause) or self._has_missed.is_set():
                break
        return 0 if models else _POLL_SECONDS
