"""Direct requests, a batch at a time: snapshot, decide, commit."""

from collections.abc import Callable, Sequence

from bayestream.engine.decide import Decision, decide
from bayestream.engine.requests import USUAL, AnswerOptions, Request, Result, only_takes_out
from bayestream.engine.snapshot import BATCH_SIZE, Prepared, prepare, take_snapshot
from bayestream.engine.upkeep import settle
from bayestream.store.change import Change
from bayestream.store.store import Store

Amend = Callable[[list[Result], Change], None] | None  # may add writes to a batch's commit


def run_batch(
    store: Store,
    requests: Sequence[Request],
    options: AnswerOptions = USUAL,
    amend: Amend = None,
) -> Decision:
    """As many of the requests as make a batch."""
    prepared: Prepared | None = None

    def step() -> Decision:
        nonlocal prepared
        prepared = prepare(store.known(), requests, prepared)
        decision = decide(take_snapshot(store, prepared), options)
        if amend:
            if not decision.change.changes_model:
                decision = Decision(decision.results, Change.to(decision.change.parent))
            amend(decision.results, decision.change)
        if decision.change.changes_model or decision.change.answers:
            store.commit(decision.change)
        return decision

    return store.retrying(step)


def run_all(
    store: Store, requests: Sequence[Request], options: AnswerOptions = USUAL, amend: Amend = None
) -> list[Result]:
    results: list[Result] = []
    while len(results) < len(requests):
        some = requests[len(results) : len(results) + BATCH_SIZE]
        decision = run_batch(store, some, options, amend)
        results += decision.results
        if decision.change.changes_model:
            settle(store, rehearses=not only_takes_out(some))
    return results
