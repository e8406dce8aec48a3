"""The limits on what a user sends. The stream, files and direct calls share these checks."""

import operator
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import SupportsIndex, TypeGuard

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.text.documents import Document
from bayestream.text.tags import Named, Tags
from bayestream.text.words import is_blank

MAX_TEXT_BYTES = 2**20
MAX_META_BYTES = 64 * 2**10
MAX_NAME_BYTES = 256
MAX_FIELDS = 1000
MAX_ATTRIBUTE_VALUES = 1000
MAX_TAGS = 100


def _check_string(value: object, name: str, limit: int) -> str:
    if not isinstance(value, str):
        raise InvalidInput(
            problem("wrong_type", name=name, wanted="a string", given=type(value).__name__)
        )
    try:
        size = len(value) if value.isascii() else len(value.encode())
    except UnicodeEncodeError:
        raise InvalidInput(problem("invalid_unicode", name=name)) from None
    if size > limit:
        raise InvalidInput(problem("string_too_long", name=name, size=size, limit=limit))
    return str.__str__(value)  # A plain copy of a subclass, which serialisers would refuse.


def _spell_integer(value: object) -> object:
    if not isinstance(value, str | bool) and isinstance(value, SupportsIndex):
        with suppress(TypeError):  # An array has __index__ too.
            return str(operator.index(value))
    return value


def _is_plain_text(value: object) -> TypeGuard[str]:
    """A quick test that most texts pass, and that leaves nothing to check."""
    return (
        type(value) is str
        and value.isascii()
        and value[:1].isalnum()
        and len(value) <= MAX_TEXT_BYTES
    )


def check_text(value: object) -> str:
    if _is_plain_text(value):
        return value
    text = _check_string(value, "text", MAX_TEXT_BYTES)
    if not text[:1].isalnum() and is_blank(text):
        raise InvalidInput(problem("blank_text"))
    return text


def check_id(value: object) -> str:
    example_id = _check_string(_spell_integer(value), "id", MAX_NAME_BYTES)
    if not example_id:
        raise InvalidInput(problem("empty_id"))
    return example_id


def check_label(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # pandas and many JSON writers give 1 as 1.0.
    label = value if type(value) is str else _spell_integer(value)
    if type(label) is str and len(label) <= MAX_NAME_BYTES:
        return _tidy_short_label(label)
    return _tidy_label(_check_string(label, "label", MAX_TEXT_BYTES))


def check_labels(value: object) -> Named:
    """One label, or a list of them, in which blanks are passed over."""
    if type(value) is str and len(value) <= MAX_NAME_BYTES:
        return _tidy_short_label(value)
    listed = _plain(value)
    if not isinstance(listed, list | tuple | set | frozenset):
        return check_label(value)
    are_flags = all(isinstance(each, int | float) and each in (0, 1) for each in listed)
    if are_flags and len({*listed}) < len(listed):
        raise InvalidInput(problem("labels_as_flags"))
    if len(listed) > MAX_TAGS:
        raise InvalidInput(problem("label_set_too_large", count=len(listed), limit=MAX_TAGS))
    return Tags([check_label(each) for each in listed if not isinstance(each, str) or each.strip()])


def _tidy_label(label: str) -> str:
    label = _check_string(unicodedata.normalize("NFC", label.strip()), "label", MAX_NAME_BYTES)
    if not label:
        raise InvalidInput(problem("blank_label"))
    return label


_tidy_short_label = lru_cache(maxsize=4096)(_tidy_label)


def _plain(value: object) -> object:
    """Python's own type for one of numpy's or pandas's, and None for a missing value."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _text_or_empty(value: object, name: str) -> str:
    if _is_plain_text(value):
        return value
    value = _plain(value)
    text = "" if value is None else _check_string(value, name, MAX_TEXT_BYTES)
    return text if text[:1].isalnum() or not is_blank(text) else ""


def _attribute_values(name: str, given: object) -> Iterator[str]:
    given = _plain(given)
    part = f"attribute {name!r}"
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) > MAX_ATTRIBUTE_VALUES:
        raise InvalidInput(
            problem(
                "message_too_large.attribute",
                name=name,
                count=len(values),
                limit=MAX_ATTRIBUTE_VALUES,
            )
        )
    for value in map(_plain, values):
        if isinstance(value, bool):
            yield str(value).lower()
        elif isinstance(value, int | float):
            # One gap turns a column of integers into floats, in pandas.
            yield _check_string(str(value).removesuffix(".0"), part, MAX_NAME_BYTES)
        elif isinstance(value, str):
            if not is_blank(value):
                yield _check_string(value.strip(), part, MAX_NAME_BYTES)
        elif value is not None:
            raise InvalidInput(
                problem("wrong_type.attribute", name=name, given=type(value).__name__)
            )


def _by_name(parts: Mapping[str, object], kind: str) -> list[tuple[str, object]]:
    if not isinstance(parts, (dict, Mapping)):  # The first is quicker to tell.
        raise InvalidInput(problem("wrong_type.parts", parts=kind, given=type(parts).__name__))
    if not parts:
        return []
    what = f"a name among the {kind}"
    named = {_check_string(name, what, MAX_NAME_BYTES): value for name, value in parts.items()}
    if "" in named:
        raise InvalidInput(problem("empty_part_name", parts=kind))
    return sorted(named.items())


def _check_size(document: Document) -> None:
    if (count := len(document.fields)) > MAX_FIELDS:
        raise InvalidInput(problem("message_too_large.fields", count=count, limit=MAX_FIELDS))
    if (count := len(document.attributes)) > MAX_ATTRIBUTE_VALUES:
        raise InvalidInput(
            problem("message_too_large.attribute_values", count=count, limit=MAX_ATTRIBUTE_VALUES)
        )
    if (size := len("".join(document.values()).encode())) > MAX_TEXT_BYTES:
        raise InvalidInput(problem("message_too_large.parts", size=size, limit=MAX_TEXT_BYTES))


def check_document(
    text: object | None,
    fields: Mapping[str, object],
    attributes: Mapping[str, object],
    *,
    may_be_blank: bool = False,
) -> Document:
    """Parts are sorted by name, and empty ones left out. It takes a text or a field."""
    main = _text_or_empty(text, "text")
    kept_fields = tuple(
        (name, filled)
        for name, value in _by_name(fields, "fields")
        if (filled := _text_or_empty(value, f"field {name!r}"))
    )
    if not (main or kept_fields or may_be_blank):
        raise InvalidInput(problem("blank_text.and_fields" if fields else "blank_text"))
    kept_attributes = tuple(
        (name, value)
        for name, given in _by_name(attributes, "attributes")
        for value in dict.fromkeys(_attribute_values(name, given))
    )
    document = Document(main, kept_fields, kept_attributes)
    if kept_fields or kept_attributes:
        _check_size(document)
    return document


def check_beside_subject(
    text: object | None,
    fields: Mapping[str, object],
    attributes: Mapping[str, object],
    subject: str,
) -> Document:
    """As `check_document`, but the field `subject` is left out if it alone is at fault."""
    try:
        return check_document(text, fields, attributes)
    except InvalidInput:
        if not subject or subject not in fields:
            raise
    others = {name: value for name, value in fields.items() if name != subject}
    return check_document(text, others, attributes)


def check_sender(value: object) -> str:
    if value is None:
        return ""
    return _check_string(_spell_integer(value), "by", MAX_NAME_BYTES).strip()
