"""What Python callers pass as messages: texts, dicts, rows of a file, and pandas's containers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from bayestream.connection.failures import Forbidden
from bayestream.engine.requests import LABEL, LEARN, PREDICT, Request
from bayestream.errors import InvalidInput
from bayestream.files.options import Row
from bayestream.model.settings import MESSAGE_KEYS
from bayestream.store.moments import event_time
from bayestream.store.store import Store
from bayestream.stream.messages import Schema, refuse_misspelling, to_request, with_label
from bayestream.stream.producer import Outgoing, Time, new_id, to_entry
from bayestream.text.documents import Document, attribute_lists
from bayestream.text.limits import ONLY_ONE_LABEL, check_id, check_labels, check_sender, check_text

Message = str | Mapping[str, Any] | Row
Fields = Mapping[str, Any] | None

_OF_A_LONE_LABEL = {"id", "label", "by", "at", "version"}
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
    listed, made = list(items), []
    try:
        for item in listed:
            made.append(make(item))
    except InvalidInput as error:
        raise type(error)(f"row {len(made)}: {error}") if len(listed) > 1 else error from None
    return made


def listed(items: Any, what: str = "texts") -> list[Any]:
    """A table's rows become dicts, and a missing value is None."""
    if isinstance(items, str | bytes):
        raise InvalidInput(f"pass a list of {what}, or call the method for one")
    if not isinstance(items, Iterable):
        raise InvalidInput(f"pass a list of {what}, not {type(items).__name__}")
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
        raise InvalidInput("version takes the `version` of a message, as `review` gives it")
    time, sender = "" if at is None else event_time(at), check_sender(by)
    return Request(
        LABEL, check_id(id), label=check_labels(label), by=sender, at=time, seen=version or ""
    )


def either(label: Any, labels: Any) -> Any:
    """Of the arguments `label` and `labels`. Unlike a field `labels`, a list is never ignored."""
    if labels is None:
        return label
    if label is not None:
        raise InvalidInput("pass either label or labels, not both")
    return [labels] if isinstance(labels, str) else listed(labels, "labels")


def with_fields(text: str | None, fields: Fields, **others: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping | None):
        raise InvalidInput(f"fields must be a dict, not {type(fields).__name__}")
    for name in (fields or {}).keys() & {*MESSAGE_KEYS} - {"raw_mail"}:
        raise InvalidInput(f"{name} is no field or attribute: pass it as an argument of its own")
    given = {"text": text, **(fields or {}), **others}
    return {name: value for name, value in given.items() if value is not None}


def as_mapping(message: Message) -> Mapping[str, Any]:
    if isinstance(message, Row):
        parts = {"fields": dict(message.fields), "attributes": attribute_lists(message.document)}
        named: dict[str, Any] = {"text": message.text, "label": message.label, "id": message.id}
        named |= {"document_parts": parts} if message.document.has_parts else {}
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
        found = ", ".join(map(repr, list(message)[:10]))
        raise InvalidInput(f"a message needs {wanted}, and this has {found or 'nothing'}")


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
            if schema.names_subject(name):
                if "raw_mail" not in message:
                    message.setdefault("text", "")  # With an id, it would pass for a late label.
                continue
            declared = ", ".join(filter(None, (schema.subject, *schema.parts))) or "none"
            raise InvalidInput(
                f"the model has no field or attribute {name!r} (it has {declared}): declare it "
                "with --field or --attribute, on `create`, `seed` or `rebuild`"
            )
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
        for row in rows[:1]:
            is_about_an_id = with_label(row, schema).keys() >= {"id", "label"} or "op" in row
            if not (is_about_an_id or schema.is_only_subject(row)):
                require_text(row, schema.fields)
            refuse_misspelling(row, schema)
        read = {*MESSAGE_KEYS, *schema.parts, *schema.known & {"labels"}}
        read.update(name for row in rows[:1] for name in row if schema.names_subject(name))
        return [{name: row[name] for name in row if name in read} for row in rows]

    def question(self, message: Message) -> Request:
        if isinstance(message, Row):
            return Request(PREDICT, message.id, message.document, is_kept=bool(message.id))
        if isinstance(message, Mapping):
            unread = {"labels": None} if "labels" in message and self._declared().has_sets else {}
            return self._request(message, label=None, **unread)
        return Request(PREDICT, "", Document(check_text("" if message is None else message)))

    def lesson(self, message: Any, by: str | None) -> Request:
        if isinstance(message, Row):
            request = Request(LEARN, message.id, message.document, check_labels(message.label))
        elif isinstance(message, Mapping):
            if "labels" in message:
                message = with_label(message, self._declared())
            if message.get("label") is None:
                refuse_misspelling(message, self._declared())
                ignored = f"; this has labels, and {ONLY_ONE_LABEL}" * ("labels" in message)
                raise InvalidInput(f"label is missing{ignored}")
            if "id" in message and message.keys() <= _OF_A_LONE_LABEL - {*self._declared().fields}:
                return label_request(**{**message, "by": message.get("by") or by})
            request = self._request(message, label=check_labels(message["label"]))
            if request.action is not LEARN:
                raise InvalidInput("text is blank")
        elif isinstance(message, tuple | list) and len(message) == 2:
            request = Request(LEARN, "", Document(check_text(message[0])), check_labels(message[1]))
        else:
            raise InvalidInput("an example is a (text, label) pair, or a dict with a label")
        sender = request.by or check_sender(by)
        return replace(request, id=request.id or new_id(), by=sender, has_made_up_id=not request.id)
