"""What a user can choose about a model."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Annotated, Any

import numpy as np

from bayestream.declaring import Option, check_fields, number, options_of, wrong_type
from bayestream.errors import InvalidInput
from bayestream.model.kinds import FOR_SETS, KIND_NAMED, KINDS
from bayestream.model.kinds.base import Kind
from bayestream.problems import problem
from bayestream.text.limits import check_label, check_sender
from bayestream.text.words import check_pattern

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SHORT_NAMES = {"multilingual": MULTILINGUAL_ENCODER}
MESSAGE_KEYS = ("text", "label", "id", "op", "meta", "by", "raw_mail", "document_parts")
_RESERVED = (*MESSAGE_KEYS, "data", "time", "fields", "attributes")

_MOST_PARTS = 100
MOST_LABELS = 10_000


def check_confidence(confidence: object) -> float:
    found = number("the minimum confidence", confidence)
    if not 0 <= found <= 1:
        raise InvalidInput(problem("out_of_range.confidence", value=str(confidence)))
    return found


def _check_kind(kind: object) -> object:
    if kind not in KINDS:
        raise InvalidInput(problem("unknown_kind", others=KINDS[:-1], last=KINDS[-1], kind=kind))
    return kind


def _check_precision(precision: object) -> float:
    found = number("target_precision", precision)
    if not 0 <= found < 1:
        raise InvalidInput(problem("out_of_range.precision"))
    return found


def _check_labels(labels: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(check_label, _listed("labels", labels))))


def _check_machines(machines: object) -> tuple[str, ...]:
    senders = {check_sender(each) for each in _listed("machines", machines)}
    if "" in senders:
        raise InvalidInput(problem("unnamed_machine"))
    return tuple(sorted(senders))


def _check_thresholds(thresholds: object) -> dict[str, float]:
    if not isinstance(thresholds, Mapping):
        raise wrong_type("label_confidence", "a dict", thresholds)
    return {check_label(label): check_confidence(least) for label, least in thresholds.items()}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A model's settings; docs/reference/settings.md explains each."""

    # They are stored in this order. The fixed ones decide the features or their counts.
    kind: Annotated[
        str,
        Option(
            "How the model learns.",
            choices=tuple(KINDS),
            check=_check_kind,
            is_fixed=True,
            http=("create", "seed", "rebuild"),
        ),
    ] = "boosted"
    multi_label: Annotated[
        bool,
        Option(
            "An example has a set of labels.", is_fixed=True, http=("create", "seed", "rebuild")
        ),
    ] = False
    stop_words: Annotated[
        tuple[str, ...], Option("Words to leave out.", placeholder="english|FILE", is_fixed=True)
    ] = ()
    keep_case: Annotated[bool, Option("Tell upper case from lower.", is_fixed=True)] = False
    token_pattern: Annotated[
        str | None,
        Option("Keep only the words that match this in full.", placeholder="REGEX", is_fixed=True),
    ] = None
    encoder: Annotated[
        str | None,
        Option(
            "`multilingual`, or any ONNX encoder; implies semantic.",
            placeholder="NAME|FOLDER",
            is_fixed=True,
            http=("create", "seed", "rebuild"),
            http_choices=tuple(SHORT_NAMES),
        ),
    ] = None
    fields: Annotated[
        tuple[str, ...],
        Option(
            "More text, such as subject. Repeatable.",
            placeholder="NAME",
            repeats=True,
            is_fixed=True,
            http=("create", "seed"),
        ),
    ] = ()
    attributes: Annotated[
        tuple[str, ...],
        Option(
            "A category, such as channel. Repeatable.",
            placeholder="NAME",
            repeats=True,
            is_fixed=True,
            http=("create", "seed"),
        ),
    ] = ()
    labels: Annotated[
        tuple[str, ...],
        Option(
            "The only labels that may be learned.",
            placeholder="A,B,...",
            check=_check_labels,
            http=("create", "seed", "configure"),
        ),
    ] = ()
    machines: Annotated[
        tuple[str, ...],
        Option(
            "This sender's labels are a machine's. Repeatable.",
            placeholder="WHO",
            repeats=True,
            check=_check_machines,
        ),
    ] = ()
    alpha: Annotated[float, Option("Smoothing; implies classic.", least=0)] = 1.0
    min_confidence: Annotated[
        float,
        Option(
            "Decline to answer below this probability.",
            least=0,
            most=1,
            check=check_confidence,
            http=("configure",),
        ),
    ] = 0.0
    label_confidence: Annotated[
        dict[str, float],
        Option(
            "That label's own threshold. Repeatable.",
            placeholder="LABEL=P",
            repeats=True,
            check=_check_thresholds,
            http=("configure",),
        ),
    ] = field(default_factory=dict, hash=False)
    target_precision: Annotated[
        float,
        Option(
            "Set the threshold so that this share of answers is right.",
            check=_check_precision,
            http=("configure",),
        ),
    ] = 0.0
    window: Annotated[int, Option("Be the latest N examples; 0 for all.", least=0)] = 0
    keep_text: Annotated[
        bool, Option("Without text: no late labels, forget, review or window.")
    ] = True
    keep_examples: Annotated[int, Option("Stay correctable.", least=0, section="Limits")] = (
        1_000_000
    )
    keep_predictions: Annotated[int, Option("Await a late label.", least=0, section="Limits")] = (
        100_000
    )
    keep_backlog: Annotated[int, Option("Seeded rows that wait.", least=0, section="Limits")] = (
        1_000_000
    )
    keep_bytes: Annotated[
        int,
        Option(
            "For each of those three, and each stream but `in`.",
            least=0,
            section="Limits",
            http=("configure",),
        ),
    ] = 512 * 2**20
    max_labels: Annotated[
        int, Option("Labels in the model.", least=2, most=MOST_LABELS, section="Limits")
    ] = 1000
    max_out: Annotated[
        int, Option("Length of `out`.", least=1, section="Limits", http=("configure",))
    ] = 1_000_000
    max_dead: Annotated[
        int, Option("Length of `dead`.", least=1, section="Limits", http=("configure",))
    ] = 10_000

    def __post_init__(self) -> None:
        for name, option in SETTINGS.items():
            if not option.check:
                object.__setattr__(self, name, _of_its_type(option, getattr(self, name)))
        check_fields(self, SETTINGS)
        if KIND_NAMED[self.kind].has_encoder:
            name = self.encoder or DEFAULT_ENCODER
            object.__setattr__(self, "encoder", SHORT_NAMES.get(name, name))
        elif self.encoder is not None:
            raise InvalidInput(problem("setting_of_other_kind.encoder", kind=self.kind))
        if self.window and not self.keep_text:
            raise InvalidInput(problem("window_needs_texts"))
        if self.labels and not 2 <= len(self.labels) <= self.max_labels:
            raise InvalidInput(problem("out_of_range.labels", most=self.max_labels))
        reserved = (*_RESERVED, "labels") if self.multi_label else _RESERVED
        _check_parts(self.fields + self.attributes, reserved)

    @property
    def kind_type(self) -> type[Kind]:
        return (FOR_SETS if self.multi_label else KIND_NAMED)[self.kind]

    @property
    def has_threshold(self) -> bool:
        return bool(self.min_confidence or self.target_precision or self.label_confidence)

    @property
    def thresholds(self) -> list[float]:
        """All that were set, whatever their labels are called."""
        return [self.min_confidence, self.target_precision, *sorted(self.label_confidence.values())]

    @property
    def keeps_answers(self) -> bool:
        return self.keep_text and self.keep_predictions > 0

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        if unknown := changes.keys() - SETTING_NAMES:
            raise InvalidInput(problem("unknown_setting", name=min(unknown), known=SETTING_NAMES))
        if changes.get("encoder"):
            changes = {"kind": "semantic", **changes}
        if changes.get("kind", self.kind) != self.kind:
            changes = {"encoder": None, **changes}
        changed = replace(self, **changes)
        if changes.get("token_pattern"):
            check_pattern(changes["token_pattern"])
        if "alpha" in changes and changed.kind != "classic":
            raise InvalidInput(problem("setting_of_other_kind.alpha", kind=changed.kind))
        return changed

    @classmethod
    def chosen(cls, choices: Mapping[str, Any]) -> "Settings":
        return cls(kind="classic" if "alpha" in choices else "boosted").changed(choices)


