"""Every request that is not a prediction: which rule takes it, and the change that they make."""

from collections.abc import Callable
from functools import cached_property, partial

import msgspec

from bayestream.engine import bursts, checkpoints, live_figures, merges, waiting
from bayestream.engine.arrivals import Arrivals, when_it_happened
from bayestream.engine.backlog import BacklogRules
from bayestream.engine.chores import Chores
from bayestream.engine.draft import Draft
from bayestream.engine.edits import Edits
from bayestream.engine.removals import Removals
from bayestream.engine.requests import (
    ARRIVING,
    FORGET,
    LABEL,
    LEARN,
    PREDICT,
    SHRINKING,
    Action,
    Request,
    Result,
)
from bayestream.engine.snapshot import KIND_BLOBS, Snapshot
from bayestream.model.answers import Ranking
from bayestream.model.kinds.base import Kind
from bayestream.store.change import Change
from bayestream.store.records import Example

_OF_USERS = {PREDICT, LEARN, LABEL, FORGET, Action.UNDO, Action.TO_BACKLOG}

Handlers = dict[Action, Callable[[Request, str, Example | None], Result]]


class Writers:
    def __init__(
        self, snapshot: Snapshot, draft: Draft, change: Change, horizon: str | None
    ) -> None:
        self._snapshot, self._draft, self._change = snapshot, draft, change
        self._removals = Removals(snapshot, draft, horizon)
        self._chores = Chores(snapshot, draft)
        self._arrivals = Arrivals(
            snapshot,
            draft,
            edits=Edits(snapshot, draft, horizon),
            removals=self._removals,
            backlog=BacklogRules(snapshot, draft, change),
        )

    @cached_property
    def _handlers(self) -> Handlers:
        removals, chores = self._removals, self._chores
        return {
            Action.UNDO: removals.undo,
            Action.ERASE: removals.erase,
            Action.RERANK: removals.rerank,
            Action.EXPIRE: chores.expire,
            Action.RELEASE: chores.release,
            Action.SWEEP: chores.sweep,
            Action.RECOUNT: chores.recount,
            Action.MEND_GUESSES: partial(merges.mend_guesses, self._draft),
            Action.REHEARSE: chores.rehearse,
            Action.RELEARN: chores.relearn,
            Action.RESTORE: chores.restore,
        }

    def take(self, request: Request, arrival: str) -> Result:
        if request.action in ARRIVING:
            return self._arrivals.take(request, arrival)
        old = self._draft.example(request.id)
        order_key = when_it_happened(request, arrival, old)
        return self._handlers[request.action](request, order_key, old)

    def finish(self, kind: Kind, of_lessons: Ranking | None) -> Change:
        """`of_lessons` is what the model said of each before it learned it."""
        snapshot, draft, change = self._snapshot, self._draft, self._change
        if not (draft.examples or change.backlog) and draft.actions <= _OF_USERS:
            return Change.beside(snapshot.head)  # All were refused or passed over.
        if of_lessons:
            live_figures.record_lessons(snapshot, draft, of_lessons, kind.counts.labels)
        self._add_examples()
        if draft.schedule.changes_counts:
            self._add_counts(kind)
        if draft.actions & {LEARN, LABEL}:
            checkpoints.take_if_due(change, min(snapshot.order_keys))
        live_figures.follow_examples(snapshot, draft, change)
        bursts.follow_examples(draft, change, snapshot.records.examples)
        in_use = change.state.totals.labels
        change.state.names.prune(in_use, len(in_use))
        waiting.follow_examples(snapshot, draft, change)
        self._chores.record_decisions(change)
        return change

    def _add_examples(self) -> None:
        snapshot, change = self._snapshot, self._change
        change.before = snapshot.records
        change.examples = self._draft.examples
        with_texts = (LEARN, Action.TO_BACKLOG)
        change.learned_ids = [each.id for each in snapshot.requests if each.action in with_texts]
        change.frees_memory = self._draft.actions.issubset(SHRINKING)

    def _add_counts(self, kind: Kind) -> None:
        change = self._change
        memory = kind.finish()
        counts = kind.counts.changes()
        change.state.kind = msgspec.Raw(memory.state)
        change.state.totals = counts.totals
        change.cells = counts.cells
        change.words = counts.words
        change.blobs |= {KIND_BLOBS + name: data for name, data in memory.blobs.items()}
