"""The predictions and the backlog's rows that await a label, and who is reviewing them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bayestream.errors import Damaged
from bayestream.model.labels import Label
from bayestream.store import codec
from bayestream.store.copies.local import LocalCopy
from bayestream.store.head import Head
from bayestream.store.packing import pack
from bayestream.store.records import BacklogRow, Example, KeptPrediction
from bayestream.store.redis.examples import read_records
from bayestream.store.redis.store import RedisStore

_RESERVATION_MS = 5 * 60 * 1000
_PAGE = 200


@dataclass(slots=True)
class Recent:
    id: str
    answer: KeptPrediction
    label: Label | None  # None until someone has labelled or forgotten it
    example: Example | None  # from before it, if it has no label


def latest_ids(store: RedisStore, most: int) -> list[str]:
    """Of predictions, newest first."""
    members = store.server.call("ZREVRANGE", store.keys.answer_order, 0, most - 1)
    return [member.decode() for member in members]


def unlabelled(store: RedisStore, ids: Sequence[str]) -> list[str]:
    """Of these predictions, by a quick look that `read` may overrule."""
    labels = store.fields(store.keys.answer_labels, ids)
    return [key for key, label in zip(ids, labels, strict=True) if not label]


def backlog_length(store: RedisStore) -> int:
    """With its labelled rows."""
    return int(store.server.call("ZCARD", store.keys.backlog_order))


def read(store: RedisStore, ids: Sequence[str]) -> Iterator[Recent]:
    for _, served, records in read_records(store, ids):
        for key, label in zip(served, store.fields(store.keys.answer_labels, served), strict=True):
            example, answer = records.examples.get(key), records.answer(key)
            if answer and not (example and example.text_moment >= answer.moment):
                mark = label if answer is records.answers.get(key) else None
                yield Recent(key, answer, codec.decode_label(mark) if mark else None, example)
            elif example and (answer or key in records.backlog):
                yield Recent(
                    key, answer or records.backlog[key].as_answer(), example.label, example
                )


def recent(store: RedisStore, most: int) -> Iterator[Recent]:
    """Predictions, newest first."""
    return read(store, latest_ids(store, most))


def every(store: RedisStore) -> Iterator[tuple[str, KeptPrediction]]:
    for page in store.pages(store.keys.answers, _PAGE):
        head = store.known()
        yield from ((key.decode(), store.decode_answer(head, data)) for key, data in page.items())


def every_backlog_row(store: RedisStore) -> Iterator[tuple[str, BacklogRow]]:
    for page in store.pages(store.keys.backlog, _PAGE):
        yield from ((key.decode(), codec.decode_backlog_row(data)) for key, data in page.items())


def reserve(store: RedisStore, reviewer: str, ids: Sequence[str]) -> set[str]:
    """Leaves the reviewer with those of these ids that are free. Returns all that others hold."""
    plan = {"reviewer": reviewer, "milliseconds": _RESERVATION_MS}
    return {key.decode() for key in store.server.run("reserve", [store.keys.reviewers], plan, *ids)}


def end_reservations(store: RedisStore, ids: Sequence[str]) -> None:
    store.delete_fields(store.keys.reviewers, ids)


def _drop_damaged(store: RedisStore, head: Head) -> None:
    for page in store.pages(store.keys.answers, _PAGE):
        for key, data in page.items():
            try:
                store.decode_answer(head, data)
            except Damaged:
                store.server.call("HDEL", store.keys.answers, key)
                store.server.call("ZREM", store.keys.answer_order, key)


def restore(store: RedisStore, copy: LocalCopy, numbering: int) -> None:
    """Add a backup's predictions, as older than those that the live model has."""
    head, keys = copy.current(), store.keys
    _drop_damaged(store, head)
    by_age = sorted(
        ((copy.decode_answer(head, data).moment, key) for key, data in copy.answers.pairs()),
        reverse=True,
    )
    for start in range(0, len(by_age), _PAGE):
        values: list[object] = []
        for age, (moment, key) in enumerate(by_age[start : start + _PAGE], start + 1):
            answer = replace(copy.decode_answer(head, copy.answers[key]), numbering=numbering)
            values += (key, str(-age), moment, codec.encode(answer))
        store.server.run("restore", (keys.answers, keys.answer_order, keys.stats), {}, pack(values))
