"""Converting a stored model in place. Each step is one commit, and any writer can go on from it.

The first step writes today's head, which earlier versions refuse, and marks it as unconverted.
The next ones rewrite what is of format 1, and recover what seeded rows said. The last takes the
mark away.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bayestream.errors import Damaged
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.store.writes import Command, Write, set_fields, unlink
from bayestream.upgrade import format_1, format_2
from bayestream.upgrade.heads import UNCONVERTED, EarlierHead
from bayestream.upgrade.seeding import adoption

_ROWS_PER_STEP = 20_000
_RECORDS_PER_STEP = 1000


def _step(store: Store, edit: Callable[[Store, Change], None]) -> bool:
    """False if there was nothing to write, as when another process has finished the job."""

    def run() -> bool:
        head = store.lock().head
        if not isinstance(head, EarlierHead):
            return False
        change = Change.to(head)
        edit(store, change)
        if all(write.is_empty for write in change.writes):
            return False
        change.frees_memory = True
        store.commit(change)
        return True

    return store.retrying(run)


def _start(store: Store, change: Change) -> None:
    assert isinstance(change.parent, EarlierHead)
    change.starts_epoch = True  # A worker of format 2 that only predicts checks the epoch.
    checkpoints = list(filter(format_2.is_checkpoint, change.state.blobs))
    for name, data in store.cache.blobs(change.parent.state, checkpoints).items():
        change.blobs[name] = format_2.checkpoint(data, change.settings)
    change.writes += (
        *unlink([format_1.log_key(store.keys)]),
        Write(Command.DELETE_FIELDS, store.keys.head, ["log_bytes"]),
        set_fields(store.keys.head, [UNCONVERTED], [codec.encode(change.parent.numbers)]),
    )


def _move_rows(store: Store, change: Change) -> None:
    """Rows go as their cells come, so none counts twice."""
    key = format_1.rows_key(store.keys)
    if rows := next(store.pages(key, _ROWS_PER_STEP), None):
        change.cells = format_1.cells_of(rows, change.settings, change.state.word_rules)
        change.writes.append(Write(Command.DELETE_FIELDS, key, list(rows)))


def _rewrite(
    store: Store, change: Change, key: str, ids: list[bytes], convert: Callable[[bytes], bytes]
) -> int:
    """Returns how many bytes they grew by. A damaged record stays, for the check to report."""
    converted = {}
    growth = 0
    for name, data in zip(ids, store.fields(key, ids), strict=True):
        with suppress(Damaged):
            if data and (new := convert(data)) != data:
                converted[name] = new
                growth += len(new) - len(data)
    change.writes.append(set_fields(key, list(converted), list(converted.values())))
    return growth


def _rewrite_examples(ids: list[bytes], store: Store, change: Change) -> None:
    def convert(data: bytes) -> bytes:
        return codec.encode_example(store.decode_example(change.parent, data))

    change.state.example_bytes += _rewrite(store, change, store.keys.examples, ids, convert)


def _rewrite_answers(ids: list[bytes], store: Store, change: Change) -> None:
    def convert(data: bytes) -> bytes:
        return codec.encode(store.decode_answer(change.parent, data))

    if growth := _rewrite(store, change, store.keys.answers, ids, convert):
        increase = ["answer_bytes", growth]
        change.writes.append(Write(Command.INCREASE_FIELD, store.keys.stats, increase))


def _rewrite_records(store: Store) -> bool:
    """One pass over them all. False if it found none to rewrite."""
    has_written = False
    for key, is_earlier, rewrite in (
        (store.keys.examples, format_1.is_example, _rewrite_examples),
        (store.keys.answers, format_1.is_answer, _rewrite_answers),
    ):
        for page in store.pages(key, _RECORDS_PER_STEP):
            if ids := [name for name, data in page.items() if is_earlier(data)]:
                has_written |= _step(store, partial(rewrite, ids))
    return has_written


def _finish(store: Store, change: Change) -> None:
    was = change.parent
    change.parent = Head(was.settings, was.state, version=was.version, stamp=was.stamp)
    change.writes.append(Write(Command.DELETE_FIELDS, store.keys.head, [UNCONVERTED]))


def convert(store: Store) -> None:
    """The store must be one that reads every format."""
    if not _step(store, _start):
        return
    while _step(store, _move_rows):
        pass
    while _rewrite_records(store):
        pass
    for edit in adoption(store):
        _step(store, edit)
    _step(store, _finish)
