"""Many models at a look, for their list and their metrics. Nothing is scored."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from bayestream.caching import Cache
from bayestream.connection.server import Server
from bayestream.engine.scorer import threshold_in_force
from bayestream.engine.snapshot import head_and_audit, read_audit
from bayestream.errors import BayestreamError, Unreachable
from bayestream.results import BurstReport, Estimate, Problem, Summary
from bayestream.store.head import Head
from bayestream.store.redis import host
from bayestream.store.redis.glance import Glance, glance_at_each
from bayestream.store.redis.store import RedisStore, heads_of
from bayestream.store.store import Conflict
from bayestream.stream.alerts import head_problems, problems_around, server_problems
from bayestream.stream.alerts.accuracy import best_estimate
from bayestream.stream.alerts.bursts import burst_reports
from bayestream.upgrade.stores import UpgradingStore

_MODELS_AT_ONCE = 250  # Redis serves others in between, and only so many heads are in memory.
_INFO_SECONDS = 1.0
_REPORT_BYTES, _PROBLEM_BYTES = 1500, 1500


@dataclass(frozen=True)
class HeadReport:
    """What follows from a head, and so holds until the model's next commit."""

    stamp: str
    summary: Summary
    estimate: Estimate
    threshold: float | None
    bursts: list[BurstReport]
    problems: list[Problem]


@dataclass(frozen=True)
class Overview:
    """A part that cannot be read is None, and the cause is then among the problems."""

    model: str
    head: HeadReport | None
    glance: Glance | None
    problems: list[Problem]

    @property
    def exists(self) -> bool:
        return self.glance.exists if self.glance else not self.head or bool(self.head.stamp)


_reports: Cache[HeadReport] = Cache()


def summary_of(model: str, head: Head) -> Summary:
    totals = head.state.totals
    return {
        "model": model,
        "kind": head.settings.kind,
        "labels": len(totals.labels),
        "documents": totals.documents,
        "vocabulary": totals.vocabulary,
        "kept_examples": head.state.examples,
    }


def _report(store: RedisStore, head: Head) -> HeadReport:
    try:
        audit = read_audit(store, head)
    except Conflict:
        head, audit = head_and_audit(store)
    report = HeadReport(
        stamp=head.stamp,
        summary=summary_of(store.name, head),
        estimate=best_estimate(head, audit),
        threshold=threshold_in_force(head.settings, head.state),
        bursts=burst_reports(store, head.state),
        problems=head_problems(store, head, audit),
    )
    if head.exists and not report.bursts:  # A burst's warning ends with time.
        size = _REPORT_BYTES + _PROBLEM_BYTES * len(report.problems)
        _reports.put(store.name, report, size)
    return report


def _known_report(store: RedisStore, glance: Glance | BayestreamError) -> HeadReport | None:
    known = _reports.get(store.name)
    return known if known and isinstance(glance, Glance) and known.stamp == glance.stamp else None


def _overview(
    store: RedisStore, head: HeadReport | Head | BayestreamError, glance: Glance | BayestreamError
) -> Overview:
    problems = server_problems(store, _INFO_SECONDS)
    report = None
    try:
        if isinstance(head, BayestreamError):
            raise head
        report = _report(store, head) if isinstance(head, Head) else head
        problems += report.problems
        if isinstance(glance, BayestreamError):
            raise glance
        problems += problems_around(store, glance)
    except Unreachable:
        raise
    except BayestreamError as error:
        problems.append(error.problem)
    return Overview(store.name, report, glance if isinstance(glance, Glance) else None, problems)


def overviews(
    server: Server, models: Sequence[str], other_inputs: Sequence[str] | None = None
) -> Iterator[Overview]:
    for start in range(0, len(models), _MODELS_AT_ONCE):
        stores = [UpgradingStore(server, name) for name in models[start : start + _MODELS_AT_ONCE]]
        glances = dict(zip(stores, glance_at_each(stores, other_inputs), strict=True))
        known = {store: _known_report(store, glance) for store, glance in glances.items()}
        heads = heads_of(server, [store for store in stores if not known[store]])
        for store, glance in glances.items():
            yield _overview(store, known[store] or heads[store.name], glance)


def of_server(url: str | None, only: Callable[[str], bool] | None) -> Iterator[Overview]:
    """With the inputs that have no model, if a worker's pattern leaves messages waiting there."""
    with closing(Server(url)) as server:
        for each in overviews(server, list(filter(only, host.names_in_use(server)))):
            if each.exists:
                yield each
            elif waiting := [found for found in each.problems if found["code"] == "no_model"]:
                yield replace(each, head=None, problems=waiting)
