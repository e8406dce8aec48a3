"""Step two of a batch: from a snapshot to results and a change. It does no I/O."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from bayestream.engine import checkpoints, history, live_figures, machines
from bayestream.engine.arrivals import Arrivals, when_it_happened
from bayestream.engine.backlog import Shelf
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
    AnswerOptions,
    Outcome,
    Request,
    Result,
    refused,
)
from bayestream.engine.scorer import Scorer
from bayestream.engine.snapshot import KIND_BLOBS, Snapshot
from bayestream.engine.standing import stays_erased
from bayestream.model.answers import MOST_LIKELY, Ranking, make_answers
from bayestream.model.explain import explain
from bayestream.model.kinds.base import Kind
from bayestream.model.passed_over import Why
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.moments import millisecond_of
from bayestream.store.records import Example, KeptPrediction

_AWAITING_SCORES = Result(Outcome.PREDICTED)
_NOT_KEPT = Result(Outcome.PREDICTED, why=Why.ERASED)
_OF_USERS = {PREDICT, LEARN, LABEL, FORGET, Action.UNDO, Action.SHELVE}

Question = tuple[int, KeptPrediction | None]  # its place among the requests, and its record
Handlers = dict[Action, Callable[[Request, str, Example | None], Result]]


@dataclass(frozen=True)
class Decision:
    results: list[Result]  # one for each request; they stand once the change is committed
    change: Change


def decide(snapshot: Snapshot, options: AnswerOptions, horizon: str | None = None) -> Decision:
    """`horizon` is the moment of the oldest stream entry that is pending outside this batch."""
    head = snapshot.head
    change = Change.to(head) if snapshot.writes else Change.beside(head)
    draft = Draft(snapshot, change.state)
    writers = _Writers(snapshot, draft, change, horizon) if snapshot.writes else None
    results, questions = _take_requests(snapshot, draft, writers)

    schedule = draft.schedule
    scorer = Scorer(snapshot, schedule.texts(), head.settings, change.state, schedule.labels())
    scores, asked, taught = schedule.run(scorer.kind)
    if questions:
        of_questions = scores[asked] if schedule.changes_counts else scores
        ranking = scorer.rank(of_questions, options.top, options.min_confidence)
        _answer(snapshot, scorer.kind, questions, ranking, results, options)
    is_unchanged = not (draft.examples or change.backlog)
    if writers and is_unchanged and {each.action for each in snapshot.requests} <= _OF_USERS:
        change = Change.beside(head)  # All were refused or passed over.
    elif writers:
        if taught:
            now = millisecond_of(max(snapshot.moments))
            top = MOST_LIKELY if head.settings.multi_label else 1
            ranking = scorer.rank(scores[taught], top, options.min_confidence)
            live_figures.record_lessons(change, draft, ranking, scorer.kind.counts.labels, now)
        writers.edits.watcher.finish(change.state.lessons)
        _add_writes(snapshot, draft, scorer.kind, change)
        if snapshot.records.backlog:
            writers.shelf.follow_examples()
        writers.chores.record_decisions(change)
    if head.settings.keeps_answers:
        change.answers = draft.answers
    return Decision(results, change)


def _take_requests(
    snapshot: Snapshot, draft: Draft, writers: "_Writers | None"
) -> tuple[list[Result], list[Question]]:
    results: list[Result] = []
    questions: list[Question] = []
    has_machines, has_erased = bool(snapshot.head.settings.machines), bool(snapshot.erased)
    unreadable, schedule, places = snapshot.reading.refused, draft.schedule, draft.places
    for request, at in zip(snapshot.requests, snapshot.moments, strict=True):
        if request.action is PREDICT:
            if unreadable and request.document in unreadable:
                results.append(refused(unreadable[request.document]))
                continue
            kept, result = None, _AWAITING_SCORES
            if request.is_to_keep(has_machines):
                if has_erased and stays_erased(request, snapshot, draft):
                    result = _NOT_KEPT
                else:
                    kept = draft.answers[request.id] = KeptPrediction(
                        request.document, at, numbering=draft.state.numbering
                    )
            schedule.ask(places[request.document], request.id)
            questions.append((len(results), kept))
            results.append(result)
        elif writers:
            if questions:
                schedule.answer_first(request.id)
            results.append(writers.take(request, at))
    return results, questions


class _Writers:
    """The rules for every request that is not a prediction."""

    def __init__(
        self, snapshot: Snapshot, draft: Draft, change: Change, horizon: str | None
    ) -> None:
        self._draft = draft
        self.edits, self.shelf = Edits(snapshot, draft, horizon), Shelf(snapshot, draft, change)
        removals, self.chores = Removals(snapshot, draft, horizon), Chores(snapshot, draft)
        self._arrivals = Arrivals(snapshot, draft, self.edits, removals, self.shelf)
        self._handlers: Handlers = {
            Action.UNDO: removals.undo,
            Action.ERASE: removals.erase,
            Action.RERANK: removals.rerank,
            Action.EXPIRE: self.chores.expire,
            Action.RELEASE: self.chores.release,
            Action.SWEEP: self.chores.sweep,
            Action.RECOUNT: self.chores.recount,
            Action.REHEARSE: self.chores.rehearse,
            Action.RESTORE: self.chores.restore,
        }

    def take(self, request: Request, arrival: str) -> Result:
        # An enum's hash is slow, and most requests learn.
        if request.action is LEARN or request.action in ARRIVING:
            return self._arrivals.take(request, arrival)
        old = self._draft.example(request.id)
        moment = when_it_happened(request, arrival, old)
        return self._handlers[request.action](request, moment, old)


def _answer(
    snapshot: Snapshot,
    kind: Kind,
    questions: list[Question],
    ranking: Ranking,
    results: list[Result],
    options: AnswerOptions,
) -> None:
    labels, requests, predicted = kind.counts.labels, snapshot.requests, Outcome.PREDICTED
    answers = make_answers(ranking, kind.counts.names)
    has_vectors = bool(snapshot.reading.featuriser.encoding)
    guesses = ranking.guesses(labels) if any(kept for _, kept in questions) else []
    for text, ((place, kept), answer) in enumerate(zip(questions, answers, strict=True)):
        answer["id"] = requests[place].id or None
        results[place] = Result(predicted, None, answer, results[place].why)
        if kept:
            kept.confidence, (kept.best, kept.given) = answer["confidence"], guesses[text]
            kept.stands_for = machines.stands_for(requests[place].id, answer)
            if kept.stands_for and (meta := requests[place].meta) is not None:
                kept.meta = bytes(meta).decode()
        if kept and has_vectors:
            kept.vector = snapshot.reading.tagged_vector(kept.document)
        if options.explain:
            answer.update(explain(kind, text))  # type: ignore[typeddict-item]


def _add_writes(snapshot: Snapshot, draft: Draft, kind: Kind, change: Change) -> None:
    state, actions = change.state, {request.action for request in snapshot.requests}
    change.before, change.examples = snapshot.records, draft.examples
    arriving = (LEARN, Action.SHELVE)
    change.learned_ids = [each.id for each in snapshot.requests if each.action in arriving]
    change.frees_memory = actions <= {*SHRINKING}
    if draft.schedule.changes_counts:
        memory, counts = kind.finish(), kind.counts.changes()
        state.kind, state.totals = msgspec.Raw(memory.state), counts.totals
        change.cells, change.words = counts.cells, counts.words
        change.blobs |= {KIND_BLOBS + name: data for name, data in memory.blobs.items()}
    if draft.taken_back:
        live_figures.take_back(change, draft)
    live_figures.follow_relabels(change, draft, snapshot.records.examples)
    if state.machines or state.machine_lessons or change.settings.machines:
        machines.follow(state, snapshot.records.examples, draft.examples)
    if Action.RELEASE not in actions:  # Such an example stays in the counts.
        live_figures.follow_streaks(change, draft, snapshot.records.examples)
    state.quality.keep_only(state.totals.labels)
    state.names.prune(state.totals.labels, len(state.totals.labels))
    if actions & {LEARN, LABEL}:
        checkpoints.take_if_due(change, min(snapshot.moments))
    if actions & {LEARN, LABEL, FORGET, Action.UNDO, Action.ERASE, Action.RERANK, Action.RESTORE}:
        _mark_labelled(snapshot, draft, change)


def _mark_labelled(snapshot: Snapshot, draft: Draft, change: Change) -> None:
    """Kept and audited predictions note their labels, which may outlast the examples.

    A machine's is not noted, since it could then not be told from a person's.
    """
    for key in draft.examples.keys() & (snapshot.records.answers.keys() | draft.answers.keys()):
        example, answer = draft.examples[key], draft.answer(key)
        if example and answer:
            is_labelled = example.label and example.text_moment >= answer.moment
            is_labelled = is_labelled and not history.is_by_machine(example, draft.names)
            change.answer_labels[key] = codec.encode(example.label).decode() if is_labelled else ""
    if audit := snapshot.audit:
        labelled = {
            key: history.true_label(example, draft.names) if example else None
            for key, example in draft.examples.items()
            if key in audit.draws
        }
        live_figures.follow_audit(change, audit, labelled)
