"""The problems that a model has now, as far as what is stored shows them. Nothing is scored."""

from bayestream.connection import safety
from bayestream.engine.snapshot import head_and_audit
from bayestream.problems import problem
from bayestream.quality.audit import Audit
from bayestream.results import Problem
from bayestream.store.head import Head
from bayestream.store.redis import erasures, host
from bayestream.store.redis.glance import Glance, glance_at
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts.answers import answer_problems
from bayestream.stream.alerts.queue import queue_problems
from bayestream.stream.alerts.teacher import teacher_problems


def stored_problems(store: RedisStore) -> list[Problem]:
    head, audit = head_and_audit(store)
    return problems_of(store, head, audit, glance_at(store))


def problems_of(store: RedisStore, head: Head, audit: Audit, glance: Glance) -> list[Problem]:
    return [
        *server_problems(store),
        *head_problems(store, head, audit),
        *problems_around(store, glance),
    ]


def server_problems(store: RedisStore, reuse: float = 0) -> list[Problem]:
    info = host.info(store, reuse)
    refusal, warnings = safety.refusal(info), safety.warnings(info)
    return [refusal, *warnings] if refusal else warnings


def head_problems(store: RedisStore, head: Head, audit: Audit) -> list[Problem]:
    unfinished = [problem("unfinished_seeding", file=name) for name in head.state.unfinished_seeds]
    return [*answer_problems(store, head, audit), *unfinished]


def problems_around(store: RedisStore, glance: Glance) -> list[Problem]:
    """Those that come and go with no commit."""
    found = []
    if glance.is_erasing and (count := erasures.abandoned(store)):
        found.append(problem("unfinished_erase", count=count))
    if glance.has_teacher:
        found += teacher_problems(store)
    return found + queue_problems(store, glance)
