"""What is known of a message just before a call, and the one commit that follows the reply."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from bayestream.engine import history
from bayestream.engine.batches import run_batch
from bayestream.engine.requests import LABEL, Condition, Request, Result
from bayestream.model.labels import LabelNames
from bayestream.results import Taught
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.kept_message import KeptMessage
from bayestream.store.records import FORGOT, Example, KeptPrediction, LabelEvent, row_digest
from bayestream.store.redis import bounds, erasures, teaching
from bayestream.store.redis.examples import read_records
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.teaching import Ask, Asked
from bayestream.store.store import Wanted
from bayestream.teacher.replies import FAILED, NONE_FITS, TOO_LONG, UNKNOWN_LABEL, UNREADABLE, Reply
from bayestream.text.documents import Document
from bayestream.text.tags import names_in, renamed


@dataclass(frozen=True)
class Case:
    ask: Ask
    message: KeptPrediction | None = None  # None if it has gone, or has come again since
    digest: str = ""  # of its text
    reply: Reply | None = None
    by: str = ""
    was_sent: bool = False


def _label_of(example: Example | None, digest: str, names: LabelNames) -> LabelEvent | None:
    """The latest that this id was given with that text, which may not be its text any more."""
    past = history.spelled_out(example) if example and names.current(example.label) else []
    return history.in_force(
        [e for e in past if e.document and row_digest(e.document) == digest], names
    )


def _is_forgotten(example: Example | None, names: LabelNames) -> bool:
    """By a person, whom no reply could overrule."""
    last = history.last_word(example, names) if example else None
    return bool(last and last.state == FORGOT and not last.is_machine)


class Ledger:
    def __init__(self, store: RedisStore, by: str) -> None:
        self._store, self._by = store, by
        self._run = os.urandom(4).hex()

    def _asked(self, key: str, reason: str, setup: str) -> Asked:
        """What a mended server or function might answer is remembered only for this run."""
        may_be_mended = reason in (FAILED, TOO_LONG, UNREADABLE)
        return Asked(key, reason, setup + self._run if may_be_mended else setup)

    def answered_before(self, setup: str) -> Document | None:
        """A text that is still kept, and for which this same question got an answer."""
        store = self._store
        for digest, asked in teaching.some_asked(store).items():
            if asked.setup != setup or asked.reason not in ("", NONE_FITS):
                continue
            kept = KeptMessage.of(store.read(Wanted([asked.id])).records, asked.id)
            if row_digest(kept.document) == digest and not erasures.has_begun(store, asked.id):
                return kept.document
        return None

    def look_up(self, ask: Ask, setup: str) -> Case:
        """It has a reply already if the text has a label, or the same question got none."""
        store, key = self._store, ask.id
        is_outdated = ask.number and teaching.as_queued(store, [key]) != [ask]
        if is_outdated or erasures.has_begun(store, key):
            return Case(ask)
        stored = store.read(Wanted([key]))
        kept = KeptMessage.of(stored.records, key)
        if not (message := kept.prediction if ask.number else kept.answer):
            return Case(ask)
        digest = row_digest(message.document)
        case = Case(ask, message, digest, by=self._by)
        if _is_forgotten(kept.example, stored.head.state.names):
            return Case(ask)
        given = _label_of(kept.example, digest, stored.head.state.names)
        if not given and (earlier := teaching.asked(store, digest)):
            stored = store.read(Wanted([earlier.id]))
            example = stored.records.examples.get(earlier.id)
            given = _label_of(example, digest, stored.head.state.names)
            is_same_question = earlier == self._asked(earlier.id, earlier.reason, setup)
            if not given and earlier.reason and is_same_question:
                return replace(case, reply=Reply(reason=earlier.reason))
        if not given:
            return case
        return replace(case, reply=Reply(stored.head.state.names.name_of(given.label)), by=given.by)

    def _lesson(self, case: Case) -> Request | None:
        """A repeat teaches nothing."""
        if not (case.was_sent and case.message and case.reply and case.reply.label):
            return None
        return Request(
            LABEL,
            case.ask.id,
            case.message.document,
            case.reply.label,
            by=self._by,
            only_if=Condition.HAS_THE_TEXT,
            vector=case.message.vector,
            stands_for=case.message.stands_for if case.ask.number else 0,
        )

    def commit(self, cases: Sequence[Case], setup: str) -> int:
        """As many of the first as make one commit. Returns how many that was."""
        lessons = list(map(self._lesson, cases))
        taken: list[Case] = []

        def amend(results: list[Result], change: Change) -> None:
            taken.clear()
            for case, lesson in zip(cases, lessons, strict=True):
                if lesson:
                    if not results:
                        break
                    result, *results = results
                    if result.problem:
                        case = replace(case, reply=Reply(reason=UNKNOWN_LABEL))
                taken.append(case)
            self._finish(change, taken, setup)

        if requests := [each for each in lessons if each]:
            run_batch(self._store, requests, amend=amend)
        else:
            self._store.update(partial(amend, []))
        bounds.finish(self._store)
        return len(taken)

    def _as_it_stands(self, case: Case, kept: KeptMessage, head: Head) -> Case:
        """During the call, a person may have labelled the message, or renamed the label."""
        names, (label, reason) = head.state.names, case.reply or Reply()
        given = _label_of(kept.example, case.digest, names)
        if given and not given.is_machine:
            return replace(case, reply=Reply(names.name_of(given.label)), by=given.by)
        held = head.spellings().held
        return replace(
            case, reply=Reply(label and renamed(label, lambda n: held.get(n, n)), reason)
        )

    def _is_told(self, case: Case, kept: KeptMessage, setup: str) -> bool:
        """A commit whose reply was lost is made again, and a backlog has no queue to show that."""
        key, names = case.ask.id, self._store.known().state.names
        if case.reply and (reason := case.reply.reason):
            return teaching.asked(self._store, case.digest) == self._asked(key, reason, setup)
        given = _label_of(kept.example, case.digest, names)
        return bool(given and given.is_machine)

    def _finish(self, change: Change, cases: Sequence[Case], setup: str) -> None:
        """It runs under the write lock, so an erase comes either before it, or after all of it."""
        store = self._store
        store.existing()
        asks, answers, texts = list[Ask](), list[Taught](), dict[str, Asked]()
        dealt_with: list[tuple[int, bool]] = []
        ids = [each.ask.id for each in cases]
        stored = {key: records for _, served, records in read_records(store, ids) for key in served}
        for case, queued in zip(cases, teaching.as_queued(store, ids), strict=True):
            key = case.ask.id
            kept = KeptMessage.of(stored[key], key)
            message = kept.answer
            is_current = bool(message and row_digest(message.document) == case.digest)
            # What review chose may be in the queue too.
            ask = queued if is_current and not case.ask.number else case.ask
            asks.append(ask)
            if ask.number and (ask == queued or (case.was_sent and not is_current)):
                dealt_with.append((ask.number, case.was_sent))
            if not (case.reply and (message or kept.row)):
                continue
            if case.was_sent:
                texts[case.digest] = self._asked(key, case.reply.reason, setup)
            if ask == queued and (ask.number or not self._is_told(case, kept, setup)):
                case = self._as_it_stands(case, kept, change.parent)
                answers.append(_as_taught(case, change.settings.multi_label))
        done = teaching.figures(store).teaching
        done.unanswered += sum("reason" in each for each in answers)
        done.record(dealt_with, store.read(Wanted(clock=True)).now)
        teaching.finish(store, change, asks, answers, texts, done)


def _as_taught(case: Case, has_sets: bool) -> Taught:
    label, reason = case.reply or Reply()
    names = list(names_in(label or ""))
    meta = case.message and case.message.meta
    taught: Taught = {
        "id": case.ask.id,
        "label": names[0] if names else None,
        "by": case.by or None,
        "meta": msgspec.Raw(meta) if meta else None,
    }
    if has_sets:
        taught["labels"] = names
    if reason:
        taught["reason"] = reason
    return taught
