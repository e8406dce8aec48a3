"""An erase outlives an import: what it took must not come back with an earlier export."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import Action, Request
from bayestream.engine.snapshot import read_audit
from bayestream.engine.upkeep import merge_every_run
from bayestream.store import codec, erased
from bayestream.store.copies.local import LocalCopy
from bayestream.store.erased import Erasure
from bayestream.store.order_keys import arrival_of, millisecond_of
from bayestream.store.packing import in_pieces
from bayestream.store.records import Example
from bayestream.store.redis import erasures, predictions
from bayestream.store.redis.examples import held_ids
from bayestream.store.redis.store import RedisStore
from bayestream.text.documents import Document

_PAGE = 500


@dataclass(frozen=True)
class HeldMessage:
    """What a model holds under an id."""

    order_key: str  # the earliest
    documents: frozenset[Document]
    is_from_file: bool = False

    @classmethod
    def of(cls, example: Example) -> "HeldMessage":
        past = history.spelled_out(example)
        arrivals = (arrival_of(each.order_key) for each in past)
        documents = (each.document for each in past if each.document and each.document.size)
        return cls(
            order_key=min(arrivals, default=arrival_of(example.order_key)),
            documents=frozenset(documents),
            is_from_file=any(each.is_from_file for each in past),
        )

    def is_taken_by(self, key: str, erasure: Erasure) -> bool:
        """Otherwise its id was used again, for another message."""
        if millisecond_of(self.order_key) <= erasure.millisecond:
            return True
        if erased.is_made_up(key):
            return False
        return self.is_from_file or any(map(erasure.is_of, self.documents))


def _messages(copy: LocalCopy) -> Iterator[list[tuple[str, HeldMessage]]]:
    for piece in in_pieces(copy.examples.pairs()):
        yield [
            (key.decode(), HeldMessage.of(codec.decode_example(data)))
            for key, data in piece.items()
        ]
    for piece in in_pieces(copy.answers.pairs()):
        kept = {key.decode(): codec.decode_answer(data) for key, data in piece.items()}
        yield [
            (key, HeldMessage(each.order_key, frozenset([each.document])))
            for key, each in kept.items()
        ]
    for piece in in_pieces(copy.pairs(copy.keys.backlog)):
        rows = {key.decode(): codec.decode_backlog_row(data) for key, data in piece.items()}
        yield [
            (key, HeldMessage(row.order_key, frozenset([row.document]), is_from_file=True))
            for key, row in rows.items()
        ]
    draws = read_audit(copy, copy.current()).draws
    yield [(key, HeldMessage(draw.order_key, frozenset())) for key, draw in draws.items()]


def _erased_in(live: RedisStore, messages: list[tuple[str, HeldMessage]]) -> Iterator[str]:
    ids = [key for key, _ in messages]
    found = erased.among(live, ids, {text for _, each in messages for text in each.documents})
    held = held_ids(live, ids)
    for key, message in messages:
        is_taken_by_id = key in found.ids and message.is_taken_by(key, found.ids[key])
        is_made_up = erased.is_made_up(key)
        is_taken_by_text = any(found.has_text(each, is_made_up) for each in message.documents)
        if is_taken_by_id or (is_taken_by_text and key not in held):
            yield key


def erase_again(live: RedisStore, copy: LocalCopy, inferred: list[str]) -> tuple[int, int]:
    """Before any of it reaches Redis. Returns how many ids went, and how many may leave words.

    `inferred` are those that were erased with no digests.
    """
    new_ids = 0
    has_any = False
    for page in erased.pages(live):
        has_any = True
        new_ids += sum(map(erased.is_of_id, page.keys() - erased.find(copy, list(page)).keys()))
        copy.apply(erased.adding(copy, page))
    if not (has_any or inferred):
        return 0, 0
    ids = sorted({key for some in _messages(copy) for key in _erased_in(live, some)} | {*inferred})
    results = run_all(copy, [Request(Action.ERASE, key) for key in ids])
    if ids:
        merge_every_run(copy)
    stuck = sum(bool(result.problem) for result in results)
    state = copy.current().state
    if state.totals.documents - stuck > state.examples:  # Those have no ids to be found by.
        stuck += max(new_ids - len(ids), 0)
    return len(ids), stuck


def adopt_erases(live: RedisStore, copy: LocalCopy) -> list[str]:
    """Those of the imported model hold too. Returns the live predictions that they take."""
    has_more = False
    for page in erased.pages(copy):
        if erased.find(live, list(page)) != page:
            erasures.add(live, page)
            has_more = True
    return list(_erased_predictions(live)) if has_more else []


def _erased_predictions(live: RedisStore) -> Iterator[str]:
    left = predictions.every(live)
    while kept := dict(islice(left, _PAGE)):
        for key, erasure in erased.among(live, kept, ()).ids.items():
            message = HeldMessage(kept[key].order_key, frozenset([kept[key].document]))
            if message.is_taken_by(key, erasure):
                yield key
