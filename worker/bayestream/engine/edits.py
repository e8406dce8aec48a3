"""What a user's label, forget, undo or erase does to the examples, and so to the counts."""

from difflib import get_close_matches

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.requests import LEARN, Outcome, Request, Result
from bayestream.engine.snapshot import Snapshot
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL
from bayestream.model.origins import BURST, CORRECTION, FIRST_LABEL, RESTORED
from bayestream.quality.bursts import Watcher
from bayestream.store.moments import EARLIEST
from bayestream.store.records import UNDO, Example, KeptPrediction, Labelling, digest_of
from bayestream.text.documents import NO_DOCUMENT, Document

_NO_TEXT = "its text was not kept (--no-keep-text), so it cannot be taken out of the counts"
LEARNED, REPLACED, UNCHANGED, FORGOTTEN = map(
    Result, (Outcome.LEARNED, Outcome.REPLACED, Outcome.UNCHANGED, Outcome.FORGOTTEN)
)


def refused(reason: str) -> Result:
    return Result(Outcome.REFUSED, reason)


class Edits:
    def __init__(self, snapshot: Snapshot, draft: Draft, horizon: str | None) -> None:
        """`horizon` is the moment of the oldest entry that is pending outside this batch."""
        self._settings = snapshot.head.settings
        self._unreadable = snapshot.reading.refused
        self._draft = draft
        self._horizon = horizon
        self._numbers = draft.names.numbers()
        self._listed = frozenset(self._settings.labels)
        self.watcher = Watcher(draft.state.watch, draft.state.lessons)

    def learn(self, request: Request, moment: str, old: Example | None) -> Result:
        if old and request.is_rereading:
            given = {self._draft.names.current(each.label) for each in old.history}
            if not old.label or self._numbers.get(request.label) in given:
                return UNCHANGED
        answer = self._draft.answer(request.id)
        if answer and (
            answer.document != request.document or (old and old.text_moment >= answer.moment)
        ):
            answer = None
        return self._put(request, request.document, moment, moment, old, answer)

    def label(self, request: Request, moment: str, old: Example | None) -> Result:
        answer, label = self._draft.answer(request.id), self._draft.label_of(old)
        if answer and (old is None or answer.moment > old.text_moment):
            return self._put(request, answer.document, moment, answer.moment, old, answer)
        if not (old and label):
            return self._unknown(request)
        if label == self._numbers.get(request.label):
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
        label = self._numbers.get(request.label)
        if place == len(past) or (self._listed and self._objection(request.label, label, None)):
            return
        if all((each.label, each.by) != (label, request.by) for each in neighbours):
            label = label or self._new_label(request.label)
            document = request.document if request.action is LEARN else neighbours[0].document
            past.insert(place, Labelling(label, moment, by=request.by, document=document))
            kept = history.compacted(past, None if example.digest else example.document)
            self._draft.examples[request.id] = replace(example, history=kept)

    def _new_label(self, name: str) -> int:
        self._numbers[name] = self._draft.names.add(name)
        return self._numbers[name]

    def _objection(self, name: str, label: int | None, old_label: int | None) -> str | None:
        settings, documents = self._settings, self._draft.documents
        if self._listed and self._draft.names.names.get(label or 0, name) not in self._listed:
            folded = {each.casefold(): each for each in settings.labels}
            nearest = folded[get_close_matches(name.casefold(), folded, 1, 0)[0]]
            return (
                f"{name!r} is not one of the model's labels; the nearest is {nearest!r}. "
                "`configure --labels` changes the list"
            )
        frees_one = documents.get(old_label or 0) == 1
        if label not in documents and len(documents) - frees_one >= settings.max_labels:
            return (
                f"the model is at its limit of {settings.max_labels:,} labels; "
                "raise it with `configure --max-labels`"
            )
        return None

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
        draft, label = self._draft, self._numbers.get(request.label)
        old_label, same_text = NO_LABEL, False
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
        if (self._listed or label not in draft.documents) and (
            reason := self._objection(request.label, label, old_label)
        ):
            return refused(reason)
        label = label or self._new_label(request.label)
        if old and old.label:
            # No prediction may see the old example gone, and the new one not yet there.
            draft.schedule.answer_text_first(draft.places[document])
            draft.retract(old, document if old.digest else None)

        lesson, is_relabel = draft.state.lessons + 1, same_text and bool(old_label)
        share = (draft.documents.get(label, 0) + 1) / (draft.all_documents + 2)
        burst = self.watcher.see(lesson, label, share, is_relabel, moment, request.by)
        origin = BURST if burst else CORRECTION if is_relabel else FIRST_LABEL
        corrects = is_relabel or (answer and answer.given not in (None, label))
        labelling = Labelling(label, moment, None, request.by)
        example = Example(
            label, document, moment, Trace({}, lesson if corrects else 0), [labelling]
        )
        if old or text_moment != moment or not self._settings.keep_text:
            example = self._in_place_of(old, example).last_asked(moment, text_moment)
            labelling = example.history[-1]
        draft.examples[request.id] = example
        judged = labelling if scored and (answer or not same_text) else None
        note = LessonNote(origin, judged, answer, burst, is_relabel)
        draft.teach(document, label, example.trace, note)
        return REPLACED if old_label else LEARNED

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
        if given and given.by != request.by:
            agreement = Labelling(old.label, moment, by=request.by, document=old.document)
            past = [*history.spelled_out(old), agreement]
            kept = history.compacted(past, None if old.digest else old.document)
            old = replace(old, position=moment, history=kept)
        self._draft.examples[request.id] = old.last_asked(moment, text_moment)
        return UNCHANGED

    def _cannot_retract(self, old: Example) -> str | None:
        return _NO_TEXT if old.digest else self._unreadable.get(old.document)

    def forget(self, request: Request, moment: str, old: Example | None) -> Result:
        if old is None or not (old.label or request.moment):
            return self._unknown(request)
        if reason := self._cannot_retract(old):
            return refused(reason)
        if old.label:
            self._draft.retract(old)
        self._draft.examples[request.id] = Example(NO_LABEL, NO_DOCUMENT, moment, Trace(), [])
        self._draft.answers[request.id] = None
        return FORGOTTEN if old.label else UNCHANGED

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
            trace = Trace(mark=now.mark or draft.state.lessons * history.was_corrected(kept))
            example = replace(example, label=label, document=document, trace=trace)
            draft.teach(document, label, trace, LessonNote(RESTORED))
        draft.examples[request.id] = example.last_asked(old.moment, old.text_moment)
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
        if not request.moment:
            kept += ". A message that still waits on the stream is not known yet"
        return Result(Outcome.UNKNOWN, f"unknown, forgotten or expired id: the model keeps {kept}")
