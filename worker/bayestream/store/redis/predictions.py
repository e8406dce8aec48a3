"""The predictions and the backlog's rows that await a label, and who is reviewing them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bayestream.errors import Damaged
from bayestream.store import codec
from bayestream.store.copies.local import LocalCopy
from bayestream.store.head import Head
from bayestream.store.kept_message import KeptMessage
from bayestream.store.packing import pack
from bayestream.store.records import BacklogRow, KeptPrediction
from bayestream.store.redis.examples import read_records
from bayestream.store.redis.store import RedisStore

_RESERVATION_MS = 5 * 60 * 1000
_PAGE = 200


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


def messages(store: RedisStore, ids: Sequence[str]) -> Iterator[tuple[Head, KeptMessage]]:
    """One for each id, whatever is kept of it."""
    for head, served, records in read_records(store, ids):
        for key, noted in zip(served, store.fields(store.keys.answer_labels, served), strict=True):
            message = KeptMessage.of(records, key)
            message.noted_label = codec.decode_label(noted) if noted else None
            yield head, message


def read(store: RedisStore, ids: Sequence[str]) -> Iterator[KeptMessage]:
    """Those that came without a label, whether they have one now or not."""
    for _, message in messages(store, ids):
        if message.answer or (message.row and message.example):
            yield message


def recent(store: RedisStore, most: int) -> Iterator[KeptMessage]:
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
        ((copy.decode_answer(head, data).order_key, key) for key, data in copy.answers.pairs()),
        reverse=True,
    )
    for start in range(0, len(by_age), _PAGE):
        values: list[object] = []
        for age, (order_key, key) in enumerate(by_age[start : start + _PAGE], start + 1):
            answer = replace(
                copy.decode_answer(head, copy.answers[key]), numbering=numbering, number=0
            )
            values += (key, str(-age), order_key, codec.encode(answer))
        store.server.run("restore", (keys.answers, keys.answer_order, keys.stats), {}, pack(values))
