"""What all the models of one worker have in common: its name, server, log and counts."""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from bayestream.connection.server import Server
from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import log_problem, problem
from bayestream.results import Problem
from bayestream.store.redis.presence import new_worker_name
from bayestream.stream.monitoring import Recorder
from bayestream.stream.options import WorkerOptions

_OUTAGE_LOG_SECONDS = _RETRY_SECONDS = 1.0
_CLOSING_SECONDS = 20.0


class Process:
    def __init__(self, url: str | None, options: WorkerOptions) -> None:
        self.name = new_worker_name()
        self.server = Server(url)
        self.options = options
        self.closing = threading.Event()
        self.totals: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by model
        self.export: Callable[[str, Counter[str], float | None], None] | None = None
        # It may have to download an encoder, which must take no thread that other models need.
        self.loader = ThreadPoolExecutor(1, thread_name_prefix="-")
        self.gives_up: Callable[[], bool] = lambda: False  # Its last trouble is then raised.
        self._warned_of: set[str] = set()
        self._next_outage_log = 0.0
        self._overdue_at = math.inf

    def start_closing(self) -> None:
        self._overdue_at = time.monotonic() + _CLOSING_SECONDS
        self.closing.set()

    @property
    def is_overdue(self) -> bool:
        """It should have ended by now, so it waits for no other writer any more."""
        return time.monotonic() > self._overdue_at

    def recorder(self, model: str, pattern: str | None) -> Recorder:
        """The models of a pattern share their metrics, which would otherwise grow with them."""

        def record(outcomes: Counter[str], seconds: float | None) -> None:
            self.totals[model].update(outcomes)
            if self.export:
                self.export(pattern or model, outcomes, seconds)

        return record

    def warn_once(self, warnings: Iterable[Problem]) -> None:
        for warning in warnings:
            # A share of memory, or the disk that is left, differs each time.
            key = f"{warning['code']} {warning.get('stream')}"
            if key not in self._warned_of:
                self._warned_of.add(key)
                log_problem(warning)

    def log_outage(self, error: BayestreamError, retry_seconds: float) -> None:
        """Thousands of models may meet the same one."""
        if time.monotonic() >= self._next_outage_log:
            self._next_outage_log = time.monotonic() + _OUTAGE_LOG_SECONDS
            log_problem(problem("worker_retries", cause=error.problem, seconds=retry_seconds))

    def repeat(self, job: Callable[[], float]) -> threading.Thread:
        """Run it in a thread until the worker closes. It returns the seconds until its next run."""

        def run() -> None:
            seconds = 0.0
            while not self.closing.wait(seconds):
                try:
                    seconds = job()
                except Exception as error:
                    seconds = _RETRY_SECONDS
                    if isinstance(error, Unreachable):
                        self.log_outage(error, seconds)
                    else:
                        self.warn_once([problem("worker_trouble.looking", cause=cause_of(error))])

        thread = threading.Thread(target=run, name="-", daemon=True)
        thread.start()
        return thread


def cause_of(error: Exception) -> str:
    """Another library's message may quote a user's text."""
    return str(error) if isinstance(error, BayestreamError) else type(error).__name__
