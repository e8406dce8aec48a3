"""Problems of a model's workers and streams: what is lost, dropped, held back or left waiting."""

from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.redis.glance import Glance
from bayestream.store.redis.groups import IdleGroup, idle_groups
from bayestream.store.redis.store import RedisStore

_LONGEST_NAME = 100


def queue_problems(store: RedisStore, glance: Glance) -> list[Problem]:
    queue = glance.queue
    found = [
        problem("worker_trouble", worker=name, cause=cause)
        for name, cause in glance.troubles.items()
    ]
    if glance.is_unattended:
        lacking = problem("no_model", model=store.name) if glance.awaits_model else None
        found.append(lacking or problem("no_worker"))
    if glance.has_recent_loss:
        found.append(problem("lost_messages", count=queue["messages"]["lost"]))
    if glance.has_other_groups:
        found += [_idle_group(group, store.keys.input) for group in idle_groups(store)]
    if count := queue["dropped_predictions"]:
        found.append(problem("dropped_predictions", count=count))
    if count := queue["dropped_dead_letters"]:
        found.append(problem("dropped_dead_letters", count=count))
    return found


def _idle_group(group: IdleGroup, stream: str) -> Problem:
    name = group.name[:_LONGEST_NAME]
    can_be_pasted = name == group.name and name.isprintable()
    if group.pending:
        remedy = problem("idle_group.acknowledge", pending=group.pending)
    else:
        remedy = problem("idle_group.catch_up")
    return problem(
        "idle_group.at_least" if group.may_hold_more else "idle_group",
        group=name,
        held=group.held,
        remedy=remedy,
        stream=stream,
        argument=name if can_be_pasted else "NAME",
    )
