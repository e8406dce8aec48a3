"""Messages to requests. docs/reference/messages.md is the contract."""

from collections.abc import Mapping
from typing import Any

import msgspec
import orjson

from bayestream.engine.requests import FORGET, LABEL, LEARN, PREDICT, Request
from bayestream.errors import InvalidInput
from bayestream.model.settings import MESSAGE_KEYS
from bayestream.problems import problem
from bayestream.store.head import Head
from bayestream.store.keys import check_name
from bayestream.store.order_keys import event_time
from bayestream.text.documents import Document, attribute_lists
from bayestream.text.limits import (
    MAX_META_BYTES,
    check_beside_subject,
    check_document,
    check_id,
    check_labels,
    check_sender,
    check_text,
)
from bayestream.text.subjects import spellings_of
from bayestream.text.tags import Tags, names_in
from bayestream.text.words import is_blank

_ABSENT = (None, "")
# A model may have declared a field of such a name. Beside `data` it always has its own meaning,
# and is passed on under another name.
BESIDE_DATA = {"at": "@at", "reply_to": "@reply_to"}
ID_IS_MADE_UP = "bayestream.made_up_id"  # `send` adds it where it gives a message its id.
_OWN_NAMES = frozenset((*MESSAGE_KEYS, *BESIDE_DATA, ID_IS_MADE_UP))
_COMMONEST = frozenset(("text", "label", "id", "by", "meta", ID_IS_MADE_UP))
_COMMON_COLUMNS = ("id", "meta", "at", "reply_to")  # A table's `ID` need not be meant for us.


class Schema:
    """The names that a model reads in a message."""

    def __init__(
        self,
        fields: tuple[str, ...] = (),
        attributes: tuple[str, ...] = (),
        has_sets: bool = False,
        subject: str = "",
    ) -> None:
        """`subject` is a field that nobody declared. It has no part in the others' strict rules."""
        self._made_of = (fields, attributes, has_sets, subject)
        self.fields = tuple(name for name in fields if name != subject)
        self.attributes = attributes
        self.has_sets = has_sets
        self.subject = subject
        self.parts = self.fields + attributes
        declared = {name.lower() for name in self.parts}
        self.spellings = [name for name in spellings_of(subject) if name not in declared]
        of_sets = {"labels"} if has_sets else set()
        own = _OWN_NAMES | of_sets
        self.repeatable = {*attributes, *of_sets}
        self.known = own | {*self.parts, "data"}
        self.in_lower_case = {name.lower(): name for name in (*own, *self.parts)}
        self.names = {name.encode(): name for name in self.known}

    def is_of(self, head: Head) -> bool:
        return self._made_of == _read_by(head)

    @classmethod
    def of(cls, head: Head) -> "Schema":
        return cls(*_read_by(head))

    def names_subject(self, name: object) -> bool:
        return isinstance(name, str) and name.strip().lower() in self.spellings

    def subject_in(self, message: Mapping[str, Any]) -> str:
        """Under the nearest spelling that has one."""
        if not self.subject:
            return ""
        given = {
            name.strip().lower(): value
            for name, value in message.items()
            if self.names_subject(name) and isinstance(value, str) and not is_blank(value)
        }
        return next((given[name] for name in self.spellings if name in given), "")

    def is_only_subject(self, message: Mapping[str, Any]) -> bool:
        """Whether a message with no text is its subject, and no late label or misnamed text."""
        if not self.subject_in(message) or "raw_mail" in message:
            return False
        if is_labelled(message) and message.get("id") not in _ABSENT:
            return False
        unknown = message.keys() - self.known - {*BESIDE_DATA.values()}
        return "text" in message or all(map(self.names_subject, unknown))


def _read_by(head: Head) -> tuple[tuple[str, ...], tuple[str, ...], bool, str]:
    settings = head.settings
    return settings.fields, settings.attributes, settings.multi_label, head.state.found_subject


PLAIN = Schema()


def as_plain(value: Any) -> Any:
    """For orjson: Python's own type for one of numpy's or pandas's."""
    if isinstance(value, set | frozenset | Tags):
        return list(value)
    return str(value) if isinstance(value, str) else value.tolist()


def pack_meta(meta: Any) -> msgspec.Raw:
    try:
        packed = orjson.dumps(meta, default=as_plain)
    except orjson.JSONEncodeError as error:
        raise InvalidInput(problem("unwritable_json.meta", detail=str(error))) from None
    size = len(meta.encode() if isinstance(meta, str) else packed)
    if size > MAX_META_BYTES:
        raise InvalidInput(problem("string_too_long", name="meta", size=size, limit=MAX_META_BYTES))
    return msgspec.Raw(b"%b" % packed)  # orjson's own result keeps a 4 KiB buffer.


def refuse_misspelling(message: Mapping[str, Any], schema: Schema, is_sent: bool = False) -> None:
    """Otherwise `Label` would be passed over, and the label lost without a word."""
    for name in message.keys() - schema.known:
        meant = schema.in_lower_case.get(str(name).strip().lower())
        if meant and meant not in message and (is_sent or meant not in _COMMON_COLUMNS):
            raise InvalidInput(problem("misspelt_field", field=name, meant=meant))


