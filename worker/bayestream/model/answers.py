"""From scores to answers, or to a reason for declining."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayestream.arrays import Bools, Floats, Ints, sigmoid, softmax
from bayestream.model.kinds.base import Scores
from bayestream.model.labels import NO_LABEL, Label, as_set
from bayestream.results import PredictionJson
from bayestream.text.tags import Named, Tags

NOT_READY = "not_ready"
NO_KNOWN_WORDS = "no_known_words"
LOW_CONFIDENCE = "low_confidence"
DEFAULT_TOP = 5
MOST_LIKELY = 12  # So many labels are enough to tell how sure the model is of a set.


@dataclass(frozen=True)
class Ranking:
    """By text: the slots of the best labels with their probabilities, and whether to answer."""

    slots: Ints
    probabilities: Floats
    choices: Ints  # how many labels the model had; none if it was not ready
    has_known_word: Bools
    is_answered: Bools
    passing: Ints | None = None  # for sets: how many of the slots make the answer
    top: int = 0  # and how many to show at least

    def guesses(self, labels: Sequence[int]) -> list[tuple[Label, Label | None]]:
        """By text: the best label and the answer, each NO_LABEL if there is none.

        `labels` are by slot. If the model was not ready, the answer is None.
        """
        numbers = np.array(labels or [NO_LABEL])[self.slots]
        best: list[Label] = numbers[:, 0].tolist()
        if self.passing is not None:
            rows = zip(numbers.tolist(), self.passing.tolist(), strict=True)
            best = [as_set(row[:count]) for row, count in rows]
        columns = (self.choices, self.has_known_word, self.is_answered)
        guesses: list[tuple[Label, Label | None]] = []
        for label, choices, is_known, is_answered in zip(
            best, *(column.tolist() for column in columns), strict=True
        ):
            if choices:
                answer = label if is_answered else NO_LABEL
                guesses.append((label if is_known else NO_LABEL, answer))
            else:
                guesses.append((NO_LABEL, None))
        return guesses


def _by_name(names: Sequence[str]) -> Ints:
    """So that ties go to the first."""
    return np.array(sorted(range(len(names)), key=names.__getitem__))


def passing_labels(scores: Scores, thresholds: Floats) -> Bools:
    """Slot by text, for sets. The text of a correction gets its own, whatever the thresholds."""
    least = np.where(scores.is_corrected, 0.5, thresholds[:, None])
    passes: Bools = (sigmoid(scores.log) >= least) & np.isfinite(scores.log)
    return passes


def rank_sets(scores: Scores, names: Sequence[str], top: int, thresholds: Floats) -> Ranking:
    """The labels that pass come first."""
    by_name = _by_name(names)
    log = scores.log[by_name].T
    choices = np.isfinite(log).sum(axis=1)
    passes = passing_labels(scores, thresholds)[by_name].T
    passing = passes.sum(axis=1)
    most = max(top, passing.max(initial=0)) if top else None
    best = np.lexsort([-log, ~passes])[:, :most]
    return Ranking(
        slots=by_name[best],
        probabilities=sigmoid(np.take_along_axis(log, best, axis=1)),
        choices=choices,
        has_known_word=scores.has_known_word,
        is_answered=scores.has_known_word & (choices > 0),
        passing=passing,
        top=top,
    )


def rank_labels(scores: Scores, names: Sequence[str], top: int, thresholds: Floats) -> Ranking:
    """`thresholds` are by slot. The text of a correction is answered whatever they are."""
    if not names:
        texts = len(scores.has_known_word)
        return Ranking(
            slots=np.zeros((texts, 1), np.int64),
            probabilities=np.zeros((texts, 1)),
            choices=np.zeros(texts, np.int64),
            has_known_word=scores.has_known_word,  # All are false, as there are no labels.
            is_answered=scores.has_known_word,
        )
    by_name = _by_name(names)
    log = scores.log[by_name]
    choices = np.isfinite(log).sum(axis=0)
    if np.count_nonzero(choices) < len(choices):
        log[:, choices == 0] = 0
    best = log.argmax(axis=0)[:, None] if top == 1 else (-log.T).argsort(kind="stable")
    best = best[:, : top or None]
    slots = by_name[best]
    probabilities = softmax(log).T[np.arange(len(best))[:, None], best]
    is_sure = (probabilities[:, 0] >= thresholds[slots[:, 0]]) | scores.is_corrected
    return Ranking(
        slots=slots,
        probabilities=probabilities,
        choices=choices,
        has_known_word=scores.has_known_word,
        is_answered=is_sure & scores.has_known_word & (choices > 0),
    )


def declined(reason: str) -> PredictionJson:
    return {"id": None, "label": None, "confidence": None, "probabilities": {}, "reason": reason}


def make_answers(ranking: Ranking, names: Sequence[str]) -> list[PredictionJson]:
    best_names = np.array(names or [""], object)[ranking.slots].tolist()
    probabilities = ranking.probabilities.tolist()
    columns = (ranking.choices, ranking.has_known_word, ranking.is_answered)
    answers = []
    for best, shares, choices, has_known_word, is_answered in zip(
        best_names,
        map(dict, map(zip, best_names, probabilities)),
        *[column.tolist() for column in columns],
        strict=True,
    ):
        if not (choices and has_known_word):
            answers.append(declined(NO_KNOWN_WORDS if choices else NOT_READY))
            continue
        if choices < len(best):  # The rest cannot be answered, and may share a name.
            shares = dict(zip(best[:choices], probabilities[len(answers)], strict=False))
        answer: PredictionJson = {
            "id": None,
            "label": best[0],
            "confidence": shares[best[0]],
            "probabilities": shares,
        }
        if not is_answered:
            answer["label"] = None
            answer["reason"] = LOW_CONFIDENCE
        answers.append(answer)
    if ranking.passing is not None:
        for answer, count in zip(answers, ranking.passing.tolist(), strict=True):
            _as_set(answer, count, ranking.top)
    return answers


def _as_set(answer: PredictionJson, passing: int, top: int) -> None:
    shares = answer["probabilities"]
    answer["labels"] = list(shares)[:passing]
    while top and len(shares) > max(top, passing):
        shares.popitem()
    if not passing:
        answer["label"] = None


def best_of(answer: PredictionJson) -> Named | None:
    """What it would say if it never declined; None if it has nothing to go by."""
    if "labels" in answer and answer["probabilities"]:
        return Tags(answer["labels"])
    return next(iter(answer["probabilities"]), None)


def margin(answer: PredictionJson) -> float:
    """Between the best label and the next or, in a set, between yes and no where that is least."""
    shares = answer["probabilities"].values()
    if "labels" in answer:
        return min((abs(2 * share - 1) for share in shares), default=0)
    best, second, *_ = (*shares, 0, 0)
    return best - second


def sureness(answer: PredictionJson) -> float:
    """The probability that this is right: for a set, in every label that it lists."""
    if "labels" not in answer or not answer["probabilities"]:
        return answer["confidence"] or 0
    shares = answer["probabilities"].items()
    return math.prod(share if name in answer["labels"] else 1 - share for name, share in shares)
