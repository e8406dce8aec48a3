"""What a kind of model decides: what an example adds, and the scores."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import msgspec
import numpy as np

from bayestream.arrays import Bools, Floats, Ints, softmax
from bayestream.model.counts.batch import Counts
from bayestream.model.labels import NO_LABEL, Label, LabelNames, Totals
from bayestream.model.origins import FIRST_LABEL, Origin
from bayestream.text.passages import Note
from bayestream.text.texts import Texts


class Trace(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """What a kind added for one example besides its counts, so that it can be taken out."""

    misses: dict[int, int] = {}  # by label
    mark: int = 0  # set on a correction; the label with the latest has the highest sum
    vector: bytes = b""
    asked: int = 0  # for a set: the highest number that a label had when this one was given
    passages: Note = ()  # how its document was cut
    counted: int = 0  # a bit for each weighed passage that was counted as the sender's words
    has_no_vote: bool = False  # among the examples with its very text, as it is a machine's


class Lesson(msgspec.Struct, gc=False):
    """One labelled text on its way into or out of the model. Learning fills in its trace."""

    text: int  # its place in the reading
    label: Label
    trace: Trace
    number: int = 0  # among the labels that the model has had, replays apart
    origin: Origin = FIRST_LABEL
    answer: Label = NO_LABEL  # that its message had been given
    # How likely it was to get a label had that answer been right, beside a wrong one.
    bias: float = 1.0
    is_spread: bool = False  # its label is thick among the late ones

    def came_after(self, answer: Label, bias: float, is_spread: bool) -> None:
        """A message that was declined gets its label whatever the model thought."""
        if answer:
            self.answer, self.bias, self.is_spread = answer, bias, is_spread


@dataclass(slots=True)
class Scores:
    log: Floats  # slot by text; minus infinity for a label that cannot be answered
    has_known_word: Bools
    is_corrected: Bools  # this very text was corrected lately, and the scores follow that

    @classmethod
    def none(cls, slots: int, texts: int) -> "Scores":
        """Those of a model that is not ready."""
        return Scores(
            log=np.full((slots, texts), -np.inf),
            has_known_word=np.zeros(texts, np.bool_),
            is_corrected=np.zeros(texts, np.bool_),
        )

    def __getitem__(self, texts: Sequence[int] | slice) -> "Scores":
        chosen: Any = texts
        return Scores(self.log[:, chosen], self.has_known_word[chosen], self.is_corrected[chosen])


@dataclass
class Evidence:
    """One text's scores, taken apart. The prior, contributions and wholes add up to them."""

    prior: Floats
    contributions: Floats  # slot by feature, for one occurrence
    details: dict[str, Floats]  # likewise
    wholes: dict[str, Floats] = field(default_factory=dict)  # by slot: what no one feature gives


@dataclass
class Memory:
    """What a kind is given besides the cells. The store keeps the first two, unread."""

    state: bytes  # JSON, small enough for every commit
    blobs: Mapping[str, bytes] = field(default_factory=dict)  # an empty one is to be deleted
    name_vectors: Mapping[str, bytes] = field(default_factory=dict)  # of listed labels
    lessons: int = 0  # how many labels the model has had
    alpha: float = 1.0
    is_exact: bool = False  # A kind that puts off some of its arithmetic must then do it at once.


class Kind(ABC):
    """A kind at work on one batch."""

    words_only: ClassVar[bool] = False
    rehearses: ClassVar[bool] = False
    has_encoder: ClassVar[bool] = False
    counts_type: ClassVar[type[Counts]] = Counts

    def __init__(self, counts: Counts, memory: Memory) -> None:
        self.counts = counts
        self._memory = memory

    @classmethod
    def first_state(cls) -> bytes:
        return b"null"

    @classmethod
    def relabelled(cls, blobs: Mapping[str, bytes], names: LabelNames) -> Mapping[str, bytes]:
        """The blobs that change now that labels were renamed, merged or removed."""
        return {}

    @classmethod
    def faults(cls, blobs: Mapping[str, bytes], totals: Totals) -> list[str]:
        """What a check of the model finds wrong with its blobs."""
        return []

    def _answerable(self) -> Bools:
        return self.counts.has_examples

    def is_ready(self) -> bool:
        return bool(np.count_nonzero(self._answerable()) >= 2)

    def occurrence_weights(self, texts: Texts) -> Floats:
        """How much each counts in the scores."""
        return np.ones(len(texts.occurrences))

    @abstractmethod
    def score(self, texts: Texts) -> Scores:
        """Only for a model that is ready."""

    def score_in_full(self, texts: Texts) -> Scores:
        """The same scores, with whatever the kind needs to learn from them."""
        return self.score(texts)

    @abstractmethod
    def explain(self, text: Texts, features: Ints, views: Ints, weights: Floats) -> Evidence:
        """Of one text. It has these features in these views, with these weights."""

    def _has(self, labels: Sequence[Label]) -> Bools:
        """Slot by label."""
        has: Bools = np.array(self.counts.labels)[:, None] == np.array(labels)
        return has

    def _chances(self, probabilities: Floats, has: Bools) -> Floats:
        """By text: that it has just these labels."""
        chances: Floats = (probabilities * has).sum(axis=0)
        return chances

    def probabilities_of(self, log: Floats, labels: Sequence[Label]) -> Floats:
        """Of one label for each text. It is 0 where the model could not have given that."""
        are_scored = np.isfinite(log).any(axis=0)
        return self._chances(softmax(np.where(are_scored, log, 0)) * are_scored, self._has(labels))

    def _given_a_label(self, probabilities: Floats, lessons: Sequence[Lesson]) -> Floats:
        """The probabilities, for one who knows that each of these messages got a label.

        Under corrections alone the answer is then ruled out, and its being wrong is no surprise.
        """
        biases = [lesson.bias for lesson in lessons]
        if biases.count(1) == len(biases):
            return probabilities
        has = self._has([lesson.answer for lesson in lessons])
        unheard = (1 - np.array(biases)) * self._chances(probabilities, has)
        given: Floats = np.clip((probabilities - unheard * has) / (1 - unheard), 0, 1)
        return given

    def sharpened(self, factor: float) -> bytes:
        """Its state, with all scores multiplied by this."""
        return self._memory.state

    def learn(self, texts: Texts, lessons: Sequence[Lesson], scores: Scores | None) -> None:
        """`scores`, if the model is ready, end with those of these lessons."""
        self.counts.count(texts, [lesson.label for lesson in lessons])

    def unlearn(self, texts: Texts, lessons: Sequence[Lesson]) -> None:
        self.counts.uncount(texts, [lesson.label for lesson in lessons])

    def finish(self) -> Memory:
        """After a batch that changed the counts: the state, and the blobs that changed."""
        return Memory(self._memory.state)

    def _pairs(self, lessons: Sequence[Lesson]) -> tuple[Ints, Ints]:
        return self.counts.pairs([lesson.label for lesson in lessons])
