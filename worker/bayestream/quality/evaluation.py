"""Scoring a model on labelled rows: the counts, and the report of docs/reference/commands.md."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayestream.arrays import Bools, Floats, softmax
from bayestream.errors import InvalidInput
from bayestream.model.answers import rank_labels
from bayestream.model.kinds.base import Scores
from bayestream.problems import problem
from bayestream.quality import metrics
from bayestream.quality.live import ratio
from bayestream.results import Headline
from bayestream.text.documents import Labelled

_BINS = 15
_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
MISTAKES = 10
LEAST_PROBABILITY = 1e-15  # Keeps the log loss finite.
_SURE = 0.95
_FALSE_POSITIVE_RATES = (0.001, 0.01)


class Calibration:
    """How often guesses were right, by their confidence."""

    def __init__(self) -> None:
        self._bins = np.zeros((3, _BINS))  # rows, right, confidence

    def add(self, confidence: Floats, right: Bools) -> None:
        bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
        self._bins += [np.bincount(bins, weights, _BINS) for weights in (None, right, confidence)]

    @property
    def error(self) -> float:
        rows, right, confidence = self._bins
        return float(np.abs(right - confidence).sum() / max(rows.sum(), 1))

    def points(self) -> list[dict[str, float]]:
        return [
            {"rows": int(rows), "confidence": confidence / rows, "accuracy": right / rows}
            for rows, right, confidence in self._bins.T.tolist()
            if rows
        ]


class Scoring:
    """What any model is judged by. With sets, a row is right if its whole set is."""

    def __init__(self) -> None:
        self._log_loss = 0.0
        self.are_right: list[Bools] = []  # by row, in pieces
        self._calibration = Calibration()

    def headline(self) -> Headline:
        if not self.are_right:
            raise InvalidInput(problem("no_rows_to_score"))
        right = np.concatenate(self.are_right)
        return {
            "accuracy": float(right.mean()),
            "log_loss": self._log_loss / len(right),
            "calibration_error": self._calibration.error,
        }


class Evaluation(Scoring):
    """Scores the most probable label of every row. It keeps two numbers for each, at most."""

    def __init__(self, threshold: float | None) -> None:
        super().__init__()
        self._threshold = threshold
        self._answered = np.zeros((2, 2))  # in force and at _SURE: rows, right
        self._margins: dict[str, list[Floats]] = {}  # for the first of two labels, by true label
        self._confusion: Counter[tuple[str, str]] = Counter()
        self._covered = np.zeros((2, len(_THRESHOLDS)))  # rows, right
        self._declined: Counter[str] = Counter(no_known_words=0, low_confidence=0)
        self._mistakes: list[tuple[float, str, str, str]] = []
        self._unknown_labels: set[str] = set()

    def add(
        self, rows: Sequence[Labelled], labels: Sequence[str], scores: Scores, thresholds: Floats
    ) -> None:
        if len(labels) < 2 or not np.isfinite(scores.log).any(axis=0).all():
            raise InvalidInput(problem("model_not_ready"))
        by_name = sorted(range(len(labels)), key=labels.__getitem__)  # Ties as in a prediction.
        place = {labels[slot]: index for index, slot in enumerate(by_name)}
        probabilities = softmax(scores.log[by_name])
        given = [str(row.label) for row in rows]
        truth = np.array([place.get(label, -1) for label in given])
        best, confidence = probabilities.argmax(axis=0), probabilities.max(axis=0)
        right = best == truth
        self.are_right.append(right)
        guesses = [labels[by_name[index]] for index in best.tolist()]

        self._confusion.update(zip(given, guesses, strict=True))
        # A label can keep its slot after its last example has gone.
        known = {labels[slot] for slot in np.flatnonzero(np.isfinite(scores.log[:, 0])).tolist()}
        self._unknown_labels.update({*given} - known)
        of_truth = probabilities[truth, np.arange(len(rows))] * (truth >= 0)
        self._log_loss -= float(np.log(np.maximum(of_truth, LEAST_PROBABILITY)).sum())
        self._calibration.add(confidence, right)
        covered = confidence >= np.array(_THRESHOLDS)[:, None]
        self._covered += [covered.sum(axis=1), (covered & right).sum(axis=1)]
        in_force, sure = (
            rank_labels(scores, labels, 1, least).is_answered
            for least in (thresholds, np.full(len(labels), _SURE))
        )
        self._answered += [[each.sum(), (each & right).sum()] for each in (in_force, sure)]
        for name, index in place.items() if len(labels) == 2 else ():
            margins = scores.log[by_name[0]] - scores.log[by_name[1]]
            self._margins.setdefault(name, []).append(margins[truth == index])
        unsure = scores.has_known_word & ~in_force
        self._declined.update(
            no_known_words=int((~scores.has_known_word).sum()), low_confidence=int(unsure.sum())
        )
        wrong = [
            (float(confidence[i]), rows[i].document.shown, given[i], guesses[i])
            for i in np.flatnonzero(~right).tolist()
        ]
        self._mistakes = heapq.nlargest(MISTAKES, self._mistakes + wrong)

    def _separation(self) -> dict[str, Any]:
        """For two labels: the share of each that is caught at a rate of false positives."""
        margins = {name: np.concatenate(parts) for name, parts in self._margins.items()}
        if len(margins) != 2 or not all(map(len, margins.values())):
            return {"auc": None, "caught": None}
        (first, ones), (second, others) = margins.items()
        sides = {first: (ones, others), second: (-others, -ones)}
        return {
            "auc": metrics.auc(ones, others),
            "caught": {
                name: {str(rate): metrics.caught(*side, rate) for rate in _FALSE_POSITIVE_RATES}
                for name, side in sides.items()
            },
        }

    def report(self) -> dict[str, Any]:
        headline = self.headline()
        names = sorted({name for pair in self._confusion for name in pair})
        matrix = np.array([[self._confusion[true, guess] for guess in names] for true in names])
        total = int(matrix.sum())
        return {
            "rows": total,
            **headline,
            **metrics.overall(matrix),
            "labels": dict(zip(names, metrics.by_label(matrix), strict=True)),
            "confusion": {
                name: dict(zip(names, row, strict=True))
                for name, row in zip(names, matrix.tolist(), strict=True)
            },
            "declined": dict(self._declined),
            **{
                name: {"threshold": at, "answered": rows / total, "precision": ratio(right, rows)}
                for name, at, (rows, right) in zip(
                    ("in_force", "at_0.95"),
                    (self._threshold, _SURE),
                    self._answered.tolist(),
                    strict=True,
                )
            },
            **self._separation(),
            "unknown_labels": sorted(self._unknown_labels),
            "coverage": [
                {"threshold": at, "coverage": rows / total, "accuracy": ratio(right, rows)}
                for at, rows, right in zip(_THRESHOLDS, *self._covered.tolist(), strict=True)
            ],
            "reliability": self._calibration.points(),
            "mistakes": [
                {"text": text, "label": label, "predicted": guess, "confidence": confidence}
                for confidence, text, label, guess in self._mistakes
            ],
        }
