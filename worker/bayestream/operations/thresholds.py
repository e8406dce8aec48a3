"""What each threshold would answer and get right, with the model as it is now."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from bayestream.arrays import Ints
from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.held_out import held_out_answers
from bayestream.engine.requests import question
from bayestream.engine.snapshot import head_and_audit
from bayestream.model.answers import NOT_READY
from bayestream.model.spellings import folded
from bayestream.operations.examples import require_texts
from bayestream.quality.bounded import BoundedReliability
from bayestream.quality.live import ratio
from bayestream.quality.reliability import edge_at
from bayestream.results import PredictionJson, ThresholdReport
from bayestream.store.redis import predictions
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore
from bayestream.text.tags import names_in

_THRESHOLDS = np.arange(100) / 100
_MOST_LABELS, _MOST_SCANNED, _FEWEST_FAIR = 500, 5000, 20
_MOST_MESSAGES, _FEWEST_MESSAGES = 500, 50

Guesses = dict[str, float]  # for one message: the labels that a threshold might let through


def _guesses(answer: PredictionJson) -> Guesses:
    return dict(islice(answer["probabilities"].items(), None if "labels" in answer else 1))


def _latest_labelled(store: RedisStore) -> tuple[list[str], bool]:
    """With whether they are fair. People choose the hard cases to label, but not an audit's."""
    _, audit = head_and_audit(store)
    fair, chosen = list[str](), list[str]()
    for key, example, names in islice(scan(store, newest_first=True), _MOST_SCANNED):
        came_late = any(each.score and each.score[2] for each in example.history)
        is_chosen = came_late or history.was_corrected(example.history)
        if history.true_label(example, names) and names.current(example.label):
            (chosen if is_chosen and key not in audit.draws else fair).append(key)
        if len(fair) == _MOST_LABELS:
            break
    is_fair = len(fair) >= _FEWEST_FAIR or not chosen
    return (fair if is_fair else fair + chosen)[:_MOST_LABELS], is_fair


def _traffic(store: RedisStore) -> list[Guesses]:
    """Of the latest kept predictions. One that has been learned since keeps its first answer."""
    names = store.known().state.names
    recent = list(predictions.recent(store, _MOST_MESSAGES))
    if len(recent) < _FEWEST_MESSAGES:
        return []
    requests = [question(each.as_it_came) for each in recent if not each.label]
    found = [_guesses(each.answer) for each in run_all(store, requests) if each.answer]
    for answer in (each.as_it_came for each in recent if each.label):
        best = names.name_of(answer.best)
        if best:
            first = next(iter(names_in(best)), "")
            found.append({first: answer.confidence or 0})
        else:
            found.append({})
    return found


def _passing(messages: Sequence[Guesses], own: Mapping[str, float]) -> Ints:
    """Threshold by message: how many labels pass. One with a threshold of its own keeps to that."""
    passing = np.zeros((len(_THRESHOLDS), len(messages)), np.int64)
    for column, guesses in enumerate(messages):
        for label, share in guesses.items():
            passing[:, column] += share >= own.get(folded(label), _THRESHOLDS)
    return passing


def _by_reliability(reliability: BoundedReliability) -> ThresholdReport:
    """Corrections are learned against the examples before them, which then look worse than they
    are when they are held out. So this is what a target would go by."""
    labels, right = (each.tolist() for each in reliability.above())
    answered = reliability.answered_above().tolist()
    edges = {at: edge_at(at) for at in _THRESHOLDS.tolist()}
    return {
        "labels": round(labels[0]),
        "messages": 0,
        "is_fair": True,
        "thresholds": [
            {
                "threshold": at,
                "answered": answered[edge],
                "precision": ratio(right[edge], labels[edge]),
                "recall": answered[edge] * (ratio(right[edge], labels[edge]) or 0),
                "labels": round(labels[edge]),
            }
            for at, edge in edges.items()
            if labels[0]
        ],
    }


def thresholds(store: RedisStore) -> ThresholdReport:
    head = require_texts(store.existing(), "try thresholds on its examples")
    reliability = head.state.figures.trusted_reliability(head.settings.target_precision)
    if isinstance(reliability, BoundedReliability) and not head.settings.label_confidence:
        return _by_reliability(reliability)
    ids, is_fair = _latest_labelled(store)
    judged = [
        (names_in(store.known().state.names.name_of(label) or ""), _guesses(answer))
        for label, answer in held_out_answers(store, ids, 0).values()
        if answer.get("reason") != NOT_READY
    ]
    own = {folded(label): least for label, least in head.settings.label_confidence.items()}
    given = _passing([guesses for _, guesses in judged], own)
    right = _passing([{n: p for n, p in each.items() if n in true} for true, each in judged], own)
    traffic, wanted = _traffic(store), sum(len(true) for true, _ in judged)
    answered = (_passing(traffic, own) if traffic else given) > 0
    shares = answered.sum(axis=1) / (len(traffic or judged) or 1)
    columns = (_THRESHOLDS, shares, given.sum(axis=1), right.sum(axis=1))
    return {
        "labels": len(judged),
        "messages": len(traffic),
        "is_fair": is_fair,
        "thresholds": [
            {
                "threshold": at,
                "answered": share,
                "precision": ratio(good, some),
                "recall": ratio(good, wanted),
                "labels": some,
            }
            for at, share, some, good in zip(*(each.tolist() for each in columns), strict=True)
            if judged
        ],
    }
