"""Dead letters: refused entries, with a few fields of ours added."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import msgspec
import orjson

from bayestream.errors import InvalidInput
from bayestream.results import DeadLetter, ReplayReport
from bayestream.store.packing import pack
from bayestream.store.redis import streams
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.streams import entries_of
from bayestream.stream.entries import MAX_ENTRY_FIELDS, Fields, SharedStream, envelope, pairs, parse
from bayestream.stream.messages import Schema
from bayestream.text.limits import MAX_NAME_BYTES

REPLAYED = b"bayestream.letter"  # the last field of a letter that is on `in` again

_ENTRY_ID = r"[1-9][0-9]{0,18}-[0-9]{1,19}"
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

    def without_text(self, has_sets: bool, has_text: bool = True) -> "Letter":
        """For a model that keeps none. One that had no text can still be replayed."""
        message, kept = envelope(self.fields, self.shared), list[bytes]()
        for name in _NOT_TEXT:
            value = message.get(name)
            if isinstance(value, str | int | float) and len(str(value)) <= MAX_NAME_BYTES:
                kept += (name.encode(), str(value).encode())
        if has_sets:
            flat = [value for name, value in pairs(self.fields) if name == b"labels"]
            given = message.get("labels", message.get("label"))
            for value in flat or [orjson.dumps(given)] * isinstance(given, list):
                kept += (b"labels", value)
        is_cut = has_text and sorted(pairs(kept)) != sorted(pairs(self.fields))
        size = self.whole_size or sum(map(len, self.fields)) * is_cut
        return Letter(self.reason, self.entry, kept, None, size)

    def mended(self, changes: Mapping[str, str]) -> "Letter":
        """An empty value removes a field. One that the entry lacks goes inside its `data`."""
        if not changes:
            return self
        try:
            new = {name.encode(): value.encode() for name, value in changes.items()}
        except UnicodeEncodeError:
            raise InvalidInput("the changes are not valid UTF-8") from None
        own = dict(pairs(self.fields))
        with suppress(KeyError, ValueError, msgspec.MsgspecError, RecursionError):
            if inner := {
                k: v for k, v in changes.items() if k.encode() not in own and not self.shared
            }:
                data = msgspec.json.decode(
                    new.get(b"data") or own[b"data"], type=dict[str, msgspec.Raw]
                )
                merged = {name: value for name, value in (data | inner).items() if value != ""}
                new = {k: v for k, v in new.items() if k in own} | {
                    b"data": msgspec.json.encode(merged)
                }
        kept = [pair for pair in pairs(self.fields) if pair[0] not in new]
        fields = list(chain.from_iterable(kept + [pair for pair in new.items() if pair[1]]))
        if len(fields) > 2 * MAX_ENTRY_FIELDS:
            raise InvalidInput(f"an entry has at most {MAX_ENTRY_FIELDS:,} fields")
        is_whole = bool(changes.get("text") or changes.get("data"))
        return replace(self, fields=fields, whole_size=0 if is_whole else self.whole_size)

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


def _check_letter_id(letter_id: object, name: str) -> None:
    if not (isinstance(letter_id, str) and re.fullmatch(_ENTRY_ID, letter_id)):
        raise InvalidInput(f"{name} takes the id of a dead letter")


def letters(
    store: RedisStore, after: str | None = None, newest_first: bool = False
) -> Iterator[tuple[str, Letter]]:
    if after is not None:
        _check_letter_id(after, "after")
    found = entries_of(store, store.keys.dead, after, newest_first)
    return ((key, Letter.read(fields)) for key, fields in found)


def _chosen(store: RedisStore, ids: Collection[str]) -> Iterator[tuple[str, Letter]]:
    """With no ids, all."""
    if ids and (missing := set(ids) - {key for key, _ in letters(store)}):
        names = ", ".join(sorted(missing))
        raise InvalidInput(f"no dead letter has the id {names}: see `dead list`")
    return (each for each in letters(store) if not ids or each[0] in ids)


def _move(store: RedisStore, letter_id: str, stream: str, fields: Fields) -> bool:
    """False if it has gone already."""
    keys = (store.keys.dead, stream)
    return bool(store.server.run("replay", keys, {"letter": letter_id}, pack(fields)))


def _check(letter_id: str, letter: Letter, schema: Schema) -> None:
    """Raises InvalidInput for a letter that could only come back."""
    if letter.whole_size or not letter.fields:
        raise InvalidInput(
            "it was not kept whole: give it a text, or have its producer send it again"
        )
    parse(letter_id, letter.fields, letter.shared, schema)


def replay(store: RedisStore, ids: Collection[str], changes: Mapping[str, str]) -> ReplayReport:
    """Put these letters, or all, on the model's own input, whichever stream they came from."""
    if changes and not ids:
        raise InvalidInput("name the letters that are to be changed")
    if not (
        isinstance(changes, Mapping) and all(isinstance(e, str) for p in changes.items() for e in p)
    ):
        raise InvalidInput("changes must map the names of fields to strings")
    schema, replayed, reasons = Schema.of(store.current()), 0, {}
    for letter_id, stored in _chosen(store, ids):
        try:
            _check(letter_id, letter := stored.mended(changes), schema)
        except InvalidInput as error:
            reasons[letter_id] = str(error)
            continue
        fields = [*letter.as_fields(), REPLAYED, letter_id.encode()]
        replayed += _move(store, letter_id, store.keys.input, fields)
    return {"replayed": replayed, "left": len(reasons), "reasons": reasons}


def _place(letter_id: str) -> list[int]:
    return [int(part) for part in letter_id.split("-")]


def discard(store: RedisStore, ids: Collection[str], until: str | None, dry_run: bool) -> int:
    chosen = [key for key, _ in _chosen(store, ids)]
    if until is not None:
        _check_letter_id(until, "until")
        chosen = [key for key in chosen if _place(key) <= _place(until)]
    return len(chosen) if dry_run else streams.delete(store, store.keys.dead, chosen)


def remove_texts(store: RedisStore) -> None:
    has_sets = store.current().settings.multi_label
    for letter_id, letter in letters(store):
        bare = letter.without_text(has_sets)
        if sorted(pairs(bare.fields)) != sorted(pairs(letter.fields)):
            _move(store, letter_id, store.keys.dead, bare.as_fields())
