"""Live quality as `status` reports it."""

from typing import Any

from bayestream.engine.scorer import threshold_in_force
from bayestream.model.labels import LabelNames
from bayestream.quality.answer_log import AnswerLog, read_marks
from bayestream.quality.audit import Audit
from bayestream.quality.estimate import FEWEST_FAIR, has_only_corrections
from bayestream.quality.live import (
    CHOSEN,
    RECENT,
    TREND_STEP,
    Quality,
    count_outcomes,
    interval,
    ratio,
)
from bayestream.quality.reliability import EDGES, Reliability
from bayestream.quality.traffic import Period, Traffic
from bayestream.results import QualityReport, TimelinePoint
from bayestream.store.head import Head
from bayestream.store.order_keys import iso_time
from bayestream.stream.alerts.accuracy import best_estimate, can_use_earlier_labels
from bayestream.stream.alerts.answers import unmet_target

_CONFUSIONS = 10


def _timeline(quality: Quality) -> list[TimelinePoint]:
    points: list[TimelinePoint] = []
    end, size = len(quality.latest), quality.recorded % TREND_STEP or TREND_STEP
    times = list(quality.times)
    while end > 0:
        outcomes = quality.latest[max(end - size, 0) : end]
        right, answered, scored = count_outcomes(outcomes)
        points.append(
            {
                "time": iso_time(times.pop()) if times else None,
                "accuracy": ratio(right, answered),
                "interval": interval(right, answered),
                "chosen": 2 * count_outcomes(outcomes, [CHOSEN]).scored > scored,
                "is_upper_bound": False,
            }
        )
        end, size = end - size, TREND_STEP
    return points[::-1]


def _uncorrected_timeline(traffic: Traffic) -> list[TimelinePoint]:
    points: list[TimelinePoint] = []
    step = Period()
    for period in reversed(traffic.settled()):
        if (step := step + period).answered >= TREND_STEP:
            points.append(
                {
                    "time": None,
                    "accuracy": step.uncorrected / step.answered,
                    "interval": interval(step.uncorrected, step.answered),
                    "chosen": False,
                    "is_upper_bound": True,
                }
            )
            step = Period()
    return points[::-1]


def _by_label(
    counts: dict[int, list[int]], names: LabelNames, has_shares: bool
) -> dict[str, dict[str, float | None]]:
    named = sorted((names.name_of(label) or "", row) for label, row in counts.items())
    return {
        name: {
            "precision": ratio(both, guessed) if has_shares else None,
            "recall": ratio(both, true) if has_shares else None,
            "labelled": true,
        }
        for name, (true, guessed, both) in named
    }


def _micro_f1(counts: dict[int, list[int]]) -> float | None:
    true, guessed, both = (sum(row[n] for row in counts.values()) for n in range(3))
    return ratio(2 * both, true + guessed)


def _confusions(quality: Quality, names: LabelNames) -> list[dict[str, Any]]:
    named = [
        (names.name_of(true), names.name_of(guess), n) for true, guess, n in quality.confusions
    ]
    return [
        {"label": true, "predicted": guess, "count": count}
        for true, guess, count in named
        if true and guess
    ][:_CONFUSIONS]


def _thresholds(reliability: Reliability) -> list[dict[str, float]]:
    columns = (EDGES, *reliability.above(), reliability.answered_above())
    return [
        {"threshold": at, "answered": answered, "precision": good / some, "labels": round(some)}
        for at, some, good, answered in zip(*(each.tolist() for each in columns), strict=True)
        if some
    ]


def _answered(head: Head, log: AnswerLog, reliability: Reliability) -> float | None:
    """By the latest answers or, with few of those, by the labels."""
    if len(log.marks) >= FEWEST_FAIR:
        _, are_answered = read_marks(log.marks[-RECENT:])
        return float(are_answered.mean())
    _, answered, scored = count_outcomes(head.state.figures.quality.current[-RECENT:])
    if scored >= FEWEST_FAIR or not can_use_earlier_labels(head):
        return ratio(answered, scored)
    threshold = threshold_in_force(head.settings, head.state)
    return 0.0 if threshold is None else reliability.answered(threshold)


def quality_report(model: str, head: Head, audit: Audit, log: AnswerLog) -> QualityReport:
    settings, state = head.settings, head.state
    quality = state.figures.quality
    best = best_estimate(head, audit)
    are_corrections = has_only_corrections(state.figures)
    shows_labels = best["basis"] != "corrections"  # Corrections would make each label look wrong.
    by_label = audit.by_label(state.names) if best["basis"] == "audit" else quality.by_label
    reliability = state.figures.trusted_reliability(settings.target_precision)
    unmet = unmet_target(model, head)
    ends = range(len(quality.latest), 0, -TREND_STEP)[::-1]
    steps = (quality.latest[max(end - TREND_STEP, 0) : end] for end in ends)
    return {
        "scored": quality.scored,
        "accuracy": ratio(quality.right, quality.scored - quality.declined),
        "recent_accuracy": quality.recent_accuracy,
        "declined": ratio(quality.declined, quality.scored),
        "chosen": quality.chosen_share,
        "estimate": best,
        "answered": _answered(head, log, reliability),
        "micro_f1": _micro_f1(by_label) if settings.multi_label and shows_labels else None,
        "trend": [count_outcomes(step).accuracy for step in steps],
        "timeline": _uncorrected_timeline(state.figures.traffic)
        if are_corrections
        else _timeline(quality),
        "labels": _by_label(by_label, state.names, shows_labels),
        "confusions": _confusions(quality, state.names),
        "threshold": threshold_in_force(settings, state),
        "threshold_basis": "machines" if reliability is state.figures.agreement else "people",
        "unmet_target": unmet["message"] if unmet else None,
        "thresholds": _thresholds(reliability),
    }
