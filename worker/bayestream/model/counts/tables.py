"""A batch's counts and misses by feature and label slot, in a form to compute on."""

import numpy as np

from bayestream.arrays import Ints, ranges

COUNTS, MISSES = 0, 1
_MOST_DENSE_CELLS = 8_000_000

Entries = tuple[Ints, Ints, Ints]  # features, slots, and values by layer; ordered by feature


class DenseTable:
    def __init__(self, slots: int, features: int, largest: int) -> None:
        # A feature's row is in one piece, so that reading it costs one cache miss.
        self._data: Ints = np.zeros((features, 2, slots), np.int32 if largest < 2**29 else np.int64)

    def take(self, features: Ints) -> Ints:
        """A layer by slot by feature array."""
        rows: Ints = self._data.take(features, axis=0)
        return rows.transpose(1, 2, 0)

    def counts_at(self, slots: Ints, features: Ints) -> Ints:
        counts: Ints = self._data[features, COUNTS, slots]
        return counts

    def _places(self, slots: Ints, features: Ints) -> Ints:
        places: Ints = features * (2 * self._data.shape[2])
        places += slots
        return places

    def _add_at(self, layer: int, places: Ints, amounts: Ints | int) -> None:
        from_layer = self._data.reshape(-1)[layer * self._data.shape[2] :]
        # np.add.at is only fast when the types match.
        np.add.at(from_layer, places, np.asarray(amounts, self._data.dtype))

    def add(self, layer: int, slots: Ints, features: Ints, amounts: Ints | int) -> None:
        self._add_at(layer, self._places(slots, features), amounts)

    def add_both(self, slots: Ints, features: Ints, counts: Ints, misses: Ints) -> None:
        places = self._places(slots, features)
        self._add_at(COUNTS, places, counts)
        self._add_at(MISSES, places, misses)

    def entries(self) -> Entries:
        """Those that are not zero."""
        in_use = self._data != 0
        (found,) = (in_use[:, COUNTS] | in_use[:, MISSES]).reshape(-1).nonzero()
        width = self._data.shape[2]
        features = found // width
        before = features * width
        return features, found - before, self._data.take(found + before + np.array([[0], [width]]))


class SparseTable:
    """The same table for a huge text on a model of many labels. Each `add` rebuilds it."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._places: Ints = np.zeros(0, np.int64)
        self._values = np.zeros((2, 0), np.int64)  # by layer

    def take(self, features: Ints) -> Ints:
        starts = self._places.searchsorted(features * self._slots)
        widths = self._places.searchsorted((features + 1) * self._slots) - starts
        found = ranges(starts, widths)
        columns = np.arange(len(features)).repeat(widths)
        block = np.zeros((2, self._slots, len(features)), np.int64)
        block[:, self._places[found] % self._slots, columns] = self._values[:, found]
        return block

    def counts_at(self, slots: Ints, features: Ints) -> Ints:
        self.add(COUNTS, slots, features, 0)
        places = self._places.searchsorted(features * self._slots + slots)
        counts: Ints = self._values[COUNTS, places]
        return counts

    def add(self, layer: int, slots: Ints, features: Ints, amounts: Ints | int) -> None:
        before = len(self._places)
        places = np.concatenate([self._places, features * self._slots + slots])
        self._places, moved = np.unique(places, return_inverse=True)
        values = np.zeros((2, len(self._places)), np.int64)
        values[:, moved[:before]] = self._values
        np.add.at(values[layer], moved[before:], amounts)
        self._values = values

    def add_both(self, slots: Ints, features: Ints, counts: Ints, misses: Ints) -> None:
        self.add(COUNTS, slots, features, counts)
        self.add(MISSES, slots, features, misses)

    def entries(self) -> Entries:
        in_use = self._values.any(axis=0)
        features, slots = np.divmod(self._places[in_use], self._slots)
        return features, slots, self._values[:, in_use]


Table = DenseTable | SparseTable


def make_table(slots: int, features: int, largest: int) -> Table:
    if slots * features <= _MOST_DENSE_CELLS:
        return DenseTable(slots, features, largest)
    return SparseTable(slots)
