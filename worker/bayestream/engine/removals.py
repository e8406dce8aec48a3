"""What a forget, an erase or an undo does to the examples, and so to the counts."""

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.requests import (
    FORGOTTEN,
    REPLACED,
    UNCHANGED,
    Outcome,
    Request,
    Result,
    refused,
)
from bayestream.engine.snapshot import Snapshot
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL
from bayestream.model.origins import RESTORED
from bayestream.model.settings import Settings
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.order_keys import EARLIEST
from bayestream.store.records import (
    FORGOT,
    GUESS,
    OVERRULED_FORGET,
    UNDO,
    Example,
    LabelEvent,
)
from bayestream.text.documents import NO_DOCUMENT


def unknown(request: Request, settings: Settings, horizon: str | None) -> Result:
    """`horizon` is the order key of the oldest entry that is pending outside this batch."""
    if horizon and horizon < request.order_key:
        return Result(Outcome.DEFERRED)
    return Result(Outcome.UNKNOWN, _unknown_id(request, settings))


def _unknown_id(request: Request, settings: Settings) -> Problem:
    examples, is_direct = settings.window or settings.keep_examples, not request.order_key
    if not settings.keep_text:
        key = "unknown_id.no_texts_directly" if is_direct else "unknown_id.no_texts"
        return problem(key, examples=examples)
    if request.label:
        key = "unknown_id.label_directly" if is_direct else "unknown_id.label"
        return problem(key, examples=examples, predictions=settings.keep_predictions)
    key = "unknown_id.forget_directly" if is_direct else "unknown_id.forget"
    return problem(key, examples=examples)


def _forget_by(request: Request, order_key: str, state: int) -> LabelEvent:
    return LabelEvent(
        NO_LABEL, order_key, by=request.by, state=state, is_machine=request.rank is GUESS
    )


def _without_label(order_key: str, past: list[LabelEvent]) -> Example:
    return Example(NO_LABEL, NO_DOCUMENT, position=order_key, trace=Trace(), history=past)


class Removals:
    def __init__(self, snapshot: Snapshot, draft: Draft, horizon: str | None) -> None:
        self._settings, self._unreadable = snapshot.head.settings, snapshot.reading.refused
        self._draft, self._horizon = draft, horizon

    def _cannot_retract(self, old: Example) -> Problem | None:
        return problem("text_not_kept") if old.digest else self._unreadable.get(old.document)

    def forget(self, request: Request, order_key: str, old: Example | None) -> Result:
        is_held = bool((old and old.label) or self._draft.message(request.id).answer)
        if stretch := request.selection:
            if not (old and old.label and stretch.holds(old.position)):
                return UNCHANGED
            if history.outlasts(old, stretch, self._draft.names):
                return self.undo(request, order_key, old)
        # On the stream it may be a retry or, with a time of its own, ahead of its message.
        if not (is_held or request.at or (old and request.order_key)):
            return unknown(request, self._settings, self._horizon)
        if old and old.label:
            if reason := self._cannot_retract(old):
                return refused(reason)
            self._draft.retract(old)
        past = [_forget_by(request, order_key, FORGOT)] if request.rank is GUESS else []
        self._draft.examples[request.id] = _without_label(order_key, past)
        self._draft.answers[request.id] = None
        return FORGOTTEN if is_held else UNCHANGED

    def note_overruled_forget(self, request: Request, order_key: str, old: Example) -> None:
        forget = _forget_by(request, order_key, OVERRULED_FORGET)
        past = history.spelled_out(old)
        past.insert(history.place_of(forget, past), forget)
        self._draft.examples[request.id] = history.with_history(old, past)

    def erase(self, request: Request, order_key: str, old: Example | None) -> Result:
        draft = self._draft
        is_held = (old and old.label) or draft.message(request.id).answer
        result = FORGOTTEN if is_held else UNCHANGED
        if old and old.label:
            if reason := self._cannot_retract(old):
                result = refused(reason)
            else:
                draft.retract(old)
        draft.examples[request.id] = draft.answers[request.id] = None
        return result

    def undo(self, request: Request, order_key: str, old: Example | None) -> Result:
        """The example keeps its order key, or a correction that still waits would be superseded."""
        draft, names = self._draft, self._draft.names
        if not (old and draft.label_of(old) and request.selection):
            return UNCHANGED
        taken = [
            each for each in old.history if history.is_selected(each, request.selection, names)
        ]
        if not taken:
            return UNCHANGED
        undo = LabelEvent(NO_LABEL, order_key, by=request.by, state=UNDO)
        past = history.undone(old, request.selection, names)
        return self._fall_back(request.id, order_key, old, past, taken, undo)

    def rerank(self, request: Request, order_key: str, old: Example | None) -> Result:
        """A new machine's labels leave the live figures, and those that they replaced return."""
        if not (old and self._draft.label_of(old)):
            return UNCHANGED
        machines, whole = self._settings.machines, history.spelled_out(old)
        taken = [each for each in whole if history.is_misranked(each, machines)]
        past = [each for each in whole if not history.is_misranked(each, machines)]
        for each in taken:
            moved = replace(each, is_machine=not each.is_machine, score=None, agrees=None)
            moved.is_confirmed, moved.mark = False, 0
            past.insert(history.place_of(moved, past), moved)
        return self._fall_back(request.id, order_key, old, past, taken) if taken else UNCHANGED

    def _fall_back(
        self,
        key: str,
        order_key: str,
        old: Example,
        past: list[LabelEvent],
        taken: list[LabelEvent],
        undo: LabelEvent | None = None,
    ) -> Result:
        """To what is in force in this history, which is spelled out."""
        draft, names = self._draft, self._draft.names
        now = history.in_force(past, names)
        label, document = (names.current(now.label), now.document) if now else (NO_LABEL, None)
        changes = (label, document) != (draft.label_of(old), old.document)
        if changes and (reason := self._cannot_retract(old)):
            return refused(reason)
        draft.taken_back += taken
        if undo:
            past.append(replace(undo, label=label, document=document))
        kept = history.compacted(past, None if old.digest else document)
        if changes:
            draft.retract(old)
        if not (now and document):
            # Its text counts as never given, so that a kept prediction can be labelled again.
            draft.examples[key] = _without_label(order_key, kept).last_asked(
                old.order_key, EARLIEST
            )
            return FORGOTTEN
        example = replace(old, position=now.order_key, history=kept)
        if changes:
            mark = now.mark
            if not mark and history.was_corrected(kept):  # It was never in force.
                mark = draft.state.lessons
            trace = Trace(mark=mark, asked=now.asked, has_no_vote=now.is_machine)
            guesses = old.counted_guesses if document == old.document else ()
            example = replace(
                example, label=label, document=document, trace=trace, counted_guesses=guesses
            )
            draft.teach(document, label, trace, LessonNote(RESTORED))
        # With an earlier text back, a prediction of the later one awaits a label again.
        text_order_key = old.text_order_key if document == old.document else now.order_key
        draft.examples[key] = example.last_asked(old.order_key, text_order_key)
        return REPLACED if changes else UNCHANGED
