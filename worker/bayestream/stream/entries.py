"""Stream entries to messages, from the model's own input or from another producer's stream."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import msgspec
import orjson

from bayestream.engine.requests import LEARN, PREDICT, Request
from bayestream.errors import InvalidInput
from bayestream.files.cells import label_in, values_in
from bayestream.files.paths import value_at
from bayestream.problems import problem
from bayestream.store.order_keys import entry_order_key
from bayestream.stream.messages import BESIDE_DATA, PLAIN, Schema, to_request
from bayestream.text.documents import Document
from bayestream.text.limits import check_labels, check_text
from bayestream.text.tags import Named

MAX_ENTRY_BYTES = 8 * 2**20  # Room for a text at its limit with every character escaped.
MAX_ENTRY_FIELDS = 1000

Fields = list[bytes]  # name, value, name, value
Message = dict[str, Any]
# A producer may use these names for something else, so they never get a message refused.
_LENIENT = ("raw_mail", "document_parts")


def pairs(fields: Fields) -> list[tuple[bytes, bytes]]:
    return list(zip(fields[::2], fields[1::2], strict=True))


def as_strings(fields: Fields) -> Message:
    return {name.decode(errors="replace"): v.decode(errors="replace") for name, v in pairs(fields)}


def _message_in(fields: Fields, schema: Schema) -> Message:
    """It runs for every entry, so it calls no helper for the usual fields."""
    message: Message = {}
    names = schema.names
    items = iter(fields)
    for field in items:
        value: Any = next(items)
        if not (name := names.get(field)):
            other = field.decode(errors="replace")
            if other.strip().lower() in schema.in_lower_case:
                message[other] = None  # Its spelling may get the message refused.
            elif schema.names_subject(other):
                message.setdefault(other, value.decode(errors="replace"))
            elif schema.subject:
                message[other] = None  # It may be the text, which a subject must not replace.
            continue
        if name != "data" and name != "raw_mail":
            try:
                value = value.decode()
            except UnicodeDecodeError:
                if name in _LENIENT:
                    continue
                raise InvalidInput(problem("invalid_unicode", name=name)) from None
        if name not in schema.repeatable:
            if message.setdefault(name, value) != value and name not in _LENIENT:
                raise InvalidInput(problem("repeated_field", field=name))
        elif name in schema.attributes:
            message.setdefault(name, []).extend(_attribute_values(value))
        elif value != "null":
            message.setdefault(name, []).extend(values_in([value]))
    if "label" in message and (label := message["label"]) and label[0] == "[":
        message["label"] = label_in(label)
    return _with_data_unpacked(message, schema) if "data" in message else message


def _with_data_unpacked(message: Message, schema: Schema) -> Message:
    if schema.known.intersection(message) - {"data", "by", *_LENIENT, *BESIDE_DATA}:
        raise InvalidInput(problem("data_beside_fields"))
    inner = _from_json(message.pop("data"))
    for name in BESIDE_DATA.keys() & message.keys():
        value = message.pop(name)
        message[BESIDE_DATA[name]] = value[0] if isinstance(value, list) and value else value
    return message | inner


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
        raise InvalidInput(problem("invalid_json.data", detail=str(error))) from None
    if not isinstance(message, dict):
        raise InvalidInput(problem("invalid_json.data_not_object"))
    if not isinstance(message.get("meta"), str | None):
        # orjson rounds long numbers, and meta must come back untouched.
        try:
            exact = json.loads(data, parse_int=orjson.Fragment, parse_float=orjson.Fragment)
        except RecursionError:
            raise InvalidInput(problem("invalid_json.data_too_deep")) from None
        message["meta"] = exact["meta"]
    return message


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


@dataclass(frozen=True)
class SharedStream:
    """A stream that its producer writes for other readers too, and what to take from it."""

    key: str
    text: str = "text"
    label: str = "label"
    id: str | None = None
    by: str | None = None
    at: str | None = None
    meta: str | None = None
    payload: str | None = None  # a field that holds JSON, in which the others are then paths
    where: tuple[tuple[str, str], ...] = ()  # paths, each with a value that it may have

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name == "id"}

    def lookup(self, fields: Fields) -> Callable[[str], Any]:
        """Gives what an entry has under a name or at a path, or else None."""
        if not self.payload:
            return as_strings(fields).get
        try:
            payload = msgspec.json.decode(dict(pairs(fields)).get(self.payload.encode(), b"null"))
        except (ValueError, msgspec.MsgspecError, RecursionError):
            raise InvalidInput(problem("invalid_json.payload", field=self.payload)) from None
        return partial(value_at, payload)

    def is_chosen(self, find: Callable[[str], Any]) -> bool:
        def has(path: str, wanted: str) -> bool:
            found = find(path)
            return wanted in map(_as_text, found if isinstance(found, list) else [found])

        met = {path for path, value in self.where if has(path, value)}
        return all(path in met for path, _ in self.where)

    def _names_of_subject(
        self, fields: Fields, schema: Schema, taken: Iterable[str]
    ) -> dict[str, str]:
        """Where it may be, apart from what has been named as something else."""
        if not schema.subject:
            return {}
        others = {name.lower() for name in taken}
        names = (
            schema.spellings if self.payload else filter(schema.names_subject, as_strings(fields))
        )
        return {name: name for name in names if name.lower() not in others}

    def message(self, fields: Fields, schema: Schema) -> Message | None:
        """What was asked for, under our names. None if `where` leaves the entry out."""
        find = self.lookup(fields)
        if self.where and not self.is_chosen(find):
            return None
        names = {"text": self.text, "label": self.label, "id": self.id, "by": self.by}
        names |= {"at": self.at, "meta": self.meta}
        names |= {name: name for name in schema.parts if name not in names.values()}
        wanted = {ours: theirs for ours, theirs in names.items() if theirs}
        wanted |= self._names_of_subject(fields, schema, wanted.values())
        if self.payload:
            message = _from_payload(find, wanted)
        else:
            if find(self.label) is None:
                self._refuse_misspelt_label(fields)
            message = _from_flat_fields(fields, wanted, schema)
        if message.keys() & {"text", *schema.fields} or message.keys() >= {"id", "label"}:
            return message
        key = "missing_text.shared_payload" if self.payload else "missing_text.shared_entry"
        raise InvalidInput(problem(key, field=self.text, payload=self.payload))

    def _refuse_misspelt_label(self, fields: Fields) -> None:
        label = self.label.lower().encode()
        for name in fields[::2]:
            if name.strip().lower() == label:
                raise InvalidInput(problem("misspelt_field.shared", field=name.decode()))


def _from_payload(find: Callable[[str], Any], wanted: dict[str, str]) -> Message:
    """`wanted` has the producer's path for each of our names."""
    found = {ours: find(theirs) for ours, theirs in wanted.items()}
    message = {name: value for name, value in found.items() if value is not None}
    if isinstance(label := message.get("label"), list) and len(label) < 2:
        message["label"] = label[0] if label else None
    if not isinstance(message.get("meta"), str | None):
        message["meta"] = _from_json(msgspec.json.encode({"meta": message["meta"]}))["meta"]
    return message


