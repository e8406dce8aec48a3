"""The one figure for a model's accuracy, what it rests on, and how old it is."""

from typing import NamedTuple

from bayestream.model.labels import LabelNames
from bayestream.quality.audit import Audit
from bayestream.quality.figures import LiveFigures
from bayestream.quality.live import (
    CHOSEN,
    RECENT,
    SEEDED,
    UNCHOSEN,
    count_outcomes,
    interval,
    only,
    ratio,
)
from bayestream.quality.reliability import Reliability, edge_at
from bayestream.results import Basis, Interval

_FEWEST_LATE = 5  # labels, from which anything is concluded
FEWEST_FAIR = 20
_FEWEST_ANSWERS = 50  # to show that nearly all of them get a label
_FEW_CONFIRMED, _NEXT_TO_NONE = 0.25, 0.1


class Figure(NamedTuple):
    basis: Basis
    accuracy: float | None = None
    interval: Interval | None = None
    labels: int = 0
    answers: int | None = None  # under corrections alone: how many those labels are about
    millisecond: int | None = None  # of the latest label
    order_key: str = ""  # in place of that, of the audit's latest message
    is_seeded: bool = False


def _by_labels(figures: LiveFigures, basis: Basis, groups: list[str]) -> Figure:
    quality = figures.quality
    right, labels, _ = count_outcomes(only(quality.current, groups)[-RECENT:])
    return Figure(
        basis=basis if labels or basis == "chosen" else "none",
        accuracy=ratio(right, labels),
        interval=interval(right, labels) if labels and basis != "chosen" else None,
        labels=labels,
        millisecond=quality.last_judged(groups) if labels else None,
    )


def _rests_on_late_labels(figures: LiveFigures) -> bool:
    """A file's rows say little of the traffic, so they count only until that has been judged."""
    live = only(figures.quality.latest, [UNCHOSEN, CHOSEN])[-RECENT:]
    late = len(only(live, [CHOSEN]))
    if late < _FEWEST_LATE:
        return figures.quality.chosen_share > 0.5
    return late > len(live) / 2 or not only(live[-_FEWEST_LATE:], [UNCHOSEN])


def has_only_corrections(figures: LiveFigures) -> bool:
    """Whether nearly all the late labels are corrections."""
    if (recent := figures.traffic.recent()).labelled >= _FEWEST_LATE:
        are_few = recent.confirmed <= _FEW_CONFIRMED * recent.labelled
        return are_few and figures.bias_ratio() <= _FEW_CONFIRMED
    # The answers have not been counted: the model was just upgraded, imported or changed.
    right, answered, _ = count_outcomes(only(figures.quality.latest, [CHOSEN])[-RECENT:])
    return answered >= _FEWEST_LATE and right <= _NEXT_TO_NONE * answered


def _by_late_labels(figures: LiveFigures) -> Figure:
    recent = figures.traffic.recent()
    if recent.is_nearly_all_labelled and recent.answered >= _FEWEST_ANSWERS:
        return Figure(
            basis="stream",
            accuracy=recent.confirmed / recent.labelled,
            interval=interval(recent.confirmed, recent.labelled),
            labels=recent.labelled,
            millisecond=figures.quality.last_judged([CHOSEN]),
        )
    if not has_only_corrections(figures):
        return _by_labels(figures, "chosen", [CHOSEN])
    return Figure(
        basis="corrections",
        accuracy=ratio(recent.uncorrected, recent.answered),
        labels=recent.corrected,
        answers=recent.answered,
        millisecond=figures.quality.last_judged([CHOSEN]),
    )


def _without_audit(figures: LiveFigures) -> Figure:
    if _rests_on_late_labels(figures):
        return _by_late_labels(figures)
    outcomes = figures.quality.latest
    if figures.bias_with_texts.is_extreme and only(outcomes[-1:], [UNCHOSEN]):
        return _by_labels(figures, "chosen", [UNCHOSEN])
    if len(only(outcomes, [UNCHOSEN])) >= FEWEST_FAIR or not only(outcomes, [SEEDED]):
        return _by_labels(figures, "stream", [UNCHOSEN])
    return _by_labels(figures, "stream", [SEEDED, UNCHOSEN])._replace(is_seeded=True)


def estimate(figures: LiveFigures, audit: Audit, names: LabelNames) -> Figure:
    other = _without_audit(figures)
    audited = audit.accuracy(names)
    if not (audited and (figures.quality.chosen_share or _rests_on_late_labels(figures))):
        return other
    if other.basis == "corrections":
        # Old draws know nothing of a change that the corrections already show.
        is_outdated = other.accuracy is not None and other.accuracy < audited.interval[0]
        if is_outdated or not audit.is_reviewed(names):
            return other
    return Figure(
        basis="audit",
        accuracy=audited.accuracy,
        interval=audited.interval,
        labels=audited.labels,
        order_key=audited.order_key,
    )


def at_threshold(figures: LiveFigures, reliability: Reliability, threshold: float) -> Figure:
    """What earlier labels say of a threshold that has had few of its own."""
    edge = edge_at(threshold)
    labels, right = (float(each[edge]) for each in reliability.above())
    if round(labels) < 1:
        return Figure("none")
    fair = [UNCHOSEN, CHOSEN] if figures.bias_ratio() == 1 else [UNCHOSEN]
    return Figure(
        basis="stream",
        accuracy=right / labels,
        interval=interval(right, labels),
        labels=round(labels),
        millisecond=figures.quality.last_judged([SEEDED, *fair]),
        is_seeded=not only(figures.quality.latest, fair),
    )
