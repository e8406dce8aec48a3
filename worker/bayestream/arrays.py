"""Array types and the array idioms that the models share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
FeatureKeys = NDArray[np.uint64]
Vectors = NDArray[np.int8]  # a row for each text


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, end to end."""
    shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
    positions: Ints = np.arange(len(shifts)) + shifts
    return positions


def firsts(values: NDArray[Any]) -> Bools:
    """Marks each value that differs from the one before it."""
    is_first = np.empty(len(values), np.bool_)
    is_first[:1] = True
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def running_sums(values: NDArray[Any]) -> NDArray[Any]:
    """Of all that come before each place, up to the one past the end."""
    sums = np.zeros(len(values) + 1, values.dtype)
    values.cumsum(out=sums[1:])
    return sums


def sigmoid(log_odds: Floats) -> Floats:
    shares: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return shares


def softmax(scores: Floats) -> Floats:
    """Probabilities from log scores, which have one row for each label."""
    weights: Floats = np.exp(scores - scores.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights
