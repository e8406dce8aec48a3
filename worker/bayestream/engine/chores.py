"""The rules for the requests that a model makes of itself."""

from msgspec.structs import replace

from bayestream.engine.draft import Draft, LessonNote
from bayestream.engine.edits import FORGOTTEN, LEARNED, REPLACED, UNCHANGED, refused
from bayestream.engine.history import was_corrected
from bayestream.engine.requests import Request, Result
from bayestream.engine.snapshot import Snapshot
from bayestream.errors import Damaged
from bayestream.model.kinds.base import Trace
from bayestream.model.origins import REBUILT, REHEARSED, RESTORED
from bayestream.store.records import Example, Labelling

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
        label = draft.label_of(old)
        if not (label and self._can_retract(old)) or was_corrected(old.history):
            return UNCHANGED
        if not self._rehearsed % min(draft.state.examples // 16 + 1, _MOST_REHEARSALS_PER_PASS):
            draft.schedule.next_round()
        self._rehearsed += 1
        draft.retract(old)
        draft.examples[request.id] = new = replace(old, trace=Trace(mark=old.trace.mark))
        draft.teach(new.document, label, new.trace, LessonNote(REHEARSED))
        return REPLACED

    def restore(self, request: Request, moment: str, old: Example | None) -> Result:
        draft, new = self._draft, request.example
        if (
            old
            and new
            and (draft.label_of(old), old.document) == (draft.label_of(new), new.document)
        ):
            draft.examples[request.id] = replace(new, trace=old.trace, tally=old.tally)
            return UNCHANGED
        if old and old.label:
            draft.retract(old)
        draft.examples[request.id] = None
        if new is None or (new.label and not draft.label_of(new)):
            return FORGOTTEN
        if reason := self._snapshot.reading.refused.get(new.document):
            return refused(reason)
        new = replace(new, trace=Trace(mark=new.trace.mark), tally=None)
        draft.examples[request.id] = new
        if label := draft.label_of(new):
            origin = RESTORED if was_corrected(new.history) else REBUILT
            note = LessonNote(origin, Labelling(label, moment), example=new)
            draft.teach(new.document, label, new.trace, note)
        return LEARNED
