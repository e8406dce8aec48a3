"""What a label does to its example, and so to the counts."""

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.naming import Naming
from bayestream.engine.removals import unknown
from bayestream.engine.requests import (
    LABEL,
    LEARN,
    LEARNED,
    REPLACED,
    UNCHANGED,
    Outcome,
    Request,
    Result,
    refused,
)
from bayestream.engine.snapshot import Snapshot
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL, Label
from bayestream.model.origins import (
    BURST,
    CHECK,
    CORRECTION,
    FIRST_LABEL,
    GROUPED,
    HIDDEN_CORRECTION,
    MACHINE,
    RESTORED,
    TRUSTED,
    Origin,
)
from bayestream.problems import problem
from bayestream.quality.burst_guard import GivenLabel
from bayestream.quality.traffic import LateLabel
from bayestream.results import Problem
from bayestream.store.records import (
    DECISION,
    FORGOT,
    GUESS,
    REPORT,
    STANDING,
    Example,
    KeptPrediction,
    LabelEvent,
    digest_of,
)
from bayestream.text.documents import NO_DOCUMENT, Document


def _is_second_look(request: Request) -> bool:
    """On the stream, the same label again is more likely a program's."""
    return request.action is LABEL and not request.order_key


def _order_key_after(request: Request, order_key: str, old: Example | None) -> str:
    """A row's age is unknown, so it must not make a decision that comes later seem outdated."""
    return old.order_key if old and request.rank is REPORT else order_key


def _origin(given: GivenLabel, is_offered_check: bool) -> Origin:
    if given.is_in_burst:
        return BURST
    if given.is_trusted:
        return TRUSTED
    if given.is_relabel:
        return CORRECTION
    return CHECK if is_offered_check else FIRST_LABEL


