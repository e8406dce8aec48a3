"""What waits for a teacher, what it has been asked, its budget and its figures."""

import os
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import msgspec

from bayestream.errors import Damaged
from bayestream.quality.teaching import TeacherTimeline
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.redis.lease import Lease
from bayestream.store.redis.store import RedisStore
from bayestream.store.writes import Command, Write, set_fields

_PAGE = 500


class Ask(NamedTuple):
    id: str
    number: int = 0  # of the kept prediction; 0 if review chose the message


class Asked(msgspec.Struct, array_like=True):
    """Of a text. Its label is that of the id's example, so it follows an undo or a correction."""

    id: str
    reason: str  # why there was no label
    setup: str  # a digest of the question; with another, there may be one


class TeacherFigures(NamedTuple):
    teaching: TeacherTimeline
    calls: int
    waiting: int
    latest: int  # the number of the latest kept prediction


def lease(store: RedisStore, job: str) -> Lease:
    return Lease(store, os.urandom(8).hex(), store.keys.teacher_lease(job))


def spend(store: RedisStore, budget: int) -> float:
    """Counts a call, or else returns the seconds until the budget has room for one."""
    keys = [store.keys.teacher_calls, store.keys.teacher]
    return int(store.server.run("spend", keys, {"budget": budget})) / 1000


def waiting(store: RedisStore) -> int:
    return int(store.server.call("ZCARD", store.keys.asks))


def asks_after(store: RedisStore, number: int) -> list[Ask]:
    """The oldest of them."""
    command = ("ZRANGEBYSCORE", store.keys.asks, f"({number}", "+inf", "LIMIT", 0, _PAGE)
    found = store.server.call(*command, "WITHSCORES", withscores=True)
    return [Ask(key.decode(), int(score)) for key, score in found]


def as_queued(store: RedisStore, ids: Sequence[str]) -> list[Ask]:
    """The number is 0 for an id that is not in the queue."""
    numbers = store.server.call("ZMSCORE", store.keys.asks, *ids) if ids else []
    return [Ask(key, int(number or 0)) for key, number in zip(ids, numbers, strict=True)]


def asked(store: RedisStore, digest: str) -> Asked | None:
    (data,) = store.fields(store.keys.teacher_texts, [digest])
    return msgspec.json.decode(data, type=Asked) if data else None


def forget_texts(store: RedisStore, ids: Container[str]) -> None:
    for page in store.pages(store.keys.teacher_texts, _PAGE):
        own = (k for k, data in page.items() if msgspec.json.decode(data, type=Asked).id in ids)
        store.delete_fields(store.keys.teacher_texts, [digest.decode() for digest in own])


def _timeline(data: bytes) -> TeacherTimeline:
    try:
        return msgspec.json.decode(data, type=TeacherTimeline)
    except codec.MALFORMED:
        raise Damaged("its teacher's figures cannot be read") from None


def missed(store: RedisStore) -> int:
    """Predictions that were pushed out while they waited for a teacher."""
    (data,) = store.fields(store.keys.teacher, ["teaching"])
    if not data:
        return 0
    (expired,) = store.fields(store.keys.stats, ["expired_asks"])
    return int(expired or 0) - _timeline(data).expired_before


def figures(store: RedisStore) -> TeacherFigures:
    keys = store.keys
    (data, calls), numbers, count, kept = store.server.pipeline(
        [
            ("HMGET", keys.teacher, "teaching", "calls"),
            ("HMGET", keys.stats, "answer_number", "expired_asks"),
            ("ZCARD", keys.asks),
            ("ZCOUNT", keys.answer_order, 1, "+inf"),
        ]
    )
    latest, expired = (int(each or 0) for each in numbers)
    teaching = _timeline(data) if data else TeacherTimeline(latest - kept, expired)
    return TeacherFigures(teaching, calls=int(calls or 0), waiting=count, latest=latest)


def finish(
    store: RedisStore,
    change: Change,
    asks: Sequence[Ask],
    answers: Sequence[object],
    texts: Mapping[str, Asked],
    teaching: TeacherTimeline,
) -> None:
    """Add to a change what takes these out of the queue, and puts their answers on `taught`."""
    keys, settings, call = store.keys, change.settings, store.server.call
    excess = call("HLEN", keys.teacher_texts) + len(texts) - settings.keep_predictions
    outdated = call("HRANDFIELD", keys.teacher_texts, excess) if texts and excess > 0 else []
    change.writes += (
        *(Write(Command.REMOVE_SCORES, keys.asks, [n, n]) for _, n in asks if n),
        *(
            Write(Command.APPEND, keys.taught, ["*", "data", codec.encode(each)])
            for each in answers
        ),
        Write(Command.DELETE_FIELDS, keys.teacher_texts, outdated),
        set_fields(keys.teacher_texts, list(texts), list(map(codec.encode, texts.values()))),
        set_fields(keys.teacher, ["teaching"], [codec.encode(teaching)]),
    )
