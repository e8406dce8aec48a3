"""What a batch has decided so far: its records, and the lessons that follow from them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from bayestream.engine.history import answer_before
from bayestream.engine.requests import FORGET, LABEL, LEARN, Action, Request
from bayestream.engine.snapshot import Snapshot
from bayestream.model.kinds.base import Lesson, Trace
from bayestream.model.labels import NO_LABEL, Label, members
from bayestream.model.late_labels import counted_for, never_asked
from bayestream.model.origins import MACHINE, Origin
from bayestream.model.schedule import Schedule
from bayestream.quality.burst_guard import BurstGuard, GivenLabel, LabelShare
from bayestream.store.head import State
from bayestream.store.kept_message import KeptMessage
from bayestream.store.records import Example, KeptPrediction, LabelEvent
from bayestream.text.documents import Document

_CHANGING_LABELS = (LEARN, LABEL, FORGET, Action.UNDO, Action.ERASE, Action.RERANK, Action.RESTORE)


class LessonNote(msgspec.Struct, gc=False):
    """What the live figures want to know about a lesson, once it has been scored."""

    origin: Origin
    event: LabelEvent | None = None  # if it has a new text, or an answer to be held against
    answer: KeptPrediction | None = None  # that answer; otherwise the model guesses now
    given: GivenLabel | None = None  # if a user gave it, and by itself
    example: Example | None = None  # with an `event`: the record that keeps what is counted
    weight: int = 1  # how many messages it stands for
    replays: LabelEvent | None = None  # the label that is learned again


class Draft:
    def __init__(self, snapshot: Snapshot, state: State) -> None:
        self.state = state
        self.names = state.names
        self.schedule = Schedule(snapshot.reading.texts().wordings())
        self.examples: dict[str, Example | None] = {}
        self.answers: dict[str, KeptPrediction | None] = {}
        self.notes: list[LessonNote] = []  # one for each lesson
        self.lessons: list[Lesson] = []
        self.taken_back: list[LabelEvent] = []
        self.documents = {label: each.documents for label, each in state.totals.labels.items()}
        self.all_documents = state.totals.documents
        self._asked = Counter(state.totals.asked)
        self._older: dict[int, int] = {}
        self.places = snapshot.reading.places
        self._snapshot = snapshot
        self._reading = snapshot.reading
        self._stored = snapshot.records

    def example(self, example_id: str) -> Example | None:
        if example_id in self.examples:
            return self.examples[example_id]
        return self._stored.examples.get(example_id)

    def message(self, key: str) -> KeptMessage:
        example, stored = self.example(key), self._stored
        if key in self.answers:  # Kept anew or taken out, which overrules any row.
            return KeptMessage(key, example, prediction=self.answers[key])
        return KeptMessage(key, example, stored.answers.get(key), stored.backlog.get(key))

    @property
    def last_answer(self) -> int:
        """Its number. This is the clock of the traffic."""
        return self._snapshot.answer_log.number + len(self.answers)

    def keep_answer(self, request: Request, order_key: str) -> KeptPrediction:
        """It has no scores yet."""
        kept = self.answers[request.id] = KeptPrediction(
            request.document, order_key, numbering=self.state.numbering
        )
        kept.number = self.last_answer
        return kept

    @cached_property
    def actions(self) -> set[Action]:
        return {request.action for request in self._snapshot.requests}

    @property
    def changes_labels(self) -> bool:
        """An example that only leaves, or is learned again, keeps its label."""
        return not self.actions.isdisjoint(_CHANGING_LABELS)

    @cached_property
    def guard(self) -> BurstGuard:
        return BurstGuard(self.state.figures.guard, self._snapshot.head.state.lessons)

    def label_of(self, example: Example | None) -> Label:
        """NO_LABEL if there is no example, or it was forgotten, or its label was removed."""
        return self.names.current(example.label) if example else NO_LABEL

    def has_all(self, label: Label) -> bool:
        """Whether each of its members has examples."""
        return all(map(self.documents.__contains__, members(label)))

    def shares(self, label: Label) -> Sequence[LabelShare]:
        """A share is of the examples that count for or against that label, smoothed."""
        if isinstance(label, tuple):
            return list(map(self._share_in_sets, members(label)))
        own = self.documents.get(label, 0)
        return ((label, own, (own + 1) / (self.all_documents + 2)),)

    def _share_in_sets(self, label: int) -> LabelShare:
        if label not in self._older:
            self._older[label] = never_asked(self._asked, self.names.first_number(label))
        own = self.documents.get(label, 0)
        counted = counted_for(own, self.all_documents, self._older[label])
        return label, own, (own + 1) / (counted + 2)

    def teach(self, document: Document, label: Label, trace: Trace, note: LessonNote) -> None:
        self.notes.append(note)
        trace.passages = self._reading.note_of(document)
        if note.origin.is_news:
            self.state.lessons += 1
        elif note.origin is MACHINE:
            self.state.machine_lessons += 1
        if isinstance(label, tuple):
            self._asked[trace.asked] += 1
            for each in members(label):
                self.documents[each] = self.documents.get(each, 0) + 1
        else:
            self.documents[label] = self.documents.get(label, 0) + 1
        self.all_documents += 1
        place = self.places[document]
        lesson = Lesson(place, label, trace, number=self.state.lessons, origin=note.origin)
        if (event := note.replays) and event.late and not event.late.is_in_burst:
            answer = self.names.current(answer_before(event))
            lesson.came_after(answer, event.late.bias, event.late.is_spread)
        self.lessons.append(lesson)
        self.schedule.teach(lesson)

    def retract(self, example: Example, document: Document | None = None) -> None:
        """`document` stands in for one that was not kept."""
        names, trace = self.names, example.trace
        if not trace.misses.keys() <= names.names.keys():
            misses: Counter[int] = Counter()
            for missed, amount in trace.misses.items():
                misses[names.current(missed)] += amount
            trace = replace(trace, misses={label: n for label, n in misses.items() if label})
        label = names.counted_in(example.label)
        document = document or example.document
        # No prediction of this text may see the example gone, however it was cut then.
        self.schedule.answer_text_first(self.places[document])
        place = self._reading.place_as_learned(document, trace.passages)
        self.schedule.retract(Lesson(place, label, trace))
        if names.current(label):
            self.all_documents -= 1
        for each in members(label):
            if left := max(self.documents.pop(each, 0) - 1, 0):
                self.documents[each] = left
