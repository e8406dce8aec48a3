"""The record of learned examples and of answered texts, as one transaction sees and changes it."""

from dataclasses import dataclass
from hashlib import blake2b

import orjson

from bayestream.model.kind import Lesson
from bayestream.store.keys import Keys
from bayestream.store.packing import compact_json
from bayestream.store.transaction import Transaction, interleave


def digest_of(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


@dataclass(slots=True)
class Example(Lesson):
    """With no label, the trace of a forgotten example, which outranks earlier entries."""

    position: str = ""  # rank of the last real change, which orders the window
    rank: str = ""  # of the last request about it, retries included
    text_rank: str = ""  # of the last request that gave its text
    digest: str = ""  # in place of a text that may not be kept

    def has_text(self, text: str) -> bool:
        return digest_of(text) == self.digest if self.digest else text == self.text

    def pack(self) -> bytes:
        record = [self.label, "" if self.digest else self.text, self.position, self.misses]
        if self.digest or not self.position == self.rank == self.text_rank:
            record += [self.rank, self.text_rank, self.digest]
        return compact_json(record)

    @classmethod
    def unpack(cls, data: bytes) -> "Example":
        label, text, position, misses, *rest = orjson.loads(data)
        return cls(text, label, misses, position, *(rest or (position, position)))


@dataclass(slots=True)
class KeptAnswer:
    text: str
    rank: str
    given: str | None = None  # empty if declined, None if the model was not ready
    best: str | None = None
    confidence: float | None = None

    def pack(self) -> bytes:
        return compact_json([self.text, self.rank, self.given, self.best, self.confidence])

    @classmethod
    def unpack(cls, data: bytes) -> "KeptAnswer":
        return cls(*orjson.loads(data))


def order_member(example_id: str, example: Example) -> str:
    return f"{example.position} {example_id}"


def id_in(member: bytes) -> str:
    return member.decode().partition(" ")[2]


class Examples:
    """Ids that were not read must not be asked for: they would look absent."""

    def __init__(self, stored: dict[str, bytes]) -> None:
        self._stored = stored
        self._before = {key: Example.unpack(data) for key, data in stored.items()}
        self.changed: dict[str, Example | None] = {}

    def get(self, example_id: str) -> Example | None:
        if example_id in self.changed:
            return self.changed[example_id]
        return self._before.get(example_id)

    def save(self, transaction: Transaction, keys: Keys) -> None:
        """Call once the schedule has run, since that fills in the misses."""
        if not self.changed:
            return
        transaction.changes_model = True
        state = transaction.state
        records = [example.pack() if example else b"" for example in self.changed.values()]
        transaction.store_fields(keys.examples, list(self.changed), records)
        replaced = {key: old for key, old in self._before.items() if key in self.changed}
        state.example_bytes += sum(map(len, records))
        state.example_bytes -= sum(len(self._stored[key]) for key in replaced)

        def reorder(order: str, live: bool) -> int:
            old, new = (
                [
                    order_member(key, example)
                    for key, example in examples.items()
                    if example and bool(example.label) is live
                ]
                for examples in (replaced, self.changed)
            )
            transaction.write("ZREM", order, *old)
            transaction.write("ZADD", order, *interleave([b"0"] * len(new), new))
            return len(new) - len(old)

        state.examples += reorder(keys.example_order, True)
        state.forgotten += reorder(keys.forgotten_order, False)
