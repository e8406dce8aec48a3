"""What an id stands for now, as a person who is about to label it should see it."""

from collections.abc import Iterator, Sequence

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import PREDICT, AnswerOptions, Request, question
from bayestream.engine.snapshot import head_and_audit
from bayestream.errors import UnknownId
from bayestream.model.answers import NOT_READY, best_of, declined, sureness
from bayestream.model.labels import LabelNames
from bayestream.operations.examples import content, text_parts, vector_of
from bayestream.problems import problem
from bayestream.results import MessageInfo, Offered
from bayestream.store.head import Head
from bayestream.store.kept_message import KeptMessage
from bayestream.store.order_keys import millisecond_of
from bayestream.store.records import Example
from bayestream.store.redis import predictions
from bayestream.store.redis.store import RedisStore
from bayestream.text.limits import check_id
from bayestream.text.tags import reported

_SUGGESTIONS = AnswerOptions(top=9, min_confidence=0)  # One for each number key.


def question_of_example(head: Head, example: Example) -> Request:
    return Request(PREDICT, "", example.document, vector=vector_of(head, example))


def _message_info(message: KeptMessage, is_audit: bool, names: LabelNames) -> MessageInfo:
    example, answer, document = message.example, message.answer, message.document
    given, arrival = None, answer.order_key if answer else ""
    if example:
        arrival = arrival or example.text_order_key
        if example.document == document:
            given = history.in_force(example.history, names)
    return {
        **content(message.id, document),
        "label": reported(names.name_of(answer.best)) if answer else None,
        "confidence": answer.confidence if answer else None,
        "time": millisecond_of(arrival) / 1000,
        "audit": is_audit,
        "version": message.version,
        "given": reported(names.name_of(given.label)) if given else None,
        "by": given.by if given and given.by else None,
        "is_machine": bool(given and given.is_machine),
        "text_parts": text_parts(document.text),
        "is_waiting": message.is_waiting,
    }


def _found(store: RedisStore, ids: Sequence[str]) -> Iterator[tuple[MessageInfo, Request]]:
    _, audit = head_and_audit(store)
    for head, message in predictions.messages(store, ids):
        example, answer = message.example, message.answer
        if unlearned := message.unlearned:
            asked = question(unlearned)
        elif example and head.state.names.current(example.label):
            asked = question_of_example(head, example)
        else:
            continue
        draw = audit.draws.get(message.id)
        is_audit = draw is not None and (not answer or draw.order_key == answer.order_key)
        yield _message_info(message, is_audit, head.state.names), asked


def messages(store: RedisStore, ids: Sequence[str]) -> list[MessageInfo]:
    """Of those that could be labelled, in order."""
    return [info for info, _ in _found(store, ids)]


def with_suggestions(store: RedisStore, ids: Sequence[str]) -> list[Offered]:
    """The same, with what the model says now in place of what it said when they arrived."""
    found, offered = list(_found(store, ids)), list[Offered]()
    results = run_all(store, [asked for _, asked in found], _SUGGESTIONS)
    for (info, _), result in zip(found, results, strict=True):
        answer = result.answer or declined(NOT_READY)
        label, shares = reported(best_of(answer)), answer["probabilities"]
        confidence = sureness(answer) if shares else None
        offered.append({**info, "label": label, "confidence": confidence, "probabilities": shares})
    return offered


def message(store: RedisStore, key: str) -> MessageInfo:
    key = check_id(key)
    if found := messages(store, [key]):
        return found[0]
    store.existing()
    raise UnknownId(problem("unknown_id.message", id=key))
