"""What Python callers pass as messages: texts, dicts, rows of a file, and pandas's containers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from bayestream.connection.failures import Forbidden
from bayestream.engine.requests import LABEL, LEARN, PREDICT, Request
from bayestream.errors import InvalidInput
from bayestream.files.options import Row
from bayestream.model.settings import MESSAGE_KEYS
from bayestream.problems import at as at_place
from bayestream.problems import problem
from bayestream.store.order_keys import event_time
from bayestream.store.store import Store
from bayestream.stream.messages import Schema, refuse_misspelling, to_request, with_label
from bayestream.stream.producer import Outgoing, Time, new_id, to_entry
from bayestream.text.documents import Document, attribute_lists
from bayestream.text.limits import check_id, check_labels, check_sender, check_text

Message = str | Mapping[str, Any] | Row
Fields = Mapping[str, Any] | None

_OF_A_LONE_LABEL = {"id", "label", "by", "at", "version"}
_NAMES_SHOWN = 10
_BATCH_SIZE = 1000
_BATCH_CHARACTERS = 256 * 1024

Item = TypeVar("Item")
Made = TypeVar("Made")


class HasDocument(Protocol):
    @property
    def document(self) -> Document: ...


Holder = TypeVar("Holder", bound=HasDocument)


def in_batches(rows: Iterable[Holder]) -> Iterator[list[Holder]]:
    batch: list[Holder] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += row.document.size
        if len(batch) == _BATCH_SIZE or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def each_row(items: Iterable[Item], make: Callable[[Item], Made]) -> list[Made]:
    """An error about one item of many says which."""
    rows = list(items)
    made: list[Made] = []
    try:
        for row in rows:
            made.append(make(row))
    except InvalidInput as error:
        if len(rows) == 1:
            raise
        raise type(error)(at_place(f"row {len(made)}", error.problem)) from None
    return made


def listed(items: Any, what: str = "texts") -> list[Any]:
    """A table's rows become dicts, and a missing value is None."""
    if isinstance(items, str | bytes):
        raise InvalidInput(problem("invalid_argument.one_for_many", what=what))
    if not isinstance(items, Iterable):
        raise InvalidInput(
            problem("invalid_argument.not_a_list", what=what, type=type(items).__name__)
        )
    given: Any = items
    if hasattr(given, "to_dicts"):  # polars
        return list(given.to_dicts())
    if hasattr(given, "convert_dtypes"):  # In pandas, one gap turns whole numbers into floats.
        given = given.convert_dtypes().astype(object).where(given.notna(), None)
    if hasattr(given, "columns"):
        return list(given.to_dict("records"))
    return list(given.tolist() if hasattr(given, "tolist") else given)


def checked_ids(ids: Iterable[Any]) -> list[str]:
    """In order, and each once."""
    return list(dict.fromkeys(map(check_id, listed(ids, "ids"))))


def label_request(
    id: Any, label: Any, by: Any = None, at: Any = None, version: Any = None
) -> Request:
    """For a message that the model has kept."""
    if not isinstance(version, str | None) or version == "":
        raise InvalidInput(problem("invalid_argument.message_version"))
    time = "" if at is None else event_time(at)
    sender = check_sender(by)
    return Request(
        LABEL, check_id(id), label=check_labels(label), by=sender, at=time, seen=version or ""
    )


def either(label: Any, labels: Any) -> Any:
    """Of the arguments `label` and `labels`. Unlike a field `labels`, a list is never ignored."""
    if labels is None:
        return label
    if label is not None:
        raise InvalidInput(problem("invalid_argument.label_and_labels"))
    return [labels] if isinstance(labels, str) else listed(labels, "labels")


def with_fields(text: str | None, fields: Fields, **others: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping | None):
        raise InvalidInput(problem("invalid_argument.fields", type=type(fields).__name__))
    fields = fields or {}
    for name in fields:
        if name in MESSAGE_KEYS and name != "raw_mail":
            raise InvalidInput(problem("invalid_argument.among_fields", argument=name))
    given = {"text": text, **fields, **others}
    return {name: value for name, value in given.items() if value is not None}


def as_mapping(message: Message) -> Mapping[str, Any]:
    if isinstance(message, Row):
        named: dict[str, Any] = {"text": message.text, "label": message.label, "id": message.id}
        if message.document.has_parts:
            attributes = attribute_lists(message.document)
            named["document_parts"] = {"fields": dict(message.fields), "attributes": attributes}
        return {name: value for name, value in named.items() if value}
    return message if isinstance(message, Mapping) else {"text": message}


