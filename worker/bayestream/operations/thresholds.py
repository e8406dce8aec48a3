"""What each threshold would answer and get right, with the model as it is now."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from bayestream.arrays import Bools
from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.held_out import held_out_answers
from bayestream.engine.requests import AnswerOptions
from bayestream.engine.snapshot import read_audit
from bayestream.model.answers import NOT_READY
from bayestream.model.spellings import folded
from bayestream.operations.examples import require_texts
from bayestream.operations.messages import question
from bayestream.quality.live import ratio
from bayestream.results import PredictionJson, ThresholdReport
from bayestream.store.redis import predictions
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore

_THRESHOLDS = np.arange(100) / 100
_MOST_LABELS, _MOST_SCANNED, _FEWEST_FAIR = 500, 5000, 20
_MOST_MESSAGES, _FEWEST_MESSAGES = 500, 50

Guess = tuple[str | None, float]  # the best label, if there is one, and its probability


def _guess(answer: PredictionJson) -> Guess:
    return answer["label"], answer["confidence"] or 0


def _latest_labelled(store: RedisStore) -> tuple[list[str], bool]:
    """With whether they are fair. People choose the hard cases to label, but not an audit's."""
    audited = store.retrying(lambda: read_audit(store, store.current())).draws
    fair, chosen = list[str](), list[str]()
    for key, example, names in islice(scan(store, newest_first=True), _MOST_SCANNED):
        came_late = any(each.score and each.score[2] for each in example.history)
        is_chosen = came_late or history.was_corrected(example.history)
        if history.own_label(example, names) and names.current(example.label):
            (chosen if is_chosen and key not in audited else fair).append(key)
        if len(fair) == _MOST_LABELS:
            break
    is_fair = len(fair) >= _FEWEST_FAIR or not chosen
    return (fair if is_fair else fair + chosen)[:_MOST_LABELS], is_fair


def _traffic(store: RedisStore) -> list[Guess]:
    """Of the latest kept predictions. One that has been learned since keeps its first answer."""
    head = store.known()
    recent = list(predictions.recent(store, _MOST_MESSAGES))
    if len(recent) < _FEWEST_MESSAGES:
        return []
    requests = [question(each.answer) for each in recent if not each.label]
    results = run_all(store, requests, AnswerOptions(1, 0))
    return [_guess(each.answer) for each in results if each.answer] + [
        (head.state.names.name_of(each.answer.best), each.answer.confidence or 0)
        for each in recent
        if each.label
    ]


def _answered(guesses: Sequence[Guess], own: Mapping[str, float]) -> Bools:
    """Threshold by guess. A label with a threshold of its own keeps to that."""
    answered = np.zeros((len(_THRESHOLDS), len(guesses)), np.bool_)
    for column, (label, confidence) in enumerate(guesses):
        if label is not None:
            answered[:, column] = confidence >= own.get(folded(label), _THRESHOLDS)
    return answered


def thresholds(store: RedisStore) -> ThresholdReport:
    head = require_texts(store.existing(), "try thresholds on its examples")
    ids, is_fair = _latest_labelled(store)
    judged = [
        (store.known().state.names.name_of(label), _guess(answer))
        for label, answer in held_out_answers(store, ids, 0).values()
        if answer.get("reason") != NOT_READY
    ]
    own = {folded(label): least for label, least in head.settings.label_confidence.items()}
    answered = _answered([guess for _, guess in judged], own)
    right = answered & np.array([label == guess[0] for label, guess in judged], np.bool_)
    traffic = _traffic(store)
    shares = (_answered(traffic, own) if traffic else answered).sum(axis=1) / (
        len(traffic or judged) or 1
    )
    columns = (_THRESHOLDS, shares, answered.sum(axis=1), right.sum(axis=1))
    return {
        "labels": len(judged),
        "messages": len(traffic),
        "is_fair": is_fair,
        "thresholds": [
            {"threshold": at, "answered": share, "precision": ratio(good, some), "labels": some}
            for at, share, some, good in zip(*(each.tolist() for each in columns), strict=True)
            if judged
        ],
    }
