"""What a kind of model decides: a text's features, what an example adds, and the scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from bayestream.model.arrays import Bools, Floats, Ints
from bayestream.model.texts import Reading, Texts
from bayestream.model.words import Tokeniser
from bayestream.model.workspace import Workspace


@dataclass(slots=True)
class Lesson:
    """One labelled text on its way into or out of the counts."""

    text: str
    label: str
    misses: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Scores:
    log: Floats  # slot by text; minus infinity for a label that has no examples
    has_known_word: Bools


@dataclass
class Evidence:
    """One text's scores, taken apart. The prior and the contributions add up to them."""

    prior: Floats
    contributions: Floats  # slot by feature, for one occurrence
    details: dict[str, Floats]  # likewise


class Kind(ABC):
    """A kind at work on one batch."""

    layers: ClassVar[int]

    def __init__(self, space: Workspace) -> None:
        self.space = space

    @staticmethod
    @abstractmethod
    def read(tokeniser: Tokeniser, readings: Sequence[Reading]) -> Texts: ...

    @abstractmethod
    def score(self, span: range) -> Scores:
        """Needs at least one label with examples."""

    @abstractmethod
    def explain(self, text: int, features: Ints) -> Evidence: ...

    def learn(
        self, span: range, lessons: Sequence[Lesson], scores: Scores | None, rehearsal: bool
    ) -> None:
        """`scores`, if the model can score yet, end with those of these lessons."""
        self.space.count(span, self.slots(lessons))

    def unlearn(self, span: range, lessons: Sequence[Lesson]) -> None:
        self.space.uncount(span, self.slots(lessons))

    def finish(self) -> None:  # noqa: B027
        """Settle whatever was put off until the end of the batch."""

    def slots(self, lessons: Sequence[Lesson]) -> Ints:
        slot_of = self.space.slot_of
        return np.array([slot_of[lesson.label] for lesson in lessons], np.int64)
