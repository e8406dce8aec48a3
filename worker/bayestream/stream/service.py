"""The supervisor of workers: a thread for each model, so that none waits or fails with another."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from bayestream.connection.server import Server
from bayestream.declaring import values_for
from bayestream.errors import BayestreamError
from bayestream.problems import log_problem, problem
from bayestream.results import Problem
from bayestream.store.redis.store import RedisStore
from bayestream.stream.finding import of_each_model
from bayestream.stream.monitoring import Metrics
from bayestream.stream.options import WORKER_OPTIONS, WorkerOptions
from bayestream.stream.worker import SHORTEST_IDLE_WAIT, Worker
from bayestream.upgrade.stores import UpgradingStore

_RETRY_SECONDS = 2.0
_PATIENCE_SECONDS = 30.0  # for a worker that is removed
_LOOK_SECONDS = 0.1
_LOOK_FOR_SIGNALS_SECONDS = 0.5
# Idle models wake less often the more there are. Only a stop waits for that, never a message.
_IDLE_WAKINGS_A_SECOND = 40
_LONGEST_IDLE_WAIT = 5.0


class _OwnStop(threading.Event):
    """Stops one model. It also counts as set once all are to stop."""

    def __init__(self, of_all: threading.Event) -> None:
        super().__init__()
        self._of_all = of_all

    def is_set(self) -> bool:
        return super().is_set() or self._of_all.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        end = time.monotonic() + (threading.TIMEOUT_MAX if timeout is None else timeout)
        while not self.is_set() and (left := end - time.monotonic()) > 0:
            self._of_all.wait(min(left, _LOOK_SECONDS))
        return self.is_set()


@dataclass
class _Served:
    worker: Worker
    server: Server
    stop: _OwnStop
    thread: threading.Thread = field(init=False)
    trouble: Exception | None = None  # that ended its latest run


def _name_if_readable(store: RedisStore) -> str:
    store.current()
    return store.name


class Workers:
    """Workers inside this process. A model can be added or removed while the others run."""

    def __init__(
        self,
        url: str | None = None,
        *,
        stop: threading.Event | None = None,
        options: WorkerOptions | None = None,
    ) -> None:
        self._url = url
        self._stop = stop or threading.Event()
        self._options = options = options or WorkerOptions()
        self._served: dict[str, _Served] = {}
        self._changing = threading.Lock()
        self._warned_of: set[str] = set()
        self._gives_up = False  # once no model can be served
        self._metrics = None
        if options.metrics_port:
            self._metrics = Metrics()
            self._metrics.serve(options.metrics_host, options.metrics_port)

    def add(self, model: str) -> None:
        """Serve it as soon as that is possible. Does nothing if it has its worker."""
        with self._changing:
            if model not in self._served or not self._served[model].thread.is_alive():
                self._served[model] = self._prepare(model, SHORTEST_IDLE_WAIT)
                self._start(self._served[model], is_checked=False)

    def add_existing(self) -> None:
        """Add each model that the server has, as soon as it answers."""

        def add_all() -> None:
            for name in of_each_model(self._url, None, _name_if_readable):
                self.add(name)

        threading.Thread(target=_until_it_works, args=[add_all, self._stop], daemon=True).start()

    def remove(self, model: str) -> None:
        """Its worker finishes the batch in hand."""
        with self._changing:
            served = self._served.pop(model, None)
        if served:
            served.stop.set()
            served.thread.join(_PATIENCE_SECONDS)

    def close(self) -> None:
        self._stop.set()
        self._join()

    def _run(self, models: Sequence[str]) -> dict[str, dict[str, int]]:
        """Raises if one cannot start, if none can be served, or if a drain leaves one undone."""
        idle_wait = len(models) / _IDLE_WAKINGS_A_SECOND
        idle_wait = min(max(idle_wait, SHORTEST_IDLE_WAIT), _LONGEST_IDLE_WAIT)
        self._served = {name: self._prepare(name, idle_wait) for name in models}
        self._gives_up = True
        everyone = list(self._served.values())
        try:
            self._warn_once([found for each in everyone for found in each.worker.check()])
        except BaseException:
            for served in everyone:
                served.server.close()
            raise
        for served in everyone:
            self._start(served, is_checked=True)
        self._join()
        troubles = [each.trouble for each in everyone if each.trouble]
        if troubles and (self._options.drain or len(troubles) == len(everyone)):
            raise troubles[0]
        return {each.worker.model: dict(each.worker.monitor.totals) for each in everyone}

    def _prepare(self, model: str, idle_wait: float) -> _Served:
        server = Server(self._url)
        worker = Worker(UpgradingStore(server, model), self._options, self._metrics, idle_wait)
        return _Served(worker, server, _OwnStop(self._stop))

    def _start(self, served: _Served, is_checked: bool) -> None:
        def work() -> None:
            with closing(served.server):
                if not is_checked:
                    _until_it_works(lambda: self._warn_once(served.worker.check()), served.stop)
                self._keep_running(served)

        served.thread = threading.Thread(target=work, name=served.worker.model, daemon=True)
        served.thread.start()

    def _join(self) -> None:
        with self._changing:
            everyone = list(self._served.values())
        for served in everyone:
            while served.thread.is_alive():  # On Windows, Ctrl-C is not seen during a wait.
                served.thread.join(_LOOK_FOR_SIGNALS_SECONDS)

    def _warn_once(self, warnings: Iterable[Problem]) -> None:
        for warning in warnings:
            if warning["message"] not in self._warned_of:
                self._warned_of.add(warning["message"])
                log_problem(warning)

    def _keep_running(self, served: _Served) -> None:
        logged = None
        while not served.stop.is_set():
            try:
                served.trouble = None
                served.worker.run(served.stop)
                return
            except Exception as error:
                served.trouble = error
                # Another error's message may quote a user's text.
                cause = str(error) if isinstance(error, BayestreamError) else type(error).__name__
            served.worker.report_trouble(cause)
            if self._gives_up and all(each.trouble for each in self._served.values()):
                self._stop.set()
            elif cause != logged:
                log_problem(problem("worker_trouble.log", cause=cause), logging.ERROR)
                logged = cause
            if self._options.drain or served.stop.wait(_RETRY_SECONDS):
                return


def _until_it_works(job: Callable[[], object], stop: threading.Event) -> None:
    logged = None
    while not stop.is_set():
        try:
            job()
            return
        except BayestreamError as error:
            if str(error) != logged:
                log_problem(problem("worker_trouble.not_yet", cause=error.problem), logging.ERROR)
                logged = str(error)
        stop.wait(_RETRY_SECONDS)


def run_worker(
    models: Sequence[str] = ("default",),
    *,
    url: str | None = None,
    stop: threading.Event | None = None,
    drain: bool = False,
    claim_after: float = WorkerOptions.claim_after,
    top: int = WorkerOptions.top,
    min_confidence: float | None = None,
    input: str | None = None,
    text_field: str | None = None,
    label_field: str | None = None,
    id_field: str | None = None,
    by_field: str | None = None,
    at_field: str | None = None,
    meta_field: str | None = None,
    payload_field: str | None = None,
    where: Mapping[str, str] | Iterable[str] = (),
    metrics_port: int | None = None,
    metrics_host: str = WorkerOptions.metrics_host,
) -> dict[str, dict[str, int]]:
    """Serve these models until `stop` is set, and return each one's outcomes.

    The options are the flags of `bayestream worker`. It logs to the logger `bayestream`.
    """
    metrics_port = metrics_port or None
    options = WorkerOptions(**values_for(WORKER_OPTIONS, locals()))
    names = [models] if isinstance(models, str) else list(dict.fromkeys(models))
    return Workers(url, stop=stop, options=options)._run(names)
