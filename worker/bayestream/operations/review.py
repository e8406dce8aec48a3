"""What to ask people to label: the least sure predictions, and a random audit among them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from bayestream.connection.failures import Forbidden, OutOfMemory, WritesRefused
from bayestream.engine.live_figures import store_audit
from bayestream.engine.snapshot import read_audit
from bayestream.errors import InvalidInput
from bayestream.model.settings import whole_number
from bayestream.operations.inputs import checked_ids
from bayestream.operations.messages import message_info, messages
from bayestream.quality.audit import MOST_DRAWS, Audit, Draw
from bayestream.results import MessageInfo, Reservation
from bayestream.store.change import Change
from bayestream.store.redis import predictions
from bayestream.store.redis.predictions import Recent
from bayestream.store.redis.store import RedisStore
from bayestream.text.limits import check_sender

_REVIEWED_PREDICTIONS = 10_000
_AUDIT_EVERY = 4  # items
_MOST_OFFERS = 3  # of a draw that people keep passing over


def _draw(
    audit: Audit, lots: list[Recent], unavailable: set[str], wanted: int, lesson: int
) -> tuple[Audit, list[Recent]]:
    """The audit as it is now, and the draws to offer.

    Every prediction has a lot, fixed by chance, and the lowest are drawn. One that already has its
    label counts too: leaving those out would leave the sure ones in.
    """
    draws = dict(audit.draws)
    offered: list[Recent] = []
    for each in lots:
        answer, draw = each.answer, draws.get(each.id)
        if draw is None or draw.moment != answer.moment:
            if len(offered) >= wanted:
                break
            draw = Draw(answer.moment, answer.best, bool(answer.given), answer.confidence or 0)
        if each.label is not None:
            draw = replace(draw, truth=each.label)
        elif len(offered) < wanted and each.id not in unavailable:
            draw = replace(draw, offers=draw.offers + (draw.lesson != lesson), lesson=lesson)
            offered += [each] * (draw.offers <= _MOST_OFFERS)
        draws[each.id] = draw
    lowest = {each.id for each in lots}
    spare = [key for key in draws if key not in lowest][: max(len(draws) - MOST_DRAWS, 0)]
    return Audit({key: draw for key, draw in draws.items() if key not in spare}), offered


def _audit_items(
    store: RedisStore, recent: list[Recent], unavailable: set[str], limit: int
) -> list[Recent]:
    scored = [each for each in recent if each.answer.given is not None]
    scored.sort(key=lambda each: xxh3_64_intdigest(f"{each.id} {each.answer.moment}".encode()))

    def step() -> list[Recent]:
        head = store.lock().head
        before, lesson = read_audit(store, head), head.state.lessons
        wanted = (limit + lesson % _AUDIT_EVERY) // _AUDIT_EVERY
        audit, offered = _draw(before, scored[:MOST_DRAWS], unavailable, wanted, lesson)
        if audit != before and head.exists:
            store_audit(change := Change.to(head), audit)
            store.commit(change)
        return offered

    if scored and not store.known().awaits_upgrade:  # Only looking must not upgrade a model.
        with suppress(Forbidden, OutOfMemory, WritesRefused):  # Then a review has no audit.
            return store.retrying(step)
    return []


def _choose(
    store: RedisStore, limit: int, reviewer: str | None, skip: set[str], held: Sequence[str] = ()
) -> tuple[list[MessageInfo], int]:
    """With how many waiting messages other reviewers hold. This one keeps those `held`."""
    names = store.current().state.names
    recent = list(predictions.recent(store, _REVIEWED_PREDICTIONS))
    unlabelled = [each for each in recent if each.label is None and each.id not in skip]
    unlabelled.sort(key=lambda each: each.answer.confidence or 0)
    taken = predictions.reserve(store, reviewer, held) if reviewer else set()
    while True:
        waiting = [each for each in unlabelled if each.id not in taken]
        audited = _audit_items(store, recent, skip | taken, limit) if limit > 0 else []
        marked = {each.id for each in audited}
        if len(waiting) > limit:
            room = max(limit - len(marked), 0)
            waiting = [each for each in waiting if each.id not in marked][:room]
            for number, each in enumerate(audited, 1):
                waiting.insert(number * _AUDIT_EVERY - 1, each)
        ids = [each.id for each in waiting]
        taken |= predictions.reserve(store, reviewer, [*held, *ids]) if reviewer else set()
        if taken.isdisjoint(ids):
            break
    items = [message_info(e.id, e.example, e.answer, e.id in marked, names) for e in waiting]
    return items, sum(each.id in taken for each in unlabelled)


def review(
    store: RedisStore, limit: int, reviewer: str | None, skip: Iterable[str]
) -> list[MessageInfo]:
    """With a `reviewer`, the items are kept from the others until that one asks again."""
    limit, skipped = whole_number("limit", limit, 0), set(checked_ids(skip))
    return _choose(store, limit, check_sender(reviewer), skipped)[0]


def reserve(
    store: RedisStore, reviewer: str, ids: Iterable[str], more: int, skip: Iterable[str]
) -> Reservation:
    if not (reviewer := check_sender(reviewer)):
        raise InvalidInput("name the reviewer")
    more, skipped = whole_number("more", more, 0), set(checked_ids(skip))
    found = messages(store, checked_ids(ids))
    held = [each["id"] for each in found]
    taken = predictions.reserve(store, reviewer, held).intersection(held)
    new, with_others = _choose(store, more, reviewer, {*skipped, *held}, held) if more else ([], 0)
    return {"messages": found + new, "taken": sorted(taken), "with_others": with_others}