SETTINGS = options_of(Settings)
SETTING_NAMES = tuple(SETTINGS)
FIXED_AT_CREATION = tuple(name for name, option in SETTINGS.items() if option.is_fixed)


def _of_its_type(option: Option, value: object) -> object:
    """In its one form, whatever sort of list or truth value it came as."""
    if option.type is bool:
        if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
            raise wrong_type(option.name, "True or False", value)
        return bool(value)
    if option.type is str and not isinstance(value, str | None):
        raise wrong_type(option.name, "a string", value)
    if option.type == tuple[str, ...]:
        strings = _strings(option.name, value)
        return tuple(sorted(set(strings))) if option.repeats else strings
    return value


def _listed(name: str, values: object) -> tuple[Any, ...]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise wrong_type(name, "a list", values)
    return tuple(values)


def _strings(name: str, values: object) -> tuple[str, ...]:
    listed = _listed(name, values)
    for value in listed:
        if not isinstance(value, str):
            raise wrong_type(f"each of {name}", "a string", value)
    return tuple(map(str, listed))


def _check_parts(names: tuple[str, ...], reserved: tuple[str, ...]) -> None:
    if len(names) > _MOST_PARTS:
        raise InvalidInput(problem("too_many_fields", most=_MOST_PARTS))
    for name in names:
        if name in reserved or names.count(name) > 1:
            raise InvalidInput(problem("invalid_field_name.taken", name=name))
        if not (re.fullmatch(r"[^=\s]([^=]{0,62}[^=\s])?", name) and name.isprintable()):
            raise InvalidInput(problem("invalid_field_name", name=name))
