"""How often the model was right at each confidence, and so which threshold gives a precision."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from bayestream.arrays import Floats

EDGES = np.concatenate([np.arange(45) / 50, 1 - np.geomspace(0.1, 1e-4, 19)]).round(5)
_LISTED_EDGES: list[float] = EDGES.tolist()
_MEMORY = 3000  # labels
_UNIT = 10_000  # Whole numbers are shorter in JSON.
_LEAST_EXPECTED_MISTAKES = 3  # With fewer labels, no mistake at all would prove nothing.
_LEAST_USEFUL_PERCENT = 50
LEAST_COUNTED = 0.1  # the probability from which a label of a set is a guess
_EVEN, _LEAST_BALANCED, _FEWEST_TO_BALANCE = 0.5, 0.2, 100


class CountedGuess(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What one guess added, so that this can be mended if the label is."""

    era: int
    number: int
    bin: int
    guess: int
    is_right: bool


class Attainable(NamedTuple):
    """The best precision that enough labels show."""

    precision: float
    answered: float


def bin_of(confidence: float) -> int:
    return bisect_right(_LISTED_EDGES, confidence) - 1


def edge_at(threshold: float) -> int:
    """The first that is no lower, if there is one."""
    return min(int(EDGES.searchsorted(threshold)), len(EDGES) - 1)


def labels_to_show(precision: float) -> int:
    return round(min(_LEAST_EXPECTED_MISTAKES / (1 - precision), _MEMORY / 2))


class Reliability(msgspec.Struct, omit_defaults=True):
    """By bin of confidence, with older labels fading. With sets, each likely label is a guess."""

    scored: list[int] = msgspec.field(default_factory=lambda: [0] * len(EDGES))
    right: list[int] = msgspec.field(default_factory=lambda: [0] * len(EDGES))
    recorded: int = 0
    cuts: list[int] = []  # An era ends when an undo goes back; this has how many guesses were left.
    missed: int | None = None  # with sets: the labels that were given, and were not even guessed
    traffic: list[int] | None = None  # if the labels are a sample: the guesses that they stand for

    @classmethod
    def of_a_sample(cls) -> "Reliability":
        return cls(traffic=[0] * len(EDGES))

    def record(
        self,
        confidences: Sequence[float],
        are_right: Sequence[bool],
        missed: int | None = None,
        stand_for: Sequence[int] = (),
    ) -> list[int]:
        """Returns their bins."""
        if missed is not None:
            fading = math.exp(-len(confidences) / _MEMORY)
            self.missed = round((self.missed or 0) * fading + missed * _UNIT * fading**0.5)
        if not confidences:
            return []
        self.recorded += len(confidences)
        bins = np.array(list(map(bin_of, confidences)))
        weights = _UNIT * np.exp(np.arange(1 - len(bins), 1) / _MEMORY)
        fading = np.exp(-len(bins) / _MEMORY)
        sums = np.array([self.scored, self.right]) * fading
        sums += [np.bincount(bins, each, len(EDGES)) for each in (weights, weights * are_right)]
        self.scored, self.right = sums.astype(np.int64).tolist()
        if self.traffic is not None:
            traffic = np.bincount(bins, weights * stand_for, len(EDGES))
            self.traffic = (traffic + fading * np.array(self.traffic)).astype(np.int64).tolist()
        return list(bins.tolist())

    def mend(self, guess: CountedGuess, is_right: bool) -> CountedGuess:
        """As if its guess had been right, or wrong, in the first place."""
        if guess.number <= min([self.recorded, *self.cuts[guess.era :]]):
            weight = round(_UNIT * math.exp((guess.number - self.recorded) / _MEMORY))
            right = self.right[guess.bin] + weight * (is_right - guess.is_right)
            self.right[guess.bin] = min(max(right, 0), self.scored[guess.bin])
        return msgspec.structs.replace(guess, is_right=is_right)

    def back_to(self, earlier: "Reliability") -> "Reliability":
        return msgspec.structs.replace(earlier, cuts=[*self.cuts, earlier.recorded])

    def by_bin(self) -> Floats:
        """Rows of how many were scored, and how many right."""
        by_bin: Floats = np.array([self.scored, self.right]) / _UNIT
        return by_bin

    def above(self) -> tuple[Floats, Floats]:
        """How many were scored, and right, at each of EDGES or more.

        A sample is scaled up by bin, and not by label, or one random check would outweigh many
        labels that are just as telling.
        """
        by_bin = np.array([self.scored, self.right])
        if self.traffic is not None:
            by_bin = by_bin * (self.traffic / np.maximum(by_bin[0], 1))
        scored, right = by_bin[:, ::-1].cumsum(axis=1)[:, ::-1] / _UNIT
        return scored, right

    def threshold(self, precision: float) -> float | None:
        """The lowest that gives this precision; None if too few labels show that any does."""
        scored, right = self.above()
        (enough,) = (
            (scored >= labels_to_show(precision)) & (right >= precision * scored)
        ).nonzero()
        least = 0 if self.missed is None else LEAST_COUNTED
        return max(float(EDGES[enough[0]]), least) if len(enough) else None

    def balanced_threshold(self) -> float:
        """For sets. Where probabilities are calibrated, F1 is highest at half its own value."""
        scored, right = self.above()
        given = right[0] + (self.missed or 0) / _UNIT
        if given < _FEWEST_TO_BALANCE:
            return _EVEN
        return round(max(float((right / (scored + given)).max()), _LEAST_BALANCED), 2)

    def answered_above(self) -> Floats:
        """At each of EDGES: the share of the messages or, with sets, of the labels that apply."""
        scored, right = self.above()
        part, whole = (
            (scored, scored[0]) if self.missed is None else (right, right[0] + self.missed / _UNIT)
        )
        shares: Floats = part / (whole or 1)
        return shares

    def answered(self, threshold: float) -> float:
        return float(self.answered_above()[edge_at(threshold)])

    def attainable(self, below: float, least_answered: float) -> Attainable | None:
        """In whole percent, and under this precision."""
        for percent in range(math.ceil(100 * below) - 1, _LEAST_USEFUL_PERCENT - 1, -1):
            threshold = self.threshold(percent / 100)
            if threshold is not None and (answered := self.answered(threshold)) >= least_answered:
                return Attainable(percent / 100, answered)
        return None