class Edits:
    def __init__(self, snapshot: Snapshot, draft: Draft, horizon: str | None) -> None:
        self._settings = snapshot.head.settings
        self._unreadable = snapshot.reading.refused
        self._draft = draft
        self._horizon = horizon
        self._are_corrections = draft.state.figures.bias_with_texts.is_extreme
        self._broken_senders = draft.state.figures.suspect_bursts.senders_of_mappings()
        self.naming = Naming(snapshot, draft)
        self._find, self._listed = self.naming.find, self.naming.listed

    def _event(self, request: Request, label: Label, order_key: str, asked: int) -> LabelEvent:
        return LabelEvent(
            label,
            order_key,
            by=request.by,
            is_from_file=request.is_from_file,
            seen=request.seen,
            group=request.group,
            asked=asked,
            is_machine=request.rank is GUESS,
            is_decision=request.is_from_file and request.rank is DECISION,
        )

    def _is_check(self, request: Request, old: Example | None) -> bool:
        """Whether a person labels what has a machine's label."""
        is_by_machine = old and old.label and history.is_by_machine(old, self._draft.names)
        return bool(is_by_machine) and request.rank is not GUESS

    def _why_unreadable(self, document: Document, old: Example | None) -> Problem | None:
        of_old = self._unreadable.get(old.document) if old else None
        return self._unreadable.get(document) or of_old

    def learn(self, request: Request, order_key: str, old: Example | None) -> Result:
        message = self._draft.message(request.id)
        answer = message.answer
        if not (answer and answer.document == request.document):
            return self._put(request, request.document, order_key, order_key, old, None)
        # The label may be dated before its message's arrival.
        text_order_key = max(order_key, answer.order_key) if request.at else order_key
        return self._put(
            request, request.document, order_key, text_order_key, old, message.unlearned
        )

    def label(self, request: Request, order_key: str, old: Example | None) -> Result:
        label = self._draft.label_of(old)
        if answer := self._draft.message(request.id).unlearned:
            return self._put(request, answer.document, order_key, answer.order_key, old, answer)
        is_check = self._is_check(request, old)
        if request.group and not is_check:
            return UNCHANGED  # It has been labelled or erased since the person saw its group.
        if not (old and label):
            return unknown(request, self._settings, self._horizon)
        if label == self._find(request.label) and (old.digest or not is_check):
            return self._repeat(request, old, order_key, old.text_order_key)
        if old.digest:
            return refused(problem("text_not_kept.relabel", cause=problem("text_not_kept")))
        return self._put(request, old.document, order_key, old.text_order_key, old, None)

    def update_text(self, request: Request, order_key: str, old: Example) -> Result:
        """Its labels stay as they are, so that an undo of one does not bring the old text back."""
        draft, document = self._draft, request.document
        if reason := self._why_unreadable(document, old):
            return refused(reason)
        past = [
            replace(each, document=document, has_later_text=True)
            if each.state == STANDING and each.document == old.document
            else each
            for each in history.spelled_out(old)
        ]
        trace = history.fresh_trace(old, draft.names)
        label, kept = draft.label_of(old), history.compacted(past, document)
        draft.schedule.answer_text_first(draft.places[document])
        draft.retract(old)
        new = replace(old, label=label, document=document, trace=trace, history=kept)
        draft.examples[request.id] = new.last_asked(
            old.order_key, max(order_key, old.text_order_key)
        )
        draft.teach(document, label, trace, LessonNote(RESTORED))
        return Result(Outcome.REPLACED, kept_label=draft.names.name_of(label) or "")

    def note_agreement(self, request: Request, order_key: str, old: Example) -> Result:
        """A row goes below the decision that it agrees with, and stands if that is undone."""
        past = history.spelled_out(old)
        report = self._event(request, old.label, order_key, old.trace.asked)
        report.document = old.document
        past.insert(past.index(history.in_force(past, self._draft.names) or past[-1]), report)
        self._draft.examples[request.id] = old = history.with_history(old, past)
        if old.digest or old.has(request.document):
            return UNCHANGED
        return self.update_text(request, order_key, old)

    def superseded(self, request: Request, order_key: str, old: Example, is_peer: bool) -> Result:
        """A label that outranks it was committed first. A peer's is only the later."""
        draft, result = self._draft, UNCHANGED
        if is_peer and request.action is LEARN and old.text_order_key < order_key:
            # The later entry only gave a label; in stream order it would have had this text.
            later = history.in_force(old.history, draft.names) or old.history[-1]
            relabel = replace(request, label=draft.names.name_of(old.label), by=later.by)
            result = self._put(
                relabel, request.document, old.order_key, order_key, old, None, scored=False
            )
            old = draft.example(request.id) or old
        if result.outcome is not Outcome.REFUSED:
            self._insert_earlier(request, order_key, old)
        return result

    def _insert_earlier(self, request: Request, order_key: str, example: Example) -> None:
        """So that undoing the later label finds this one, whichever was committed first."""
        past = history.spelled_out(example)
        earlier = self._event(replace(request, seen="", group=""), NO_LABEL, order_key, 0)
        place = history.place_of(earlier, past)
        neighbours = past[max(place - 1, 0) : place + 1]
        given = (self._find(request.label), request.by, earlier.rank)
        if place == len(past) or (self._listed and self.naming.objection(request.label)):
            return
        is_forgotten = any(each.state == FORGOT for each in past[place:])
        if is_forgotten or order_key < history.forgotten_at(example):  # No undo may bring it in.
            return
        if all((each.label, each.by, each.rank) != given for each in neighbours):
            earlier.label, earlier.asked = self.naming.number(request.label), self._asked(request)
            if request.action is LEARN:
                earlier.document = request.document
            elif order_key > example.order_key:
                earlier.document = self._draft.message(request.id).document
            else:
                earlier.document = neighbours[0].document
            past.insert(place, earlier)
            self._draft.examples[request.id] = history.with_history(example, past)

    def _asked(self, request: Request) -> int:
        if not self._settings.multi_label:
            return 0
        return request.asked or self._draft.names.last

    def _put(
        self,
        request: Request,
        document: Document,
        order_key: str,
        text_order_key: str,
        old: Example | None,
        answer: KeptPrediction | None,
        scored: bool = True,
    ) -> Result:
        draft, label = self._draft, self._find(request.label)
        old_label: Label = NO_LABEL
        same_text = is_check = False
        if old and old.label:
            old_label, same_text = draft.label_of(old), old.has(document)
            is_check = same_text and self._is_check(request, old)
            if is_check:
                text_order_key = max(text_order_key, old.text_order_key)
            elif same_text and old_label == label:
                return self._repeat(request, old, order_key, text_order_key)
            if old.digest and not same_text:
                return refused(problem("text_not_kept.replace", cause=problem("text_not_kept")))
        if self._unreadable and (reason := self._why_unreadable(document, old)):
            return refused(reason)
        if not label or self._listed or not (label in draft.documents or draft.has_all(label)):
            if reason := self.naming.objection(request.label, old_label):
                return refused(reason)
            label = self.naming.number(request.label)
        if old and old.label:
            # No prediction may see the old example gone, and the new one not yet there.
            draft.schedule.answer_text_first(draft.places[document])
            draft.retract(old, document if old.digest else None)

        event = self._event(request, label, order_key, self._asked(request))
        trace = Trace(asked=event.asked, has_no_vote=event.is_machine)
        example = Example(label, document, position=order_key, trace=trace, history=[event])
        if old or text_order_key != order_key or not self._settings.keep_text:
            example = self._in_place_of(old, example)
            example = example.last_asked(_order_key_after(request, order_key, old), text_order_key)
            event = example.history[-1]
        draft.examples[request.id] = example
        if is_check:  # It is the first label that says anything of the model's answer.
            answer = draft.message(request.id).answer
            if not (answer and answer.document == document):
                answer = KeptPrediction(document, order_key)
        judged = event if scored and (answer or not same_text) else None
        if event.is_machine:
            note = LessonNote(MACHINE, judged, answer, example=example, weight=request.stands_for)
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
        judged: LabelEvent | None,
        answer: KeptPrediction | None,
    ) -> LessonNote:
        """It also marks a correction as one. `old` has the same text."""
        draft, label, event = self._draft, example.label, example.history[-1]
        lesson = draft.state.lessons + 1
        is_changed = bool(old and draft.label_of(old) != label)
        if is_changed or (answer and answer.given not in (None, label)):
            example.trace.mark = lesson
        if request.group:
            return LessonNote(GROUPED)
        given = GivenLabel(
            id=request.id,
            lesson=lesson,
            label=label,
            shares=draft.shares(label),
            order_key=event.order_key,
            by=request.by,
            is_relabel=is_changed and not is_check,
            is_history=request.is_history and not is_changed,
        )
        if answer:
            given.answer_number, given.last_answer = answer.number, draft.last_answer
        given.is_in_burst = draft.guard.see(given) or request.by in self._broken_senders
        if old:
            example.counted_guesses = old.counted_guesses
            given.mends = given.is_relabel and self._mends(old, label)
            event.is_confirmed = bool(request.seen) if is_changed else _is_second_look(request)
        origin = _origin(given, is_offered_check=is_check and bool(request.seen))
        # A file's many rows are no corrections.
        if (
            self._are_corrections
            and origin is FIRST_LABEL
            and not answer
            and event.rank is DECISION
        ):
            origin, event.late = HIDDEN_CORRECTION, LateLabel(bias_percent=0)
        return LessonNote(origin, judged, answer, given=given, example=example)

    def _mends(self, old: Example, label: Label) -> bool:
        """Whether a relabel replaces a suspect burst's label, or brings back an earlier one."""
        names = self._draft.names
        suspects = (each for each in self._draft.state.figures.suspect_bursts.found if each.number)
        return any(
            each.state == STANDING and names.current(each.label) == label for each in old.history
        ) or any(history.is_in_burst(old, each, names) for each in suspects)

    def _in_place_of(self, old: Example | None, example: Example) -> Example:
        keeps_text = self._settings.keep_text
        if old:
            past = history.spelled_out(old) + history.spelled_out(example)
            if not old.history:  # An undo of this label should leave the forget standing.
                past.insert(0, LabelEvent(NO_LABEL, old.order_key, state=FORGOT))
            if old.digest:
                past = [replace(each, document=example.document) for each in past]
            example.history = history.compacted(past, example.document if keeps_text else None)
        if not keeps_text:
            example.document, example.digest = NO_DOCUMENT, digest_of(example.document)
        return example

    def _repeat(
        self, request: Request, old: Example, order_key: str, text_order_key: str
    ) -> Result:
        """Another sender's agreement goes into the history, so that it outlives an undo."""
        given = history.in_force(old.history, self._draft.names)
        confirms = _is_second_look(request) and request.rank is not GUESS
        is_other = given and (given.by, given.rank) != (request.by, request.rank)
        if given and (is_other or request.seen or (confirms and given.group)):
            agreement = self._event(request, old.label, order_key, old.trace.asked)
            agreement.document = old.document
            agreement.is_confirmed = confirms or given.is_confirmed
            past = [*history.spelled_out(old), agreement]
            old = replace(history.with_history(old, past), position=order_key)
        elif confirms:
            marked = [replace(e, is_confirmed=True) if e is given else e for e in old.history]
            old = replace(old, history=marked)
        self._draft.examples[request.id] = old.last_asked(
            _order_key_after(request, order_key, old), text_order_key
        )
        return UNCHANGED
