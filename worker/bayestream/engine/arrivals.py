"""A label, a forget or a row on its way in: it is judged, and the ruling is carried out."""

from bayestream.engine.backlog import BacklogRules
from bayestream.engine.draft import Draft
from bayestream.engine.edits import Edits
from bayestream.engine.removals import Removals
from bayestream.engine.requests import (
    FORGET,
    LABEL,
    LEARN,
    UNCHANGED,
    Condition,
    Outcome,
    Request,
    Result,
    passed_over,
    refused,
)
from bayestream.engine.snapshot import Snapshot
from bayestream.engine.standing import WINS, Judge, Verdict, stays_erased
from bayestream.errors import InvalidInput
from bayestream.model.passed_over import Why
from bayestream.problems import problem
from bayestream.store.order_keys import of_forget
from bayestream.store.records import Example

_HAS_THE_TEXT, _IS_IN_BACKLOG = Condition.HAS_THE_TEXT, Condition.IS_IN_BACKLOG


def when_it_happened(request: Request, arrival: str, old: Example | None) -> str:
    if request.at:
        return of_forget(request.at) if request.action is FORGET else request.at + arrival
    if old and not request.order_key:
        return max(
            arrival, old.order_key
        )  # A direct command is the latest, if a clock went back too.
    return arrival


class Arrivals:
    def __init__(
        self,
        snapshot: Snapshot,
        draft: Draft,
        edits: Edits,
        removals: Removals,
        backlog: BacklogRules,
    ) -> None:
        self._snapshot, self._draft = snapshot, draft
        self._edits, self._removals, self._backlog = edits, removals, backlog
        self._naming = edits.naming
        self._judge = Judge(snapshot, draft, edits.naming)
        self._has_erased = bool(snapshot.erased)

    def take(self, request: Request, arrival: str) -> Result:
        if self._has_erased and stays_erased(request, self._snapshot, self._draft):
            return passed_over(Why.ERASED)
        if request.label and request.label not in self._naming.held:
            try:
                request = self._naming.respelled(request)
            except InvalidInput as error:
                return refused(error.problem)
        old = self._draft.example(request.id)
        if request.seen and (decided := self._by_version(request, old)):
            return decided
        if request.only_if is _HAS_THE_TEXT and self._has_other_text(request):
            return Result(Outcome.STALE)
        request = self._judge.ranked(request, old)
        order_key = when_it_happened(request, arrival, old)
        if request.only_if is _IS_IN_BACKLOG:
            return self._backlog.add_row(request, order_key)
        ruling = self._judge.rule(request, order_key, arrival, old)
        if ruling is WINS:
            return self._carry_out(request, order_key, old)
        if isinstance(ruling, Why):
            return self._pass_over(request, order_key, old, ruling)
        if old and ruling is Verdict.AGREES:
            return self._edits.note_agreement(request, order_key, old)
        if old and ruling is Verdict.UPDATES_TEXT:
            return self._edits.update_text(request, arrival, old)
        return UNCHANGED

    def _carry_out(self, request: Request, order_key: str, old: Example | None) -> Result:
        if request.action is LEARN:
            return self._edits.learn(request, order_key, old)
        if request.action is LABEL:
            return self._edits.label(request, order_key, old)
        if request.action is FORGET:
            return self._removals.forget(request, order_key, old)
        return self._backlog.add_row(request, order_key)

    def _pass_over(self, request: Request, order_key: str, old: Example | None, why: Why) -> Result:
        """A decision or a guess that loses stays in the history. A row of unknown age does not."""
        is_noted = why is Why.MACHINE or (why is Why.LATER and not request.row)
        label = self._draft.label_of(old)
        if not (old and label and is_noted):
            is_retry = request.action is FORGET and not label
            return UNCHANGED if is_retry else passed_over(why)
        if request.action is FORGET:
            self._removals.note_overruled_forget(request, order_key, old)
            return passed_over(why)
        result = self._edits.superseded(request, order_key, old, why is Why.LATER)
        agrees = why is Why.LATER and self._naming.find(request.label) == label
        return result if result.problem or agrees else Result(result.outcome, why=why)

    def _has_other_text(self, request: Request) -> bool:
        return self._draft.message(request.id).document != request.document

    def _by_version(self, request: Request, old: Example | None) -> Result | None:
        """The result, if the version that the sender saw decides it."""
        given = self._judge.alike(request, old) if old else ()
        if any((each.seen, each.by) == (request.seen, request.by) for each in given):
            return UNCHANGED  # A retry.
        message = self._draft.message(request.id)
        if (message.answer or self._draft.label_of(old)) and message.version != request.seen:
            return Result(Outcome.STALE, problem("message_changed"))
        return None
