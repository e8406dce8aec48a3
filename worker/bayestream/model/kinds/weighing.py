"""How much each passage of a text counts. docs/reference/kinds.md has the formulas."""

from dataclasses import dataclass, replace

import numpy as np

from bayestream.arrays import Bools, Floats, Ints, Vectors, firsts
from bayestream.model.counts.batch import Counts
from bayestream.model.counts.tables import COUNTS
from bayestream.text.feature_keys import ASIDES, ECHOES, TOKENS
from bayestream.text.parts.roles import FOOTER, OWN, QUOTED
from bayestream.text.texts import LOOKED_UP, Rivals, Texts

_POWER = 4
_FAMILIARITY_POWER = 1.5
_LEAST_WEIGHT = 0.05
_BOILERPLATE = 0.3  # No feature of it is more telling than this.
_LONGEST_BOILERPLATE = 400  # features


def information(probabilities: Floats, shares: Floats) -> Floats:
    """By passage: how much likelier than their shares it makes some labels. A slot is a row."""
    ratios = np.maximum(probabilities, 1e-30) / shares[:, None]
    gain: Floats = np.maximum(probabilities * np.log(ratios), 0).sum(axis=0)
    return gain


def familiarity(apart: Texts, seen: Ints) -> Floats:
    """By passage. A covering note is worded as no example is, so its few known words mislead."""
    known = np.bincount(apart.segment_of // apart.views, seen[apart.occurrences] > 0, len(apart))
    familiar: Floats = (known / apart.sizes.sum(axis=1)) ** _FAMILIARITY_POWER
    return familiar


def _most_telling(apart: Texts, rivals: Rivals, counts: Counts) -> Floats:
    """By passage, up to 1: how far its best feature keeps to one label, beyond that label's share.

    A feature that no example has gets the passage's prior, since it may yet tell.
    """
    telling = np.ones(len(apart))
    (short,) = (apart.sizes.sum(axis=1) <= _LONGEST_BOILERPLATE).nonzero()
    places, lengths = apart.places_of(short)
    # Boilerplate repeats, so each feature is judged once.
    features, which = np.unique(apart.occurrences[places], return_inverse=True)
    shares = counts.documents / max(counts.examples, 1)
    (slots,) = (shares < 1).nonzero()
    held = counts.table.take(features)[COUNTS][slots]
    shares = shares[slots, None]
    seen = counts.seen[features]
    beyond = ((held - shares * seen) / (1 - shares)).max(axis=0, initial=0)
    each = (beyond[which] + rivals.priors[short].repeat(lengths)) / (seen[which] + 1)
    telling[short] = np.maximum.reduceat(each, lengths.cumsum() - lengths)
    return telling


def priors(texts: Texts, rivals: Rivals, seen: Ints) -> Floats:
    """Lower for an aside whose words have mostly been asides before, as a footer's have."""

    def times_met(view: int) -> Floats:
        (places,) = ((texts.view_of == view) & (texts.rival_of >= 0)).nonzero()
        each = np.log1p(seen[texts.occurrences[places]])
        return np.bincount(texts.rival_of[places], each, len(rivals)).astype(np.float64)

    as_own = times_met(ECHOES) + 1
    lowered: Floats = rivals.priors * as_own / (as_own + times_met(ASIDES))
    return lowered


def _were_mostly_asides(asides: Ints, counts: Counts) -> Bools:
    """Whether more examples had each of these words as that aside than as their sender's own."""
    features, seen = counts.features, counts.seen
    (words,) = (features.is_word & (features.view_of == TOKENS)).nonzero()
    as_own = np.zeros(len(features.names), np.int64)
    as_own[features.spelling[1, words]] = seen[words]
    found: Bools = seen[asides] > as_own[features.spelling[1, asides]]
    return found


def best_of_source(rivals: Rivals, values: Floats) -> Floats:
    """By rival: the highest value in its text or field."""
    is_first = firsts(rivals.owners) | firsts(rivals.sources)
    best: Floats = np.maximum.reduceat(values, is_first.nonzero()[0])[is_first.cumsum() - 1]
    return best


@dataclass(frozen=True)
class Weighing:
    """The rival passages of some texts, as one model sees them."""

    counts: Counts
    texts: Texts
    rivals: Rivals
    priors: Floats
    information: Floats  # in the answer that each would get by itself
    noise: float  # how much of that may be chance
    least_of_own: float  # the least weight of what seems the sender's own

    def weights(self) -> Floats:
        return self._relative(self.priors * (self.information + self.noise), among=True)

    def _relative(self, worth: Floats, among: Bools | bool) -> Floats:
        """The passage that is worth most has 1."""
        worth = worth * among
        weights: Floats = (worth / best_of_source(self.rivals, worth)) ** _POWER
        np.maximum(weights, self.least_of_own * (self.rivals.kinds == OWN) * among, out=weights)
        weights[weights < _LEAST_WEIGHT] = 0
        return weights

    def occurrence_weights(self, weights: Floats) -> Floats:
        each = self.texts.occurrence_weights(weights)
        (sought,) = (self.rivals.passage_of == LOOKED_UP).nonzero()
        if len(sought):
            each[sought] = _were_mostly_asides(self.texts.occurrences[sought], self.counts)
        return each

    def as_scored(self) -> Texts:
        weights = self.weights()
        weighed = self.texts.weighed(self.occurrence_weights(weights))
        return replace(weighed, vectors=pooled_vectors(self.texts, weights))

    def as_learned(self) -> tuple[Texts, list[int]]:
        """With each text's bits for `as_counted`.

        What seems the sender's own is always counted, since only its counts can show that it is
        boilerplate. Once they do, the likeliest asides are counted too, and give the meaning.
        """
        rivals = self.rivals
        is_own = rivals.kinds == OWN
        telling = _most_telling(self.texts.apart, rivals, self.counts)
        may_be_learned = (rivals.kinds == QUOTED) | (rivals.priors > FOOTER.prior)
        of_asides = rivals.priors * (may_be_learned & ~is_own)
        is_promoted = (
            (best_of_source(rivals, telling * is_own) < _BOILERPLATE)
            & (of_asides > 0)
            & (of_asides == best_of_source(rivals, of_asides))
        )
        bits = (is_own | is_promoted) << (rivals.numbers - 1)
        counted = np.bincount(rivals.owners, bits, len(self.texts)).astype(np.int64).tolist()
        has_promoted = best_of_source(rivals, is_promoted.astype(np.float32)) > 0
        # Boilerplate in an example's meaning would make that boilerplate seem to tell.
        worth = self.priors * (self.information + telling + self.noise) * telling
        weights = self._relative(worth, among=np.where(has_promoted, is_promoted, is_own))
        vectors = pooled_vectors(self.texts, weights)
        return replace(as_counted(self.texts, counted), vectors=vectors), counted


def as_counted(texts: Texts, bits: list[int]) -> Texts:
    """Each text has a bit for each rival that counts as the sender's words."""
    if (rivals := texts.rivals) is None:
        return texts
    are_counted = (np.array(bits, np.int64)[rivals.owners] >> (rivals.numbers - 1)) & 1
    return texts.weighed(texts.occurrence_weights(are_counted.astype(np.float32)))


def pooled_vectors(texts: Texts, weights: Floats) -> Vectors | None:
    """By text: the weighted mean of its rivals' vectors, made as long as they are."""
    rivals = texts.rivals
    if texts.vectors is None or not rivals or rivals.vectors is None:
        return texts.vectors
    (having,) = rivals.counts.nonzero()
    vectors = rivals.vectors.astype(np.float32)
    starts = rivals.starts[having]
    sums = np.add.reduceat(vectors * (weights * np.sqrt(rivals.lengths))[:, None], starts)
    lengths = np.maximum.reduceat(np.linalg.norm(vectors, axis=1) * (weights > 0), starts)
    sums *= (lengths / np.maximum(np.linalg.norm(sums, axis=1), 1e-9))[:, None]
    pooled = texts.vectors.copy()
    pooled[having] = np.rint(sums).clip(-127, 127)
    return pooled
