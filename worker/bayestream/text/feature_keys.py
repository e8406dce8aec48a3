"""A feature's key: 60 bits of hash, one bit that marks a word, and three for its view.

All of this is part of the storage format.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from bayestream.arrays import Bools, FeatureKeys, Ints

# The views of a document. The words outside the sender's own have two: ASIDES counts them apart,
# and ECHOES only looks them up among the TOKENS. A fingerprint stands for a whole document.
TOKENS, PAIRS, FIELDS, ATTRIBUTES, ASIDES, ECHOES, FINGERPRINT = range(7)
VIEWS = ECHOES  # that are counted
_CODES = {TOKENS: 0, PAIRS: 1, FIELDS: 2, ATTRIBUTES: 3, FINGERPRINT: 4, ASIDES: 5}
_VIEW_OF_CODE = np.array([*_CODES, FINGERPRINT, FINGERPRINT])

_VIEW_BITS, _WORD_BIT = np.uint64(7), np.uint64(8)
_SORT_BITS = _VIEW_BITS | _WORD_BIT
_HASH_BITS, _ALL_BUT_WORD_BIT = ~_SORT_BITS, ~_WORD_BIT
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def hashes(names: Iterable[str]) -> FeatureKeys:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, names)), np.uint64)


def joined(first: FeatureKeys, second: FeatureKeys) -> FeatureKeys:
    """The hashes of ordered pairs, from the hashes of their halves."""
    return first * _ODD_MULTIPLIER + second


def keyed(hashed: FeatureKeys, view: int, is_word: Bools | bool = False) -> FeatureKeys:
    keys: FeatureKeys = hashed & _HASH_BITS | np.uint64(_CODES[view])
    if is_word is not False:
        keys |= is_word * _WORD_BIT
    return keys


def views_of(keys: FeatureKeys) -> Ints:
    return _VIEW_OF_CODE.take((keys & _VIEW_BITS).view(np.int64))


def are_words(keys: FeatureKeys) -> Bools:
    marked: Bools = keys & _WORD_BIT != 0
    return marked


def are_own_words(keys: FeatureKeys) -> Bools:
    """Among the tokens, so not attributes."""
    marked: Bools = keys & _SORT_BITS == _WORD_BIT
    return marked


def form_keys(words: FeatureKeys) -> FeatureKeys:
    """Where a word counts when a text has it only as a form of a token. It sorts just before."""
    return words & _ALL_BUT_WORD_BIT


def attribute_word(name: str, value: str) -> str:
    """How `words:LABEL` lists an attribute. No token looks like this."""
    return f"{name}={value}"


def word_keys(words: Sequence[str]) -> FeatureKeys:
    """The keys of fields of `words:LABEL`."""
    hashed = hashes(words)
    is_attribute = np.array(["=" in word[1:] for word in words], np.bool_)
    return np.where(is_attribute, keyed(hashed, ATTRIBUTES, True), keyed(hashed, TOKENS, True))


def field_keys(field: str, tokens: Sequence[str]) -> FeatureKeys:
    return keyed(joined(hashes([field]), hashes(tokens)), FIELDS)
