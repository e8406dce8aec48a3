"""Bounded samples of what waits for a label and of what has one, as the model sees them now."""

import random
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from bayestream.arrays import Floats
from bayestream.engine.batches import run_all
from bayestream.engine.featurisers import featuriser_of
from bayestream.engine.requests import AnswerOptions, Request, question
from bayestream.model.answers import MOST_LIKELY, NOT_READY, best_of, declined, margin, sureness
from bayestream.operations.messages import question_of_example
from bayestream.store.head import Head
from bayestream.store.redis import predictions
from bayestream.store.redis.examples import read_records
from bayestream.store.redis.store import RedisStore
from bayestream.text.tags import Named

if TYPE_CHECKING:
    from bayestream.likeness.space import Space

RECENT = 10_000  # predictions; older ones are no longer offered
CHARACTERS_EACH = 500  # A sample of longer texts is smaller.
_MOST_EXAMPLES = 2000

Item = TypeVar("Item")


def within(
    items: Iterable[Item], size: Callable[[Item], int], most: int, least: int = 1
) -> list[Item]:
    """The first items, up to `most` of them, or fewer if they are long."""
    taken, room = list[Item](), most * CHARACTERS_EACH
    for item in items:
        if len(taken) >= most or (room <= 0 and len(taken) >= least):
            break
        taken.append(item)
        room -= size(item)
    return taken


def recent_ids(store: RedisStore, most: int = RECENT) -> list[str]:
    """Of the latest predictions, those that seem to have no label."""
    return predictions.unlabelled(store, predictions.latest_ids(store, most))


def waiting_ids(store: RedisStore, head: Head, most_of_backlog: int, turn: int = 0) -> list[str]:
    """Each `turn` takes another stretch of a long backlog."""
    rows = head.state.backlog.rows
    start = random.Random(turn).randint(0, max(rows - most_of_backlog, 0)) if turn else 0
    stretch = range(start, min(start + most_of_backlog, rows))
    return list(dict.fromkeys(recent_ids(store) + store.backlog_ids(stretch)))


def sample(
    store: RedisStore,
    ids: Sequence[str],
    most: int,
    turn: int = 0,
    without: Container[str] = (),
    least: int = 1,
) -> dict[str, Request]:
    """Those that wait, in an order that is random, but the same for the same `turn`."""
    wanted = sorted(key for key in ids if key not in without)
    random.Random(turn).shuffle(wanted)
    waiting = (each for each in predictions.read(store, wanted) if each.is_waiting)
    taken = within(waiting, lambda each: each.as_it_came.document.size, most, least)
    return {each.id: question(each.as_it_came) for each in taken}


def examples_at(store: RedisStore, positions: Sequence[int]) -> list[Request]:
    found = (
        question_of_example(head, example)
        for head, _, records in read_records(store, store.ids_at(positions) if positions else [])
        for example in records.examples.values()
        if not example.digest
    )
    return within(found, lambda each: each.document.size, _MOST_EXAMPLES)


def some_examples(store: RedisStore, head: Head) -> list[Request]:
    count = head.state.examples
    return examples_at(store, random.Random(0).sample(range(count), min(count, _MOST_EXAMPLES)))


@dataclass(frozen=True)
class Guesses:
    """Where the model has nothing to go by, its doubt is 1."""

    labels: list[Named | None]
    doubts: Floats  # what the best label's probability lacks
    margins: Floats  # between that and the next best

    @classmethod
    def of(cls, store: RedisStore, questions: Sequence[Request]) -> "Guesses":
        top = MOST_LIKELY if store.known().settings.multi_label else 2
        results = run_all(store, questions, AnswerOptions(top, min_confidence=0))
        answers = [each.answer or declined(NOT_READY) for each in results]
        sure, margins = (np.array(list(map(each, answers)), float) for each in (sureness, margin))
        return cls(list(map(best_of, answers)), 1 - sure, margins)


def space_of(head: Head, messages: Sequence[Request]) -> "Space":
    from bayestream.likeness.space import Space  # scipy takes a while to load.

    stored = {each.document: each.vector for each in messages if each.vector}
    return Space([each.document for each in messages], featuriser_of(head).encoding, stored)
