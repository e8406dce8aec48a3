"""A model in this process alone, in the same format as in Redis."""

import time
from collections import defaultdict
from collections.abc import MutableMapping, Sequence
from typing import Any

from bayestream.store.change import Change
from bayestream.store.keys import Keys
from bayestream.store.store import Hook, Store, Stored, Wanted
from bayestream.store.writes import Command, Delivery, Write


def _stored(value: bytes | str | int) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()


class MemoryStore(Store):
    """It keeps no answers, and has no streams."""

    def __init__(self, model: str = "memory") -> None:
        super().__init__(Keys(model))
        self.hashes: defaultdict[str, MutableMapping[bytes, bytes]] = defaultdict(dict)
        self._orders: defaultdict[str, dict[bytes, None]] = defaultdict(dict)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.name, self.hashes, self._orders

    def __setstate__(self, stored: tuple[Any, ...]) -> None:
        MemoryStore.__init__(self, stored[0])
        self.hashes, self._orders = stored[1:]

    def _read(self, wanted: Wanted, lock: bool) -> Stored:
        head = self.cache.head or self._follow(self._decode_head(self.hashes[self.keys.head]))
        examples = [data or b"" for data in self.fields(self.keys.examples, wanted.ids)]
        return Stored(
            head,
            self._decode_records(head, wanted.ids, examples),
            now=int(time.time() * 1000),
            has_erased=bool(self.hashes.get(self.keys.erased)),
            has_past_decisions=bool(self.hashes.get(self.keys.decisions)),
        )

    def _commit(self, change: Change, delivery: Delivery | None, meanwhile: Hook) -> None:
        for write in change.writes:
            self.apply(write)

    def _release_lock(self) -> None:
        """The lock that threads share is all that it needs."""

    def apply(self, write: Write) -> None:
        command, key = write.command, write.key
        values = list(map(_stored, write.values))
        if command is Command.SET_FIELDS:
            self.hashes[key].update(zip(values[::2], values[1::2], strict=True))
        elif command is Command.ADD_MEMBERS:
            self._orders[key].update(dict.fromkeys(values[1::2]))
        elif command in (Command.DELETE_FIELDS, Command.REMOVE_MEMBERS):
            held = self.hashes[key] if command is Command.DELETE_FIELDS else self._orders[key]
            for value in values:
                held.pop(value, None)
        elif command is Command.UNLINK:
            self.hashes[key].clear()
            self._orders[key].clear()

    def fields(self, key: str, names: Sequence[Any]) -> list[bytes | None]:
        return list(map(self.hashes[key].get, map(_stored, names)))

    def _members(self, key: str, positions: Sequence[int]) -> list[bytes]:
        ordered = sorted(self._orders[key])  # Quick, since they were added nearly in order.
        return [ordered[position] for position in positions if position < len(ordered)]

    def _page(self, key: str, cursor: int, size: int) -> tuple[int, dict[bytes, bytes]]:
        return 0, dict(self.hashes[key])
