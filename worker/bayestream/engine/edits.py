"""What a user's label, forget, undo or erase does to the examples, and so to the counts."""

from collections.abc import Iterator

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.naming import Naming
from bayestream.engine.requests import LABEL, LEARN, Condition, Outcome, Request, Result
from bayestream.engine.snapshot import Snapshot
from bayestream.engine.versions import awaiting, version_of
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL, Label
from bayestream.model.origins import BURST, CORRECTION, FIRST_LABEL, GROUPED, RESTORED
from bayestream.quality.bursts import Given, Watcher
from bayestream.store.moments import EARLIEST
from bayestream.store.records import STANDING, UNDO, Example, KeptPrediction, Labelling, digest_of
from bayestream.text.documents import NO_DOCUMENT, Document

_NO_TEXT = "its text was not kept (--no-keep-text), so it cannot be taken out of the counts"
LEARNED, REPLACED, UNCHANGED, FORGOTTEN = map(
    Result, (Outcome.LEARNED, Outcome.REPLACED, Outcome.UNCHANGED, Outcome.FORGOTTEN)
)


def refused(reason: str) -> Result:
    return Result(Outcome.REFUSED, reason)


def _labelling(request: Request, label: Label, moment: str, asked: int) -> Labelling:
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
    )


class Edits:
    def __init__(self, snapshot: Snapshot, draft: Draft, horizon: str | None) -> None:
        """`horizon` is the moment of the oldest entry that is pending outside this batch."""
        self._settings = snapshot.head.settings
        self._unreadable = snapshot.reading.refused
        self._draft = draft
        self._horizon = horizon
        self.naming = Naming(snapshot, draft)
        self._find, self._listed = self.naming.find, self.naming.listed
        self.watcher = Watcher(draft.state.watch, draft.state.lessons)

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
        return old is None or (
            bool(old.history) and all(each.state != STANDING for each in self._alike(request, old))
        )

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
        if request.group:  # It has been labelled or erased since the person saw its group.
            return UNCHANGED
        if not (old and label):
            return self._unknown(request)
        if label == self._find(request.label):
            return self._repeat(request, old, moment, old.text_moment)
        if old.digest:
            return refused(f"{_NO_TEXT}; send the text with the new label")
        return self._put(request, old.document, moment, old.text_moment, old, None)

    def superseded(self, request: Request, moment: str, old: Example) -> Result:
        """A later change to this id was committed first."""
        draft, result = self._draft, UNCHANGED
        if not (request.label and draft.label_of(old)):
            return result
        if request.action is LEARN and old.text_moment < moment:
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
        past = history.spelled_out(example)
        place = sum(each.moment < moment for each in past)
        neighbours = past[max(place - 1, 0) : place + 1]
        label = self._find(request.label)
        if place == len(past) or (self._listed and self.naming.objection(request.label)):
            return
        if all((each.label, each.by) != (label, request.by) for each in neighbours):
            label = self.naming.number(request.label)
            document = request.document if request.action is LEARN else neighbours[0].document
            earlier = Labelling(label, moment, by=request.by, asked=self._asked(request))
            past.insert(place, replace(earlier, document=document))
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
        same_text = False
        if old and old.label:
            old_label, same_text = draft.label_of(old), old.has(document)
            if same_text and old_label == label:
                return self._repeat(request, old, moment, text_moment)
            if old.digest and not same_text:
                return refused(f"the id has another text, and {_NO_TEXT}")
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

        lesson, is_relabel = draft.state.lessons + 1, same_text and bool(old_label)
        standing = draft.standing(label)
        given = Given(request.id, lesson, label, standing, moment, request.by, is_relabel)
        given.is_in_burst = is_burst = not request.group and self.watcher.see(given)
        origin = BURST if is_burst else CORRECTION if is_relabel else FIRST_LABEL
        corrects = is_relabel or (answer and answer.given not in (None, label))
        labelling = _labelling(request, label, moment, self._asked(request))
        trace = Trace({}, lesson if corrects else 0, b"", labelling.asked)
        example = Example(label, document, moment, trace, [labelling])
        if old or text_moment != moment or not self._settings.keep_text:
            example = self._in_place_of(old, example).last_asked(moment, text_moment)
            labelling = example.history[-1]
        if old and is_relabel:
            example.tallies, labelling.is_confirmed = old.tallies, bool(request.seen)
        draft.examples[request.id] = example
        if request.group:
            draft.teach(document, label, example.trace, LessonNote(GROUPED))
            return REPLACED if old_label else LEARNED
        judged = labelling if scored and (answer or not same_text) else None
        given.mends = bool(old and is_relabel and self._mends(old, label))
        note = LessonNote(origin, judged, answer, given, example)
        draft.teach(document, label, example.trace, note)
        return REPLACED if old_label else LEARNED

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
        # On the stream, the same label again is more likely a program's than a second look.
        confirms = request.action is LABEL and not request.moment
        if given and (given.by != request.by or request.seen or (confirms and given.group)):
            agreement = _labelling(request, old.label, moment, old.trace.asked)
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

    def _cannot_retract(self, old: Example) -> str | None:
        return _NO_TEXT if old.digest else self._unreadable.get(old.document)

    def forget(self, request: Request, moment: str, old: Example | None) -> Result:
        is_held = bool((old and old.label) or self._draft.answer(request.id))
        if stretch := request.selection:
            if not (old and old.label and stretch.holds(old.position)):
                return UNCHANGED
            if history.outlasts(old, stretch, self._draft.names):
                return self.undo(request, moment, old)
        # On the stream it may be a retry or, with a time of its own, ahead of its message.
        if not (is_held or request.at or (old and request.moment)):
            return self._unknown(request)
        if old and old.label:
            if reason := self._cannot_retract(old):
                return refused(reason)
            self._draft.retract(old)
        self._draft.examples[request.id] = Example(NO_LABEL, NO_DOCUMENT, moment, Trace(), [])
        self._draft.answers[request.id] = None
        return FORGOTTEN if is_held else UNCHANGED

    def erase(self, request: Request, moment: str, old: Example | None) -> Result:
        draft = self._draft
        result = FORGOTTEN if (old and old.label) or draft.answer(request.id) else UNCHANGED
        if old and old.label:
            if reason := self._cannot_retract(old):
                result = refused(reason)
            else:
                draft.retract(old)
        draft.examples[request.id] = draft.answers[request.id] = None
        return result

    def undo(self, request: Request, moment: str, old: Example | None) -> Result:
        """The example keeps its moment, or a correction that still waits would be superseded."""
        draft, names = self._draft, self._draft.names
        if not (old and draft.label_of(old) and request.selection):
            return UNCHANGED
        taken = [
            each for each in old.history if history.is_selected(each, request.selection, names)
        ]
        if not taken:
            return UNCHANGED
        past = history.undone(old, request.selection, names)
        now = history.in_force(past, names)
        label, document = (names.current(now.label), now.document) if now else (NO_LABEL, None)
        changes = (label, document) != (draft.label_of(old), old.document)
        if changes and (reason := self._cannot_retract(old)):
            return refused(reason)
        draft.taken_back += taken
        past.append(Labelling(label, moment, by=request.by, state=UNDO, document=document))
        kept = history.compacted(past, None if old.digest else document)
        if changes:
            draft.retract(old)
        if not (now and document):
            # Its text counts as never given, so that a kept prediction can be labelled again.
            gone = Example(NO_LABEL, NO_DOCUMENT, moment, Trace(), kept)
            draft.examples[request.id] = gone.last_asked(old.moment, EARLIEST)
            return FORGOTTEN
        example = replace(old, position=now.moment, history=kept)
        if changes:
            # A correction that was never in force has no mark yet.
            mark = now.mark or draft.state.lessons * history.was_corrected(kept)
            trace = Trace(mark=mark, asked=now.asked)
            tallies = old.tallies if document == old.document else ()
            example = replace(example, label=label, document=document, trace=trace, tallies=tallies)
            draft.teach(document, label, trace, LessonNote(RESTORED))
        # With an earlier text back, a prediction of the later one awaits a label again.
        text_moment = old.text_moment if document == old.document else now.moment
        draft.examples[request.id] = example.last_asked(old.moment, text_moment)
        return REPLACED if changes else UNCHANGED

    def _unknown(self, request: Request) -> Result:
        if self._horizon and self._horizon < request.moment:
            return Result(Outcome.DEFERRED)
        settings = self._settings
        kept = f"the latest {settings.window or settings.keep_examples:,} learned examples"
        if not settings.keep_text:
            kept += ", without their texts, and no predicted messages (--no-keep-text)"
        elif request.label:
            kept += (
                f", and the latest {settings.keep_predictions:,} predicted messages "
                "whose producer gave them an id"
            )
            kept += ". This label is learned if its message arrives later" * bool(request.moment)
        if not request.moment:
            kept += ". A message that still waits on the stream is not known yet"
        return Result(Outcome.UNKNOWN, f"unknown, forgotten or expired id: the model keeps {kept}")
