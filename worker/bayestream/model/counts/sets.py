"""A batch's counts where an example has a set of labels. Slot 0 has the totals."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.model.counts.batch import CountChanges, Counts
from bayestream.model.counts.cells import Found
from bayestream.model.labels import EVERY, Label, LabelNames, Totals, rows_of
from bayestream.model.late_labels import counted_for, never_asked
from bayestream.text.texts import Texts


class SetCounts(Counts):
    def __init__(
        self, totals: Totals, names: LabelNames, texts: Texts, found: Found, others: Iterable[int]
    ) -> None:
        super().__init__(totals, names, texts, found, [EVERY, *others])
        self.first_numbers = np.array(list(map(names.first_number, self.labels)))
        self._asked = Counter(totals.asked)
        self._older: list[int] | None = None

    def _see(self, slots: Ints, features: Ints, amounts: Ints | int) -> None:
        super()._see(slots, features, amounts * (slots == 0))

    @property
    def examples(self) -> float:
        return float(self.documents[0])

    def pairs(self, labels: Sequence[Label]) -> tuple[Ints, Ints]:
        sets = list(map(rows_of, labels))
        slots = np.array([self.slot_of[each] for rows in sets for each in rows], np.int64)
        return np.arange(len(sets)).repeat(list(map(len, sets))), slots

    def note_asked(self, asked: Iterable[int], sign: int) -> None:
        for last in asked:
            self._asked[last] += sign
        self._older = None

    def asked(self) -> Floats:
        """By slot: how many examples count for or against that label."""
        if self._older is None:
            self._older = [never_asked(self._asked, n) for n in self.first_numbers.tolist()]
        if not any(self._older):
            return np.maximum(self.documents, self.examples)
        pairs = zip(self.documents.tolist(), self._older, strict=True)
        return np.array([counted_for(own, self.examples, older) for own, older in pairs])

    def changes(self) -> CountChanges:
        changes = super().changes()
        changes.totals.asked = dict(+self._asked)
        return changes
