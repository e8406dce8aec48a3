"""Which labels of machines to ask people to check."""

from collections.abc import Container
from itertools import islice

from bayestream.engine import history
from bayestream.engine.held_out import held_out_answers
from bayestream.model.answers import best_of, sureness
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore

_MOST_SCANNED, _MOST_JUDGED = 2000, 300


def machine_labels_to_check(
    store: RedisStore, without: Container[str]
) -> tuple[list[str], list[str]]:
    """Of the latest: those that the model would not give without that example, and the others.

    In each, the likeliest to be wrong come first.
    """
    if not store.current().state.figures.has_machine_labels:
        return [], []
    latest = (
        key
        for key, example, names in islice(scan(store, newest_first=True), _MOST_SCANNED)
        if key not in without and history.is_by_machine(example, names)
    )
    answers = held_out_answers(store, list(islice(latest, _MOST_JUDGED)), 0)
    name_of, disputed, others = store.known().state.names.name_of, {}, {}
    for key, (label, answer) in answers.items():
        given = name_of(label)
        if best_of(answer) in (None, given):
            others[key] = sureness(answer)
        else:
            of_given = answer["probabilities"].get(given, 0) if isinstance(given, str) else 0
            disputed[key] = of_given, -sureness(answer)
    return sorted(disputed, key=disputed.__getitem__), sorted(others, key=others.__getitem__)
