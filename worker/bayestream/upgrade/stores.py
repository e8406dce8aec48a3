"""Stores that open a model of any format. Reading changes nothing; the first write converts it."""

import logging
from collections.abc import Callable, Mapping

from bayestream.arrays import FeatureKeys
from bayestream.errors import Damaged
from bayestream.model.counts.cells import NO_CELLS, Cells, Found
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.head import FORMAT, Head
from bayestream.store.in_memory import MemoryStore
from bayestream.store.records import Example, KeptPrediction
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import (
    HEAD_ONLY,
    PATIENCE,
    Conflict,
    Hook,
    Result,
    Store,
    Stored,
    Wanted,
)
from bayestream.store.writes import Delivery
from bayestream.upgrade import format_1, heads
from bayestream.upgrade.conversion import convert
from bayestream.upgrade.heads import EarlierHead

log = logging.getLogger("bayestream")


class _Translating(Store):
    """Gives what is stored in an earlier format as if it were in today's."""

    _rows: tuple[str, Cells] = ("", NO_CELLS)  # with the stamp that they are of

    def _decode_head(self, fields: Mapping[bytes, bytes]) -> Head:
        return heads.decode(self, fields)

    def decode_example(self, head: Head, data: bytes) -> Example:
        if isinstance(head, EarlierHead) and format_1.is_example(data):
            try:
                return format_1.example(data, head.numbers)
            except codec.MALFORMED:
                raise Damaged("a kept example cannot be read") from None
        return codec.decode_example(data)

    def decode_answer(self, head: Head, data: bytes) -> KeptPrediction:
        """Format 1 kept predictions with no look at the head, even before there was one."""
        if format_1.is_answer(data):
            numbers = head.numbers if isinstance(head, EarlierHead) else head.state.names.numbers()
            try:
                return format_1.answer(data, numbers)
            except codec.MALFORMED:
                raise Damaged("a kept prediction cannot be read") from None
        return super().decode_answer(head, data)

    def find(self, head: Head, keys: FeatureKeys) -> Found:
        found = super().find(head, keys)
        if not isinstance(head, EarlierHead):
            return found
        stamp, cells = self._rows
        if stamp != head.stamp:
            pages = self.pages(format_1.rows_key(self.keys))
            rows = {name: row for page in pages for name, row in page.items()}
            if self.current().stamp != head.stamp:
                raise Conflict
            cells = (
                format_1.cells_of(rows, head.settings, head.state.word_rules) if rows else NO_CELLS
            )
            self._rows = head.stamp, cells
        return Found.join([found, cells.find(keys)])


class _TranslatingRedis(_Translating, RedisStore):
    pass


class _Unconverted(Exception):
    """A step wanted to write. It runs again once the model is converted."""


class UpgradingStore(_TranslatingRedis):
    """How the product opens a model in Redis.

    The format cannot be settled when it is opened: that asks nothing of Redis, and a worker of an
    earlier version may yet make the model, or keep predictions in it.
    """

    def lock(self, wanted: Wanted = HEAD_ONLY) -> Stored:
        stored = super().lock(wanted)
        if stored.head.awaits_upgrade:
            raise _Unconverted
        return stored

    def commit(
        self, change: Change, delivery: Delivery | None = None, meanwhile: Hook = None
    ) -> None:
        if change.parent.awaits_upgrade:
            raise _Unconverted
        super().commit(change, delivery, meanwhile)

    def retrying(self, step: Callable[[], Result], patience: float = PATIENCE) -> Result:
        try:
            return super().retrying(step, patience)
        except _Unconverted:
            if self.holds_lock:
                raise
        log.info("converting model %s to storage format %d", self.name, FORMAT)
        convert(_TranslatingRedis(self.server, self.name))
        self._rows = ("", NO_CELLS)
        return self.retrying(step, patience)

    @property
    def count_hashes(self) -> list[str]:
        return [*super().count_hashes, format_1.rows_key(self.keys)]

    def parts(self) -> list[str]:
        return [*super().parts(), format_1.log_key(self.keys)]


class _TranslatingView(_Translating, MemoryStore):
    def __init__(self, store: MemoryStore) -> None:
        super().__init__(store.name)
        self.hashes = store.hashes
        self._page = store._page  # type: ignore[method-assign]


def upgrade_in_memory(store: MemoryStore) -> None:
    """Before anything else reads it."""
    view = _TranslatingView(store)
    convert(view)
    # Predictions that format 1 kept before the model existed have had no conversion.
    key = store.keys.answers
    for page in store.pages(key):
        for name, data in page.items():
            if format_1.is_answer(data):
                store.hashes[key][name] = codec.encode(view.decode_answer(view.known(), data))
