"""The one figure for a model's accuracy, and what it rests on."""

from typing import Literal

from bayestream.model.labels import LabelNames, Totals
from bayestream.model.settings import Settings
from bayestream.quality.audit import Audit
from bayestream.quality.live import (
    CHOSEN,
    RECENT,
    UNCHOSEN,
    Quality,
    count_outcomes,
    interval,
    ratio,
)
from bayestream.results import Estimate, Measure

_FEW_DECLINED = 0.1  # as for having no known word


def _measure(settings: Settings, quality: Quality, totals: Totals) -> Measure:
    """Only the answers that were given are judged, and a threshold holds back the doubtful ones."""
    if settings.multi_label:
        return "exact_match"
    _, answered, scored = count_outcomes(quality.latest[-RECENT:])
    declines_many = scored - answered > max(_FEW_DECLINED * scored, len(totals.labels))
    return "precision" if settings.has_threshold or declines_many else "accuracy"


def estimate(
    settings: Settings, quality: Quality, audit: Audit, names: LabelNames, totals: Totals
) -> Estimate:
    measure = _measure(settings, quality, totals)
    accuracy, labels, bounds = audit.accuracy(names)
    if labels and quality.chosen_share:
        return {
            "accuracy": accuracy,
            "interval": bounds,
            "basis": "audit",
            "measure": measure,
            "labels": labels,
        }
    is_chosen = quality.chosen_share > 0.5
    right, labels, _ = count_outcomes(quality.latest[-RECENT:], [CHOSEN if is_chosen else UNCHOSEN])
    basis: Literal["chosen", "stream", "none"] = "stream" if labels else "none"
    return {
        "accuracy": ratio(right, labels),
        "interval": interval(right, labels) if labels and not is_chosen else None,
        "basis": "chosen" if is_chosen else basis,
        "measure": measure,
        "labels": labels,
    }
