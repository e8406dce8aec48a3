"""The weights that blend a text's signals into one score for each label."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import msgspec
import numpy as np

from bayestream.arrays import Bools, Floats, Ints
from bayestream.text.feature_keys import ECHOES, TOKENS

# The signals: the evidence of each view, and then these. Only the semantic kind has a meaning,
# and only a multi-label model has those that follow it.
CORRECTION, COVERAGE, PRIOR, MEANING, STRONGEST, OFFSET = range(ECHOES + 1, ECHOES + 7)
FIRST_WEIGHTS = (1.3, 0.4, 0.3, 1.0, 0.1, 0.1, 0.5, 0.0, 0.7)

_LEAST_TOKEN_WEIGHT = 0.05
_MEMORY = 2000  # examples
_RIDGE = 10.0
_LONGEST_STEP = 0.25


class Slopes(NamedTuple):
    """Of the log loss of some examples, by the weights."""

    gradient: Floats
    curvature: Floats
    examples: int


def slopes(signals: Floats, probabilities: Floats, slots: Ints, chosen: Bools) -> Slopes:
    """Of the chosen examples. `signals` is signal by slot by example."""
    weights = (probabilities * chosen).astype(signals.dtype)
    spread = signals - np.einsum("skn,kn->sn", signals, weights)[:, None]
    (examples,) = chosen.nonzero()
    gradient = -spread[:, slots[examples], examples].sum(axis=1)
    spread *= np.sqrt(weights)
    flat = spread.reshape(len(signals), -1)
    return Slopes(gradient, flat @ flat.T, len(examples))


def shared_slopes(signals: Floats, probabilities: Floats, slots: Ints) -> Slopes:
    """The same where all examples have these signals, which are signal by slot."""
    expected = signals @ probabilities
    gradient = (expected - signals[:, slots]).sum(axis=1)
    curvature = (signals * probabilities.sum(axis=1)) @ signals.T - expected @ expected.T
    return Slopes(gradient, curvature, len(slots))


def yes_no_slopes(signals: Floats, probabilities: Floats, errors: Floats, chosen: Bools) -> Slopes:
    """The same where each label is a question of its own. `chosen` is slot by example."""
    flat = signals.reshape(len(signals), -1)
    gradient = -flat @ (errors * chosen).astype(flat.dtype).reshape(-1)
    weights = (probabilities * (1 - probabilities) * chosen).astype(flat.dtype).reshape(-1)
    return Slopes(gradient, (flat * weights) @ flat.T, int(chosen.any(axis=0).sum()))


@cache
def least_weights(size: int) -> Floats:
    least = np.zeros(size)
    least[TOKENS] = _LEAST_TOKEN_WEIGHT
    least[COVERAGE] = -np.inf
    least[OFFSET:] = -np.inf
    return least


class Blend(msgspec.Struct):
    weights: list[float]
    curvature: list[list[float]]

    @classmethod
    def first(cls, weights: Sequence[float]) -> Self:
        return cls(list(weights), np.zeros((len(weights),) * 2).tolist())

    def step(self, parts: Sequence[Slopes], least: Floats | float) -> None:
        """One Newton step on the log loss. No weight goes below its `least`."""
        size = len(self.weights)
        gradient, gained, examples = map(sum, zip(*parts, strict=True))
        curvature = np.array(self.curvature) * math.exp(-examples / _MEMORY) + gained
        step = np.linalg.solve(curvature + _RIDGE * np.eye(size), gradient)
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        self.weights = np.maximum(self.weights - step, least).tolist()
        self.curvature = curvature.tolist()
