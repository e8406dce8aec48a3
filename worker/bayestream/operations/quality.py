"""Live quality as `status` reports it."""

from bayestream.engine.scorer import threshold_in_force
from bayestream.quality.audit import Audit
from bayestream.quality.live import (
    CHOSEN,
    RECENT,
    TREND_STEP,
    UNCHOSEN,
    Quality,
    interval,
    ratio,
    tally,
)
from bayestream.quality.reliability import EDGES
from bayestream.results import Estimate, Measure, QualityReport, TimelinePoint
from bayestream.store.head import Head
from bayestream.store.moments import iso_time
from bayestream.stream.alerts import unmet_target

_CONFUSIONS = 10
_FEW_DECLINED = 0.1  # as for having no known word


def _measure(head: Head) -> Measure:
    """Only the answers that were given are judged, and a threshold holds back the doubtful ones."""
    if (settings := head.settings).multi_label:
        return "exact_match"
    _, answered, scored = tally(head.state.quality.latest[-RECENT:])
    declines_many = scored - answered > max(_FEW_DECLINED * scored, len(head.state.totals.labels))
    return "precision" if settings.has_threshold or declines_many else "accuracy"


def _estimate(head: Head, audit: Audit) -> Estimate:
    quality, measure = head.state.quality, _measure(head)
    accuracy, labels, bounds = audit.accuracy(head.state.names)
    if labels and quality.chosen_share:
        return {
            "accuracy": accuracy,
            "interval": bounds,
            "basis": "audit",
            "measure": measure,
            "labels": labels,
        }
    is_chosen = quality.chosen_share > 0.5
    right, labels, _ = tally(quality.latest[-RECENT:], [CHOSEN if is_chosen else UNCHOSEN])
    return {
        "accuracy": ratio(right, labels),
        "interval": interval(right, labels) if labels and not is_chosen else None,
        "basis": "chosen" if is_chosen else "stream" if labels else "none",
        "measure": measure,
        "labels": labels,
    }


def _timeline(quality: Quality) -> list[TimelinePoint]:
    points: list[TimelinePoint] = []
    end, size = len(quality.latest), quality.recorded % TREND_STEP or TREND_STEP
    times = list(quality.times)
    while end > 0:
        outcomes = quality.latest[max(end - size, 0) : end]
        right, answered, scored = tally(outcomes)
        points.append(
            {
                "time": iso_time(times.pop()) if times else None,
                "accuracy": ratio(right, answered),
                "interval": interval(right, answered),
                "chosen": 2 * tally(outcomes, [CHOSEN])[2] > scored,
            }
        )
        end, size = end - size, TREND_STEP
    return points[::-1]


def quality_report(model: str, head: Head, audit: Audit) -> QualityReport:
    state, quality, name_of = head.state, head.state.quality, head.state.names.name_of
    estimate, latest = _estimate(head, audit), quality.latest
    by_label = audit.by_label(state.names) if estimate["basis"] == "audit" else quality.by_label
    reliability = state.trusted_reliability(head.settings.target_precision)
    by_edge = (EDGES, *reliability.above(), reliability.answered_above())
    true, guessed, both = (sum(row[n] for row in by_label.values()) for n in range(3))
    ends = range(len(latest), 0, -TREND_STEP)[::-1]
    confusions = [(name_of(true), name_of(guess), n) for true, guess, n in quality.confusions]
    return {
        "scored": quality.scored,
        "accuracy": ratio(quality.right, quality.scored - quality.declined),
        "recent_accuracy": quality.recent_accuracy,
        "declined": ratio(quality.declined, quality.scored),
        "chosen": quality.chosen_share,
        "estimate": estimate,
        "micro_f1": ratio(2 * both, true + guessed) if head.settings.multi_label else None,
        "trend": [ratio(*tally(latest[max(end - TREND_STEP, 0) : end])[:2]) for end in ends],
        "timeline": _timeline(quality),
        "labels": {
            name: {"precision": ratio(both, guessed), "recall": ratio(both, true), "labelled": true}
            for name, (true, guessed, both) in sorted(
                (name_of(label) or "", row) for label, row in by_label.items()
            )
        },
        "confusions": [
            {"label": true, "predicted": guess, "count": count}
            for true, guess, count in confusions
            if true and guess
        ][:_CONFUSIONS],
        "threshold": threshold_in_force(head.settings, state),
        "threshold_basis": "machines" if reliability is state.agreement else "people",
        "unmet_target": unmet_target(model, head),
        "thresholds": [
            {
                "threshold": at,
                "answered": answered,
                "precision": good / some,
                "labels": round(some),
            }
            for at, some, good, answered in zip(*(each.tolist() for each in by_edge), strict=True)
            if some
        ],
    }
