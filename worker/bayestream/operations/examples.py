"""The kept examples: listing them, their histories, and forgetting a stretch of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal, get_args

from bayestream.engine import history
from bayestream.engine.featurisers import featuriser_of
from bayestream.errors import InvalidInput, UnknownId
from bayestream.model.labels import LabelNames, members
from bayestream.problems import at, problem
from bayestream.results import Content, ExampleInfo, ExamplePage, HistoryEntry, Source, TextPart
from bayestream.store.head import Head
from bayestream.store.order_keys import EARLIEST, iso_time, millisecond_of, order_key_of
from bayestream.store.records import (
    DECISION,
    FORGOT,
    GUESS,
    OVERRULED_FORGET,
    REPORT,
    STANDING,
    UNDO,
    UNDONE,
    Example,
    LabelEvent,
    Rank,
    order_member,
)
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Store, Wanted
from bayestream.text.documents import Document, Labelled, attribute_lists
from bayestream.text.limits import check_id
from bayestream.text.parts import split_parts
from bayestream.text.phrases import Phrase
from bayestream.text.tags import reported

_MOST_SCANNED = 20_000  # for one page of a search
_CHARACTERS_EACH = 1000
_SOURCES: dict[Rank, Source] = dict(zip((DECISION, REPORT, GUESS), get_args(Source), strict=True))
_STATE_NAMES: dict[int, Literal["replaced", "undone", "undo", "passed over"]] = {
    STANDING: "replaced",
    UNDONE: "undone",
    UNDO: "undo",
    OVERRULED_FORGET: "passed over",
}


def stretch(since: datetime | None, until: datetime | None) -> tuple[str, str | None]:
    start = EARLIEST if since is None else order_key_of(since)
    end = None if until is None else order_key_of(until)
    if end is not None and end < start:
        raise InvalidInput(problem("reversed_times"))
    return start, end


def content(example_id: str, document: Document) -> Content:
    return {
        "id": example_id,
        "text": document.text,
        "fields": dict(document.fields),
        "attributes": attribute_lists(document),
    }


def text_parts(text: str) -> list[TextPart]:
    parts = split_parts(text)
    if len(parts) == 1 and parts[0].text.split() == text.split():
        return []
    return [
        TextPart(kind=kind, text=words, may_be_request=may_be_request)
        for kind, words, may_be_request in parts
    ]


def vector_of(head: Head, example: Example) -> bytes:
    """Tagged, so that it need not be worked out again."""
    vector = example.trace.vector
    return featuriser_of(head).tag + vector if vector else b""


def latest_examples(store: RedisStore, most: int) -> Iterator[tuple[str, Example, Labelled]]:
    """Newest first, for a model in memory to learn. Of long texts it gives fewer."""
    room = most * _CHARACTERS_EACH
    for key, example, names in islice(scan(store, newest_first=True), most):
        label = names.name_of(example.label)
        if not label or example.digest:
            continue
        row = Labelled(
            document=example.document,
            label=label,
            vector=vector_of(store.known(), example),
            asked=example.trace.asked,
            is_by_machine=history.is_by_machine(example, names),
        )
        yield key, example, row
        room -= example.document.size
        if room < 0:
            break


def require_texts(head: Head, purpose: str) -> Head:
    if not head.settings.keep_text:
        raise InvalidInput(problem("keeps_no_texts.operation", purpose=purpose))
    return head


def is_found(phrase: Phrase | None, key: str, example: Example) -> bool:
    """By a part of its text, or by its whole id."""
    return (
        phrase is None
        or phrase.text.strip() == key.casefold()
        or phrase.found_in(example.document.values()) is not None
    )


@dataclass(frozen=True)
class Search:
    label: int | None
    by: str | None  # in any case
    since: str
    until: str | None
    containing: Phrase | None

    def result(self, key: str, example: Example, names: LabelNames) -> ExampleInfo | None:
        given = history.in_force(example.history, names)
        name = names.name_of(example.label)
        if not (given and name) or example.digest:
            return None
        if self.label is not None and self.label not in members(names.current(example.label)):
            return None
        if self.by is not None and self.by.casefold() != given.by.casefold():
            return None
        if not is_found(self.containing, key, example):
            return None
        time = iso_time(millisecond_of(example.position))
        return {
            **content(key, example.document),
            "label": reported(name),
            "by": given.by or None,
            "time": time,
            "source": _SOURCES[given.rank],
        }


def examples(store: RedisStore, search: Search) -> Iterator[ExampleInfo]:
    found = (search.result(*each) for each in scan(store, search.since, search.until))
    return (each for each in found if each)


def example_page(store: RedisStore, search: Search, after: str | None, limit: int) -> ExamplePage:
    """Newest first. A rare search gives short pages, so that none takes long."""
    if not isinstance(after, str | None):
        raise InvalidInput(problem("invalid_argument.after", type=type(after).__name__))
    page: ExamplePage = {"examples": [], "next": None, "scanned": 0, "found": 0}
    until = min((end for end in (after, search.until) if end), default=None)
    newest = scan(store, search.since, until, newest_first=True, first=limit or _MOST_SCANNED)
    for key, example, names in newest:
        page["scanned"] += 1
        if found := search.result(key, example, names):
            page["found"] += 1
            if limit:
                page["examples"].append({**found, "text_parts": text_parts(found["text"])})
        if 0 < limit <= page["found"] or page["scanned"] >= _MOST_SCANNED:
            page["next"] = order_member(key, example)
            break
    return page


def _earlier_text(labelling: LabelEvent, example: Example) -> str | None:
    document = labelling.document
    if document and labelling.state == STANDING and document != example.document:
        return document.shown
    return None


def history_of(store: Store, example_id: str) -> list[HistoryEntry]:
    store.existing()
    example_id = check_id(example_id)
    stored = store.read(Wanted([example_id]))
    example = stored.records.examples.get(example_id)
    names = stored.head.state.names
    if not example or example.is_forgotten:
        raise UnknownId(at(example_id, problem("unknown_id.history")))
    past = history.spelled_out(example)
    current = history.in_force(past, names) if names.current(example.label) else None
    return [
        {
            "label": reported(names.name_of(each.label)),
            "time": iso_time(millisecond_of(each.order_key)),
            "by": each.by or None,
            "state": "current" if each is current else _STATE_NAMES[each.state],
            "text": _earlier_text(each, example),
        }
        for each in past
        if each.state != FORGOT
    ]
