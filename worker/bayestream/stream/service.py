"""The supervisor of a worker: which models it serves, on which threads, and until when."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress

from bayestream import caching
from bayestream.connection import safety
from bayestream.declaring import values_for
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.problems import problem
from bayestream.store.keys import WORKERS
from bayestream.store.names import Served
from bayestream.store.redis import host
from bayestream.stream.fleet import Fleet
from bayestream.stream.heartbeat import SECONDS_APART, Heartbeat
from bayestream.stream.options import WORKER_OPTIONS, WorkerOptions
from bayestream.stream.overview import Overview, overviews
from bayestream.stream.process import Process
from bayestream.stream.turns import Due
from bayestream.stream.worker import Worker
from bayestream.upgrade.stores import UpgradingStore

log = logging.getLogger("bayestream")

# So many models that are named in full each get a thread, which waits on the stream itself. That
# is the quickest way, and needs no right beyond the model's keys.
_MOST_OWN_THREADS = 8
_IDLE_WAIT = 0.5
_PATIENCE_SECONDS = 30.0  # for a worker that is removed
_LOOK_SECONDS = 0.05


class _OwnThread(threading.Thread):
    def __init__(self, worker: Worker) -> None:
        super().__init__(name=worker.model, daemon=True)
        self._worker = worker
        self.stopping = threading.Event()

    def run(self) -> None:
        due = Due(0)
        while due != Due() and not self.stopping.wait(due.seconds):
            due = self._worker.step(_IDLE_WAIT)
        self._worker.finish()


def _join(threads: Iterable[threading.Thread]) -> None:
    for thread in threads:
        while thread.is_alive():  # On Windows, Ctrl-C is not seen during a wait.
            thread.join(_IDLE_WAIT)


class Workers:
    """A worker inside this process. A model can be added or removed while the others run."""

    def __init__(self, url: str | None = None, *, options: WorkerOptions | None = None) -> None:
        self._process = Process(url, options or WorkerOptions())
        self._heartbeat = Heartbeat(self._process)
        self._beating: list[threading.Thread] = []
        self._served = Served()
        self._named: dict[str, Worker] = {}
        self._own_threads: dict[str, _OwnThread] = {}
        self._fleet: Fleet | None = None  # until a model needs it
        self._changing = threading.Lock()

    def add(self, model: str) -> None:
        """A name, or a pattern with `*`. It is served as soon as that is possible."""
        with self._changing:
            served = self._served.plus(model)
            if served == self._served:
                return
            self._served = served
            if model in served.patterns:
                self._shared_threads().add_pattern(model)
            else:
                self._start(self._named.get(model) or self._new_worker(model))
            if not (self._beating or self._process.options.drain):
                self._beating = [self._process.repeat(self._beat)]

    def remove(self, model: str) -> None:
        """What was added so. A model's worker finishes the batch in hand."""
        with self._changing:
            self._served = self._served.minus(model)
            self._named.pop(model, None)
            own = self._own_threads.get(model)
        if own:
            own.stopping.set()
            own.join(_PATIENCE_SECONDS)
            self._own_threads.pop(model, None)
        if fleet := self._fleet:
            fleet.remove(model)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while fleet.is_at_work_on(model) and time.monotonic() < deadline:
                time.sleep(_LOOK_SECONDS)

    def close(self) -> None:
        self._process.start_closing()
        own = list(self._own_threads.values())
        for thread in own:
            thread.stopping.set()
        shared = self._fleet.stop() if self._fleet else []
        _join(self._beating)
        self._heartbeat.leave()  # First, so that the others take over its models at once.
        _join([*own, *shared])
        if self._fleet:
            self._fleet.finish()
        self._process.loader.shutdown(cancel_futures=True)
        self._process.server.close()

    def _new_worker(self, model: str) -> Worker:
        worker = Worker(UpgradingStore(self._process.server, model), self._process)
        self._named[model] = worker
        return worker

    def _shared_threads(self) -> Fleet:
        if not self._fleet:
            is_first_for = self._heartbeat.is_first_for
            self._fleet = Fleet(self._process, is_first_for, self._own_threads.__contains__)
        return self._fleet

    def _start(self, worker: Worker) -> None:
        # Two threads must never work on one model under one name.
        is_matched = self._served.pattern_of(worker.model) is not None
        if is_matched or len(self._own_threads) >= _MOST_OWN_THREADS:
            self._shared_threads().add_named(worker)
        else:
            self._own_threads[worker.model] = _OwnThread(worker)
            self._own_threads[worker.model].start()

    def _beat(self) -> float:
        if not (self._fleet and self._fleet.is_stuck):
            self._heartbeat.beat(self._served)
        return SECONDS_APART

    def _troubled(self) -> list[Worker]:
        named = [worker for worker in list(self._named.values()) if worker.trouble]
        shared = self._fleet.troubled if self._fleet else []
        return list(dict.fromkeys([*named, *shared]))

    def _serving(self) -> dict[str, bool]:
        serving = dict.fromkeys(self._served.names | self._served.patterns, True)
        return serving | {worker.model: False for worker in self._troubled()}

    def _overviews(self) -> Iterator[Overview]:
        shared = self._process.options.input
        with suppress(BayestreamError):  # In an outage, its own counts are still worth a scrape.
            yield from overviews(
                self._process.server, list(self._named), [shared] if shared else []
            )

    def _serve_metrics(self, port: int) -> None:
        from bayestream.stream.metrics import WorkerMetrics

        metrics = WorkerMetrics(self._overviews, self._serving)
        metrics.serve(self._process.options.metrics_host, port)
        self._process.export = metrics.record

    def _check(self, names: Iterable[str], patterns: Iterable[str]) -> None:
        """Fail now for what no retry will mend, an unreachable server included; or else warn."""
        process = self._process
        for pattern in patterns:
            if process.options.input:
                raise InvalidInput(problem("conflicting_options.pattern", pattern=pattern))
            host.require_rights_to(process.server, pattern)
            info = process.server.info(WORKERS)
            if refusal := safety.refusal(info):
                raise BayestreamError(refusal)
            process.warn_once(safety.warnings(info))
        for name in names:
            process.warn_once(self._new_worker(name).check())

    def _has_ended(self) -> bool:
        """It has drained every model, or can serve none."""
        if self._process.options.drain:
            is_running = any(thread.is_alive() for thread in self._own_threads.values())
            return not is_running and (not self._fleet or self._fleet.is_done)
        return self._process.gives_up()

    def _run(self, models: Sequence[str], stop: threading.Event) -> dict[str, dict[str, int]]:
        """Raises if one cannot start, if none can be served, or if a drain leaves one undone."""
        process, wanted = self._process, Served.of(models)
        names, patterns = [each for each in models if each in wanted.names], sorted(wanted.patterns)
        process.gives_up = lambda: not patterns and all(w.trouble for w in self._named.values())
        with closing(self):
            if port := process.options.metrics_port:
                self._serve_metrics(port)
            self._check(names, patterns)
            for model in (*names, *patterns):
                self.add(model)
            for pattern in patterns:
                log.info("consuming the models that match %s as %s", pattern, process.name)
            while not (has_ended := self._has_ended()) and not stop.wait(_LOOK_SECONDS):
                pass
        troubles = [worker.trouble for worker in self._troubled() if worker.trouble]
        if troubles and (has_ended or process.options.drain):
            raise troubles[0]
        totals = sum(process.totals.values(), Counter[str]())
        summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(totals.items()))
        log.info("stopped after %s", summary or "no messages")
        return {model: dict(process.totals[model]) for model in (*names, *list(process.totals))}


def run_worker(
    models: Sequence[str] = ("default",),
    *,
    url: str | None = None,
    stop: threading.Event | None = None,
    drain: bool = False,
    claim_after: float = WorkerOptions.claim_after,
    top: int = WorkerOptions.top,
    min_confidence: float | None = None,
    max_memory: int | str | None = None,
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
    """Serve these models, or patterns, until `stop` is set, and return each one's outcomes.

    The options are the flags of `bayestream worker`. It logs to the logger `bayestream`.
    """
    metrics_port = metrics_port or None
    options = WorkerOptions(**values_for(WORKER_OPTIONS, locals()))
    names = [models] if isinstance(models, str) else list(dict.fromkeys(models))
    if options.max_memory:
        caching.set_bound(int(options.max_memory))
    return Workers(url, options=options)._run(names, stop or threading.Event())
