"""Upkeep that keeps confidence true under biased labels. quality/sharpness.py has the reasoning."""

import random
from typing import NamedTuple

import msgspec
import numpy as np

from bayestream.engine.held_out import Without
from bayestream.engine.requests import question
from bayestream.engine.snapshot import batch_bytes, batch_size
from bayestream.model.labels import Label
from bayestream.quality import sharpness
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.records import KeptPrediction, Records
from bayestream.store.store import Store, Wanted

FEWEST_LABELS = 32
_MOST_OWED = 3 * sharpness.MEMORY
_NEIGHBOURS, _NEAR = 3, 50  # how many answers are drawn for each label, and from how far around it


class _Message(NamedTuple):
    id: str
    answer: KeptPrediction
    is_example: bool
    judged: Label  # the label whose probability matters


def _confidence(message: _Message) -> float:
    return message.answer.confidence or 0


def _labelled(records: Records) -> list[_Message]:
    """Review chooses by doubt, so its labels would make the sure answers look perfect."""
    found = []
    for key, example in records.examples.items():
        answer, event = records.answers.get(key), example.history[-1] if example.history else None
        if answer and answer.best and event and event.is_biased and not event.seen:
            found.append(_Message(key, answer, is_example=True, judged=example.label))
    return found


def _traffic_around(
    store: Store, head: Head, labelled: list[_Message], last: int
) -> list[_Message]:
    """`last` is the number of the latest answer."""
    chance = random.Random(head.state.all_lessons)  # The same input must give the same model.
    numbers = [
        each.answer.number + chance.randint(-_NEAR, _NEAR) for each in labelled * _NEIGHBOURS
    ]
    ids = store.answer_ids([last - number for number in numbers if number <= last])
    records = store.read(Wanted(list(dict.fromkeys(ids)), batch_bytes(head) // 2)).records
    return [
        _Message(key, answer, is_example=key in records.examples, judged=answer.given)
        for key, answer in records.answers.items()
        if answer.given
    ]


def _sharpened(store: Store, head: Head, wanted: int) -> bytes | None:
    """The kind's new state, by so many of the latest examples. None if they show nothing."""
    state = head.state
    latest = store.ids_at(range(max(state.examples - wanted, 0), state.examples))[::-1]
    stored = store.read(Wanted(latest, batch_bytes(head) // 4))
    found = _labelled(stored.records)
    declined = [each for each in found if not each.answer.given]
    # People may look only at answers below some confidence. Nothing is concluded above theirs.
    highest = max((_confidence(each) for each in found if each.answer.given), default=0)
    labelled = [each for each in found if each.answer.given and _confidence(each) < highest]
    around = _traffic_around(store, head, labelled, stored.answer_log.number) if labelled else []
    traffic = [each for each in around if _confidence(each) < highest]
    labelled = labelled if traffic else []
    if not (messages := declined + labelled + traffic):
        return None

    examples = list({each.id: None for each in found + traffic if each.is_example})
    questions = [question(each.answer) for each in messages]
    model = Without(store, examples, questions)
    if len(model.asked) < len(questions) or model.served < len(examples):
        return None
    scorer, scores = model.scores(model.asked)
    judged = [state.names.current(each.judged) for each in messages]

    def chances_with(factor: float) -> sharpness.Chances:
        chances = scorer.kind.probabilities_of(factor * scores.log, judged)
        return sharpness.Chances(*np.split(chances, np.cumsum([len(declined), len(labelled)])))

    return scorer.kind.sharpened(sharpness.step(chances_with, state.figures.bias_ratio()))


def sharpen(store: Store, head: Head) -> Change:
    change, owed = Change.to(head), min(head.state.sharpening_owed, _MOST_OWED)
    # Each message is asked about, and may have to be taken out, and all that must fit one batch.
    wanted = min(owed, sharpness.MEMORY, batch_size(head) // (2 + 2 * _NEIGHBOURS))
    change.state.sharpening_owed = owed - wanted
    if state := _sharpened(store, head, wanted):
        change.state.kind = msgspec.Raw(state)
    return change
