"""Each kind for sets of labels: one against the rest. docs/reference/kinds.md has the formulas.

A score is the log of the odds that a text has that label. The rest is the totals less the label.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from bayestream.arrays import Bools, Floats, Ints, sigmoid
from bayestream.model.counts.sets import SetCounts
from bayestream.model.kinds import weighing
from bayestream.model.kinds.base import Evidence, Kind, Lesson, Scores
from bayestream.model.kinds.blend import (
    CORRECTION,
    OFFSET,
    PRIOR,
    STRONGEST,
    yes_no_slopes,
)
from bayestream.model.kinds.boosted import (
    MISS_DAMPING,
    MISS_UNIT,
    BlendedScores,
    Boosted,
    are_correctable,
    scales,
)
from bayestream.model.kinds.classic import Classic
from bayestream.model.kinds.repeats import follow_set_corrections, marks_to_lead_sets
from bayestream.model.kinds.semantic import Semantic
from bayestream.model.labels import Label, as_set, members
from bayestream.text.feature_keys import ASIDES
from bayestream.text.texts import Texts

_SMOOTHING = 1.5
_MOST_TELLING = 3.0  # A feature's misses count by its evidence, up to this.
_UNSURE = 0.1  # A text that the model misses by more keeps the labels that it is taught.
_SHARPNESS = 15.0
_TINY = 1e-30


class _OfSets(Kind):
    counts_type = SetCounts
    counts: SetCounts

    def _answerable(self) -> Bools:
        answerable = super()._answerable().copy()
        answerable[0] = False
        return answerable

    def is_ready(self) -> bool:
        answerable = np.count_nonzero(self._answerable())
        return bool(answerable >= 2 or (answerable and self.counts.examples >= 2))

    def _has(self, labels: Sequence[Label]) -> Bools:
        """Slot by set."""
        slot_of = self.counts.slot_of
        has = np.zeros((len(slot_of), len(labels)), np.bool_)
        for column, label in enumerate(labels):
            has[[slot_of[each] for each in members(label) if each in slot_of], column] = True
        return has

    def _chances(self, probabilities: Floats, has: Bools) -> Floats:
        chances: Floats = np.where(has, probabilities, 1 - probabilities).prod(axis=0)
        return chances

    def probabilities_of(self, log: Floats, labels: Sequence[Label]) -> Floats:
        return self._chances(sigmoid(log), self._has(labels))

    def _held(self, features: Ints, precision: DTypeLike) -> tuple[Floats, Floats, Floats]:
        """Slot by feature: the label's count, the count of the rest, and the label's misses."""
        counts = self.counts
        own, misses = counts.held(features, precision)
        share = (counts.asked() / max(counts.examples, 1)).astype(precision)
        rest = np.multiply(share[:, None], own[0], order=counts.order)
        rest -= own
        return own, np.maximum(rest, 0, out=rest), misses

    def learn(self, texts: Texts, lessons: Sequence[Lesson], scores: Scores | None) -> None:
        super().learn(texts, lessons, scores)
        self.counts.note_asked((lesson.trace.asked for lesson in lessons), 1)

    def unlearn(self, texts: Texts, lessons: Sequence[Lesson]) -> None:
        super().unlearn(texts, lessons)
        self.counts.note_asked((lesson.trace.asked for lesson in lessons), -1)


class ClassicSets(_OfSets, Classic):
    def _prior(self) -> Floats:
        documents = self.counts.documents
        # With no rest at all the textbook is infinitely sure, which JSON cannot say.
        odds = documents / np.maximum(self.counts.asked() - documents, 0.5)
        return np.log(odds, out=np.full(len(odds), -np.inf), where=self._answerable())

    def _log_likelihoods(self, features: Ints) -> Floats:
        """Here the ratios of the label's to the rest's."""
        counts, alpha = self.counts, self._alpha
        own, rest, _ = self._held(features, np.float64)
        words = counts.view_totals.sum(axis=0)
        others = np.maximum(words[0] * counts.asked() / counts.examples - words, 0)
        smoothing = alpha * max(counts.vocabulary, 1)
        measured = np.ones((len(words) + 1, len(features)), order=counts.order)
        measured[:-1] = np.log(own + alpha) - np.log(rest + alpha)
        measured[:-1] += (np.log(others + smoothing) - np.log(words + smoothing))[:, None]
        return measured

    def explain(self, text: Texts, features: Ints, views: Ints, weights: Floats) -> Evidence:
        return Evidence(self._prior(), self._log_likelihoods(features)[:-1], {})


class BoostedSets(_OfSets, Boosted):
    blends_each_feature = False
    first_weights = (0.25, 0.15, 0.2, 0.3, 0.05, 0.05, 1.5, 0.0, 1.0, 0.0, 1.5, -2.0)

    def _shares(self) -> Floats:
        shares: Floats = (self.counts.documents + 0.5) / (self.counts.asked() + 1)
        return shares

    def _prior(self) -> Floats:
        shares = self._shares()
        prior: Floats = np.log(shares / (1 - shares))
        return prior

    def _information(self, log: Floats) -> Floats:
        return weighing.information(sigmoid(log), self._shares())

    def _measure(self, features: Ints) -> Floats:
        """As for one label, with each feature's strength in place of the coverage."""
        counts = self.counts
        shares = self._shares()[:, None]
        own, rest, misses = self._held(features, np.float32)
        measured = np.empty((3 * len(shares) + 2, len(features)), np.float32, counts.order)
        evidence, correction, strength = measured[:-2].reshape(3, len(shares), -1)
        measured[-2] = counts.features.is_any_word[features]
        measured[-1] = own[0] / (counts.examples + 1)
        np.divide(misses, MISS_UNIT * np.sqrt(own + rest + MISS_DAMPING), out=correction)
        rest /= (1 - shares).astype(np.float32)
        np.log((own / shares.astype(np.float32) + _SMOOTHING) / (rest + _SMOOTHING), out=evidence)
        correction *= np.minimum(np.abs(evidence), _MOST_TELLING)
        np.square(np.square(np.maximum(evidence, 0)), out=strength)
        strength *= own / np.maximum(counts.documents, 1).astype(np.float32)[:, None]
        return measured

    def _signals(self, texts: Texts) -> tuple[Floats, Bools]:
        width, views = len(self.counts.labels), texts.views
        sums = self.counts.sum_by_view(texts, self._measure, 3 * width + 2)
        measures = sums[:-2].reshape(3, width, len(texts), views)
        measures[:2] *= scales(texts.weighed_sizes() - sums[-1])
        evidence, correction, strength = measures
        signals = np.zeros((len(self._blend.weights), width, len(texts)), np.float32)
        signals[:views] = evidence.transpose(2, 0, 1)
        signals[CORRECTION] = correction[:, :, :ASIDES].sum(axis=2)
        # The root of a sum of fourth powers is a soft maximum.
        signals[STRONGEST] = np.sqrt(np.sqrt(strength[:, :, :ASIDES].sum(axis=2)))
        signals[PRIOR] = self._prior()[:, None]
        signals[OFFSET] = 1
        return signals, sums[-2].any(axis=1)

    def explain(self, text: Texts, features: Ints, views: Ints, weights: Floats) -> Evidence:
        blend = self._blend.weights
        is_own = views < ASIDES
        measures = self._measure(features)[:-2] * weights
        evidence, correction, strength = measures.reshape(3, len(self.counts.labels), -1)
        scale = self._scales_of(text)[views]
        scores = self.score_in_full(text)
        correction = blend[CORRECTION] * correction * scale * is_own
        strength = strength * is_own / np.maximum(strength @ is_own, _TINY)[:, None]
        strength *= blend[STRONGEST] * scores.signals[STRONGEST]
        return Evidence(
            prior=blend[PRIOR] * self._prior() + blend[OFFSET],
            contributions=evidence * scale * np.take(blend, views) + correction + strength,
            details={"correction": correction},
            wholes=scores.corrected_part(),
        )

    def _follow_corrections(self, log: Floats, examples: Ints, marks: Ints) -> tuple[Floats, Bools]:
        return follow_set_corrections(log, examples, marks, self._memory.lessons)

    def _given(self, lessons: Sequence[Lesson]) -> Bools:
        """Slot by lesson."""
        texts, slots = self._pairs(lessons)
        given = np.zeros((len(self.counts.labels), len(lessons)), np.bool_)
        given[slots, texts] = True
        return given

    def _marks_to_lead(self, held: Ints, lessons: Sequence[Lesson]) -> Ints:
        return marks_to_lead_sets(held, self._given(lessons), self._memory.lessons)

    def _correct(self, texts: Texts, lessons: Sequence[Lesson], scores: BlendedScores) -> None:
        counts = self.counts
        own = slice(-len(texts), None)  # The scores may start with those of questions.
        given = self._given(lessons)
        self._mark(lessons, np.abs(given - sigmoid(scores.log[:, own]))[1:].max(axis=0) > _UNSURE)
        # A label's first example has nothing to be compared with.
        teaches = (counts.documents > 0)[:, None] & are_correctable(texts)
        teaches &= counts.first_numbers[:, None] <= [lesson.trace.asked for lesson in lessons]
        teaches[0] = False
        probabilities = sigmoid(scores.log[:, own] - scores.lift[:, own])
        errors = given - probabilities
        # A repeat looks easy. It must not raise confidence, but may press a correction home.
        fresh = scores.examples[0, own] == 0
        corrects = teaches & [lesson.origin.adds_misses for lesson in lessons]
        self._add_misses(texts, lessons, errors * (corrects & (fresh | (np.abs(errors) > 0.5))))
        fair = teaches & (fresh & [lesson.origin.calibrates for lesson in lessons])
        if fair.any():
            signals = scores.signals[:, :, own]
            expected = self._given_a_label(probabilities, lessons)
            self._awaiting_step.append(yes_no_slopes(signals, expected, given - expected, fair))


class SemanticSets(Semantic, BoostedSets):
    first_weights = (0.1, 0.1, 0.1, 0.2, 0.03, 0.03, 1.2, 0.0, 1.0, 1.2, 1.0, -2.0)

    def _alone(self, label: int) -> Label:
        return as_set([label])

    def _sharpness(self) -> float:
        return _SHARPNESS
