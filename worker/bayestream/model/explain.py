"""Why a text got its scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayestream.model.counts.tables import COUNTS
from bayestream.model.kinds.base import Kind
from bayestream.text.feature_keys import ASIDES, ATTRIBUTES, FIELDS, PAIRS
from bayestream.text.parts import OWN
from bayestream.text.texts import Texts


def _describe(texts: Texts, feature: int) -> dict[str, str]:
    first, second = (texts.names[place] for place in texts.spelling[:, feature])
    view = texts.view_of[feature]
    if view == ASIDES:
        return {"feature": second, "type": "word"}
    if view == PAIRS:
        return {"feature": f"{first or '<start>'} {second or '<end>'}", "type": "pair"}
    if view == FIELDS:
        return {"feature": f"{first}:{second}", "type": "field", "field": first}
    if view == ATTRIBUTES:
        return {"feature": second, "type": "attribute", "field": second.partition("=")[0]}
    return {"feature": second, "type": "word" if texts.is_word[feature] else "punctuation"}


def _each_word_once(evidence: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A word outside the sender's own has two views, which make one row."""
    rows: dict[object, dict[str, Any]] = {}
    for number, row in enumerate(evidence):
        first = rows.setdefault(
            number if row["part"] == OWN else (row["part"], row["feature"]), row
        )
        for name in ("count", "contribution") if first is not row else ():
            first[name] = {label: value + row[name][label] for label, value in first[name].items()}
    return list(rows.values())


def explain(kind: Kind, text: int) -> dict[str, Any]:
    """`scores`, `prior` and `evidence`, by label. Features that no label has are left out."""
    if not kind.is_ready():
        return {"scores": {}, "prior": {}, "evidence": []}
    counts, texts = kind.counts, kind.counts.texts
    scores = kind.score(range(text, text + 1)).log[:, 0]
    slots = dict(sorted((counts.names[slot], slot) for slot in np.flatnonzero(np.isfinite(scores))))

    def by_label(values: NDArray[Any]) -> dict[str, Any]:
        return dict(zip(slots, values[list(slots.values())].tolist(), strict=True))

    places = texts.places_of(np.array([text]))[0]
    found = np.array([texts.occurrences[places], texts.segment_of[places] % texts.views])
    part_of = {
        word: part for part, word in texts.spelling[:, found[0, found[1] == ASIDES]].T.tolist()
    }
    (features, views), times = np.unique(
        found[:, counts.seen[found[0]] > 0], axis=1, return_counts=True
    )
    as_written = np.lexsort([*texts.spelling[::-1, features], views])
    features, views, times = features[as_written], views[as_written], times[as_written]
    parts = kind.explain(text, features, views)
    held, repeats = counts.table.take(features)[COUNTS], texts.fingerprints[text : text + 1]

    def part(feature: int, view: int) -> str:
        named, word = texts.spelling[:, feature].tolist()
        return OWN if view < ASIDES else texts.names[named if view == ASIDES else part_of[word]]

    evidence: list[dict[str, Any]] = [
        {
            **_describe(texts, feature),
            "part": part(feature, int(views[column])),
            "times": int(times[column]),
            "count": by_label(held[:, column]),
            **{key: by_label(values[:, column]) for key, values in parts.details.items()},
            "contribution": by_label(parts.contributions[:, column] * times[column]),
        }
        for column, feature in enumerate(features.tolist())
    ]
    evidence = _each_word_once(evidence)
    evidence += [
        {
            "feature": f"<{name}>",
            "type": name,
            "part": OWN,
            "times": 1,
            "count": by_label(counts.table.take(repeats)[COUNTS, :, 0]),
            **{key: by_label(np.zeros(len(values))) for key in parts.details},
            "contribution": by_label(values),
        }
        for name, values in parts.wholes.items()
    ]
    return {"scores": by_label(scores), "prior": by_label(parts.prior), "evidence": evidence}
