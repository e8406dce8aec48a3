"""Format 2 differs from today's in its state, and may still hold rows and records of format 1."""

import msgspec

from bayestream.model.settings import Settings
from bayestream.store import codec
from bayestream.store.head import State
from bayestream.upgrade.patterns import respelled


def state(data: bytes, settings: Settings) -> tuple[State, dict[str, int]]:
    """With the numbers of the labels that records of format 1 name."""
    plain = msgspec.json.decode(data)
    del plain["format_1_rows"]
    numbers = plain.pop("format_1_labels")
    plain["word_rules"] = plain.pop("rules")
    plain["token_pattern"] = respelled(settings.token_pattern)
    plain["merged_words"] = list(map(int, plain["merged_words"]))
    return codec.decode_state(codec.encode(plain)), numbers
