"""A few threads that many models share. A model has one step at a turn, and one turn at a time."""

import heapq
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

_THREADS = 8
_MEASURING_SECONDS = 0.2
_IDLE_CORES, _BUSY_CORES = 0.6, 0.9


class Due(NamedTuple):
    """When a model wants its next turn, if nothing wakes it before."""

    seconds: float = math.inf
    is_behind: bool = False  # It has a backlog, so that turn will be a long one.


class _Lane:
    """Models in the order of their turns.

    Threads that run at once fight over the interpreter, so only `width` of them do. A turn that
    has lasted for `patience` seconds no longer counts, and so holds up no other.
    """

    def __init__(self, patience: float) -> None:
        self.width = 1
        self._patience = patience
        self.waiting: OrderedDict[str, float] = OrderedDict()  # since when
        self.running: dict[str, float] = {}  # likewise, and so the latest last

    @property
    def opens_at(self) -> float:
        """When its next model may start."""
        if not self.waiting:
            return math.inf
        since = next(iter(self.waiting.values()))
        if len(self.running) < self.width:
            return since
        return max(since, list(self.running.values())[-self.width] + self._patience)

    def start(self, now: float) -> str:
        model, _ = self.waiting.popitem(last=False)
        self.running[model] = now
        return model


class Turns:
    def __init__(self, take_turn: Callable[[str], Due]) -> None:
        self._take_turn = take_turn
        self._prompt = _Lane(patience=0.02)
        self._behind = _Lane(patience=1.0)
        self._lanes = (self._prompt, self._behind)
        self._due_at: dict[str, float] = {}
        self._timers: list[tuple[float, str]] = []  # a heap, in which some are outdated
        self._woken_meanwhile: set[str] = set()
        self._is_closed = False
        self._measured_at = time.monotonic(), time.process_time()

        # One idle thread watches the clock and the lanes, and the others sleep until it has gone.
        self._lock = threading.Lock()
        self._for_watcher = threading.Condition(self._lock)
        self._for_spares = threading.Condition(self._lock)
        self._has_watcher = False
        self._threads = [
            threading.Thread(target=self._work, name="-", daemon=True) for _ in range(_THREADS)
        ]
        for thread in self._threads:
            thread.start()

    def wake(self, model: str) -> None:
        with self._lock:
            if any(model in lane.running for lane in self._lanes):
                self._woken_meanwhile.add(model)
            elif not any(model in lane.waiting for lane in self._lanes):
                self._line_up(model, self._prompt)

    def has_in_hand(self, model: str) -> bool:
        return any(model in lane.running or model in lane.waiting for lane in self._lanes)

    @property
    def is_busy(self) -> bool:
        return len(self._prompt.waiting) > _THREADS

    @property
    def is_done(self) -> bool:
        with self._lock:
            return not (self._due_at or any(lane.waiting or lane.running for lane in self._lanes))

    def is_stuck(self, seconds: float) -> bool:
        """Whether every thread has been at its turn for so long."""
        with self._lock:
            starts = [start for lane in self._lanes for start in lane.running.values()]
        return len(starts) == _THREADS and time.monotonic() - max(starts) > seconds

    def close(self) -> list[threading.Thread]:
        """Returns the threads, each of which ends after the turn that it is in."""
        with self._lock:
            self._is_closed = True
            self._for_watcher.notify()
            self._for_spares.notify_all()
        return self._threads

    def _line_up(self, model: str, lane: _Lane) -> None:
        self._due_at.pop(model, None)
        if not lane.waiting:
            self._for_watcher.notify()
        lane.waiting[model] = time.monotonic()

    def _set_timer(self, model: str, seconds: float) -> None:
        due_at = self._due_at[model] = time.monotonic() + seconds
        if not self._timers or due_at < self._timers[0][0]:
            self._for_watcher.notify()
        heapq.heappush(self._timers, (due_at, model))

    def _ring_timers(self) -> None:
        while self._timers and self._timers[0][0] <= time.monotonic():
            due_at, model = heapq.heappop(self._timers)
            if self._due_at.get(model) == due_at:
                self._line_up(model, self._prompt)

    def _next_turn(self) -> tuple[str, _Lane] | None:
        while not self._is_closed:
            self._ring_timers()
            now, lane = time.monotonic(), min(self._lanes, key=lambda each: each.opens_at)
            if lane.opens_at <= now:
                model = lane.start(now)
                if not self._has_watcher:
                    self._for_spares.notify()
                elif min(each.opens_at for each in self._lanes) <= now:
                    self._for_watcher.notify()
                return model, lane
            if self._has_watcher:
                self._for_spares.wait()
            else:
                until = min(lane.opens_at, self._timers[0][0] if self._timers else math.inf)
                self._has_watcher = True
                self._for_watcher.wait(None if until == math.inf else until - now)
                self._has_watcher = False
        return None

    def _fit_width(self) -> None:
        """More run at once while they mostly wait, as for a distant Redis or a slow disk."""
        (then, used_then), now = self._measured_at, time.monotonic()
        if now - then < _MEASURING_SECONDS:
            return
        self._measured_at = now, time.process_time()
        cores = (time.process_time() - used_then) / (now - then)
        if cores > _BUSY_CORES:
            self._prompt.width = max(self._prompt.width - 1, 1)
        elif cores < _IDLE_CORES and len(self._prompt.waiting) > self._prompt.width:
            self._prompt.width = min(self._prompt.width + 1, _THREADS - 2)

    def _end_turn(self, model: str, lane: _Lane, due: Due) -> None:
        del lane.running[model]
        self._fit_width()
        if model in self._woken_meanwhile or due.seconds <= 0:
            self._woken_meanwhile.discard(model)
            self._line_up(model, self._behind if due.is_behind else self._prompt)
        elif due.seconds < math.inf:
            self._set_timer(model, due.seconds)

    def _work(self) -> None:
        thread = threading.current_thread()
        with self._lock:
            turn = self._next_turn()
        while turn:
            model, lane = turn
            thread.name = model  # for the log
            due = self._take_turn(model)
            with self._lock:
                self._end_turn(model, lane, due)
                turn = self._next_turn()
