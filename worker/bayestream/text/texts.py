"""A batch of documents as arrays of numbered features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayestream.arrays import (
    Bools,
    FeatureKeys,
    Floats,
    Ints,
    Vectors,
    firsts,
    ranges,
    running_sums,
)
from bayestream.text.feature_keys import (
    ASIDES,
    FINGERPRINT,
    are_own_words,
    are_words,
    form_keys,
    views_of,
)
from bayestream.text.passages import MOST_WEIGHED, UNWEIGHED

LOOKED_UP = MOST_WEIGHED + 1  # In place of a passage's number: it is scored, and never counted.


@dataclass
class Features:
    """Those that a batch has, in order of their keys."""

    keys: FeatureKeys
    names: list[str]
    spell: Callable[[], Ints]  # Most predictions need no spelling.

    def __post_init__(self) -> None:
        keys = self.keys
        self.view_of: Ints = views_of(keys)
        self.is_word: Bools = are_words(keys)
        # Also as an aside, which `is_word` leaves out because no hash of words lists it.
        self.is_any_word: Bools = self.is_word | (self.view_of == ASIDES)
        # By feature: it counts the forms of the next, a word, and never occurs itself.
        self.counts_forms: Bools = np.zeros(len(keys), np.bool_)
        self.counts_forms[:-1] = (keys[:-1] == form_keys(keys[1:])) & self.is_word[1:]

    @cached_property
    def spelling(self) -> Ints:
        """By feature, two places in `names`: a pair, a field and its token, or 0 and a token."""
        return self.spell()


@dataclass
class Rivals:
    """The passages that are weighed against each other, text after text."""

    counts: Ints  # by text
    passage_of: Ints  # by occurrence of the texts: its passage's number
    priors: Floats
    kinds: NDArray[np.str_]  # of part
    lengths: Ints  # in characters
    sources: Ints  # Those of a text or field compete only with each other.
    vectors: Vectors | None

    def __len__(self) -> int:
        return len(self.priors)

    @cached_property
    def starts(self) -> Ints:
        """By text: the place of its first."""
        starts: Ints = self.counts.cumsum() - self.counts
        return starts

    @cached_property
    def owners(self) -> Ints:
        return np.arange(len(self.counts)).repeat(self.counts)

    @cached_property
    def numbers(self) -> Ints:
        numbers: Ints = np.arange(1, len(self) + 1) - self.starts[self.owners]
        return numbers

    def of(self, texts: Ints, occurrences: Ints | slice) -> "Rivals":
        places = ranges(self.starts[texts], self.counts[texts])
        return Rivals(
            counts=self.counts[texts],
            passage_of=self.passage_of[occurrences],
            priors=self.priors[places],
            kinds=self.kinds[places],
            lengths=self.lengths[places],
            sources=self.sources[places],
            vectors=None if self.vectors is None else self.vectors[places],
        )


@dataclass
class Texts:
    """`occurrences` lists feature numbers by text and then by view; each such run is a segment.

    With `rivals`, a feature occurs once for each passage that has it, until they are `weighed`.
    """

    features: Features
    occurrences: Ints
    is_form: Bools  # by occurrence: the text has this word only as a form of another token
    sizes: Ints  # text by view; only as many views as the batch has
    fingerprints: Ints  # the feature of each text, if the kind has them
    vectors: Vectors | None = None  # by text, if the kind has an encoder
    rivals: Rivals | None = None
    weights: Floats | None = None  # by occurrence, if they are not all 1

    def __post_init__(self) -> None:
        self.views: int = self.sizes.shape[1]

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def bounds(self) -> Ints:
        return running_sums(self.sizes.reshape(-1))

    @cached_property
    def segment_of(self) -> Ints:
        return np.arange(self.sizes.size).repeat(self.sizes.reshape(-1))

    def weighed_sizes(self) -> Floats | Ints:
        if self.weights is None:
            return self.sizes
        return np.bincount(self.segment_of, self.weights, self.sizes.size).reshape(-1, self.views)

    def wordings(self) -> list[int]:
        """By text: a hash of its words, whatever their order, its punctuation or its attributes."""
        keys = self.features.keys
        sums = running_sums((keys * are_own_words(keys))[self.occurrences])
        edges = sums[self.bounds[:: self.views]]
        return list((edges[1:] - edges[:-1]).tolist())

    def places_of(self, texts: Ints, before: int = FINGERPRINT) -> tuple[Ints, Ints]:
        """The places of these texts' occurrences in the earlier views, and how many each has."""
        starts = self.bounds[:: self.views][texts]
        lengths = self.bounds[min(before, self.views) :: self.views][texts] - starts
        return ranges(starts, lengths), lengths

    def _some(self, texts: Ints | slice, places: Ints | slice) -> "Texts":
        some = Texts(
            features=self.features,
            occurrences=self.occurrences[places],
            is_form=self.is_form[places],
            sizes=self.sizes[texts],
            fingerprints=self.fingerprints[texts] if len(self.fingerprints) else self.fingerprints,
            vectors=None if self.vectors is None else self.vectors[texts],
        )
        if self.rivals is not None:
            some.rivals = self.rivals.of(np.arange(len(self))[texts], places)
        return some

    def __getitem__(self, span: range) -> "Texts":
        if len(span) == len(self):
            return self
        first, last = self.bounds[span.start * self.views], self.bounds[span.stop * self.views]
        return self._some(slice(span.start, span.stop), slice(first, last))

    def arranged(self, order: Sequence[int]) -> "Texts":
        """These texts in this order, with the same features."""
        if list(order) == list(range(len(self))):
            return self
        texts = np.array(order, np.int64)
        return self._some(texts, self.places_of(texts)[0])

    @cached_property
    def rival_of(self) -> Ints:
        """By occurrence: the place of its passage among the rivals, or else -1."""
        assert self.rivals is not None
        numbers = self.rivals.passage_of
        starts = self.rivals.starts[self.segment_of // self.views]
        return np.where((numbers == UNWEIGHED) | (numbers == LOOKED_UP), -1, starts + numbers - 1)

    @cached_property
    def view_of(self) -> Ints:
        return np.tile(np.arange(self.views), len(self)).repeat(self.sizes.reshape(-1))

    @cached_property
    def apart(self) -> "Texts":
        """Each of the rivals as a text of its own, and all the sender's."""
        assert self.rivals is not None
        (places,) = ((self.view_of < ASIDES) & (self.rival_of >= 0)).nonzero()
        views = self.view_of[places]
        width = int(views.max(initial=0)) + 1
        segments = self.rival_of[places] * width + views
        places = places[segments.argsort(kind="stable")]
        return Texts(
            features=self.features,
            occurrences=self.occurrences[places],
            is_form=self.is_form[places],
            sizes=np.bincount(segments, minlength=len(self.rivals) * width).reshape(-1, width),
            fingerprints=self.fingerprints[:0],
            vectors=self.rivals.vectors,
        )

    def occurrence_weights(self, weights: Floats) -> Floats:
        """From those of the rivals. As far as one does not count in full, it is an aside.

        What is only looked up gets none.
        """
        assert self.rivals is not None
        each = np.append(weights, np.nan).astype(np.float32)[self.rival_of]
        each = np.where(self.view_of < ASIDES, each, 1 - each)
        each[self.rivals.passage_of == UNWEIGHED] = 1
        each[self.rivals.passage_of == LOOKED_UP] = 0
        return each

    def weighed(self, each: Floats) -> "Texts":
        """Each feature once, with the weight of its heaviest occurrence."""
        (places,) = each.nonzero()
        segments, occurrences = self.segment_of[places], self.occurrences[places]
        (starts,) = (firsts(segments) | firsts(occurrences)).nonzero()
        return replace(
            self,
            occurrences=occurrences[starts],
            is_form=np.logical_and.reduceat(self.is_form[places], starts),
            sizes=np.bincount(segments[starts], minlength=self.sizes.size).reshape(-1, self.views),
            rivals=None,
            weights=np.maximum.reduceat(each[places], starts),
        )
