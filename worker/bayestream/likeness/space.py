"""Messages as points, so that any two have a likeness of up to 1."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from bayestream.arrays import Floats, Ints, Vectors
from bayestream.text.documents import Document
from bayestream.text.feature_keys import TOKENS
from bayestream.text.features import Featuriser, Reading
from bayestream.text.words import NEWEST_RULES, Tokeniser

# Whatever the model's own rules, a signature must not make two messages alike.
_FEATURISER = Featuriser(Tokeniser(rules=NEWEST_RULES), words_only=False)
_DIGIT = re.compile(r"\d")
_FEWEST_WITH_A_CODE = 10  # messages, such as those about one error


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


class Space:
    """Of some documents, in their order."""

    def __init__(self, documents: Sequence[Document], vectors: Vectors | None) -> None:
        reading = Reading(_FEATURISER, documents)
        texts = reading.texts()
        owners, views = np.divmod(texts.segment_of, texts.views)
        is_own = (views == TOKENS) & texts.is_word[texts.occurrences] & ~texts.is_form
        features, columns = np.unique(texts.occurrences[is_own], return_inverse=True)
        places = (owners[is_own], columns)
        distinct = csr_array(
            (np.ones(len(columns), np.float32), places), (len(texts), len(features))
        )
        has_word = distinct[np.array([reading.places[each] for each in documents])]
        spellings = [texts.names[place] for place in texts.spelling[1, features].tolist()]
        # An order number is so rare that it would outweigh all that a text is about.
        has_digit = np.array([bool(_DIGIT.search(word)) for word in spellings], np.bool_)
        (kept,) = (~has_digit | (has_word.sum(axis=0) >= _FEWEST_WITH_A_CODE)).nonzero()
        self.has_word: csr_array = has_word[:, kept]
        self.spellings = [spellings[column] for column in kept.tolist()]

        rarity = 1 + np.log((len(documents) + 1) / (self.has_word.sum(axis=0) + 1))
        meanings = None
        if vectors is not None:
            meanings = vectors.astype(np.float32)
            meanings /= np.maximum(np.linalg.norm(meanings, axis=1, keepdims=True), 1)
        self.points = Points(_scaled(csr_array(self.has_word * rarity)), meanings)

    def wordings(self) -> Points:
        """Every word counts the same here, so one rare name does not tell two texts apart."""
        return Points(_scaled(self.has_word))
