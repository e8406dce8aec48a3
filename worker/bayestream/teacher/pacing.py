"""When to call again after a failure, and when to stop trying. It does no I/O."""

from dataclasses import dataclass, field

from bayestream.store.redis.teaching import Ask
from bayestream.teacher.replies import Failure

_FIRST_WAIT = 0.25  # seconds, as are the next three
_LONGEST_PAUSE = 15.0
_LONGEST_WAIT = 60.0
_PATIENCE = 60.0
_MOST_STRIKES = 5
_FEWEST_TRIES = 3
_TRIES_AT_FIRST = 6


@dataclass
class Job:
    ask: Ask
    repeats: list[Ask] = field(default_factory=list)  # of its text, which wait for its reply
    failures: int = 0
    strikes: int = 0  # failures for which its own text is likely to blame
    replies_before: int = 0  # to any call, when it last failed
    due: float = 0


def _backoff(failures: int, longest: float) -> float:
    return float(min(_FIRST_WAIT * 2 ** min(failures - 1, 16), longest))


class Pace:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._replies = 0
        self._failures = 0  # in a row
        self._failing_since = self._failed_at = self.paused_until = 0.0
        self._is_told_to_wait = False

    @property
    def is_failing(self) -> bool:
        return self._failures > 0

    @property
    def width(self) -> int:
        """One call at a time, until the teacher has shown that it works."""
        return self._concurrency if self._replies and not self._failures else 1

    def succeed(self) -> None:
        self._replies += 1
        self._failures = 0
        if not self._is_told_to_wait:
            self.paused_until = 0.0

    def fail(self, job: Job, failure: Failure, started: float, now: float, is_last: bool) -> bool:
        """Whether to try this message again. One is given up only if others worked meanwhile.

        The last of a run that is to end can have no more strikes, so one will do.
        """
        if not self._failures:
            self._failing_since = now
        # Calls that were under way together count as one failure.
        if started >= self._failed_at or not self._failures:
            self._failures += 1
        self._failed_at = now
        self._is_told_to_wait = failure.wait is not None
        pause = failure.wait or _backoff(self._failures, _LONGEST_PAUSE)
        self.paused_until = max(self.paused_until, now + pause)
        if failure.is_outage:
            return True
        if job.failures and self._replies > job.replies_before:
            job.strikes += 1
        job.failures += 1
        job.replies_before = self._replies
        job.due = now + _backoff(job.failures, _LONGEST_WAIT)
        return job.failures <= _MOST_STRIKES or job.strikes < (1 if is_last else _MOST_STRIKES)

    def is_hopeless(self, now: float) -> bool:
        """For a run that is to end. A teacher that has never worked is probably set up wrongly."""
        if not (self._replies or self._is_told_to_wait) and self._failures >= _TRIES_AT_FIRST:
            return True
        return self._failures >= _FEWEST_TRIES and now - self._failing_since > _PATIENCE
