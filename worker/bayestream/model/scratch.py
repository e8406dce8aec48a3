"""A model in memory, to try settings without touching a stored one."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol, TypeVar

from bayestream.model.blend import Blend
from bayestream.model.kind import Lesson
from bayestream.model.schedule import KIND_NAMED, Schedule, start_kind
from bayestream.model.settings import Settings
from bayestream.model.words import Tokeniser
from bayestream.model.workspace import Totals, Workspace

_BATCH_SIZE = 1000
_BATCH_CHARACTERS = 256 * 1024


class Labelled(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def label(self) -> str: ...


Row = TypeVar("Row", bound=Labelled)


def in_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += len(row.text)
        if len(batch) == _BATCH_SIZE or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def stratified_split(rows: Iterable[Row], share: float, seed: int) -> tuple[list[Row], list[Row]]:
    """Rows to learn and rows to hold out. Every label keeps at least one row to learn."""
    by_label = defaultdict(list)
    for row in rows:
        by_label[row.label].append(row)
    chance = random.Random(seed)
    train, test = [], []
    for _, group in sorted(by_label.items()):
        chance.shuffle(group)
        held = min(round(len(group) * share), len(group) - 1)
        test += group[:held]
        train += group[held:]
    return train, test


class Scratch:
    def __init__(self, settings: Settings, rows: Iterable[Labelled]) -> None:
        """Learns the rows, mixed as `seed` would mix them."""
        self._kind = KIND_NAMED[settings.kind]
        tokeniser = Tokeniser(settings.stop_words, settings.keep_case, settings.token_pattern)
        self._read = partial(self._kind.read, tokeniser)
        self._rows: defaultdict[str, bytes] = defaultdict(bytes)
        self._totals = Totals()
        self.blend = Blend()
        mixed = list(rows)
        random.Random(0).shuffle(mixed)
        for batch in in_batches(mixed):
            schedule = Schedule()
            for row in batch:
                schedule.teach(Lesson(row.text, row.label))
            space = self._workspace(schedule)
            schedule.run(start_kind(settings, self.blend, space))
            changes = space.changes()
            self._totals = changes.totals
            self._rows.update(zip(changes.features, changes.rows, strict=True))

    def _workspace(self, schedule: Schedule) -> Workspace:
        texts = self._read(schedule.readings())
        rows = [self._rows[feature] for feature in texts.features]
        return Workspace(self._totals, texts, rows, self._kind.layers, schedule.labels())

    def counts_for(self, texts: Sequence[str]) -> Workspace:
        schedule = Schedule()
        for text in texts:
            schedule.ask(text)
        return self._workspace(schedule)
