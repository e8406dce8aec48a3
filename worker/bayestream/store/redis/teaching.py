"""What waits for a teacher, what it has been asked, its budget and its figures."""

import os
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from bayestream.errors import Damaged
from bayestream.quality.teaching import TeacherTimeline
from bayestream.results import Problem
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.redis.lease import Lease
from bayestream.store.redis.store import RedisStore
from bayestream.store.writes import Command, Write, set_fields

QUEUE = "queue"  # the job of a teacher that serves what waits
_PAGE = 500
_SAMPLE = 50
_Figures = TypeVar("_Figures")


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


class _Heard(msgspec.Struct):
    time: int
    trouble: dict[str, Any] | None = None


class TeacherState(NamedTuple):
    """Of the teacher that serves the queue, or last did."""

    is_running: bool
    silent_seconds: float
    trouble: Problem | None
    waiting: int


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


def some_asked(store: RedisStore) -> dict[str, Asked]:
    """A few at random, by digest."""
    key = store.keys.teacher_texts
    digests = [each.decode() for each in store.server.call("HRANDFIELD", key, _SAMPLE)]
    found = zip(digests, store.fields(key, digests), strict=True) if digests else ()
    return {digest: msgspec.json.decode(data, type=Asked) for digest, data in found if data}


def forget_texts(store: RedisStore, ids: Container[str]) -> None:
    for page in store.pages(store.keys.teacher_texts, _PAGE):
        own = (k for k, data in page.items() if msgspec.json.decode(data, type=Asked).id in ids)
        store.delete_fields(store.keys.teacher_texts, [digest.decode() for digest in own])


def _decoded(data: bytes, kind: type[_Figures]) -> _Figures:
    try:
        return msgspec.json.decode(data, type=kind)
    except codec.MALFORMED:
        raise Damaged("its teacher's figures cannot be read") from None


def _timeline(data: bytes) -> TeacherTimeline:
    return _decoded(data, TeacherTimeline)


def report(store: RedisStore, trouble: Problem | None) -> None:
    """That a teacher serves the queue now, and what keeps it from working, if anything does."""
    store.existing()  # Or it would leave a key of a model that was dropped.
    key = store.keys.teacher
    heard = _Heard(store.server.now_ms(key), dict(trouble) if trouble else None)
    store.server.call("HSET", key, "heard", codec.encode(heard))


def state(store: RedisStore) -> TeacherState | None:
    """None if no teacher has served the queue, which takes one read to find."""
    keys = store.keys
    reported, figures = store.fields(keys.teacher, ["heard", "teaching"])
    if reported:
        heard = _decoded(reported, _Heard)
    elif figures and (points := _timeline(figures).points):
        heard = _Heard(points[-1].time)
    else:
        return None
    leases, count = store.server.pipeline(
        [("EXISTS", keys.teacher_lease(QUEUE)), ("ZCARD", keys.asks)]
    )
    return TeacherState(
        is_running=bool(leases),
        silent_seconds=(store.server.now_ms(keys.teacher) - heard.time) / 1000,
        trouble=cast(Problem | None, heard.trouble),
        waiting=count,
    )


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
