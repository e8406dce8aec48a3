"""What an id stands for now, as a person who is about to label it should see it."""

from collections.abc import Iterator, Sequence

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import PREDICT, AnswerOptions, Request
from bayestream.engine.snapshot import read_audit
from bayestream.engine.versions import awaiting, document_to_label, version_of
from bayestream.errors import UnknownId
from bayestream.model.answers import NOT_READY, best_of, declined, sureness
from bayestream.model.labels import LabelNames
from bayestream.operations.examples import content, text_parts, vector_of
from bayestream.results import MessageInfo, Offered
from bayestream.store.head import Head
from bayestream.store.moments import millisecond_of
from bayestream.store.records import Example, KeptPrediction
from bayestream.store.redis.examples import read_records
from bayestream.store.store import Store
from bayestream.text.limits import check_id
from bayestream.text.tags import reported

_SUGGESTIONS = AnswerOptions(top=9, min_confidence=0)  # One for each number key.


def question(answer: KeptPrediction) -> Request:
    return Request(PREDICT, "", answer.document, vector=answer.vector)


def question_of_example(head: Head, example: Example) -> Request:
    return Request(PREDICT, "", example.document, vector=vector_of(head, example))


def _message_info(
    key: str,
    example: Example | None,
    answer: KeptPrediction | None,
    is_audit: bool,
    names: LabelNames,
) -> MessageInfo:
    document = document_to_label(example, answer)
    given = example and example.document == document and history.in_force(example.history, names)
    arrival = answer.moment if answer else example.text_moment if example else ""
    return {
        **content(key, document),
        "label": reported(names.name_of(answer.best)) if answer else None,
        "confidence": answer.confidence if answer else None,
        "time": millisecond_of(arrival) / 1000,
        "audit": is_audit,
        "version": version_of(example, answer),
        "given": reported(names.name_of(given.label)) if given else None,
        "by": given.by or None if given else None,
        "is_machine": bool(given and given.is_machine),
        "text_parts": text_parts(document.text),
        "is_waiting": bool(awaiting(example, answer)),
    }


def _found(store: Store, ids: Sequence[str]) -> Iterator[tuple[MessageInfo, Request]]:
    draws = store.retrying(lambda: read_audit(store, store.current())).draws
    for head, served, records in read_records(store, ids):
        for key in served:
            example, answer = records.examples.get(key), records.answer(key)
            if waiting := awaiting(example, answer):
                asked = question(waiting)
            elif example and head.state.names.current(example.label):
                asked = question_of_example(head, example)
            else:
                continue
            is_audit = key in draws and (not answer or draws[key].moment == answer.moment)
            yield _message_info(key, example, answer, is_audit, head.state.names), asked


def messages(store: Store, ids: Sequence[str]) -> list[MessageInfo]:
    """Of those that could be labelled, in order."""
    return [info for info, _ in _found(store, ids)]


def with_suggestions(store: Store, ids: Sequence[str]) -> list[Offered]:
    """The same, with what the model says now in place of what it said when they arrived."""
    found, offered = list(_found(store, ids)), list[Offered]()
    results = run_all(store, [asked for _, asked in found], _SUGGESTIONS)
    for (info, _), result in zip(found, results, strict=True):
        answer = result.answer or declined(NOT_READY)
        label, shares = reported(best_of(answer)), answer["probabilities"]
        confidence = sureness(answer) if shares else None
        offered.append({**info, "label": label, "confidence": confidence, "probabilities": shares})
    return offered


def message(store: Store, key: str) -> MessageInfo:
    for found in messages(store, [key := check_id(key)]):
        return found
    store.existing()
    raise UnknownId(f"{key}: no kept example or prediction has this id")
