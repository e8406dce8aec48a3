"""Stored bytes to values and back. docs/reference/storage.md describes the format."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec.structs import FieldInfo, astuple

from bayestream.caching import remembered
from bayestream.errors import Damaged, NewerVersion
from bayestream.model.kinds import KINDS
from bayestream.model.labels import Label
from bayestream.model.settings import SETTING_NAMES, Settings
from bayestream.problems import problem
from bayestream.quality.audit import Audit
from bayestream.quality.figures import LiveFigures
from bayestream.store.copying import copier_of
from bayestream.store.head import FORMAT, Head, State
from bayestream.store.records import BacklogRow, Example, KeptPrediction
from bayestream.text.words import NEWEST_RULES

# What decoding raises on anything but the bytes that were written.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, msgspec.MsgspecError)

encode = msgspec.json.Encoder().encode
copy_state: Callable[[State], State] = copier_of(State)
encode_example = msgspec.msgpack.Encoder().encode
_example = msgspec.msgpack.Decoder(Example).decode
_backlog_row = msgspec.json.Decoder(BacklogRow).decode
_answer = msgspec.json.Decoder(KeptPrediction).decode


decode_label: Callable[[bytes], Label] = msgspec.json.Decoder(Label).decode


def check_format(stored: bytes) -> None:
    if stored != b"%d" % FORMAT:
        number = stored.decode(errors="replace")
        raise NewerVersion(problem("newer_version.format", format=number, newest=FORMAT))


def _size_of(settings: Settings) -> int:
    return 1000 + 100 * (len(settings.labels) + len(settings.stop_words))


@remembered(_size_of)
def decode_settings(data: bytes) -> Settings:
    values: dict[str, Any] = msgspec.json.decode(data)
    if unknown := values.keys() - SETTING_NAMES:
        raise NewerVersion(problem("newer_version.setting", setting=min(unknown)))
    if values.get("kind", KINDS[0]) not in KINDS:
        raise NewerVersion(problem("newer_version.kind", kind=values["kind"]))
    return Settings(**values)


def _declared(field: FieldInfo) -> tuple[str, Any, Any]:
    defaults = {"default": field.default, "default_factory": field.default_factory}
    return field.name, field.type, msgspec.field(name=field.encode_name, **defaults)


# The stored state has each of the live figures as a field of its own.
_FIELDS, _FIGURES = msgspec.structs.fields(State), msgspec.structs.fields(LiveFigures)
_PLACE = State.__struct_fields__.index("figures")
_StoredState = msgspec.defstruct(
    "_StoredState",
    map(_declared, (*_FIELDS[:_PLACE], *_FIGURES, *_FIELDS[_PLACE + 1 :])),
    forbid_unknown_fields=True,
)
_stored_state = msgspec.json.Decoder(_StoredState).decode


def encode_state(state: State) -> bytes:
    values = astuple(state)
    return encode(_StoredState(*values[:_PLACE], *astuple(state.figures), *values[_PLACE + 1 :]))


def decode_state(data: bytes) -> State:
    try:
        values = list(astuple(_stored_state(data)))
    except msgspec.ValidationError as error:
        if "unknown field" in str(error):
            raise NewerVersion(problem("newer_version.state", cause=str(error))) from None
        raise
    figures = slice(_PLACE, _PLACE + len(_FIGURES))
    values[figures] = [LiveFigures(*values[figures])]
    state = State(*values)
    if state.word_rules > NEWEST_RULES:
        raise NewerVersion(problem("newer_version.word_rules", rules=state.word_rules))
    return state


def unreadable_head(error: Exception) -> Damaged:
    return Damaged(f"its settings or totals cannot be read ({error})")


def decode_head(fields: Mapping[bytes, bytes]) -> Head:
    if not fields:
        return Head(Settings(), State.first(Settings()))
    try:
        check_format(fields[b"format"])
        return Head(
            settings=decode_settings(fields[b"settings"]),
            state=decode_state(fields[b"state"]),
            format=FORMAT,
            stamp=fields[b"stamp"].decode(),
            epoch=fields[b"epoch"].decode(),
            version=int(fields[b"version"]),
            size=len(fields[b"state"]),
        )
    except MALFORMED as error:
        raise unreadable_head(error) from None


def encode_head(head: Head, state: bytes = b"") -> dict[str, bytes]:
    """`state` is its own, if that has been encoded already."""
    return {
        "format": b"%d" % FORMAT,
        "version": b"%d" % head.version,
        "stamp": head.stamp.encode(),
        "epoch": head.epoch.encode(),
        "settings": encode(head.settings),
        "state": state or encode_state(head.state),
    }


def decode_example(data: bytes) -> Example:
    try:
        return _example(data)
    except MALFORMED:
        raise Damaged("a kept example cannot be read") from None


def encode_unnumbered(answer: KeptPrediction) -> bytes:
    """Up to its last comma. The commit adds its number, and closes the array."""
    data = encode(answer)
    return data[: data.rindex(b",") + 1]


def decode_answer(data: bytes) -> KeptPrediction:
    try:
        return _answer(data)
    except MALFORMED:
        raise Damaged("a kept prediction cannot be read") from None


def decode_backlog_row(data: bytes) -> BacklogRow:
    try:
        return _backlog_row(data)
    except MALFORMED:
        raise Damaged("a row of its backlog cannot be read") from None


def decode_audit(data: bytes | None) -> Audit:
    try:
        return msgspec.json.decode(data, type=Audit) if data else Audit()
    except MALFORMED:
        raise Damaged("its audit cannot be read") from None
