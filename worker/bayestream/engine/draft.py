"""What a batch has decided so far: its records, and the lessons that follow from them."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from bayestream.engine.snapshot import Snapshot
from bayestream.model.kinds.base import Lesson, Trace
from bayestream.model.labels import Label, members
from bayestream.model.late_labels import counted_for, never_asked
from bayestream.model.origins import MACHINE, Origin
from bayestream.model.schedule import Schedule
from bayestream.quality.bursts import Given, Member
from bayestream.store.head import State
from bayestream.store.records import Example, KeptPrediction, Labelling
from bayestream.text.documents import Document


class LessonNote(msgspec.Struct, gc=False):
    """What the live figures want to know about a lesson, once it has been scored."""

    origin: Origin
    labelling: Labelling | None = None  # if it has a new text, or an answer to be held against
    answer: KeptPrediction | None = None  # that answer; otherwise the model guesses now
    given: Given | None = None  # if a user gave it, and by itself
    example: Example | None = None  # with a `labelling`: the record that is to keep its tallies
    stands_for: int = 1  # as in its request


class Draft:
    def __init__(self, snapshot: Snapshot, state: State) -> None:
        self.state = state
        self.names = state.names
        self.schedule = Schedule(snapshot.reading.texts().wordings())
        self.examples: dict[str, Example | None] = {}
        self.answers: dict[str, KeptPrediction | None] = {}
        self.notes: list[LessonNote] = []  # one for each lesson
        self.taken_back: list[Labelling] = []
        self.documents = {label: each.documents for label, each in state.totals.labels.items()}
        self.all_documents = state.totals.documents
        self._asked = Counter(state.totals.asked)
        self._older: dict[int, int] = {}
        self.places = snapshot.reading.places
        self._reading = snapshot.reading
        self._stored = snapshot.records

    def example(self, example_id: str) -> Example | None:
        if example_id in self.examples:
            return self.examples[example_id]
        return self._stored.examples.get(example_id)

    def answer(self, example_id: str) -> KeptPrediction | None:
        if example_id in self.answers:
            return self.answers[example_id]
        return self._stored.answer(example_id)

    def label_of(self, example: Example | None) -> Label:
        """NO_LABEL if there is no example, or it was forgotten, or its label was removed."""
        return self.names.current(example.label) if example else 0

    def has_all(self, label: Label) -> bool:
        """Whether each of its members has examples."""
        return all(map(self.documents.__contains__, members(label)))

    def standing(self, label: Label) -> Sequence[Member]:
        """A share is of the examples that count for or against that label, smoothed."""
        if isinstance(label, tuple):
            return list(map(self._standing_in_sets, members(label)))
        own = self.documents.get(label, 0)
        return ((label, own, (own + 1) / (self.all_documents + 2)),)

    def _standing_in_sets(self, label: int) -> Member:
        if label not in self._older:
            self._older[label] = never_asked(self._asked, self.names.first_number(label))
        own = self.documents.get(label, 0)
        return (
            label,
            own,
            (own + 1) / (counted_for(own, self.all_documents, self._older[label]) + 2),
        )

    def teach(self, document: Document, label: Label, trace: Trace, note: LessonNote) -> None:
        self.notes.append(note)
        trace.passages = self._reading.note_of(document)
        self.state.lessons = number = self.state.lessons + note.origin.is_news
        self.state.machine_lessons += note.origin is MACHINE
        if isinstance(label, tuple):
            self._asked[trace.asked] += 1
            for each in members(label):
                self.documents[each] = self.documents.get(each, 0) + 1
        else:
            self.documents[label] = self.documents.get(label, 0) + 1
        self.all_documents += 1
        self.schedule.teach(Lesson(self.places[document], label, trace, number, note.origin))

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
        self.all_documents -= bool(names.current(label))
        for each in members(label):
            if left := max(self.documents.pop(each, 0) - 1, 0):
                self.documents[each] = left
