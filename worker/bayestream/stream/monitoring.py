"""A worker's own measurements, and their Prometheus form."""

import math
import re
import time
from collections import Counter
from datetime import datetime
from typing import Any

from bayestream.engine.scorer import threshold_in_force
from bayestream.engine.snapshot import head_and_audit
from bayestream.errors import BayestreamError, Damaged
from bayestream.problems import problem
from bayestream.results import BurstReport, Problem
from bayestream.store.store import Store
from bayestream.stream.alerts.accuracy import best_estimate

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
                "live_accuracy": "The accuracy that `status` leads with, whatever it rests on.",
                "estimate_labels": "Labels that the accuracy rests on.",
                "estimate_timestamp_seconds": "Time of the latest evidence for the accuracy.",
                "threshold": "The threshold in force. NaN while a target cannot be shown.",
                "serving": "1 while this worker can serve the model, and otherwise 0.",
            }.items()
        }
        self.estimate = prometheus.Gauge(
            "estimated_accuracy",
            "The accuracy, with what it rests on. Under corrections it is an upper bound.",
            ["model", "basis", "measure"],
            **common,
        )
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
        self._estimate_series: tuple[str, str, str] | None = None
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

    def show_estimate(self, store: Store) -> None:
        """With the threshold. Nothing is scored, so spot checks count as they were last judged."""
        if not self.metrics:
            return
        try:
            head, audit = head_and_audit(store)
        except Damaged:  # It shows among the problems, and must not stop the answers.
            return
        found = best_estimate(head, audit)
        accuracy, when = found["accuracy"], found["time"]
        self.gauge(
            {
                "live_accuracy": accuracy,
                "estimate_labels": found["labels"],
                "estimate_timestamp_seconds": when and datetime.fromisoformat(when).timestamp(),
                "threshold": threshold_in_force(head.settings, head.state),
            }
        )
        series = (self._model, found["basis"], found["measure"])
        if self._estimate_series and self._estimate_series != series:
            self.metrics.estimate.remove(*self._estimate_series)
        self.metrics.estimate.labels(*series).set(math.nan if accuracy is None else accuracy)
        self._estimate_series = series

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
