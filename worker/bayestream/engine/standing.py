"""Who may overrule whom. Every label, forget and row is judged here, whichever way it came.

Standing    A decision arrives     A report arrives        A guess arrives
decision    the later one wins     wins if it is news      loses
report      wins                   wins if it has changed  loses
guess       wins                   wins                    the later one wins
erase       stays out              stays out               stays out
"""

from enum import Enum, auto

import msgspec
from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.draft import Draft
from bayestream.engine.naming import Naming
from bayestream.engine.requests import FORGET, LEARN, Action, FileRow, Request, RowChange
from bayestream.engine.snapshot import Snapshot
from bayestream.model.labels import NO_LABEL, Label, members
from bayestream.model.passed_over import Why
from bayestream.store.order_keys import millisecond_of, of_forget
from bayestream.store.records import (
    DECISION,
    GUESS,
    REPORT,
    STANDING,
    UNDONE,
    Example,
    LabelEvent,
    Rank,
    is_version_of,
    row_digest,
)
from bayestream.text.documents import NO_DOCUMENT
from bayestream.text.tags import names_in


class Verdict(Enum):
    WINS = auto()
    AGREES = auto()  # a file has come to say what a person decided
    UPDATES_TEXT = auto()  # and leaves the label as it is
    IS_KNOWN = auto()  # a redelivery, or a row with nothing to add


WINS, IS_KNOWN = Verdict.WINS, Verdict.IS_KNOWN
Ruling = Verdict | Why


class Standing(msgspec.Struct, frozen=True, gc=False):
    rank: Rank
    label: Label | None  # NO_LABEL for a forget, and None for one that the model no longer has
    order_key: str = ""  # of an example that is kept


