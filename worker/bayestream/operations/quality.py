"""Live quality as `status` reports it."""

from bayestream.engine.scorer import threshold_in_force
from bayestream.quality.audit import Audit
from bayestream.quality.estimate import estimate
from bayestream.quality.live import (
    CHOSEN,
    TREND_STEP,
    Quality,
    interval,
    ratio,
    tally,
)
from bayestream.quality.reliability import EDGES
from bayestream.results import QualityReport, TimelinePoint
from bayestream.store.head import Head
from bayestream.store.moments import iso_time
from bayestream.stream.alerts.answers import unmet_target

_CONFUSIONS = 10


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
    latest = quality.latest
    best_estimate = estimate(head.settings, quality, audit, state.names, state.totals)
    unmet = unmet_target(model, head)
    by_label = (
        audit.by_label(state.names) if best_estimate["basis"] == "audit" else quality.by_label
    )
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
        "estimate": best_estimate,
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
        "unmet_target": unmet["message"] if unmet else None,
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
