"""How often the model was right at each confidence, and so which threshold gives a precision."""

from collections.abc import Sequence

import msgspec
import numpy as np

from bayestream.arrays import Floats

EDGES = np.concatenate([np.arange(45) / 50, 1 - np.geomspace(0.1, 1e-4, 19)]).round(5)
_MEMORY = 3000  # labels
_UNIT = 10_000  # Whole numbers are shorter in JSON.
_LEAST_EXPECTED_MISTAKES = 3  # With fewer labels, no mistake at all would prove nothing.


class Reliability(msgspec.Struct):
    """By bin of confidence, with older labels fading."""

    scored: list[int] = msgspec.field(default_factory=lambda: [0] * len(EDGES))
    right: list[int] = msgspec.field(default_factory=lambda: [0] * len(EDGES))

    def record(self, confidences: Sequence[float], are_right: Sequence[bool]) -> None:
        if not confidences:
            return
        bins = EDGES.searchsorted(confidences, "right") - 1
        weights = _UNIT * np.exp(-np.arange(len(bins))[::-1] / _MEMORY)
        sums = np.array([self.scored, self.right]) * np.exp(-len(bins) / _MEMORY)
        sums += [np.bincount(bins, each, len(EDGES)) for each in (weights, weights * are_right)]
        self.scored, self.right = sums.astype(np.int64).tolist()

    def above(self) -> tuple[Floats, Floats]:
        """How many were scored, and right, at each of EDGES or more."""
        scored, right = np.array([self.scored, self.right])[:, ::-1].cumsum(axis=1)[:, ::-1] / _UNIT
        return scored, right

    def threshold(self, precision: float) -> float | None:
        """The lowest that gives this precision; None if too few labels show that any does."""
        scored, right = self.above()
        needed = min(_LEAST_EXPECTED_MISTAKES / (1 - precision), _MEMORY / 2)
        (enough,) = ((scored >= needed) & (right >= precision * scored)).nonzero()
        return float(EDGES[enough[0]]) if len(enough) else None
