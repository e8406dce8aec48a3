"""Cells: what each label holds of each feature. They add up, so a change is cells too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayestream.arrays import FeatureKeys, Ints, firsts, ranges
from bayestream.model.labels import EVERY, NO_LABEL, LabelNames

_FEW_KEYS = 1000
_CELLS_FOR_A_SEARCH = 12  # So many are sifted in the time that it takes to search for one key.
_SPARE_BITS = 3  # Then at most one other cell in 8 gets through.


@dataclass(frozen=True, slots=True)
class Cells:
    """Ordered by key, unless they were only joined."""

    keys: FeatureKeys
    labels: Ints
    counts: Ints
    misses: Ints

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> "Cells":
        return Cells(
            self.keys[chosen], self.labels[chosen], self.counts[chosen], self.misses[chosen]
        )

    @property
    def numbers(self) -> tuple[Ints, Ints, Ints]:
        return self.labels, self.counts, self.misses

    @classmethod
    def join(cls, parts: Sequence["Cells"]) -> "Cells":
        if len(parts) < 2:
            return parts[0] if parts else NO_CELLS
        columns = zip(*((part.keys, *part.numbers) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def summed(self) -> "Cells":
        """Ordered, with one cell for each key and label, and none that is zero."""
        if not len(self):
            return self
        # Stable sorts are quick on what is mostly in order already.
        order = self.keys.argsort(kind="stable")
        places = firsts(self.keys[order]).cumsum() * (int(self.labels.max()) - EVERY + 1)
        places += self.labels[order]
        by_label = places.argsort(kind="stable")
        order = order[by_label]
        is_first = firsts(places[by_label])
        groups = is_first.cumsum() - 1
        leaders = order[is_first]
        sums = np.zeros((2, len(leaders)), np.int64)
        np.add.at(sums[0], groups, self.counts[order].astype(np.int64))
        np.add.at(sums[1], groups, self.misses[order].astype(np.int64))
        in_use = sums.any(axis=0)
        leaders = leaders[in_use]
        return Cells(self.keys[leaders], self.labels[leaders], sums[0, in_use], sums[1, in_use])

    def relabelled(self, names: LabelNames) -> "Cells":
        """With merged labels made one, and without removed ones."""
        if len(names.names) == names.last:
            return self
        labels = names.current_of(self.labels)
        return Cells(self.keys, labels, self.counts, self.misses)[labels != NO_LABEL]

    def between(self, low: int, high: int) -> "Cells":
        """Those whose key is from `low` to `high`, both included."""
        start = self.keys.searchsorted(np.uint64(low))
        return self[start : self.keys.searchsorted(np.uint64(high), "right")]

    def find(self, keys: FeatureKeys) -> "Found":
        if not len(self):
            return Found(self.labels, self)
        is_long_list = len(keys) > _FEW_KEYS and len(self) < _CELLS_FOR_A_SEARCH * len(keys)
        if is_long_list and (keys[1:] > keys[:-1]).all():
            return self._sifted(keys)
        starts = self.keys.searchsorted(keys)
        (hits,) = (self.keys.take(starts, mode="clip") == keys).nonzero()
        starts = starts[hits]
        widths = self.keys.searchsorted(keys[hits], "right") - starts
        return Found(hits.repeat(widths), self[ranges(starts, widths)])

    def _sifted(self, keys: FeatureKeys) -> "Found":
        """For ascending keys. Only the cells that share the first bits of one are looked at."""
        bits = len(keys).bit_length() + _SPARE_BITS
        shift = np.uint64(64 - bits)
        by_first_bits = np.zeros(1 << bits, np.int32)  # 1 more than the place of one such key
        by_first_bits[(keys >> shift).view(np.int64)] = np.arange(1, len(keys) + 1, dtype=np.int32)
        guesses = by_first_bits.take((self.keys >> shift).view(np.int64))
        (likely,) = (guesses > 0).nonzero()
        candidates, features = self.keys[likely], guesses[likely].astype(np.int64) - 1
        (wrong,) = (keys[features] != candidates).nonzero()
        features[wrong] = keys[:-1].searchsorted(candidates[wrong])
        (hits,) = (keys[features] == candidates).nonzero()
        return Found(features[hits], self[likely[hits]])


NO_CELLS = Cells(np.zeros(0, np.uint64), *np.zeros((3, 0), np.int64))


@dataclass(frozen=True, slots=True)
class Found:
    """The cells of some keys. One key and label may have several, which add up."""

    features: Ints  # for each cell, its key's place among those that were looked up
    cells: Cells

    @classmethod
    def join(cls, parts: Sequence["Found"]) -> "Found":
        features = np.concatenate([NO_CELLS.labels, *(part.features for part in parts)])
        return cls(features, Cells.join([part.cells for part in parts]))
