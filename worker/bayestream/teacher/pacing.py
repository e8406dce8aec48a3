"""Whose fault a failure was, when to call again, and when to stop trying. It does no I/O.

One failure cannot tell a bad message from a broken set-up. So a message is blamed only if it
fails in the same way before and after another call works. Until then it stays in the queue.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from bayestream.results import Problem
from bayestream.store.redis.teaching import Ask
from bayestream.teacher.replies import FAILED, Failure, Reply, Unusable

_FIRST_WAIT = 0.25  # seconds, as are the next four
_LONGEST_PAUSE = 15.0
_LONGEST_WAIT = 60.0
_LONGEST_WAIT_IN_DOUBT = 3600.0
_PATIENCE = 60.0
_TRIES_A_PAUSE = 3  # before it doubles
_MOST_STRIKES = 5
_LONGEST_RUN = 12
_FEWEST_TEXTS = 3
_MOST_LAST_RESORTS = 3


@dataclass
class Job:
    ask: Ask
    digest: str = ""  # of its text, once that has been read
    repeats: list[Ask] = field(default_factory=list)  # of its text, which wait for its reply
    next_call: Callable[[], Reply] | None = None  # if the oracle has asked for one
    is_last_resort: bool = False  # Nothing else was left to ask about.
    failures: int = 0
    failed_at: float = -math.inf
    reason: str = ""  # of its last failure, unless that was an outage
    strikes: int = 0  # failures for which its own text is likely to blame


class Call(NamedTuple):
    job: Job
    started: float


class _Failed(NamedTuple):
    digest: str
    failure: Failure
    was_last_resort: bool


def _backoff(failures: int, longest: float) -> float:
    return float(min(_FIRST_WAIT * 2 ** min(failures - 1, 16), longest))


class Pace:
    def __init__(self, concurrency: int, ends: bool) -> None:
        self._concurrency, self._ends = concurrency, ends
        self._worked_at = -math.inf  # the start of the latest call that did
        self._failures = 0  # in a row
        self._failing_since = self._failed_at = self.paused_until = 0.0
        self._is_told_to_wait = False
        self._run: list[_Failed] = []  # in a row, with no message to blame

    @property
    def _has_worked(self) -> bool:
        return self._worked_at > -math.inf

    @property
    def width(self) -> int:
        """One call at a time, until the teacher has shown that it works."""
        return self._concurrency if self._has_worked and not self._failures else 1

    @property
    def run_length(self) -> int:
        return len(self._run)

    def has_worked_since(self, job: Job) -> bool:
        """Since it failed. A call that was already under way shows nothing."""
        return self._worked_at > job.failed_at

    def is_due(self, job: Job, now: float) -> bool:
        is_in_doubt = job.reason and not self.has_worked_since(job)
        longest = _LONGEST_WAIT_IN_DOUBT if is_in_doubt else _LONGEST_WAIT
        return now >= job.failed_at + _backoff(job.failures, longest)

    def succeed(self, call: Call) -> None:
        self._worked_at = max(self._worked_at, call.started)
        self._failures = 0
        self._run.clear()
        if not self._is_told_to_wait:
            self.paused_until = 0.0

    def fail(self, call: Call, failure: Failure, now: float) -> bool:
        """Whether the fault has now proved to be the message's own."""
        job = call.job
        reason = "" if failure.is_outage else failure.reason
        is_strike = bool(reason) and reason == job.reason and self.has_worked_since(job)
        if is_strike:
            job.strikes += 1
        elif not (self._run and self._overlapped(call)):
            self._run.append(_Failed(job.digest, failure, job.is_last_resort))
        job.failures, job.failed_at, job.reason = job.failures + 1, now, reason
        if self._has_had_its_tries(job) if reason == FAILED else is_strike:
            return True
        self.slow_down(call, failure, now)
        return False

    def _overlapped(self, call: Call) -> bool:
        """With the last that failed. Calls that were under way together count as one failure."""
        return call.started < self._failed_at

    def _has_had_its_tries(self, job: Job) -> bool:
        """An error may pass, so it takes more strikes, unless the run can give no more."""
        needed = 1 if self._ends and job.is_last_resort else _MOST_STRIKES
        return job.failures > _MOST_STRIKES and job.strikes >= needed

    def slow_down(self, call: Call, failure: Failure, now: float) -> None:
        if not self._failures:
            self._failing_since = now
        if not (self._failures and self._overlapped(call)):
            self._failures += 1
        self._failed_at = now
        self._is_told_to_wait = failure.wait is not None
        if failure.reason == FAILED:
            doublings = math.ceil(self._failures / _TRIES_A_PAUSE)
            pause = failure.wait or _backoff(doublings, _LONGEST_PAUSE)
            self.paused_until = max(self.paused_until, now + pause)

    @property
    def trouble(self) -> Problem | None:
        """The cause, once so much has failed in a row that no few messages explain it."""
        last_resorts = sum(each.was_last_resort for each in self._run)
        if len(self._run) >= _LONGEST_RUN or last_resorts >= _MOST_LAST_RESORTS:
            return self._run[-1].failure.problem
        return None

    def _unusable(self) -> list[str]:
        return [each.digest for each in self._run if isinstance(each.failure, Unusable)]

    @property
    def is_at_the_brink(self) -> bool:
        """One more failure would be put down to the set-up."""
        return _LONGEST_RUN - 1 in (len(self._run), len(self._unusable()))

    def is_hopeless(self, now: float) -> bool:
        """Unusable replies are paid for, so they stop any run. Errors stop one that is to end."""
        unusable = self._unusable()
        if len(unusable) >= _LONGEST_RUN and len(set(unusable)) >= _FEWEST_TEXTS:
            return True
        if not self._ends:
            return False
        is_late = now - self._failing_since > _PATIENCE
        if self._is_told_to_wait:
            return is_late and self._failures >= _MOST_LAST_RESORTS
        # A teacher that has never worked is probably set up wrongly.
        may_pass = self._has_worked and len(unusable) < len(self._run)
        return bool(self.trouble) and (is_late or not may_pass)
