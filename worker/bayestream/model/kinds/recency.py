"""Which labels have lately come more often than they usually do. Real traffic comes in waves."""

from collections.abc import Sequence
from itertools import chain

import msgspec
import numpy as np

from bayestream.arrays import Bools, Floats, Ints
from bayestream.model.kinds.blend import Blend, Slopes, shared_slopes
from bayestream.model.labels import NO_LABEL

_HALF_LIVES = np.array([20, 200])  # in labels
_FADING = 0.5 ** (1 / _HALF_LIVES)
_BORROWED = 0.25 / (1 - _FADING)  # labels, in their usual shares: a quarter of a full memory
_UNIT = 100  # Whole numbers are shorter in JSON.
_NO_SLOT = -1


class RecentLabels(msgspec.Struct):
    """The stored part. Its weights start at 0, and stay near that where order means nothing."""

    blend: Blend = msgspec.field(default_factory=lambda: Blend.first([0.0] * len(_HALF_LIVES)))
    counts: dict[int, list[int]] = {}  # by label, and then by half-life
    last: int = NO_LABEL


class Recency:
    """At work on one batch, whose `labels` are by slot."""

    def __init__(self, stored: RecentLabels, labels: Sequence[int]) -> None:
        self._labels, self._blend = labels, stored.blend
        none = [0] * len(_HALF_LIVES)
        rows = [stored.counts.get(label, none) for label in labels]
        by_slot = np.fromiter(chain.from_iterable(rows), np.float64)
        self._counts = by_slot.reshape(-1, len(_HALF_LIVES)).T / _UNIT
        self._last = labels.index(stored.last) if stored.last in labels else _NO_SLOT
        self._awaiting_step: list[Slopes] = []

    def _signals(self, documents: Floats) -> Floats:
        """Half-life by slot: the log of a label's recent share over its usual one."""
        usual = documents + 0.5
        usual /= usual.sum()
        recent = self._counts + _BORROWED[:, None] * usual
        signals: Floats = np.log(recent / (usual * recent.sum(axis=1, keepdims=True)))
        return signals

    def scores(self, documents: Floats) -> Floats:
        """By slot: what it adds to those of any text."""
        if not any(self._blend.weights):
            return np.zeros(len(documents))
        scores: Floats = self._blend.weights @ self._signals(documents)
        return scores

    def judge(self, documents: Floats, probabilities: Floats, slots: Ints, chosen: Bools) -> None:
        """Learn what recency is worth from the chosen lessons, which are the next to come.

        In a sorted file or an agent's queue, one label follows another like it, which says nothing
        of the next message. So only the end of a run counts, among the labels that could end it.
        """
        previous = np.concatenate([[self._last], slots[:-1]])
        if not (chosen := chosen & (slots != previous)).any():
            return
        are_others = np.arange(len(documents))[:, None] != previous[chosen]
        others = probabilities[:, chosen] * are_others
        others /= np.maximum(others.sum(axis=0), 1e-30)
        self._awaiting_step.append(shared_slopes(self._signals(documents), others, slots[chosen]))

    def add(self, slots: Ints, are_typical: Bools) -> None:
        """The labels that are not typical only make the others older."""
        ages = np.arange(len(slots))[::-1]
        for row, fading in zip(self._counts, _FADING, strict=True):
            row *= fading ** len(slots)
            row += np.bincount(slots, are_typical * fading**ages, len(row))
        self._last = int(slots[-1])

    def step(self) -> None:
        if self._awaiting_step:
            self._blend.step(self._awaiting_step, least=0.0)
            self._awaiting_step.clear()

    def stored(self) -> RecentLabels:
        rows = (self._counts.T * _UNIT).astype(np.int64).tolist()
        counts = {label: row for label, row in zip(self._labels, rows, strict=True) if any(row)}
        last = NO_LABEL if self._last == _NO_SLOT else self._labels[self._last]
        return RecentLabels(self._blend, counts, last)
