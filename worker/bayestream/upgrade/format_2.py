"""Format 2 differs in its state and checkpoints, and may hold rows and records of format 1."""

from typing import Any

import msgspec
import numpy as np

from bayestream.model.kinds import KIND_NAMED
from bayestream.model.settings import Settings
from bayestream.store import codec
from bayestream.store.head import State
from bayestream.text.feature_keys import ASIDES, ECHOES
from bayestream.upgrade.patterns import respelled


def _with_all_signals(blend: dict[str, Any] | None, settings: Settings) -> dict[str, Any] | None:
    """It had none for the words outside the sender's own."""
    first = msgspec.json.decode(KIND_NAMED[settings.kind].first_state())
    if blend is None or len(blend["weights"]) == len(first["weights"]):
        return blend
    known = [n for n in range(len(first["weights"])) if n not in (ASIDES, ECHOES)]
    weights, curvature = np.array(first["weights"]), np.array(first["curvature"])
    weights[known], curvature[np.ix_(known, known)] = blend["weights"], blend["curvature"]
    return {"weights": weights.tolist(), "curvature": curvature.tolist()}


def is_checkpoint(name: str) -> bool:
    return name.startswith("checkpoint:")


def checkpoint(data: bytes, settings: Settings) -> bytes:
    """One of today's stays as it is."""
    plain = msgspec.json.decode(data)
    return codec.encode(plain | {"kind": _with_all_signals(plain["kind"], settings)})


def state(data: bytes, settings: Settings) -> tuple[State, dict[str, int]]:
    """With the numbers of the labels that records of format 1 name."""
    plain = msgspec.json.decode(data)
    del plain["format_1_rows"]
    numbers = plain.pop("format_1_labels")
    plain["word_rules"] = plain.pop("rules")
    plain["token_pattern"] = respelled(settings.token_pattern)
    plain["kind"] = _with_all_signals(plain["kind"], settings)
    for _, _, by_view in plain["totals"]["labels"].values():
        by_view.append(0)
    plain["merged_words"] = list(map(int, plain["merged_words"]))
    return codec.decode_state(codec.encode(plain)), numbers
