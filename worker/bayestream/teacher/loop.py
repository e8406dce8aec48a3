"""The teacher's loop. Only the calls run in other threads."""

import math
import threading
import time
from collections import Counter, deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b

from bayestream.connection.failures import OutOfMemory
from bayestream.engine.upkeep import settle
from bayestream.errors import BayestreamError, Unreachable
from bayestream.operations.labelling.audit import judge_if_grown
from bayestream.operations.lifecycle import configure
from bayestream.problems import log_problem, problem
from bayestream.results import Problem, TeacherReport
from bayestream.store.redis import teaching
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.teaching import Ask
from bayestream.store.store import Stalled
from bayestream.teacher.ledger import Case, Ledger
from bayestream.teacher.options import TeacherOptions
from bayestream.teacher.pacing import Job, Pace
from bayestream.teacher.replies import FAILED, Choices, Failure, Oracle, Reply
from bayestream.teacher.sources import Queue, Review

_POLL_SECONDS = 0.1
_HOUSEKEEPING_SECONDS = 1.0
_RETRY_SECONDS = 1.0
_REMINDER_SECONDS = 300.0
_MOST_IN_A_COMMIT = 100


class Teacher:
    def __init__(self, store: RedisStore, oracle: Oracle, options: TeacherOptions) -> None:
        self._store = store
        self._oracle = oracle
        self._options = options
        self._source = Queue(store) if options.backlog is None else Review(store, options.backlog)
        self._lease = teaching.lease(store, self._source.job)
        self._ledger = Ledger(store, options.by)
        self._pace = Pace(options.concurrency)
        self._fresh: deque[Ask] = deque()
        self._jobs: dict[str, Job] = {}  # in a call, or to be tried again; by the text's digest
        self._calls: dict[Future[Reply], tuple[Case, float]] = {}  # each with its start
        self._answered: list[Case] = []  # until they are committed
        self._counts = Counter[str]()
        self._unanswered = Counter[str]()
        self._next_housekeeping = self._budget_spent_until = 0.0
        self._has_lease = False
        self._said_at: dict[str, float] = {}
        self._read_labels()

    def _read_labels(self) -> None:
        store = self._store
        self._choices = Choices.of(store.name, store.existing(), self._options.describe)
        question = repr((self._oracle.name, self._choices.labels, self._choices.has_sets))
        self._setup = blake2b(question.encode(), digest_size=8).hexdigest()

    def _warn(self, warning: Problem) -> None:
        now = time.monotonic()
        if now >= self._said_at.get(warning["message"], -math.inf) + _REMINDER_SECONDS:
            log_problem(warning)
            self._said_at[warning["message"]] = now

    def run(self, stop: threading.Event) -> TeacherReport:
        try:
            with ThreadPoolExecutor(self._options.concurrency) as threads:
                self._serve(threads, stop)
        finally:
            while self._calls:  # All have ended.
                with suppress(BayestreamError):
                    self._collect(0)
            with suppress(BayestreamError):  # Otherwise the next run asks again.
                self._commit()
                self._lease.step("give up")
        return {
            "calls": self._counts["calls"],
            "labelled": self._counts["labelled"],
            "unanswered": dict(self._unanswered),
            "repeats": self._counts["repeats"],
        }

    def _serve(self, threads: ThreadPoolExecutor, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._commit()
                self._keep_house()
                has_work = (
                    self._start_calls(threads) if self._has_lease else self._source.may_have_more()
                )
                if self._options.ends and not has_work:
                    return
            except (Unreachable, OutOfMemory, Stalled) as error:
                self._warn(problem("teacher_retries.redis", cause=str(error).rstrip(".")))
                stop.wait(_RETRY_SECONDS)
            if self._calls:
                self._collect(0 if self._answered else _POLL_SECONDS)
            elif not self._answered:
                stop.wait(_POLL_SECONDS)

    def _keep_house(self) -> None:
        if time.monotonic() < self._next_housekeeping:
            return
        store = self._store
        lease = self._lease
        by = self._options.by
        self._has_lease = lease.holder in (lease.step("renew"), lease.step("take"))
        if not self._has_lease:
            self._warn(problem("other_teacher"))
        if by not in (machines := store.existing().settings.machines):
            configure(store, {"machines": (*machines, by)})
        judge_if_grown(store)
        self._next_housekeeping = time.monotonic() + _HOUSEKEEPING_SECONDS

    def _next_job(self, now: float) -> Job | None:
        """After a failure another message goes first, which shows whose fault that was."""
        in_calls = {case.digest for case, _ in self._calls.values()}
        due = [key for key, job in self._jobs.items() if key not in in_calls and job.due <= now]
        if due and not (self._pace.is_failing and self._fresh):
            return self._jobs.pop(due[0])
        return Job(self._fresh.popleft()) if self._fresh else None

    def _start_calls(self, threads: ThreadPoolExecutor) -> bool:
        """False if nothing is left to do."""
        if not self._fresh:
            sent = self._counts["labelled"] + self._unanswered.total() + len(self._jobs)
            self._fresh += self._source.more(sent, not self._calls, not self._jobs)
        if not (self._fresh or self._jobs):
            return False
        self._read_labels()
        while len(self._calls) < self._pace.width and len(self._answered) < _MOST_IN_A_COMMIT:
            now = time.monotonic()
            is_paused = now < max(self._pace.paused_until, self._budget_spent_until)
            if is_paused or not (job := self._next_job(now)):
                break
            try:
                self._start(job, threads)
            except BaseException:
                self._fresh.extendleft([*job.repeats, job.ask])
                raise
        return True

    def _start(self, job: Job, threads: ThreadPoolExecutor) -> None:
        case = self._ledger.look_up(job.ask, self._setup)
        if case.reply or not case.message:
            if job.ask.number:
                self._answered.append(case)
            self._fresh.extendleft(job.repeats)
        elif first := self._jobs.get(case.digest):
            first.repeats += [job.ask, *job.repeats]
        elif seconds := teaching.spend(self._store, self._options.budget):
            self._jobs[case.digest] = job
            self._budget_spent_until = time.monotonic() + seconds
            self._warn(problem("budget_spent", budget=self._options.budget))
        else:
            self._jobs[case.digest] = job
            self._counts["calls"] += 1
            call = threads.submit(self._oracle, case.message.document, self._choices)
            self._calls[call] = case, time.monotonic()

    def _collect(self, seconds: float) -> None:
        for call in wait(self._calls, seconds, FIRST_COMPLETED).done:
            case, started = self._calls.pop(call)
            now = time.monotonic()
            try:
                reply = call.result()
                self._pace.succeed()
            except Failure as failure:
                is_last = self._options.ends and not (self._fresh or self._calls)
                if self._pace.fail(self._jobs[case.digest], failure, started, now, is_last):
                    self._try_again(case.ask, failure, now)
                    continue
                reply = Reply(reason=FAILED)
            self._answered.append(replace(case, reply=reply, was_sent=True))

    def _try_again(self, ask: Ask, failure: Failure, now: float) -> None:
        if self._options.ends and self._pace.is_hopeless(now):
            key = "teacher_gave_up.outage" if failure.is_outage else "teacher_gave_up"
            last = None if failure.is_outage else ask.id
            raise BayestreamError(problem(key, cause=failure.problem, id=last))
        self._warn(problem("teacher_retries.call", cause=failure.problem))

    def _commit(self) -> None:
        if not self._answered:
            return
        while self._answered:
            count = self._ledger.commit(self._answered, self._setup)
            for case in self._answered[:count]:
                self._count(case)
            del self._answered[:count]
        settle(self._store)

    def _count(self, case: Case) -> None:
        if not case.was_sent:
            if case.reply:
                self._counts["repeats"] += 1
            return
        self._fresh.extendleft(reversed(self._jobs.pop(case.digest).repeats))
        if case.reply and case.reply.reason:
            self._unanswered[case.reply.reason] += 1
        else:
            self._counts["labelled"] += 1
