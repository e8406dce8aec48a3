"""Why a text got its scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayestream.model.counts.tables import COUNTS
from bayestream.model.kinds.base import Kind
from bayestream.text.feature_keys import ASIDES, ATTRIBUTES, ECHOES, FIELDS, PAIRS
from bayestream.text.parts import OWN
from bayestream.text.passages import UNWEIGHED
from bayestream.text.texts import LOOKED_UP, Features, Texts


def _describe(features: Features, feature: int) -> dict[str, str]:
    first, second = (features.names[place] for place in features.spelling[:, feature])
    view = features.view_of[feature]
    if view == ASIDES:
        return {"feature": second, "type": "word"}
    if view == PAIRS:
        return {"feature": f"{first or '<start>'} {second or '<end>'}", "type": "pair"}
    if view == FIELDS:
        return {"feature": f"{first}:{second}", "type": "field", "field": first}
    if view == ATTRIBUTES:
        return {"feature": second, "type": "attribute", "field": second.partition("=")[0]}
    return {"feature": second, "type": "word" if features.is_word[feature] else "punctuation"}


class _Use(NamedTuple):
    """Of one feature in one view."""

    times: int
    weight: float
    part: str


def _uses(kind: Kind, text: Texts) -> dict[tuple[int, int], _Use]:
    """By feature and view. Of several passages that have a feature, the heaviest counts."""
    names = text.features.names
    firsts, seconds = text.features.spelling
    features, views = text.occurrences.tolist(), text.segment_of.tolist()
    weights = kind.occurrence_weights(text).tolist()
    numbers = [UNWEIGHED] * len(features)
    kinds = {}
    if text.rivals is not None:
        numbers = text.rivals.passage_of.tolist()
        kinds = dict(enumerate(text.rivals.kinds.tolist(), 1))
    uses: dict[tuple[int, int], _Use] = {}
    aside_of: dict[int, str] = {}  # by word
    for feature, view, weight, number in zip(features, views, weights, numbers, strict=True):
        part = kinds.get(number, OWN)
        if view == ASIDES and number != LOOKED_UP:
            part = aside_of[seconds[feature]] = names[firsts[feature]]
        elif view == ECHOES:
            part = aside_of[seconds[feature]]
        earlier = uses.get((feature, view))
        if earlier and kind.words_only:
            uses[feature, view] = earlier._replace(times=earlier.times + 1)
        elif weight > (earlier.weight if earlier else 0):
            uses[feature, view] = _Use(times=1, weight=weight, part=part)
    return uses


def _each_word_once(evidence: list[dict[str, Any]], features: list[int]) -> list[dict[str, Any]]:
    """A word may have several views, which make one row for each part that has it."""
    rows: dict[object, dict[str, Any]] = {}
    counted: set[tuple[str, int]] = set()
    for feature, row in zip(features, evidence, strict=True):
        key = (row["part"], row["feature"]) if row["type"] == "word" else feature
        first = rows.setdefault(key, row)
        names = ["contribution"] if (row["part"], feature) in counted else ["contribution", "count"]
        counted.add((row["part"], feature))
        if first is row:
            continue
        for name in names:
            first[name] = {label: value + row[name][label] for label, value in first[name].items()}
    return list(rows.values())


def explain(kind: Kind, place: int) -> dict[str, Any]:
    """`scores`, `prior` and `evidence`, by label. Features that no label has are left out."""
    if not kind.is_ready():
        return {"scores": {}, "prior": {}, "evidence": []}
    counts = kind.counts
    text = counts.texts[range(place, place + 1)]
    scores = kind.score(text).log[:, 0]
    slots = dict(sorted((counts.names[slot], slot) for slot in np.flatnonzero(np.isfinite(scores))))

    def by_label(values: NDArray[Any]) -> dict[str, Any]:
        return dict(zip(slots, values[list(slots.values())].tolist(), strict=True))

    uses = {key: use for key, use in _uses(kind, text).items() if counts.seen[key[0]]}
    features, views = np.array(list(uses), np.int64).reshape(-1, 2).T
    as_written = np.lexsort([*counts.features.spelling[::-1, features], views])
    features, views = features[as_written], views[as_written]
    in_order = [uses[key] for key in zip(features.tolist(), views.tolist(), strict=True)]
    parts = kind.explain(text, features, views, np.array([use.weight for use in in_order]))
    held = counts.table.take(features)[COUNTS]
    evidence: list[dict[str, Any]] = [
        {
            **_describe(counts.features, feature),
            "part": use.part,
            "times": use.times,
            "count": by_label(held[:, column]),
            **{key: by_label(values[:, column]) for key, values in parts.details.items()},
            "contribution": by_label(parts.contributions[:, column] * use.times),
        }
        for column, (feature, use) in enumerate(zip(features.tolist(), in_order, strict=True))
    ]
    evidence = _each_word_once(evidence, features.tolist())
    evidence += [
        {
            "feature": f"<{name}>",
            "type": name,
            "part": OWN,
            "times": 1,
            "count": by_label(counts.table.take(text.fingerprints)[COUNTS, :, 0]),
            **{key: by_label(np.zeros(len(values))) for key in parts.details},
            "contribution": by_label(values),
        }
        for name, values in parts.wholes.items()
    ]
    return {"scores": by_label(scores), "prior": by_label(parts.prior), "evidence": evidence}
