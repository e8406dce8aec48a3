"""From a batch's tokens to its numbered features, in arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count

import numpy as np

from bayestream.arrays import Bools, FeatureKeys, Ints, firsts, ranges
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
    first: Ints
    second: Ints
    passages: Ints | int = UNWEIGHED  # by occurrence
    # Tokens repeat so often that each is listed once. This has each occurrence's place in `keys`.
    listed: Ints | slice = field(default_factory=lambda: slice(None))
    forms: int = 0  # how many of the last occurrences are only forms of a token

    def sort_keys(self, views: int) -> Ints:
        """By occurrence, without the feature and the form."""
        keys = self.texts * (views << _SEGMENT_SHIFT)
        keys += (self.view << _SEGMENT_SHIFT) + (self.passages << _PASSAGE_SHIFT)
        return keys


def _ints(values: Sequence[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values))


def _are_plain(tokens: Sequence[str]) -> Bools:
    """Most tokens are just ASCII letters, which makes them words that have no other forms."""
    return np.fromiter(map(bytes.isalpha, map(str.encode, tokens)), np.bool_, len(tokens))


def _leading(tokens: Ints, passage_of: Ints, lengths: Ints, before: Ints) -> tuple[Ints, Ints]:
    if (lengths + before).max(initial=0) <= _MOST_LEADING_TOKENS:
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
) -> tuple[Ints, Ints]:
    """The plainer forms of these tokens, each with its token's passage."""
    names = list(collected.numbers)
    is_token = np.zeros(len(names), np.bool_)
    is_token[tokens] = True
    (unusual,) = (is_token & ~_are_plain(names)).nonzero()
    forms = [tokeniser.forms(names[number]) for number in unusual.tolist()]
    sizes = np.zeros(len(names), np.int64)
    sizes[unusual] = _ints(list(map(len, forms)))
    numbers = _ints([collected.numbers[form] for form in chain.from_iterable(forms)])
    (having,) = sizes[tokens].nonzero()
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
    if tokeniser.has_forms and not words_only:
        forms, of_forms = _forms(collected, tokeniser, *leading)
        tokens, passage_of = np.append(tokens, forms), np.append(passage_of, of_forms)
    sought = [collected.numbers[QUOTED], collected.numbers[SIGNATURE]] if looks_among_asides else []
    names = list(collected.numbers)
    hashed = hashes(names)
    is_word = _are_plain(names) | words_only
    (unusual,) = (~is_word).nonzero()
    is_word[unusual] = [tokeniser.is_word(names[number]) for number in unusual.tolist()]
    is_weighed = numbers.any()

    def numbers_of(passages: Ints) -> Ints | int:
        return numbers[passages] if is_weighed else UNWEIGHED

    is_token = np.bincount(tokens, minlength=len(names)) > 0
    (used,) = is_token.nonzero()
    found = [
        _Occurrences(
            view=TOKENS,
            keys=keyed(hashed, TOKENS, is_word)[used],
            texts=owners[passage_of],
            first=np.zeros_like(used),
            second=used,
            passages=numbers_of(passage_of),
            listed=(is_token.cumsum() - 1)[tokens],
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
        if fields.any():
            (named,) = fields[passage_of].nonzero()
            of_named = passage_of[named]
            add_joined(
                FIELDS, owners[of_named], fields[of_named], tokens[named], numbers_of(of_named)
            )
    if collected.attributes:
        texts, words = _ints(collected.attributes).reshape(-1, 2).T
        keys = keyed(hashed[words], ATTRIBUTES, True)
        found.append(
            _Occurrences(ATTRIBUTES, keys, texts=texts, first=np.zeros_like(words), second=words)
        )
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
            first=np.zeros_like(words),
            second=words,
            passages=of_asides[parts],
        )
        found.append(echoes)
    return found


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
        read = np.concatenate([each.keys for each in found if each.view in (TOKENS, ECHOES)])
        of_forms = form_keys(read[are_words(read)])
    keys = np.concatenate([*(each.keys for each in found), fingerprints, of_forms])
    order = keys.argsort()
    is_first = firsts(keys[order])
    features = np.empty(len(keys), np.int64)
    features[order] = is_first.cumsum() - 1
    leaders = order[is_first]  # by feature: one place in `keys` that has it
    occurring = len(keys) - len(fingerprints) - len(of_forms)

    by_view = np.split(
        features[:occurring], np.cumsum([len(each.keys) for each in found[:-1]], dtype=int)
    )
    numbers = np.concatenate([own[each.listed] for own, each in zip(by_view, found, strict=True)])
    places = np.concatenate([each.sort_keys(views) for each in found])
    places += numbers << _FEATURE_SHIFT
    forms = slice(len(tokens.texts) - tokens.forms, len(tokens.texts))
    places[forms] += are_words(keys[leaders[numbers[forms]]])
    places.sort()
    if not words_only:
        places = places[firsts(places >> _PASSAGE_SHIFT)]
    unspelled = np.zeros(len(keys) - occurring, np.int64)
    spelling = [
        np.concatenate([*(each.first for each in found), unspelled])[leaders],
        np.concatenate([*(each.second for each in found), unspelled])[leaders],
    ]
    texts = Texts(
        features=Features(keys[leaders], list(collected.numbers), np.array(spelling)),
        occurrences=(places & _BELOW_SEGMENT) >> _FEATURE_SHIFT,
        is_form=(places & 1).astype(np.bool_),
        sizes=np.bincount(places >> _SEGMENT_SHIFT, minlength=size * views).reshape(-1, views),
        fingerprints=features[occurring : occurring + len(fingerprints)],
    )
    if looks_among_asides or not isinstance(tokens.passages, int):
        return texts, (places & _BELOW_FEATURE) >> _PASSAGE_SHIFT
    return texts, None
