"""Messages as points, so that any two have a likeness of up to 1."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from bayestream.arrays import Bools, Floats, Ints
from bayestream.model.kinds.weighing import best_of_source, pooled_vectors
from bayestream.text.documents import Document
from bayestream.text.feature_keys import TOKENS
from bayestream.text.features import Featuriser, Reading
from bayestream.text.meanings import Encoding
from bayestream.text.parts.roles import DETAIL, OWN
from bayestream.text.passages import UNWEIGHED
from bayestream.text.texts import Rivals, Texts
from bayestream.text.words import NEWEST_RULES, Tokeniser

# Whatever the model's own rules, a signature must not make two messages alike.
_FEATURISER = Featuriser(Tokeniser(rules=NEWEST_RULES), words_only=False)
_DIGIT = re.compile(r"\d")
_FEWEST_WITH_A_CODE = 10  # messages, such as those about one error
# A passage is worth less in proportion, once more messages have it than both of these.
_FEW_COPIES, _SHARE_OF_COPIES = 3, 0.01
_LEAST_WORTH = 0.6  # of the best passage's


def _scaled(rows: csr_array) -> csr_array:
    """Each to a length of 1."""
    lengths = np.sqrt(np.maximum((rows * rows).sum(axis=1), 1e-9))
    return csr_array(rows * (1 / lengths[:, None]), dtype=np.float32)


@dataclass(frozen=True)
class Points:
    """Likeness is the cosine of their words or, with an encoder, its mean with that of meaning."""

    words: csr_array
    meanings: Floats | None = None

    def __len__(self) -> int:
        return self.words.shape[0]

    def __getitem__(self, rows: Ints | slice) -> "Points":
        return Points(self.words[rows], None if self.meanings is None else self.meanings[rows])

    def likeness(self, others: "Points") -> Floats:
        """A row for each of these, and a column for each of the others."""
        cosines: Floats = (self.words @ others.words.T).toarray()
        if self.meanings is not None and others.meanings is not None:
            cosines += self.meanings @ others.meanings.T
            cosines /= 2
        return cosines

    def centres(self, groups: Sequence[Ints]) -> "Points":
        """A point's likeness to a centre is its mean likeness to that group's members."""
        sizes = np.array(list(map(len, groups)))
        shares = (1 / sizes.repeat(sizes)).astype(np.float32)
        starts = np.append(0, sizes.cumsum())
        means = csr_array((shares, np.concatenate(groups), starts), (len(groups), len(self)))
        return Points(means @ self.words, None if self.meanings is None else means @ self.meanings)


def _telling_passages(texts: Texts, rivals: Rivals) -> Bools:
    """A form's heading or a covering note stands in many messages, and must not make them alike."""
    _, wordings, copies = np.unique(
        np.array(texts.apart.wordings(), np.uint64), return_inverse=True, return_counts=True
    )
    few = max(_FEW_COPIES, _SHARE_OF_COPIES * len(texts))
    worth = rivals.priors * np.minimum(few / copies[wordings], 1)
    # A name or a number is rare too, but must not displace a request that many have sent.
    of_sentences = np.where(rivals.priors == DETAIL.prior, 0, worth)
    return worth >= _LEAST_WORTH * best_of_source(rivals, of_sentences)


class Space:
    """Of some documents, in their order."""

    def __init__(
        self,
        documents: Sequence[Document],
        encoding: Encoding | None,
        stored: Mapping[Document, bytes],
    ) -> None:
        """`stored` has the tagged vectors that need not be worked out again."""
        self._reading = reading = Reading(replace(_FEATURISER, encoding=encoding))
        reading.add(documents, stored)
        texts = reading.texts()
        places = np.array([reading.places[each] for each in documents])
        self._kept: set[tuple[int, int]] = set()  # each telling passage's text and number
        if rivals := texts.rivals:
            tells = _telling_passages(texts, rivals)
            self._kept.update(zip(rivals.owners[tells], rivals.numbers[tells], strict=True))
            weights = tells.astype(np.float32)
            weighed = texts.weighed(texts.occurrence_weights(weights))
            texts = replace(weighed, vectors=pooled_vectors(texts, weights))
        owners, views = np.divmod(texts.segment_of, texts.views)
        is_own = (views == TOKENS) & texts.features.is_word[texts.occurrences] & ~texts.is_form
        features, columns = np.unique(texts.occurrences[is_own], return_inverse=True)
        distinct = csr_array(
            (np.ones(len(columns), np.float32), (owners[is_own], columns)),
            (len(texts), len(features)),
        )
        has_word = distinct[places]
        spellings = [texts.features.names[n] for n in texts.features.spelling[1, features].tolist()]
        # An order number is so rare that it would outweigh all that a text is about.
        has_digit = np.array([bool(_DIGIT.search(word)) for word in spellings], np.bool_)
        (kept,) = (~has_digit | (has_word.sum(axis=0) >= _FEWEST_WITH_A_CODE)).nonzero()
        self.has_word: csr_array = has_word[:, kept]
        self.spellings = [spellings[column] for column in kept.tolist()]

        rarity = 1 + np.log((len(documents) + 1) / (self.has_word.sum(axis=0) + 1))
        meanings = None
        if texts.vectors is not None:
            meanings = texts.vectors[places].astype(np.float32)
            meanings /= np.maximum(np.linalg.norm(meanings, axis=1, keepdims=True), 1)
        self.points = Points(_scaled(csr_array(self.has_word * rarity)), meanings)

    def gist(self, document: Document) -> str:
        """The passages that place it, on one line."""
        place = self._reading.places[document]
        text, *fields = (
            " ".join(
                each.text
                for each in source
                if (place, each.number) in self._kept
                or (each.number == UNWEIGHED and each.kind == OWN)
            )
            for source in self._reading.passages_in(document).by_source
        )
        line = " | ".join(each for each in (*fields, text) if each)
        return " ".join(line.split())

    def wordings(self) -> Points:
        """Every word counts the same here, so one rare name does not tell two texts apart."""
        return Points(_scaled(self.has_word))
