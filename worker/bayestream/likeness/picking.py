"""Which waiting messages are most worth a label. docs/reference/methods.md explains the method."""

import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.likeness.space import Space

_CANDIDATES, _NEIGHBOURS = 1000, 30
_EXPLORING, _LEAST_EXPLORING = 3.0, 0.3
_LENGTH_POWER, _TORN_LENGTH_POWER = 0.5, 0.02  # A longer text teaches more words.
_NOVELTY_POWER = 0.1
_NEAR_DUPLICATE = 0.8


def exploring_share(labels: int, examples: int) -> float:
    """Of a sitting. It falls once most labels that a person gives are ones that the model has."""
    share = _EXPLORING * (labels / examples) ** 2 if labels > 1 else 1
    return min(max(share, _LEAST_EXPLORING), 1)


class Picker:
    """The first points of the space wait, in random order. The rest have a label, or soon will."""

    def __init__(self, space: Space, doubts: Floats, margins: Floats, sitting: int) -> None:
        """`sitting` is how many of the last points the person has just seen, or is about to."""
        count = len(doubts)
        points, wordings = space.points, space.wordings()
        self._points, self._wordings = points[:count], wordings[:count]
        self._doubts, self._margins = doubts, margins
        self._lengths = space.has_word[:count].sum(axis=1)
        self._covered = self._points.likeness(points[count:]).max(axis=1, initial=0)
        seen = self._wordings.likeness(wordings[len(points) - sitting :])
        self._repeats = (seen >= _NEAR_DUPLICATE).sum(axis=1)
        self._is_picked = np.zeros(count, np.bool_)
        self.repeats_of: dict[int, int] = {}  # by pick: how many like it the sitting had

    def _take_best(self, values: Floats) -> int:
        """Of the first points. A near-duplicate comes only when nothing else is left."""
        among = slice(len(values))
        repeats = np.where(self._is_picked[among], np.inf, self._repeats[among])
        best = int(np.where(repeats == repeats.min(), values, -np.inf).argmax())
        self.repeats_of[best] = int(self._repeats[best])
        one = slice(best, best + 1)
        np.maximum(self._covered, self._points.likeness(self._points[one])[:, 0], out=self._covered)
        self._repeats += self._wordings.likeness(self._wordings[one])[:, 0] >= _NEAR_DUPLICATE
        self._is_picked[best] = True
        return best

    def covering(self, count: int) -> list[int]:
        """Those that are like the most doubtful messages which no label is yet like."""
        if not count:
            return []
        likeness = self._points[:_CANDIDATES].likeness(self._points)
        most = min(_NEIGHBOURS, len(self._points))
        neighbours: Ints = np.argpartition(likeness, -most, axis=1)[:, -most:]
        likeness = np.take_along_axis(likeness, neighbours, axis=1)
        doubts = self._doubts[neighbours]
        lengths = self._lengths[: len(likeness)] ** _LENGTH_POWER
        return [
            self._take_best(
                (np.maximum(likeness - self._covered[neighbours], 0) * doubts).sum(axis=1) * lengths
            )
            for _ in range(count)
        ]

    def torn(self, count: int) -> list[int]:
        """Those with the least between their two best labels."""
        worth = (1 - self._margins) * self._lengths**_TORN_LENGTH_POWER
        return [
            self._take_best(worth * np.maximum(1 - self._covered, 0) ** _NOVELTY_POWER)
            for _ in range(count)
        ]
