"""Old examples that a lasting change has made wrong.

They outvote the corrections that tell of the change, so a model that ignores time takes the
corrections for the mistakes. Among like messages, though, a change shows as an order: the old
label comes first, and the new one only after it. Wrong labels show no such order.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.likeness.space import Points

_NEIGHBOURS = 30
_LEAST_WITNESSES = 3  # among an example's neighbours
_MOST_MISFITS = 0.25  # beside the neighbours that have the new label, by likeness
_LEAST_IN_A_CHANGE = 8  # witnesses, and as many outdated examples. Fewer happen by chance.
_MOST_WITNESSES, _MOST_CANDIDATES = 2000, 5000
_MOST_CELLS = 4_000_000  # of likeness, at a time


class Outdated(NamedTuple):
    label: int  # the new one
    confidence: float
    strength: float  # the share of its neighbours that speak for the change, by likeness
    witnesses: list[int]  # the later examples that have the new label


def _neighbours(points: Points, places: Ints) -> Iterator[tuple[int, Ints, Floats]]:
    step, count = max(_MOST_CELLS // len(points), 1), min(_NEIGHBOURS, len(points) - 1)
    for start in range(0, len(places), step):
        some = places[start : start + step]
        for place, likeness in zip(some.tolist(), points[some].likeness(points), strict=True):
            likeness[place] = -1
            nearest = np.argpartition(-likeness, count - 1)[:count]
            nearest = nearest[likeness[nearest] > 0]
            yield place, nearest, likeness[nearest]


def _candidates(points: Points, labels: Ints, overruled: Ints) -> Ints:
    """Those whose label was overruled on more than one like message since."""
    named = Counter[int]()
    for place, near, _ in _neighbours(points, np.flatnonzero(overruled)[:_MOST_WITNESSES]):
        named.update(near[(near > place) & (labels[near] == overruled[place])].tolist())
    most_named = named.most_common(_MOST_CANDIDATES)
    return np.array([place for place, count in most_named if count > 1], np.int64)


def _judged(
    place: int, near: Ints, likeness: Floats, labels: Ints, overruled: Ints
) -> Outdated | None:
    old, theirs = labels[place], labels[near]
    is_against = (near < place) & (overruled[near] == old)
    if not is_against.any():
        return None
    new = int(np.bincount(theirs[is_against]).argmax())
    against = near[is_against & (theirs == new)]
    is_since = near <= against.max()
    is_new = is_since & (theirs == new)
    fitting = float(likeness[is_new].sum())
    misfits = float(likeness[np.where(is_since, theirs == old, theirs == new)].sum())
    if len(against) < _LEAST_WITNESSES or misfits > _MOST_MISFITS * fitting:
        return None
    return Outdated(
        label=new,
        confidence=fitting / (fitting + misfits) * (len(against) + 1) / (len(against) + 2),
        strength=(fitting - misfits) / float(likeness.sum()),
        witnesses=near[is_new].tolist(),
    )


def find_outdated(points: Points, labels: Ints, overruled: Ints) -> dict[int, Outdated]:
    """By place. The examples come newest first, each with the label that it went against, or 0."""
    changes = defaultdict[tuple[int, int], dict[int, Outdated]](dict)
    for place, near, likeness in _neighbours(points, _candidates(points, labels, overruled)):
        if judged := _judged(place, near, likeness, labels, overruled):
            changes[int(labels[place]), judged.label][place] = judged
    found: dict[int, Outdated] = {}
    for change in changes.values():
        witnesses = {place for each in change.values() for place in each.witnesses}
        if min(len(change), len(witnesses)) >= _LEAST_IN_A_CHANGE:
            found |= change
    return found
