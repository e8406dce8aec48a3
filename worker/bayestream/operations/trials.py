"""Scoring a model on labelled rows, and trying settings on a model in memory."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bayestream.engine.batches import run_all
from bayestream.engine.requests import LEARN, Request
from bayestream.engine.scorer import scorers, threshold_in_force
from bayestream.errors import InvalidInput
from bayestream.files.options import Row as FileRow
from bayestream.model.settings import MOST_LABELS, Settings
from bayestream.operations.inputs import in_batches
from bayestream.operations.lifecycle import start_model
from bayestream.operations.seeding.spool import shuffle_keys
from bayestream.quality.evaluation import Evaluation
from bayestream.store.change import Change
from bayestream.store.in_memory import MemoryStore
from bayestream.store.store import Store
from bayestream.text.documents import Labelled

Row = TypeVar("Row", FileRow, Labelled)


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
    settings: Settings, rows: Sequence[Row], adjust: Callable[[Change], None] | None = None
) -> MemoryStore:
    """A model in memory that has learned the rows as `seed` would teach them."""
    if len({row.label for row in rows}) < 2:
        raise InvalidInput("the rows to learn from need at least two labels")
    store = MemoryStore()
    store.update(lambda change: start_model(change, replace(settings, max_labels=MOST_LABELS)))
    if adjust:
        store.update(adjust)
    ordered = enumerate(in_seeding_order(rows, settings))
    run_all(
        store, [Request(LEARN, str(n), r.document, r.label, is_from_file=True) for n, r in ordered]
    )
    return store


def score(store: Store, rows: Iterable[Row], variants: Sequence[Settings] = ()) -> list[Evaluation]:
    """One evaluation, or one for each variant of the settings that the same counts can serve."""
    head = store.current()
    evaluations = [
        Evaluation(threshold_in_force(each, head.state)) for each in variants or [head.settings]
    ]
    for batch in in_batches(Labelled(r.document, r.label) for r in rows):
        for taken, found in scorers(store, [row.document for row in batch], variants):
            for evaluation, scorer in zip(evaluations, found, strict=True):
                evaluation.add(batch[taken], scorer.names, scorer.scores(), scorer.thresholds())
    return evaluations
