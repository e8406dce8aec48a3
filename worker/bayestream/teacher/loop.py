"""The teacher's loop. Only the calls run in other threads."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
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
from bayestream.store.store import Stalled
from bayestream.teacher.agenda import Agenda
from bayestream.teacher.ledger import Case, Ledger
from bayestream.teacher.options import TeacherOptions
from bayestream.teacher.pacing import Call, Job, Pace
from bayestream.teacher.replies import AskAgain, Choices, Failure, Oracle, Reply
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
        self._pace = Pace(options.concurrency, options.ends)
        self._agenda = Agenda(self._source, self._pace)
        self._calls: dict[Future[Reply], tuple[Call, Case | None]] = {}  # A control has no case.
        self._control: Job | None = None  # One is allowed after each failure of a message.
        self._answered: list[Case] = []  # until they are committed
        self._counts = Counter[str]()
        self._unanswered = Counter[str]()
        self._next_housekeeping = self._budget_spent_until = 0.0
        self._has_lease = False
        self._given_up_for: Problem | None = None
        self._reported: tuple[Problem | None, float] | None = None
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
        trouble = None
        try:
            with ThreadPoolExecutor(
                self._options.concurrency, initializer=self._name_thread
            ) as threads:
                self._serve(threads, stop)
        except BayestreamError as error:
            # Only the cause is stored, since an erase would not find a message's id there.
            trouble = self._given_up_for or error.problem
            raise
        finally:
            while self._calls:  # All have ended.
                with suppress(BayestreamError):
                    self._collect(0)
            with suppress(BayestreamError):  # Otherwise the next run asks again.
                self._commit()
                self._report(trouble)
            with suppress(BayestreamError):  # Otherwise it runs out by itself.
                self._lease.step("give up")
        return {
            "calls": self._counts["calls"],
            "labelled": self._counts["labelled"],
            "unanswered": dict(self._unanswered),
            "repeats": self._counts["repeats"],
        }

    def _name_thread(self) -> None:
        """The log tells the model by that."""
        threading.current_thread().name = self._store.name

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
        self._report(self._pace.trouble)
        judge_if_grown(store)
        self._next_housekeeping = time.monotonic() + _HOUSEKEEPING_SECONDS

    def _report(self, trouble: Problem | None) -> None:
        """For `status`, which then knows why the queue is not served."""
        news = trouble, time.monotonic() // _REMINDER_SECONDS
        if self._has_lease and self._source.job == teaching.QUEUE and news != self._reported:
            teaching.report(self._store, trouble)
            self._reported = news

    def _start_calls(self, threads: ThreadPoolExecutor) -> bool:
        """False if nothing is left to do."""
        agenda = self._agenda
        agenda.refill(self._counts["labelled"] + self._unanswered.total(), not self._calls)
        if agenda.is_empty:
            return False
        self._read_labels()
        while len(self._calls) < self._pace.width and len(self._answered) < _MOST_IN_A_COMMIT:
            now = time.monotonic()
            if now < max(self._pace.paused_until, self._budget_spent_until):
                break
            if self._pace.is_at_the_brink and self._start_control(threads):
                continue
            in_calls = [call.job for call, _ in self._calls.values()]
            if job := agenda.next_job(now, in_calls):
                self._start(job, threads)
            elif in_calls or not (job := agenda.last_resort(now)):
                break
            elif not (job.reason and self._start_control(threads)):
                self._start(job, threads)
        return True

    def _start(self, job: Job, threads: ThreadPoolExecutor) -> None:
        case = self._ledger.look_up(job.ask, self._setup)
        if case.reply or not case.message:
            if job.ask.number:
                self._answered.append(case)
            self._agenda.finish(job)
        elif self._agenda.claim(job, case.digest) and self._spend():
            ask = partial(self._oracle, case.message.document, self._choices)
            self._submit(job, ask, case, threads)

    def _start_control(self, threads: ThreadPoolExecutor) -> bool:
        """A message that was answered before shows whether the set-up works."""
        if not (self._control and (document := self._ledger.answered_before(self._setup))):
            return False
        if self._spend():
            ask = partial(self._oracle.ask_afresh, document, self._choices)
            self._submit(self._control, ask, None, threads)
        else:
            self._control.next_call = None  # Its text may be erased during the wait.
        return True

    def _spend(self) -> bool:
        if seconds := teaching.spend(self._store, self._options.budget):
            self._budget_spent_until = time.monotonic() + seconds
            self._warn(problem("budget_spent", budget=self._options.budget))
        return not seconds

    def _submit(
        self, job: Job, ask: Callable[[], Reply], case: Case | None, threads: ThreadPoolExecutor
    ) -> None:
        self._counts["calls"] += 1
        call = Call(job, time.monotonic())
        self._calls[threads.submit(job.next_call or ask)] = call, case
        job.next_call = None

    def _collect(self, seconds: float) -> None:
        for future in wait(self._calls, seconds, FIRST_COMPLETED).done:
            call, case = self._calls.pop(future)
            try:
                reply = future.result()
                self._pace.succeed(call)
            except AskAgain as again:
                call.job.next_call = again.call
                continue
            except Failure as failure:
                self._control = Job(call.job.ask) if case else None
                if not case:  # A control that fails blames nobody, but it may be told to wait.
                    self._pace.slow_down(call, failure, time.monotonic())
                    continue
                if not self._pace.fail(call, failure, time.monotonic()):
                    self._try_again(call.job, failure)
                    continue
                reply = Reply(reason=failure.reason)
            if case:
                self._answered.append(replace(case, reply=reply, was_sent=True))

    def _try_again(self, job: Job, failure: Failure) -> None:
        cause = failure.problem
        if not self._pace.is_hopeless(time.monotonic()):
            self._warn(problem("teacher_retries.call", cause=cause))
            return
        self._given_up_for = cause
        if failure.is_outage:
            raise BayestreamError(problem("teacher_gave_up.outage", cause=cause))
        raise BayestreamError(problem("teacher_gave_up", cause=cause, id=job.ask.id))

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
        self._agenda.finish_text(case.digest)
        if case.reply and case.reply.reason:
            self._unanswered[case.reply.reason] += 1
        else:
            self._counts["labelled"] += 1
