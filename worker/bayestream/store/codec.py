"""Stored bytes to values and back, for every format that was ever released.

What is written is always of the newest format. docs/storage.md describes both.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from bayestream.errors import Damaged, NewerVersion
from bayestream.model.kinds import KINDS
from bayestream.model.settings import SETTING_NAMES, Settings
from bayestream.quality.audit import Audit
from bayestream.store.head import FORMAT, Head, State
from bayestream.store.records import Example, KeptPrediction
from bayestream.text.words import NEWEST_RULES
from bayestream.upgrade import format_1

# What decoding raises on anything but the bytes that were written.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, msgspec.MsgspecError)

_JSON_ARRAY = ord("[")

encode = msgspec.json.Encoder().encode
_state = msgspec.json.Decoder(State).decode
encode_example = msgspec.msgpack.Encoder().encode
_example = msgspec.msgpack.Decoder(Example).decode
_answer = msgspec.json.Decoder(KeptPrediction).decode


def newer(what: str) -> NewerVersion:
    return NewerVersion(f"the model was made by a newer version ({what}): upgrade Bayestream")


def check_format(stored: object) -> int:
    if str(stored) not in ("1", str(FORMAT)):
        raise newer(f"it is in storage format {stored}, and this one reads up to {FORMAT}")
    return int(str(stored))


@lru_cache(maxsize=256)
def decode_settings(data: bytes, stored_format: int) -> Settings:
    values: dict[str, Any] = msgspec.json.decode(data)
    for name in values.keys() - SETTING_NAMES:
        raise newer(f"it has the setting {name!r}")
    if values.get("kind", KINDS[0]) not in KINDS:
        raise newer(f"it is of the kind {values['kind']!r}")
    return Settings(**format_1.settings(values) if stored_format == 1 else values)


def decode_state(data: bytes, stored_format: int, settings: Settings) -> State:
    if stored_format == 1:
        return format_1.state(msgspec.json.decode(data), settings)
    try:
        state = _state(data)
    except msgspec.ValidationError as error:
        raise newer(str(error)) if "unknown field" in str(error) else error from None
    if state.rules > NEWEST_RULES:
        raise newer(f"it splits words by the rules of version {state.rules}")
    return state


def decode_head(fields: Mapping[bytes, bytes]) -> Head:
    if not fields:
        return Head(Settings(), State.first(Settings()))
    try:
        stored_format = check_format(fields[b"format"].decode(errors="replace"))
        settings = decode_settings(fields[b"settings"], stored_format)
        state = decode_state(fields[b"state"], stored_format, settings)
        stamps = (fields[b"stamp"].decode(), fields.get(b"epoch", b"").decode())
        return Head(settings, state, stored_format, int(fields[b"version"]), *stamps)
    except MALFORMED as error:
        raise Damaged(f"its settings or totals cannot be read ({error})") from None


def encode_head(head: Head) -> dict[str, bytes]:
    return {
        "format": b"%d" % FORMAT,
        "version": b"%d" % head.version,
        "stamp": head.stamp.encode(),
        "epoch": head.epoch.encode(),
        "settings": encode(head.settings),
        "state": encode(head.state),
    }


def copy_state(state: State) -> State:
    return _state(encode(state))


def decode_example(data: bytes, state: State) -> Example:
    try:
        return format_1.example(data, state) if data[0] == _JSON_ARRAY else _example(data)
    except MALFORMED:
        raise Damaged("a kept example cannot be read") from None


def decode_answer(data: bytes, state: State) -> KeptPrediction:
    try:
        return format_1.answer(data, state) if data[1:2] == b'"' else _answer(data)
    except MALFORMED:
        raise Damaged("a kept prediction cannot be read") from None


def decode_audit(data: bytes | None) -> Audit:
    try:
        return msgspec.json.decode(data, type=Audit) if data else Audit()
    except MALFORMED:
        raise Damaged("its audit cannot be read") from None
