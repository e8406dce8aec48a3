"""Groups of like messages, and which are new to a model. See docs/reference/methods.md."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import bdtr

from bayestream.arrays import Floats, Ints
from bayestream.likeness.space import Points, Space
from bayestream.text.stop_words import ENGLISH

_MOST_CLUSTERED = 3000  # That is quadratic, so any others only join the groups of these.
_LEAST_BY_WORDS, _LEAST_WITH_MEANING = 0.2, 0.35  # mean likeness within a group
_SMALLEST = 3
_MOST_USUAL_DOUBT = 0.5  # So that a model which knows nothing has the largest groups first.
_TELLING_WORDS = 5

SMALLEST_NEW = 15
_MOST_EXAMPLES_IN_NEW = 3
_UNLIKELY = 0.003
_DOUBTFUL_QUANTILE, _DOUBTFUL_MEMBERS, _PLAIN_DOUBT = 0.75, 0.4, 0.4


@dataclass(frozen=True)
class MessageGroup:
    members: Ints  # the most typical first
    is_new: bool


def _least_likeness(points: Points) -> float:
    return _LEAST_BY_WORDS if points.meanings is None else _LEAST_WITH_MEANING


def _by_number(numbers: Ints, smallest: int) -> list[Ints]:
    """The places of each number but -1."""
    sizes = np.bincount(numbers + 1)
    places = np.split(numbers.argsort(kind="stable"), sizes.cumsum()[:-1])
    return [each for each in places[1:] if len(each) >= smallest]


def _clusters(points: Points) -> list[Ints]:
    first = points[:_MOST_CLUSTERED]
    least = _least_likeness(points)
    distances = squareform(np.maximum(1 - first.likeness(first), 0), checks=False)
    numbers = fcluster(linkage(distances, "average"), 1 - least, "distance").astype(np.int64)
    if not (seeds := _by_number(numbers, 2)):
        return []
    centres = first.centres(seeds)
    parts = [np.full(len(first), -1)]
    for number, members in enumerate(seeds):
        parts[0][members] = number
    for start in range(len(first), len(points), _MOST_CLUSTERED):
        likeness = points[start : start + _MOST_CLUSTERED].likeness(centres)
        parts.append(np.where(likeness.max(axis=1) >= least, likeness.argmax(axis=1), -1))
    return _by_number(np.concatenate(parts), _SMALLEST)


def _is_unseen(to_members: Floats, to_examples: Floats, waiting: int) -> bool:
    """Whether too few examples lie in the inner half of a group for that to be chance."""
    size, examples = len(to_members), len(to_examples)
    to_others = (np.median(to_members) * size - 1) / (size - 1)
    inside = int((to_examples >= to_others - 1e-4).sum())
    chance = bdtr(inside, inside + size // 2, examples / (examples + waiting))
    return bool(inside <= _MOST_EXAMPLES_IN_NEW and chance <= _UNLIKELY)


def groups_of(points: Points, doubts: Floats, limit: int, only_new: bool) -> list[MessageGroup]:
    """The least known first. The first points wait, in random order, and the rest are examples."""
    count = len(doubts)
    if count < _SMALLEST or not (clusters := _clusters(points[:count])):
        return []
    usual = min(doubts.mean(), _MOST_USUAL_DOUBT)
    high = np.quantile(doubts, _DOUBTFUL_QUANTILE)
    centres = points.centres(clusters)
    examples = points[count:]

    def to_centre(some: Points, number: int) -> Floats:
        return some.likeness(centres[number : number + 1])[:, 0]

    def is_new(number: int) -> bool:
        members = clusters[number]
        own = doubts[members]
        return (
            len(members) >= SMALLEST_NEW
            and ((own > high).mean() >= _DOUBTFUL_MEMBERS or own.mean() >= _PLAIN_DOUBT)
            and _is_unseen(to_centre(points[members], number), to_centre(examples, number), count)
        )

    new = set(filter(is_new, range(len(clusters)))) if len(examples) else set()
    ranked = sorted(
        new if only_new else range(len(clusters)),
        key=lambda n: (n not in new, (usual - doubts[clusters[n]]).sum()),
    )
    groups = []
    for number in ranked[:limit]:
        members = clusters[number]
        typical_first = (-to_centre(points[members], number)).argsort(kind="stable")
        groups.append(MessageGroup(members[typical_first], is_new=number in new))
    return groups


def telling_words(space: Space, members: Ints) -> list[str]:
    """Those that many members have, and few other messages."""
    inside, everywhere = space.has_word[members].sum(axis=0), space.has_word.sum(axis=0)
    (shared,) = (inside > 1).nonzero()
    others = space.has_word.shape[0] - len(members)
    elsewhere = (everywhere[shared] - inside[shared] + 1) / (others + 2)
    share = inside[shared] / len(members)
    telling = share * np.log(share / elsewhere)
    best = shared[(-telling).argsort(kind="stable")[: (telling > 0).sum()]]
    words = (space.spellings[column] for column in best.tolist())
    return [word for word in words if word not in ENGLISH][:_TELLING_WORDS]
