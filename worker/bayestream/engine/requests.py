"""What can be asked of a model, and what can come of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, StrEnum, auto
from typing import Any

import msgspec

from bayestream.model.answers import DEFAULT_TOP
from bayestream.model.passed_over import Why
from bayestream.results import PredictionJson, Problem
from bayestream.store.records import DECISION, Example, KeptPrediction, Rank
from bayestream.text.documents import NO_DOCUMENT, Document
from bayestream.text.tags import Named


class Action(Enum):
    PREDICT = auto()
    LEARN = auto()
    LABEL = auto()
    FORGET = auto()
    UNDO = auto()
    TO_BACKLOG = auto()  # wait in the backlog
    ERASE = auto()  # forget, and leave not even the id
    # The rest are the model's own.
    EXPIRE = auto()  # leave the window
    RELEASE = auto()  # stay in the counts, but no longer be kept
    SWEEP = auto()  # go, if its label was removed
    RECOUNT = auto()  # count once in a label that two of its own were merged into
    MEND_GUESSES = auto()  # count as right those that a merge has made so
    REHEARSE = auto()
    RELEARN = auto()  # correct the model, which the guard against bursts had not let it do
    RESTORE = auto()  # become the record that another model has
    RERANK = auto()  # follow a change in which senders are machines

    __hash__ = object.__hash__  # An enum's own is slow.


class Outcome(StrEnum):
    PREDICTED = auto()
    LEARNED = auto()
    REPLACED = auto()
    UNCHANGED = auto()  # a retry, or superseded by a later change
    FORGOTTEN = auto()
    DEFERRED = auto()  # its id may yet arrive from another worker
    UNKNOWN = auto()
    REFUSED = auto()
    STALE = auto()  # its sender saw another version of the message
    SKIPPED = auto()  # an entry of a shared stream that is not for this model


# Reading a member from its class is slow, and these are read for every message.
PREDICT, LEARN, LABEL, FORGET = Action.PREDICT, Action.LEARN, Action.LABEL, Action.FORGET
ARRIVING = frozenset((LEARN, LABEL, FORGET, Action.TO_BACKLOG))
SHRINKING = (FORGET, Action.ERASE, Action.EXPIRE, Action.RELEASE, Action.SWEEP)


@dataclass(frozen=True)
class Selection:
    """Events from order key `since` up to `until`, and of this sender and label, where given."""

    since: str
    until: str | None = None
    by: str | None = None
    label: int | None = None  # alone, or in a set
    seen: str | None = None  # the version of the message that the label was given to
    group: str | None = None

    def holds(self, order_key: str) -> bool:
        return self.since <= order_key and (self.until is None or order_key < self.until)


class Condition(IntEnum):
    IS_IN_BACKLOG = auto()  # the backlog still has this very row
    HAS_THE_TEXT = auto()  # a label would land on the request's own document


class RowChange(IntEnum):
    """Beside what files said of the row before."""

    NOTHING = auto()
    PARTS = auto()  # only its fields or attributes
    TEXT = auto()
    NEW = auto()
    LABEL = auto()

    @property
    def is_of_label(self) -> bool:
        return self in (RowChange.NEW, RowChange.LABEL)


class FileRow(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What the record of earlier seedings says of a row."""

    change: RowChange
    was_seeded: bool = False
    last_label: str | tuple[str, ...] = ""  # by any file
    said_before: str | tuple[str, ...] | None = None  # by this file
    is_unheard: bool = False  # no file has given it this label
    is_copy: bool = False  # its file is an earlier version, in another place
    replaces: bool = False  # the user said to replace other tickets that have the file's ids
    is_one_message: bool = False  # a single mail, or a row of `examples`, and so of known age


class Request(msgspec.Struct, frozen=True, gc=False):
    action: Action
    id: str = ""
    document: Document = NO_DOCUMENT
    label: Named = ""
    order_key: str = ""  # empty for a direct command, which takes its order key from Redis's clock
    by: str = ""
    is_kept: bool = False  # a prediction that a late label may refer to
    meta: Any = None
    reply_to: str = ""
    at: str = ""  # when it happened, if that was before it arrived: the start of its order key
    is_from_file: bool = False  # so its label's spelling was settled with the whole file in view
    seen: str = ""  # the version that the message must still have
    only_if: Condition | None = None
    group: str = ""  # names the step that labels many waiting messages at once
    vector: bytes = b""  # the document's, tagged, if it was stored
    asked: int = 0  # for its trace, if it was given its set earlier
    stands_for: int = 1  # messages, if a machine labels a sample; none if this one was chosen
    selection: Selection | None = None  # to undo, or to forget
    example: Example | None = None  # to restore
    rank: Rank = DECISION  # a guess, whatever this says, if its sender is a machine
    row: FileRow | None = None
    has_made_up_id: bool = False  # It came with none, so it is known by its text.
    is_history: bool = False  # a row among those of many labels, in the order of their times

    def is_to_keep(self, has_machines: bool) -> bool:
        """Of a prediction. A machine can label a message by the id that its answer has."""
        return self.is_kept or (has_machines and bool(self.order_key))


def question(answer: KeptPrediction) -> Request:
    return Request(PREDICT, "", answer.document, vector=answer.vector)


def only_takes_out(requests: Iterable[Request]) -> bool:
    """Then nothing is scored."""
    return all(each.action in SHRINKING and not each.selection for each in requests)


class Result(msgspec.Struct, frozen=True, gc=False):
    outcome: Outcome
    problem: Problem | None = None  # why it was refused or is unknown
    answer: PredictionJson | None = None
    why: Why | None = None  # it was passed over or, if it is a prediction, not kept
    kept_label: Named = ""  # if only the text was replaced


LEARNED, REPLACED, UNCHANGED, FORGOTTEN = map(
    Result, (Outcome.LEARNED, Outcome.REPLACED, Outcome.UNCHANGED, Outcome.FORGOTTEN)
)


def refused(problem: Problem) -> Result:
    return Result(Outcome.REFUSED, problem)


def passed_over(why: Why) -> Result:
    return Result(Outcome.UNCHANGED, why=why)


@dataclass(frozen=True)
class AnswerOptions:
    top: int = DEFAULT_TOP
    min_confidence: float | None = None  # in place of all the model's own thresholds
    explain: bool = False


USUAL = AnswerOptions()
