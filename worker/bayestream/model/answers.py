"""From scores to answers, or to a reason for declining."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayestream.arrays import Bools, Floats, Ints, softmax
from bayestream.model.kinds.base import Scores
from bayestream.results import PredictionJson

NOT_READY = "not_ready"
NO_KNOWN_WORDS = "no_known_words"
LOW_CONFIDENCE = "low_confidence"
DEFAULT_TOP = 5


@dataclass(frozen=True)
class Ranking:
    """By text: the slots of the best labels with their probabilities, and whether to answer."""

    slots: Ints
    probabilities: Floats
    choices: Ints  # how many labels the model had; none if it was not ready
    has_known_word: Bools
    is_answered: Bools


def rank_labels(scores: Scores, names: Sequence[str], top: int, thresholds: Floats) -> Ranking:
    """`thresholds` are by slot. The text of a correction is answered whatever they are."""
    if not names:
        none, never = np.zeros((len(scores.has_known_word), 1), np.int64), scores.has_known_word
        return Ranking(none, none * 0.0, none[:, 0], never, never)
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__))  # Ties go to the first.
    log = scores.log[by_name]
    choices = np.isfinite(log).sum(axis=0)
    log[:, choices == 0] = 0
    best = log.argmax(axis=0)[:, None] if top == 1 else (-log.T).argsort(kind="stable")
    best = best[:, : top or None]
    slots, probabilities = by_name[best], softmax(log).T[np.arange(len(best))[:, None], best]
    is_sure = (probabilities[:, 0] >= thresholds[slots[:, 0]]) | scores.is_corrected
    is_answered = is_sure & scores.has_known_word & (choices > 0)
    return Ranking(slots, probabilities, choices, scores.has_known_word, is_answered)


def _declined(reason: str) -> PredictionJson:
    return {"id": None, "label": None, "confidence": None, "probabilities": {}, "reason": reason}


def make_answers(ranking: Ranking, names: Sequence[str]) -> list[PredictionJson]:
    columns = (
        np.array(names or [""], object)[ranking.slots],
        ranking.probabilities,
        ranking.choices,
        ranking.has_known_word,
        ranking.is_answered,
    )
    answers = []
    for best, probabilities, choices, has_known_word, is_answered in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        if not (choices and has_known_word):
            answers.append(_declined(NO_KNOWN_WORDS if choices else NOT_READY))
            continue
        del best[choices:]
        answer: PredictionJson = {
            "id": None,
            "label": best[0],
            "confidence": probabilities[0],
            "probabilities": dict(zip(best, probabilities, strict=False)),
        }
        if not is_answered:
            answer["label"], answer["reason"] = None, LOW_CONFIDENCE
        answers.append(answer)
    return answers
