"""What a sequence of labels shows of how it was put in order."""

from collections.abc import Hashable, Iterable

import numpy as np

from bayestream.arrays import Bools, Ints

_BEYOND_CHANCE = 3.0  # standard deviations
_MOST_CLUSTERED = 0.5
_PARTS = 5
_LEAST_VARIETY = 0.25  # of a part, beside that of the whole
_ENOUGH_TO_MISS = 10  # rows of other labels that a part should have had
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


def is_sorted_by_label(labels: Ints) -> bool:
    """More than traffic drifts: the labels come in long runs, or one has a stretch to itself."""
    variety = _variety(labels)
    return clustering(labels) > _MOST_CLUSTERED or any(
        len(part) * variety >= _ENOUGH_TO_MISS and _variety(part) < _LEAST_VARIETY * variety
        for part in np.array_split(labels, _PARTS)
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
