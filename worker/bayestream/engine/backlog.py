"""The rules for the backlog: rows that a file gave without a label."""

from msgspec.structs import replace

from bayestream.engine.draft import Draft
from bayestream.engine.requests import (
    LEARNED,
    UNCHANGED,
    Condition,
    Request,
    Result,
    refused,
)
from bayestream.engine.snapshot import Snapshot
from bayestream.problems import problem
from bayestream.store.change import Change
from bayestream.store.records import BacklogRow


class BacklogRules:
    def __init__(self, snapshot: Snapshot, draft: Draft, change: Change) -> None:
        self._snapshot, self._change = snapshot, change
        self._held = replace(draft.state.backlog)

    def add_row(self, request: Request, order_key: str) -> Result:
        snapshot, document = self._snapshot, request.document
        settings, before = snapshot.head.settings, snapshot.records.backlog.get(request.id)
        if not settings.keep_text:
            return refused(problem("keeps_no_texts.backlog"))
        if reason := snapshot.reading.refused.get(document):
            return refused(reason)
        before = self._change.backlog.get(request.id, before)
        row = BacklogRow(document, order_key, snapshot.reading.tagged_vector(document))
        if before and before.document == document:  # After a rebuild, it may need its vector.
            if before.vector != row.vector:
                self._change.backlog[request.id] = replace(before, vector=row.vector)
            return UNCHANGED
        if request.only_if is Condition.IS_IN_BACKLOG:
            return UNCHANGED
        held = replace(self._held)
        held.add(before, -1)
        held.add(row, 1)
        if held.exceeds(settings):
            setting = "keep_backlog" if held.rows > settings.keep_backlog else "keep_bytes"
            return refused(problem("backlog_full", setting=setting))
        self._held, self._change.backlog[request.id] = held, row
        return LEARNED
