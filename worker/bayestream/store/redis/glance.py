"""How models stand: their queues, counters and workers. Many are read in a few round trips."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from bayestream.connection.many import run_each
from bayestream.errors import BayestreamError, Unreachable
from bayestream.model.passed_over import Why
from bayestream.store.keys import Keys
from bayestream.store.names import Served
from bayestream.store.packing import unpack
from bayestream.store.redis import losses, presence
from bayestream.store.redis.queues import Queue, waiting
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import passed_over_field

_DROPPED = ("dropped_predictions", "dropped_dead_letters")
_DIRECT = {name: f"direct_{name}" for name in ("predicted", "declined")}
_PASSED_OVER = {str(why): passed_over_field(why) for why in Why}
_COUNTERS = [*losses.OUTCOMES, *_DIRECT.values(), *_PASSED_OVER.values(), *_DROPPED, "lost_at"]
_RECENT_SECONDS = 24 * 3600


class _Reply(NamedTuple):
    now: int
    exists: bool
    stamp: bytes
    waiting: list[int]
    counts: list[int]
    predictions: int
    dead_letters: int
    workers: list[bytes]
    troubles: list[bytes]
    is_settled: bool  # Each entry that was ever added is accounted for, so none is lost.
    has_other_groups: bool
    has_other_inputs: bool
    has_teacher: bool
    is_erasing: bool


@dataclass(frozen=True)
class Glance:
    exists: bool
    stamp: str
    queue: dict[str, Any]  # as `status` reports it
    workers: list[str]
    troubles: dict[str, str]  # why workers that are running cannot serve it, by name
    is_unattended: bool  # Messages wait on an input that no worker reads.
    awaits_model: bool  # A worker's pattern would match it, if it existed.
    has_recent_loss: bool
    # Whether a closer look at each of these could find a problem.
    has_other_groups: bool
    has_teacher: bool
    is_erasing: bool


def _call(keys: Keys) -> tuple[Sequence[str], dict[str, Any]]:
    streams = (keys.input, keys.stats, keys.output, keys.dead)
    others = (keys.workers, keys.troubles, keys.other_inputs, keys.teacher, keys.erasing)
    return (keys.head, *streams, *others), {"group": keys.group, "counters": _COUNTERS}


def _pairs(flat: list[bytes]) -> Iterable[tuple[bytes, bytes]]:
    return zip(flat[::2], flat[1::2], strict=True)


def _glance(
    store: RedisStore,
    reply: _Reply,
    uncounted: int,
    processes: Mapping[str, Served],
    other_inputs: Sequence[str] | None,
) -> Glance:
    if other_inputs is None:
        other_inputs = store.other_inputs() if reply.has_other_inputs else []
    queues = [Queue(*reply.waiting), *(waiting(store, key) for key in other_inputs)]
    uncounted += sum(losses.uncounted(store, key) for key in other_inputs)
    counts = dict(zip(_COUNTERS, reply.counts, strict=True))
    counts["lost"] += uncounted

    rates = presence.heard_lately(_pairs(reply.workers), reply.now)
    troubles = presence.heard_lately(_pairs(reply.troubles), reply.now)
    matching = [name for name, served in processes.items() if served.pattern_of(store.name)]
    idle = [name for name in matching if name not in rates and name not in troubles]
    workers = [*rates, *idle] if reply.exists else list(rates)
    queue = {
        "inputs": [store.keys.input, *other_inputs],
        "backlog": sum(each.unread for each in queues),
        "pending": sum(each.pending for each in queues),
        "oldest_waiting_seconds": max(max(q.unread_ms, q.pending_ms) for q in queues) / 1000,
        "predictions": reply.predictions,
        "dead_letters": reply.dead_letters,
        "workers": len(workers),
        "throughput": sum(map(float, rates.values())),
        "messages": {name: counts[name] for name in losses.OUTCOMES},
        "direct": {name: counts[field] for name, field in _DIRECT.items()},
        "passed_over": {why: counts[field] for why, field in _PASSED_OVER.items()},
        **{name: counts[name] for name in _DROPPED},
    }
    is_recent = reply.now / 1000 - counts["lost_at"] < _RECENT_SECONDS
    return Glance(
        exists=reply.exists,
        stamp=reply.stamp.decode(errors="replace"),
        queue=queue,
        workers=workers,
        troubles=troubles,
        is_unattended=bool(
            (queues[0].unfinished and not workers)
            # No pattern reads another producer's stream.
            or (any(each.unfinished for each in queues[1:]) and not rates.keys() - matching)
        ),
        awaits_model=bool(matching) and not reply.exists,
        has_recent_loss=bool(uncounted or (counts["lost"] and is_recent)),
        has_other_groups=reply.has_other_groups,
        has_teacher=reply.has_teacher,
        is_erasing=reply.is_erasing,
    )


def glance_at_each(
    stores: Sequence[RedisStore], other_inputs: Sequence[str] | None = None
) -> list[Glance | BayestreamError]:
    """Of one server. A worker names its `other_inputs`: it may list neither those nor workers."""
    server = stores[0].server
    processes: dict[str, Served] = {}
    if other_inputs is None:
        with suppress(Unreachable):  # On Cluster, it may be only the shard of that one key.
            processes = presence.processes(server)
    replies = [
        each if isinstance(each, BayestreamError) else _Reply(*unpack(each))
        for each in run_each(server, "glance", [_call(store.keys) for store in stores])
    ]
    unsettled = [
        store
        for store, reply in zip(stores, replies, strict=True)
        if isinstance(reply, _Reply) and not reply.is_settled
    ]
    uncounted = losses.uncounted_by_model(server, unsettled)
    return [
        _glance(store, reply, uncounted.get(store.name, 0), processes, other_inputs)
        if isinstance(reply, _Reply)
        else reply
        for store, reply in zip(stores, replies, strict=True)
    ]


def glance_at(store: RedisStore) -> Glance:
    (found,) = glance_at_each([store])
    if isinstance(found, BayestreamError):
        raise found
    return found
