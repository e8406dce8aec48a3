"""Naive Bayes with a learned correction. docs/reference/kinds.md has the formulas."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import msgspec
import numpy as np

from bayestream.arrays import Bools, Floats, Ints, softmax
from bayestream.model.counts.batch import Counts
from bayestream.model.counts.tables import MISSES
from bayestream.model.kinds import weighing
from bayestream.model.kinds.base import Evidence, Kind, Lesson, Memory, Scores
from bayestream.model.kinds.blend import (
    CORRECTION,
    COVERAGE,
    FIRST_WEIGHTS,
    PRIOR,
    Blend,
    Slopes,
    least_weights,
    slopes,
)
from bayestream.model.kinds.insistence import insistence
from bayestream.model.kinds.recency import Recency, RecentLabels
from bayestream.model.kinds.repeats import follow_corrections, marks_to_lead
from bayestream.model.kinds.weighing import Weighing
from bayestream.text.feature_keys import ASIDES, ECHOES, FIELDS
from bayestream.text.texts import Rivals, Texts

_SMOOTHING = 2.0
_BACK_OFF = 4.0  # how many average examples each label borrows, at first
_BACK_OFF_HALVES_AT = 10  # examples in the average label
_EXAMPLES_BEFORE_MISSES = 3  # of a label; earlier, misses only favour whichever came last
_TELLING_AGREEMENT = 0.15  # of the pairs of a feature's examples, beyond chance
_FEW_LABELS = 3  # With these, words that lean only a little, as those of style do, are the signal.
_LONG_TEXT = 64  # features
_LEAST_NOISE = 0.03  # in the information of a passage
_MOST_POWER = 20.0
_EXAMPLES_TO_SHOW_COMMON = 500
MISS_DAMPING = 4.0
MISS_UNIT = 1024  # Misses are whole multiples of 1/1024, so they subtract exactly.
_LEAST_MISS = 0.05
_MOST_CORRECTED_FEATURES = 50_000  # A longer text adds counts only, which bounds its cells.
_EXAMPLES_PER_STEP = 32
_FEW_OCCURRENCES = 500


@dataclass(slots=True)
class BlendedScores(Scores):
    signals: Floats  # signal by slot by text
    lift: Floats  # the part of `log` that follows a correction
    examples: Ints  # slot by text: how many of the label's examples have this very text
    information: Floats  # by rival passage: how much it says by itself

    def corrected_part(self) -> dict[str, Floats]:
        """Of the first text, for its evidence."""
        return {"corrected": self.lift[:, 0]} if self.is_corrected[0] or self.lift.any() else {}


def scales(lengths: Floats) -> Floats:
    """Text by view. Each other view has its own, or a long text would drown it."""
    lengths = lengths.copy()
    lengths[:, :FIELDS] = lengths[:, :FIELDS].sum(axis=1, keepdims=True)
    scales: Floats = np.maximum(lengths, 1) ** -0.5
    return scales


def are_correctable(texts: Texts) -> Bools:
    are_short: Bools = texts.sizes[:, :ASIDES].sum(axis=1) <= _MOST_CORRECTED_FEATURES
    return are_short


class _State(Blend):
    recent: RecentLabels = msgspec.field(default_factory=RecentLabels)


class Boosted(Kind):
    rehearses = True
    first_weights: ClassVar[tuple[float, ...]] = FIRST_WEIGHTS
    blends_each_feature: ClassVar[bool] = True  # Every signal but the prior is a sum over them.

    def __init__(self, counts: Counts, memory: Memory) -> None:
        super().__init__(counts, memory)
        self._blend = msgspec.json.decode(memory.state, type=_State)
        self._recency = Recency(self._blend.recent, counts.labels)
        self._awaiting_step: list[Slopes] = []
        self._awaiting_examples = 0

    @classmethod
    def first_state(cls) -> bytes:
        return msgspec.json.encode(_State.first(cls.first_weights))

    def sharpened(self, factor: float) -> bytes:
        weights = [factor * each for each in self._blend.weights]
        return msgspec.json.encode(msgspec.structs.replace(self._blend, weights=weights))

    def _borrowed(self) -> float:
        """The part of all examples that each label borrows."""
        examples = max(self.counts.all_documents, 1)
        average = examples / max(self.counts.labels_with_examples, 1)
        return _BACK_OFF / (1 + average / _BACK_OFF_HALVES_AT) / examples

    def _telling(self, held: Floats, seen: Floats) -> Floats | float:
        """By feature, up to 1: how much more often than by chance its examples share a label."""
        documents, examples = self.counts.documents, self.counts.all_documents
        floor = (_FEW_LABELS / max(self.counts.labels_with_examples, _FEW_LABELS)) ** 2
        if floor == 1:
            return 1.0
        chance = (float(documents @ documents) - examples) / (examples * (examples - 1))
        pairs = seen * (seen - 1)
        agreeing = np.einsum("kf,kf->f", held, held) - seen
        beyond = np.maximum(agreeing - chance * pairs, 0) / (1 - chance)
        telling: Floats = np.minimum((beyond + 1) / (_TELLING_AGREEMENT * pairs + 1), 1)
        return floor + (1 - floor) * telling

    def _average_length(self) -> float:
        """Of an example, in tokens and pairs."""
        counts = self.counts
        return float(counts.view_totals[:FIELDS].sum()) / (counts.all_documents + 1)

    def _shrinking(self, seen: Floats) -> Floats | float:
        """Long texts have so many common words, all saying the same, that those count less."""
        examples = self.counts.all_documents
        average = self._average_length()
        if average <= _LONG_TEXT:
            return 1.0
        power = min(2 * (average / _LONG_TEXT - 1), _MOST_POWER)
        shrinking: Floats = np.maximum(1 - seen / (examples + _EXAMPLES_TO_SHOW_COMMON), 0) ** power
        return shrinking

    def _measure_into(self, layers: Iterable[Floats], last_rows: Floats, features: Ints) -> None:
        """The layers are evidence, correction and coverage, each slot by feature. The two last
        rows are whether it is a word, and how much less than 1 it adds to a length."""
        counts = self.counts
        by_view = counts.view_totals + 1
        by_view /= np.maximum((by_view * counts.has_examples).sum(axis=1, keepdims=True), 1)
        views = counts.features.view_of[features]
        by_view = by_view.astype(np.float32)
        shares = by_view.take(views, axis=0).T if counts.order == "F" else by_view.T.take(views, 1)
        seen = counts.seen[features].astype(np.float32)
        borrowed = seen * np.float32(self._borrowed())

        evidence, correction, coverage = layers
        # Each is worked on in one piece of memory, and only its last step writes to a layer.
        held, misses = counts.held(features, np.float32)
        telling = self._telling(held, seen)
        np.minimum(held, telling, out=coverage)
        np.multiply(misses, telling / (MISS_UNIT * np.sqrt(seen + MISS_DAMPING)), out=correction)
        held += borrowed
        held += shares * _SMOOTHING
        shares *= seen + _SMOOTHING
        shares += borrowed
        held /= shares
        weight = telling * self._shrinking(seen)
        np.multiply(np.log(held, out=held), weight, out=evidence)
        last_rows[0] = counts.features.is_any_word[features]
        # Boilerplate must not dilute the rest.
        last_rows[1] = 1 - weight * np.maximum(1 - seen / (counts.all_documents + 1), 0)

    def _measure(self, features: Ints) -> Floats:
        """The rows of each layer, and then the last two."""
        width = len(self.counts.labels)
        measured = np.empty((3 * width + 2, len(features)), np.float32, self.counts.order)
        self._measure_into(measured[:-2].reshape(3, width, -1), measured[-2:], features)
        return measured

    def _measure_blended(self, features: Ints, are_echoes: bool = False) -> Floats:
        """With the layers blended into one, which leaves a third as much to add up."""
        counts, blend = self.counts, np.array(self._blend.weights, np.float32)
        width = len(counts.labels)
        measured = np.empty((width + 2, len(features)), np.float32, counts.order)
        layers = [np.empty((width, len(features)), np.float32, counts.order) for _ in range(3)]
        self._measure_into(layers, measured[-2:], features)
        evidence, correction, coverage = layers
        views = np.full(len(features), ECHOES) if are_echoes else counts.features.view_of[features]
        evidence *= blend[views]
        correction *= blend[CORRECTION]
        coverage *= blend[COVERAGE]
        correction += coverage
        correction *= (views < ASIDES).astype(np.float32)
        np.add(evidence, correction, out=measured[:-2])
        return measured

    def _prior(self) -> Floats:
        counts = self.counts
        everything = max(counts.all_documents + counts.labels_with_examples, 1)
        prior: Floats = np.log((counts.documents + 1) / everything)
        return prior

    def _signals(self, texts: Texts) -> tuple[Floats, Bools]:
        """Signal by slot by text, and which texts give the model anything to go by."""
        width, views = len(self.counts.labels), texts.views
        sums = self.counts.sum_by_view(texts, self._measure, 3 * width + 2)
        measures = sums[:-2].reshape(3, width, len(texts), views)
        measures *= scales(texts.weighed_sizes() - sums[-1])
        signals = np.zeros((len(self._blend.weights), width, len(texts)), np.float32)
        signals[:views] = measures[0].transpose(2, 0, 1)
        for view in range(min(views, ASIDES)):
            signals[CORRECTION:PRIOR] += measures[1:, :, :, view]
        signals[PRIOR] = self._prior()[:, None]
        return signals, sums[-2].any(axis=1)

    def _follow_corrections(self, log: Floats, examples: Ints, marks: Ints) -> tuple[Floats, Bools]:
        return follow_corrections(log, examples, marks, self._memory.lessons)

    def _log_scores(self, signals: Floats) -> Floats:
        log: Floats = np.einsum("s,skn->kn", self._blend.weights, signals)
        log[~self._answerable()] = -np.inf
        return log

    def _scores_alone(self, texts: Texts) -> tuple[Floats, Bools]:
        """The log scores that `_signals` leads to, and its second result, with no signals kept."""
        if not self.blends_each_feature or len(texts.occurrences) < _FEW_OCCURRENCES:
            signals, has_known_word = self._signals(texts)
            return self._log_scores(signals), has_known_word
        counts = self.counts
        of_echoes = partial(self._measure_blended, are_echoes=True)
        sums = counts.sum_by_view(texts, self._measure_blended, len(counts.labels) + 2, of_echoes)
        log = np.einsum("knv,nv->kn", sums[:-2], scales(texts.weighed_sizes() - sums[-1]))
        log += self._blend.weights[PRIOR] * self._prior()[:, None]
        log[~self._answerable()] = -np.inf
        return log, sums[-2].any(axis=1)

    def _information(self, log: Floats) -> Floats:
        return weighing.information(softmax(log), np.exp(self._prior()))

    def _passage_information(self, texts: Texts) -> Floats:
        """By rival passage, from the answer that it would get by itself."""
        if not (texts.rivals and self.is_ready()):
            return np.zeros(len(texts.rivals or ()))
        information = self._information(self._scores_alone(texts.apart)[0])
        return information * weighing.familiarity(texts.apart, self.counts.seen)

    def _weighing(self, texts: Texts, rivals: Rivals, information: Floats) -> Weighing:
        """With few labels, any passage seems to lean somewhere, so that decides less. A model of
        long texts has learned from many paragraphs at once, and does best to hear them all."""
        few = _FEW_LABELS / max(int(np.count_nonzero(self._answerable())), _FEW_LABELS)
        long = min(max(self._average_length() / _LONG_TEXT - 1, 0) / 2, 1)
        return Weighing(
            counts=self.counts,
            texts=texts,
            rivals=rivals,
            priors=weighing.priors(texts, rivals, self.counts.seen),
            information=information,
            noise=_LEAST_NOISE + few,
            least_of_own=max(few**2, long),
        )

    def occurrence_weights(self, texts: Texts) -> Floats:
        if texts.rivals is None:
            return super().occurrence_weights(texts)
        weighed = self._weighing(texts, texts.rivals, self._passage_information(texts))
        return weighed.occurrence_weights(weighed.weights())

    def _as_scored(self, texts: Texts, information: Floats) -> Texts:
        if texts.rivals is None:
            return texts
        return self._weighing(texts, texts.rivals, information).as_scored()

    def _with_history(self, texts: Texts, log: Floats) -> tuple[Floats, Floats, Bools, Ints]:
        """The log scores with recency and the lift, and what `BlendedScores` has of corrections."""
        log = log + self._recency.scores(self.counts.documents)[:, None]
        examples, marks = self.counts.table.take(texts.fingerprints)
        lift, is_corrected = self._follow_corrections(log, examples, marks)
        return log + lift, lift, is_corrected, examples

    def score(self, texts: Texts) -> Scores:
        as_scored = self._as_scored(texts, self._passage_information(texts))
        log, has_known_word = self._scores_alone(as_scored)
        log, _, is_corrected, _ = self._with_history(texts, log)
        return Scores(log, has_known_word | is_corrected, is_corrected)

    def score_in_full(self, texts: Texts) -> BlendedScores:
        information = self._passage_information(texts)
        signals, has_known_word = self._signals(self._as_scored(texts, information))
        log, lift, is_corrected, examples = self._with_history(texts, self._log_scores(signals))
        return BlendedScores(
            log=log,
            has_known_word=has_known_word | is_corrected,
            is_corrected=is_corrected,
            signals=signals,
            lift=lift,
            examples=examples,
            information=information,
        )

    def _scales_of(self, text: Texts) -> Floats:
        """By view."""
        text = self._as_scored(text, self._passage_information(text))
        (less,) = self.counts.sum_by_view(text, lambda each: self._measure(each)[-1:], 1)
        by_view: Floats = scales(text.weighed_sizes() - less)[0]
        return by_view

    def explain(self, text: Texts, features: Ints, views: Ints, weights: Floats) -> Evidence:
        blend = self._blend.weights
        measures = self._measure(features)[:-2] * self._scales_of(text)[views] * weights
        evidence, correction, coverage = measures.reshape(3, len(self.counts.labels), -1)
        is_own = views < ASIDES
        evidence = evidence * np.take(blend, views) + blend[COVERAGE] * coverage * is_own
        correction = blend[CORRECTION] * correction * is_own
        return Evidence(
            prior=blend[PRIOR] * self._prior() + self._recency.scores(self.counts.documents),
            contributions=evidence + correction,
            details={"correction": correction},
            wholes=self.score_in_full(text).corrected_part(),
        )

    def learn(self, texts: Texts, lessons: Sequence[Lesson], scores: Scores | None) -> None:
        if (rivals := texts.rivals) is not None:
            if isinstance(scores, BlendedScores):
                information = scores.information
            else:
                information = self._passage_information(texts)
            # The scores may start with those of questions.
            weighed = self._weighing(texts, rivals, information[len(information) - len(rivals) :])
            texts, counted = weighed.as_learned()
            for lesson, bits in zip(lessons, counted, strict=True):
                lesson.trace.counted = bits
        self._learn(texts, lessons, scores)

    def _learn(self, texts: Texts, lessons: Sequence[Lesson], scores: Scores | None) -> None:
        if isinstance(scores, BlendedScores):
            self._correct(texts, lessons, scores)
            self._awaiting_examples += len(texts)
            if self._awaiting_examples >= _EXAMPLES_PER_STEP:
                self._step()
        self._add_marks(texts, lessons, 1)
        self._let_first_guesses_vote(texts, lessons)
        super().learn(texts, lessons, scores)
        self._add_votes_of_guesses(texts, lessons, -1)

    def _let_first_guesses_vote(self, texts: Texts, lessons: Sequence[Lesson]) -> None:
        """A text's first example shows that the next are repeats. One vote outvotes nobody."""
        places = [place for place, lesson in enumerate(lessons) if lesson.trace.has_no_vote]
        if not places:
            return
        fingerprints, firsts = np.unique(texts.fingerprints[places], return_index=True)
        for first in firsts[self.counts.seen[fingerprints] == 0].tolist():
            lessons[places[first]].trace.has_no_vote = False

    def _add_votes_of_guesses(self, texts: Texts, lessons: Sequence[Lesson], sign: int) -> None:
        if places := [place for place, lesson in enumerate(lessons) if lesson.trace.has_no_vote]:
            which, slots = self._pairs([lessons[place] for place in places])
            self.counts.add_votes(texts.fingerprints[places][which], slots, sign)

    def _marks_to_lead(self, held: Ints, lessons: Sequence[Lesson]) -> Ints:
        return marks_to_lead(held, self._pairs(lessons)[1])

    def _add_marks(self, texts: Texts, lessons: Sequence[Lesson], sign: int) -> None:
        places = [place for place, lesson in enumerate(lessons) if lesson.trace.mark]
        if not places:
            return
        marked = [lessons[place] for place in places]
        fingerprints = texts.fingerprints[places]
        if sign > 0:
            held = self.counts.table.take(fingerprints)[MISSES]
            to_lead = self._marks_to_lead(held, marked).tolist()
            for lesson, least in zip(marked, to_lead, strict=True):
                if lesson.origin.is_news:
                    lesson.trace.mark = max(lesson.trace.mark, least)
        which, slots = self._pairs(marked)
        marks = sign * np.array([each.trace.mark for each in marked])
        self.counts.add_marks(fingerprints[which], slots, marks[which])

    def _mark(self, lessons: Sequence[Lesson], are_wrong: Bools) -> None:
        for text in are_wrong.nonzero()[0].tolist():
            if lessons[text].origin.is_news:
                lessons[text].trace.mark = lessons[text].number

    def _add_misses(self, texts: Texts, lessons: Sequence[Lesson], errors: Floats) -> None:
        """`errors` are slot by lesson. Small ones are left out, so few labels are written to."""
        missed, which = (np.abs(errors) >= _LEAST_MISS).nonzero()
        if len(missed):
            amounts = np.rint(errors[missed, which] * MISS_UNIT).astype(np.int64)
            self.counts.add_misses(texts, which, missed, amounts)
            labels = map(self.counts.labels.__getitem__, missed.tolist())
            for text, label, amount in zip(which.tolist(), labels, amounts.tolist(), strict=True):
                lessons[text].trace.misses[label] = amount

    def _correct(self, texts: Texts, lessons: Sequence[Lesson], scores: BlendedScores) -> None:
        own = slice(-len(texts), None)  # The scores may start with those of questions.
        columns = np.arange(len(texts))
        _, slots = self._pairs(lessons)
        self._mark(lessons, scores.log[:, own].argmax(axis=0) != slots)
        # A label's first example has nothing to be compared with.
        teaches = self.counts.has_examples[slots] & are_correctable(texts)
        documents = self.counts.documents
        in_order = np.array([lesson.origin.is_in_order for lesson in lessons])
        log = scores.log[:, own] - scores.lift[:, own]
        if not in_order.all():  # What is recent says nothing of an old message.
            log -= self._recency.scores(documents)[:, None] * ~in_order
        probabilities = softmax(log)
        errors = -probabilities
        errors[slots, columns] += 1
        # A repeat looks easy. It must not raise confidence, but may press a correction home.
        fresh = scores.examples[:, own][slots, columns] == 0
        corrects = teaches & [lesson.origin.adds_misses for lesson in lessons]
        corrects &= fresh | (probabilities.argmax(axis=0) != slots)
        # Later, a rare label needs its misses.
        if self.counts.all_documents <= _BACK_OFF_HALVES_AT * len(documents):
            corrects &= documents[slots] >= _EXAMPLES_BEFORE_MISSES
        if any(lesson.answer for lesson in lessons):
            errors *= insistence(probabilities, slots, lessons)
        self._add_misses(texts, lessons, errors * corrects)
        fair = fresh & teaches & [lesson.origin.calibrates for lesson in lessons]
        if fair.any():
            expected = self._given_a_label(probabilities, lessons)
            self._awaiting_step.append(slopes(scores.signals[:, :, own], expected, slots, fair))
        are_typical = in_order & [lesson.bias == 1 for lesson in lessons]
        self._recency.judge(documents, probabilities, slots, fair & are_typical)
        if (are_new := in_order | [lesson.origin.is_news for lesson in lessons]).any():
            self._recency.add(slots[are_new], are_typical[are_new])

    def unlearn(self, texts: Texts, lessons: Sequence[Lesson]) -> None:
        texts = weighing.as_counted(texts, [lesson.trace.counted for lesson in lessons])
        self._add_votes_of_guesses(texts, lessons, 1)
        super().unlearn(texts, lessons)
        self._add_marks(texts, lessons, -1)
        misses = [
            (text, self.counts.slot_of[label], -amount)
            for text, lesson in enumerate(lessons)
            for label, amount in lesson.trace.misses.items()
        ]
        if misses:
            self.counts.add_misses(texts, *np.array(misses).T)

    def _step(self) -> None:
        if self._awaiting_step:
            self._blend.step(self._awaiting_step, least_weights(len(self._blend.weights)))
        self._recency.step()
        self._awaiting_step.clear()
        self._awaiting_examples = 0

    def finish(self) -> Memory:
        self._step()
        self._blend.recent = self._recency.stored()
        return Memory(msgspec.json.encode(self._blend))
