"""Scoring a model on labelled rows, and trying settings on a model in memory."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bayestream.engine.batches import run_all
from bayestream.engine.requests import LEARN, PREDICT, Request
from bayestream.engine.scorer import start_kind, threshold_in_force, thresholds
from bayestream.engine.snapshot import Snapshot, prepare, take_snapshot
from bayestream.errors import InvalidInput
from bayestream.model.settings import Settings
from bayestream.operations.inputs import in_batches
from bayestream.operations.lifecycle import start_model
from bayestream.operations.row_spool import shuffle_keys
from bayestream.quality.evaluation import Evaluation, Labelled
from bayestream.store.change import Change
from bayestream.store.in_memory import MemoryStore
from bayestream.store.store import Store

Row = TypeVar("Row", bound=Labelled)
_MOST_LABELS = 10_000


def stratified_split(rows: Iterable[Row], share: float, seed: int) -> tuple[list[Row], list[Row]]:
    """Rows to learn and rows to hold out, in order. Every label keeps at least one to learn."""
    if not 0 < share < 1:
        raise InvalidInput("--holdout is a share between 0 and 1, such as 0.3")
    listed, by_label = list(rows), defaultdict(list)
    for number, row in enumerate(listed):
        by_label[row.label].append(number)
    chance, held = random.Random(seed), set()
    for _, group in sorted(by_label.items()):
        chance.shuffle(group)
        held.update(group[: min(round(len(group) * share), len(group) - 1)])
    return [row for n, row in enumerate(listed) if n not in held], [listed[n] for n in sorted(held)]


def in_seeding_order(rows: Sequence[Row], settings: Settings) -> list[Row]:
    key = shuffle_keys()
    return list(rows) if settings.window else sorted(rows, key=lambda _: key())


def trained(
    settings: Settings, rows: Sequence[Labelled], adjust: Callable[[Change], None] | None = None
) -> MemoryStore:
    """A model in memory that has learned the rows as `seed` would teach them."""
    if len({row.label for row in rows}) < 2:
        raise InvalidInput("the rows to learn from need at least two labels")
    store = MemoryStore()
    store.update(lambda change: start_model(change, replace(settings, max_labels=_MOST_LABELS)))
    if adjust:
        store.update(adjust)
    ordered = enumerate(in_seeding_order(rows, settings))
    run_all(store, [Request(LEARN, str(n), row.document, row.label) for n, row in ordered])
    return store


class _Renamed:
    def __init__(self, row: Labelled, label: str) -> None:
        self.document, self.label = row.document, label


def score(
    store: Store, rows: Iterable[Labelled], variants: Sequence[Settings] = ()
) -> list[Evaluation]:
    """One evaluation, or one for each variant of the settings that the same counts can serve."""
    head = store.current()
    evaluations = [
        Evaluation(threshold_in_force(each, head.state)) for each in variants or [head.settings]
    ]
    for batch in in_batches(rows):
        while batch:
            snapshot = _snapshot(store, [Request(PREDICT, "", row.document) for row in batch])
            taken, batch = batch[: len(snapshot.requests)], batch[len(snapshot.requests) :]
            state, names = snapshot.head.state, snapshot.head.state.names
            taken = [
                _Renamed(row, names.names[names.aliases[row.label]])
                if row.label in names.aliases
                else row
                for row in taken
            ]
            order = [snapshot.reading.places[row.document] for row in taken]
            for settings, evaluation in zip(
                variants or [snapshot.head.settings], evaluations, strict=True
            ):
                kind = start_kind(snapshot, state, settings, order, ())
                if not kind.is_ready():
                    raise InvalidInput("the model is not ready: it needs examples of two labels")
                least = thresholds(settings, state, kind.counts.names, None)
                evaluation.add(taken, kind.counts.names, kind.score(range(len(taken))), least)
    return evaluations


def _snapshot(store: Store, requests: Sequence[Request]) -> Snapshot:
    return store.retrying(lambda: take_snapshot(store, prepare(store.known(), requests)))
