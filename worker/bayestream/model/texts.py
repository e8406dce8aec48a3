"""A batch of texts as arrays of numbered features."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from bayestream.model.arrays import Bools, Ints

# The views of a text. Classic has only the first.
TOKENS, PAIRS, FINGERPRINT = range(3)

# A text, and whether it comes with a label.
Reading = tuple[str, bool]


def number(lists: Iterable[list[str]]) -> tuple[list[str], Ints, Ints]:
    """The distinct strings, the number of each occurrence, and which list it is from."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    number_of = numbers.__getitem__
    occurrences: list[int] = []
    sizes = []
    for strings in lists:  # One at a time, so that each is still in the processor's cache.
        occurrences += map(number_of, strings)
        sizes.append(len(strings))
    list_of = np.arange(len(sizes)).repeat(sizes)
    return list(numbers), np.fromiter(occurrences, np.int64, len(occurrences)), list_of


@dataclass
class Texts:
    """`occurrences` lists feature numbers by text and then by view; each such run is a segment."""

    count: int
    views: int
    occurrences: Ints
    segment_of: Ints
    features: list[str]
    view_of: Ints
    is_word: Bools

    def __post_init__(self) -> None:
        self.bounds = self.segment_of.searchsorted(np.arange(self.count * self.views + 1))
        self.sizes = (self.bounds[1:] - self.bounds[:-1]).reshape(-1, self.views)

    def __len__(self) -> int:
        return self.count
