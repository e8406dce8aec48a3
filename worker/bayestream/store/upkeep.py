"""What a model owes after a commit: its window, its retention limits and boosted's rehearsals."""

import random
from contextlib import suppress
from dataclasses import replace

from bayestream.model.kind import Lesson
from bayestream.model.schedule import Schedule
from bayestream.store.examples import Example, Examples, id_in
from bayestream.store.head import Head
from bayestream.store.replica import Conflict
from bayestream.store.store import BATCH_SIZE, Store
from bayestream.store.transaction import Transaction

_KEPT_FORGOTTEN_IDS = 100_000
_FEWEST_REHEARSALS = 32
_MOST_REHEARSALS_PER_PASS = 256


def _excess(head: Head) -> int:
    """How many of the oldest examples should go; for the byte budget, an estimate."""
    state, settings = head.state, head.settings
    if settings.window:
        return state.examples - settings.window
    spare_bytes = state.example_bytes - settings.keep_bytes
    by_bytes = spare_bytes * state.examples // state.example_bytes + 1 if spare_bytes > 0 else 0
    return min(max(state.examples - settings.keep_examples, by_bytes), state.examples)


def _owes_rehearsals(head: Head) -> bool:
    return head.state.blend.rehearsals_owed >= _FEWEST_REHEARSALS


def _is_settled(head: Head) -> bool:
    return (
        _excess(head) <= 0
        and head.state.forgotten <= _KEPT_FORGOTTEN_IDS
        and not _owes_rehearsals(head)
    )


def _settle_once(store: Store, transaction: Transaction) -> None:
    head, keys = store.replica.head, store.keys
    if _excess(head) > 0:
        _expire(store, transaction, keys.example_order, _excess(head))
    elif head.state.forgotten > _KEPT_FORGOTTEN_IDS:
        _expire(
            store, transaction, keys.forgotten_order, head.state.forgotten - _KEPT_FORGOTTEN_IDS
        )
    elif _owes_rehearsals(head):
        _rehearse(store, transaction)
    else:
        return
    transaction.changes_model = transaction.frees_memory = True
    transaction.commit()


def try_to_settle(store: Store) -> bool:
    """Pay off one step, unless nothing is owed, and tell whether that was so."""
    if _is_settled(store.replica.head):
        return True
    with suppress(Conflict):
        store.replica.wait_for_turn(0.1)
        with Transaction(store, has_turn=True) as transaction:
            _settle_once(store, transaction)
    return False


def settle(store: Store) -> None:
    """A crash before this loses nothing: what is owed follows from the head."""
    while not try_to_settle(store):
        pass


def _read(store: Store, transaction: Transaction, members: list[bytes]) -> dict[str, bytes]:
    """The records of the first of these, within the bytes of one batch."""
    ids = list(map(id_in, members))
    budget = store.batch_bytes
    found = store.replica.look(turn=True, examples=ids, budget=budget).examples
    transaction.check_unchanged()
    stored = {}
    for example_id, data in zip(ids, found, strict=False):
        if data and budget >= 0:
            stored[example_id] = data
            budget -= len(data)
    if not stored:
        raise store.damaged("its kept examples are missing")
    return stored


def _expire(store: Store, transaction: Transaction, order: str, count: int) -> None:
    settings, state = transaction.settings, transaction.state
    members = store.server.call("ZRANGE", order, 0, min(count, BATCH_SIZE) - 1)
    stored = _read(store, transaction, members)
    examples, schedule = Examples(stored), Schedule()
    kept, kept_bytes = state.examples, state.example_bytes
    for example_id, data in stored.items():
        example = examples.get(example_id)
        if example and example.label and not settings.window:
            if kept <= settings.keep_examples and kept_bytes <= settings.keep_bytes:
                break
            kept, kept_bytes = kept - 1, kept_bytes - len(data)
        elif example and example.text:
            schedule.retract(example)
        examples.changed[example_id] = None
    if schedule.changes_counts:
        transaction.run(schedule)
    examples.save(transaction, store.keys)


def _rehearse(store: Store, transaction: Transaction) -> None:
    state = transaction.state
    wanted = min(state.blend.rehearsals_owed, state.examples // 2, BATCH_SIZE)
    if not (wanted and transaction.settings.keep_text and len(state.totals.labels()) > 1):
        state.blend.rehearsals_owed = 0
        return
    # Seeded by the version, so that the same input gives the same model.
    picks = random.Random(store.replica.head.version).sample(range(state.examples), wanted)
    members = store.server.run("pick", [store.keys.example_order], {}, *picks)
    stored = _read(store, transaction, members)
    examples, schedule = Examples(stored), Schedule()
    pairs: list[tuple[Example, Example]] = []
    for example_id in stored:
        old = examples.get(example_id)
        if old and old.text:
            examples.changed[example_id] = new = replace(old, misses={})
            pairs.append((old, new))
    size = min(state.examples // 16 + 1, _MOST_REHEARSALS_PER_PASS)
    for start in range(0, len(pairs), size):
        taken: list[Lesson] = [old for old, _ in pairs[start : start + size]]
        schedule.rehearse(taken, [new for _, new in pairs[start : start + size]])
    transaction.run(schedule)
    examples.save(transaction, store.keys)
    state.blend.rehearsals_owed -= len(stored)
