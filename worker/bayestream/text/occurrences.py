"""From a batch's tokens to its numbered features, in arrays."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, compress, count
from operator import not_

import numpy as np

from bayestream.arrays import FeatureKeys, Ints, firsts, ranges
from bayestream.text.feature_keys import (
    ASIDES,
    ATTRIBUTES,
    ECHOES,
    FIELDS,
    FINGERPRINT,
    PAIRS,
    TOKENS,
    are_words,
    form_keys,
    hashes,
    joined,
    keyed,
)
from bayestream.text.parts.roles import QUOTED, SIGNATURE
from bayestream.text.passages import UNWEIGHED
from bayestream.text.texts import LOOKED_UP, Features, Texts
from bayestream.text.words import Tokeniser

# Only so many tokens of a text or field give pairs and forms. This belongs to the storage format,
# since forgetting must find the features that learning added.
_MOST_LEADING_TOKENS = 20_000

# An occurrence is sorted as one number, of its segment, feature and passage, and a bit for a form.
_PASSAGE_SHIFT, _FEATURE_SHIFT, _SEGMENT_SHIFT = 1, 6, 36
_BELOW_FEATURE = (1 << _FEATURE_SHIFT) - 1
_BELOW_SEGMENT = (1 << _SEGMENT_SHIFT) - 1


class Collected:
    """Tokens as they are read. Each distinct string has a number, and 0 is the empty one."""

    def __init__(self) -> None:
        self.numbers: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._number_of = self.numbers.__getitem__
        self.tokens: list[int] = []
        self.passages: list[int] = []  # for each: its text, field, length, number and `before`
        self.asides: list[int] = []  # the tokens outside the sender's own words
        self.aside_parts: list[int] = []  # for each: its text, kind, length and number
        self.attributes: list[int] = []  # for each: its text and word
        self.fingerprints: list[bytes] = []

    def add_tokens(
        self,
        text: int,
        tokens: list[str],
        field: str = "",
        number: int = UNWEIGHED,
        before: int = 0,
    ) -> None:
        """Of one passage. `before` is how many its text or field has given so far."""
        self.tokens += map(self._number_of, tokens)
        self.passages += (text, self.numbers[field], len(tokens), number, before)

    def add_aside(self, text: int, tokens: list[str], kind: str, number: int) -> None:
        self.asides += map(self._number_of, tokens)
        self.aside_parts += (text, self.numbers[kind], len(tokens), number)

    def add_attributes(self, text: int, words: list[str]) -> None:
        for word in words:
            self.attributes += (text, self.numbers[word])


@dataclass(frozen=True, slots=True)
class _Occurrences:
    """The features of one view, which `first` and `second` spell, and where they occur."""

    view: int
    keys: FeatureKeys
    texts: Ints  # by occurrence
    second: Ints
    first: Ints | int = 0
    passages: Ints | int = UNWEIGHED  # by occurrence
    # Tokens repeat so often that each is listed once. This has each occurrence's place in `keys`.
    listed: Ints | None = None
    forms: int = 0  # how many of the last occurrences are only forms of a token

    def sort_keys(self, features: Ints, views: int) -> Ints:
        """By occurrence, without the form. `features` has the number of each of its keys."""
        keys = (features << _FEATURE_SHIFT) + (self.view << _SEGMENT_SHIFT)
        if self.listed is not None:
            keys = keys[self.listed]
        keys += self.texts * (views << _SEGMENT_SHIFT)
        if isinstance(self.passages, np.ndarray) or self.passages != UNWEIGHED:
            keys += self.passages << _PASSAGE_SHIFT
        return keys


def _ints(values: Sequence[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values))


def _all_but(is_plain: Callable[[bytes], bool], names: list[str]) -> list[int]:
    """The places of the other names. A test of bytes is quick, and only passes ASCII."""
    return list(compress(count(), map(not_, map(is_plain, map(str.encode, names)))))


def _leading(tokens: Ints, passage_of: Ints, lengths: Ints, before: Ints) -> tuple[Ints, Ints]:
    if len(tokens) <= _MOST_LEADING_TOKENS or (lengths + before).max() <= _MOST_LEADING_TOKENS:
        return tokens, passage_of
    starts = lengths.cumsum() - lengths - before
    leads = np.arange(len(tokens)) - starts[passage_of] < _MOST_LEADING_TOKENS
    return tokens[leads], passage_of[leads]


def _pairs(tokens: Ints, passage_of: Ints, passages: int) -> tuple[Ints, Ints, Ints]:
    """Each pair's passage and its two tokens. Token 0 marks the start and the end of a passage."""
    marked = np.zeros(len(tokens) + passages + 1, np.int64)
    marked[np.arange(1, len(tokens) + 1) + passage_of] = tokens
    return (marked[:-1] == 0).cumsum() - 1, marked[:-1], marked[1:]


