"""What a model owes after a commit. It all follows from the head, so a crash loses nothing."""

import random
from collections.abc import Callable

from bayestream.engine import sharpening
from bayestream.engine.decide import decide
from bayestream.engine.requests import USUAL, Action, Request
from bayestream.engine.snapshot import BATCH_SIZE, batch_bytes, prepare, take_snapshot
from bayestream.errors import Damaged
from bayestream.store import word_hashes
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.runs import merging
from bayestream.store.store import PATIENCE, Conflict, Store, Wanted

_KEPT_FORGOTTEN_IDS = 100_000
_FEWEST_REHEARSALS = 32

Step = Callable[[Store, Head], Change]


def _excess(head: Head) -> int:
    """How many of the oldest examples should go; for the byte budget, an estimate."""
    state, settings = head.state, head.settings
    if settings.window:
        return state.examples - settings.window
    spare_bytes = state.example_bytes - settings.keep_bytes
    by_bytes = spare_bytes * state.examples // state.example_bytes + 1 if spare_bytes > 0 else 0
    return min(max(state.examples - settings.keep_examples, by_bytes), state.examples)


def _chore(store: Store, head: Head, action: Action, ids: list[str]) -> Change:
    requests = [Request(action, key) for key in ids]
    snapshot = take_snapshot(store, prepare(head, requests))
    if snapshot.head.stamp != head.stamp:
        raise Conflict
    if not requests:
        raise Damaged("its index of the kept examples is missing")
    return decide(snapshot, USUAL).change


def _expire(store: Store, head: Head) -> Change:
    action = Action.EXPIRE if head.settings.window else Action.RELEASE
    oldest = range(min(_excess(head), BATCH_SIZE))
    return _chore(store, head, action, store.ids_at(oldest))


def _release_forgotten(store: Store, head: Head) -> Change:
    oldest = range(min(head.state.forgotten - _KEPT_FORGOTTEN_IDS, BATCH_SIZE))
    return _chore(store, head, Action.RELEASE, store.ids_at(oldest, forgotten=True))


def shorten_backlog(store: Store, change: Change, most: int) -> None:
    """One step towards so many waiting rows. Those that stay are a random sample."""
    rows = change.state.backlog.rows
    ids = store.backlog_ids(range(max(most, rows - BATCH_SIZE), rows))
    change.before = store.read(Wanted(ids, batch_bytes(change.parent))).records
    if not change.before.backlog:
        raise Damaged("part of its backlog is missing")
    change.backlog = dict.fromkeys(change.before.backlog)
    change.frees_memory = True


def _trim_backlog(store: Store, change: Change) -> None:
    held, settings = change.state.backlog, change.settings
    by_size = held.rows * settings.keep_bytes // max(held.size, 1)
    shorten_backlog(store, change, min(settings.keep_backlog, by_size))


def _rehearse(store: Store, head: Head) -> Change:
    state = head.state
    wanted = min(state.rehearsals_owed, state.examples // 2, BATCH_SIZE)
    if not (wanted and head.settings.keep_text and len(state.totals.rows()) > 1):
        change = Change.to(head)
        change.state.rehearsals_owed = 0
        return change
    # Seeded, so that the same input gives the same model.
    chance = random.Random(f"{state.all_lessons} {state.rehearsals_owed}")
    picks = chance.sample(range(state.examples), wanted)
    return _chore(store, head, Action.REHEARSE, store.ids_at(picks))


def _edit(edit: Callable[[Store, Change], None]) -> Step:
    def step(store: Store, head: Head) -> Change:
        edit(store, change := Change.to(head))
        return change

    return step


def _affecting_answers(store: Store, head: Head, rehearses: bool = True) -> Step | None:
    if store.is_staged:  # It follows the live model's examples, whatever they are.
        return None
    if _excess(head) > 0:
        return _expire
    if rehearses and head.state.rehearsals_owed >= _FEWEST_REHEARSALS:
        return _rehearse
    if rehearses and head.state.sharpening_owed >= sharpening.FEWEST_LABELS:
        return sharpening.sharpen
    return None


def _of_storage(store: Store, head: Head) -> Step | None:
    state = head.state
    if state.merge or merging.runs_to_merge(state):
        return _edit(merging.merge_runs)
    if word_hashes.are_behind(state):
        return _edit(word_hashes.catch_up)
    if state.forgotten > _KEPT_FORGOTTEN_IDS and not store.is_staged:
        return _release_forgotten
    if state.backlog.exceeds(head.settings):
        return _edit(_trim_backlog)
    return None


def is_urgent(store: Store) -> bool:
    """Whether something is owed that the next answer should see."""
    return _affecting_answers(store, store.known()) is not None


def _owed(store: Store, head: Head, rehearses: bool) -> Step | None:
    return _affecting_answers(store, head, rehearses) or _of_storage(store, head)


def is_owed(store: Store, rehearses: bool = True) -> bool:
    return _owed(store, store.known(), rehearses) is not None


def pay_step(store: Store, patience: float = PATIENCE, rehearses: bool = True) -> bool:
    """Pay off one step. False if nothing was owed."""

    def pay() -> None:
        head = store.lock(Wanted(waits=patience > 0)).head
        if step := _owed(store, head, rehearses):
            change = step(store, head)
            change.frees_memory = True
            store.commit(change)

    if not is_owed(store, rehearses):
        return False
    store.retrying(pay, patience)
    return True


def settle(store: Store, rehearses: bool = True) -> None:
    """Without `rehearses`, what may need the encoder is left to the next writer."""
    while pay_step(store, rehearses=rehearses):
        pass


def merge_every_run(store: Store) -> None:
    """Until then, a run holds the cells of a removed label, and those that a later run cancels."""

    def start(change: Change) -> bool:
        change.frees_memory = True
        if change.state.merge:
            return False
        if change.state.runs:
            merging.start_merge(change.state, change.state.runs)
        return True

    while not store.update(start):
        settle(store, rehearses=False)
    settle(store, rehearses=False)
