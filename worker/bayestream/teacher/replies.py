"""What a teacher is asked, and the only things that it can reply."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple, Protocol

from bayestream.errors import InvalidInput
from bayestream.model.spellings import Spellings
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.head import Head
from bayestream.text.documents import Document
from bayestream.text.limits import check_labels
from bayestream.text.tags import Named, Tags, names_in

NONE_FITS = "none_fits"
UNKNOWN_LABEL = "unknown_label"
UNREADABLE = "unreadable"
REFUSED = "refused"
TOO_LONG = "too_long"
FAILED = "failed"


class Reply(NamedTuple):
    label: Named | None = None
    reason: str = ""  # why there is none


class Failure(Exception):
    """A call that may work another time. Its text holds no message, address or key."""

    reason = FAILED  # for `taught`, if the fault proves to be the message's own

    def __init__(
        self, cause: Problem, *, is_outage: bool = False, wait: float | None = None
    ) -> None:
        """In an outage, no message is to blame. `wait` is the seconds that the server asks for."""
        super().__init__(cause["message"])
        self.problem = cause
        self.is_outage = is_outage
        self.wait = wait


class Unusable(Failure):
    """A reply came, but it names no label, and does not say that none fits."""

    def __init__(self, cause: Problem, reason: str) -> None:
        super().__init__(cause)
        self.reason = reason


class AskAgain(Exception):
    """The reply takes one more call, which must come out of the budget like any other."""

    def __init__(self, call: Callable[[], Reply]) -> None:
        self.call = call


def usable(reply: Reply) -> Reply:
    if reply.reason == UNKNOWN_LABEL:
        raise Unusable(problem("unusable_reply.unknown_label"), reply.reason)
    if reply.reason == UNREADABLE:
        raise Unusable(problem("unusable_reply.unreadable"), reply.reason)
    return reply


@dataclass(frozen=True)
class Choices:
    """The labels to choose from, each with any description."""

    labels: dict[str, str]
    has_sets: bool
    spellings: Spellings

    @classmethod
    def of(cls, model: str, head: Head, descriptions: Mapping[str, str]) -> "Choices":
        settings = head.settings
        spellings = head.spellings()
        labels = dict.fromkeys(sorted(settings.labels or head.state.labels()), "")
        fewest = 1 if settings.multi_label else 2
        if len(labels) < fewest:
            raise InvalidInput(problem("no_labels_to_choose", model=model))
        for label, text in descriptions.items():
            if (name := spellings.name_for(label.strip())) in labels:
                labels[name] = text
        return cls(labels, settings.multi_label, spellings)

    def require(self, label: str) -> None:
        if self.spellings.name_for(label.strip()) not in self.labels:
            (nearest,) = get_close_matches(label, self.labels, 1, 0)
            raise InvalidInput(problem("unknown_label.near", label=label, nearest=nearest))

    def reply(self, said: object) -> Reply:
        """Whatever the teacher said, this is one of the labels, a set of them, or nothing."""
        if said is None or (isinstance(said, str) and not said.strip()):
            return Reply(reason=NONE_FITS)
        try:
            names = [self.spellings.name_for(each) or "" for each in names_in(check_labels(said))]
        except InvalidInput:
            return Reply(reason=UNREADABLE)
        if not all(name in self.labels for name in names):
            return Reply(reason=UNKNOWN_LABEL)
        if self.has_sets or len(names) == 1:
            return Reply(Tags(names) if self.has_sets else names[0])
        return Reply(reason=UNREADABLE if names else NONE_FITS)


class Oracle(Protocol):
    """Several threads call it at once.

    It raises Failure or AskAgain, or BayestreamError if no retry helps.
    """

    name: str

    def close(self) -> None: ...

    def ask_afresh(self, document: Document, choices: Choices) -> Reply:
        """In words that no cache has seen, since one would answer with nothing behind it."""

    def __call__(self, document: Document, choices: Choices) -> Reply: ...


def with_parts(document: Document, text: str) -> str:
    """Any fields and attributes come first, as the headers of a mail do."""
    headers = "".join(f"{name}: {value}\n" for name, value in document.attributes + document.fields)
    return f"{headers}\n{text}".rstrip() if headers else text