def _forms(
    collected: Collected, tokeniser: Tokeniser, tokens: Ints, passage_of: Ints
) -> tuple[Ints, Ints] | None:
    """The plainer forms of these tokens, if they have any, each with its token's passage."""
    names = list(collected.numbers)
    # Most tokens are just ASCII letters, or one mark, and those have no other forms.
    unusual = [number for number in _all_but(bytes.isalpha, names) if len(names[number]) > 1]
    if not unusual:
        return None
    unusual = list(compress(unusual, np.bincount(tokens, minlength=len(names))[unusual].tolist()))
    forms = [tokeniser.forms(names[number]) for number in unusual]
    if not any(forms):
        return None
    sizes = np.zeros(len(names), np.int64)
    sizes[unusual] = _ints(list(map(len, forms)))
    numbers = np.fromiter(map(collected.numbers.__getitem__, chain.from_iterable(forms)), np.int64)
    (having,) = (sizes > 0)[tokens].nonzero()
    lengths = sizes[tokens[having]]
    starts = (sizes.cumsum() - sizes)[tokens[having]]
    return numbers[ranges(starts, lengths)], passage_of[having].repeat(lengths)


def _occurrences(
    collected: Collected, tokeniser: Tokeniser, words_only: bool, looks_among_asides: bool
) -> list[_Occurrences]:
    owners, fields, lengths, numbers, before = _ints(collected.passages).reshape(-1, 5).T
    tokens = _ints(collected.tokens)
    passage_of = np.arange(len(owners)).repeat(lengths)
    leading = _leading(tokens, passage_of, lengths, before)
    literal = len(tokens)  # Any after these are forms.
    if tokeniser.has_forms and not words_only and (forms := _forms(collected, tokeniser, *leading)):
        tokens = np.concatenate([tokens, forms[0]])
        passage_of = np.concatenate([passage_of, forms[1]])
    sought = [collected.numbers[QUOTED], collected.numbers[SIGNATURE]] if looks_among_asides else []
    names = list(collected.numbers)
    hashed = hashes(names)
    is_word = np.ones(len(names), np.bool_)
    if not words_only:
        for number in _all_but(bytes.isalnum, names):
            is_word[number] = tokeniser.is_word(names[number])
    is_weighed = np.count_nonzero(numbers)

    def numbers_of(passages: Ints) -> Ints | int:
        return numbers[passages] if is_weighed else UNWEIGHED

    (used,) = np.bincount(tokens).nonzero()
    place_in_used = np.empty(len(names), np.int64)
    place_in_used[used] = np.arange(len(used))
    found = [
        _Occurrences(
            view=TOKENS,
            keys=keyed(hashed, TOKENS, is_word)[used],
            texts=owners[passage_of],
            second=used,
            passages=numbers_of(passage_of),
            listed=place_in_used[tokens],
            forms=len(tokens) - literal,
        )
    ]

    def add_joined(view: int, texts: Ints, first: Ints, second: Ints, passages: Ints | int) -> None:
        keys = keyed(joined(hashed[first], hashed[second]), view)
        found.append(
            _Occurrences(view, keys, texts=texts, first=first, second=second, passages=passages)
        )

    if not words_only:
        of_pairs, first, second = _pairs(*leading, len(lengths))
        add_joined(PAIRS, owners[of_pairs], first, second, numbers_of(of_pairs))
        if np.count_nonzero(fields):
            (named,) = fields[passage_of].nonzero()
            of_named = passage_of[named]
            add_joined(
                FIELDS, owners[of_named], fields[of_named], tokens[named], numbers_of(of_named)
            )
    if collected.attributes:
        texts, words = _ints(collected.attributes).reshape(-1, 2).T
        keys = keyed(hashed[words], ATTRIBUTES, True)
        found.append(_Occurrences(ATTRIBUTES, keys, texts=texts, second=words))
    for kind in sought:
        (own,) = is_word[tokens[:literal]].nonzero()
        add_joined(ASIDES, owners[passage_of[own]], np.full(len(own), kind), tokens[own], LOOKED_UP)
    if collected.asides:
        texts, kinds, sizes, of_asides = _ints(collected.aside_parts).reshape(-1, 4).T
        asides = _ints(collected.asides)
        (places,) = is_word[asides].nonzero()
        words = asides[places]
        parts = np.arange(len(texts)).repeat(sizes)[places]
        add_joined(ASIDES, texts[parts], kinds[parts], words, of_asides[parts])
        echoes = _Occurrences(
            view=ECHOES,
            keys=keyed(hashed[words], TOKENS, True),
            texts=texts[parts],
            second=words,
            passages=of_asides[parts],
        )
        found.append(echoes)
    return found


