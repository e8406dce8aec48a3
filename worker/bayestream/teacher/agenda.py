"""The messages that the teacher has in hand, and which of them goes next."""

from collections import deque
from collections.abc import Sequence

from bayestream.store.redis.teaching import Ask
from bayestream.teacher.pacing import Job, Pace
from bayestream.teacher.sources import Queue, Review

_FAILURES_IN_ORDER = 5


class Agenda:
    """A job stays here until it is finished, so an outage of Redis cannot lose it."""

    def __init__(self, source: Queue | Review, pace: Pace) -> None:
        self._source, self._pace = source, pace
        self._fresh: deque[Ask] = deque()
        self._unread: Job | None = None  # taken from those, until its text has been read
        self._jobs: dict[str, Job] = {}  # in a call, or to be tried again; by the text's digest
        self._has_no_more = False

    @property
    def is_empty(self) -> bool:
        return not (self._fresh or self._unread or self._jobs)

    def refill(self, finished: int, is_settled: bool) -> None:
        if not (self._fresh or self._unread):
            self._fresh += self._source.more(finished + len(self._jobs), is_settled, not self._jobs)
        self._has_no_more = not (self._fresh or self._unread)

    def next_job(self, now: float, in_calls: Sequence[Job]) -> Job | None:
        """After a failure other messages go first, which shows whose fault that was."""
        if self._unread:
            return self._unread
        pace, busy = self._pace, {job.digest for job in in_calls}
        idle = [job for digest, job in self._jobs.items() if digest not in busy]
        if begun := next((job for job in idle if job.next_call or not job.failures), None):
            return begun
        # One at a time, so that messages that hang cannot take up every thread.
        if not (self._fresh and any(job.failures for job in in_calls)):
            for job in idle:
                if pace.has_worked_since(job) and pace.is_due(job, now):
                    job.is_last_resort = False
                    return job
        if self._fresh:
            self._unread = Job(self._take_fresh())
        return self._unread

    def _take_fresh(self) -> Ask:
        """Bad messages come together, so after a few it looks elsewhere."""
        failures = self._pace.run_length
        if failures < _FAILURES_IN_ORDER:
            return self._fresh.popleft()
        return self._source.take_unlike(self._fresh, failures == _FAILURES_IN_ORDER)

    def last_resort(self, now: float) -> Job | None:
        """If only messages that have failed are left, the one that has waited longest."""
        if self._fresh or not self._has_no_more:
            return None
        due = (job for job in self._jobs.values() if self._pace.is_due(job, now))
        if job := min(due, key=lambda job: job.failed_at, default=None):
            job.is_last_resort = True
        return job

    def claim(self, job: Job, digest: str) -> bool:
        """Whether it is the one to ask about this text. Otherwise it waits for that one's reply."""
        if job.digest == digest:
            return True
        self._remove(job)
        if first := self._jobs.get(digest):
            first.repeats += [job.ask, *job.repeats]
        elif job.digest:  # Its id has another text now.
            self._fresh.extendleft([*job.repeats, job.ask])
        else:
            job.digest, self._jobs[digest] = digest, job
        return job.digest == digest

    def finish(self, job: Job) -> None:
        self._remove(job)
        self._fresh.extendleft(reversed(job.repeats))

    def finish_text(self, digest: str) -> None:
        self.finish(self._jobs[digest])

    def _remove(self, job: Job) -> None:
        if job is self._unread:
            self._unread = None
        else:
            del self._jobs[job.digest]
