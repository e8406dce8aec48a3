"""What an id stands for now, as a person who is about to label it should see it."""

from collections.abc import Sequence

from bayestream.engine import history
from bayestream.engine.snapshot import read_audit
from bayestream.engine.versions import awaiting, document_to_label, version_of
from bayestream.errors import UnknownId
from bayestream.model.labels import LabelNames
from bayestream.operations.examples import content, text_parts
from bayestream.results import MessageInfo
from bayestream.store.moments import millisecond_of
from bayestream.store.records import Example, KeptPrediction
from bayestream.store.redis.examples import read_records
from bayestream.store.store import Store
from bayestream.text.limits import check_id


def message_info(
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
        "label": names.name_of(answer.best) if answer else None,
        "confidence": answer.confidence if answer else None,
        "time": millisecond_of(arrival) / 1000,
        "audit": is_audit,
        "version": version_of(example, answer),
        "given": names.name_of(given.label) if given else None,
        "by": given.by or None if given else None,
        "text_parts": text_parts(document.text),
        "is_waiting": bool(awaiting(example, answer)),
    }


def messages(store: Store, ids: Sequence[str]) -> list[MessageInfo]:
    """Of those that could be labelled, in order."""
    draws = store.retrying(lambda: read_audit(store, store.current())).draws
    found = []
    for head, served, records in read_records(store, ids):
        for key in served:
            example, answer = records.examples.get(key), records.answers.get(key)
            if awaiting(example, answer) or (example and head.state.names.current(example.label)):
                is_audit = bool(answer and key in draws and draws[key].moment == answer.moment)
                found.append(message_info(key, example, answer, is_audit, head.state.names))
    return found


def message(store: Store, key: str) -> MessageInfo:
    for found in messages(store, [key := check_id(key)]):
        return found
    store.existing()
    raise UnknownId(f"{key}: no kept example or prediction has this id")
