"""What a sequence of labels shows of how it was put in order."""

from collections.abc import Hashable, Iterable

import numpy as np

from bayestream.arrays import Bools, Ints

_BEYOND_CHANCE = 3.0  # standard deviations
_MOST_CLUSTERED = 0.5
_PARTS = 5
_LEAST_VARIETY = 0.25  # of a part, beside that of the whole
_ENOUGH_TO_MISS = 10  # rows of other labels that a part should have had
_COMMON, _SHORT_STRETCH = 0.1, 0.3  # as shares of the rows
_MANY = 50  # rows. Fewer in one stretch are an ordinary incident.
_NEIGHBOURS = 20  # on each side
_FAR_MORE = 0.4


def numbered(labels: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(each, len(numbers)) for each in labels), np.int64)


def _variety(labels: Ints) -> float:
    """The chance that two of them differ."""
    counts = np.bincount(labels)
    return 1 - float(counts @ (counts - 1)) / max(len(labels) * (len(labels) - 1), 1)


def clustering(labels: Ints) -> float:
    """How far neighbours agree: 1 if the labels are sorted, and 0 if a shuffle could explain it."""
    variety = _variety(labels)
    if len(labels) < 2 or variety in (0, 1):
        return 0.0
    found = 1 - float(np.mean(labels[1:] != labels[:-1])) / variety
    by_chance = min((1 - variety) / variety, 1) ** 0.5 / len(labels) ** 0.5
    return found if found > _BEYOND_CHANCE * by_chance else 0.0


def _has_a_passing_label(labels: Ints) -> bool:
    """A common one that lies in one short stretch, and that later rows would make a model doubt."""
    for label in np.flatnonzero(np.bincount(labels) >= max(_COMMON * len(labels), _MANY)):
        first, last = np.quantile(np.flatnonzero(labels == label), (0.05, 0.95)) / len(labels)
        if last - first < _SHORT_STRETCH and last < 1 - 1 / _PARTS:
            return True
    return False


def _has_a_part_of_one_label(labels: Ints) -> bool:
    variety = _variety(labels)
    return any(
        len(part) * variety >= _ENOUGH_TO_MISS and _variety(part) < _LEAST_VARIETY * variety
        for part in np.array_split(labels, _PARTS)
    )


def is_sorted_by_label(labels: Ints) -> bool:
    """More than the drift of real traffic would explain."""
    return (
        clustering(labels) > _MOST_CLUSTERED
        or _has_a_part_of_one_label(labels)
        or _has_a_passing_label(labels)
    )


def in_runs(labels: Ints) -> Bools:
    """Where a label has far more of its neighbours than it has of the whole."""
    size, places = len(labels), np.arange(len(labels))
    start, stop = np.maximum(places - _NEIGHBOURS, 0), np.minimum(places + _NEIGHBOURS, size)
    by_label = np.sort(labels * size + places)
    first, last = (by_label.searchsorted(labels * size + end) for end in (start, stop))
    usual = np.bincount(labels)[labels] / size
    are_thick: Bools = (last - first) / (stop - start) > usual + _FAR_MORE
    return are_thick
