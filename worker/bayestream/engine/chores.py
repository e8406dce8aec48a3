"""The rules for the requests that a model makes of itself."""

from msgspec.structs import replace

from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.history import fresh_trace, in_force, is_by_machine, rank_of, was_corrected
from bayestream.engine.requests import (
    FORGOTTEN,
    LEARNED,
    REPLACED,
    UNCHANGED,
    Request,
    Result,
    refused,
)
from bayestream.engine.snapshot import Snapshot
from bayestream.errors import Damaged
from bayestream.model.origins import MACHINE, REBUILT, REHEARSED, RESTORED, Origin
from bayestream.store.change import Change
from bayestream.store.records import DECISION, REPORT, Example, LabelEvent
from bayestream.store.seeded import Names

_MOST_REHEARSALS_PER_PASS = 256


def _kept(example: Example | None) -> Example:
    if example is None:
        raise Damaged("its kept examples are missing")
    return example


class Chores:
    def __init__(self, snapshot: Snapshot, draft: Draft) -> None:
        self._snapshot = snapshot
        self._draft = draft
        self._kept, self._kept_bytes = draft.state.examples, draft.state.example_bytes
        self._rehearsed = 0
        self._decided: dict[str, Names | None] = {}  # of the examples that leave

    def _let_go(self, key: str, example: Example) -> None:
        draft = self._draft
        rank = rank_of(example, draft.names)
        if rank is DECISION:
            name = draft.names.name_of(example.label) or ""
            self._decided[key] = name if isinstance(name, str) else tuple(name)
        elif rank is REPORT:
            self._decided[key] = None
        draft.state.has_erases_to_infer = False
        draft.examples[key] = None

    def record_decisions(self, change: Change) -> None:
        if self._decided and (past := self._snapshot.past_decisions):
            past.record(change, self._decided)

    def _can_retract(self, example: Example) -> bool:
        unreadable = self._snapshot.reading.refused
        return bool(example.label) and not example.digest and example.document not in unreadable

    def expire(self, request: Request, order_key: str, old: Example | None) -> Result:
        old = _kept(old)
        if self._can_retract(old):
            self._draft.retract(old)
        self._let_go(request.id, old)
        return FORGOTTEN

    def sweep(self, request: Request, order_key: str, old: Example | None) -> Result:
        if not (old and old.label) or self._draft.label_of(old):
            return UNCHANGED
        if self._can_retract(old):
            self._draft.retract(old)
        self._draft.examples[request.id] = None
        return FORGOTTEN

    def release(self, request: Request, order_key: str, old: Example | None) -> Result:
        settings = self._snapshot.head.settings
        old = _kept(old)
        if old.label:
            if self._kept <= settings.keep_examples and self._kept_bytes <= settings.keep_bytes:
                return UNCHANGED
            self._kept -= 1
            self._kept_bytes -= self._snapshot.records.sizes[request.id]
        self._let_go(request.id, old)
        return FORGOTTEN

    def rehearse(self, request: Request, order_key: str, old: Example | None) -> Result:
        """Take an example out and learn it again, so that it is not scored on its own counts."""
        draft, old = self._draft, _kept(old)
        draft.state.rehearsals_owed -= 1
        if not (draft.label_of(old) and self._can_retract(old)) or was_corrected(old.history):
            return UNCHANGED
        if not self._rehearsed % min(draft.state.examples // 16 + 1, _MOST_REHEARSALS_PER_PASS):
            draft.schedule.next_round()
        self._rehearsed += 1
        return self._learn_again(request.id, old, REHEARSED)

    def recount(self, request: Request, order_key: str, old: Example | None) -> Result:
        if old and self._can_retract(old) and self._draft.names.counts_twice(old.label):
            return self._learn_again(request.id, old, RESTORED)
        return UNCHANGED

    def relearn(self, request: Request, order_key: str, old: Example | None) -> Result:
        if old and self._draft.label_of(old) and self._can_retract(old):
            return self._learn_again(request.id, old, RESTORED)
        return UNCHANGED

    def _learn_again(self, key: str, old: Example, origin: Origin) -> Result:
        draft = self._draft
        draft.retract(old)
        new = replace(old, label=draft.label_of(old), trace=fresh_trace(old, draft.names))
        draft.examples[key] = new
        note = LessonNote(origin, replays=in_force(old.history, draft.names))
        draft.teach(new.document, new.label, new.trace, note)
        return REPLACED

    def restore(self, request: Request, order_key: str, old: Example | None) -> Result:
        draft, new = self._draft, request.example
        has_same_label = draft.label_of(old) == draft.label_of(new)
        if old and new and has_same_label and old.document == new.document:
            draft.examples[request.id] = replace(
                new, label=old.label, trace=old.trace, counted_guesses=old.counted_guesses
            )
            return UNCHANGED
        if old and old.label:
            draft.retract(old)
        draft.examples[request.id] = None
        if new is None or (new.label and not draft.label_of(new)):
            return FORGOTTEN
        if reason := self._snapshot.reading.refused.get(new.document):
            return refused(reason)
        new = replace(
            new, label=draft.label_of(new), trace=fresh_trace(new, draft.names), counted_guesses=()
        )
        draft.examples[request.id] = new
        if new.is_forgotten and draft.message(request.id).answer:
            draft.answers[request.id] = None
        if label := new.label:
            if is_by_machine(new, draft.names):
                origin = MACHINE
            else:
                origin = RESTORED if was_corrected(new.history) else REBUILT
            given = in_force(new.history, draft.names)
            event = LabelEvent(label, order_key, late=given.late if given else None)
            note = LessonNote(origin, event, example=new, replays=given)
            draft.teach(new.document, label, new.trace, note)
        return LEARNED
