"""Looking features up in several runs."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from bayestream.arrays import FeatureKeys, ranges
from bayestream.model.counts.cells import Cells, Found
from bayestream.store.runs.run import LAST_KEY

_FEW_KEYS = 1000  # For so few, it is the number of numpy's calls that costs.


def find_in(parts: Iterable[Cells], keys: FeatureKeys) -> Found:
    if len(keys) <= _FEW_KEYS and keys.max() < LAST_KEY:
        parts = list(parts)
        if len(parts) > 1:
            return _find_together(parts, keys)
    return Found.join([cells.find(keys) for cells in parts])


def _find_together(parts: Sequence[Cells], keys: FeatureKeys) -> Found:
    bounds = keys.repeat(2)
    bounds[1::2] += 1  # A key's cells end where those of the next number would start.
    edges = np.concatenate([cells.keys.searchsorted(bounds) for cells in parts])
    starts = edges[::2]
    widths = edges[1::2] - starts  # by part, and then by key
    part_ends = widths.cumsum()[len(keys) - 1 :: len(keys)].tolist()
    (hits,) = widths.nonzero()
    widths = widths[hits]
    places = ranges(starts[hits], widths)
    labels, counts, misses = [], [], []
    for cells, (start, end) in zip(parts, pairwise([0, *part_ends]), strict=True):
        own = places[start:end]
        labels.append(cells.labels[own])
        counts.append(cells.counts[own])
        misses.append(cells.misses[own])
    features = (hits % len(keys)).repeat(widths)
    return Found(features, Cells(keys[features], *map(np.concatenate, (labels, counts, misses))))
