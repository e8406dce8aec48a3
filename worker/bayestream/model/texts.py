"""A batch of texts as arrays of numbered features."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from bayestream.model.words import is_word

# A text's features, one list for each view of it. Classic has only the first.
Views = tuple[list[str], ...]
TOKENS, PAIRS, FINGERPRINT = range(3)


class Texts:
    """`occurrences` lists feature numbers by text and then by view; each such run is a segment."""

    def __init__(self, texts: Sequence[Views], views: int) -> None:
        segments = list(chain.from_iterable(texts))
        sizes = np.fromiter(map(len, segments), np.int64, len(segments))
        self.views = views
        self.bounds = np.zeros(len(segments) + 1, np.int64)
        sizes.cumsum(out=self.bounds[1:])
        self.segment_of = np.arange(len(segments)).repeat(sizes)
        self.sizes = sizes.reshape(-1, views)

        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        numbered = map(numbers.__getitem__, chain.from_iterable(segments))
        self.occurrences = np.fromiter(numbered, np.int64, len(self.segment_of))
        self.features = list(numbers)

        self.view_of = np.zeros(len(self.features), np.int64)
        self.is_word = np.ones(len(self.features), np.bool_)
        if views > 1:
            self.view_of[self.occurrences] = self.segment_of % views
            self.is_word = self.view_of == TOKENS
            tokens = self.is_word.nonzero()[0]
            self.is_word[tokens] = [is_word(self.features[token]) for token in tokens.tolist()]

    def __len__(self) -> int:
        return len(self.sizes)
