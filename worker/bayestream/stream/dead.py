"""Dead letters: refused entries, whole, with a few fields of ours added."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain

import orjson

from bayestream.errors import InvalidInput
from bayestream.results import DeadLetter, ReplayReport
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import entries_of
from bayestream.stream.inbox import Entry
from bayestream.stream.messages import Fields, Schema, SharedStream, pairs

_OURS = (b"reason", b"entry", b"truncated", b"foreign")
_DISPLACED = {name: b"original." + name for name in _OURS}
_RESTORED = {displaced: name for name, displaced in _DISPLACED.items()}


def letter_fields(entry: Entry, reason: str, shared: SharedStream | None) -> Fields:
    fields = [(_DISPLACED.get(name, name), value) for name, value in pairs(entry.fields)]
    fields += [(b"reason", reason.encode()), (b"entry", entry.id.encode())]
    if entry.whole_size:
        fields.append((b"truncated", b"%d" % entry.whole_size))
    if shared:
        fields.append((b"foreign", orjson.dumps(shared)))
    return list(chain.from_iterable(fields))


@dataclass(frozen=True)
class Letter:
    id: str
    reason: str
    entry: str
    truncated: bool
    fields: Fields  # as they were sent
    shared: SharedStream | None

    @classmethod
    def read(cls, letter_id: str, fields: Fields) -> "Letter":
        reason, entry, truncated, shared = (dict(pairs(fields)).get(name, b"") for name in _OURS)
        sent = [(_RESTORED.get(n, n), value) for n, value in pairs(fields) if n not in _OURS]
        source = SharedStream(**orjson.loads(shared)) if shared else None
        original = list(chain.from_iterable(sent))
        return cls(letter_id, reason.decode(), entry.decode(), bool(truncated), original, source)

    def as_dict(self) -> DeadLetter:
        shown = [each.decode(errors="backslashreplace") for each in self.fields]
        return {
            "id": self.id,
            "reason": self.reason,
            "entry": self.entry,
            "truncated": self.truncated,
            "fields": dict(zip(shown[::2], shown[1::2], strict=True)),
            "foreign": asdict(self.shared) if self.shared else None,
        }


def letters(store: RedisStore) -> Iterator[Letter]:
    return (Letter.read(*entry) for entry in entries_of(store, "dead"))


def _replay(store: RedisStore, letter: Letter, schema: Schema) -> bool:
    """False if it cannot be, or has been."""
    shared = letter.shared
    if letter.truncated or not (shared.select(letter.fields, schema) if shared else letter.fields):
        return False
    keys = (store.keys.dead, shared.key if shared else store.keys.input)
    return bool(store.server.run("replay", keys, {"letter": letter.id}, *letter.fields))


def replay(store: RedisStore, ids: set[str]) -> ReplayReport:
    """Send these letters, or all, to the stream that each came from, as new entries."""
    if ids and (missing := ids - {letter.id for letter in letters(store)}):
        names = ", ".join(sorted(missing))
        raise InvalidInput(f"no dead letter has the id {names}: see `dead list`")
    schema = Schema.of(store.current().settings)
    sent = [_replay(store, each, schema) for each in letters(store) if not ids or each.id in ids]
    return {"replayed": sum(sent), "left": len(sent) - sum(sent)}
