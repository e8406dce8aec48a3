"""How much each passage of a text counts. docs/kinds.md has the formulas."""

from dataclasses import dataclass, replace

import numpy as np

from bayestream.arrays import Bools, Floats, Ints, Vectors, firsts
from bayestream.model.counts.batch import Counts
from bayestream.model.counts.tables import COUNTS
from bayestream.text.feature_keys import ASIDES, ECHOES
from bayestream.text.parts.roles import OWN
from bayestream.text.texts import Rivals, Texts

_POWER = 4
_LEAST_WEIGHT = 0.05
_BOILERPLATE = 0.3  # No feature of it is more telling than this.
_LONGEST_BOILERPLATE = 400  # features
_LEAST_PRIOR_TO_LEARN = 0.15


def information(probabilities: Floats, shares: Floats) -> Floats:
    """By passage: how much likelier than their shares it makes some labels. A slot is a row."""
    ratios = np.maximum(probabilities, 1e-30) / shares[:, None]
    said: Floats = np.maximum(probabilities * np.log(ratios), 0).sum(axis=0)
    return said


def _most_telling(apart: Texts, rivals: Rivals, counts: Counts) -> Floats:
    """By passage, up to 1: how far its best feature keeps to one label, beyond that label's share.

    A feature that no example has gets the passage's prior, since it may yet tell.
    """
    telling = np.ones(len(apart))
    (short,) = (apart.sizes.sum(axis=1) <= _LONGEST_BOILERPLATE).nonzero()
    places, lengths = apart.places_of(short)
    features = apart.occurrences[places]
    shares = counts.documents / max(counts.examples, 1)
    (slots,) = (shares < 1).nonzero()
    held, shares = counts.table.take(features)[COUNTS][slots], shares[slots, None]
    beyond = ((held - shares * counts.seen[features]) / (1 - shares)).max(axis=0, initial=0)
    each = (beyond + rivals.priors[short].repeat(lengths)) / (counts.seen[features] + 1)
    telling[short] = np.maximum.reduceat(each, lengths.cumsum() - lengths)
    return telling


def priors(texts: Texts, rivals: Rivals, seen: Ints) -> Floats:
    """Lower for an aside whose words have mostly been asides before, as a footer's have."""

    def familiarity(view: int) -> Floats:
        (places,) = ((texts.view_of == view) & (texts.rival_of >= 0)).nonzero()
        each = np.log1p(seen[texts.occurrences[places]])
        return np.bincount(texts.rival_of[places], each, len(rivals)).astype(np.float64)

    as_own = familiarity(ECHOES) + 1
    lowered: Floats = rivals.priors * as_own / (as_own + familiarity(ASIDES))
    return lowered


def best_of_source(rivals: Rivals, values: Floats) -> Floats:
    """By rival: the highest value in its text or field."""
    is_first = firsts(rivals.owners) | firsts(rivals.sources)
    best: Floats = np.maximum.reduceat(values, is_first.nonzero()[0])[is_first.cumsum() - 1]
    return best


@dataclass(frozen=True)
class Weighing:
    """The rival passages of some texts, as one model sees them."""

    texts: Texts
    rivals: Rivals
    priors: Floats
    said: Floats  # the information in the answer that each would get by itself
    noise: float  # how much of that may be chance
    least_of_own: float  # the least weight of what seems the sender's own

    def weights(self, among: Bools | bool = True, extra: Floats | float = 0.0) -> Floats:
        """The passage that says most, for its prior, has 1."""
        worth = self.priors * (self.said + extra + self.noise) * among
        weights: Floats = (worth / best_of_source(self.rivals, worth)) ** _POWER
        np.maximum(weights, self.least_of_own * (self.rivals.kinds == OWN) * among, out=weights)
        weights[weights < _LEAST_WEIGHT] = 0
        return weights

    def as_scored(self) -> Texts:
        weights = self.weights()
        return replace(self.texts.weighed(weights), vectors=pooled_vectors(self.texts, weights))

    def as_learned(self, counts: Counts) -> tuple[Texts, list[int]]:
        """With each text's bits for `as_counted`.

        What seems the sender's own is always counted, since only its counts can show that it is
        boilerplate. Once they do, the likeliest asides are counted too, and give the meaning.
        """
        rivals, is_own = self.rivals, self.rivals.kinds == OWN
        telling = _most_telling(self.texts.apart, rivals, counts)
        of_asides = np.where(is_own | (rivals.priors < _LEAST_PRIOR_TO_LEARN), 0, rivals.priors)
        is_promoted = (
            (best_of_source(rivals, telling * is_own) < _BOILERPLATE)
            & (of_asides > 0)
            & (of_asides == best_of_source(rivals, of_asides))
        )
        bits = (is_own | is_promoted) << (rivals.numbers - 1)
        counted = np.bincount(rivals.owners, bits, len(self.texts)).astype(np.int64).tolist()
        has_promoted = best_of_source(rivals, is_promoted.astype(np.float32)) > 0
        weights = self.weights(np.where(has_promoted, is_promoted, is_own), telling)
        vectors = pooled_vectors(self.texts, weights)
        return replace(as_counted(self.texts, counted), vectors=vectors), counted


def as_counted(texts: Texts, bits: list[int]) -> Texts:
    """Each text has a bit for each rival that counts as the sender's words."""
    if (rivals := texts.rivals) is None:
        return texts
    are_counted = np.array(bits, np.int64)[rivals.owners] >> (rivals.numbers - 1) & 1
    return texts.weighed(are_counted.astype(np.float32), looked_up=0)


def pooled_vectors(texts: Texts, weights: Floats) -> Vectors | None:
    """By text: the weighted mean of its rivals' vectors, made as long as they are."""
    rivals = texts.rivals
    if texts.vectors is None or not rivals or rivals.vectors is None:
        return texts.vectors
    (having,) = rivals.counts.nonzero()
    vectors, starts = rivals.vectors.astype(np.float32), rivals.starts[having]
    sums = np.add.reduceat(vectors * (weights * np.sqrt(rivals.lengths))[:, None], starts)
    lengths = np.maximum.reduceat(np.linalg.norm(vectors, axis=1) * (weights > 0), starts)
    sums *= (lengths / np.maximum(np.linalg.norm(sums, axis=1), 1e-9))[:, None]
    pooled = texts.vectors.copy()
    pooled[having] = np.rint(sums).clip(-127, 127)
    return pooled
