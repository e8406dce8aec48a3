"""Why a text got its scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayestream.model.counts.tables import COUNTS
from bayestream.model.kinds.base import Kind
from bayestream.text.feature_keys import ATTRIBUTES, FIELDS, PAIRS
from bayestream.text.texts import Texts


def _describe(texts: Texts, feature: int) -> dict[str, str]:
    first, second = (texts.names[place] for place in texts.spelling[:, feature])
    view = texts.view_of[feature]
    if view == PAIRS:
        return {"feature": f"{first or '<start>'} {second or '<end>'}", "type": "pair"}
    if view == FIELDS:
        return {"feature": f"{first}:{second}", "type": "field", "field": first}
    if view == ATTRIBUTES:
        return {"feature": second, "type": "attribute", "field": second.partition("=")[0]}
    return {"feature": second, "type": "word" if texts.is_word[feature] else "punctuation"}


def explain(kind: Kind, text: int) -> dict[str, Any]:
    """`scores`, `prior` and `evidence`, by label. Features that no label has are left out."""
    if not kind.is_ready():
        return {"scores": {}, "prior": {}, "evidence": []}
    counts, texts = kind.counts, kind.counts.texts
    scores = kind.score(range(text, text + 1)).log[:, 0]
    slots = dict(sorted((counts.names[slot], slot) for slot in np.flatnonzero(np.isfinite(scores))))

    def by_label(values: NDArray[Any]) -> dict[str, Any]:
        return dict(zip(slots, values[list(slots.values())].tolist(), strict=True))

    occurrences = texts.occurrences[texts.places_of(np.array([text]))[0]]
    features, times = np.unique(occurrences[counts.seen[occurrences] > 0], return_counts=True)
    as_written = np.lexsort([*texts.spelling[::-1, features], texts.view_of[features]])
    features, times = features[as_written], times[as_written]
    parts = kind.explain(text, features)
    held, repeats = counts.table.take(features)[COUNTS], texts.fingerprints[text : text + 1]
    evidence = [
        {
            **_describe(texts, feature),
            "times": int(times[column]),
            "count": by_label(held[:, column]),
            **{key: by_label(values[:, column]) for key, values in parts.details.items()},
            "contribution": by_label(parts.contributions[:, column] * times[column]),
        }
        for column, feature in enumerate(features.tolist())
    ]
    evidence += [
        {
            "feature": f"<{name}>",
            "type": name,
            "times": 1,
            "count": by_label(counts.table.take(repeats)[COUNTS, :, 0]),
            **{key: by_label(np.zeros(len(values))) for key in parts.details},
            "contribution": by_label(values),
        }
        for name, values in parts.wholes.items()
    ]
    return {"scores": by_label(scores), "prior": by_label(parts.prior), "evidence": evidence}