def as_entries(
    messages: Iterable[Message], meta: Any, by: str | None, reply_to: str | None, at: Time
) -> list[Outgoing]:
    """For the input stream. `meta` and `by` go with the messages that have none."""
    common = with_fields(None, None, meta=meta, by=check_sender(by) or None)

    def entry(message: Message) -> Outgoing:
        own = {name: value for name, value in as_mapping(message).items() if value is not None}
        return to_entry(common | own, reply_to, at)

    return each_row(listed(messages), entry)


def require_text(message: Mapping[str, Any], fields: tuple[str, ...]) -> None:
    if message.keys().isdisjoint(("text", "raw_mail", *fields)):
        wanted = " or ".join(map(repr, ("text", *fields)))
        key = "missing_text.other_names" if message else "missing_text.empty_message"
        raise InvalidInput(problem(key, wanted=wanted, found=list(message)[:_NAMES_SHOWN]))


class Interpreter:
    """Turns messages into requests, by the fields that the model declares now."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._schema: Schema | None = None

    def _declared(self) -> Schema:
        self._schema = self._schema or Schema.of(self._store.current())
        return self._schema

    def single(self, text: str | None, fields: Fields) -> Message:
        """Here an undeclared field is a mistake, not a part of some larger record."""
        if not fields:
            return check_text(text)
        message = with_fields(text, fields)
        schema = self._declared()
        for name in fields.keys() - {"raw_mail", *schema.parts}:
            if not schema.names_subject(name):
                declared = [each for each in (schema.subject, *schema.parts) if each]
                key = "undeclared_field" if declared else "undeclared_field.none_declared"
                raise InvalidInput(problem(key, field=name, declared=declared))
            if "raw_mail" not in message:
                message.setdefault("text", "")  # With an id, it would pass for a late label.
        return message

    def _request(self, message: Mapping[str, Any], **overrides: Any) -> Request:
        schema = self._declared()
        whole = {**message, "op": None, **overrides}
        if not schema.is_only_subject(whole):
            require_text(message, schema.fields)
        return to_request(whole, schema)

    def examples(self, given: Any) -> list[Any]:
        """A table's column `at` is its own, and need not be the time of a label."""
        rows = listed(given, "examples")
        if hasattr(given, "columns") and "at" not in self._declared().parts:
            for row in rows:
                row.pop("at", None)
        return rows

    def known_columns(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Of a table that is to be sent: only what the model reads, if that can be told."""
        try:
            head = self._store.current()
        except Forbidden:
            return rows
        schema = Schema.of(head)
        if not rows:
            return rows
        first = rows[0]
        is_about_an_id = with_label(first, schema).keys() >= {"id", "label"} or "op" in first
        if not (is_about_an_id or schema.is_only_subject(first)):
            require_text(first, schema.fields)
        refuse_misspelling(first, schema)
        read = {*MESSAGE_KEYS, *schema.parts, *filter(schema.names_subject, first)}
        if schema.has_sets:
            read.add("labels")
        return [{name: row[name] for name in row if name in read} for row in rows]

    def question(self, message: Message) -> Request:
        if isinstance(message, Row):
            return Request(PREDICT, message.id, message.document, is_kept=bool(message.id))
        if isinstance(message, Mapping):
            if "labels" in message and self._declared().has_sets:
                return self._request(message, label=None, labels=None)
            return self._request(message, label=None)
        return Request(PREDICT, "", Document(check_text("" if message is None else message)))

    def lesson(self, message: Any, by: str | None) -> Request:
        if isinstance(message, Row):
            request = Request(LEARN, message.id, message.document, check_labels(message.label))
        elif isinstance(message, Mapping):
            if "labels" in message:
                message = with_label(message, self._declared())
            if message.get("label") is None:
                refuse_misspelling(message, self._declared())
                key = (
                    "one_label_only.labels_field"
                    if "labels" in message
                    else "missing_label.example"
                )
                raise InvalidInput(problem(key))
            if "id" in message and message.keys() <= _OF_A_LONE_LABEL - {*self._declared().fields}:
                return label_request(**{**message, "by": message.get("by") or by})
            request = self._request(message, label=check_labels(message["label"]))
            if request.action is not LEARN:
                raise InvalidInput(problem("blank_text"))
        elif isinstance(message, tuple | list) and len(message) == 2:
            request = Request(LEARN, "", Document(check_text(message[0])), check_labels(message[1]))
        else:
            raise InvalidInput(problem("invalid_argument.example"))
        sender = request.by or check_sender(by)
        return replace(request, id=request.id or new_id(), by=sender, has_made_up_id=not request.id)
