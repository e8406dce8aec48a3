"""All that an erase leaves: digests by which a message is kept out when it comes again."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import msgspec

from bayestream.errors import Damaged
from bayestream.store import codec
from bayestream.store.records import plain_text
from bayestream.store.seeded import Digests, key_of_id
from bayestream.store.store import Store
from bayestream.store.writes import Write, set_fields
from bayestream.text.documents import Document

_OPENING, _START = 48, 16  # characters
_READ_FOR_OPENING = 4000  # characters, of which many may be white space
_TEXT = "text:"
# By a direct call, a producer or the backlog; by a file's digest and row; by a stream's entry.
_MADE_UP = re.compile(r"(?!\d+$)[0-9a-f]{16}(-\d+)?|[0-9a-f]{20}:\d+|(.*/)?\d{13}-\d+")


def _opening(document: Document) -> str:
    text = (document.text or document.shown).lstrip()[:_READ_FOR_OPENING]
    return plain_text(text).casefold()[:_OPENING]


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest()


class Opening(msgspec.Struct, array_like=True, frozen=True, order=True):
    """A short text is all opening, and may come again longer or shorter as its thread grows."""

    length: int
    digest: str
    start: str  # so short a digest that nobody can confirm a guess of those few characters

    @classmethod
    def of(cls, document: Document) -> "Opening":
        text = _opening(document)
        return cls(length=len(text), digest=_digest(text, 8), start=_digest(text[:_START], 2))

    def is_of(self, document: Document) -> bool:
        text = _opening(document)
        if len(text) < self.length:
            return _digest(text[:_START], 2) == self.start
        around_its_end = text[self.length - 1 : self.length + 1]
        if len(around_its_end) == 2 and around_its_end.isascii() and around_its_end.isalnum():
            return False  # "Hi" has not grown into "High".
        return _digest(text[: self.length], 8) == self.digest


class Erasure(msgspec.Struct, array_like=True, frozen=True):
    """Of one id, with the openings of its texts. Or of one whole text, with those of its fields."""

    millisecond: int
    openings: tuple[Opening, ...] = ()
    had_no_id: bool = False  # of a text, which then stands in for the id

    def is_of(self, document: Document) -> bool:
        """If the erase saw no text, any text may be the one."""
        return not self.openings or any(each.is_of(document) for each in self.openings)

    def joined(self, other: "Erasure") -> "Erasure":
        openings = tuple(sorted({*self.openings, *other.openings}))
        millisecond = max(self.millisecond, other.millisecond)
        return Erasure(millisecond, openings, self.had_no_id or other.had_no_id)


_erasure = msgspec.json.Decoder(Erasure).decode


def key_of_text(document: Document) -> str:
    return _TEXT + Digests.of(document).key


def _fields_of(document: Document) -> Document:
    return Document("", document.fields)


def is_made_up(key: str) -> bool:
    """Whether an id has one of the forms that a message without one is given."""
    return bool(_MADE_UP.fullmatch(key))


def is_of_id(key: str) -> bool:
    return not key.startswith(_TEXT)


def decode(data: bytes) -> Erasure:
    try:
        return _erasure(data)
    except codec.MALFORMED:
        raise Damaged("its record of what was erased cannot be read") from None


def find(store: Store, keys: Sequence[str]) -> dict[str, Erasure]:
    found = zip(keys, store.fields(store.keys.erased, keys), strict=True)
    return {key: decode(data) for key, data in found if data}


@dataclass(frozen=True)
class Erased:
    """Those of some ids and texts that were erased."""

    ids: Mapping[str, Erasure] = field(default_factory=dict)
    texts: Mapping[Document, Erasure] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.ids or self.texts)

    def has_text(self, document: Document, has_no_id: bool) -> bool:
        """Two messages with ids of their own may say the same."""
        erasure = self.texts.get(document)
        if erasure is None or not (has_no_id or erasure.had_no_id):
            return False
        if len(document.text) >= _OPENING or not document.fields:
            return True
        return erasure.is_of(_fields_of(document))  # Many subjects share "See attached".


def among(store: Store, ids: Iterable[str], documents: Iterable[Document]) -> Erased:
    of_ids = {each: key_of_id(each) for each in ids}
    of_texts = {each: key_of_text(each) for each in documents}
    found = find(store, [*of_ids.values(), *of_texts.values()])
    return Erased(
        {each: found[key] for each, key in of_ids.items() if key in found},
        {each: found[key] for each, key in of_texts.items() if key in found},
    )


def pages(store: Store) -> Iterable[dict[str, Erasure]]:
    for page in store.pages(store.keys.erased):
        yield {key.decode(): decode(data) for key, data in page.items()}


def of_message(key: str, documents: Collection[Document], now: int) -> dict[str, Erasure]:
    """`documents` are all the texts that this id is known to have had."""
    of_texts = {}
    for each in documents:
        fields = (Opening.of(_fields_of(each)),) if each.fields else ()
        of_texts[key_of_text(each)] = Erasure(now, openings=fields, had_no_id=is_made_up(key))
    openings = tuple(sorted(set(map(Opening.of, documents))))
    return {key_of_id(key): Erasure(now, openings), **of_texts}


def adding(store: Store, erasures: Mapping[str, Erasure]) -> Write:
    """An id can be used again, and erased again."""
    earlier = find(store, list(erasures))
    joined = [each.joined(earlier.get(key, each)) for key, each in erasures.items()]
    return set_fields(store.keys.erased, list(erasures), list(map(codec.encode, joined)))
