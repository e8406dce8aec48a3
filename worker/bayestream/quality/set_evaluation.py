"""Scoring a multi-label model on labelled rows."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayestream.arrays import Floats, sigmoid
from bayestream.errors import InvalidInput
from bayestream.model.answers import passing_labels
from bayestream.model.kinds.base import Scores
from bayestream.problems import problem
from bayestream.quality.evaluation import LEAST_PROBABILITY, MISTAKES, Scoring
from bayestream.quality.live import ratio
from bayestream.quality.reliability import LEAST_COUNTED
from bayestream.text.documents import Labelled
from bayestream.text.tags import names_in

_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9, 0.95)


def _measures(true: int, guessed: int, both: int) -> dict[str, float | None]:
    return {
        "precision": ratio(both, guessed),
        "recall": ratio(both, true),
        "f1": ratio(2 * both, true + guessed),
    }


class SetEvaluation(Scoring):
    """Scores the sets that the model gives at its thresholds. A declined row has an empty one."""

    def __init__(self, threshold: float | None) -> None:
        super().__init__()
        self._threshold = threshold
        self._true, self._guessed, self._both = Counter[str](), Counter[str](), Counter[str]()
        self._covered = np.zeros((2, len(_THRESHOLDS)), np.int64)  # guessed, right
        self._declined = 0
        self._mistakes: list[tuple[float, str, list[str], list[str]]] = []
        self._known: set[str] = set()

    def add(
        self, rows: Sequence[Labelled], labels: Sequence[str], scores: Scores, thresholds: Floats
    ) -> None:
        is_known = np.isfinite(scores.log).all(axis=1)
        if not is_known.any():
            raise InvalidInput(problem("model_not_ready.sets"))
        names, sets = np.array(labels, object)[is_known], [names_in(row.label) for row in rows]
        truth = np.array([[name in each for each in sets] for name in names])
        probabilities = sigmoid(scores.log[is_known])
        given = passing_labels(scores, thresholds)[is_known] & scores.has_known_word
        guesses = [sorted(names[column]) for column in given.T]
        unknown = np.array(list(map(len, sets))) - truth.sum(axis=0)
        self.are_right.append(right := (given == truth).all(axis=0) & (unknown == 0))
        self._known.update(names)
        for true, guessed in zip(sets, guesses, strict=True):
            self._true.update(true)
            self._guessed.update(guessed)
            self._both.update({*true} & {*guessed})
        of_truth = np.maximum(np.where(truth, probabilities, 1 - probabilities), LEAST_PROBABILITY)
        self._log_loss -= float(np.log(of_truth).sum() + unknown.sum() * np.log(LEAST_PROBABILITY))
        likely = (probabilities >= LEAST_COUNTED) & scores.has_known_word
        self._calibration.add(probabilities[likely], truth[likely])
        covered = probabilities[likely] >= np.array(_THRESHOLDS)[:, None]
        self._covered += [covered.sum(axis=1), (covered & truth[likely]).sum(axis=1)]
        self._declined += int((~scores.has_known_word).sum())
        wrong = [
            (float(1 - of_truth[:, i].min()), rows[i].document.shown, [*sets[i]], guesses[i])
            for i in np.flatnonzero(~right).tolist()
        ]
        self._mistakes = heapq.nlargest(MISTAKES, self._mistakes + wrong)

    def report(self) -> dict[str, Any]:
        headline, counts = self.headline(), (self._true, self._guessed, self._both)
        labels = {
            name: {"rows": self._true[name], **_measures(*(each[name] for each in counts))}
            for name in sorted(self._true | self._guessed)
        }
        micro = _measures(*(each.total() for each in counts))
        return {
            "rows": sum(map(len, self.are_right)),
            "micro_f1": micro.pop("f1"),
            "macro_f1": ratio(sum(each["f1"] or 0 for each in labels.values()), len(labels)),
            "exact_match": headline["accuracy"],
            **micro,
            "log_loss": headline["log_loss"],
            "calibration_error": headline["calibration_error"],
            "threshold": self._threshold,
            "labels": labels,
            "declined": {"no_known_words": self._declined},
            "unknown_labels": sorted(self._true.keys() - self._known),
            "coverage": [
                {"threshold": at, **_measures(self._true.total(), guessed, right)}
                for at, guessed, right in zip(_THRESHOLDS, *self._covered.tolist(), strict=True)
            ],
            "reliability": self._calibration.points(),
            "mistakes": [
                {"text": text, "label": label, "predicted": guess, "confidence": confidence}
                for confidence, text, label, guess in self._mistakes
            ],
        }
