"""The features of each kind, for a batch at a time."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import starmap

import numpy as np

from bayestream.model.arrays import Ints, distinct
from bayestream.model.texts import FINGERPRINT, PAIRS, TOKENS, Reading, Texts, number
from bayestream.model.words import Tokeniser, is_word

# Pairs would double the time for which the longest texts hold Redis. Part of the storage
# format: forgetting must find the pairs that learning added.
_MOST_PAIRED_TOKENS = 20_000


def every_word(tokeniser: Tokeniser, readings: Sequence[Reading]) -> Texts:
    words, occurrences, text_of = number(tokeniser.words(text) for text, _ in readings)
    view_of, are_words = np.zeros(len(words), np.int64), np.ones(len(words), np.bool_)
    return Texts(len(readings), 1, occurrences, text_of, words, view_of, are_words)


def _fingerprint(tokens: list[str]) -> str:
    return "\t" + blake2b(" ".join(tokens).encode(), digest_size=8).hexdigest()


def _pairs(
    tokens: list[str], occurrences: Ints, text_of: Ints, texts: int
) -> tuple[list[str], Ints, Ints]:
    """Like `number`, for neighbours. The empty string marks the start and the end of a text."""
    if len(occurrences) > _MOST_PAIRED_TOKENS:
        starts = text_of.searchsorted(np.arange(texts))
        leading = np.arange(len(occurrences)) - starts[text_of] < _MOST_PAIRED_TOKENS
        occurrences, text_of = occurrences[leading], text_of[leading]
    mark = len(tokens)
    marked = np.full(len(occurrences) + texts + 1, mark)
    marked[np.arange(1, len(occurrences) + 1) + text_of] = occurrences
    keys = marked[:-1] * (mark + 1) + marked[1:]
    pairs, numbers = np.unique(keys, return_inverse=True)
    first, second = np.divmod(pairs, mark + 1)
    names = np.array([*tokens, ""], object)
    return (
        ((names + " ")[first] + names[second]).tolist(),
        numbers,
        (marked[:-1] == mark).cumsum() - 1,
    )


def tokens_and_pairs(tokeniser: Tokeniser, readings: Sequence[Reading]) -> Texts:
    """Each counts once in a text. A labelled text also has a fingerprint, which shows repeats."""
    fingerprints = []

    def split(text: str, labelled: bool) -> list[str]:
        tokens = tokeniser.tokens(text)
        fingerprints.append([_fingerprint(tokens)] if labelled else [])
        return tokens

    tokens = number(starmap(split, readings))
    pairs = _pairs(*tokens, len(readings))
    views = {TOKENS: tokens, PAIRS: pairs, FINGERPRINT: number(fingerprints)}

    features: list[str] = []
    keys = []
    for view, (names, occurrences, text_of) in views.items():
        keys.append(((text_of * len(views) + view) << 32) + (occurrences + len(features)))
        features += names
    once = distinct(np.concatenate(keys))
    view_of = np.arange(len(views)).repeat([len(names) for names, _, _ in views.values()])
    are_words = np.zeros(len(features), np.bool_)
    are_words[: len(tokens[0])] = list(map(is_word, tokens[0]))
    return Texts(
        len(readings), len(views), once & 0xFFFFFFFF, once >> 32, features, view_of, are_words
    )
