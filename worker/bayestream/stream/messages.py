"""Stream entries to requests. docs/messages.md is the contract."""

import json
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson

from bayestream.errors import InvalidInput
from bayestream.model.limits import MAX_META_BYTES, check_id, check_label, check_text
from bayestream.store.ranks import entry_rank
from bayestream.store.requests import FORGET, LABEL, LEARN, PREDICT, Request

MAX_ENTRY_BYTES = 8 * 2**20  # Room for a text at its limit with every character escaped.
MAX_ENTRY_FIELDS = 1000

Fields = list[bytes]  # name, value, name, value
_KNOWN = {name.encode(): name for name in ("text", "label", "id", "op", "meta")}
_ABSENT = (None, "")


@dataclass(frozen=True)
class Foreign:
    """A stream that its producer writes for other readers too, and the fields to take from it."""

    key: str
    text: str = "text"
    label: str = "label"
    id: str | None = None

    def names(self) -> dict[str, str]:
        return {"text": self.text, "label": self.label} | ({"id": self.id} if self.id else {})

    def select(self, fields: dict[bytes, bytes]) -> dict[bytes, bytes]:
        """The named fields under our names; nothing if they make no message."""
        wanted = {ours.encode(): theirs.encode() for ours, theirs in self.names().items()}
        found = {ours: fields[theirs] for ours, theirs in wanted.items() if theirs in fields}
        return found if b"text" in found or found.keys() == {b"id", b"label"} else {}


def by_name(fields: Fields) -> dict[bytes, bytes]:
    return dict(zip(fields[::2], fields[1::2], strict=True))


def flatten(fields: dict[bytes, bytes]) -> Fields:
    return list(chain.from_iterable(fields.items()))


def _message_in(fields: Fields) -> dict[str, Any]:
    message, data = {}, None
    items = iter(fields)
    for field in items:
        value = next(items)
        if name := _KNOWN.get(field):
            try:
                message[name] = value.decode()
            except UnicodeDecodeError:
                raise InvalidInput(f"{name} is not valid UTF-8") from None
        elif field == b"data":
            data = value
    if data is None:
        return message
    if message:
        raise InvalidInput("use either the field data or flat fields, not both")
    return _from_json(data)


def _from_json(data: bytes) -> dict[str, Any]:
    try:
        message = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"data is not valid UTF-8 JSON: {error}") from None
    if not isinstance(message, dict):
        raise InvalidInput("data must be a JSON object")
    if not isinstance(message.get("meta"), str | None):
        # orjson rounds long numbers, and meta must come back untouched.
        try:
            exact = json.loads(data, parse_int=orjson.Fragment, parse_float=orjson.Fragment)
        except RecursionError:
            raise InvalidInput("data is nested too deeply") from None
        message["meta"] = exact["meta"]
    return message


def _pack_meta(meta: Any) -> orjson.Fragment:
    try:
        packed = orjson.dumps(meta)
    except orjson.JSONEncodeError as error:
        raise InvalidInput(f"meta cannot be written as JSON: {error}") from None
    size = len(meta.encode() if isinstance(meta, str) else packed)
    if size > MAX_META_BYTES:
        raise InvalidInput(f"meta has {size:,} bytes; the limit is {MAX_META_BYTES:,}")
    return orjson.Fragment(packed)


def to_request(message: dict[str, Any]) -> Request:
    """Check a message. The request's id is empty if the producer gave none."""
    text, label, given_id = message.get("text"), message.get("label"), message.get("id")
    given_id = "" if given_id in _ABSENT else check_id(given_id)
    meta = _pack_meta(message["meta"]) if "meta" in message else None
    op = message.get("op")
    if op not in _ABSENT:
        if op != FORGET:
            raise InvalidInput('unknown op: the only one is "forget"')
        if not given_id:
            raise InvalidInput("forget needs an id")
        return Request(FORGET, given_id)
    labelled = label is not None and (not isinstance(label, str) or label.strip())
    if text is None:
        if not (given_id and labelled):
            raise InvalidInput("a message needs a text, or an id with a label or an op")
        return Request(LABEL, given_id, "", check_label(label))
    if labelled:
        return Request(LEARN, given_id, check_text(text), check_label(label))
    return Request(PREDICT, given_id, check_text(text), "", "", bool(given_id), meta)


def parse(entry: str, fields: Fields, foreign: Foreign | None = None) -> Request:
    """Raises InvalidInput, and nothing else, for an entry that is no message."""
    if foreign:
        fields = flatten(foreign.select(by_name(fields)))
        if not fields:
            raise InvalidInput(f"the entry has no field {foreign.text!r}; see --text-field")
    request = to_request(_message_in(fields))
    if not request.id:
        # Two streams can have the same entry id, and must not replace each other's examples.
        request.id = f"{foreign.key}/{entry}" if foreign and request.action == LEARN else entry
    request.rank = entry_rank(entry)
    return request
