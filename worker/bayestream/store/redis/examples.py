"""Reading the kept examples and predictions, in pieces that never hold Redis for long."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from bayestream.errors import Damaged
from bayestream.model.labels import LabelNames
from bayestream.store.head import Head
from bayestream.store.order_keys import EARLIEST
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


def examples_of(store: Store, ids: Sequence[str]) -> dict[str, Example]:
    found = (records.examples.items() for _, _, records in read_records(store, ids))
    return {key: example for some in found for key, example in some}


def scan(
    store: RedisStore,
    since: str = EARLIEST,
    until: str | None = None,
    newest_first: bool = False,
    first: int = _PAGE,
) -> Iterator[tuple[str, Example, LabelNames]]:
    """The kept examples whose last real change was from order key `since`, and before `until`.

    `first` is how many to read at first, for a caller that may need no more.
    """
    size = min(first, _PAGE)
    low = b"[" + since.encode()
    high = b"+" if until is None else b"(" + until.encode()
    while True:
        span = (high, low, "BYLEX", "REV") if newest_first else (low, high, "BYLEX")
        members = store.server.call("ZRANGE", store.keys.example_order, *span, "LIMIT", 0, size)
        if not members:
            return
        size = _PAGE
        positions = {id_in(member): member.decode() for member in members}
        for head, _, records in read_records(store, list(positions)):
            for key, example in records.examples.items():
                # One that has changed since is met again at its new place.
                if example.label and order_member(key, example) == positions[key]:
                    yield key, example, head.state.names
        if newest_first:
            high = b"(" + members[-1]
        else:
            low = b"(" + members[-1]


def every_example(store: RedisStore) -> Iterator[Example]:
    """In no order, and with those that were taken out."""
    for page in store.pages(store.keys.examples, _PAGE):
        yield from (store.decode_example(store.known(), data) for data in page.values())


def _readable(store: Store, stored: Iterable[tuple[bytes, bytes | None]]) -> dict[str, Example]:
    head = store.known()
    examples = {}
    for key, data in stored:
        with suppress(Damaged):
            if data:
                examples[key.decode()] = store.decode_example(head, data)
    return examples


def readable_pages(
    store: Store, ids: Sequence[bytes] | None = None
) -> Iterator[dict[str, Example]]:
    """Of these examples, or of all. For a model that may be damaged, and is to be replaced."""
    if ids is None:
        for page in store.pages(store.keys.examples, _PAGE):
            yield _readable(store, page.items())
        return
    for start in range(0, len(ids), _PAGE):
        some = ids[start : start + _PAGE]
        yield _readable(store, zip(some, store.fields(store.keys.examples, some), strict=True))


def held_ids(store: Store, ids: Sequence[str]) -> set[str]:
    """Those that have an example, a forget, a kept prediction or a row of the backlog."""
    keys = store.keys
    found = (store.fields(key, ids) for key in (keys.examples, keys.answers, keys.backlog))
    return {key for key, *records in zip(ids, *found, strict=True) if any(records)}


def has_backlog_rows(store: Store) -> bool:
    """Waiting or labelled."""
    return any(store.pages(store.keys.backlog, 1))


def index_matches(store: RedisStore) -> bool:
    """Whether the order of the examples has as many as the head says. Call it in `retrying`."""
    head = store.current()
    keys = store.keys
    sizes = [("ZCARD", keys.example_order), ("ZCARD", keys.forgotten_order)]
    *found, stamp = store.server.pipeline([*sizes, ("HGET", keys.head, "stamp")])
    if (stamp or b"").decode() != head.stamp:
        raise Conflict
    return found == [head.state.examples, head.state.forgotten]
