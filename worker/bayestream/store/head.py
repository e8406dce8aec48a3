"""The `model` hash: format, version, settings, and the state that is not kept by feature."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import orjson

from bayestream.errors import BayestreamError
from bayestream.model.blend import Blend
from bayestream.model.quality import Quality
from bayestream.model.settings import Settings
from bayestream.model.workspace import LabelTotals, Totals

FORMAT = 1


@dataclass
class State:
    totals: Totals = field(default_factory=Totals)
    blend: Blend = field(default_factory=Blend)
    quality: Quality = field(default_factory=Quality)
    examples: int = 0
    example_bytes: int = 0
    forgotten: int = 0

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "State":
        slots = [label and LabelTotals(**label) for label in plain["totals"]["slots"]]
        parts: dict[str, Any] = {
            "totals": Totals(slots, plain["totals"]["vocabulary"]),
            "blend": Blend(**plain["blend"]),
            "quality": Quality(**plain["quality"]),
        }
        return cls(**plain | parts)


class Head:
    """One committed version of a model. With no fields, a model that does not exist yet."""

    def __init__(self, fields: dict[bytes, bytes], model: str) -> None:
        stored_format = fields.get(b"format", b"%d" % FORMAT).decode(errors="replace")
        if stored_format != str(FORMAT):
            raise BayestreamError(
                f"model {model} is in storage format {stored_format}, newer than format {FORMAT} "
                "that this version reads: upgrade Bayestream"
            )
        self.exists = bool(fields)
        # Versions can repeat after a failover or a drop, so each commit also has a random stamp.
        self.version = int(fields.get(b"version", 0))
        self.stamp = fields.get(b"stamp", b"").decode()
        self._state = fields.get(b"state") or orjson.dumps(State())
        try:
            self.settings = Settings(**orjson.loads(fields.get(b"settings", b"{}")))
        except (TypeError, ValueError) as error:
            raise BayestreamError(f"the settings of model {model} are damaged: {error}") from None

    def copy_state(self) -> State:
        return State.from_plain(orjson.loads(self._state))

    @cached_property
    def state(self) -> State:
        """Not to be changed."""
        return self.copy_state()
