"""What is kept for an id: an example with its history, a prediction, or a row of the backlog."""

import unicodedata
from collections.abc import Iterable, Mapping
from enum import IntEnum
from hashlib import blake2b

import msgspec
from xxhash import xxh3_64_intdigest

from bayestream.model.kinds.base import Trace
from bayestream.model.labels import Label
from bayestream.quality.answer_log import mark_of
from bayestream.quality.live import Score
from bayestream.quality.reliability import CountedGuess
from bayestream.quality.traffic import LateLabel
from bayestream.text.documents import Document, Parts

# The last two have no label. One is a forget that took effect, and the other one that lost.
STANDING, UNDONE, UNDO, FORGOT, OVERRULED_FORGET = range(5)
SAMPLE_RANKS = 2**32


class Rank(IntEnum):
    """engine/standing.py says who may overrule whom."""

    GUESS = 0  # by a machine
    REPORT = 1  # a file's row, of unknown age
    DECISION = 2  # by a person, for this one message


GUESS, REPORT, DECISION = Rank


class LabelEvent(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    label: Label
    order_key: str
    score: Score | None = None  # what the live accuracy counted
    by: str = ""
    state: int = STANDING
    document: Document | None = None  # only if the next event was of another
    mark: int = 0  # the example's, when this was last in force; an undo gives it back
    is_from_file: bool = False
    seen: str = ""  # the version of the message that its sender had in view
    group: str = ""  # names the step that gave it to many messages at once
    is_confirmed: bool = False  # by a person who took a second look at the example
    asked: int = 0  # for the trace, when this is in force
    is_machine: bool = False  # Of those that stand, all of machines come before all of people.
    agrees: bool | None = None  # a machine's, with the answer that the model gave
    is_decision: bool = False  # though it came in a file
    has_later_text: bool = False  # a file has updated the text that it was given to
    late: LateLabel | None = None  # if its message had been answered

    @property
    def is_biased(self) -> bool:
        """Whether it came at a time when mostly mistakes got a label."""
        return bool(self.late and self.late.is_biased)

    @property
    def rank(self) -> Rank:
        if self.is_machine:
            return GUESS
        return REPORT if self.is_from_file and not self.is_decision else DECISION


class Example(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """With no label, the trace of a forgotten example, which outranks earlier entries."""

    label: Label
    document: Document
    position: str  # order key of the last real change, which orders the window
    trace: Trace
    history: list[LabelEvent]  # oldest first
    own_order_key: str = ""
    own_text_order_key: str = ""
    digest: str = ""  # in place of a document that may not be kept
    counted_guesses: tuple[CountedGuess, ...] = ()  # what it added to the reliability

    @property
    def order_key(self) -> str:
        """Of the last request about it, retries included. A file's later rows leave it."""
        return self.own_order_key or self.position

    @property
    def text_order_key(self) -> str:
        """Of the last request that gave its document."""
        return self.own_text_order_key or self.position

    @property
    def is_forgotten(self) -> bool:
        """One that an undo took out has no label either, but has its history."""
        return not self.label and all(each.state == FORGOT for each in self.history)

    def last_asked(self, order_key: str, text_order_key: str) -> "Example":
        return msgspec.structs.replace(
            self,
            own_order_key="" if order_key == self.position else order_key,
            own_text_order_key="" if text_order_key == self.position else text_order_key,
        )

    def has(self, document: Document) -> bool:
        return digest_of(document) == self.digest if self.digest else document == self.document


class KeptPrediction(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    document: Document
    order_key: str
    given: Label | None = None  # NO_LABEL if declined, None if the model was not ready
    best: Label = 0
    confidence: float | None = None
    numbering: int = 0  # of the labels that `given` and `best` stand for
    # If the model has an encoder: a tag of four bytes, by which another encoder passes it over, and
    # then the vector. Weighed passages have one each, after four more bytes for their cuts.
    vector: bytes = b""
    stands_for: int = 0  # how many messages, if a teacher is to be asked about it
    meta: str = ""  # as JSON, and only for that teacher's answer
    # Its place in the traffic, which the commit settles; 0 if unknown. It must stay last.
    number: int = 0


class BacklogRow(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """It stays once it has a label, because the audit draws from all the rows alike."""

    document: Document
    order_key: str
    vector: bytes = b""  # tagged, if the model has an encoder
    is_labelled: bool = False

    def as_answer(self) -> KeptPrediction:
        return KeptPrediction(self.document, self.order_key, vector=self.vector)


class Records(msgspec.Struct):
    """Those of the first `served` ids that were asked for; the rest passed the byte budget."""

    served: int = 0
    examples: dict[str, Example] = {}
    sizes: dict[str, int] = {}  # of the examples, as stored
    answers: dict[str, KeptPrediction] = {}
    backlog: dict[str, BacklogRow] = {}


def marks_of_answers(answers: Iterable[KeptPrediction | None]) -> bytes:
    """For the log of answers."""
    return bytes([mark_of(each.confidence or 0, bool(each.given)) for each in answers if each])


def digest_of(document: Document) -> str:
    data = msgspec.json.encode(document) if document.has_parts else document.text.encode()
    return blake2b(data, digest_size=16).hexdigest()


def plain_text(text: str) -> str:
    """The same after a file is saved again, with other line ends, spaces or forms of accents."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _plain_parts(parts: Parts) -> Parts:
    return tuple((name, plain_text(value)) for name, value in parts)


def row_digest(document: Document) -> str:
    if not (document.fields or document.attributes):
        return blake2b(plain_text(document.text).encode(), digest_size=16).hexdigest()
    fields, attributes = _plain_parts(document.fields), _plain_parts(document.attributes)
    return digest_of(Document(plain_text(document.text), fields, attributes))


def is_version_of(one: Document, other: Document) -> bool:
    """A thread grows from one export to the next, at either end."""
    shorter, longer = sorted(
        (plain_text(each.text or each.shown) for each in (one, other)), key=len
    )
    return bool(shorter) and (longer.startswith(shorter) or longer.endswith(shorter))


def removal_key(key: str, document: Document) -> str:
    """All that is left of a row which has left the backlog for good."""
    return blake2b(f"{row_digest(document)} {key}".encode(), digest_size=12).hexdigest()


def order_member(example_id: str, example: Example) -> str:
    return f"{example.position} {example_id}"


def order_members(examples: Mapping[str, Example | None], live: bool) -> list[str]:
    """Of those that have a label, or of those that were forgotten."""
    return [
        order_member(key, example)
        for key, example in examples.items()
        if example and bool(example.label) is live
    ]


def sample_rank(key: str) -> int:
    """An id's place in a fixed order that is as good as random. Samples take the lowest."""
    return xxh3_64_intdigest(key.encode()) // SAMPLE_RANKS


def backlog_member(key: str, row: BacklogRow) -> str:
    """Those that wait come first, and then the labelled ones. Each are by sample rank."""
    return f"{row.is_labelled:d}{sample_rank(key):08x} {key}"


def id_in(member: bytes) -> str:
    return member.decode().partition(" ")[2]
