"""Format 1 has a row for each feature, under the feature's spelling, and names its labels.

A row's cell is a uint16 slot, an int64 count and, for boosted, int64 misses. A pair has a space
in its spelling, and a fingerprint starts with a tab. Records are JSON arrays.
"""

from collections.abc import Mapping, Sequence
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
from bayestream.quality.figures import LiveFigures
from bayestream.quality.live import Quality
from bayestream.store.head import State
from bayestream.store.keys import Keys
from bayestream.store.records import Example, KeptPrediction, LabelEvent
from bayestream.store.store import Store
from bayestream.text.documents import Document
from bayestream.text.feature_keys import FINGERPRINT, PAIRS, TOKENS, VIEWS, hashes, joined, keyed
from bayestream.text.words import DISPUTED_SYMBOLS, OLD_EMOJI_RULES, PLAIN_RULES, Tokeniser
from bayestream.upgrade.patterns import respelled

_SIGNALS = [TOKENS, PAIRS, CORRECTION, COVERAGE, PRIOR]


def rows_key(keys: Keys) -> str:
    return keys.prefix + "rows"


def log_key(keys: Keys) -> str:
    return keys.prefix + "log"


def settings(data: bytes) -> Settings:
    """Types were not checked, and any value of these two was taken for its truth."""
    values = msgspec.json.decode(data)
    flags = {name: bool(values[name]) for name in values.keys() & {"keep_case", "keep_text"}}
    return Settings(**values | flags)


def _blend(plain: dict[str, Any]) -> Blend:
    weights = np.array(FIRST_WEIGHTS)
    curvature = np.zeros((len(FIRST_WEIGHTS),) * 2)
    weights[_SIGNALS] = plain["weights"]
    curvature[np.ix_(_SIGNALS, _SIGNALS)] = plain["curvature"]
    return Blend(weights.tolist(), curvature.tolist())


def _totals(label: dict[str, Any]) -> LabelTotals:
    by_view = label["features"][:2]  # It had only tokens and pairs.
    by_view += [0] * (VIEWS - len(by_view))
    return LabelTotals(documents=label["documents"], words=label["words"], features=by_view)


def state(data: bytes, settings: Settings) -> State:
    """A label's number is its slot plus one."""
    plain = msgspec.json.decode(data)
    slots, quality = plain["totals"]["slots"], plain["quality"]
    labels = {number: label for number, label in enumerate(slots, 1) if label}
    numbers = {label["name"]: number for number, label in labels.items()}
    totals = {number: _totals(label) for number, label in labels.items() if label["documents"]}
    by_label = {numbers[name]: row for name, row in quality["by_label"].items() if name in numbers}
    blend = _blend(plain["blend"]) if settings.kind == "boosted" else None
    return State(
        word_rules=PLAIN_RULES,
        token_pattern=respelled(settings.token_pattern),
        kind=msgspec.Raw(msgspec.json.encode(blend)),
        names=LabelNames({number: name for name, number in numbers.items()}, last=len(slots)),
        totals=Totals(totals, plain["totals"]["vocabulary"]),
        lessons=sum(label.documents for label in totals.values()),
        examples=plain["examples"],
        example_bytes=plain["example_bytes"],
        forgotten=plain["forgotten"],
        figures=LiveFigures(
            Quality(recorded=quality["scored"], **quality | {"by_label": by_label})
        ),
        rehearsals_owed=plain["blend"]["rehearsals_owed"],
    )


def word_rules(store: Store, state: State) -> int:
    """Format 1 took its emoji from whichever table was installed. Its words show which."""
    rows = store.fields(rows_key(store.keys), list(DISPUTED_SYMBOLS))
    symbols = [symbol for symbol, row in zip(DISPUTED_SYMBOLS, rows, strict=True) if row]
    if any(any(store.fields(store.keys.words(label), symbols)) for label in state.labels()):
        return OLD_EMOJI_RULES
    return PLAIN_RULES


def is_example(data: bytes) -> bool:
    return data.startswith(b"[")


def is_answer(data: bytes) -> bool:
    return data.startswith(b'["')


def example(data: bytes, numbers: Mapping[str, int]) -> Example:
    name, text, position, misses, *rest = msgspec.json.decode(data)
    label = numbers[name] if name else NO_LABEL
    # A label lost its slot only once all the misses on it had cancelled out.
    trace = Trace({numbers[name]: miss for name, miss in misses.items() if name in numbers})
    history = [LabelEvent(label, position)] if label else []
    # By place, since a record may end with the next three fields of today's, or without them.
    return Example(label, Document(text), position, trace, history, *rest)


def answer(data: bytes, numbers: Mapping[str, int]) -> KeptPrediction:
    text, order_key, given, best, confidence = msgspec.json.decode(data)
    given = None if given is None else numbers.get(given, NO_LABEL)
    best = numbers.get(best, NO_LABEL)
    return KeptPrediction(Document(text), order_key, given=given, best=best, confidence=confidence)


def found_in(rows: Sequence[bytes], keys: FeatureKeys, settings: Settings) -> Found:
    has_misses = settings.kind == "boosted"
    cell_type = np.dtype("<u2,<i8,<i8" if has_misses else "<u2,<i8")
    widths, spare = np.divmod(np.fromiter(map(len, rows), np.int64), cell_type.itemsize)
    if spare.any():
        raise Damaged("a row of its counts is cut short")
    packed = np.frombuffer(b"".join(rows), cell_type)
    features = np.arange(len(rows)).repeat(widths)
    misses = packed["f2"] if has_misses else np.zeros(len(packed), np.int64)
    labels = packed["f0"].astype(np.int64) + 1
    return Found(features, Cells(keys[features], labels, packed["f1"], misses))


def cells_of(rows: Mapping[bytes, bytes], settings: Settings, rules: int) -> Cells:
    is_word = Tokeniser(rules=rules).is_word
    names = [name.decode() for name in rows]
    halves = [name.partition(" ") for name in names]
    first, second = (hashes(half[side] for half in halves) for side in (0, 2))
    are_words = np.array([settings.kind == "classic" or is_word(name) for name in names], np.bool_)
    keys = np.where(
        [bool(half[1]) for half in halves],
        keyed(joined(first, second), PAIRS),
        keyed(first, TOKENS, are_words),
    )
    fingerprints = [number for number, name in enumerate(names) if name.startswith("\t")]
    digests = bytes.fromhex("".join(names[number][1:] for number in fingerprints))
    keys[fingerprints] = keyed(np.frombuffer(digests, "<u8"), FINGERPRINT)
    return found_in(list(rows.values()), keys, settings).cells.summed()