def _spelling(halves: list[tuple[Ints | int, Ints]], size: int, leaders: Ints) -> Ints:
    """By feature. The keys that come after those of `halves` are not spelled."""
    by_key = np.zeros((2, size), np.int64)
    start = 0
    for first, second in halves:
        end = start + len(second)
        by_key[0, start:end], by_key[1, start:end] = first, second
        start = end
    return by_key.take(leaders, axis=1)


def texts_of(
    collected: Collected,
    size: int,
    tokeniser: Tokeniser,
    words_only: bool,
    looks_among_asides: bool,
) -> tuple[Texts, Ints | None]:
    """With the number of each occurrence's passage, unless all count in full."""
    found = _occurrences(collected, tokeniser, words_only, looks_among_asides)
    views = found[-1].view + 1
    tokens = found[TOKENS]
    fingerprints = keyed(np.frombuffer(b"".join(collected.fingerprints), "<u8"), FINGERPRINT)
    of_forms = fingerprints[:0]
    if tokeniser.has_forms and not words_only:
        read = np.concatenate([tokens.keys, found[-1].keys]) if views > ECHOES else tokens.keys
        of_forms = form_keys(read[are_words(read)])
    keys = np.concatenate([*(each.keys for each in found), fingerprints, of_forms])
    order = keys.argsort()
    (starts,) = (is_first := firsts(keys[order])).nonzero()
    features = np.empty(len(keys), np.int64)
    features[order] = is_first.cumsum() - 1
    leaders = order[starts]  # by feature: one place in `keys` that has it

    ends = list(accumulate([len(each.keys) for each in found]))
    by_view = [
        each.sort_keys(features[end - len(each.keys) : end], views)
        for each, end in zip(found, ends, strict=True)
    ]
    if tokens.forms and tokens.listed is not None:
        by_view[TOKENS][-tokens.forms :] += are_words(tokens.keys[tokens.listed[-tokens.forms :]])
    places = np.concatenate(by_view)
    places.sort()
    if not words_only:
        places = places[firsts(places >> _PASSAGE_SHIFT)]
    halves = [(each.first, each.second) for each in found]
    spell = partial(_spelling, halves, len(keys), leaders)
    texts = Texts(
        features=Features(keys[leaders], list(collected.numbers), spell),
        occurrences=(places & _BELOW_SEGMENT) >> _FEATURE_SHIFT,
        is_form=(places & 1).astype(np.bool_),
        sizes=np.bincount(places >> _SEGMENT_SHIFT, minlength=size * views).reshape(-1, views),
        fingerprints=features[ends[-1] : ends[-1] + len(fingerprints)],
    )
    if looks_among_asides or not isinstance(tokens.passages, int):
        return texts, (places & _BELOW_FEATURE) >> _PASSAGE_SHIFT
    return texts, None
