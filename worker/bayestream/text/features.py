"""Documents to features, for a batch at a time. Only a token is ever a Python string."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice

import numpy as np

from bayestream.arrays import Ints
from bayestream.errors import InvalidInput
from bayestream.results import Problem
from bayestream.text.documents import Document
from bayestream.text.feature_keys import attribute_word
from bayestream.text.meanings import Encoding, Meanings
from bayestream.text.occurrences import Collected, texts_of
from bayestream.text.parts.roles import OWN
from bayestream.text.passages import (
    UNWEIGHED,
    Note,
    Passage,
    Passages,
    as_noted,
    is_bare,
    passages_of,
    whole,
)
from bayestream.text.subjects import field_names, opening
from bayestream.text.texts import Rivals, Texts
from bayestream.text.words import Tokeniser

_FINGERPRINT = blake2b(digest_size=8)  # A copy is quicker than a new one.

_Split = list[tuple[Passage, list[str]]]  # a text or a field, with the tokens of each passage


@dataclass(frozen=True, eq=False)
class Featuriser:
    """How a model reads. Two readings agree if they have the very same featuriser."""

    tokeniser: Tokeniser
    # Every word each time that it occurs; or else tokens, pairs and the rest, each once.
    words_only: bool
    encoding: Encoding | None = None
    subject: str = ""  # the field that every document is given
    # Its earlier rules may have counted a request as an aside, so any word is also sought there.
    looks_among_asides: bool = False

    @property
    def tag(self) -> bytes:
        return self.encoding.tag if self.encoding else b""


def _fingerprint_words(names: list[str], sources: list[_Split]) -> list[str]:
    """All the tokens, however they are cut, so that a correction outlasts a change of the cuts."""
    fingerprinted = []
    for name, source in zip(names, sources, strict=True):
        joined = " ".join([" ".join(tokens) for _, tokens in source if tokens])
        if name:
            fingerprinted.append(f"\t{name}\t{joined}")
        elif joined:
            fingerprinted.append(joined)
    return fingerprinted


def _fingerprint_words_of_rules_3(names: list[str], sources: list[_Split]) -> list[str]:
    """Their corrections are stored under it. Each source has its own words first."""
    asides = (pair for source in sources for pair in source[1:])
    fingerprinted = _fingerprint_words(names, [source[:1] for source in sources])
    return fingerprinted + [f"\t{passage.kind}\t{' '.join(tokens)}" for passage, tokens in asides]


class Reading:
    """Documents on their way to features. More can be added after `texts` was called."""

    def __init__(self, featuriser: Featuriser, documents: Iterable[Document] = ()) -> None:
        self.featuriser = featuriser
        self.places: dict[Document, int] = {}
        self.refused: dict[Document, Problem] = {}  # They have a place, and no features.
        tokeniser = featuriser.tokeniser
        self._split = tokeniser.words if featuriser.words_only else tokeniser.tokens_in
        self._documents: list[Document] = []  # by place
        self._passages: dict[int, Passages] = {}  # by place, unless it is one bare text
        self._as_learned: dict[tuple[Document, Note], int] = {}  # where that differs from today
        self._collected = Collected()
        self._meanings = Meanings(featuriser.encoding) if featuriser.encoding else None
        self._texts: Texts | None = None
        self.add(documents)

    def add(self, documents: Iterable[Document], vectors: Mapping[Document, bytes] = {}) -> None:
        """`vectors` are tagged ones that were stored, which need not be worked out again."""
        knows_parts = self.featuriser.tokeniser.knows_parts
        subject = self.featuriser.subject
        places, by_place = self.places, self._documents
        if self._meanings:
            self._meanings.offer(vectors)
        first = len(by_place)
        for document in documents:
            place = len(by_place)
            if places.setdefault(document, place) != place:
                continue
            by_place.append(document)
            has_parts = subject or document.fields or document.attributes
            if has_parts or (knows_parts and not is_bare(document.text)):
                self._passages[place] = passages_of(document) if knows_parts else whole(document)
        if len(by_place) > first:
            self._read_from(first)

    def add_as_learned(self, document: Document, note: Note) -> None:
        """Also as an example with this note was read, so that it can be taken out."""
        self.add([document])
        if note != self.note_of(document) and (document, note) not in self._as_learned:
            place = self._as_learned[document, note] = len(self._documents)
            self._documents.append(document)
            self._passages[place] = as_noted(document, note)
            self._read_from(place)

    def place_as_learned(self, document: Document, note: Note) -> int:
        if note == self.note_of(document):
            return self.places[document]
        return self._as_learned[document, note]

    def note_of(self, document: Document) -> Note:
        passages = self._passages.get(self.places[document])
        return passages.note if passages else ()

    def _ready_to_split(self, texts: list[str]) -> Iterator[str]:
        featuriser = self.featuriser
        return iter(texts if featuriser.words_only else featuriser.tokeniser.spaced(texts))

    def _read_from(self, first: int) -> None:
        """Collects the tokens of the documents from this place on."""
        self._texts = None
        documents = self._documents[first:]
        all_passages = list(map(self._passages.get, range(first, len(self._documents))))
        texts: list[str] = []
        for document, passages in zip(documents, all_passages, strict=True):
            if passages:
                texts += passages.texts()
            else:
                texts.append(document.text)
        ready = self._ready_to_split(texts)
        collected, split = self._collected, self._split
        has_fingerprints = not self.featuriser.words_only
        for place, passages in enumerate(all_passages, first):
            try:
                if passages:
                    fingerprinted = self._collect(place, passages, self._tokenised(passages, ready))
                else:
                    fingerprinted = split(next(ready))
                    collected.add_tokens(place, fingerprinted)
            except InvalidInput as error:
                self.refused[self._documents[place]] = error.problem
                fingerprinted = []
                collected.add_tokens(place, [])
            if has_fingerprints:
                digest = _FINGERPRINT.copy()
                digest.update(" ".join(fingerprinted).encode())
                collected.fingerprints.append(digest.digest())

    def _tokenised(self, passages: Passages, ready: Iterator[str]) -> list[_Split]:
        """Takes its passages' texts from `ready`: all of them, even if it refuses one."""
        own = list(islice(ready, sum(map(len, passages.by_source))))
        tokens = map(self._split, own)
        return [list(zip(source, tokens, strict=False)) for source in passages.by_source]

    def _collect(self, place: int, passages: Passages, sources: list[_Split]) -> list[str]:
        """Returns what its fingerprint is made of."""
        document, subject = self._documents[place], self.featuriser.subject
        names = ["", *field_names(document, subject)]
        if self.featuriser.tokeniser.is_of_rules_3:
            earlier = as_noted(document, ())
            as_then = sources
            if earlier.by_source != passages.by_source:
                as_then = self._tokenised(earlier, self._ready_to_split(earlier.texts()))
            fingerprinted = _fingerprint_words_of_rules_3(names, as_then)
        else:
            fingerprinted = _fingerprint_words(names, sources)
        for name, source in zip(names, sources, strict=True):
            self._collect_source(place, name, source)
        if subject and subject not in names:
            self._collect_openings(place, sources[0])
        if not document.attributes:
            return fingerprinted
        words = [attribute_word(*attribute) for attribute in document.attributes]
        self._collected.add_attributes(place, words)
        return fingerprinted + words

    def _collect_source(self, place: int, field: str, source: _Split) -> None:
        """An aside that is weighed is also read as the sender's words, after those that are."""
        before = 0
        if len(source) > 1:
            source = sorted(source, key=lambda pair: pair[0].kind != OWN)
        for passage, tokens in source:
            if passage.kind != OWN:
                self._collected.add_aside(place, tokens, passage.kind, passage.number)
            if passage.kind == OWN or passage.number != UNWEIGHED:
                self._collected.add_tokens(place, tokens, field, passage.number, before)
                before += len(tokens)

    def _collect_openings(self, place: int, text: _Split) -> None:
        """In place of a subject. Any of the rival passages may prove to be the message."""
        by_number: dict[int, list[str]] = {}
        for passage, tokens in text:
            if passage.kind == OWN or passage.number != UNWEIGHED:
                by_number.setdefault(passage.number, []).extend(tokens)
        for number, tokens in by_number.items():
            if words := opening(filter(self.featuriser.tokeniser.is_word, tokens)):
                self._collected.add_tokens(place, words, self.featuriser.subject, number)

    def texts(self) -> Texts:
        if self._texts is None:
            featuriser = self.featuriser
            texts, passage_of = texts_of(
                self._collected,
                len(self._documents),
                featuriser.tokeniser,
                featuriser.words_only,
                featuriser.looks_among_asides,
            )
            if self._meanings and self._documents:
                self._meanings.find({key: self.passages_in(key) for key in self.places})
                texts.vectors = np.vstack([self._meanings.of(each, 1) for each in self._documents])
            if passage_of is not None:
                texts.rivals = self._rivals(texts, passage_of)
            self._texts = texts
        return self._texts

    def passages_in(self, document: Document) -> Passages:
        return self._passages.get(self.places[document]) or whole(document)

    def _rivals(self, texts: Texts, passage_of: Ints) -> Rivals:
        weighed = {place: each.weighed for place, each in self._passages.items() if each.weighed}
        counts = np.zeros(len(texts), np.int64)
        counts[list(weighed)] = list(map(len, weighed.values()))
        rows = [row for each in weighed.values() for row in each]
        vectors = None
        if self._meanings and texts.vectors is not None:
            each = [self._meanings.of(self._documents[n], len(weighed[n])) for n in weighed]
            vectors = np.vstack([texts.vectors[:0], *each])
        return Rivals(
            counts=counts,
            passage_of=passage_of,
            priors=np.array([row.prior for row in rows]),
            kinds=np.array([row.kind for row in rows], np.str_),
            lengths=np.array([row.length for row in rows], np.int64),
            sources=np.array([row.source for row in rows], np.int64),
            vectors=vectors,
        )

    def tagged_vector(self, document: Document) -> bytes:
        """Once `texts` has been called. It is empty without an encoder."""
        return self._meanings.tagged(document) if self._meanings else b""
