"""Naive Bayes with a learned correction. docs/design.md has the formulas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayestream.model.arrays import Bools, Floats, Ints, softmax
from bayestream.model.blend import SIGNALS, Blend
from bayestream.model.features import tokens_and_pairs
from bayestream.model.kind import Evidence, Kind, Lesson, Scores
from bayestream.model.texts import FINGERPRINT, PAIRS, TOKENS
from bayestream.model.workspace import Workspace

_SMOOTHING = 2.0
_MISS_DAMPING = 4.0
_MISS_UNIT = 1024  # Misses are whole multiples of 1/1024, so they subtract exactly.
_LEAST_MISS = 0.05
_SETTLED_LABEL = 3  # examples
_MOST_CORRECTED_FEATURES = 50_000  # A longer text adds counts only, which bounds its rows.
_EXAMPLES_PER_STEP = 32


@dataclass(slots=True)
class _BlendedScores(Scores):
    signals: Floats  # signal by slot by text
    learned_before: Floats  # slot by text: not zero if the label has this very text


class Boosted(Kind):
    layers = 2
    read = staticmethod(tokens_and_pairs)

    def __init__(self, space: Workspace, blend: Blend) -> None:
        super().__init__(space)
        self._blend = blend
        self._awaiting_step: list[tuple[Floats, Floats, Ints]] = []
        self._awaiting_examples = 0
        lengths = space.texts.sizes[:, TOKENS] + space.texts.sizes[:, PAIRS]
        self._scale = np.maximum(lengths, 1) ** -0.5
        self._correctable = lengths <= _MOST_CORRECTED_FEATURES

    def _measure(self, features: Ints) -> Floats:
        """Rows of evidence, correction and coverage for each label, then one for known words."""
        space = self.space
        shares = space.view_totals + 1
        shares *= _SMOOTHING / (shares * (space.documents > 0)).sum(axis=1, keepdims=True)
        counts, misses = space.table.take(features)
        seen = space.seen[features]

        measured = np.empty((3 * len(counts) + 1, len(features)))
        evidence, correction, coverage = measured[:-1].reshape(3, len(counts), -1)
        np.divide(counts, shares.T.take(space.texts.view_of[features], axis=1), out=evidence)
        evidence += 1
        evidence *= _SMOOTHING / (seen + _SMOOTHING)
        np.log(evidence, out=evidence)
        np.multiply(misses, 1 / (_MISS_UNIT * np.sqrt(seen + _MISS_DAMPING)), out=correction)
        np.minimum(counts, 1, out=coverage)
        np.multiply(seen, space.texts.is_word[features], out=measured[-1])
        return measured

    def _prior(self) -> Floats:
        documents = self.space.documents
        prior: Floats = np.log((documents + 1) / (documents.sum() + np.count_nonzero(documents)))
        return prior

    def score(self, span: range) -> Scores:
        width = len(self.space.labels)
        sums = self.space.sum_by_view(span, self._measure, 3 * width + 1)
        measures = sums[:-1].reshape(3, width, len(span), self.space.texts.views)
        signals = np.empty((SIGNALS, width, len(span)))
        signals[0], signals[1] = measures[0, :, :, TOKENS], measures[0, :, :, PAIRS]
        np.add(measures[1:, :, :, TOKENS], measures[1:, :, :, PAIRS], out=signals[2:4])
        signals[:4] *= self._scale[span.start : span.stop]
        signals[4] = self._prior()[:, None]
        log = np.einsum("s,skn->kn", self._blend.weights, signals)
        log[self.space.documents == 0] = -np.inf
        return _BlendedScores(log, sums[-1, :, TOKENS] > 0, signals, measures[2, :, :, FINGERPRINT])

    def explain(self, text: int, features: Ints) -> Evidence:
        weights = self._blend.weights
        measures = self._measure(features)[:-1] * self._scale[text]
        evidence, correction, coverage = measures.reshape(3, len(self.space.labels), -1)
        evidence = evidence * np.take(weights, self.space.texts.view_of[features])
        evidence += weights[3] * coverage
        correction = weights[2] * correction
        return Evidence(
            weights[4] * self._prior(), evidence + correction, {"correction": correction}
        )

    def learn(
        self, span: range, lessons: Sequence[Lesson], scores: Scores | None, rehearsal: bool
    ) -> None:
        slots = self.slots(lessons)
        documents = self.space.documents[slots]
        usable = (documents >= _SETTLED_LABEL) & self._correctable[span.start : span.stop]
        if not rehearsal:
            shares = ((documents + 1) / (self.space.documents.sum() + 2)).tolist()
            labels = [lesson.label for lesson in lessons]
            usable[list(map(self._blend.continues_run, labels, shares))] = False
        if isinstance(scores, _BlendedScores):
            self._correct(span, lessons, slots, scores, usable)
        self.space.count(span, slots)

    def _correct(
        self,
        span: range,
        lessons: Sequence[Lesson],
        slots: Ints,
        scores: _BlendedScores,
        usable: Bools,
    ) -> None:
        own = slice(-len(span), None)
        columns = np.arange(len(span))
        probabilities = softmax(scores.log[:, own])
        errors = -probabilities
        errors[slots, columns] += 1
        # A repeat looks easy. It must not raise confidence, but may press a correction home.
        fresh = usable & (scores.learned_before[:, own][slots, columns] == 0)
        wrong = usable & (probabilities.argmax(axis=0) != slots)
        missed, texts = ((np.abs(errors) >= _LEAST_MISS) & (fresh | wrong)).nonzero()
        if len(missed):
            amounts = np.rint(errors[missed, texts] * _MISS_UNIT)
            self.space.add_misses(texts + span.start, missed, amounts)
            labels = self.space.labels
            for text, slot, amount in np.array([texts, missed, amounts], np.int64).T.tolist():
                lessons[text].misses[labels[slot]] = amount

        self._awaiting_step.append(
            (scores.signals[:, :, own][:, :, fresh], probabilities[:, fresh], slots[fresh])
        )
        self._awaiting_examples += len(span)
        if self._awaiting_examples >= _EXAMPLES_PER_STEP:
            self.finish()

    def unlearn(self, span: range, lessons: Sequence[Lesson]) -> None:
        super().unlearn(span, lessons)
        misses = [
            (text, self.space.slot_of[label], -amount)
            for text, lesson in zip(span, lessons, strict=True)
            for label, amount in lesson.misses.items()
        ]
        if misses:
            texts, slots, amounts = np.array(misses).T
            self.space.add_misses(texts, slots, amounts.astype(np.float64))

    def finish(self) -> None:
        if self._awaiting_step:
            parts = zip(*self._awaiting_step, strict=True)
            signals, probabilities, slots = (np.concatenate(part, axis=-1) for part in parts)
            if len(slots):
                self._blend.step(signals, probabilities, slots)
        self._awaiting_step.clear()
        self._awaiting_examples = 0
