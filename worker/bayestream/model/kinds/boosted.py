"""Naive Bayes with a learned correction. docs/kinds.md has the formulas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import msgspec
import numpy as np

from bayestream.arrays import Bools, Floats, Ints, softmax
from bayestream.model.counts.batch import Counts
from bayestream.model.counts.tables import MISSES
from bayestream.model.kinds.base import (
    Evidence,
    Kind,
    Lesson,
    Memory,
    Scores,
)
from bayestream.model.kinds.blend import (
    CORRECTION,
    COVERAGE,
    FIRST_WEIGHTS,
    PRIOR,
    Blend,
    Slopes,
    slopes,
)
from bayestream.model.kinds.repeats import follow_corrections, marks_to_lead
from bayestream.text.feature_keys import ASIDES, FIELDS

_SMOOTHING = 2.0
_BACK_OFF = 4.0  # how many average examples each label borrows, at first
_BACK_OFF_HALVES_AT = 10  # examples in the average label
_EXAMPLES_BEFORE_MISSES = 3  # of a label; earlier, misses only favour whichever came last
_TELLING_AGREEMENT = 0.15  # of the pairs of a feature's examples, beyond chance
_FEW_LABELS = 3  # With these, words that lean only a little, as those of style do, are the signal.
_LONG_TEXT = 64  # features
_MOST_POWER = 20.0
_EXAMPLES_TO_SHOW_COMMON = 500
MISS_DAMPING = 4.0
MISS_UNIT = 1024  # Misses are whole multiples of 1/1024, so they subtract exactly.
_LEAST_MISS = 0.05
_MOST_CORRECTED_FEATURES = 50_000  # A longer text adds counts only, which bounds its cells.
_EXAMPLES_PER_STEP = 32


@dataclass(slots=True)
class BlendedScores(Scores):
    signals: Floats  # signal by slot by text
    lift: Floats  # the part of `log` that follows a correction
    examples: Ints  # slot by text: how many of the label's examples have this very text

    def corrected_part(self) -> dict[str, Floats]:
        """Of the first text, for its evidence."""
        return {"corrected": self.lift[:, 0]} if self.is_corrected[0] or self.lift.any() else {}


def scales(lengths: Floats) -> Floats:
    """Text by view. Each other view has its own, or a long text would drown it."""
    lengths = lengths.copy()
    lengths[:, :FIELDS] = lengths[:, :FIELDS].sum(axis=1, keepdims=True)
    scales: Floats = np.maximum(lengths, 1) ** -0.5
    return scales


class Boosted(Kind):
    rehearses = True
    first_weights: ClassVar[tuple[float, ...]] = FIRST_WEIGHTS

    def __init__(self, counts: Counts, memory: Memory) -> None:
        super().__init__(counts, memory)
        self._blend = msgspec.json.decode(memory.state, type=Blend)
        self._awaiting_step: list[Slopes] = []
        self._awaiting_examples = 0
        self._correctable = counts.texts.sizes[:, :ASIDES].sum(axis=1) <= _MOST_CORRECTED_FEATURES

    @classmethod
    def first_state(cls) -> bytes:
        weights = list(cls.first_weights)
        curvature = np.zeros((len(weights),) * 2).tolist()
        return msgspec.json.encode(Blend(weights, curvature))

    def _borrowed(self) -> float:
        """The part of all examples that each label borrows."""
        documents = self.counts.documents
        examples = max(float(documents.sum()), 1)
        average = examples / max(int(np.count_nonzero(documents)), 1)
        return _BACK_OFF / (1 + average / _BACK_OFF_HALVES_AT) / examples

    def _telling(self, held: Floats, seen: Floats) -> Floats | float:
        """By feature, up to 1: how much more often than by chance its examples share a label."""
        documents = self.counts.documents
        floor = (_FEW_LABELS / max(int(np.count_nonzero(documents)), _FEW_LABELS)) ** 2
        if floor == 1:
            return 1.0
        chance = float(documents @ (documents - 1) / (documents.sum() * (documents.sum() - 1)))
        pairs = seen * (seen - 1)
        agreeing = np.einsum("kf,kf->f", held, held) - seen
        beyond = np.maximum(agreeing - chance * pairs, 0) / (1 - chance)
        telling: Floats = np.minimum((beyond + 1) / (_TELLING_AGREEMENT * pairs + 1), 1)
        return floor + (1 - floor) * telling

    def _shrinking(self, seen: Floats) -> Floats | float:
        """Long texts have so many common words, all saying the same, that those count less."""
        examples = float(self.counts.documents.sum())
        average = float(self.counts.view_totals[:FIELDS].sum()) / (examples + 1)
        if average <= _LONG_TEXT:
            return 1.0
        power = min(2 * (average / _LONG_TEXT - 1), _MOST_POWER)
        shrinking: Floats = np.maximum(1 - seen / (examples + _EXAMPLES_TO_SHOW_COMMON), 0) ** power
        return shrinking

    def _measure(self, features: Ints) -> Floats:
        """Rows of evidence, correction and coverage for each label. Then two rows: whether it is a
        word, and how much less than 1 it adds to a length."""
        counts = self.counts
        by_view = counts.view_totals + 1
        by_view /= np.maximum((by_view * (counts.documents > 0)).sum(axis=1, keepdims=True), 1)
        views = counts.texts.view_of[features]
        by_view = by_view.astype(np.float32)
        shares = by_view.take(views, axis=0).T if counts.order == "F" else by_view.T.take(views, 1)
        seen = counts.seen[features].astype(np.float32)
        borrowed = seen * np.float32(self._borrowed())

        measured = np.empty((3 * len(shares) + 2, len(features)), np.float32, counts.order)
        layers = measured[:-2].reshape(3, len(shares), -1)
        layers[:2] = counts.table.take(features)
        evidence, correction, coverage = layers
        telling = self._telling(evidence, seen)
        np.minimum(evidence, telling, out=coverage)
        correction *= telling / (MISS_UNIT * np.sqrt(seen + MISS_DAMPING))
        evidence += borrowed
        evidence += shares * _SMOOTHING
        shares *= seen + _SMOOTHING
        shares += borrowed
        evidence /= shares
        np.log(evidence, out=evidence)
        measured[-2] = counts.texts.is_word[features]
        evidence *= (weight := telling * self._shrinking(seen))
        # Boilerplate must not dilute the rest.
        measured[-1] = 1 - weight * np.maximum(1 - seen / (float(counts.documents.sum()) + 1), 0)
        return measured

    def _prior(self) -> Floats:
        documents = self.counts.documents
        everything = max(documents.sum() + np.count_nonzero(documents), 1)
        prior: Floats = np.log((documents + 1) / everything)
        return prior

    def _signals(self, span: range) -> tuple[Floats, Bools]:
        """Signal by slot by text, and which texts give the model anything to go by."""
        width, views = len(self.counts.labels), self.counts.texts.views
        sums = self.counts.sum_by_view(span, self._measure, 3 * width + 2)
        measures = sums[:-2].reshape(3, width, len(span), views)
        measures *= scales(self.counts.texts.sizes[span.start : span.stop] - sums[-1])
        signals = np.zeros((len(self._blend.weights), width, len(span)), np.float32)
        for view in range(views):
            signals[view] = measures[0, :, :, view]
        for view in range(min(views, ASIDES)):
            signals[CORRECTION:PRIOR] += measures[1:, :, :, view]
        signals[PRIOR] = self._prior()[:, None]
        return signals, sums[-2].any(axis=1)

    def _follow_corrections(self, log: Floats, examples: Ints, marks: Ints) -> tuple[Floats, Bools]:
        return follow_corrections(log, examples, marks, self._memory.lessons)

    def score(self, span: range) -> BlendedScores:
        signals, has_known_word = self._signals(span)
        log = np.einsum("s,skn->kn", self._blend.weights, signals)
        log[~self._answerable()] = -np.inf
        fingerprints = self.counts.texts.fingerprints[span.start : span.stop]
        examples, marks = self.counts.table.take(fingerprints)
        lift, is_corrected = self._follow_corrections(log, examples, marks)
        has_known_word |= is_corrected
        return BlendedScores(log + lift, has_known_word, is_corrected, signals, lift, examples)

    def _scales_of(self, text: int) -> Floats:
        """By view."""
        span = range(text, text + 1)
        (less,) = self.counts.sum_by_view(span, lambda each: self._measure(each)[-1:], 1)
        by_view: Floats = scales(self.counts.texts.sizes[text] - less)[0]
        return by_view

    def explain(self, text: int, features: Ints, views: Ints) -> Evidence:
        weights = self._blend.weights
        measures = self._measure(features)[:-2] * self._scales_of(text)[views]
        evidence, correction, coverage = measures.reshape(3, len(self.counts.labels), -1)
        is_own = views < ASIDES
        evidence = evidence * np.take(weights, views) + weights[COVERAGE] * coverage * is_own
        correction = weights[CORRECTION] * correction * is_own
        return Evidence(
            weights[PRIOR] * self._prior(),
            evidence + correction,
            {"correction": correction},
            self.score(range(text, text + 1)).corrected_part(),
        )

    def learn(self, span: range, lessons: Sequence[Lesson], scores: Scores | None) -> None:
        if isinstance(scores, BlendedScores):
            self._correct(span, lessons, scores)
            self._awaiting_examples += len(span)
            if self._awaiting_examples >= _EXAMPLES_PER_STEP:
                self._step()
        self._add_marks(span, lessons, 1)
        super().learn(span, lessons, scores)

    def _marks_to_lead(self, held: Ints, lessons: Sequence[Lesson]) -> Ints:
        return marks_to_lead(held, self._pairs(range(len(lessons)), lessons)[1])

    def _add_marks(self, span: range, lessons: Sequence[Lesson], sign: int) -> None:
        places = np.flatnonzero([lesson.trace.mark for lesson in lessons])
        if not len(places):
            return
        marked, texts = [lessons[place] for place in places.tolist()], places + span.start
        if sign > 0:
            held = self.counts.table.take(self.counts.texts.fingerprints[texts])[MISSES]
            for lesson, least in zip(marked, self._marks_to_lead(held, marked), strict=True):
                if lesson.origin.is_news:
                    lesson.trace.mark = max(lesson.trace.mark, int(least))
        which, slots = self._pairs(range(len(marked)), marked)
        marks = sign * np.array([each.trace.mark for each in marked])
        self.counts.add_marks(texts[which], slots, marks[which])

    def _mark(self, lessons: Sequence[Lesson], are_wrong: Bools) -> None:
        for text in np.flatnonzero(are_wrong).tolist():
            if lessons[text].origin.is_news:
                lessons[text].trace.mark = lessons[text].number

    def _add_misses(self, span: range, lessons: Sequence[Lesson], errors: Floats) -> None:
        """`errors` are slot by lesson. Small ones are left out, so few labels are written to."""
        missed, texts = (np.abs(errors) >= _LEAST_MISS).nonzero()
        if len(missed):
            amounts = np.rint(errors[missed, texts] * MISS_UNIT).astype(np.int64)
            self.counts.add_misses(texts + span.start, missed, amounts)
            labels = np.take(self.counts.labels, missed).tolist()
            for text, label, amount in zip(texts.tolist(), labels, amounts.tolist(), strict=True):
                lessons[text].trace.misses[label] = amount

    def _correct(self, span: range, lessons: Sequence[Lesson], scores: BlendedScores) -> None:
        own, columns = slice(-len(span), None), np.arange(len(span))
        _, slots = self._pairs(span, lessons)
        self._mark(lessons, scores.log[:, own].argmax(axis=0) != slots)
        # A label's first example has nothing to be compared with.
        teaches = (self.counts.documents[slots] > 0) & self._correctable[span.start : span.stop]
        probabilities = softmax(scores.log[:, own] - scores.lift[:, own])
        errors = -probabilities
        errors[slots, columns] += 1
        # A repeat looks easy. It must not raise confidence, but may press a correction home.
        fresh = scores.examples[:, own][slots, columns] == 0
        corrects = teaches & [lesson.origin.adds_misses for lesson in lessons]
        corrects &= fresh | (probabilities.argmax(axis=0) != slots)
        documents = self.counts.documents
        if documents.mean() <= _BACK_OFF_HALVES_AT:  # Later, a rare label needs its misses.
            corrects &= documents[slots] >= _EXAMPLES_BEFORE_MISSES
        self._add_misses(span, lessons, errors * corrects)
        fair = fresh & teaches & [lesson.origin.calibrates for lesson in lessons]
        if fair.any():
            self._awaiting_step.append(
                slopes(scores.signals[:, :, own], probabilities, slots, fair)
            )

    def unlearn(self, span: range, lessons: Sequence[Lesson]) -> None:
        super().unlearn(span, lessons)
        self._add_marks(span, lessons, -1)
        misses = [
            (text, self.counts.slot_of[label], -amount)
            for text, lesson in zip(span, lessons, strict=True)
            for label, amount in lesson.trace.misses.items()
        ]
        if misses:
            self.counts.add_misses(*np.array(misses).T)

    def _step(self) -> None:
        if self._awaiting_step:
            self._blend.step(self._awaiting_step)
        self._awaiting_step.clear()
        self._awaiting_examples = 0

    def finish(self) -> Memory:
        self._step()
        return Memory(msgspec.json.encode(self._blend))