def _own(message: Mapping[str, Any], schema: Schema, name: str) -> Any:
    """The `at` or `reply_to` that is meant for us, and is no field that the model declares."""
    value = message.get(BESIDE_DATA[name])
    if not value:
        value = None if name in schema.parts else message.get(name)
    return None if isinstance(value, str) and not value else value


def reply_address(message: Mapping[str, Any], schema: Schema) -> str:
    if (name := _own(message, schema, "reply_to")) is None:
        return ""
    return check_name(str(name) if type(name) is int else name, "reply_to is not a name")


def is_labelled(message: Mapping[str, Any]) -> bool:
    label = message.get("label")
    return label is not None and (not isinstance(label, str) or bool(label.strip()))


def with_label(message: Mapping[str, Any], schema: Schema) -> Mapping[str, Any]:
    """With any `labels` that the model reads under the name `label`."""
    if not (schema.has_sets and "labels" in message):
        return message
    others = {name: value for name, value in message.items() if name != "labels"}
    if (given := message["labels"]) is None:
        return others
    labels = Tags(names_in(check_labels([given] if isinstance(given, str) else given)))
    # An answer that is sent back has both.
    if is_labelled(message) and not {*names_in(check_labels(message["label"]))} <= {*labels}:
        raise InvalidInput(problem("conflicting_labels"))
    return others | {"label": labels}


def _given(message: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: message[name] for name in names if name in message}


def _document(message: Mapping[str, Any], schema: Schema) -> tuple[Document | None, str]:
    """With the id that a raw mail gives itself."""
    text = message.get("text")
    if "document_parts" in message and isinstance(parts := message["document_parts"], dict):
        return check_document(text, parts.get("fields", {}), parts.get("attributes", {})), ""
    subject = schema.subject_in(message)
    if (schema.parts or subject) and (
        text is not None
        or any(message.get(name) is not None for name in schema.fields)
        or schema.is_only_subject(message)
    ):
        fields = _given(message, schema.fields)
        attributes = _given(message, schema.attributes)
        if subject:
            fields[schema.subject] = subject
        return check_beside_subject(text, fields, attributes, schema.subject), ""
    if text is not None:
        return Document(check_text(text)), ""
    if isinstance(raw := message.get("raw_mail"), str | bytes):
        from bayestream.files.mail import read_mail

        mail = read_mail(raw if isinstance(raw, bytes) else raw.encode(errors="replace"))
        document = mail.document
        if given := _given(message, schema.attributes):
            attributes = attribute_lists(document) | given
            document = check_document(document.text, dict(document.fields), attributes)
        return document, mail.id
    return None, ""


def _sender_of_forget(message: Mapping[str, Any]) -> str:
    """A bad name is no machine's, and must not keep a message in the model."""
    try:
        return check_sender(message.get("by"))
    except InvalidInput:
        return ""


def to_request(
    message: Mapping[str, Any],
    schema: Schema,
    order_key: str = "",
    entry: str = "",
    example: str = "",
) -> Request:
    """Check a message. With no id of its own, a prediction is `entry` and a lesson `example`."""
    at = reply_to = ""
    if not _COMMONEST.issuperset(message):
        refuse_misspelling(message, schema, is_sent=bool(entry))
        message = with_label(message, schema)
        if not (is_labelled(message) or message.get("op")):
            reply_to = reply_address(message, schema) if entry else ""
        elif (time := _own(message, schema, "at")) is not None:
            at = event_time(time)
    given_id = message.get("id")
    given_id = "" if given_id in _ABSENT else check_id(given_id)
    meta = pack_meta(message["meta"]) if "meta" in message else None
    if (op := message.get("op")) not in _ABSENT:
        if op != "forget":
            raise InvalidInput(problem("unknown_op"))
        if not given_id:
            raise InvalidInput(problem("missing_id.forget"))
        return Request(FORGET, given_id, order_key=order_key, by=_sender_of_forget(message), at=at)
    document, mail_id = _document(message, schema)
    is_made_up = not (given_id or mail_id) or ID_IS_MADE_UP in message
    if "label" in message and is_labelled(message) and (document or given_id):
        label = check_labels(message["label"])
        by = check_sender(message["by"]) if "by" in message else ""
        if document is None:
            return Request(LABEL, given_id, label=label, order_key=order_key, by=by, at=at)
        return Request(
            LEARN,
            given_id or mail_id or example,
            document,
            label=label,
            order_key=order_key,
            by=by,
            at=at,
            has_made_up_id=is_made_up,
        )
    if document is None:
        raise InvalidInput(problem("missing_text.message"))
    return Request(
        PREDICT,
        given_id or entry or mail_id,
        document,
        order_key=order_key,
        is_kept=bool(given_id),
        meta=meta,
        reply_to=reply_to,
        has_made_up_id=is_made_up,
    )
