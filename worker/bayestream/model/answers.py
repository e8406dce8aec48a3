"""From scores to answers, or to a reason for declining."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayestream.model.arrays import softmax
from bayestream.model.kind import Scores

NOT_READY = "not_ready"
NO_KNOWN_WORDS = "no_known_words"
LOW_CONFIDENCE = "low_confidence"
DEFAULT_TOP = 5

# A prediction as the JSON object of docs/messages.md. A dict, since the worker makes so many.
Answer = dict[str, Any]


def _rank(scores: Scores, labels: Sequence[str], top: int) -> tuple[Any, Any, Any]:
    """Each text's best labels, their probabilities, and how many labels the model had."""
    by_name = sorted(range(len(labels)), key=labels.__getitem__)  # Ties go to the first name.
    log = scores.log[by_name]
    choices = np.isfinite(log).sum(axis=0)
    log[:, choices == 0] = 0
    probabilities = softmax(log).T
    best = log.argmax(axis=0)[:, None] if top == 1 else (-log.T).argsort(kind="stable")[:, :top]
    names = np.array([labels[slot] for slot in by_name], object)
    return names[best], probabilities[np.arange(len(best))[:, None], best], choices


def _declined(reason: str) -> Answer:
    return {"id": None, "label": None, "confidence": None, "probabilities": {}, "reason": reason}


def make_answers(
    scores: Scores, labels: Sequence[str], top: int, min_confidence: float
) -> list[Answer]:
    if not labels or not len(scores.has_known_word):
        return [_declined(NOT_READY) for _ in scores.has_known_word]
    top = min(top or len(labels), len(labels))
    ranked = (array.tolist() for array in (*_rank(scores, labels, top), scores.has_known_word))
    answers = []
    for names, probabilities, choices, has_known_word in zip(*ranked, strict=True):
        if not (choices and has_known_word):
            answers.append(_declined(NO_KNOWN_WORDS if choices else NOT_READY))
            continue
        if choices < top:
            del names[choices:]
        answer = {
            "id": None,
            "label": names[0],
            "confidence": probabilities[0],
            "probabilities": dict(zip(names, probabilities, strict=False)),
        }
        if probabilities[0] < min_confidence:
            answer.update(label=None, reason=LOW_CONFIDENCE)
        answers.append(answer)
    return answers


def make_guesses(scores: Scores, labels: Sequence[str], min_confidence: float) -> list[str | None]:
    """Only each answer's label: empty if it was declined, None if the model was not ready."""
    if not len(scores.has_known_word):
        return []
    names, probabilities, choices = _rank(scores, labels, 1)
    guesses = names[:, 0]
    guesses[(probabilities[:, 0] < min_confidence) | ~scores.has_known_word] = ""
    guesses[choices == 0] = None
    return list(guesses)
