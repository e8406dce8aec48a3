"""The encoder's vectors for the documents of a reading: one each, or one for each rival passage."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from xxhash import xxh32_digest

from bayestream.arrays import Vectors
from bayestream.text.documents import Document
from bayestream.text.parts.roles import OWN
from bayestream.text.passages import UNWEIGHED, Passage, Passages


@dataclass(frozen=True)
class Encoding:
    encode: Callable[[Sequence[str]], Vectors]
    tag: bytes  # starts a vector in a record that may outlive this encoder

    @cached_property
    def _tag_of_several(self) -> bytes:
        return xxh32_digest(self.tag)

    def tag_for(self, passages: Passages) -> bytes:
        """The vectors of rivals serve only for as long as the text is cut in the same places."""
        if not passages.weighed:
            return self.tag
        places = [[*cut] for each in passages.note for cut in each.cuts]
        return self._tag_of_several + xxh32_digest(repr(places).encode())

    def has_made(self, tagged: bytes) -> bool:
        return tagged.startswith((self.tag, self._tag_of_several))


def _to_encode(passages: Passages) -> list[str]:
    """Each rival goes with all that counts in full. The fields come before the text."""
    text, *fields = passages.by_source
    in_order = [each for source in (*fields, text) for each in source if each.text]

    def is_read_with(passage: Passage, rival: int) -> bool:
        return passage.kind == OWN if passage.number == UNWEIGHED else passage.number == rival

    def words_for(rival: int) -> str:
        return "\n".join(each.text for each in in_order if is_read_with(each, rival))

    return [words_for(number) for number in range(1, max(len(passages.weighed), 1) + 1)]


class Meanings:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._stored: dict[Document, bytes] = {}
        self._found: dict[Document, tuple[bytes, Vectors]] = {}  # with the tag that they go by

    def offer(self, stored: Mapping[Document, bytes]) -> None:
        """Tagged vectors, which need not be worked out again."""
        usable = {key: tagged for key, tagged in stored.items() if self._encoding.has_made(tagged)}
        self._stored = usable | self._stored

    def _take_stored(self, document: Document, passages: Passages) -> bool:
        """An example has one vector, which then stands for each of its passages."""
        tagged = self._stored.get(document, b"")
        for tag, rows in (
            (self._encoding.tag, 1),
            (self._encoding.tag_for(passages), len(passages.weighed)),
        ):
            if tagged.startswith(tag):
                vectors = np.frombuffer(tagged, np.int8, offset=len(tag)).reshape(rows, -1)
                self._found[document] = tag, vectors
                return True
        return False

    def find(self, documents: Mapping[Document, Passages]) -> None:
        new = {
            document: _to_encode(passages)
            for document, passages in documents.items()
            if document not in self._found and not self._take_stored(document, passages)
        }
        if new:
            encoded = iter(self._encoding.encode([text for each in new.values() for text in each]))
            for document, texts in new.items():
                vectors = np.array(list(islice(encoded, len(texts))))
                self._found[document] = self._encoding.tag_for(documents[document]), vectors

    def of(self, document: Document, rows: int) -> Vectors:
        vectors = self._found[document][1]
        return vectors if len(vectors) == rows else vectors[:1].repeat(rows, axis=0)

    def tagged(self, document: Document) -> bytes:
        tag, vectors = self._found[document]
        return tag + vectors.tobytes()
