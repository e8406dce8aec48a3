"""What a user can choose about a model."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from dataclasses import fields as fields_of
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayestream.errors import InvalidInput
from bayestream.model.kinds import FOR_SETS, KIND_NAMED, KINDS
from bayestream.model.kinds.base import Kind
from bayestream.text.limits import check_label, check_sender
from bayestream.text.words import check_pattern

# These decide the features or their counts, so only `rebuild` changes them.
FIXED_AT_CREATION = (
    *("kind", "stop_words", "keep_case", "token_pattern"),
    *("encoder", "fields", "attributes", "multi_label"),
)
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SHORT_NAMES = {"multilingual": MULTILINGUAL_ENCODER}
MESSAGE_KEYS = ("text", "label", "id", "op", "meta", "by", "raw_mail", "document_parts")
_RESERVED = (*MESSAGE_KEYS, "data", "time", "fields", "attributes")

_LARGEST = 10**13  # Lua prints larger numbers with an exponent.
_MOST_PARTS = 100
MOST_LABELS = 10_000
_WHOLE_NUMBERS = {
    "window": (0, _LARGEST),
    "keep_examples": (0, _LARGEST),
    "keep_predictions": (0, _LARGEST),
    "keep_backlog": (0, _LARGEST),
    "keep_bytes": (0, _LARGEST),
    "max_labels": (2, MOST_LABELS),
    "max_out": (1, _LARGEST),
    "max_dead": (1, _LARGEST),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A model's settings; docs/cli.md explains each."""

    kind: str = "boosted"
    multi_label: bool = False
    stop_words: tuple[str, ...] = ()
    keep_case: bool = False
    token_pattern: str | None = None
    encoder: str | None = None
    fields: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()
    alpha: float = 1.0
    min_confidence: float = 0.0
    label_confidence: dict[str, float] = field(default_factory=dict, hash=False)
    target_precision: float = 0.0
    window: int = 0
    keep_text: bool = True
    keep_examples: int = 1_000_000
    keep_predictions: int = 100_000
    keep_backlog: int = 1_000_000
    keep_bytes: int = 512 * 2**20
    max_labels: int = 1000
    max_out: int = 1_000_000
    max_dead: int = 10_000

    def __post_init__(self) -> None:
        for name, value in self._checked().items():
            object.__setattr__(self, name, value)
        if self.kind not in KINDS:
            raise InvalidInput(
                f"kind must be {', '.join(KINDS[:-1])} or {KINDS[-1]}, not {self.kind!r}"
            )
        if KIND_NAMED[self.kind].has_encoder:
            name = self.encoder or DEFAULT_ENCODER
            object.__setattr__(self, "encoder", SHORT_NAMES.get(str(name), name))
        elif self.encoder is not None:
            raise InvalidInput(f"encoder belongs to semantic models; {self.kind} has none")
        if self.window and not self.keep_text:
            raise InvalidInput("a window needs the texts that it will subtract: keep text")
        if not (math.isfinite(self.alpha) and 0 <= self.alpha <= _LARGEST):
            raise InvalidInput(f"alpha must be a number from 0 to {_LARGEST:.0e}, not {self.alpha}")
        if not 0 <= self.target_precision < 1:
            raise InvalidInput("target_precision must be from 0 (off) up to, but not, 1")
        if self.labels and not 2 <= len(self.labels) <= self.max_labels:
            raise InvalidInput(f"labels must list from 2 to {self.max_labels:,} (max_labels) names")
        _check_parts(self.fields + self.attributes, _RESERVED + ("labels",) * self.multi_label)

    @property
    def kind_type(self) -> type[Kind]:
        return (FOR_SETS if self.multi_label else KIND_NAMED)[self.kind]

    @property
    def has_threshold(self) -> bool:
        return bool(self.min_confidence or self.target_precision or self.label_confidence)

    @property
    def keeps_answers(self) -> bool:
        return self.keep_text and self.keep_predictions > 0

    def _checked(self) -> dict[str, Any]:
        """Each value in its one form, whatever sort of list or number it came as."""
        values: dict[str, Any] = {}
        for name in ("multi_label", "keep_case", "keep_text"):
            values[name] = _boolean(name, getattr(self, name))
        for name in ("alpha", "target_precision"):
            values[name] = _number(name, getattr(self, name))
        for name, bounds in _WHOLE_NUMBERS.items():
            values[name] = whole_number(name, getattr(self, name), *bounds)
        for name in ("token_pattern", "encoder"):
            if not isinstance(getattr(self, name), str | None):
                raise _wrong_type(name, "a string", getattr(self, name))
        for name in ("fields", "attributes"):
            values[name] = tuple(sorted(set(_strings(name, getattr(self, name)))))
        if not isinstance(self.label_confidence, Mapping):
            raise _wrong_type("label_confidence", "a dict", self.label_confidence)
        return values | {
            "stop_words": _strings("stop_words", self.stop_words),
            "labels": tuple(dict.fromkeys(map(check_label, _listed("labels", self.labels)))),
            "machines": _senders(self.machines),
            "min_confidence": check_confidence(self.min_confidence),
            "label_confidence": {
                check_label(label): check_confidence(least)
                for label, least in self.label_confidence.items()
            },
        }

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        for name in changes.keys() - SETTING_NAMES:
            known = ", ".join(SETTING_NAMES)
            raise InvalidInput(f"there is no setting {name!r}; there are {known}")
        if changes.get("encoder"):
            changes = {"kind": "semantic", **changes}
        if changes.get("kind", self.kind) != self.kind:
            changes = {"encoder": None, **changes}
        changed = replace(self, **changes)
        if changes.get("token_pattern"):
            check_pattern(changes["token_pattern"])
        if "alpha" in changes and changed.kind != "classic":
            raise InvalidInput(
                f"alpha belongs to classic models; {changed.kind} has no such setting"
            )
        return changed

    @classmethod
    def chosen(cls, choices: Mapping[str, Any]) -> "Settings":
        return cls(kind="classic" if "alpha" in choices else "boosted").changed(choices)


SETTING_NAMES = tuple(each.name for each in fields_of(Settings))


def _wrong_type(name: str, wanted: str, value: object) -> InvalidInput:
    return InvalidInput(f"{name} must be {wanted}, not {type(value).__name__} {value!r:.40}")


def _boolean(name: str, value: object) -> bool:
    if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
        raise _wrong_type(name, "True or False", value)
    return bool(value)


def _number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise _wrong_type(name, "a number", value)
    return float(value)


def whole_number(name: str, value: object, least: int, most: int = _LARGEST) -> int:
    wanted = f"a whole number from {least} to {most:,}"
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise _wrong_type(name, wanted, value)
    if not least <= int(value) <= most:
        raise InvalidInput(f"{name} must be {wanted}")
    return int(value)


def _listed(name: str, values: object) -> tuple[Any, ...]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise _wrong_type(name, "a list", values)
    return tuple(values)


def _strings(name: str, values: object) -> tuple[str, ...]:
    listed = _listed(name, values)
    for value in listed:
        if not isinstance(value, str):
            raise _wrong_type(f"each of {name}", "a string", value)
    return tuple(map(str, listed))


def _senders(values: object) -> tuple[str, ...]:
    senders = {check_sender(each) for each in _listed("machines", values)}
    if "" in senders:
        raise InvalidInput("a machine needs a name: the `by` of its labels")
    return tuple(sorted(senders))


def _check_parts(names: tuple[str, ...], reserved: tuple[str, ...]) -> None:
    if len(names) > _MOST_PARTS:
        raise InvalidInput(f"a model has at most {_MOST_PARTS} fields and attributes")
    for name in names:
        if name in reserved or names.count(name) > 1:
            raise InvalidInput(f"{name!r} has another meaning, so cannot be a field or attribute")
        if not (re.fullmatch(r"[^=\s]([^=]{0,62}[^=\s])?", name) and name.isprintable()):
            raise InvalidInput(f"{name!r} cannot name a field: use 1 to 64 characters, and no =")


def check_confidence(confidence: object) -> float:
    number = _number("the minimum confidence", confidence)
    if not 0 <= number <= 1:
        raise InvalidInput(f"the minimum confidence must be from 0 to 1, not {confidence}")
    return number