def _from_flat_fields(fields: Fields, wanted: dict[str, str], schema: Schema) -> Message:
    if schema.has_sets:
        wanted["labels"] = wanted.pop("label")
    named = pairs(fields)
    renamed: Fields = []
    for ours, theirs in wanted.items():
        for name, value in named:
            if name == theirs.encode():
                renamed += (ours.encode(), value)
    message = _message_in(renamed, schema)
    if schema.has_sets:
        labels = message.pop("labels", ())
        # Another producer's new ticket has no labels yet, which is no example of none.
        if any(str(each).strip() for each in labels):
            message["label"] = labels
    return message


def _bare_request(entry: str, fields: Fields) -> Request | None:
    """A short cut for the simplest entries. None leaves one to be read, or refused, in full."""
    label: Named
    try:
        match fields:
            case [b"text", text]:
                action, label = PREDICT, ""
            case [b"text", text, b"label", name] if name[:1].isalnum():
                action, label = LEARN, check_labels(name.decode())
            case _:
                return None
        document = Document(check_text(text.decode()))
    except (UnicodeDecodeError, InvalidInput):
        return None
    order_key = entry_order_key(entry)
    return Request(action, entry, document, label, order_key=order_key, has_made_up_id=True)


def parse(
    entry: str,
    fields: Fields,
    shared: SharedStream | None = None,
    schema: Schema = PLAIN,
    first_entry: str = "",
) -> Request | None:
    """Raises InvalidInput, and nothing else, for an entry that is no message.

    None if it is not for this model. A replayed letter keeps the id and time of its `first_entry`.
    """
    if not (shared or first_entry or schema.parts) and (request := _bare_request(entry, fields)):
        return request
    example = name = first_entry or entry
    if shared:
        if (message := shared.message(fields, schema)) is None:
            return None
        # Two streams can have the same entry id, and must not replace each other's examples.
        example = f"{shared.key}/{name}"
    else:
        message = _message_in(fields, schema)
    request = to_request(message, schema, entry_order_key(entry), name, example)
    if first_entry and not request.at:
        return msgspec.structs.replace(request, at=entry_order_key(first_entry))
    return request


def envelope(fields: Fields, shared: SharedStream | None) -> Message:
    """As much as can be read of an entry that may be no message."""
    if shared:
        try:
            find = shared.lookup(fields)
        except InvalidInput:
            return {}
        paths = {name: getattr(shared, name) for name in ("id", "label", "by", "at", "meta")}
        found = {name: find(path) for name, path in paths.items() if path}
        return {name: value for name, value in found.items() if value is not None}
    flat = as_strings(fields)
    if "data" not in flat:
        return flat
    try:
        inside = _from_json(dict(pairs(fields))[b"data"])
    except InvalidInput:
        return flat
    beside = {ours: flat[name] for name, ours in BESIDE_DATA.items() if name in flat}
    return flat | beside | inside
