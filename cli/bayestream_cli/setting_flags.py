"""The flags of a model's settings. Each group gives only those that were passed."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from bayestream import KINDS, InvalidInput
from bayestream.files import read_stop_words
from bayestream_cli.flags import MinConfidence

Kind = StrEnum("Kind", {name: name for name in KINDS})  # type: ignore[misc]


def _setting(meaning: str, *names: str, **options: Any) -> Any:
    return Option(*names, help=meaning, rich_help_panel="Settings", **options)


def _limit(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="Limits")


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


@dataclass
class WordFlags:
    """How a message becomes features, and what they are counted for."""

    multi_label: Annotated[bool | None, _setting("An example has a set of labels.")] = None
    keep_case: Annotated[bool, _setting("Tell upper case from lower.", "--keep-case")] = False
    token_pattern: Annotated[
        str | None, _setting("Keep only the words that match this in full.", metavar="REGEX")
    ] = None
    field: Annotated[
        list[str] | None, _setting("More text, such as subject. Repeatable.", metavar="NAME")
    ] = None
    attribute: Annotated[
        list[str] | None, _setting("A category, such as channel. Repeatable.", metavar="NAME")
    ] = None

    def given(self) -> dict[str, Any]:
        fields, attributes = (
            None if not names else [name for name in names if name]
            for names in (self.field, self.attribute)
        )
        given = _given(
            {"keep_case": self.keep_case or None, "fields": fields, "attributes": attributes}
            | {"multi_label": self.multi_label}
        )
        return given | (
            {} if self.token_pattern is None else {"token_pattern": self.token_pattern or None}
        )


@dataclass
class KindFlags:
    kind: Annotated[Kind | None, _setting("Default: boosted.")] = None
    encoder: Annotated[
        str | None,
        _setting("`multilingual`, or any ONNX encoder; implies semantic.", metavar="NAME|FOLDER"),
    ] = None
    stop_words: Annotated[str | None, _setting("Words to leave out.", metavar="english|FILE")] = (
        None
    )

    def given(self) -> dict[str, Any]:
        words = read_stop_words(self.stop_words) if self.stop_words else self.stop_words
        return _given(
            {
                "kind": self.kind and self.kind.value,
                "encoder": self.encoder,
                "stop_words": () if words == "" else words,
            }
        )


@dataclass
class Adjustable:
    alpha: Annotated[float | None, _setting("Smoothing; implies classic. Default: 1.")] = None
    labels: Annotated[
        str | None, _setting("The only labels that may be learned.", metavar="A,B,...")
    ] = None
    machine: Annotated[
        list[str] | None,
        _setting("This sender's labels are a machine's. Repeatable.", metavar="WHO"),
    ] = None
    min_confidence: MinConfidence = None
    label_confidence: Annotated[
        list[str] | None, _setting("That label's own threshold. Repeatable.", metavar="LABEL=P")
    ] = None
    target_precision: Annotated[
        float | None, _setting("Set the threshold so that this share of answers is right.")
    ] = None
    window: Annotated[int | None, _setting("Be the latest N examples; 0 for all.")] = None
    keep_text: Annotated[
        bool | None, _setting("Without text: no late labels, forget, review or window.")
    ] = None
    keep_examples: Annotated[int | None, _limit("Stay correctable. Default: 1,000,000.")] = None
    keep_predictions: Annotated[int | None, _limit("Await a late label. Default: 100,000.")] = None
    keep_backlog: Annotated[int | None, _limit("Seeded rows that wait. Default: 1,000,000.")] = None
    keep_bytes: Annotated[
        int | None, _limit("For each of those three, and each stream but `in`. Default: 512 MiB.")
    ] = None
    max_labels: Annotated[int | None, _limit("Labels in the model. Default: 1,000.")] = None
    max_out: Annotated[int | None, _limit("Length of `out`. Default: 1,000,000.")] = None
    max_dead: Annotated[int | None, _limit("Length of `dead`. Default: 10,000.")] = None

    def given(self) -> dict[str, Any]:
        given = _given(vars(self) | {"label_confidence": self.label_confidence or None})
        if machines := given.pop("machine", None):
            given["machines"] = [name for name in machines if name]
        if self.labels is not None:
            given["labels"] = [name for name in self.labels.split(",") if name.strip()]
        if self.label_confidence:
            pairs = [each.rpartition("=") for each in self.label_confidence if each]
            try:
                given["label_confidence"] = {label: float(least) for label, _, least in pairs}
            except ValueError:
                raise InvalidInput("--label-confidence takes LABEL=P, such as spam=0.99") from None
        return given
