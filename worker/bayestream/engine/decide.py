"""Step two of a batch: from a snapshot to results and a change. It does no I/O."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from bayestream.engine import checkpoints, history, live_figures, machines
from bayestream.engine.backlog import Shelf
from bayestream.engine.chores import Chores
from bayestream.engine.draft import Draft
from bayestream.engine.edits import Edits
from bayestream.engine.removals import Removals
from bayestream.engine.requests import (
    FORGET,
    LABEL,
    LEARN,
    PREDICT,
    SHRINKING,
    UNCHANGED,
    Action,
    AnswerOptions,
    Condition,
    Outcome,
    Request,
    Result,
    refused,
)
from bayestream.engine.scorer import Scorer
from bayestream.engine.snapshot import KIND_BLOBS, Snapshot
from bayestream.errors import InvalidInput
from bayestream.model.answers import MOST_LIKELY, Ranking, make_answers
from bayestream.model.explain import explain
from bayestream.model.kinds.base import Kind
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.moments import millisecond_of
from bayestream.store.records import Example, KeptPrediction

_AWAITING_SCORES = Result(Outcome.PREDICTED)
_HAS_THE_TEXT = Condition.HAS_THE_TEXT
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
    edits = Edits(snapshot, draft, horizon) if snapshot.writes else None
    shelf = Shelf(snapshot, draft, change)
    handlers = _handlers(snapshot, draft, edits, shelf, horizon) if edits else {}
    results, questions = _take_requests(snapshot, draft, edits, handlers)

    schedule = draft.schedule
    scorer = Scorer(snapshot, schedule.texts(), head.settings, change.state, schedule.labels())
    scores, asked, taught = schedule.run(scorer.kind)
    if questions:
        of_questions = scores[asked] if schedule.changes_counts else scores
        ranking = scorer.rank(of_questions, options.top, options.min_confidence)
        _answer(snapshot, scorer.kind, questions, ranking, results, options)
    is_unchanged = not (draft.examples or change.backlog)
    if edits and is_unchanged and {each.action for each in snapshot.requests} <= _OF_USERS:
        change = Change.beside(head)  # All were refused.
    elif edits:
        if taught:
            now = millisecond_of(max(snapshot.moments))
            top = MOST_LIKELY if head.settings.multi_label else 1
            ranking = scorer.rank(scores[taught], top, options.min_confidence)
            live_figures.record_lessons(change, draft, ranking, scorer.kind.counts.labels, now)
        edits.watcher.finish(change.state.lessons)
        _add_writes(snapshot, draft, scorer.kind, change)
        if snapshot.records.backlog:
            shelf.follow_examples()
    if head.settings.keeps_answers:
        change.answers = draft.answers
    return Decision(results, change)


def _take_requests(
    snapshot: Snapshot, draft: Draft, edits: Edits | None, handlers: Handlers
) -> tuple[list[Result], list[Question]]:
    results: list[Result] = []
    questions: list[Question] = []
    has_machines = bool(snapshot.head.settings.machines)
    unreadable, schedule, places = snapshot.reading.refused, draft.schedule, draft.places
    for request, at in zip(snapshot.requests, snapshot.moments, strict=True):
        action = request.action
        if action is PREDICT:
            if unreadable and request.document in unreadable:
                results.append(refused(unreadable[request.document]))
                continue
            kept = None
            # A machine can label a message by the id that its answer has.
            if request.is_kept or (has_machines and request.moment):
                kept = draft.answers[request.id] = KeptPrediction(
                    request.document, at, numbering=draft.state.numbering
                )
            schedule.ask(places[request.document], request.id)
            questions.append((len(results), kept))
            results.append(_AWAITING_SCORES)
        elif edits:
            if request.label and request.label not in edits.naming.held:
                try:
                    request = edits.naming.respelled(request)
                except InvalidInput as error:
                    results.append(refused(str(error)))
                    continue
            if questions:
                schedule.answer_first(request.id)
            old, arrival = draft.example(request.id), at
            if request.at:
                # A forget is the last of the events of its time, since it leaves no history to
                # tell a redelivery by.
                at = request.at + ("~" if action is FORGET else at)
            elif old and not request.moment:
                # A direct command is the latest, even if a clock went back.
                at = max(at, old.moment)
            if request.seen and (decided := edits.by_version(request, old)):
                results.append(decided)
            elif old and request.at and edits.is_redelivery(request, old):
                results.append(UNCHANGED)
            elif request.only_if is _HAS_THE_TEXT and edits.has_other_text(request, old):
                results.append(Result(Outcome.STALE))
            elif old and edits.is_outranked(request, at, arrival, old):
                results.append(edits.superseded(request, at, old))
            elif action is LEARN:
                results.append(edits.learn(request, at, old))
            else:
                results.append(handlers[action](request, at, old))
    return results, questions


def _handlers(
    snapshot: Snapshot, draft: Draft, edits: Edits, shelf: Shelf, horizon: str | None
) -> Handlers:
    removals, chores = Removals(snapshot, draft, horizon), Chores(snapshot, draft)
    return {
        LABEL: edits.label,
        FORGET: removals.forget,
        Action.UNDO: removals.undo,
        Action.ERASE: removals.erase,
        Action.RERANK: removals.rerank,
        Action.SHELVE: shelf.shelve,
        Action.EXPIRE: chores.expire,
        Action.RELEASE: chores.release,
        Action.SWEEP: chores.sweep,
        Action.RECOUNT: chores.recount,
        Action.REHEARSE: chores.rehearse,
        Action.RESTORE: chores.restore,
    }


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
        results[place] = Result(predicted, "", answer)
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
    if actions & {LEARN, LABEL, FORGET, Action.UNDO, Action.ERASE, Action.RERANK}:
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
