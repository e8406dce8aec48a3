"""The one accuracy that `status` leads with: what it rests on, and how old it is."""

from collections.abc import Iterator
from datetime import UTC, datetime

from bayestream.results import Estimate, Status
from bayestream_cli.output import counted, percent

Line = tuple[str, str]  # a heading and its text

_MEASURES = {
    "accuracy": "",
    "precision": " right when it answers",
    "exact_match": " with the whole set right",
}
_UNITS = {"day": 24 * 3600, "hour": 3600, "minute": 60}
_NEAR = 0.05  # of the headline; a trend that is further from it tells another story


def ago(time: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()
    for unit, length in _UNITS.items():
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def _claim(estimate: Estimate) -> str:
    basis, labels = estimate["basis"], estimate["labels"]
    if estimate["accuracy"] is None and basis == "corrections":
        return (
            "not known yet: only mistakes get a label, and the next ones will give an upper bound"
        )
    if estimate["accuracy"] is None:
        return "not known yet: no person has checked an answer under today's labels and thresholds"
    figure = percent(estimate["accuracy"]) + _MEASURES[estimate["measure"]]
    if estimate["interval"]:
        low, high = estimate["interval"]
        figure += f" (likely {percent(low)} to {percent(high)})"
    if basis == "corrections":
        return (
            f"at most {figure}: an upper bound, since only mistakes get a label; "
            f"people corrected {labels:,} of {counted(estimate['answers'] or 0, 'answer')}"
        )
    if basis == "audit":
        return f"{figure}, by a random audit of {counted(labels, 'message')} (the spot checks)"
    if basis == "chosen":
        return (
            f"{figure} on {counted(labels, 'message')} that people chose to label, "
            "so the truth may be far higher"
        )
    tested = counted(labels, "seeded row" if estimate["is_seeded"] else "labelled message")
    return f"{figure} on {tested}, each answered before it was learned"


def estimate_line(estimate: Estimate) -> Line:
    text = _claim(estimate)
    if estimate["accuracy"] is not None and estimate["time"]:
        text += f"; as of {ago(estimate['time'])}"
    return estimate["measure"].replace("_", " "), text


def headline(status: Status) -> Iterator[Line]:
    estimate = status["quality"]["estimate"]
    yield estimate_line(estimate)
    if estimate["is_seeded"]:
        yield "", "No live message has been judged yet, and new ones are often harder."
    elif estimate["basis"] == "corrections" and status["settings"]["keep_text"]:
        review = f"bayestream review -m {status['model']}"
        yield "", f"For the true figure, label the spot checks (audit items) of `{review}`."


def has_fitting_trend(status: Status) -> bool:
    """Hard cases, or labels from before a new threshold, would contradict the headline."""
    quality = status["quality"]
    recent, accuracy = quality["recent_accuracy"], quality["estimate"]["accuracy"]
    if not quality["timeline"] or recent is None or accuracy is None:
        return False
    return (
        quality["timeline"][-1]["is_upper_bound"]
        or abs(recent - accuracy) <= _NEAR
        or any(each["code"] == "accuracy_fell" for each in status["problems"])
    )
