"""A model built beside the live one, to take its place in one commit."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bayestream.errors import BayestreamError
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.copies.local import LocalCopy
from bayestream.store.packing import in_pieces
from bayestream.store.records import backlog_member, order_members
from bayestream.store.redis.lease import Lease
from bayestream.store.redis.store import RedisStore
from bayestream.store.writes import Command, Write, add_members, set_fields, unlink


def _staged(lease: Lease) -> RedisStore:
    return RedisStore(lease.store.server, lease.store.name, staged_under=lease.holder)


def discard_staged(lease: Lease) -> None:
    """Staged keys have no expiry, which Redis may take as leave to evict them."""
    staged = _staged(lease)
    if keys := staged.server.keys_matching(staged.keys.prefix + "*"):
        staged.run_commit({}, unlink(keys))


@contextmanager
def staging(lease: Lease) -> Iterator[RedisStore]:
    discard_staged(lease)  # What a killed process left.
    try:
        yield _staged(lease)
    finally:
        with suppress(BayestreamError):
            discard_staged(lease)


def upload(copy: LocalCopy, staged: RedisStore) -> None:
    """All but the waiting predictions and the erases, which join those of the live model."""
    keys = staged.keys
    for key in copy.hashes.keys() - {copy.keys.answers, copy.keys.erased}:
        target = keys.prefix + key.removeprefix(copy.keys.prefix)
        for piece in in_pieces(copy.pairs(key)):
            writes = [set_fields(target, list(piece), list(piece.values()))]
            if target == keys.examples:
                examples = {k.decode(): codec.decode_example(v) for k, v in piece.items()}
                for order, is_live in ((keys.example_order, True), (keys.forgotten_order, False)):
                    writes.append(add_members(order, order_members(examples, is_live)))
            elif target == keys.backlog:
                rows = ((k.decode(), codec.decode_backlog_row(v)) for k, v in piece.items())
                writes.append(add_members(keys.backlog_order, [backlog_member(*r) for r in rows]))
            staged.run_commit({}, writes)


def swap_in(live: RedisStore, staged: RedisStore, change: Change, is_import: bool = False) -> None:
    """Make a change to the live model, which has the lock, into the swap."""

    def parts(store: RedisStore) -> list[str]:
        keys = store.keys
        if is_import:
            return [*store.parts(), *keys.of_seeds, *keys.of_backlog, keys.answer_labels]
        return store.parts()

    head = staged.current()
    change.settings = head.settings
    change.state = codec.copy_state(head.state)
    change.starts_epoch = change.frees_memory = True
    # Naming the labels' hashes too means that one which has gone missing fails the commit.
    words = [staged.keys.words(name) for name, each in head.state.labels().items() if each.words]
    others = [key for key in parts(staged) if key not in words]
    present = staged.server.pipeline([("EXISTS", key) for key in others])
    needed = {staged.keys.cells: head.state.runs, staged.keys.examples: head.state.examples}
    change.writes += unlink([*parts(live), live.keys.head])
    moved = [key for key, exists in zip(others, present, strict=True) if exists or needed.get(key)]
    for key in words + moved:
        target = live.keys.prefix + key.removeprefix(staged.keys.prefix)
        change.writes.append(Write(Command.RENAME, key, [target]))
