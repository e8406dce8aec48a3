"""Boosted, plus one signal for what a text means. docs/reference/kinds.md has the formulas."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bayestream.arrays import Bools, Floats, Ints, Vectors
from bayestream.caching import remembered
from bayestream.model.counts.batch import Counts
from bayestream.model.kinds.base import Evidence, Lesson, Memory, Scores
from bayestream.model.kinds.blend import MEANING
from bayestream.model.kinds.boosted import Boosted
from bayestream.model.kinds.gaussians import (
    Centres,
    Entries,
    Entry,
    Sums,
    pack_entries,
    unpack_entries,
)
from bayestream.model.labels import NO_LABEL, Label, LabelNames, Totals
from bayestream.text.texts import Texts

# The sums are too large to send with every label, so the latest vectors wait beside them.
SUMS, RECENT = "sums", "recent"
_FIRST_WEIGHTS: tuple[float, ...] = (0.4, 0.15, 0.1, 0.2, 0.03, 0.03, 0.3, 0.0, 0.3, 1.0)
# A label writes only the recent vectors, at most 25 KB. The sums, of 300 KB, are written when there
# are more of those, and by each batch that takes an example out.
_MOST_RECENT = 64
_RECENT_SHARE = 0.1  # of the examples; the covariance is renewed when so many are new

_SHARPNESS, _SHARPNESS_BY_LABELS, _MOST_SHARPNESS = 2.0, 3.5, 14.0


def whole_sums(blobs: Mapping[str, bytes]) -> Sums:
    recent = unpack_entries(blobs.get(RECENT, b""))
    width = max((len(vector) for _, vector in recent), default=1)
    return Sums.unpacked(blobs.get(SUMS, b""), width).plus(recent)


def _holds_what_has_gone(entries: Entries) -> bool:
    """A vector that was taken out must not stay to be read. A relabelled one has not gone."""
    times: Counter[bytes] = Counter()
    for (_, vector), count in entries.items():
        times[vector] += count
    return min(times.values(), default=0) < 0


def _centres(sums: Sums, recent: Entries, labels: Sequence[int], named: Sequence[Entry]) -> Centres:
    entries = Counter(named)
    entries.update(recent)
    return Centres.of(sums, entries, labels)


@remembered(lambda centres: centres.directions.nbytes)
def _stored_centres(
    sums: Sums, recent: bytes, labels: tuple[int, ...], named: tuple[Entry, ...]
) -> Centres:
    return _centres(sums, unpack_entries(recent), labels, named)


def _vectors_of(texts: Texts) -> Vectors:
    return np.zeros((0, 0), np.int8) if texts.vectors is None else texts.vectors


class Semantic(Boosted):
    has_encoder = True
    blends_each_feature = False
    first_weights = _FIRST_WEIGHTS

    def __init__(self, counts: Counts, memory: Memory) -> None:
        super().__init__(counts, memory)
        # A listed label's name is one more example of it, which is in no sum.
        self._is_named = np.array([name in memory.name_vectors for name in counts.names], np.bool_)
        self._named = tuple(
            (self._alone(label), memory.name_vectors[name])
            for label, name in zip(counts.labels, counts.names, strict=True)
            if name in memory.name_vectors
        )
        self._sums = self._stored_sums = Sums.unpacked(
            memory.blobs.get(SUMS, b""), _vectors_of(counts.texts).shape[1]
        )
        self._recent: Counter[Entry] | None = None  # until this batch changes it
        self._centres: Centres | None = None

    @classmethod
    def relabelled(cls, blobs: Mapping[str, bytes], names: LabelNames) -> Mapping[str, bytes]:
        """Removed labels pool their sums under NO_LABEL, until their examples are taken out."""
        return {SUMS: whole_sums(blobs).relabelled(names.current).packed(), RECENT: b""}

    @classmethod
    def faults(cls, blobs: Mapping[str, bytes], totals: Totals) -> list[str]:
        sums = whole_sums(blobs)
        held = {label: int(row[0]) for label, row in sums.by_label.items() if label != NO_LABEL}
        if held != {label: each.documents for label, each in totals.rows().items()}:
            return ["the sums of meaning are not of as many examples as the labels have"]
        # Whatever the vectors were, their scatter has no direction of negative variance.
        if np.linalg.eigvalsh(sums.scatter)[0] < -1e-9 * np.abs(sums.products).max() - 1e-3:
            return ["the sums of meaning do not agree with each other"]
        return []

    def _answerable(self) -> Bools:
        return super()._answerable() | self._is_named

    def _alone(self, label: int) -> Label:
        return label

    def _sharpness(self) -> float:
        choices = np.count_nonzero(self._answerable())
        return min(_SHARPNESS + _SHARPNESS_BY_LABELS * math.log(choices), _MOST_SHARPNESS)

    def _meaning(self, texts: Texts) -> Floats:
        if self._centres is None:
            labels = tuple(self.counts.labels)
            if self._recent is None:
                stored = self._memory.blobs.get(RECENT, b"")
                self._centres = _stored_centres(self._sums, stored, labels, self._named)
            else:
                self._centres = _centres(self._sums, self._recent, labels, self._named)
        return self._sharpness() * self._centres.cosines(_vectors_of(texts))

    def _signals(self, texts: Texts) -> tuple[Floats, Bools]:
        signals, has_known_word = super()._signals(texts)
        signals[MEANING] = self._meaning(texts)
        return signals, has_known_word | _vectors_of(texts).any(axis=1)

    def explain(self, text: Texts, features: Ints, views: Ints, weights: Floats) -> Evidence:
        evidence = super().explain(text, features, views, weights)
        meaning = self._meaning(self._as_scored(text, self._passage_information(text)))[:, 0]
        evidence.wholes["meaning"] = self._blend.weights[MEANING] * meaning
        return evidence

    def _add(self, lessons: Sequence[Lesson], sign: int) -> None:
        if self._recent is None:
            self._recent = unpack_entries(self._memory.blobs.get(RECENT, b""))
        recent, counts = self._recent, self.counts
        for lesson in lessons:
            label = lesson.label
            is_removed = isinstance(label, int) and not counts.names[counts.slot_of[label]]
            entry = (NO_LABEL if is_removed else label, lesson.trace.vector)
            recent[entry] += sign
            if not recent[entry]:
                del recent[entry]
        self._centres = None
        most = max(_RECENT_SHARE * self._sums.examples, _MOST_RECENT)
        if self._memory.is_exact or len(recent) > most:
            self._sums = self._sums.plus(recent)
            self._recent = Counter()

    def _learn(self, texts: Texts, lessons: Sequence[Lesson], scores: Scores | None) -> None:
        super()._learn(texts, lessons, scores)
        for lesson, vector in zip(lessons, _vectors_of(texts), strict=True):
            lesson.trace.vector = vector.tobytes()
        self._add(lessons, 1)

    def unlearn(self, texts: Texts, lessons: Sequence[Lesson]) -> None:
        super().unlearn(texts, lessons)
        self._add(lessons, -1)

    def finish(self) -> Memory:
        state = super().finish().state
        recent = self._recent or Counter()
        if (
            self._sums is not self._stored_sums
            or len(recent) > _MOST_RECENT
            or _holds_what_has_gone(recent)
        ):
            return Memory(state, {SUMS: self._sums.plus(recent).packed(), RECENT: b""})
        return Memory(state, {RECENT: pack_entries(recent)})
