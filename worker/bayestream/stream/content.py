"""What a stream's entry is about and what its sender wrote, however malformed it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from bayestream.engine.requests import Request
from bayestream.errors import InvalidInput
from bayestream.files.cells import values_in
from bayestream.store.head import Head
from bayestream.stream.entries import Fields, envelope, pairs, parse
from bayestream.stream.letter import Letter, is_replayed
from bayestream.stream.messages import Schema
from bayestream.text.documents import NO_DOCUMENT, Document
from bayestream.text.limits import check_id
from bayestream.text.tags import names_in

_ENVELOPE = {"id", "label", "by", "op", "at", "reply_to"}
_QUOTED = re.compile(r"""(?<!\w)(['"]).*?\1""")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt])+")


class EntryContent(NamedTuple):
    id: str
    strings: Iterator[str]  # all that a search looks at
    document: Document = NO_DOCUMENT  # the message's own, if it has one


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
                try:
                    values.append(orjson.loads(value))
                except orjson.JSONDecodeError:
                    yield _ESCAPES.sub(_unescaped, value)


def _unescaped(escapes: re.Match[str]) -> str:
    try:
        return str(orjson.loads(f'"{escapes[0]}"'))
    except orjson.JSONDecodeError:  # half of a surrogate pair
        return escapes[0]


def _as_letter(kind: str, fields: Fields) -> Letter:
    """An entry that has never been refused has no reason."""
    return Letter.read(fields) if kind == "dead" or is_replayed(fields) else Letter(fields=fields)


def _named_values(letter: Letter) -> Iterator[tuple[str, Any]]:
    """With the escapes of the field that holds JSON undone."""
    payload = (letter.shared and letter.shared.payload) or "data"
    for name, value in pairs(letter.fields):
        with suppress(orjson.JSONDecodeError):
            if name == payload.encode() and isinstance(data := orjson.loads(value), dict):
                yield from data.items()
                continue
        yield name.decode(errors="replace"), value.decode(errors="replace")


def _other_readings(fields: Fields) -> Iterator[str]:
    """Of what is not UTF-8, in the encoding that it most often has instead."""
    for each in fields:
        try:
            each.decode()
        except UnicodeDecodeError:
            yield each.decode("cp1252", errors="replace")


def _mail(letter: Letter, named: dict[str, Any]) -> tuple[str, list[str]]:
    """The id and the texts of any raw mail."""
    if isinstance(raw := named.get("raw_mail"), str):
        from bayestream.files.mail import read_mail

        with suppress(InvalidInput):
            mail = read_mail(dict(pairs(letter.fields)).get(b"raw_mail") or raw.encode())
            return mail.id, mail.document.values()
    return "", []


def _id_of(entry: str, letter: Letter, named: dict[str, Any]) -> str:
    """The one that the worker gives to its answer or its example."""
    given = (envelope(letter.fields, letter.shared) if letter.shared else named).get("id")
    if given is None and named.get("label"):
        given = _mail(letter, named)[0]
    if given is not None:
        with suppress(InvalidInput):
            return check_id(given)
    return letter.entry or entry


def entry_id(kind: str, entry: str, fields: Fields) -> str:
    """The id that an entry is about."""
    letter = _as_letter(kind, fields)
    return _id_of(entry, letter, dict(_named_values(letter)))


class ContentReader:
    """Many messages share a label, a sender or a field's name, so a search passes over those that
    are in order. In a message that the model refuses, anything may be in the wrong place."""

    def __init__(self, head: Head) -> None:
        self._schema = Schema.of(head)
        self._has_list = bool(head.settings.labels)
        self._labels = {*head.state.names.numbers(), *head.settings.labels}
        self._envelope = _ENVELOPE - set(self._schema.parts)
        if self._schema.has_sets:
            self._envelope.add("labels")

    def read(self, kind: str, entry: str, fields: Fields) -> EntryContent:
        letter = _as_letter(kind, fields)
        values = list(_named_values(letter))
        named = dict(values)
        key = _id_of(entry, letter, named)
        if kind == "out":
            return EntryContent(key, strings_in(self._in_answer(named)))

        request = self._request(entry, letter)
        passed_over = self._names_to_pass_over(kind, letter, request)
        # The page's reason quotes nothing that the reason does not.
        found: list[Any] = [self._without_labels(letter.reason), *_other_readings(letter.fields)]
        found += _mail(letter, named)[1]
        label_fields = ("label", "labels", letter.shared and letter.shared.label)
        for name, value in values:
            if name not in self._schema.known and name not in _ENVELOPE:
                found.append(name)
            if name not in passed_over:
                found.append(self._unknown_labels(value) if name in label_fields else value)

        document = NO_DOCUMENT
        if request:
            document = request.document
        elif isinstance(text := named.get("text"), str) and not letter.whole_size:
            document = Document(text)
        return EntryContent(key, strings_in(found), document)

    def _names_to_pass_over(self, kind: str, letter: Letter, request: Request | None) -> set[str]:
        if request is None:
            return set()
        if kind == "dead" or letter.reason or self._refuses_label(request):
            return {(letter.shared and letter.shared.by) or "by"}
        return self._envelope

    def _request(self, entry: str, letter: Letter) -> Request | None:
        """None if it is malformed."""
        with suppress(InvalidInput):
            if not letter.whole_size:
                return parse(entry, letter.fields, letter.shared, self._schema)
        return None

    def _refuses_label(self, request: Request) -> bool:
        names = set(names_in(request.label)) if request.label else set()
        if len(names) > 1 and not self._schema.has_sets:
            return True
        return self._has_list and not names <= self._labels

    def _in_answer(self, answer: dict[str, Any]) -> list[Any]:
        ours = {"label", "labels", "by", "entry", "confidence", "probabilities", "reason", "error"}
        if answer.get("reason") != "refused":
            ours.add("id")
        found = [value for name, value in answer.items() if name not in ours]
        return [*found, self._without_labels(str(answer.get("error", "")))]

    def _unknown_labels(self, value: Any) -> list[Any]:
        if isinstance(value, str) and value not in self._labels:
            value = values_in([value])
        given = value if isinstance(value, list) else [value]
        return [each for each in given if not (isinstance(each, str) and each in self._labels)]

    def _without_labels(self, reason: str) -> str:
        """It may name the nearest of the model's labels, besides what was sent."""
        return _QUOTED.sub(lambda it: "…" if it[0][1:-1] in self._labels else it[0], reason)
