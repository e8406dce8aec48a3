"""How much surer or less sure a model should be, when it hears mostly of its mistakes.

Each correction is learned against what the model believed, so its scores shrink while its accuracy
holds. The corrections alone cannot show that, but beside the traffic they do: the more they keep to
the answers that the model doubted, the more its sure answers can be trusted. That holds whatever
share of the mistakes is caught.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayestream.arrays import Floats

MEMORY = 150  # labels
_LOG_FACTORS = np.linspace(-0.6, 0.6, 13).tolist()
_CAUTION = 5.0  # the curvature of a prior that keeps the factor near 1
_LEAST_PROBABILITY = 1e-6  # so that one wrong label does not decide it


class Chances(NamedTuple):
    """By a model whose scores are multiplied by some factor."""

    of_labels: Floats  # that people gave
    of_answers: Floats  # that other messages of the same time were given, labelled or not


def step(chances_with: Callable[[float], Chances], bias: float) -> float:
    """A factor for the scores. With more labels it goes further towards the likeliest one."""
    are_known = chances_with(1).of_labels > 0  # A new label has no score.
    labels = int(are_known.sum())

    def likelihood(log_factor: float) -> float:
        of_labels, of_answers = chances_with(math.exp(log_factor))
        of_any_label = 1 - (1 - bias) * of_answers.mean()
        fit = np.log((of_labels[are_known] + _LEAST_PROBABILITY) / of_any_label).sum()
        return float(fit) - _CAUTION * log_factor**2 / 2

    return math.exp(max(_LOG_FACTORS, key=likelihood) * min(labels / MEMORY, 1))
