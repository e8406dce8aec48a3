"""Problems of a model's teacher: what it has missed, and why messages wait for it in vain."""

from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.redis import teaching
from bayestream.store.redis.store import RedisStore

_RETIRED_SECONDS = 7 * 24 * 3600  # A teacher that has been away this long is not coming back.


def teacher_problems(store: RedisStore) -> list[Problem]:
    found = []
    if count := teaching.missed(store):
        found.append(problem("teacher_missed", count=count))
    state = teaching.state(store)
    if not (state and state.waiting):
        return found
    count, cause = state.waiting, state.trouble
    if state.is_running:
        if cause:
            found.append(problem("teacher_failing", count=count, cause=cause))
    elif state.silent_seconds < _RETIRED_SECONDS:
        key = "teacher_stopped.why" if cause else "teacher_stopped"
        found.append(problem(key, count=count, cause=cause, model=store.name))
    return found
