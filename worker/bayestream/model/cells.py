"""The counts of a batch's features: packed rows as they are stored, and tables to compute on.

A row belongs to one feature and has one cell for each label slot in use. A cell is a
little-endian uint16 slot and then an int64 for each layer: the count, and for boosted the misses.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from bayestream.model.arrays import Floats, Ints, ranges

COUNTS, MISSES = 0, 1
_MOST_DENSE_CELLS = 4_000_000


@cache
def _cell_type(layers: int) -> np.dtype[np.void]:
    return np.dtype([("slot", "<u2"), ("values", "<i8", (layers,))])


@dataclass(frozen=True)
class Cells:
    """Cells in use, ordered by feature and then by slot."""

    features: Ints
    slots: Ints
    values: Floats  # layer by cell

    @classmethod
    def unpack(cls, rows: Sequence[bytes], layers: int) -> "Cells":
        cell_type = _cell_type(layers)
        packed = np.frombuffer(b"".join(rows), cell_type)
        widths = np.fromiter(map(len, rows), np.int64, len(rows)) // cell_type.itemsize
        return cls(
            np.arange(len(rows)).repeat(widths),
            packed["slot"].astype(np.int64),
            packed["values"].T.astype(np.float64),
        )

    def pack(self, features: Ints) -> list[bytes]:
        """The rows of these ascending features, which must cover every cell."""
        packed = np.empty(len(self.slots), _cell_type(len(self.values)))
        packed["slot"] = self.slots
        packed["values"] = self.values.T
        data = packed.tobytes()
        starts = (self.features.searchsorted(features) * packed.itemsize).tolist()
        return [data[start:end] for start, end in pairwise([*starts, len(data)])]


class DenseTable:
    def __init__(self, cells: Cells, slots: int, features: int) -> None:
        self._data = np.zeros((len(cells.values), slots, features))
        self._data[:, cells.slots, cells.features] = cells.values

    def take(self, features: Ints) -> Floats:
        """A layer by slot by feature array."""
        return self._data.take(features, axis=2)

    def add(self, layer: int, slots: Ints, features: Ints, amounts: Floats) -> None:
        flat = self._data[layer].reshape(-1)
        np.add.at(flat, slots * self._data.shape[2] + features, amounts)

    def cells(self, features: Ints) -> Cells:
        block = self.take(features)
        columns, slots = np.nonzero(np.any(block, axis=0).T)
        return Cells(features[columns], slots, block[:, slots, columns])


class SparseTable:
    """The same table for a huge text on a model of many labels. Each `add` rebuilds it."""

    def __init__(self, cells: Cells, slots: int) -> None:
        self._slots = slots
        self._keys = cells.features * slots + cells.slots
        self._values = cells.values

    def _find(self, features: Ints) -> tuple[Ints, Ints]:
        starts = self._keys.searchsorted(features * self._slots)
        widths = self._keys.searchsorted((features + 1) * self._slots) - starts
        return ranges(starts, widths), np.arange(len(features)).repeat(widths)

    def take(self, features: Ints) -> Floats:
        found, columns = self._find(features)
        block = np.zeros((len(self._values), self._slots, len(features)))
        block[:, self._keys[found] % self._slots, columns] = self._values[:, found]
        return block

    def add(self, layer: int, slots: Ints, features: Ints, amounts: Floats) -> None:
        before = len(self._keys)
        keys = np.concatenate([self._keys, features * self._slots + slots])
        self._keys, places = np.unique(keys, return_inverse=True)
        values = np.zeros((len(self._values), len(self._keys)))
        values[:, places[:before]] = self._values
        np.add.at(values[layer], places[before:], amounts)
        self._values = values

    def cells(self, features: Ints) -> Cells:
        found, _ = self._find(features)
        found = found[self._values[:, found].any(axis=0)]
        return Cells(*np.divmod(self._keys[found], self._slots), self._values[:, found])


def make_table(cells: Cells, slots: int, features: int) -> DenseTable | SparseTable:
    if slots * features <= _MOST_DENSE_CELLS:
        return DenseTable(cells, slots, features)
    return SparseTable(cells, slots)
