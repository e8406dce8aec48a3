"""Dead letters: refused entries, whole, with a few fields of ours added."""

from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from bayestream.store.store import Store
from bayestream.stream.inbox import Entry
from bayestream.stream.messages import Foreign, by_name, flatten

_OURS = (b"reason", b"entry", b"truncated", b"foreign")
_DISPLACED = b"original."
_PAGE = 20


def letter_fields(entry: Entry, reason: str, foreign: Foreign | None) -> list[bytes]:
    fields = {
        _DISPLACED + name if name in _OURS else name: value
        for name, value in by_name(entry.fields).items()
    }
    fields |= {b"reason": reason.encode(), b"entry": entry.id.encode()}
    if entry.whole_size:
        fields[b"truncated"] = b"%d" % entry.whole_size
    if foreign:
        fields[b"foreign"] = orjson.dumps(foreign)
    return flatten(fields)


@dataclass
class Letter:
    id: str
    reason: str
    entry: str
    truncated: bool
    fields: dict[bytes, bytes]  # as they were sent
    foreign: Foreign | None

    @classmethod
    def read(cls, letter_id: bytes, fields: dict[bytes, bytes]) -> "Letter":
        reason, entry, truncated, foreign = (fields.pop(name, b"") for name in _OURS)
        for name in _OURS:
            if _DISPLACED + name in fields:
                fields[name] = fields.pop(_DISPLACED + name)
        source = Foreign(**orjson.loads(foreign)) if foreign else None
        return cls(
            letter_id.decode(), reason.decode(), entry.decode(), bool(truncated), fields, source
        )


def letters(store: Store) -> Iterator[Letter]:
    """Oldest first, up to the newest at the time of the call, so that a replay ends."""
    call, key = store.server.call, store.keys.dead
    start = b"-"
    for newest, _ in call("XREVRANGE", key, "+", "-", "COUNT", 1):
        while page := call("XRANGE", key, start, newest, "COUNT", _PAGE):
            yield from (Letter.read(*letter) for letter in page)
            start = b"(" + page[-1][0]


def replay(store: Store, letter: Letter) -> bool:
    """Send a letter to `in` again, as a new entry. False if it cannot be, or has been."""
    fields = letter.foreign.select(letter.fields) if letter.foreign else letter.fields
    if letter.truncated or not fields:
        return False
    values = flatten(fields)
    keys = (store.keys.dead, store.keys.input)
    return bool(store.server.run("replay", keys, {"letter": letter.id}, *values))
