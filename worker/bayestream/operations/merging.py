"""What follows from a merge of labels: their threshold, the bursts, and the live figures."""

from collections.abc import Collection
from typing import NamedTuple

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.merges import has_guess_to_mend
from bayestream.engine.requests import Action, Request
from bayestream.engine.scorer import threshold_in_force
from bayestream.model.spellings import folded
from bayestream.problems import problem
from bayestream.quality.suspect_bursts import LEAST_LEFT
from bayestream.results import Problem
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore

_BETWEEN_LOCKS = 500  # examples


class MergedThreshold(NamedTuple):
    own: float | None  # None if the model's applies
    problems: list[Problem]


def merged_threshold(head: Head, numbers: Collection[int], into: str) -> MergedThreshold:
    """The strictest of those labels', so that no message is answered less carefully than before."""
    settings, state = head.settings, head.state
    thresholds = {folded(name): least for name, least in settings.label_confidence.items()}
    names = {state.names.names[number]: number for number in sorted(numbers)}
    own = {name: thresholds[folded(name)] for name in names if folded(name) in thresholds}
    if not own:
        return MergedThreshold(None, [])
    strictest = max(own, key=own.__getitem__)
    least = own[strictest]
    has_others = any(name not in own and n in state.totals.labels for name, n in names.items())
    if not has_others and len(set(own.values())) == 1:
        return MergedThreshold(least, [])
    common = threshold_in_force(settings, state)
    if has_others and (common is None or common > least):
        dropped = problem("merged_threshold.dropped", into=into, label=strictest, threshold=least)
        return MergedThreshold(None, [dropped])
    spread = problem("merged_threshold", into=into, label=strictest, threshold=least)
    return MergedThreshold(least, [spread])


def recount_bursts(store: RedisStore, change: Change, into: int) -> None:
    """In the merge's own commit, since each later batch only adds to a count or takes from it."""
    names, bursts = change.state.names, change.state.figures.suspect_bursts
    for burst in bursts.found:
        if not burst.number or burst.is_dismissed:
            continue
        if burst.label and names.current(burst.label) != into:
            continue
        before, burst.labels, against = burst.labels, 0, 0
        for _, example, _ in scan(store, burst.since):
            if not burst.holds(example.position):
                break
            if history.is_in_burst(example, burst, names):
                burst.labels += 1
                against += history.went_against(example, names)
                if not burst.labels % _BETWEEN_LOCKS:
                    store.lock()
        # The rest may have come once the model was convinced.
        if burst.labels < before and against < LEAST_LEFT:
            burst.is_dismissed = True


def mend_examples(store: RedisStore) -> None:
    """Any that a crash left are done now too."""
    twice, guessed = [], []
    for key, example, names in scan(store):
        if names.counts_twice(example.label):
            twice.append(Request(Action.RECOUNT, key))
        if has_guess_to_mend(example, names):
            guessed.append(Request(Action.MEND_GUESSES, key))
    run_all(store, guessed)
    run_all(store, twice)
