"""A worker process: a thread for each model, so that none waits or fails with another."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing

from bayestream.connection.server import Server
from bayestream.engine.requests import AnswerOptions
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.model.answers import DEFAULT_TOP
from bayestream.model.settings import check_confidence, whole_number
from bayestream.problems import log_problem
from bayestream.stream.entries import SharedStream
from bayestream.stream.monitoring import Metrics
from bayestream.stream.worker import Options, Worker
from bayestream.upgrade.stores import UpgradingStore

log = logging.getLogger("bayestream")

_RETRY_SECONDS = 2.0
# Idle models wake less often the more there are. Only a stop waits for that, never a message.
_IDLE_WAKINGS_A_SECOND = 40
_SHORTEST_IDLE_WAIT, _LONGEST_IDLE_WAIT = 0.5, 5.0


def _serve_all(workers: Sequence[Worker], stop: threading.Event, drain: bool) -> None:
    """Raises if no model can be served, or if a drain leaves one undone."""
    troubles: dict[str, Exception] = {}

    def serve(worker: Worker) -> None:
        said = None
        while not stop.is_set():
            try:
                troubles.pop(worker.model, None)
                worker.run(stop)
                return
            except Exception as error:
                troubles[worker.model] = error
                # Another error's message may quote a user's text.
                cause = str(error) if isinstance(error, BayestreamError) else type(error).__name__
            worker.report_trouble(cause)
            if len(troubles) == len(workers):
                stop.set()
            elif cause != said:
                log.error("cannot serve this model: %s", said := cause)
            if drain or stop.wait(_RETRY_SECONDS):
                return

    threads = [
        threading.Thread(target=serve, args=[worker], name=worker.model, daemon=True)
        for worker in workers
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if troubles and (drain or len(troubles) == len(workers)):
        raise next(iter(troubles.values()))


def _conditions(where: Mapping[str, str] | Iterable[str]) -> tuple[tuple[str, str], ...]:
    if isinstance(where, Mapping):
        return tuple((path, str(value)) for path, value in where.items())
    parts = [each.partition("=") for each in ([where] if isinstance(where, str) else where)]
    for path, sign, _ in parts:
        if not (path and sign):
            raise InvalidInput(f"--where takes PATH=VALUE, not {path + sign!r}")
    return tuple((path, value) for path, _, value in parts)


def run_worker(
    models: Sequence[str] = ("default",),
    *,
    url: str | None = None,
    stop: threading.Event | None = None,
    drain: bool = False,
    claim_after: float = 30.0,
    top: int = DEFAULT_TOP,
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
    metrics_host: str = "127.0.0.1",
) -> dict[str, dict[str, int]]:
    """Serve these models until `stop` is set, and return each one's outcomes.

    The options are the flags of `bayestream worker`. It logs to the logger `bayestream`.
    """
    others = (id_field, by_field, at_field, meta_field, payload_field, _conditions(where))
    if not input and (text_field or label_field or any(others)):
        raise InvalidInput("--where and the --*-field flags go with --input")
    names = dict.fromkeys([models] if isinstance(models, str) else models)
    least = None if min_confidence is None else check_confidence(min_confidence)
    options = Options(
        drain,
        claim_after,
        AnswerOptions(whole_number("top", top, 0), least),
        SharedStream(input, text_field or "text", label_field or "label", *others)
        if input
        else None,
        min(max(len(names) / _IDLE_WAKINGS_A_SECOND, _SHORTEST_IDLE_WAIT), _LONGEST_IDLE_WAIT),
    )
    metrics = None
    if metrics_port:
        (metrics := Metrics()).serve(metrics_host, metrics_port)
    with ExitStack() as connections:
        stores = [UpgradingStore(connections.enter_context(closing(Server(url))), n) for n in names]
        workers = [Worker(store, options, metrics) for store in stores]
        warnings = {each["message"]: each for worker in workers for each in worker.check()}
        for warning in warnings.values():
            log_problem(warning)
        _serve_all(workers, stop or threading.Event(), drain)
    return {worker.model: dict(worker.monitor.totals) for worker in workers}
