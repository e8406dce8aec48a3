"""What `status` says of a model's streams: what is lost, dropped, held back or left waiting."""

import shlex
from typing import Any

from bayestream.store.redis import losses, streams
from bayestream.store.redis.groups import IdleGroup, idle_groups
from bayestream.store.redis.store import RedisStore
from bayestream.wording import counted

_LONGEST_NAME = 100


def _lost_messages(lost: int) -> str:
    return (
        f"the input has lost {counted(lost, 'message')} in all, trimmed or deleted before a worker "
        "had finished with them: keep a worker running, and raise or remove the producer's MAXLEN "
        "or XTRIM. This warning ends a day after the last loss"
    )


def _idle_group(group: IdleGroup, stream: str) -> str:
    name = group.name[:_LONGEST_NAME]
    held = f"at least {group.held:,}" if group.may_hold_more else f"{group.held:,}"
    if group.pending:
        remedy = f"Have its readers acknowledge the {group.pending:,} that they took, and read on"
    else:
        remedy = "Have its readers catch up"
    can_be_pasted = name == group.name and name.isprintable()
    destroy = shlex.join(["XGROUP", "DESTROY", stream, name if can_be_pasted else "NAME"])
    return (
        f"the consumer group {name!r} holds back {held} finished entries of the input, which stay "
        f"in memory with their texts. {remedy}, or else remove it in Redis: {destroy}"
    )


def stream_warnings(store: RedisStore, queue: dict[str, Any]) -> list[str]:
    warnings = []
    if queue["backlog"] + queue["pending"] and not queue["workers"]:
        warnings.append("messages are waiting, but no worker is running: start `bayestream worker`")
    lost = queue["messages"]["lost"]
    if lost and losses.is_recent(store, lost):
        warnings.append(_lost_messages(lost))
    warnings += [_idle_group(group, queue["inputs"][0]) for group in idle_groups(store)]
    for name in streams.DROPPED:
        if queue[name]:
            what = name.removeprefix("dropped_").replace("_", " ")
            warnings.append(f"{queue[name]:,} {what} were dropped unread by their stream's bound")
    return warnings
