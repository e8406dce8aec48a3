"""The rules for the requests that a model makes of itself."""

from msgspec.structs import replace

from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.history import is_by_machine, was_corrected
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
from bayestream.model.kinds.base import Trace
from bayestream.model.origins import MACHINE, REBUILT, REHEARSED, RESTORED, Origin
from bayestream.store.records import Example, Labelling

_MOST_REHEARSALS_PER_PASS = 256


def _kept(example: Example | None) -> Example:
    if example is None:
        raise Damaged("its kept examples are missing")
    return example


def _afresh(example: Example) -> Trace:
    return Trace(mark=example.trace.mark, asked=example.trace.asked)


class Chores:
    def __init__(self, snapshot: Snapshot, draft: Draft) -> None:
        self._snapshot = snapshot
        self._draft = draft
        self._kept, self._kept_bytes = draft.state.examples, draft.state.example_bytes
        self._rehearsed = 0

    def _can_retract(self, example: Example) -> bool:
        unreadable = self._snapshot.reading.refused
        return bool(example.label) and not example.digest and example.document not in unreadable

    def expire(self, request: Request, moment: str, old: Example | None) -> Result:
        if self._can_retract(old := _kept(old)):
            self._draft.retract(old)
        self._draft.examples[request.id] = None
        return FORGOTTEN

    def sweep(self, request: Request, moment: str, old: Example | None) -> Result:
        is_orphan = old and old.label and not self._draft.label_of(old)
        return self.expire(request, moment, old) if is_orphan else UNCHANGED

    def release(self, request: Request, moment: str, old: Example | None) -> Result:
        settings = self._snapshot.head.settings
        if _kept(old).label:
            if self._kept <= settings.keep_examples and self._kept_bytes <= settings.keep_bytes:
                return UNCHANGED
            self._kept -= 1
            self._kept_bytes -= self._snapshot.records.sizes[request.id]
        self._draft.examples[request.id] = None
        return FORGOTTEN

    def rehearse(self, request: Request, moment: str, old: Example | None) -> Result:
        """Take an example out and learn it again, so that it is not scored on its own counts."""
        draft, old = self._draft, _kept(old)
        draft.state.rehearsals_owed -= 1
        if not (draft.label_of(old) and self._can_retract(old)) or was_corrected(old.history):
            return UNCHANGED
        if not self._rehearsed % min(draft.state.examples // 16 + 1, _MOST_REHEARSALS_PER_PASS):
            draft.schedule.next_round()
        self._rehearsed += 1
        return self._learn_again(request.id, old, REHEARSED)

    def recount(self, request: Request, moment: str, old: Example | None) -> Result:
        if old and self._can_retract(old) and self._draft.names.counts_twice(old.label):
            return self._learn_again(request.id, old, RESTORED)
        return UNCHANGED

    def _learn_again(self, key: str, old: Example, origin: Origin) -> Result:
        draft = self._draft
        draft.retract(old)
        draft.examples[key] = new = replace(old, label=draft.label_of(old), trace=_afresh(old))
        draft.teach(new.document, new.label, new.trace, LessonNote(origin))
        return REPLACED

    def restore(self, request: Request, moment: str, old: Example | None) -> Result:
        draft, new = self._draft, request.example
        if (
            old
            and new
            and (draft.label_of(old), old.document) == (draft.label_of(new), new.document)
        ):
            draft.examples[request.id] = replace(
                new, label=old.label, trace=old.trace, tallies=old.tallies
            )
            return UNCHANGED
        if old and old.label:
            draft.retract(old)
        draft.examples[request.id] = None
        if new is None or (new.label and not draft.label_of(new)):
            return FORGOTTEN
        if reason := self._snapshot.reading.refused.get(new.document):
            return refused(reason)
        new = replace(new, label=draft.label_of(new), trace=_afresh(new), tallies=())
        draft.examples[request.id] = new
        if label := new.label:
            origin = RESTORED if was_corrected(new.history) else REBUILT
            origin = MACHINE if is_by_machine(new, draft.names) else origin
            note = LessonNote(origin, Labelling(label, moment), example=new)
            draft.teach(new.document, label, new.trace, note)
        return LEARNED
