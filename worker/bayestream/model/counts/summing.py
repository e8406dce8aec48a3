"""Adds up what was measured of each feature, over the segments that have it."""

from collections.abc import Callable

import numpy as np

from bayestream.arrays import Floats, Ints, firsts

Measure = Callable[[Ints], Floats]  # gives a row by feature array

# How many numbers are worked on at a time.
_FEW = 60_000  # For fewer, each call to numpy costs more than its arithmetic.
_MEASURED_AT_ONCE, _ADDED_AT_ONCE = 300_000, 200_000  # These fit the processor's cache.
_HELD_AT_ONCE = 9_000_000
_LONGEST_IN_SINGLE_PRECISION = 1000  # features of a segment


def add_up(
    sums: Floats, measure: Measure, features: Ints, segments: Ints, weights: Floats | None
) -> None:
    """Into `sums`, which is segment by row. The rest are by occurrence, in order of segment."""
    rows = sums.shape[1]
    if len(features) * rows > _FEW:
        step = _HELD_AT_ONCE // rows + 1
        for start in range(0, len(features), step):
            block = slice(start, start + step)
            measured, places = _each_once(measure, features[block], rows)
            of_block = None if weights is None else weights[block]
            _add_side_by_side(sums, measured, places, segments[block], of_block)
    elif len(features):
        measured = measure(features)
        if weights is not None:
            measured *= weights
        (starts,) = firsts(segments).nonzero()
        sums[segments[starts]] = np.add.reduceat(measured, starts, axis=1).T


def _each_once(measure: Measure, features: Ints, rows: int) -> tuple[Floats, Ints]:
    """A feature by row array that ends with zeros, and each occurrence's place in it."""
    is_used = np.zeros(features.max() + 1, np.bool_)
    is_used[features] = True
    (distinct,) = is_used.nonzero()
    place_of = np.empty(len(is_used), np.int64)
    place_of[distinct] = np.arange(len(distinct))
    step = _MEASURED_AT_ONCE // rows + 1
    for start in range(0, len(distinct), step):
        some = measure(distinct[start : start + step]).T
        if not start:
            measured = np.empty((len(distinct) + 1, rows), some.dtype)
        measured[start : start + len(some)] = some
    measured[-1] = 0
    return measured, place_of[features]


def _add_side_by_side(
    sums: Floats, measured: Floats, places: Ints, segments: Ints, weights: Floats | None
) -> None:
    """Segments of about one length are filled up with zeros, and then added in one long pass."""
    (starts,) = firsts(segments).nonzero()
    lengths = np.diff(starts, append=len(segments))
    longest_first = (-lengths).argsort()
    starts, lengths = starts[longest_first], lengths[longest_first]
    done = 0
    while done < len(starts):
        longest = int(lengths[done])
        group = slice(done, done + _ADDED_AT_ONCE // (longest * sums.shape[1]) + 1)
        steps = np.arange(longest)[:, None]
        occurrences = starts[group] + steps
        chosen = np.where(steps < lengths[group], places.take(occurrences, mode="clip"), -1)
        terms = measured.take(chosen, axis=0)
        if weights is not None:
            terms *= weights.take(occurrences, mode="clip")[:, :, None]
        precision = np.float64 if longest > _LONGEST_IN_SINGLE_PRECISION else None
        sums[segments[starts[group]]] += terms.sum(axis=0, dtype=precision)
        done = group.stop
