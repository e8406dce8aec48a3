"""What to ask people to label: the messages that teach the most, and a random audit among them."""

import random
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from bayestream.declaring import whole_number
from bayestream.engine.requests import Request, question
from bayestream.errors import InvalidInput
from bayestream.operations.inputs import checked_ids
from bayestream.operations.labelling import samples
from bayestream.operations.labelling.audit import AUDIT_EVERY, audit_items
from bayestream.operations.labelling.checks import machine_labels_to_check
from bayestream.operations.labelling.samples import Guesses
from bayestream.operations.messages import with_suggestions
from bayestream.problems import problem
from bayestream.results import Offered, Reservation
from bayestream.store.head import Head
from bayestream.store.redis import predictions
from bayestream.store.redis.store import RedisStore
from bayestream.text.limits import check_sender

_SAMPLED = 3000
_MOST_PICKED = 300  # A longer list goes on with the least sure.
_JUST_SEEN = 20  # of the latest examples


def _turn(head: Head) -> int:
    """Chance is drawn anew after each label, so asking twice gives the same items."""
    return head.state.all_lessons + 1


def _picked(
    store: RedisStore,
    head: Head,
    waiting: list[Request],
    guesses: Guesses,
    count: int,
    beside: list[str],
) -> list[int]:
    """Places among those that wait: the least sure first, and any near-duplicates last."""
    from bayestream.likeness.picking import Picker, exploring_share  # scipy is slow to load.

    state = head.state
    sitting = [question(each.as_it_came) for each in predictions.read(store, beside[:_MOST_PICKED])]
    sitting += samples.examples_at(
        store, range(max(state.examples - _JUST_SEEN, 0), state.examples)
    )
    space = samples.space_of(head, [*waiting, *samples.some_examples(store, head), *sitting])
    picker = Picker(
        space, guesses.doubts[: len(waiting)], guesses.margins[: len(waiting)], len(sitting)
    )
    share = exploring_share(len(state.totals.labels), state.totals.documents)
    exploring = min(int(share * count + random.Random(_turn(head)).random()), count)
    picked = picker.covering(exploring) + picker.torn(count - exploring)
    return sorted(picked, key=lambda n: (picker.repeats_of[n], -guesses.doubts[n]))


def most_telling(store: RedisStore, count: int, without: set[str], beside: list[str]) -> list[str]:
    """The person will also see those `beside` them."""
    head = store.current()
    turn = _turn(head)
    ids = samples.waiting_ids(store, head, samples.RECENT + len(without), turn)
    waiting = samples.sample(store, ids, max(_SAMPLED, count), turn, without, least=count)
    if not (count := min(count, len(waiting))):
        return []
    keys, questions = list(waiting), list(waiting.values())
    guesses = Guesses.of(store, questions)
    picked = _picked(store, head, questions[:_SAMPLED], guesses, min(count, _MOST_PICKED), beside)
    by_doubt = (-guesses.doubts).argsort(kind="stable").tolist()
    return [keys[place] for place in list(dict.fromkeys(picked + by_doubt))[:count]]


def _unaudited(store: RedisStore, count: int, without: set[str], beside: list[str]) -> list[str]:
    """Up to half are machines' labels that the model disputes. Others of those fill any room."""
    disputed, others = machine_labels_to_check(store, without)
    first = disputed[: (count + _turn(store.known()) % 2) // 2]
    waiting = most_telling(store, count - len(first), without, beside)
    in_turn = [key for pair in zip_longest(first, waiting) for key in pair if key]
    return list(dict.fromkeys(in_turn + disputed + others))[:count]


def _choose(
    store: RedisStore, limit: int, reviewer: str, skip: set[str], held: Sequence[str] = ()
) -> tuple[list[Offered], set[str]]:
    """With the ids that other reviewers hold. This one keeps those `held`."""
    taken = predictions.reserve(store, reviewer, held) if reviewer else set()
    while limit:
        audited = audit_items(store, skip | taken, limit)[:limit]
        ids = _unaudited(store, limit - len(audited), {*skip, *taken, *audited}, [*held, *audited])
        for number, key in enumerate(audited, 1):
            ids.insert(number * AUDIT_EVERY - 1, key)
        taken |= predictions.reserve(store, reviewer, [*held, *ids]) if reviewer else set()
        if taken.isdisjoint(ids):
            items = with_suggestions(store, ids)
            for item in items:
                item["audit"] = item["id"] in audited
            if len(items) < limit:  # That is all there is, so the audit need not be spread.
                items.sort(key=lambda item: item["confidence"] or 0)
            return [e for e in items if e["is_waiting"] or e["is_machine"] or e["audit"]], taken
    return [], taken


def review(
    store: RedisStore, limit: int, reviewer: str | None, skip: Iterable[str]
) -> list[Offered]:
    """With a `reviewer`, the items are kept from the others until that one asks again."""
    limit, skipped = whole_number("limit", limit, 0), set(checked_ids(skip))
    return _choose(store, limit, check_sender(reviewer), skipped)[0]


def reserve(
    store: RedisStore, reviewer: str, ids: Iterable[str], more: int, skip: Iterable[str]
) -> Reservation:
    if not (reviewer := check_sender(reviewer)):
        raise InvalidInput(problem("reviewer_missing"))
    more, skipped = whole_number("more", more, 0), set(checked_ids(skip))
    found = with_suggestions(store, checked_ids(ids))
    held = [each["id"] for each in found]
    new, taken = _choose(store, more, reviewer, {*skipped, *held}, held)
    passed_over = predictions.read(store, list(taken - {*skipped, *held}) if more else [])
    return {
        "messages": found + new,
        "taken": sorted(taken.intersection(held)),
        "with_others": sum(each.is_waiting for each in passed_over),
    }
