"""What a label does to its example, and so to the counts."""

from collections.abc import Iterator

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.naming import Naming
from bayestream.engine.removals import NO_TEXT, unknown
from bayestream.engine.requests import (
    FORGET,
    LABEL,
    LEARN,
    LEARNED,
    REPLACED,
    UNCHANGED,
    Condition,
    Outcome,
    Request,
    Result,
    refused,
)
from bayestream.engine.snapshot import Snapshot
from bayestream.engine.versions import awaiting, document_to_label, version_of
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL, Label
from bayestream.model.origins import BURST, CHECK, CORRECTION, FIRST_LABEL, GROUPED, MACHINE
from bayestream.quality.bursts import Given, Watcher
from bayestream.store.records import STANDING, Example, KeptPrediction, Labelling, digest_of
from bayestream.text.documents import NO_DOCUMENT, Document


def _is_second_look(request: Request) -> bool:
    """On the stream, the same label again is more likely a program's."""
    return request.action is LABEL and not request.moment


class Edits:
    def __init__(self, snapshot: Snapshot, draft: Draft, horizon: str | None) -> None:
        self._settings = snapshot.head.settings
        self._machines = self._settings.machines
        self._unreadable = snapshot.reading.refused
        self._draft = draft
        self._horizon = horizon
        self.naming = Naming(snapshot, draft)
        self._find, self._listed = self.naming.find, self.naming.listed
        self.watcher = Watcher(draft.state.watch, draft.state.lessons)

    def _labelling(self, request: Request, label: Label, moment: str, asked: int) -> Labelling:
        return Labelling(
            label,
            moment,
            None,
            request.by,
            STANDING,
            None,
            0,
            request.is_from_file,
            request.seen,
            request.group,
            False,
            asked,
            request.by in self._machines,
        )

    def _is_check(self, request: Request, old: Example | None) -> bool:
        """Whether a person labels what has a machine's label."""
        is_by_machine = old and old.label and history.is_by_machine(old, self._draft.names)
        return bool(is_by_machine) and request.by not in self._machines

    def _is_overruled(self, request: Request, old: Example) -> bool:
        """Whether a machine labels what has a person's label."""
        is_rival = request.label and request.by in self._machines and self._draft.label_of(old)
        return bool(is_rival) and not history.is_by_machine(old, self._draft.names)

    def is_outranked(self, request: Request, moment: str, arrival: str, old: Example) -> bool:
        """The later change wins, except that a person always wins against a machine."""
        if old.moment <= moment:
            return self._is_overruled(request, old)
        if not self._is_check(request, old):
            return True
        return request.action is FORGET and old.text_moment > arrival

    def has_other_text(self, request: Request, old: Example | None) -> bool:
        return document_to_label(old, self._draft.answer(request.id)) != request.document

    def learn(self, request: Request, moment: str, old: Example | None) -> Result:
        if request.only_if and not self._meets_condition(request, old):
            return UNCHANGED
        answer, text_moment = self._draft.answer(request.id), moment
        if answer and answer.document != request.document:
            answer = None
        if answer and request.at:  # The label may be dated before its message's arrival.
            text_moment = max(moment, answer.moment)
        if answer and old and old.text_moment >= answer.moment:
            answer = None
        return self._put(request, request.document, moment, text_moment, old, answer)

    def _alike(self, request: Request, old: Example) -> Iterator[Labelling]:
        """The labellings that gave this label, and were not given to another text."""
        label, current = self._find(request.label), self._draft.names.current
        for each in history.spelled_out(old):
            given = replace(old, document=each.document or old.document)
            shows_text = request.action is LEARN and each.state == STANDING
            if current(each.label) == label and (not shows_text or given.has(request.document)):
                yield each

    def _meets_condition(self, request: Request, old: Example | None) -> bool:
        if request.only_if is Condition.HAS_THE_LABEL:
            return self._draft.label_of(old) == self._find(request.label)
        if old is None:
            return True
        is_person = request.by not in self._machines  # That a person says so too is news.
        said = (each for each in self._alike(request, old) if not (is_person and each.is_machine))
        return bool(old.history) and all(each.state != STANDING for each in said)

    def is_redelivery(self, request: Request, old: Example) -> bool:
        return any(
            each.moment.startswith(request.at) and each.by == request.by
            for each in self._alike(request, old)
        )

    def by_version(self, request: Request, old: Example | None) -> Result | None:
        """The result, if the version that the sender saw decides it."""
        given = self._alike(request, old) if old else ()
        if any((each.seen, each.by) == (request.seen, request.by) for each in given):
            return UNCHANGED  # A retry.
        answer = self._draft.answer(request.id)
        if (answer or self._draft.label_of(old)) and version_of(old, answer) != request.seen:
            return Result(Outcome.STALE, "its text or its label has changed since you saw it")
        return None

    def label(self, request: Request, moment: str, old: Example | None) -> Result:
        label = self._draft.label_of(old)
        if answer := awaiting(old, self._draft.answer(request.id)):
            return self._put(request, answer.document, moment, answer.moment, old, answer)
        is_check = self._is_check(request, old)
        if request.group and not is_check:
            return UNCHANGED  # It has been labelled or erased since the person saw its group.
        if not (old and label):
            return unknown(request, self._settings, self._horizon)
        if label == self._find(request.label) and (old.digest or not is_check):
            return self._repeat(request, old, moment, old.text_moment)
        if old.digest:
            return refused(f"{NO_TEXT}; send the text with the new label")
        return self._put(request, old.document, moment, old.text_moment, old, None)

    def superseded(self, request: Request, moment: str, old: Example) -> Result:
        """A change that outranks it was committed first."""
        draft, result = self._draft, UNCHANGED
        if not (request.label and draft.label_of(old)):
            return result
        brings_text = request.action is LEARN and old.text_moment < moment
        if brings_text and not self._is_overruled(request, old):
            # The later entry only gave a label; in stream order it would have had this text.
            later = history.in_force(old.history, draft.names) or old.history[-1]
            relabel = replace(request, label=draft.names.name_of(old.label), by=later.by)
            result = self._put(
                relabel, request.document, old.moment, moment, old, None, scored=False
            )
            old = draft.example(request.id) or old
        if result.outcome is not Outcome.REFUSED:
            self._insert_earlier(request, moment, old)
        return result

    def _insert_earlier(self, request: Request, moment: str, example: Example) -> None:
        """So that undoing the later label finds this one, whichever was committed first."""
        past, is_machine = history.spelled_out(example), request.by in self._machines
        earlier = Labelling(NO_LABEL, moment, by=request.by, is_machine=is_machine)
        place = history.place_of(earlier, past)
        neighbours = past[max(place - 1, 0) : place + 1]
        label = self._find(request.label)
        if place == len(past) or (self._listed and self.naming.objection(request.label)):
            return
        if all((each.label, each.by) != (label, request.by) for each in neighbours):
            earlier.label, earlier.asked = self.naming.number(request.label), self._asked(request)
            if request.action is LEARN:
                earlier.document = request.document
            elif moment > example.moment:
                earlier.document = document_to_label(example, self._draft.answer(request.id))
            else:
                earlier.document = neighbours[0].document
            past.insert(place, earlier)
            kept = history.compacted(past, None if example.digest else example.document)
            self._draft.examples[request.id] = replace(example, history=kept)

    def _asked(self, request: Request) -> int:
        return request.asked or self._draft.names.last if self._settings.multi_label else 0

    def _put(
        self,
        request: Request,
        document: Document,
        moment: str,
        text_moment: str,
        old: Example | None,
        answer: KeptPrediction | None,
        scored: bool = True,
    ) -> Result:
        draft, label = self._draft, self._find(request.label)
        old_label: Label = NO_LABEL
        same_text = is_check = False
        if old and old.label:
            old_label, same_text = draft.label_of(old), old.has(document)
            if is_check := same_text and self._is_check(request, old):
                text_moment = max(text_moment, old.text_moment)
            elif same_text and old_label == label:
                return self._repeat(request, old, moment, text_moment)
            if old.digest and not same_text:
                return refused(f"the id has another text, and {NO_TEXT}")
        if self._unreadable and (
            reason := self._unreadable.get(document) or (old and self._unreadable.get(old.document))
        ):
            return refused(reason)
        if not label or self._listed or not (label in draft.documents or draft.has_all(label)):
            if reason := self.naming.objection(request.label, old_label):
                return refused(reason)
            label = self.naming.number(request.label)
        if old and old.label:
            # No prediction may see the old example gone, and the new one not yet there.
            draft.schedule.answer_text_first(draft.places[document])
            draft.retract(old, document if old.digest else None)

        labelling = self._labelling(request, label, moment, self._asked(request))
        example = Example(label, document, moment, Trace({}, 0, b"", labelling.asked), [labelling])
        if old or text_moment != moment or not self._settings.keep_text:
            example = self._in_place_of(old, example).last_asked(moment, text_moment)
            labelling = example.history[-1]
        draft.examples[request.id] = example
        if is_check:  # It is the first label that says anything of the model's answer.
            answer = draft.answer(request.id)
            if not (answer and answer.document == document):
                answer = KeptPrediction(document, moment)
        judged = labelling if scored and (answer or not same_text) else None
        if labelling.is_machine:
            note = LessonNote(MACHINE, judged, answer, None, example, request.stands_for)
        else:
            replaced = old if same_text and old_label else None
            note = self._note_of_a_person(request, example, replaced, is_check, judged, answer)
        draft.teach(document, label, example.trace, note)
        return REPLACED if old_label else LEARNED

    def _note_of_a_person(
        self,
        request: Request,
        example: Example,
        old: Example | None,
        is_check: bool,
        judged: Labelling | None,
        answer: KeptPrediction | None,
    ) -> LessonNote:
        """It also marks a correction as one. `old` has the same text."""
        draft, label, labelling = self._draft, example.label, example.history[-1]
        lesson, is_changed = draft.state.lessons + 1, bool(old and draft.label_of(old) != label)
        if is_changed or (answer and answer.given not in (None, label)):
            example.trace.mark = lesson
        if request.group:
            return LessonNote(GROUPED)
        is_relabel, standing = is_changed and not is_check, draft.standing(label)
        given = Given(request.id, lesson, label, standing, labelling.moment, request.by, is_relabel)
        given.is_in_burst = self.watcher.see(given)
        if old:
            example.tallies, given.mends = old.tallies, is_relabel and self._mends(old, label)
            labelling.is_confirmed = bool(request.seen) if is_changed else _is_second_look(request)
        origin = CORRECTION if is_relabel else CHECK if is_check and request.seen else FIRST_LABEL
        return LessonNote(BURST if given.is_in_burst else origin, judged, answer, given, example)

    def _mends(self, old: Example, label: Label) -> bool:
        """Whether a relabel replaces a suspect burst's label, or brings back an earlier one."""
        names = self._draft.names
        suspects = (each for each in self._draft.state.streaks.found if each.number)
        return any(
            each.state == STANDING and names.current(each.label) == label for each in old.history
        ) or any(history.is_in_streak(old, each, names) for each in suspects)

    def _in_place_of(self, old: Example | None, example: Example) -> Example:
        keeps_text = self._settings.keep_text
        if old:
            past = history.spelled_out(old) + history.spelled_out(example)
            if old.digest:
                past = [replace(each, document=example.document) for each in past]
            example.history = history.compacted(past, example.document if keeps_text else None)
        if not keeps_text:
            example.document, example.digest = NO_DOCUMENT, digest_of(example.document)
        return example

    def _repeat(self, request: Request, old: Example, moment: str, text_moment: str) -> Result:
        """Another sender's agreement goes into the history, so that it outlives an undo."""
        given = history.in_force(old.history, self._draft.names)
        confirms = _is_second_look(request) and request.by not in self._machines
        if given and (given.by != request.by or request.seen or (confirms and given.group)):
            agreement = self._labelling(request, old.label, moment, old.trace.asked)
            agreement.document = old.document
            agreement.is_confirmed = confirms or given.is_confirmed
            past = [*history.spelled_out(old), agreement]
            kept = history.compacted(past, None if old.digest else old.document)
            old = replace(old, position=moment, history=kept)
        elif confirms:
            marked = [replace(e, is_confirmed=True) if e is given else e for e in old.history]
            old = replace(old, history=marked)
        self._draft.examples[request.id] = old.last_asked(moment, text_moment)
        return UNCHANGED
