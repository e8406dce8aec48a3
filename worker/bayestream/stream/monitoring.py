"""What a worker counts of one model, and what it logs of it."""

import time
from collections import Counter
from collections.abc import Callable

from bayestream.problems import log_problem, problem
from bayestream.store.head import Head
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts.answers import accuracy_fell, unmet_target
from bayestream.stream.alerts.bursts import burst_reports

# It is told a batch's outcomes, and the seconds that it took.
Recorder = Callable[[Counter[str], float | None], None]


class Monitor:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._finished = 0
        self._since = time.monotonic()
        self._warned_of: set[str] = set()
        self._last_stamp: str | None = None

    def record(self, outcomes: Counter[str], seconds: float | None = None) -> None:
        self._finished += outcomes.total()
        self._recorder(outcomes, seconds)

    def rate(self) -> float:
        """Messages a second since the last call."""
        now = time.monotonic()
        rate = self._finished / max(now - self._since, 0.001)
        self._finished, self._since = 0, now
        return rate

    def log_new_problems(self, store: RedisStore, head: Head) -> None:
        """Each is logged once for as long as it lasts."""
        if head.stamp == self._last_stamp:
            return
        lasting = [accuracy_fell(head), unmet_target(store.name, head)]
        found = {each["code"]: each for each in lasting if each}
        for burst in burst_reports(store, head.state):
            found[f"{burst['id']} {burst['since']}"] = problem("burst.log", model=store.name)
        for key in found.keys() - self._warned_of:
            log_problem(found[key])
        self._warned_of = set(found)
        self._last_stamp = head.stamp
