"""A dead letter: a refused entry, with a few fields of ours added."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain

import msgspec
import orjson

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.results import DeadLetter
from bayestream.stream.entries import MAX_ENTRY_FIELDS, Fields, SharedStream, envelope, pairs
from bayestream.text.limits import MAX_NAME_BYTES

_REPLAYED = b"bayestream.letter"  # the last field of a letter that is on `in` again
_PAGE_REASON = b"bayestream.page_reason"  # only where the page words the reason differently
_OURS = (b"reason", b"entry", b"truncated", b"foreign", _PAGE_REASON)
_DISPLACED = {name: b"original." + name for name in _OURS}
_RESTORED = {displaced: name for name, displaced in _DISPLACED.items()}
_NOT_TEXT = ("id", "label", "op", "by", "at", "reply_to")


def is_replayed(fields: Fields) -> bool:
    return len(fields) > 2 and fields[-2] == _REPLAYED


@dataclass(frozen=True, kw_only=True)
class Letter:
    fields: Fields  # as they were sent
    reason: str = ""
    page_reason: str = ""
    entry: str = ""
    shared: SharedStream | None = None
    whole_size: int = 0  # set if the fields are not all there

    @classmethod
    def read(cls, fields: Fields) -> "Letter":
        """An entry that someone else wrote is taken as it is, with no reason."""
        named = pairs(fields[:-2] if is_replayed(fields) else fields)
        ours = {name: value for name, value in named if name in _OURS}
        sent = [(_RESTORED.get(name, name), value) for name, value in named if name not in _OURS]
        entry = ours.get(b"entry", b"")
        if entry and not re.fullmatch(rb"\d{1,20}-\d{1,20}", entry):
            return cls(fields=fields)
        foreign = ours.get(b"foreign") or b"null"
        try:
            return cls(
                fields=list(chain.from_iterable(sent)),
                reason=ours.get(b"reason", b"").decode(),
                page_reason=ours.get(_PAGE_REASON, b"").decode(),
                entry=entry.decode(),
                shared=msgspec.json.decode(foreign, type=SharedStream | None),
                whole_size=int(ours.get(b"truncated") or 0),
            )
        except (ValueError, msgspec.MsgspecError):
            return cls(fields=fields)

    def as_fields(self) -> Fields:
        fields = [(_DISPLACED.get(name, name), value) for name, value in pairs(self.fields)]
        fields += [(b"reason", self.reason.encode()), (b"entry", self.entry.encode())]
        if self.whole_size:
            fields.append((b"truncated", b"%d" % self.whole_size))
        if self.shared:
            fields.append((b"foreign", orjson.dumps(self.shared.as_dict())))
        if self.page_reason and self.page_reason != self.reason:
            fields.append((_PAGE_REASON, self.page_reason.encode()))
        return list(chain.from_iterable(fields))

    def as_replayed(self, letter_id: str) -> Fields:
        """Nothing reads the page's reason on `in`, where it would count towards the bounds."""
        return [*replace(self, page_reason="").as_fields(), _REPLAYED, letter_id.encode()]

    def as_dict(self, letter_id: str) -> DeadLetter:
        shown = [each.decode(errors="backslashreplace") for each in self.fields]
        return {
            "id": letter_id,
            "reason": self.reason,
            "page_reason": self.page_reason or self.reason,
            "entry": self.entry,
            "truncated": bool(self.whole_size),
            "fields": dict(zip(shown[::2], shown[1::2], strict=True)),
            "foreign": self.shared.as_dict() if self.shared else None,
        }

    def has_just(self, fields: Fields) -> bool:
        """In any order."""
        return sorted(pairs(fields)) == sorted(pairs(self.fields))

    def without_text(self, has_sets: bool, has_text: bool = True) -> "Letter":
        """For a model that keeps none. One that had no text can still be replayed."""
        message = envelope(self.fields, self.shared)
        kept: Fields = []
        for name in _NOT_TEXT:
            value = message.get(name)
            if isinstance(value, str | int | float) and len(str(value)) <= MAX_NAME_BYTES:
                kept += (name.encode(), str(value).encode())
        if has_sets:
            labels = [value for name, value in pairs(self.fields) if name == b"labels"]
            given = message.get("labels", message.get("label"))
            if not labels and isinstance(given, list):
                labels = [orjson.dumps(given)]
            for value in labels:
                kept += (b"labels", value)
        whole_size = self.whole_size
        if not whole_size and has_text and not self.has_just(kept):
            whole_size = sum(map(len, self.fields))
        return replace(self, fields=kept, shared=None, whole_size=whole_size)

    def mended(self, changes: Mapping[str, str]) -> "Letter":
        """An empty value removes a field. One that the entry lacks goes inside its `data`."""
        if not changes:
            return self
        try:
            changed = {name.encode(): value.encode() for name, value in changes.items()}
        except UnicodeEncodeError:
            raise InvalidInput(problem("invalid_unicode.changes")) from None
        changed = self._with_additions_in_data(changed)
        named = [(name, value) for name, value in pairs(self.fields) if name not in changed]
        named += [(name, value) for name, value in changed.items() if value]
        if len(named) > MAX_ENTRY_FIELDS:
            raise InvalidInput(
                problem("message_too_large.mended_entry", most_fields=MAX_ENTRY_FIELDS)
            )
        is_whole = bool(changes.get("text") or changes.get("data"))
        whole_size = 0 if is_whole else self.whole_size
        return replace(self, fields=list(chain.from_iterable(named)), whole_size=whole_size)

    def _with_additions_in_data(self, changed: dict[bytes, bytes]) -> dict[bytes, bytes]:
        own = dict(pairs(self.fields))
        added = {name.decode(): new.decode() for name, new in changed.items() if name not in own}
        data = changed.get(b"data") or own.get(b"data")
        if self.shared or not added or not data:
            return changed
        try:
            inside = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        except (ValueError, msgspec.MsgspecError, RecursionError):
            return changed
        merged = {name: value for name, value in (inside | added).items() if value != ""}
        beside = {name: new for name, new in changed.items() if name in own}
        return beside | {b"data": msgspec.json.encode(merged)}
