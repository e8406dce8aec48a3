"""A batch of documents as arrays of numbered features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayestream.arrays import Bools, FeatureKeys, Ints, Vectors, ranges
from bayestream.text.feature_keys import FINGERPRINT, TOKENS, are_words, form_keys, views_of


@dataclass
class Texts:
    """`occurrences` lists feature numbers by text and then by view; each such run is a segment."""

    keys: FeatureKeys  # by feature, ascending
    occurrences: Ints
    is_form: Bools  # by occurrence: the text has this word only as a form of another token
    sizes: Ints  # text by view; only as many views as the batch has
    fingerprints: Ints  # the feature of each text, if the kind has them
    names: list[str]
    # By feature, two places in `names`: a pair's tokens, a field and its token, or 0 and a token.
    spelling: Ints
    vectors: Vectors | None = None  # by text, if the kind has an encoder

    def __post_init__(self) -> None:
        self.views: int = self.sizes.shape[1]
        self.bounds = np.concatenate([[0], self.sizes.cumsum()])

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def segment_of(self) -> Ints:
        return np.arange(self.sizes.size).repeat(self.sizes.reshape(-1))

    @cached_property
    def view_of(self) -> Ints:
        return views_of(self.keys)

    @cached_property
    def is_word(self) -> Bools:
        return are_words(self.keys)

    @cached_property
    def counts_forms(self) -> Bools:
        """By feature: it counts the forms of the next, a word, and never occurs itself."""
        is_twin = (self.keys[:-1] == form_keys(self.keys[1:])) & self.is_word[1:]
        return np.append(is_twin, False)[: len(self.keys)]

    def wordings(self) -> list[int]:
        """By text: a hash of its words, whatever their order, its punctuation or its attributes."""
        of_words = self.keys * (self.is_word & (self.view_of == TOKENS))
        sums = np.append(np.uint64(0), of_words[self.occurrences].cumsum())
        return list(np.diff(sums[self.bounds[:: self.views]]).tolist())

    def places_of(self, texts: Ints, before: int = FINGERPRINT) -> tuple[Ints, Ints]:
        """The places of these texts' occurrences in the earlier views, and how many each has."""
        starts = self.bounds[texts * self.views]
        lengths = self.bounds[texts * self.views + min(before, self.views)] - starts
        return ranges(starts, lengths), lengths

    def arranged(self, order: Sequence[int]) -> "Texts":
        """These texts in this order, with the same features."""
        texts = np.array(order, np.int64)
        if np.array_equal(texts, np.arange(len(self))):
            return self
        places = self.places_of(texts)[0]
        return replace(
            self,
            occurrences=self.occurrences[places],
            is_form=self.is_form[places],
            sizes=self.sizes[texts],
            fingerprints=self.fingerprints[texts] if len(self.fingerprints) else self.fingerprints,
            vectors=None if self.vectors is None else self.vectors[texts],
        )
