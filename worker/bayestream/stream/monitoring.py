"""A worker's own measurements, and their Prometheus form."""

import math
import re
import time
from collections import Counter
from typing import Any

from bayestream.errors import BayestreamError
from bayestream.problems import problem
from bayestream.results import BurstReport, Problem

_BURST_LABELS = ("label", "by", "since", "undo")
_CREATED = re.compile(r"(# \w+ )?\w+_created\b")


class Metrics:
    """Only a burst has users' text among its labels, and a model has few of those."""

    def __init__(self) -> None:
        import prometheus_client as prometheus

        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        common: dict[str, Any] = {"namespace": "bayestream", "registry": registry}
        self.messages = prometheus.Counter(
            "messages", "Messages that this worker finished.", ["model", "outcome"], **common
        )
        self.batch_seconds = prometheus.Histogram(
            "batch_seconds", "Time to parse, score and commit a batch.", ["model"], **common
        )
        self.gauges = {
            name: prometheus.Gauge(name, meaning, ["model"], **common)
            for name, meaning in {
                "backlog": "Entries that no worker has read.",
                "pending": "Entries that are read but not finished.",
                "oldest_waiting_seconds": "Age of the oldest entry that is not finished.",
                "live_accuracy": "Accuracy on the latest labelled messages.",
                "serving": "1 while this worker can serve the model, and otherwise 0.",
            }.items()
        }
        self.bursts = prometheus.Gauge(
            "burst_labels", "Labels in a suspect burst.", ["model", *_BURST_LABELS], **common
        )
        self.problems = prometheus.Gauge(
            "problems", "Warnings that `status` gives now.", ["model", "code"], **common
        )

    def as_text(self) -> str:
        """Without the counters' times of creation, which say nothing of a model's totals."""
        from prometheus_client import generate_latest

        lines = generate_latest(self._registry).decode().split("\n")
        return "\n".join(line for line in lines if not _CREATED.match(line))

    def serve(self, host: str, port: int) -> None:
        from prometheus_client import start_http_server

        try:
            start_http_server(port, host, self._registry)
        except OSError as error:
            taken = problem("cannot_serve_metrics", host=host, port=port, cause=error.strerror)
            raise BayestreamError(taken) from None


class Monitor:
    def __init__(self, model: str, metrics: Metrics | None) -> None:
        self._model = model
        self.metrics = metrics
        self.totals: Counter[str] = Counter()
        self._bursts: set[tuple[str, str, str, str, str]] = set()
        self._codes: set[str] = set()
        self._last_look = (time.monotonic(), 0)

    def record(self, outcomes: Counter[str], seconds: float | None = None) -> None:
        self.totals.update(outcomes)
        if self.metrics:
            for outcome, count in outcomes.items():
                self.metrics.messages.labels(self._model, outcome).inc(count)
            if seconds is not None:
                self.metrics.batch_seconds.labels(self._model).observe(seconds)

    def gauge(self, values: dict[str, Any]) -> None:
        if self.metrics:
            for name, value in values.items():
                gauge = self.metrics.gauges[name].labels(self._model)
                gauge.set(math.nan if value is None else value)

    def show_bursts(self, bursts: list[BurstReport]) -> None:
        if self.metrics:
            shown = {
                (
                    self._model,
                    each["label"] or "",
                    each["by"] or "",
                    each["since"],
                    each["undo"],
                ): each["labels"]
                for each in bursts
            }
            for labels in self._bursts - shown.keys():
                self.metrics.bursts.remove(*labels)
            for labels, count in shown.items():
                self.metrics.bursts.labels(*labels).set(count)
            self._bursts = set(shown)

    def show_problems(self, problems: list[Problem]) -> None:
        """A code that has ended falls to 0, so that a graph shows when."""
        if self.metrics:
            counts = Counter(each["code"] for each in problems)
            self._codes |= counts.keys()
            for code in self._codes:
                self.metrics.problems.labels(self._model, code).set(counts[code])

    def rate(self) -> float:
        """Messages a second since the last call."""
        then, before = self._last_look
        self._last_look = now, total = time.monotonic(), self.totals.total()
        return (total - before) / max(now - then, 0.001)
