"""Step two of a batch: from a snapshot to results and a change. It does no I/O."""

from dataclasses import dataclass

from bayestream.engine import machines
from bayestream.engine.draft import Draft
from bayestream.engine.late_labels import LateLabels
from bayestream.engine.requests import (
    PREDICT,
    AnswerOptions,
    Outcome,
    Result,
    refused,
)
from bayestream.engine.scorer import Scorer
from bayestream.engine.snapshot import Snapshot
from bayestream.engine.standing import stays_erased
from bayestream.engine.writers import Writers
from bayestream.model.answers import MOST_LIKELY, Ranking, make_answers
from bayestream.model.explain import explain
from bayestream.model.kinds.base import Kind
from bayestream.model.passed_over import Why
from bayestream.store.change import Change
from bayestream.store.records import KeptPrediction

_AWAITING_SCORES = Result(Outcome.PREDICTED)
_NOT_KEPT = Result(Outcome.PREDICTED, why=Why.ERASED)

Question = tuple[int, KeptPrediction | None]  # its place among the requests, and its record


@dataclass(frozen=True)
class Decision:
    results: list[Result]  # one for each request; they stand once the change is committed
    change: Change


def decide(snapshot: Snapshot, options: AnswerOptions, horizon: str | None = None) -> Decision:
    """`horizon` is the order key of the oldest stream entry that is pending outside this batch."""
    head = snapshot.head
    change = Change.to(head) if snapshot.writes else Change.beside(head)
    draft = Draft(snapshot, change.state)
    writers = Writers(snapshot, draft, change, horizon) if snapshot.writes else None
    results, questions = _take_requests(snapshot, draft, writers)

    schedule = draft.schedule
    scorer = Scorer(
        snapshot, schedule.texts(), head.settings, change.state, written_labels=schedule.labels()
    )
    late = LateLabels(draft, scorer, [kept for _, kept in questions], options.min_confidence)
    scores, asked, taught = schedule.run(scorer.kind, late.weigh if late else None)
    if questions:
        of_questions = scores[asked] if schedule.changes_counts else scores
        ranking = scorer.rank(of_questions, options.top, options.min_confidence)
        _answer(snapshot, scorer.kind, questions, ranking, results, options)
    if late:
        late.count(snapshot.answer_log)
    if writers:
        top = MOST_LIKELY if head.settings.multi_label else 1
        of_lessons = scorer.rank(scores[taught], top, options.min_confidence) if taught else None
        change = writers.finish(scorer.kind, of_lessons)
    if head.settings.keeps_answers:
        change.answers = draft.answers
    return Decision(results, change)


def _take_requests(
    snapshot: Snapshot, draft: Draft, writers: Writers | None
) -> tuple[list[Result], list[Question]]:
    results: list[Result] = []
    questions: list[Question] = []
    has_machines = bool(snapshot.head.settings.machines)
    has_erased = bool(snapshot.erased)
    unreadable, schedule, places = snapshot.reading.refused, draft.schedule, draft.places
    for request, at in zip(snapshot.requests, snapshot.order_keys, strict=True):
        if request.action is PREDICT:
            if unreadable and request.document in unreadable:
                results.append(refused(unreadable[request.document]))
                continue
            kept, result = None, _AWAITING_SCORES
            if request.is_to_keep(has_machines):
                if has_erased and stays_erased(request, snapshot, draft):
                    result = _NOT_KEPT
                else:
                    kept = draft.keep_answer(request, at)
            schedule.ask(places[request.document], request.id)
            questions.append((len(results), kept))
            results.append(result)
        elif writers:
            if questions:
                schedule.answer_first(request.id)
            results.append(writers.take(request, at))
    return results, questions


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
            kept.confidence = answer["confidence"]
            kept.best, kept.given = guesses[text]
            kept.stands_for = machines.stands_for(requests[place].id, answer)
            if kept.stands_for and (meta := requests[place].meta) is not None:
                kept.meta = bytes(meta).decode()
            if has_vectors:
                kept.vector = snapshot.reading.tagged_vector(kept.document)
        if options.explain:
            answer.update(explain(kind, text))  # type: ignore[typeddict-item]
