"""Problems of a model's answers: a fall in accuracy, suspect bursts, and an unmet target."""

from bayestream.problems import problem
from bayestream.quality.audit import Audit
from bayestream.quality.estimate import has_only_corrections
from bayestream.quality.falls import clear_fall
from bayestream.quality.reliability import Reliability, labels_to_show
from bayestream.results import Problem
from bayestream.store.head import Head
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts.accuracy import best_estimate
from bayestream.stream.alerts.bursts import burst_problems

_NEXT_TO_NOTHING = 0.1  # of the messages
_ENOUGH_TO_BLAME_LABELS = 500


def answer_problems(store: RedisStore, head: Head, audit: Audit) -> list[Problem]:
    found = [
        accuracy_fell(head),
        *burst_problems(store, head.state),
        _chosen_labels(head, audit),
        unmet_target(store.name, head) or _unproven_target(store.name, head),
    ]
    return [each for each in found if each]


def accuracy_fell(head: Head) -> Problem | None:
    figures = head.state.figures
    if not (fall := clear_fall(figures.quality, figures.traffic)):
        return None
    before, now, labels, answers = fall
    if answers is None:
        return problem("accuracy_fell", before=before, now=now, labels=labels)
    return problem("accuracy_fell.corrections", before=before, now=now, answers=answers)


def _chosen_labels(head: Head, audit: Audit) -> Problem | None:
    found = best_estimate(head, audit)
    return problem("chosen_labels") if found["basis"] == "chosen" and found["labels"] else None


def _hears_only_of_mistakes(head: Head) -> bool:
    """And has too few spot checks to make up for that."""
    figures = head.state.figures
    return not figures.audited and has_only_corrections(figures)


def _unproven_target(model: str, head: Head) -> Problem | None:
    target = head.settings.target_precision
    if target and _hears_only_of_mistakes(head):
        return problem("unproven_target", model=model, target=target)
    return None


def unmet_target(model: str, head: Head) -> Problem | None:
    """Why a target precision answers little or nothing, and what could be had."""
    if not (target := head.settings.target_precision):
        return None
    reliability = head.state.figures.trusted_reliability(target)
    threshold = reliability.threshold(target)
    answered = 0 if threshold is None else reliability.answered(threshold)
    if answered >= _NEXT_TO_NOTHING:
        return None
    whole = "the labels that apply" if head.settings.multi_label else "the messages"
    effect = f"answers only {answered:.0%} of {whole}" if answered else "declines to answer"
    cause = _why_unmet(model, head, reliability, effect)
    if not (best := reliability.attainable(target, _NEXT_TO_NOTHING)):
        return problem("unmet_target.none_attainable", cause=cause)
    return problem(
        "unmet_target",
        model=model,
        cause=cause,
        best=best.precision,
        answered=best.answered,
        whole=whole,
    )


def _why_unmet(model: str, head: Head, reliability: Reliability, effect: str) -> Problem:
    target, labels = head.settings.target_precision, reliability.above()[0][0]
    if _hears_only_of_mistakes(head) or head.state.figures.bias_with_texts.is_extreme:
        return problem("only_corrections", model=model, target=target, effect=effect)
    if labels < _ENOUGH_TO_BLAME_LABELS:
        needed = labels_to_show(target)
        return problem(
            "too_few_labels", target=target, effect=effect, needed=needed, labels=round(labels)
        )
    code = "machine_disagrees" if reliability is head.state.figures.agreement else "labels_disagree"
    return problem(code, model=model, target=target, effect=effect)
