"""Why a text got its scores."""

from typing import Any

import numpy as np

from bayestream.model.cells import COUNTS
from bayestream.model.kind import Kind
from bayestream.model.texts import PAIRS


def explain(kind: Kind, text: int) -> dict[str, Any]:
    """`scores`, `prior` and `evidence`, by label. Features that no label has are left out."""
    space, texts = kind.space, kind.space.texts
    slots = {name: slot for name, slot in sorted(space.slot_of.items()) if space.documents[slot]}
    if len(slots) < 2:
        return {"scores": {}, "prior": {}, "evidence": []}

    def by_label(values: np.ndarray) -> dict[str, Any]:
        return dict(zip(slots, values[list(slots.values())].tolist(), strict=True))

    start, stop = texts.bounds[[text * texts.views, (text + 1) * texts.views]]
    features, times = np.unique(texts.occurrences[start:stop], return_counts=True)
    known = space.seen[features] > 0
    features, times = features[known], times[known]
    parts = kind.explain(text, features)
    counts = space.table.take(features)[COUNTS].astype(np.int64)
    evidence = []
    for column, feature in enumerate(features.tolist()):
        name, sort = texts.features[feature], "word" if texts.is_word[feature] else "punctuation"
        if texts.view_of[feature] == PAIRS:
            first, second = name.split(" ")
            name, sort = f"{first or '<start>'} {second or '<end>'}", "pair"
        evidence.append(
            {
                "feature": name,
                "type": sort,
                "times": int(times[column]),
                "count": by_label(counts[:, column]),
                **{key: by_label(values[:, column]) for key, values in parts.details.items()},
                "contribution": by_label(parts.contributions[:, column] * times[column]),
            }
        )
    return {
        "scores": by_label(kind.score(range(text, text + 1)).log[:, 0]),
        "prior": by_label(parts.prior),
        "evidence": evidence,
    }
