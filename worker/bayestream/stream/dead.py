"""Dead letters: refused entries, with a few fields of ours added."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import msgspec
import orjson

from bayestream.errors import InvalidInput
from bayestream.results import DeadLetter, ReplayReport
from bayestream.store.packing import pack
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import entries_of
from bayestream.stream.entries import Fields, SharedStream, envelope, pairs
from bayestream.stream.messages import Schema
from bayestream.text.limits import MAX_NAME_BYTES

REPLAYED = b"bayestream.letter"  # the last field of a letter that is on `in` again

_OURS = (b"reason", b"entry", b"truncated", b"foreign")
_DISPLACED = {name: b"original." + name for name in _OURS}
_RESTORED = {displaced: name for name, displaced in _DISPLACED.items()}
_NOT_TEXT = ("id", "label", "op", "by", "at", "reply_to")


@dataclass(frozen=True)
class Letter:
    reason: str
    entry: str
    fields: Fields  # as they were sent
    shared: SharedStream | None = None
    whole_size: int = 0  # set if the fields are not all there

    @classmethod
    def read(cls, fields: Fields) -> "Letter":
        named = pairs(fields[:-2] if is_replayed(fields) else fields)
        reason, entry, size, shared = (dict(named).get(name, b"") for name in _OURS)
        sent = [(_RESTORED.get(name, name), value) for name, value in named if name not in _OURS]
        try:
            source = msgspec.json.decode(shared or b"null", type=SharedStream | None)
            if not re.fullmatch(rb"(\d{1,20}-\d{1,20})?", entry):
                raise ValueError
            original = list(chain.from_iterable(sent))
            return cls(reason.decode(), entry.decode(), original, source, int(size or 0))
        except (ValueError, msgspec.MsgspecError):  # Someone else wrote it.
            return cls("", "", fields)

    def as_fields(self) -> Fields:
        fields = [(_DISPLACED.get(name, name), value) for name, value in pairs(self.fields)]
        fields += [(b"reason", self.reason.encode()), (b"entry", self.entry.encode())]
        if self.whole_size:
            fields.append((b"truncated", b"%d" % self.whole_size))
        if self.shared:
            fields.append((b"foreign", orjson.dumps(self.shared.as_dict())))
        return list(chain.from_iterable(fields))

    def without_text(self, has_text: bool = True) -> "Letter":
        """For a model that keeps none. One that had no text can still be replayed."""
        message, kept = envelope(self.fields, self.shared), list[bytes]()
        for name in _NOT_TEXT:
            value = message.get(name)
            if isinstance(value, str | int | float) and len(str(value)) <= MAX_NAME_BYTES:
                kept += (name.encode(), str(value).encode())
        is_cut = has_text and sorted(pairs(kept)) != sorted(pairs(self.fields))
        size = self.whole_size or sum(map(len, self.fields)) * is_cut
        return Letter(self.reason, self.entry, kept, None, size)

    def as_dict(self, letter_id: str) -> DeadLetter:
        shown = [each.decode(errors="backslashreplace") for each in self.fields]
        return {
            "id": letter_id,
            "reason": self.reason,
            "entry": self.entry,
            "truncated": bool(self.whole_size),
            "fields": dict(zip(shown[::2], shown[1::2], strict=True)),
            "foreign": self.shared.as_dict() if self.shared else None,
        }


def is_replayed(fields: Fields) -> bool:
    return len(fields) > 2 and fields[-2] == REPLAYED


def letters(store: RedisStore) -> Iterator[tuple[str, Letter]]:
    return ((key, Letter.read(fields)) for key, fields in entries_of(store, store.keys.dead))


def _move(store: RedisStore, letter_id: str, stream: str, fields: Fields) -> bool:
    """False if it has gone already."""
    keys = (store.keys.dead, stream)
    return bool(store.server.run("replay", keys, {"letter": letter_id}, pack(fields)))


def _replay(store: RedisStore, letter_id: str, letter: Letter, schema: Schema) -> bool:
    """False if it cannot be, or has been."""
    if letter.whole_size or not letter.fields:
        return False
    try:
        if letter.shared:
            letter.shared.message(letter.fields, schema)
    except InvalidInput:
        return False
    fields = [*letter.as_fields(), REPLAYED, letter_id.encode()]
    return _move(store, letter_id, store.keys.input, fields)


def replay(store: RedisStore, ids: set[str]) -> ReplayReport:
    """Put these letters, or all, on the model's own input, whichever stream they came from."""
    if ids and (missing := ids - {key for key, _ in letters(store)}):
        names = ", ".join(sorted(missing))
        raise InvalidInput(f"no dead letter has the id {names}: see `dead list`")
    schema = Schema.of(store.current().settings)
    sent = [_replay(store, *each, schema) for each in letters(store) if not ids or each[0] in ids]
    return {"replayed": sum(sent), "left": len(sent) - sum(sent)}


def remove_texts(store: RedisStore) -> None:
    for letter_id, letter in letters(store):
        if sorted(pairs((bare := letter.without_text()).fields)) != sorted(pairs(letter.fields)):
            _move(store, letter_id, store.keys.dead, bare.as_fields())
