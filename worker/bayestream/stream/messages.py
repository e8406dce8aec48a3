"""Messages to requests. docs/messages.md is the contract."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec
import orjson

from bayestream.engine.requests import FORGET, LABEL, LEARN, PREDICT, Request
from bayestream.errors import InvalidInput
from bayestream.model.settings import MESSAGE_KEYS, Settings
from bayestream.store.moments import entry_moment
from bayestream.text.documents import NO_DOCUMENT, Document, attribute_lists
from bayestream.text.limits import (
    MAX_META_BYTES,
    check_document,
    check_id,
    check_label,
    check_sender,
    check_text,
)

MAX_ENTRY_BYTES = 8 * 2**20  # Room for a text at its limit with every character escaped.
MAX_ENTRY_FIELDS = 1000

Fields = list[bytes]  # name, value, name, value
_ABSENT = (None, "")
# A producer may use these names for something else, so they never get a message refused.
_LENIENT = ("by", "raw_mail", "document_parts")


class Schema:
    """The names that a model reads in a message."""

    def __init__(self, fields: tuple[str, ...] = (), attributes: tuple[str, ...] = ()) -> None:
        self.fields, self.attributes = fields, attributes
        self.parts = fields + attributes
        self.names = {name.encode(): name for name in (*MESSAGE_KEYS, *self.parts, "data")}

    def is_of(self, settings: Settings) -> bool:
        return (self.fields, self.attributes) == (settings.fields, settings.attributes)

    @classmethod
    def of(cls, settings: Settings) -> "Schema":
        return cls(settings.fields, settings.attributes)


PLAIN = Schema()


@dataclass(frozen=True)
class SharedStream:
    """A stream that its producer writes for other readers too, and the fields to take from it."""

    key: str
    text: str = "text"
    label: str = "label"
    id: str | None = None

    def select(self, fields: Fields, schema: Schema) -> Fields:
        """The named and the declared fields, under our names; nothing if they make no message."""
        names = {"text": self.text, "label": self.label, "id": self.id}
        names |= {name: name for name in schema.parts if name not in names.values()}
        wanted = [(ours.encode(), theirs.encode()) for ours, theirs in names.items() if theirs]
        found = [
            (ours, value)
            for ours, theirs in wanted
            for name, value in pairs(fields)
            if name == theirs
        ]
        has = {name.decode() for name, _ in found}
        is_message = has & {"text", *schema.fields} or has >= {"id", "label"}
        return list(chain.from_iterable(found)) if is_message else []


def pairs(fields: Fields) -> list[tuple[bytes, bytes]]:
    return list(zip(fields[::2], fields[1::2], strict=True))


def _message_in(fields: Fields, schema: Schema) -> dict[str, Any]:
    message: dict[str, Any] = {}
    items, names = iter(fields), schema.names
    for field in items:
        value: Any = next(items)
        if not (name := names.get(field)):
            continue
        if name != "data" and name != "raw_mail":
            try:
                value = value.decode()
            except UnicodeDecodeError:
                if name in _LENIENT:
                    continue
                raise InvalidInput(f"{name} is not valid UTF-8") from None
        if name in schema.attributes:
            message.setdefault(name, []).extend(_attribute_values(value))
        elif message.setdefault(name, value) != value and name not in _LENIENT:
            raise InvalidInput(f"the entry has {name} twice, with different values")
    if "data" not in message:
        return message
    if message.keys() - {"data", *_LENIENT}:
        raise InvalidInput("use either the field data or flat fields, not both")
    inner = _from_json(message["data"])
    return {"raw_mail": message["raw_mail"], **inner} if "raw_mail" in message else inner


def _attribute_values(value: str) -> list[Any]:
    """A flat field holds one value, or a JSON list of them."""
    try:
        return msgspec.json.decode(value, type=list) if value.startswith("[") else [value]
    except msgspec.MsgspecError:
        return [value]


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


def as_plain(value: Any) -> Any:
    """For orjson: Python's own type for one of numpy's or pandas's."""
    return str(value) if isinstance(value, str) else value.tolist()


def _pack_meta(meta: Any) -> msgspec.Raw:
    try:
        packed = orjson.dumps(meta, default=as_plain)
    except orjson.JSONEncodeError as error:
        raise InvalidInput(f"meta cannot be written as JSON: {error}") from None
    size = len(meta.encode() if isinstance(meta, str) else packed)
    if size > MAX_META_BYTES:
        raise InvalidInput(f"meta has {size:,} bytes; the limit is {MAX_META_BYTES:,}")
    return msgspec.Raw(b"%b" % packed)  # orjson's own result keeps a 4 KiB buffer.


def _sender(value: object) -> str:
    try:
        return check_sender(value)
    except InvalidInput:
        return ""


def _document(message: Mapping[str, Any], schema: Schema) -> tuple[Document | None, str]:
    """With the id that a raw mail gives itself."""
    text = message.get("text")
    if "document_parts" in message and isinstance(parts := message["document_parts"], dict):
        return check_document(text, parts.get("fields", {}), parts.get("attributes", {})), ""
    if schema.parts and (
        text is not None or any(message.get(n) is not None for n in schema.fields)
    ):
        fields, attributes = (
            {name: message[name] for name in names if name in message}
            for names in (schema.fields, schema.attributes)
        )
        return check_document(text, fields, attributes), ""
    if text is not None:
        return Document(check_text(text)), ""
    if isinstance(raw := message.get("raw_mail"), str | bytes):
        from bayestream.files.mail import read_mail

        mail = read_mail(raw if isinstance(raw, bytes) else raw.encode(errors="replace"))
        document = mail.document
        if given := {name: message[name] for name in schema.attributes if name in message}:
            attributes = attribute_lists(document) | given
            document = check_document(document.text, dict(document.fields), attributes)
        return document, mail.id
    return None, ""


def to_request(
    message: Mapping[str, Any], schema: Schema, moment: str = "", entry: str = "", example: str = ""
) -> Request:
    """Check a message. With no id of its own, a prediction is `entry` and a lesson `example`."""
    label, given_id = message.get("label"), message.get("id")
    given_id = "" if given_id in _ABSENT else check_id(given_id)
    meta = _pack_meta(message["meta"]) if "meta" in message else None
    by = _sender(message["by"]) if "by" in message else ""
    if (op := message.get("op")) not in _ABSENT:
        if op != "forget":
            raise InvalidInput('unknown op: the only one is "forget"')
        if not given_id:
            raise InvalidInput("forget needs an id")
        return Request(FORGET, given_id, moment=moment)
    is_labelled = label is not None and (not isinstance(label, str) or label.strip())
    document, own_id = _document(message, schema)
    if document is None:
        if not (given_id and is_labelled):
            raise InvalidInput("a message needs a text, or an id with a label or an op")
        return Request(LABEL, given_id, NO_DOCUMENT, check_label(label), moment, by)
    if is_labelled:
        return Request(
            LEARN, given_id or own_id or example, document, check_label(label), moment, by
        )
    return Request(
        PREDICT, given_id or entry or own_id, document, "", moment, "", bool(given_id), meta
    )


def parse(
    entry: str, fields: Fields, shared: SharedStream | None = None, schema: Schema = PLAIN
) -> Request:
    """Raises InvalidInput, and nothing else, for an entry that is no message."""
    example = entry
    if shared:
        # Two streams can have the same entry id, and must not replace each other's examples.
        fields, example = shared.select(fields, schema), f"{shared.key}/{entry}"
        if not fields:
            raise InvalidInput(f"the entry has no field {shared.text!r}; see --text-field")
    return to_request(_message_in(fields, schema), schema, entry_moment(entry), entry, example)
