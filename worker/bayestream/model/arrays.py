"""Array types and the array idioms that the models share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, end to end."""
    shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
    positions: Ints = np.arange(len(shifts)) + shifts
    return positions


def distinct(keys: Ints) -> Ints:
    """Ascending. Several times faster than `np.unique`, which hashes."""
    keys = np.sort(keys)
    is_first = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return keys[is_first]


def softmax(scores: Floats) -> Floats:
    """Probabilities from log scores, which have one row for each label."""
    weights: Floats = np.exp(scores - scores.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights
