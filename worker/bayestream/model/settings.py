"""What a user can choose about a model."""

import math
import re
from dataclasses import dataclass

from bayestream.errors import InvalidInput

KINDS = ("boosted", "classic")
FIXED_AT_CREATION = ("kind", "stop_words", "keep_case", "token_pattern")

_LARGEST = 10**13  # Lua prints larger numbers with an exponent.
_WHOLE_NUMBERS = {
    "window": (0, _LARGEST),
    "keep_examples": (0, _LARGEST),
    "keep_predictions": (0, _LARGEST),
    "keep_bytes": (0, _LARGEST),
    "max_labels": (2, 10_000),
    "max_out": (1, _LARGEST),
    "max_dead": (1, _LARGEST),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A model's settings; docs/cli.md explains each."""

    kind: str = "boosted"
    stop_words: tuple[str, ...] = ()
    keep_case: bool = False
    token_pattern: str | None = None
    alpha: float = 1.0
    min_confidence: float = 0.0
    window: int = 0
    keep_text: bool = True
    keep_examples: int = 1_000_000
    keep_predictions: int = 100_000
    keep_bytes: int = 512 * 2**20
    max_labels: int = 1000
    max_out: int = 1_000_000
    max_dead: int = 10_000

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InvalidInput(f"kind must be boosted or classic, not {self.kind!r}")
        if isinstance(self.stop_words, str):
            raise InvalidInput("stop_words must be a list of words, not one string")
        object.__setattr__(self, "stop_words", tuple(self.stop_words))
        check_alpha(self.alpha)
        check_confidence(self.min_confidence)
        for name, (least, most) in _WHOLE_NUMBERS.items():
            value = getattr(self, name)
            if type(value) is not int or not least <= value <= most:
                raise InvalidInput(f"{name} must be a whole number from {least} to {most:,}")
        if self.window and not self.keep_text:
            raise InvalidInput("a window needs the texts that it will subtract: keep text")
        try:
            re.compile(self.token_pattern or "")
        except re.error as error:
            raise InvalidInput(f"the token pattern is not a regular expression: {error}") from None


def check_alpha(alpha: float) -> None:
    if not (math.isfinite(alpha) and 0 <= alpha <= _LARGEST):
        raise InvalidInput(f"alpha must be a number from 0 to {_LARGEST:.0e}, not {alpha}")


def check_confidence(confidence: float) -> None:
    if not 0 <= confidence <= 1:
        raise InvalidInput(f"the minimum confidence must be from 0 to 1, not {confidence}")