class Judge:
    def __init__(self, snapshot: Snapshot, draft: Draft, naming: Naming) -> None:
        self._snapshot, self._draft, self._naming = snapshot, draft, naming
        self._machines = snapshot.head.settings.machines
        self._past = snapshot.past_decisions

    def ranked(self, request: Request, old: Example | None) -> Request:
        if request.row and request.at and old and self._was_edited(request, old):
            # What it saw is the row's time, by which the same edit is known when it comes again.
            by = "" if request.by in self._machines else request.by
            return replace(request, rank=DECISION, by=by, at="", seen=request.at)
        return replace(request, rank=GUESS) if request.by in self._machines else request

    def rule(self, request: Request, order_key: str, arrival: str, old: Example | None) -> Ruling:
        """`order_key` is of its `arrival`, unless it has a time of its own."""
        row = request.row
        if not (old or self._past or (row and row.was_seeded)):
            return WINS
        standing = self._standing(request, old)
        if request.action is Action.TO_BACKLOG:
            return WINS if standing is None else IS_KNOWN
        if row and old and request.at and (ruling := self._of_own_example(request, old)):
            return ruling
        if row and standing is None:
            return self._of_unclaimed_row(row, old)
        if row and standing and not row.is_one_message:
            return self._of_row(request, row, standing, old)
        if old is None:
            return self._of_message_that_left(request, standing)
        if request.at and not row and self._is_redelivery(request, old):
            return IS_KNOWN
        return self._of_message(request, order_key, arrival, standing, old)

    def _standing(self, request: Request, old: Example | None) -> Standing | None:
        kept = None
        if old and (given := history.last_word(old, self._draft.names)):
            kept = Standing(given.rank, self._draft.label_of(old), history.last_said(given, old))
        names = self._past.of(request.id) if self._past and request.is_from_file else None
        if names is None or (kept and kept.rank is not GUESS):
            return kept
        return Standing(DECISION, NO_LABEL if names == "" else self._naming.label_of(names))

    def _agrees(self, request: Request, standing: Standing) -> bool:
        return bool(standing.label) and self._naming.find(request.label) == standing.label

    # What has a time: a label or a forget for one message.

    def _of_message(
        self,
        request: Request,
        order_key: str,
        arrival: str,
        standing: Standing | None,
        old: Example,
    ) -> Ruling:
        rank = request.rank
        if standing is None:  # Its labels were undone or removed.
            return WINS
        if rank is GUESS and standing.rank is not GUESS:
            return Why.MACHINE
        if rank is REPORT and standing.rank is DECISION:
            return IS_KNOWN if self._agrees(request, standing) else Why.DECIDED
        if rank is standing.rank:
            return WINS if standing.order_key <= order_key else Why.LATER
        if standing.rank is GUESS and request.action is FORGET and old.text_order_key > arrival:
            return Why.LATER  # It was sent before the message that now has this id.
        return WINS

    def _of_message_that_left(self, request: Request, standing: Standing | None) -> Ruling:
        """Its id counts as new, except for a row, which may be older than the decision."""
        if not (request.row and standing):
            return WINS
        if self._agrees(request, standing):
            return IS_KNOWN
        return WINS if request.rank is DECISION and not request.at else Why.DECIDED

    def _is_redelivery(self, request: Request, old: Example) -> bool:
        as_forget = of_forget(request.at)
        is_report = history.rank_of(old, self._draft.names) is REPORT
        # A forget took the history, so whatever is dated before it may have been there.
        if is_report and request.rank is DECISION and history.forgotten_at(old) >= as_forget:
            return True
        if request.action is FORGET:
            return any((each.order_key, each.by) == (as_forget, request.by) for each in old.history)
        return any(
            each.by == request.by
            and each.rank is not REPORT
            # The same label again from the same sender leaves only its time.
            and (each.order_key.startswith(request.at) or old.order_key.startswith(request.at))
            for each in self.alike(request, old)
        )

    def _with_label(self, request: Request, old: Example) -> list[LabelEvent]:
        label, current = self._naming.find(request.label), self._draft.names.current
        return [each for each in history.spelled_out(old) if current(each.label) == label]

    def alike(self, request: Request, old: Example) -> list[LabelEvent]:
        """The events that gave this label, and were not given to another text."""
        return [
            each
            for each in self._with_label(request, old)
            if request.action is not LEARN or history.may_be_of(each, request.document, old)
        ]

    # A row of `examples` has the time of its label, which finds that label in the history.

    def _of_that_time(self, request: Request, past: list[LabelEvent]) -> list[LabelEvent]:
        time = millisecond_of(request.at)
        return [
            each
            for each in past
            if each.label and each.state in (STANDING, UNDONE)
            if millisecond_of(each.order_key) == time
        ]

    def _was_edited(self, request: Request, old: Example) -> bool:
        written, current = self._of_that_time(request, old.history), self._draft.names.current
        with_label = self._with_label(request, old)
        if self._of_that_time(request, with_label):
            return False
        if any(each.state == STANDING and each.seen == request.at for each in with_label):
            return False
        # A label that has since been removed cannot be compared.
        return bool(written) and all(map(current, members(written[-1].label)))

    def _of_own_example(self, request: Request, old: Example) -> Ruling | None:
        written = self._of_that_time(request, old.history)
        # A seeding that was undone can be done again.
        if all(each.state == UNDONE and each.is_from_file for each in written):
            return None
        is_in_force = history.in_force(old.history, self._draft.names) is written[-1]
        if not (old.label and is_in_force) or written[-1].has_later_text or old.digest:
            return IS_KNOWN
        is_same = row_digest(old.document) == row_digest(request.document)
        return IS_KNOWN if is_same else Verdict.UPDATES_TEXT

    # What has no time: a file's row.

    def _of_row(
        self, request: Request, row: FileRow, standing: Standing, old: Example | None
    ) -> Ruling:
        kept = old if standing.order_key and self._draft.label_of(old) else None
        if request.rank is GUESS and standing.rank is not GUESS:
            return Why.MACHINE if row.change.is_of_label else IS_KNOWN
        if request.rank > standing.rank:
            return WINS
        if row.replaces and not (kept and is_version_of(kept.document, request.document)):
            return WINS
        if not row.change.is_of_label:
            if kept:
                return self._of_changed_text(request, row, standing, kept)
            if row.change is not RowChange.TEXT or self._agrees(request, standing):
                return IS_KNOWN
            return Why.DECIDED
        if standing.rank is not DECISION:
            return self._of_rival_row(request, row, standing, old)
        if self._agrees(request, standing):
            has_changed = row.said_before is not None and not row.is_copy
            return Verdict.AGREES if kept and has_changed else IS_KNOWN
        return WINS if self._is_news(request, row, standing, old) else Why.DECIDED

    def _is_news(
        self, request: Request, row: FileRow, decision: Standing, old: Example | None
    ) -> bool:
        """Whether the row is younger than the decision, as far as a file can show that."""
        if row.said_before is None or row.is_copy or len(names_in(request.label)) == 0:
            return False
        said_before = self._naming.label_of(row.said_before)
        if said_before is not None and said_before == self._naming.find(request.label):
            return False
        if said_before is not None and said_before == decision.label:
            return True
        given = self._with_label(request, old) if old else []
        return row.is_unheard and not any(e.rank is REPORT and e.state == STANDING for e in given)

    def _of_changed_text(
        self, request: Request, row: FileRow, standing: Standing, old: Example
    ) -> Ruling:
        if row.is_copy or old.has(request.document):
            return IS_KNOWN
        if standing.rank is not DECISION and self._agrees(request, standing):
            return WINS
        if old.digest:
            return Why.NOT_KEPT
        # Another file may have this id for another ticket, which nobody has given this label.
        is_same_ticket = row.said_before is not None or is_version_of(
            old.document, request.document
        )
        return Verdict.UPDATES_TEXT if is_same_ticket else Why.DECIDED

    def _of_rival_row(
        self, request: Request, row: FileRow, standing: Standing, old: Example | None
    ) -> Ruling:
        """A changed label wins. So does a new row, unless its label has been replaced before."""
        if row.change is RowChange.LABEL or old is None:
            return WINS
        if self._agrees(request, standing):
            return IS_KNOWN if old.has(request.document) else WINS
        was_replaced = any(each.state == STANDING for each in self._with_label(request, old))
        return Why.LATER if was_replaced else WINS

    def _of_unclaimed_row(self, row: FileRow, old: Example | None) -> Ruling:
        """Nothing stands, though the model may have learned the row and let it go."""
        if not row.was_seeded or row.replaces:
            return WINS
        if row.change in (RowChange.NOTHING, RowChange.PARTS):
            return IS_KNOWN
        # An erase that kept no digests shows by a seeded row that had no other way to leave.
        has_its_label = all(map(self._naming.knows, names_in(row.last_label)))
        if old is None and has_its_label and self._snapshot.head.may_have_unrecorded_erases:
            return Why.ERASED
        return WINS if row.change.is_of_label else Why.NOT_KEPT


def outranks(one: LabelEvent, other: LabelEvent) -> bool:
    """Of two that each stand in a copy of one model."""
    return (one.rank, one.order_key) > (other.rank, other.order_key)


def stays_erased(request: Request, snapshot: Snapshot, draft: Draft) -> bool:
    message = draft.message(request.id)
    is_held = bool(draft.label_of(message.example) or message.answer)
    erasure = snapshot.erased.ids.get(request.id)
    # A row without an id may be given that of an erased row which had another subject.
    if erasure is None or (request.has_made_up_id and erasure.openings):
        return not is_held and snapshot.erased.has_text(request.document, request.has_made_up_id)
    if request.is_from_file:
        return True
    # A producer may use an id again, for a message that opens otherwise.
    if request.document is NO_DOCUMENT:
        return not is_held
    return erasure.is_of(request.document)
