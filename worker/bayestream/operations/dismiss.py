"""Ending a warning. A dismissed burst's labels are right, so they are learned in full.

Undoing the burst is the way back.
"""

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.bursts import REHEARSALS_PER_GUARDED_LESSON
from bayestream.engine.requests import Action, Request
from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.quality.suspect_bursts import SuspectBurst
from bayestream.store.change import Change
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore


def dismiss(store: RedisStore, warning: int | str) -> None:
    found = store.existing().state.figures.suspect_bursts.found
    if burst := next((e for e in found if e.number and str(e.number) == str(warning)), None):
        _accept(store, burst)
        return

    def keep_seeding(change: Change) -> None:
        state = change.state
        if warning not in state.unfinished_seeds:
            raise InvalidInput(problem("nothing_to_dismiss", warning=warning))
        state.unfinished_seeds = [name for name in state.unfinished_seeds if name != warning]
        change.frees_memory = True

    store.update(keep_seeding)


def _accept(store: RedisStore, burst: SuspectBurst) -> None:
    """The warning ends last, so that it is still there if this is interrupted."""

    def stop_guarding(change: Change) -> None:
        state = change.state
        for each in state.figures.suspect_bursts.with_parts(burst.number):
            each.is_called_right |= each.number == burst.number
            if not each.is_mapping:
                state.figures.guard.trust(each.label, each.by, state.lessons)
        owed = state.rehearsals_owed - REHEARSALS_PER_GUARDED_LESSON * burst.labels
        state.rehearsals_owed = max(owed, 0)
        change.frees_memory = True

    def end_warning(change: Change) -> None:
        for each in change.state.figures.suspect_bursts.with_parts(burst.number):
            each.is_dismissed = True
        change.frees_memory = True

    if burst.is_dismissed:
        return
    store.update(stop_guarding)
    run_all(store, [Request(Action.RELEARN, key) for key in _held_back(store, burst.number)])
    store.update(end_warning)


def _held_back(store: RedisStore, number: int) -> list[str]:
    """Oldest first. It reads the burst again, which may have grown until the guard let go."""
    head = store.known()
    burst = head.state.figures.suspect_bursts.numbered(number)
    if not (burst and head.settings.kind_type.rehearses and head.settings.keep_text):
        return []
    selection = history.selection_of(burst, head.state.names)
    return [
        key
        for key, example, names in scan(store, selection.since)
        if (given := history.in_force(example.history, names))
        and history.is_selected(given, selection, names)
    ]
