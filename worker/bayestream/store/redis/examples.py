"""Reading the kept examples and predictions, in pieces that never hold Redis for long."""

from collections.abc import Iterator, Sequence

from bayestream.model.labels import LabelNames
from bayestream.store.head import Head
from bayestream.store.moments import EARLIEST
from bayestream.store.records import Example, Records, id_in, order_member
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Conflict, Store, Wanted

_PAGE = 500
_PAGE_BYTES = 2**20


def read_records(store: Store, ids: Sequence[str]) -> Iterator[tuple[Head, Sequence[str], Records]]:
    """In pieces of bounded size, each with its ids."""
    while ids:
        stored = store.read(Wanted(ids[:_PAGE], _PAGE_BYTES))
        yield stored.head, ids[: stored.records.served], stored.records
        ids = ids[stored.records.served :]


def scan(
    store: RedisStore,
    since: str = EARLIEST,
    until: str | None = None,
    newest_first: bool = False,
    first: int = _PAGE,
) -> Iterator[tuple[str, Example, LabelNames]]:
    """The kept examples whose last real change was from moment `since`, and before `until`.

    `first` is how many to read at first, for a caller that may need no more.
    """
    size = min(first, _PAGE)
    low, high = b"[" + since.encode(), b"+" if until is None else b"(" + until.encode()
    while members := store.server.call(
        *("ZRANGE", store.keys.example_order, *((high, low) if newest_first else (low, high))),
        *("BYLEX", *["REV"] * newest_first, "LIMIT", 0, size),
    ):
        size = _PAGE
        positions = {id_in(member): member.decode() for member in members}
        for head, _, records in read_records(store, list(positions)):
            for key, example in records.examples.items():
                # One that has changed since is met again at its new place.
                if example.label and order_member(key, example) == positions[key]:
                    yield key, example, head.state.names
        low, high = (low, b"(" + members[-1]) if newest_first else (b"(" + members[-1], high)


def every_example(store: RedisStore) -> Iterator[Example]:
    """In no order, and with those that were taken out."""
    for page in store.pages(store.keys.examples, _PAGE):
        yield from (store.decode_example(store.known(), data) for data in page.values())


def index_matches(store: RedisStore) -> bool:
    """Whether the order of the examples has as many as the head says. Call it in `retrying`."""
    head, keys = store.current(), store.keys
    sizes = [("ZCARD", keys.example_order), ("ZCARD", keys.forgotten_order)]
    *found, stamp = store.server.pipeline([*sizes, ("HGET", keys.head, "stamp")])
    if (stamp or b"").decode() != head.stamp:
        raise Conflict
    return found == [head.state.examples, head.state.forgotten]
