"""Scoring a model on labelled rows: the tally, and the report of docs/cli.md."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayestream.errors import InvalidInput
from bayestream.model import metrics
from bayestream.model.arrays import softmax
from bayestream.model.kind import Scores
from bayestream.model.schedule import start_kind
from bayestream.model.scratch import Labelled, Row, Scratch, in_batches
from bayestream.model.settings import Settings

_BINS = 15
_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_MISTAKES = 10
_LEAST_PROBABILITY = 1e-15  # Keeps the log loss finite.


class Evaluation:
    """Scores the most probable label of every row, in memory that does not grow with the rows."""

    def __init__(self, min_confidence: float = 0.0) -> None:
        self._min_confidence = min_confidence
        self._confusion: Counter[tuple[str, str]] = Counter()
        self._log_loss = 0.0
        self._bins = np.zeros((3, _BINS))  # rows, right, confidence
        self._covered = np.zeros((2, len(_THRESHOLDS)))  # rows, right
        self._declined: Counter[str] = Counter(no_known_words=0, low_confidence=0)
        self._mistakes: list[tuple[float, str, str, str]] = []
        self._unknown_labels: set[str] = set()

    def add(self, rows: Sequence[Labelled], labels: Sequence[str], scores: Scores) -> None:
        if len(labels) < 2 or not np.isfinite(scores.log).any(axis=0).all():
            raise InvalidInput("the model is not ready: it needs examples of at least two labels")
        by_name = sorted(range(len(labels)), key=labels.__getitem__)  # Ties as in a prediction.
        place = {labels[slot]: index for index, slot in enumerate(by_name)}
        probabilities = softmax(scores.log[by_name])
        truth = np.array([place.get(row.label, -1) for row in rows])
        best, confidence = probabilities.argmax(axis=0), probabilities.max(axis=0)
        right = best == truth
        guesses = [labels[by_name[index]] for index in best.tolist()]

        self._confusion.update(zip([row.label for row in rows], guesses, strict=True))
        # A label can keep its slot after its last example has gone.
        known = {labels[slot] for slot in np.flatnonzero(np.isfinite(scores.log[:, 0])).tolist()}
        self._unknown_labels.update(row.label for row in rows if row.label not in known)
        of_truth = probabilities[truth, np.arange(len(rows))] * (truth >= 0)
        self._log_loss -= float(np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).sum())
        bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
        self._bins += [np.bincount(bins, weights, _BINS) for weights in (None, right, confidence)]
        covered = confidence >= np.array(_THRESHOLDS)[:, None]
        self._covered += [covered.sum(axis=1), (covered & right).sum(axis=1)]
        unsure = scores.has_known_word & (confidence < self._min_confidence)
        self._declined.update(
            no_known_words=int((~scores.has_known_word).sum()), low_confidence=int(unsure.sum())
        )
        wrong = [
            (float(confidence[i]), rows[i].text, rows[i].label, guesses[i])
            for i in np.flatnonzero(~right).tolist()
        ]
        self._mistakes = heapq.nlargest(_MISTAKES, self._mistakes + wrong)

    def headline(self) -> dict[str, float]:
        rows, right, confidence = self._bins
        if not rows.sum():
            raise InvalidInput("there are no rows to score: use a larger file or holdout")
        return {
            "accuracy": float(right.sum() / rows.sum()),
            "log_loss": self._log_loss / float(rows.sum()),
            "calibration_error": float(np.abs(right - confidence).sum() / rows.sum()),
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
            "unknown_labels": sorted(self._unknown_labels),
            "coverage": [
                {"threshold": at, "coverage": rows / total, "accuracy": metrics.ratio(right, rows)}
                for at, rows, right in zip(_THRESHOLDS, *self._covered.tolist(), strict=True)
            ],
            "reliability": [
                {"rows": int(rows), "confidence": confidence / rows, "accuracy": right / rows}
                for rows, right, confidence in self._bins.T.tolist()
                if rows
            ],
            "mistakes": [
                {"text": text, "label": label, "predicted": guess, "confidence": confidence}
                for confidence, text, label, guess in self._mistakes
            ],
        }


def try_settings(
    variants: Sequence[Settings], train: Sequence[Row], test: Sequence[Row]
) -> list[Evaluation]:
    """The variants may differ only in alpha, so that one set of counts serves them all."""
    model = Scratch(variants[0], train)
    evaluations = [Evaluation(settings.min_confidence) for settings in variants]
    if len({row.label for row in train}) < 2:
        raise InvalidInput("the rows to learn from need at least two labels")
    for batch in in_batches(test):
        space = model.counts_for([row.text for row in batch])
        for settings, evaluation in zip(variants, evaluations, strict=True):
            scores = start_kind(settings, model.blend, space).score(range(len(batch)))
            evaluation.add(batch, space.labels, scores)
    return evaluations
