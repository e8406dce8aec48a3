"""Whether one sender's labels look like the work of a broken mapping.

Such a sender gives one wrong label for each right one, whatever the message says. A person who
corrects mistakes also goes against every answer, but has no such rule. A reorganisation has one,
but it spares some labels, or moves messages to a label that it takes none from.

The model's confidence plays no part, since a reorganisation too goes against sure answers.
"""

from collections import Counter
from collections.abc import Mapping

import msgspec

_LEAST_LABELS, _LEAST_REPEATS = 50, 30
_LEAST_FOLLOWED = 0.65  # of the labels whose answer had come before
_LEAST_PASSED_ON = 0.2  # of the rule's labels, those that it also takes from other messages
_COMMON = 4  # labels that are expected for an answer. One that gets fewer may be spared by chance.
_MOST_SPARED = 0.15  # of the examples
_MOST_MISTAKES = 0.7  # of a stretch of answers, where a model chooses between two labels


class Pairs(msgspec.Struct, omit_defaults=True):
    """How often a sender gave each label after each answer."""

    counts: dict[int, dict[int, int]] = {}  # by answer, and then by label
    labels: int = 0
    first_answer: int = 0  # the lowest and the highest number of those answers
    last_answer: int = 0

    @property
    def repeats(self) -> int:
        return self.labels - len(self.counts)

    def expected(self, answer: int) -> int | None:
        """The label that the sender has most often given after this answer."""
        given = self.counts.get(answer)
        return max(given, key=given.__getitem__) if given else None

    def add(self, answer: int, label: int, answer_number: int) -> None:
        given = self.counts.setdefault(answer, {})
        given[label] = given.get(label, 0) + 1
        self.labels += 1
        self.first_answer = min(self.first_answer or answer_number, answer_number)
        self.last_answer = max(self.last_answer, answer_number)

    def are_a_mapping(self, examples: Mapping[int, int]) -> bool:
        """`examples` has how many each label has."""
        if self.labels < _LEAST_LABELS or self.repeats < _LEAST_REPEATS:
            return False
        taken, given = Counter[int](), Counter[int]()
        # Two labels that are alike get mistaken for each other, but not on most messages.
        may_be_mistakes = self.labels < _MOST_MISTAKES * (self.last_answer - self.first_answer + 1)
        for answer, counts in self.counts.items():
            if (label := self.expected(answer)) and label != answer:
                back = self.counts.get(label, {}).get(answer, 0) if may_be_mistakes else 0
                taken[answer] = count = max(counts[label] - back, 0)
                given[label] += count
        return (
            taken.total() - len(+taken) >= _LEAST_FOLLOWED * self.repeats
            and (taken & given).total() >= _LEAST_PASSED_ON * taken.total()
            and self._spared(taken, examples) <= _MOST_SPARED
        )

    def _spared(self, taken: Counter[int], examples: Mapping[int, int]) -> float:
        total = sum(examples.values()) or 1
        shares = {label: count / total for label, count in examples.items()}
        return sum(
            share
            for label, share in shares.items()
            if share * self.labels >= max(_COMMON, _COMMON * taken[label])
        )
