"""A model's streams, for those who do not consume them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from bayestream.connection.failures import Forbidden, OutOfMemory, WritesRefused
from bayestream.model.passed_over import Why
from bayestream.store.packing import unpack
from bayestream.store.redis import losses
from bayestream.store.redis.store import RedisStore

_PAGE_BYTES = 2**20
_ENTRIES_PER_STEP = 500


def kinds(store: RedisStore) -> dict[str, str]:
    """Each of the model's streams, with what it is: `in`, `out` or `dead`."""
    keys = store.keys
    callers = store.server.keys_matching(keys.replies("*"), "stream")
    answers = dict.fromkeys([keys.output, *callers, keys.taught], "out")
    return {keys.input: "in", **answers, keys.dead: "dead"}


def any_exists(store: RedisStore) -> bool:
    return bool(store.server.call("EXISTS", *kinds(store)))


def entries_of(
    store: RedisStore, stream: str, after: str | None = None, newest_first: bool = False
) -> Iterator[tuple[str, list[bytes]]]:
    """It takes none that come after the call, so that it ends."""
    plan: dict[str, Any] = {"backwards": newest_first, "bytes": _PAGE_BYTES}
    plan |= {"after": after} if after else {}
    while True:
        last, packed = store.server.run("range", [stream], plan)
        page = [(entry.decode(), fields) for entry, fields in unpack(packed)]
        if not page:
            return
        yield from page
        plan |= {"after": page[-1][0], "last": last.decode()}


def _in_steps(entries: Sequence[str]) -> Iterator[Sequence[str]]:
    return (entries[n : n + _ENTRIES_PER_STEP] for n in range(0, len(entries), _ENTRIES_PER_STEP))


def discard(store: RedisStore, stream: str, entries: Sequence[str]) -> list[str]:
    """Returns those that were left, since another group still needs them."""
    plan, is_input = {"group": store.keys.group}, stream == store.keys.input
    if is_input and entries:
        losses.count(store, stream)
        losses.excuse(store, len(entries))
    steps = (store.server.run("discard", [stream], plan, *step) for step in _in_steps(entries))
    left = [entry.decode() for step in steps for entry in step]
    if is_input and left:
        losses.excuse(store, -len(left))
    return left


def delete(store: RedisStore, stream: str, entries: Sequence[str]) -> int:
    return sum(store.server.call("XDEL", stream, *step) for step in _in_steps(entries))


def stop_awaiting(store: RedisStore, ids: Sequence[str]) -> None:
    """For ids whose dead letters are gone."""
    store.delete_fields(store.keys.early_labels, ids)


def _count(store: RedisStore, counts: Mapping[str, int]) -> None:
    """An answer is worth more than its count, so a server that takes no write is no error."""
    with suppress(Forbidden, OutOfMemory, WritesRefused):
        store.server.pipeline(
            [("HINCRBY", store.keys.stats, name, count) for name, count in counts.items() if count]
        )


def count_direct(store: RedisStore, predicted: int, declined: int) -> None:
    _count(store, {"direct_predicted": predicted, "direct_declined": declined})


def passed_over_field(why: Why) -> str:
    return f"passed_over_{why}"


def count_passed_over(store: RedisStore, reasons: Iterable[Why | None]) -> None:
    """Of direct calls. A worker counts in its commit."""
    if counts := Counter(map(passed_over_field, filter(None, reasons))):
        _count(store, counts)
