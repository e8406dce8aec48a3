"""How often the model was right at each confidence, and so which threshold gives a precision."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from bayestream.arrays import Floats

EDGES = np.concatenate([np.arange(45) / 50, 1 - np.geomspace(0.1, 1e-4, 19)]).round(5)
_MEMORY = 3000  # labels
_UNIT = 10_000  # Whole numbers are shorter in JSON.
_LEAST_EXPECTED_MISTAKES = 3  # With fewer labels, no mistake at all would prove nothing.
_LEAST_USEFUL_PERCENT = 50


class Tally(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What one label added, so that this can be mended if the label is."""

    era: int
    number: int
    bin: int
    guess: int
    is_right: bool


class Attainable(NamedTuple):
    """The best precision that enough labels show."""

    precision: float
    answered: float


def labels_to_show(precision: float) -> int:
    return round(min(_LEAST_EXPECTED_MISTAKES / (1 - precision), _MEMORY / 2))


class Reliability(msgspec.Struct):
    """By bin of confidence, with older labels fading."""

    scored: list[int] = msgspec.field(default_factory=lambda: [0] * len(EDGES))
    right: list[int] = msgspec.field(default_factory=lambda: [0] * len(EDGES))
    recorded: int = 0
    cuts: list[int] = []  # An era ends when an undo goes back; this has how many tallies were left.

    def record(self, confidences: Sequence[float], are_right: Sequence[bool]) -> list[int]:
        """Returns their bins."""
        if not confidences:
            return []
        self.recorded += len(confidences)
        bins = EDGES.searchsorted(confidences, "right") - 1
        weights = _UNIT * np.exp(-np.arange(len(bins))[::-1] / _MEMORY)
        sums = np.array([self.scored, self.right]) * np.exp(-len(bins) / _MEMORY)
        sums += [np.bincount(bins, each, len(EDGES)) for each in (weights, weights * are_right)]
        self.scored, self.right = sums.astype(np.int64).tolist()
        return list(bins.tolist())

    def mend(self, tally: Tally, is_right: bool) -> Tally:
        """As if its guess had been right, or wrong, in the first place."""
        if tally.number <= min([self.recorded, *self.cuts[tally.era :]]):
            weight = round(_UNIT * math.exp((tally.number - self.recorded) / _MEMORY))
            right = self.right[tally.bin] + weight * (is_right - tally.is_right)
            self.right[tally.bin] = min(max(right, 0), self.scored[tally.bin])
        return msgspec.structs.replace(tally, is_right=is_right)

    def back_to(self, earlier: "Reliability") -> "Reliability":
        return msgspec.structs.replace(earlier, cuts=[*self.cuts, earlier.recorded])

    def above(self) -> tuple[Floats, Floats]:
        """How many were scored, and right, at each of EDGES or more."""
        scored, right = np.array([self.scored, self.right])[:, ::-1].cumsum(axis=1)[:, ::-1] / _UNIT
        return scored, right

    def threshold(self, precision: float) -> float | None:
        """The lowest that gives this precision; None if too few labels show that any does."""
        scored, right = self.above()
        (enough,) = (
            (scored >= labels_to_show(precision)) & (right >= precision * scored)
        ).nonzero()
        return float(EDGES[enough[0]]) if len(enough) else None

    def answered(self, threshold: float) -> float:
        scored, _ = self.above()
        return float(scored[EDGES.searchsorted(threshold)] / scored[0])

    def attainable(self, below: float, least_answered: float) -> Attainable | None:
        """In whole percent, and under this precision."""
        for percent in range(math.ceil(100 * below) - 1, _LEAST_USEFUL_PERCENT - 1, -1):
            threshold = self.threshold(percent / 100)
            if threshold is not None and (answered := self.answered(threshold)) >= least_answered:
                return Attainable(percent / 100, answered)
        return None
