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

    of_declined: Floats  # the labels of messages that it declined, and which got one anyway
    of_answered: Floats  # the labels that people chose to give
    of_answers: Floats  # that other messages of the same time were given, labelled or not


def step(chances_with: Callable[[float], Chances], bias: float) -> float:
    """A factor for the scores. With more labels it goes further towards the likeliest one."""
    as_it_is = chances_with(1)
    # A new label has no score.
    declined, answered = as_it_is.of_declined > 0, as_it_is.of_answered > 0

    def fit(log_factor: float) -> float:
        chances = chances_with(math.exp(log_factor))
        found = np.log(chances.of_declined[declined] + _LEAST_PROBABILITY).sum()
        if answered.any():
            of_any_label = 1 - (1 - bias) * chances.of_answers.mean()
            found += np.log(
                (chances.of_answered[answered] + _LEAST_PROBABILITY) / of_any_label
            ).sum()
        return float(found) - _CAUTION * log_factor**2 / 2

    labels = int(declined.sum() + answered.sum())
    return math.exp(max(_LOG_FACTORS, key=fit) * min(labels / MEMORY, 1))
