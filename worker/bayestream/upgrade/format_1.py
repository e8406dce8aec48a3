"""Format 1, which is only read. It has a row for each feature, under the feature's spelling."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from bayestream.arrays import FeatureKeys
from bayestream.errors import Damaged
from bayestream.model.counts.cells import Cells, Found
from bayestream.model.kinds.base import Trace
from bayestream.model.kinds.blend import CORRECTION, COVERAGE, FIRST_WEIGHTS, PRIOR, Blend
from bayestream.model.labels import NO_LABEL, LabelNames, LabelTotals, Totals
from bayestream.model.settings import Settings
from bayestream.quality.live import Quality
from bayestream.store.head import State
from bayestream.store.records import Example, KeptPrediction, Labelling
from bayestream.text.documents import Document
from bayestream.text.feature_keys import FINGERPRINT, PAIRS, TOKENS, hashes, joined, keyed
from bayestream.text.texts import Texts
from bayestream.text.words import PLAIN_RULES, Tokeniser

_SIGNALS = [TOKENS, PAIRS, CORRECTION, COVERAGE, PRIOR]


def settings(values: dict[str, Any]) -> dict[str, Any]:
    """Types were not checked, and any value of these two was taken for its truth."""
    return values | {
        name: bool(values[name]) for name in values.keys() & {"keep_case", "keep_text"}
    }


def _blend(plain: dict[str, Any]) -> Blend:
    weights, curvature = np.array(FIRST_WEIGHTS), np.zeros((len(FIRST_WEIGHTS),) * 2)
    weights[_SIGNALS] = plain["weights"]
    curvature[np.ix_(_SIGNALS, _SIGNALS)] = plain["curvature"]
    return Blend(weights.tolist(), curvature.tolist())


def state(plain: dict[str, Any], settings: Settings) -> State:
    """A label's number is its slot plus one."""
    slots, quality = plain["totals"]["slots"], plain["quality"]
    labels = {number: label for number, label in enumerate(slots, 1) if label}
    numbers = {label["name"]: number for number, label in labels.items()}
    totals = {
        number: LabelTotals(
            label["documents"], label["words"], [*label["features"][:2], 0, 0, 0][:4]
        )
        for number, label in labels.items()
        if label["documents"]
    }
    by_label = {numbers[name]: row for name, row in quality["by_label"].items() if name in numbers}
    blend = _blend(plain["blend"]) if settings.kind == "boosted" else None
    return State(
        rules=PLAIN_RULES,
        kind=msgspec.Raw(msgspec.json.encode(blend)),
        names=LabelNames({number: name for name, number in numbers.items()}, last=len(slots)),
        totals=Totals(totals, plain["totals"]["vocabulary"]),
        lessons=sum(label.documents for label in totals.values()),
        examples=plain["examples"],
        example_bytes=plain["example_bytes"],
        forgotten=plain["forgotten"],
        quality=Quality(recorded=quality["scored"], **quality | {"by_label": by_label}),
        rehearsals_owed=plain["blend"]["rehearsals_owed"],
        format_1_rows=0,
        format_1_labels=numbers,
    )


def example(data: bytes, state: State) -> Example:
    name, text, position, misses, *rest = msgspec.json.decode(data)
    numbers = state.format_1_labels
    label = numbers[name] if name else NO_LABEL
    # A label lost its slot only once all the misses on it had cancelled out.
    trace = Trace({numbers[name]: miss for name, miss in misses.items() if name in numbers})
    history = [Labelling(label, position)] if label else []
    return Example(label, Document(text), position, trace, history, *rest)


def answer(data: bytes, state: State) -> KeptPrediction:
    text, moment, given, best, confidence = msgspec.json.decode(data)
    given = None if given is None else state.format_1_labels.get(given, NO_LABEL)
    best = state.format_1_labels.get(best, NO_LABEL)
    return KeptPrediction(Document(text), moment, given, best, confidence)


def row_names(texts: Texts) -> list[str]:
    """By feature."""
    names = [
        f"{texts.names[first]} {texts.names[second]}" if view == PAIRS else texts.names[second]
        for view, first, second in zip(
            texts.view_of.tolist(), *texts.spelling.tolist(), strict=True
        )
    ]
    for feature, digest in zip(texts.fingerprints.tolist(), texts.digests, strict=True):
        names[feature] = "\t" + digest.hex()
    return names


def found_in(rows: Sequence[bytes], keys: FeatureKeys, settings: Settings) -> Found:
    """A row's cell is a uint16 slot, an int64 count and, for boosted, int64 misses."""
    has_misses = settings.kind == "boosted"
    cell_type = np.dtype("<u2,<i8" + ",<i8" * has_misses)
    widths, spare = np.divmod(np.fromiter(map(len, rows), np.int64), cell_type.itemsize)
    if spare.any():
        raise Damaged("a row of its counts is cut short")
    packed, features = np.frombuffer(b"".join(rows), cell_type), np.arange(len(rows)).repeat(widths)
    misses = packed["f2"] if has_misses else np.zeros(len(packed), np.int64)
    labels = packed["f0"].astype(np.int64) + 1
    return Found(features, Cells(keys[features], labels, packed["f1"], misses))


def cells_of(names: Sequence[str], rows: Sequence[bytes], settings: Settings, rules: int) -> Cells:
    is_word = Tokeniser(rules=rules).is_word
    halves = [name.partition(" ") for name in names]
    first, second = (hashes(half[side] for half in halves) for side in (0, 2))
    are_words = np.array([settings.kind == "classic" or is_word(name) for name in names], np.bool_)
    keys = np.where(
        [bool(half[1]) for half in halves],
        keyed(joined(first, second), PAIRS),
        keyed(first, TOKENS, are_words),
    )
    prints = [number for number, name in enumerate(names) if name.startswith("\t")]
    digests = bytes.fromhex("".join(names[number][1:] for number in prints))
    keys[prints] = keyed(np.frombuffer(digests, "<u8"), FINGERPRINT)
    return found_in(rows, keys, settings).cells.summed()
