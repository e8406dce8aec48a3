"""The problems that a model has now, as far as what is stored shows them. Nothing is scored."""

from collections.abc import Callable
from typing import Any

from bayestream.connection import safety
from bayestream.engine.snapshot import head_and_audit
from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import problem
from bayestream.quality.audit import Audit
from bayestream.results import Problem
from bayestream.store.head import Head
from bayestream.store.redis import erasures, host, streams
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts.answers import answer_problems
from bayestream.stream.alerts.queue import queue_problems
from bayestream.stream.alerts.teacher import teacher_problems

QueueReader = Callable[[RedisStore], dict[str, Any]]


def stored_problems(store: RedisStore, queue_of: QueueReader = streams.figures) -> list[Problem]:
    head, audit = head_and_audit(store)
    return problems_of(store, head, audit, queue_of(store))


def problems_to_watch(store: RedisStore, queue_of: QueueReader = streams.figures) -> list[Problem]:
    """For a list or a metric. What keeps them from being read is then the one problem."""
    try:
        return stored_problems(store, queue_of)
    except Unreachable:
        raise
    except BayestreamError as error:
        return [error.problem]


def problems_of(
    store: RedisStore, head: Head, audit: Audit, queue: dict[str, Any]
) -> list[Problem]:
    return [
        *_server_problems(store),
        *answer_problems(store, head, audit),
        *_unfinished_work(store, head),
        *teacher_problems(store),
        *queue_problems(store, queue),
    ]


def _server_problems(store: RedisStore) -> list[Problem]:
    info = host.info(store)
    refusal, warnings = safety.refusal(info), safety.warnings(info)
    return [refusal, *warnings] if refusal else warnings


def _unfinished_work(store: RedisStore, head: Head) -> list[Problem]:
    found = [problem("unfinished_seeding", file=name) for name in head.state.unfinished_seeds]
    if count := erasures.abandoned(store):
        found.append(problem("unfinished_erase", count=count))
    return found
