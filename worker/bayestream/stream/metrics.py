"""Prometheus metrics: those of what is stored, and a worker's own."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bayestream.errors import BayestreamError
from bayestream.problems import problem
from bayestream.stream.overview import HeadReport, Overview

_MESSAGES = "Messages that were finished."
_OF_THE_QUEUE = ("backlog", "pending", "oldest_waiting_seconds")
_BURST_LABELS = ("label", "by", "since", "undo")  # Only a burst has users' text among its labels.
# Each gauge's meaning, and its labels besides `model`.
_GAUGES: dict[str, tuple[str, tuple[str, ...]]] = {
    "backlog": ("Entries that no worker has read.", ()),
    "pending": ("Entries that are read but not finished.", ()),
    "oldest_waiting_seconds": ("Age of the oldest entry that is not finished.", ()),
    "live_accuracy": ("The accuracy that `status` leads with, whatever it rests on.", ()),
    "estimate_labels": ("Labels that the accuracy rests on.", ()),
    "estimate_timestamp_seconds": ("Time of the latest evidence for the accuracy.", ()),
    "threshold": ("The threshold in force. NaN while a target cannot be shown.", ()),
    "serving": ("1 while the model can be served, and otherwise 0.", ()),
    "estimated_accuracy": (
        "The accuracy, with what it rests on. Under corrections it is an upper bound.",
        ("basis", "measure"),
    ),
    "burst_labels": ("Labels in a suspect burst.", _BURST_LABELS),
    "problems": ("Warnings that `status` gives now.", ("code",)),
}


class _Gauges:
    def __init__(self) -> None:
        self.families = {
            name: GaugeMetricFamily(f"bayestream_{name}", meaning, labels=["model", *labels])
            for name, (meaning, labels) in _GAUGES.items()
        }

    def set(self, name: str, labels: list[str], value: float | None) -> None:
        self.families[name].add_metric(labels, math.nan if value is None else value)

    def show(self, overview: Overview, ended_codes: Iterable[str] = ()) -> None:
        model = overview.model
        if overview.glance:
            for name in _OF_THE_QUEUE:
                self.set(name, [model], overview.glance.queue[name])
        if overview.head:
            self._show_head(model, overview.head)
        counts = Counter(each["code"] for each in overview.problems)
        for code in sorted({*counts, *ended_codes}):
            self.set("problems", [model, code], counts[code])

    def _show_head(self, model: str, head: HeadReport) -> None:
        estimate = head.estimate
        accuracy, when = estimate["accuracy"], estimate["time"]
        seconds = datetime.fromisoformat(when).timestamp() if when else None
        self.set("live_accuracy", [model], accuracy)
        self.set("estimated_accuracy", [model, estimate["basis"], estimate["measure"]], accuracy)
        self.set("estimate_labels", [model], estimate["labels"])
        self.set("estimate_timestamp_seconds", [model], seconds)
        self.set("threshold", [model], head.threshold)
        for burst in head.bursts:
            labels = [burst["label"] or "", burst["by"] or "", burst["since"], burst["undo"]]
            self.set("burst_labels", [model, *labels], burst["labels"])


class _Collected(Collector):
    def __init__(self, collect: Callable[[], Iterable[Metric]]) -> None:
        self._collect = collect

    def collect(self) -> Iterable[Metric]:
        return self._collect()


def stored_metrics(overviews: Iterable[Overview]) -> str:
    """Of all workers together, and of the direct calls that were counted."""
    gauges = _Gauges()
    messages = CounterMetricFamily("bayestream_messages", _MESSAGES, labels=["model", "outcome"])
    for each in overviews:
        if not each.exists:
            gauges.set("problems", [each.model, "no_model"], 1)
            continue
        gauges.show(each)
        gauges.set("serving", [each.model], bool(each.head and each.glance and each.glance.workers))
        if each.glance:
            queue = each.glance.queue
            for outcome, count in (Counter(queue["messages"]) + Counter(queue["direct"])).items():
                messages.add_metric([each.model, outcome], count)
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    registry.register(_Collected(lambda: [messages, *gauges.families.values()]))
    return prometheus.generate_latest(registry).decode()


class WorkerMetrics:
    """`overviews` and `serving` are asked at each scrape."""

    def __init__(
        self,
        overviews: Callable[[], Iterable[Overview]],
        serving: Callable[[], Mapping[str, bool]],
    ) -> None:
        self._overviews = overviews
        self._serving = serving
        self._codes: dict[str, set[str]] = {}  # One that has ended falls to 0, for a graph's sake.
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        registry.register(_Collected(self._gauges))
        common: dict[str, Any] = {"namespace": "bayestream", "registry": registry}
        self._messages = prometheus.Counter("messages", _MESSAGES, ["model", "outcome"], **common)
        self._batch_seconds = prometheus.Histogram(
            "batch_seconds", "Time to parse, score and commit a batch.", ["model"], **common
        )

    def record(self, model: str, outcomes: Counter[str], seconds: float | None) -> None:
        for outcome, count in outcomes.items():
            self._messages.labels(model, outcome).inc(count)
        if seconds is not None:
            self._batch_seconds.labels(model).observe(seconds)

    def _gauges(self) -> Iterator[Metric]:
        gauges = _Gauges()
        for model, is_serving in self._serving().items():
            gauges.set("serving", [model], is_serving)
        for overview in self._overviews():
            codes = self._codes.setdefault(overview.model, set())
            codes.update(each["code"] for each in overview.problems)
            gauges.show(overview, codes)
        yield from gauges.families.values()

    def serve(self, host: str, port: int) -> None:
        try:
            prometheus.start_http_server(port, host, self._registry)
        except OSError as error:
            taken = problem("cannot_serve_metrics", host=host, port=port, cause=error.strerror)
            raise BayestreamError(taken) from None
