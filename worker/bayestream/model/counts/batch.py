"""The part of a model that one batch reads and changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from bayestream.arrays import Bools, Floats, Ints
from bayestream.model.counts.cells import Cells, Found
from bayestream.model.counts.summing import Measure, add_up
from bayestream.model.counts.tables import COUNTS, MISSES, make_table
from bayestream.model.labels import EVERY, NO_LABEL, Label, LabelNames, LabelTotals, Totals
from bayestream.text.feature_keys import ASIDES, ECHOES, FINGERPRINT, VIEWS
from bayestream.text.texts import Texts

_MANY_LABELS = 48

WordCounts = dict[int, tuple[list[str], list[int]]]  # by label; a count of 0 is to be deleted


@dataclass(frozen=True)
class CountChanges:
    totals: Totals  # as they are now
    cells: Cells  # to be added
    words: WordCounts  # as they are now


class Counts:
    """Each label has a slot, which is its row in the arrays of this batch and of no other.

    A word is scored on its own counts plus those of its forms. Only the former are stored as words.
    """

    def __init__(
        self, totals: Totals, names: LabelNames, texts: Texts, found: Found, others: Iterable[int]
    ) -> None:
        """`others` are labels that need a slot though they may have no examples."""
        self.texts, self.features = texts, texts.features
        self.labels = sorted({*totals.labels, *others})
        self.names = [names.names.get(label, "") for label in self.labels]
        self.slot_of = {label: slot for slot, label in enumerate(self.labels)}
        rows = totals.rows()
        self._before = [rows.get(label) or LabelTotals() for label in self.labels]
        self.documents = np.array([label.documents for label in self._before], np.float64)
        by_view = chain.from_iterable([label.features for label in self._before])
        self.view_totals = np.fromiter(by_view, np.float64).reshape(-1, VIEWS).T.copy()
        self._sum_documents()
        self.seen = np.zeros(len(self.features.keys), np.int64)
        # With many labels numpy is quick along a feature's labels, and with few across features.
        self.order: Literal["C", "F"] = "F" if len(self.labels) >= _MANY_LABELS else "C"
        self._load(names, found)
        self._vocabulary = totals.vocabulary  # as it was stored
        self._new_forms: list[tuple[Ints, Ints, int]] = []

    def _sum_documents(self) -> None:
        self.all_documents = float(self.documents.sum())
        self.has_examples = self.documents > 0  # by slot
        self.labels_with_examples = int(np.count_nonzero(self.has_examples))

    def _load(self, names: LabelNames, found: Found) -> None:
        slot_of = np.full(names.last + 2, -1)
        slot_of[self.labels] = np.arange(len(self.labels))
        slot_of[NO_LABEL] = -1
        if len(names.names) != names.last:  # Some were merged or removed.
            slot_of = slot_of[names.current_of(np.arange(len(slot_of)))]
        features, cells = found.features, found.cells
        slots = slot_of.take(cells.labels)
        if np.count_nonzero(slots < 0):
            features, cells, slots = features[slots >= 0], cells[slots >= 0], slots[slots >= 0]
        counts, misses = cells.counts.astype(np.int64), cells.misses
        self._stored = (slots, features, counts, misses)
        self._see(slots, features, counts)
        (forms,) = self.features.counts_forms[features].nonzero()
        self._stored_forms = (slots[forms], features[forms] + 1, counts[forms])
        if len(forms):
            self._see(*self._stored_forms)
        self._seen_at_first = self.seen.copy()
        largest = max(int(self.seen.max(initial=0)), int(np.abs(misses).max(initial=0)))
        self.table = make_table(len(self.labels), len(self.seen), largest)
        self.table.add_both(*self._stored)
        if len(forms):
            self.table.add(COUNTS, *self._stored_forms)

    def _words_among(self, seen: Ints) -> int:
        """How many of the batch's words some example has, and not only as a form."""
        (words,) = self.features.is_word.nonzero()
        before = words - 1
        return int(
            np.count_nonzero(seen[words] > seen[before] * self.features.counts_forms[before])
        )

    @cached_property
    def _other_words(self) -> int:
        return self._vocabulary - self._words_among(self._seen_at_first)

    @property
    def examples(self) -> float:
        return self.all_documents

    @property
    def vocabulary(self) -> int:
        return self._other_words + self._words_among(self.seen)

    def held(self, features: Ints, precision: DTypeLike) -> tuple[Floats, Floats]:
        """Slot by feature: the counts, and the misses."""
        held = self.table.take(features)
        return held[COUNTS].astype(precision, self.order), held[MISSES].astype(
            precision, self.order
        )

    def sum_by_view(
        self, texts: Texts, measure: Measure, rows: int, of_echoes: Measure | None = None
    ) -> Floats:
        """Add up `measure`, a row by feature array, into a row by text by view array.

        Features that the model has never seen are left out. An echo is a token in another view, so
        it may need a measure of its own.
        """
        sums = np.zeros((texts.sizes.size, rows))

        def add(chosen: Bools, measure: Measure) -> None:
            (places,) = chosen.nonzero()
            weights = None if texts.weights is None else texts.weights[places]
            add_up(sums, measure, texts.occurrences[places], texts.segment_of[places], weights)

        is_known = self.seen[texts.occurrences] != 0
        if of_echoes and texts.views > ECHOES:
            is_echo = texts.view_of == ECHOES
            add(is_known & is_echo, of_echoes)
            is_known &= ~is_echo
        add(is_known, measure)
        return np.asarray(sums.T, order=self.order).reshape(rows, len(texts), texts.views)

    def _see(self, slots: Ints, features: Ints, amounts: Ints | int) -> None:
        np.add.at(self.seen, features, amounts)

    def _add(self, layer: int, slots: Ints, features: Ints, amounts: Ints | int) -> None:
        self.table.add(layer, slots, features, amounts)
        if layer == COUNTS:
            self._see(slots, features, amounts)

    def pairs(self, labels: Sequence[Label]) -> tuple[Ints, Ints]:
        """Each label's place in the list, beside each slot that it counts a text in."""
        slot_of: Mapping[Label, int] = self.slot_of  # type: ignore[assignment]
        return np.arange(len(labels)), np.array([slot_of[label] for label in labels], np.int64)

    def _occurrences(self, texts: Texts, which: Ints, slots: Ints, sign: int) -> tuple[Ints, Ints]:
        """The slot and the feature of each, fingerprints included. It counts the forms itself."""
        places, lengths = texts.places_of(which, VIEWS)
        features = texts.occurrences[places]
        of_features = slots.repeat(lengths)
        (forms,) = texts.is_form[places].nonzero()
        if len(forms):
            self._count_forms(of_features[forms], features[forms], sign)
        if not len(texts.fingerprints):
            return of_features, features
        fingerprints = texts.fingerprints[which]
        return np.concatenate([of_features, slots]), np.concatenate([features, fingerprints])

    def _count_forms(self, slots: Ints, features: Ints, sign: int) -> None:
        if sign < 0:
            in_use = self.table.counts_at(slots, features - 1) > 0
            slots, features = slots[in_use], features[in_use]
        self._add(COUNTS, slots, features - 1, sign)
        self._new_forms.append((slots, features, sign))

    def count(self, texts: Texts, labels: Sequence[Label]) -> None:
        which, slots = self.pairs(labels)
        np.add.at(self.documents, slots, 1.0)
        self._sum_documents()
        sizes = texts.sizes[which]
        for view in range(min(texts.views, VIEWS)):
            self.view_totals[view] += np.bincount(slots, sizes[:, view], len(self.labels))
        self._add(COUNTS, *self._occurrences(texts, which, slots, 1), 1)

    def uncount(self, texts: Texts, labels: Sequence[Label]) -> None:
        """Never takes more than is there: the examples of a removed label find nothing."""
        which, slots = self.pairs(labels)
        np.add.at(self.documents, slots, -1.0)
        np.maximum(self.documents, 0, out=self.documents)
        self._sum_documents()
        slots, features = self._occurrences(texts, which, slots, -1)
        places, amounts = np.unique(features * len(self.labels) + slots, return_counts=True)
        features, slots = np.divmod(places, len(self.labels))
        amounts = np.minimum(amounts, self.table.counts_at(slots, features))
        self._add(COUNTS, slots, features, -amounts)
        views = self.features.view_of[features]
        real = views != FINGERPRINT
        np.subtract.at(self.view_totals, (views[real], slots[real]), amounts[real])

    def add_misses(self, texts: Texts, which: Ints, slots: Ints, amounts: Ints) -> None:
        """Add each amount to one label's misses, for the sender's own features of one text."""
        places, lengths = texts.places_of(which, ASIDES)
        features = texts.occurrences[places]
        self._add(MISSES, slots.repeat(lengths), features, amounts.repeat(lengths))

    def add_marks(self, fingerprints: Ints, slots: Ints, amounts: Ints) -> None:
        """A fingerprint has no misses; in their place it holds the marks of corrections."""
        self._add(MISSES, slots, fingerprints, amounts)

    def add_votes(self, fingerprints: Ints, slots: Ints, amount: int) -> None:
        """A fingerprint's counts are the examples that have that very text."""
        self._add(COUNTS, slots, fingerprints, amount)

    def changes(self) -> CountChanges:
        """Once, at the end: it takes the table apart."""
        for slots, features, sign in self._new_forms:
            self.table.add(COUNTS, slots, features, -sign)
        slots, features, counts = self._stored_forms
        if len(slots):
            self.table.add(COUNTS, slots, features, -counts)
        slots, features, counts, misses = self._stored
        self.table.add_both(slots, features, -counts, -misses.astype(np.int64))
        features, slots, (counts, misses) = self.table.entries()
        self.table.add(COUNTS, *self._stored[:3])
        cells = Cells(self.features.keys[features], np.array(self.labels)[slots], counts, misses)
        (of_words,) = (self.features.is_word[features] & (counts != 0)).nonzero()
        gained = np.bincount(slots[of_words], counts[of_words], len(self.labels))
        by_label = zip(
            self.labels,
            self._before,
            self.documents.astype(np.int64).tolist(),
            gained.astype(np.int64).tolist(),
            self.view_totals.T.astype(np.int64).tolist(),
            strict=True,
        )
        labels = {
            label: LabelTotals(documents, before.words + words, by_view)
            for label, before, documents, words, by_view in by_label
            if documents
        }
        of_words = of_words[cells.labels[of_words] != EVERY]  # The totals have no hash of words.
        word_counts = self._word_counts(slots[of_words], features[of_words])
        every = labels.pop(EVERY, None)
        totals = Totals(labels=labels, vocabulary=self.vocabulary, every=every)
        return CountChanges(totals=totals, cells=cells, words=word_counts)

    def _word_counts(self, slots: Ints, features: Ints) -> WordCounts:
        order = slots.astype(np.int16).argsort(kind="stable")
        slots, features = slots[order], features[order]
        words = np.array(self.features.names, object)[self.features.spelling[1, features]]
        counts = self.table.counts_at(slots, features)
        bounds = slots.searchsorted(np.arange(len(self.labels) + 1)).tolist()
        return {
            label: (words[start:end].tolist(), counts[start:end].tolist())
            for label, start, end in zip(self.labels, bounds, bounds[1:], strict=False)
            if start < end
        }
