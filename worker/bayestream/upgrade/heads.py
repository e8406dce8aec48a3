"""The head of a model in an earlier format, or of one whose conversion is under way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from bayestream.store import codec
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.upgrade import format_1, format_2

# In the head for as long as a conversion is under way. It holds `EarlierHead.numbers`.
UNCONVERTED = b"unconverted"


@dataclass(frozen=True)
class EarlierHead(Head):
    """Its settings and state are today's. The model may have rows and records of format 1."""

    numbers: Mapping[str, int] = field(default_factory=dict)  # of the labels that those name


def decode(store: Store, fields: Mapping[bytes, bytes]) -> Head:
    stored_format = fields.get(b"format")
    try:
        if stored_format == b"1":
            settings = format_1.settings(fields[b"settings"])
            state = format_1.state(fields[b"state"], settings)
            state.word_rules = format_1.word_rules(store, state)
            numbers = state.names.numbers()
        elif stored_format == b"2":
            settings = codec.decode_settings(fields[b"settings"])
            state, numbers = format_2.state(fields[b"state"], settings)
        else:
            head = codec.decode_head(fields)
            if UNCONVERTED not in fields:
                return head
            settings, state = head.settings, head.state
            numbers = msgspec.json.decode(fields[UNCONVERTED])
        return EarlierHead(
            settings=settings,
            state=state,
            format=1 if stored_format == b"1" else 2,
            stamp=fields[b"stamp"].decode(),
            epoch=fields.get(b"epoch", b"").decode(),
            version=int(fields[b"version"]),
            numbers=numbers,
        )
    except codec.MALFORMED as error:
        raise codec.unreadable_head(error) from None
