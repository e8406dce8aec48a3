"""Documents to features, for a batch at a time. Only a token is ever a Python string."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import chain, count

import numpy as np

from bayestream.arrays import Bools, FeatureKeys, Ints, Vectors, firsts, ranges
from bayestream.errors import InvalidInput
from bayestream.text.documents import Document
from bayestream.text.feature_keys import (
    ASIDES,
    ATTRIBUTES,
    ECHOES,
    FIELDS,
    FINGERPRINT,
    PAIRS,
    TOKENS,
    are_words,
    attribute_word,
    form_keys,
    hashes,
    joined,
    keyed,
)
from bayestream.text.parts import OWN, is_bare, own_words, split_parts
from bayestream.text.subjects import with_subject
from bayestream.text.texts import Texts
from bayestream.text.words import Tokeniser

# Only so many tokens of a part give pairs and forms. This belongs to the storage format, since
# forgetting must find the features that learning added.
_MOST_LEADING_TOKENS = 20_000

Encoder = Callable[[Sequence[Document]], Vectors]


@dataclass(frozen=True, eq=False)
class Featuriser:
    """How a model reads. Two readings agree if they have the very same featuriser."""

    tokeniser: Tokeniser
    # Every word each time that it occurs; or else tokens, pairs and the rest, each once.
    words_only: bool
    encode: Encoder | None = None
    tag: bytes = b""  # of its vectors, for records that may outlive it
    subject: str = ""  # the field that every document is given

    def untagged(self, vector: bytes) -> bytes:
        """Empty if another encoder made it."""
        return vector[len(self.tag) :] if self.tag and vector.startswith(self.tag) else b""


@dataclass(frozen=True, slots=True)
class _Occurrences:
    """The features of one view, which `first` and `second` spell, and where they occur."""

    view: int
    keys: FeatureKeys
    texts: Ints  # by occurrence
    first: Ints
    second: Ints
    # Tokens repeat so often that each is listed once. This has each occurrence's place in `keys`.
    listed: Ints | slice = field(default_factory=lambda: slice(None))
    forms: int = 0  # how many of the last occurrences are only forms of a token


def _ints(values: Sequence[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values))


def _are_plain(tokens: Sequence[str]) -> Bools:
    """Most tokens are just ASCII letters, which makes them words that have no other forms."""
    return np.fromiter(map(bytes.isalpha, map(str.encode, tokens)), np.bool_, len(tokens))


class Reading:
    """Documents on their way to features. More can be added after `texts` was called."""

    def __init__(self, featuriser: Featuriser, documents: Iterable[Document] = ()) -> None:
        self.featuriser = featuriser
        self.places: dict[Document, int] = {}
        self.refused: dict[Document, str] = {}  # They have a place, and no features.
        self._numbers: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._tokens: list[int] = []
        self._parts: list[int] = []  # for each text or field: its document, name and length
        self._asides: list[int] = []  # the tokens outside the sender's own words
        self._aside_parts: list[int] = []  # as `_parts`, with each one's kind for its name
        self._attributes: list[int] = []  # for each: its document and word
        self._fingerprints: list[bytes] = []
        self._vectors: dict[Document, bytes] = {}
        self._texts: Texts | None = None
        self.add(documents)

    def add(self, documents: Iterable[Document], vectors: Mapping[Document, bytes] = {}) -> None:
        """`vectors` are those that were stored, which need not be worked out again."""
        tokeniser, words_only = self.featuriser.tokeniser, self.featuriser.words_only
        split = tokeniser.words if words_only else tokeniser.tokens
        places, number_of = self.places, self._numbers.__getitem__
        knows_parts, subject = tokeniser.knows_parts, self.featuriser.subject
        self._vectors = {**vectors, **self._vectors}
        for document in documents:
            place = len(places)
            if places.setdefault(document, place) != place:
                continue
            self._texts = None
            text = document.text
            try:
                if subject or document.has_parts or (knows_parts and not is_bare(text)):
                    tokens, others = self._add_parts(place, document, split)
                else:
                    tokens, others = split(text), ()
            except InvalidInput as error:
                self.refused[document], tokens, others = str(error), [], ()
            self._tokens += map(number_of, tokens)
            self._parts += (place, 0, len(tokens))
            if not words_only:
                whole = " ".join([*tokens, *others] if others else tokens)
                self._fingerprints.append(blake2b(whole.encode(), digest_size=8).digest())

    def _add_parts(
        self, place: int, document: Document, split: Callable[[str], list[str]]
    ) -> tuple[list[str], Sequence[str]]:
        """All but the text's own tokens. Returns those, and the rest's part of the fingerprint."""
        asides: list[tuple[str, list[str]]] = []

        def own_tokens(text: str) -> list[str]:
            if not self.featuriser.tokeniser.knows_parts:
                return split(text)
            parts = split_parts(text)
            asides.extend((kind, split(words)) for kind, words in parts if kind != OWN)
            return split(own_words(parts))

        own = own_tokens(document.text)
        fields = [(name, own_tokens(value)) for name, value in document.fields]
        if subject := self.featuriser.subject:
            fields = with_subject(fields, filter(self.featuriser.tokeniser.is_word, own), subject)
        words = [attribute_word(*attribute) for attribute in document.attributes]
        for found, numbers, parts in (
            (fields, self._tokens, self._parts),
            (asides, self._asides, self._aside_parts),
        ):
            for name, tokens in found:
                numbers += map(self._numbers.__getitem__, tokens)
                parts += (place, self._numbers[name], len(tokens))
        for word in words:
            self._attributes += (place, self._numbers[word])
        named = (f"\t{name}\t{' '.join(tokens)}" for name, tokens in fields + asides)
        return own, [*named, *words]

    def texts(self) -> Texts:
        if self._texts is None:
            self._texts = self._numbered(self._occurrences())
            self._texts.vectors = self._encoded()
        return self._texts

    def tagged_vector(self, document: Document) -> bytes:
        """Once `texts` has been called. It is empty without an encoder."""
        return self.featuriser.tag + self._vectors.get(document, b"")

    def _encoded(self) -> Vectors | None:
        if not (self.featuriser.encode and self.places):
            return None
        if new := [document for document in self.places if document not in self._vectors]:
            self._vectors.update(zip(new, map(bytes, self.featuriser.encode(new)), strict=True))
        data = b"".join(map(self._vectors.__getitem__, self.places))
        return np.frombuffer(data, np.int8).reshape(len(self.places), -1)

    def _forms(self, tokens: Ints, parts: Ints) -> tuple[Ints, Ints]:
        """The plainer forms of these tokens, each with its token's part."""
        names, is_token = list(self._numbers), np.zeros(len(self._numbers), np.bool_)
        is_token[tokens] = True
        (unusual,) = (is_token & ~_are_plain(names)).nonzero()
        forms = [self.featuriser.tokeniser.forms(names[number]) for number in unusual.tolist()]
        sizes = np.zeros(len(names), np.int64)
        sizes[unusual] = _ints(list(map(len, forms)))
        numbers = _ints([self._numbers[form] for form in chain.from_iterable(forms)])
        (having,) = sizes[tokens].nonzero()
        lengths = sizes[tokens[having]]
        starts = (sizes.cumsum() - sizes)[tokens[having]]
        return numbers[ranges(starts, lengths)], parts[having].repeat(lengths)

    def _occurrences(self) -> list[_Occurrences]:
        words_only = self.featuriser.words_only
        owners, fields, lengths = _ints(self._parts).reshape(-1, 3).T
        tokens, parts = _ints(self._tokens), np.arange(len(owners)).repeat(lengths)
        leading, literal = _leading(tokens, parts, lengths), len(tokens)
        if self.featuriser.tokeniser.has_forms and not words_only:
            tokens, parts = map(
                np.concatenate, zip((tokens, parts), self._forms(*leading), strict=True)
            )
        names = list(self._numbers)
        hashed, is_word = hashes(names), _are_plain(names) | words_only
        (unusual,) = (~is_word).nonzero()
        is_word[unusual] = [self.featuriser.tokeniser.is_word(names[n]) for n in unusual.tolist()]
        is_token = np.bincount(tokens, minlength=len(names)) > 0
        (used,), listed = is_token.nonzero(), (is_token.cumsum() - 1)[tokens]
        keys, forms = keyed(hashed, TOKENS, is_word)[used], len(tokens) - literal
        found = [_Occurrences(TOKENS, keys, owners[parts], used * 0, used, listed, forms)]

        def add_joined(view: int, texts: Ints, first: Ints, second: Ints) -> None:
            keys = keyed(joined(hashed[first], hashed[second]), view)
            found.append(_Occurrences(view, keys, texts, first, second))

        if not words_only:
            pair_parts, first, second = _pairs(*leading, len(lengths))
            add_joined(PAIRS, owners[pair_parts], first, second)
            if fields.any():
                (named,) = fields[parts].nonzero()
                add_joined(FIELDS, owners[parts[named]], fields[parts[named]], tokens[named])
        if self._attributes:
            texts, words = _ints(self._attributes).reshape(-1, 2).T
            keys = keyed(hashed[words], ATTRIBUTES, True)
            found.append(_Occurrences(ATTRIBUTES, keys, texts, np.zeros_like(words), words))
        if self._asides:
            owners, kinds, lengths = _ints(self._aside_parts).reshape(-1, 3).T
            (words,) = is_word[tokens := _ints(self._asides)].nonzero()
            texts, kinds = owners.repeat(lengths)[words], kinds.repeat(lengths)[words]
            tokens = tokens[words]
            add_joined(ASIDES, texts, kinds, tokens)
            keys = keyed(hashed[tokens], TOKENS, True)
            found.append(_Occurrences(ECHOES, keys, texts, np.zeros_like(tokens), tokens))
        return found

    def _numbered(self, found: list[_Occurrences]) -> Texts:
        views, tokens = found[-1].view + 1, found[TOKENS]
        prints = keyed(np.frombuffer(b"".join(self._fingerprints), "<u8"), FINGERPRINT)
        twins = prints[:0]
        if self.featuriser.tokeniser.has_forms and not self.featuriser.words_only:
            read = np.concatenate([each.keys for each in found if each.view in (TOKENS, ECHOES)])
            twins = form_keys(read[are_words(read)])
        keys = np.concatenate([*(each.keys for each in found), prints, twins])
        order = keys.argsort()
        is_first = firsts(keys[order])
        features = np.empty(len(keys), np.int64)
        features[order] = is_first.cumsum() - 1
        leaders, occurring = order[is_first], len(keys) - len(prints) - len(twins)

        # One sort orders the occurrences by segment and feature, each form after its word.
        segments = np.concatenate([each.texts * views + each.view for each in found])
        by_view = np.split(
            features[:occurring], np.cumsum([len(each.keys) for each in found[:-1]], dtype=int)
        )
        numbers = np.concatenate(
            [own[each.listed] for own, each in zip(by_view, found, strict=True)]
        )
        places = (segments << 32) + (numbers << 1)
        forms = slice(len(tokens.texts) - tokens.forms, len(tokens.texts))
        places[forms] += are_words(keys[leaders[numbers[forms]]])
        places.sort()
        if not self.featuriser.words_only:
            places = places[firsts(places >> 1)]
        unspelled = np.zeros(len(keys) - occurring, np.int64)
        spelling = [
            np.concatenate([*(each.first for each in found), unspelled])[leaders],
            np.concatenate([*(each.second for each in found), unspelled])[leaders],
        ]
        return Texts(
            keys=keys[leaders],
            occurrences=(places & 0xFFFFFFFF) >> 1,
            is_form=(places & 1).astype(np.bool_),
            sizes=np.bincount(places >> 32, minlength=len(self.places) * views).reshape(-1, views),
            fingerprints=features[occurring : occurring + len(prints)],
            names=list(self._numbers),
            spelling=np.array(spelling),
        )


def _leading(tokens: Ints, part_of: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    if lengths.max(initial=0) <= _MOST_LEADING_TOKENS:
        return tokens, part_of
    leads = np.arange(len(tokens)) - (lengths.cumsum() - lengths)[part_of] < _MOST_LEADING_TOKENS
    return tokens[leads], part_of[leads]


def _pairs(tokens: Ints, part_of: Ints, parts: int) -> tuple[Ints, Ints, Ints]:
    """Each pair's part and its two tokens. Token 0 marks the start and the end of a part."""
    marked = np.zeros(len(tokens) + parts + 1, np.int64)
    marked[np.arange(1, len(tokens) + 1) + part_of] = tokens
    return (marked[:-1] == 0).cumsum() - 1, marked[:-1], marked[1:]
