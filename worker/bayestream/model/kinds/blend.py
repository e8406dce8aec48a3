"""The weights that blend a text's signals into one score for each label."""

import msgspec
import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.text.feature_keys import VIEWS

# The signals: the evidence of each view, and then these. Only the semantic kind has the last.
CORRECTION, COVERAGE, PRIOR, MEANING = range(VIEWS, VIEWS + 4)
FIRST_WEIGHTS = (1.3, 0.4, 0.3, 1.0, 0.5, 0.0, 0.7)

_LEAST_TOKEN_WEIGHT = 0.05
_MEMORY = 2000  # examples
_RIDGE = 10.0
_LONGEST_STEP = 0.25


class Blend(msgspec.Struct):
    weights: list[float]
    curvature: list[list[float]]

    def step(self, signals: Floats, probabilities: Floats, slots: Ints) -> None:
        """One Newton step on the log loss. `signals` is signal by slot by example."""
        size = len(self.weights)
        spread = signals - (signals * probabilities).sum(axis=1, keepdims=True)
        gradient = -spread[:, slots, np.arange(len(slots))].sum(axis=1)
        curvature = np.array(self.curvature) * np.exp(-len(slots) / _MEMORY)
        curvature += (spread * probabilities).reshape(size, -1) @ spread.reshape(size, -1).T
        step = np.linalg.solve(curvature + _RIDGE * np.eye(size), gradient)
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        least = np.zeros(size)
        least[0], least[COVERAGE] = _LEAST_TOKEN_WEIGHT, -np.inf
        self.weights = np.maximum(self.weights - step, least).tolist()
        self.curvature = curvature.tolist()
