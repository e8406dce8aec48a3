"""What a stream's entry is about and what its sender wrote, however malformed it is."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from bayestream.errors import InvalidInput
from bayestream.stream import dead
from bayestream.stream.entries import Fields, envelope, pairs

_NOT_CONTENT = ("id", "label", "by", "op", "at", "reply_to")
_OF_AN_ANSWER = ("entry", "labels", "confidence", "probabilities", "reason", "error")


def strings_in(values: list[Any]) -> Iterator[str]:
    """Empties the list. It does not recurse, as a message may be nested to any depth."""
    while values:
        value = values.pop()
        if isinstance(value, dict):
            values += [*value, *value.values()]
        elif isinstance(value, list):
            values += value
        elif value is not None:
            yield str(value)
            if isinstance(value, str) and "\\" in value:  # JSON in a string, as `meta` often is.
                with suppress(orjson.JSONDecodeError):
                    values.append(orjson.loads(value))


def _named_values(fields: Fields, payload: str) -> Iterator[tuple[str, Any]]:
    """With the escapes of the field that holds JSON undone."""
    for name, value in pairs(fields):
        with suppress(orjson.JSONDecodeError):
            if name == payload.encode() and isinstance(data := orjson.loads(value), dict):
                yield from data.items()
                continue
        yield name.decode(errors="replace"), value.decode(errors="replace")


def entry_content(kind: str, entry: str, fields: Fields) -> tuple[str, Iterator[str]]:
    """The id that an entry is about, and all that its sender wrote."""
    shared = None
    if kind == "dead" or dead.is_replayed(fields):
        letter = dead.Letter.read(fields)
        entry, fields, shared = letter.entry or entry, letter.fields, letter.shared
    values = list(_named_values(fields, (shared and shared.payload) or "data"))
    named, left_out = dict(values), _NOT_CONTENT + _OF_AN_ANSWER * (kind == "out")
    given = (envelope(fields, shared) if shared else named).get("id")
    content = [value for name, value in values if name not in left_out]
    if isinstance(raw := named.get("raw_mail"), str):
        from bayestream.files.mail import read_mail

        with suppress(InvalidInput):
            mail = read_mail(dict(pairs(fields)).get(b"raw_mail") or raw.encode())
            content += mail.document.values()
            if given is None and named.get("label"):
                given = mail.id
    return str(given) if isinstance(given, str | int) and given != "" else entry, strings_in(
        content
    )
