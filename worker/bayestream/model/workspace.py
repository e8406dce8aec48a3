"""The part of a model that one batch reads and changes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayestream.model.arrays import Floats, Ints, distinct, ranges
from bayestream.model.cells import COUNTS, MISSES, Cells, make_table
from bayestream.model.texts import FINGERPRINT, Texts

_CELLS_PER_BLOCK = 60_000  # Small enough for the processor's cache.


@dataclass
class LabelTotals:
    name: str
    documents: int = 0
    words: int = 0
    features: list[int] = field(default_factory=list)  # by view
    # Other examples' misses can outlive a label's own examples, and keep its slot taken.
    cells: int = 0


@dataclass
class Totals:
    slots: list[LabelTotals | None] = field(default_factory=list)
    vocabulary: int = 0

    def labels(self) -> dict[str, LabelTotals]:
        return {label.name: label for label in self.slots if label and label.documents}


@dataclass
class Changes:
    """New values, not increments. An empty row or a zero count is to be deleted."""

    totals: Totals
    features: list[str]
    rows: list[bytes]
    words: dict[str, tuple[list[str], list[int]]]


def _seat(
    totals: Totals, labels: Iterable[str], views: int
) -> tuple[list[LabelTotals], dict[str, int]]:
    """Give each new label a free slot. A slot left free gets the empty name."""
    slots = [label or LabelTotals("", features=[0] * views) for label in totals.slots]
    slot_of = {label.name: slot for slot, label in enumerate(slots) if label.name}
    free = [slot for slot, label in enumerate(slots) if not label.name]
    for name in labels:
        if name not in slot_of:
            slot_of[name] = slot = free.pop() if free else len(slots)
            slots[slot : slot + 1] = [LabelTotals(name, features=[0] * views)]
    return slots, slot_of


class Workspace:
    def __init__(
        self,
        totals: Totals,
        texts: Texts,
        rows: Sequence[bytes],
        layers: int,
        labels: Iterable[str] = (),
    ) -> None:
        """`rows` are those of `texts.features`; `labels` are all that the batch will write."""
        self.texts = texts
        self._slots, self.slot_of = _seat(totals, labels, texts.views)
        self.labels = [label.name for label in self._slots]
        self.documents = np.array([label.documents for label in self._slots], np.float64)
        by_slot = np.array([label.features for label in self._slots], np.float64)
        self.view_totals = by_slot.reshape(-1, texts.views).T.copy()

        self._before = cells = Cells.unpack(rows, layers)
        self.table = make_table(cells, len(self.labels), len(rows))
        self.seen = np.bincount(cells.features, cells.values[COUNTS], len(rows)).astype(np.int64)
        self._other_words = totals.vocabulary - self._words_here()
        self._counted: list[tuple[Ints, Ints]] = []

    def _words_here(self) -> int:
        return int(np.count_nonzero(self.seen[self.texts.is_word]))

    @property
    def vocabulary(self) -> int:
        return self._other_words + self._words_here()

    def sum_by_view(self, span: range, measure: Callable[[Ints], Floats], rows: int) -> Floats:
        """Add up `measure`, a row by feature array, into a row by text by view array."""
        texts = self.texts
        first, last = span.start * texts.views, span.stop * texts.views
        sums = np.zeros((rows, last - first))
        stop = int(texts.bounds[last])
        step = _CELLS_PER_BLOCK // len(self.labels) + 1
        for start in range(int(texts.bounds[first]), stop, step):
            block = slice(start, min(start + step, stop))
            segments = texts.segment_of[block]
            opens = np.empty(len(segments), np.bool_)
            opens[0] = True
            np.not_equal(segments[1:], segments[:-1], out=opens[1:])
            starts = opens.nonzero()[0]
            measured = measure(texts.occurrences[block])
            sums[:, segments[starts] - first] += np.add.reduceat(measured, starts, axis=1)
        return sums.reshape(rows, len(span), texts.views)

    def _occurrences(self, span: range, slots: Ints) -> tuple[Ints, Ints]:
        texts = self.texts
        block = slice(texts.bounds[span.start * texts.views], texts.bounds[span.stop * texts.views])
        return slots[texts.segment_of[block] // texts.views - span.start], texts.occurrences[block]

    def count(self, span: range, slots: Ints) -> None:
        """Add each text of the span to the label in the matching slot."""
        np.add.at(self.documents, slots, 1.0)
        self._add_counts(*self._occurrences(span, slots), 1)

    def uncount(self, span: range, slots: Ints) -> None:
        np.add.at(self.documents, slots, -1.0)
        slots, features = self._occurrences(span, slots)
        keys, amounts = np.unique(features * len(self.labels) + slots, return_counts=True)
        features, slots = np.divmod(keys, len(self.labels))
        # A newer Unicode may split a stored text differently; never take more than is there.
        held = self._counts_at(slots, features)
        self._add_counts(slots, features, -np.minimum(amounts, held))

    def _add_counts(self, slots: Ints, features: Ints, amounts: Ints | int) -> None:
        as_floats = np.asarray(amounts, np.float64)  # np.add.at is only fast when the types match.
        self.table.add(COUNTS, slots, features, as_floats)
        np.add.at(self.seen, features, amounts)
        places = self.texts.view_of[features] * len(self.labels) + slots
        np.add.at(self.view_totals.reshape(-1), places, as_floats)
        self._counted.append((slots, features))

    def add_misses(self, texts: Ints, slots: Ints, amounts: Floats) -> None:
        """Add each amount to one label's misses, for the tokens and pairs of one text."""
        starts = self.texts.bounds[texts * self.texts.views]
        lengths = self.texts.bounds[texts * self.texts.views + FINGERPRINT] - starts
        features = self.texts.occurrences[ranges(starts, lengths)]
        self.table.add(MISSES, slots.repeat(lengths), features, amounts.repeat(lengths))

    def _counts_at(self, slots: Ints, features: Ints) -> Ints:
        step = _CELLS_PER_BLOCK // len(self.labels) + 1
        counts = np.empty(len(features), np.int64)
        for start in range(0, len(features), step):
            block = slice(start, start + step)
            taken = self.table.take(features[block])[COUNTS]
            counts[block] = taken[slots[block], np.arange(taken.shape[1])]
        return counts

    def changes(self) -> Changes:
        """What to store. A text's misses only change with its counts, so those name every row."""
        slots, features = (np.concatenate(parts) for parts in zip(*self._counted, strict=True))
        is_changed = np.zeros(len(self.seen), np.bool_)
        is_changed[features] = True
        changed = is_changed.nonzero()[0]
        after = self.table.cells(changed)
        names = np.array(self.texts.features, object)
        of_words = self.texts.is_word[features]
        return Changes(
            self._totals(after, is_changed[self._before.features]),
            names[changed].tolist(),
            after.pack(changed),
            self._word_counts(slots[of_words], features[of_words], names),
        )

    def _word_counts(
        self, slots: Ints, words: Ints, names: np.ndarray
    ) -> dict[str, tuple[list[str], list[int]]]:
        slots, words = np.divmod(distinct(slots * len(names) + words), max(len(names), 1))
        counts = self._counts_at(slots, words)
        bounds = slots.searchsorted(np.arange(len(self.labels) + 1)).tolist()
        return {
            label: (names[words[start:end]].tolist(), counts[start:end].tolist())
            for label, start, end in zip(self.labels, bounds, bounds[1:], strict=False)
            if start < end
        }

    def _totals(self, after: Cells, replaced: np.ndarray) -> Totals:
        width = len(self.labels)

        def by_slot(cells: Cells, chosen: np.ndarray | slice) -> Floats:
            words = cells.values[COUNTS, chosen] * self.texts.is_word[cells.features[chosen]]
            slots = cells.slots[chosen]
            return np.array([np.bincount(slots, words, width), np.bincount(slots, None, width)])

        gained = by_slot(after, slice(None)) - by_slot(self._before, replaced)
        columns = np.vstack([self.documents, gained, self.view_totals]).T.astype(np.int64).tolist()
        slots = [
            LabelTotals(old.name, documents, old.words + words, features, old.cells + cells)
            if documents or old.cells + cells
            else None
            for old, (documents, words, cells, *features) in zip(self._slots, columns, strict=True)
        ]
        while slots and slots[-1] is None:
            slots.pop()
        return Totals(slots, self.vocabulary)
