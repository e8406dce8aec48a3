"""Changing which senders are machines."""

from collections.abc import Collection

from bayestream.engine.batches import run_all
from bayestream.engine.history import is_misranked
from bayestream.engine.requests import Action, Request
from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.store.head import Head
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore


def check_change(head: Head, machines: Collection[str]) -> None:
    """Whoever names one more machine seldom means that the others' labels are people's."""
    with_labels = head.state.figures.machines.keys() & head.settings.machines
    if machines and (left_out := with_labels - set(machines)):
        raise InvalidInput(problem("machine_would_be_person", by=min(left_out)))


def rerank(store: RedisStore) -> None:
    """Bring the kept examples in line with the setting. It is safe to run again."""
    machines = store.current().settings.machines
    requests = [
        Request(Action.RERANK, key)
        for key, example, _ in scan(store)
        if any(is_misranked(each, machines) for each in example.history)
    ]
    run_all(store, requests)
