"""A batch's counts where an example has a set of labels. Slot 0 has the totals."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.model.counts.batch import CountChanges, Counts
from bayestream.model.counts.cells import Found
from bayestream.model.labels import EVERY, Label, LabelNames, Totals, rows_of
from bayestream.text.texts import Texts

_MOST_BEFORE_AN_EARLY_LABEL = 100  # examples
# Who brings in a label gives examples that all have it. Older ones stand in for the others.
_FEWEST_OTHERS, _OTHERS_FOR_EACH = 100, 5


class SetCounts(Counts):
    def __init__(
        self, totals: Totals, names: LabelNames, texts: Texts, found: Found, others: Iterable[int]
    ) -> None:
        super().__init__(totals, names, texts, found, [EVERY, *others])
        self.first_numbers = np.array(list(map(names.first_number, self.labels)))
        self._asked = Counter(totals.asked)

    def _see(self, slots: Ints, features: Ints, amounts: Ints | int) -> None:
        super()._see(slots, features, amounts * (slots == 0))

    @property
    def examples(self) -> float:
        return float(self.documents[0])

    def pairs(self, texts: Ints, labels: Sequence[Label]) -> tuple[Ints, Ints]:
        sets = list(map(rows_of, labels))
        slots = np.array([self.slot_of[each] for rows in sets for each in rows], np.int64)
        return texts.repeat(list(map(len, sets))), slots

    def note_asked(self, asked: Iterable[int], sign: int) -> None:
        for last in asked:
            self._asked[last] += sign

    def asked(self) -> Floats:
        """By slot: how many examples say whether they have that label.

        Nobody was asked about a label that had no number yet, so those examples do not count.
        """
        lasts, counts = np.array([*self._asked.items()]).reshape(-1, 2).T
        older = (lasts < self.first_numbers[:, None]) @ counts
        since = self.examples - older * (older > _MOST_BEFORE_AN_EARLY_LABEL)
        enough = (1 + _OTHERS_FOR_EACH) * self.documents + _FEWEST_OTHERS
        # Until a merge is finished, a label may have more examples than the model.
        asked: Floats = np.maximum(np.clip(enough, since, self.examples), self.documents)
        return asked

    def changes(self) -> CountChanges:
        changes = super().changes()
        changes.totals.asked = dict(+self._asked)
        return changes
