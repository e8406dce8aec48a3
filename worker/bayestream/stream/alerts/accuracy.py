"""The accuracy that `status`, the page and the metrics lead with. Nothing is scored."""

from bayestream.engine.scorer import threshold_in_force
from bayestream.quality.audit import Audit
from bayestream.quality.estimate import FEWEST_FAIR, Figure, at_threshold, estimate
from bayestream.quality.live import RECENT, count_outcomes
from bayestream.results import Estimate, Measure
from bayestream.store.head import Head
from bayestream.store.order_keys import iso_time, millisecond_of

_FEW_DECLINED = 0.1  # as for having no known word


def _measure(head: Head) -> Measure:
    """Only the answers that were given are judged, and a threshold holds back the doubtful ones."""
    if head.settings.multi_label:
        return "exact_match"
    _, answered, scored = count_outcomes(head.state.figures.quality.current[-RECENT:])
    declines_many = scored - answered > max(_FEW_DECLINED * scored, len(head.state.totals.labels))
    return "precision" if head.settings.has_threshold or declines_many else "accuracy"


def can_use_earlier_labels(head: Head) -> bool:
    """After the figures have started afresh. The reliability shows one threshold for all labels."""
    has_one_threshold = not (head.settings.multi_label or head.settings.label_confidence)
    return bool(head.state.figures.quality.since) and has_one_threshold


def _figure(head: Head, audit: Audit) -> Figure:
    settings, figures = head.settings, head.state.figures
    found = estimate(figures, audit, head.state.names)
    is_enough = found.basis == "audit" or (found.answers or found.labels) >= FEWEST_FAIR
    if is_enough or not can_use_earlier_labels(head):
        return found
    if (threshold := threshold_in_force(settings, head.state)) is None:
        return found
    return at_threshold(figures, figures.trusted_reliability(settings.target_precision), threshold)


def best_estimate(head: Head, audit: Audit) -> Estimate:
    found = _figure(head, audit)
    millisecond = millisecond_of(found.order_key) if found.order_key else found.millisecond
    return {
        "accuracy": found.accuracy,
        "interval": found.interval,
        "basis": found.basis,
        "measure": _measure(head),
        "labels": found.labels,
        "answers": found.answers,
        "is_seeded": found.is_seeded,
        "time": iso_time(millisecond) if millisecond else None,
    }
