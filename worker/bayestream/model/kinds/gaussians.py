"""Gaussian Bayes on vectors, with one covariance for all labels.

docs/reference/kinds.md has the formulas.
Its statistics are whole-number sums, so they subtract exactly.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from bayestream.arrays import Floats, Ints, Vectors
from bayestream.caching import remembered
from bayestream.errors import Damaged
from bayestream.model.labels import EVERY, NO_LABEL, Label, rows_of

_PRIOR_EXAMPLES = 700  # how many examples' worth of round covariance is mixed in

Entry = tuple[Label, bytes]  # a label and a vector
Entries = Mapping[Entry, int]  # how many times each was added; under 0 if it was taken out


def as_vectors(rows: Iterable[bytes], width: int) -> Vectors:
    return np.frombuffer(b"".join(rows), np.int8).reshape(-1, width)


class _Packed(msgspec.Struct, array_like=True):
    width: int
    labels: list[int]
    cell_bytes: int
    cells: bytes  # each label's count and sum, then the upper triangle of the products


@lru_cache(maxsize=4)
def _triangle(width: int) -> Ints:
    return np.flatnonzero(np.triu(np.ones((width, width), np.bool_)))


def _added(by_label: Mapping[int, Ints], entries: Entries, width: int) -> dict[int, Ints]:
    rows = np.ones((len(entries), width + 1), np.int64)
    rows[:, 1:] = as_vectors((vector for _, vector in entries), width)
    rows *= np.fromiter(entries.values(), np.int64)[:, None]
    sums = dict(by_label)
    for (label, _), row in zip(entries, rows, strict=True):
        for each in rows_of(label):
            sums[each] = sums[each] + row if each in sums else row
    return {label: row for label, row in sums.items() if row[0] or row.any()}


class Sums:
    """Never changed, so a process may keep one between batches."""

    def __init__(self, by_label: Mapping[int, Ints], products: Ints) -> None:
        self.by_label = by_label  # a count, and then the sum of the vectors
        self.products = products  # the sum of x x'
        self.width = len(products)
        # Each vector is in just one of these.
        self._parts = [by_label[EVERY]] if EVERY in by_label else list(by_label.values())
        self.examples = sum(int(row[0]) for row in self._parts)

    @staticmethod
    @remembered(lambda sums: sums.size)
    def unpacked(data: bytes, width: int) -> "Sums":
        """`width` is for empty data."""
        if not data:
            return Sums({}, np.zeros((width, width), np.int64))
        try:
            packed = msgspec.msgpack.decode(data, type=_Packed)
            width, labels = packed.width, packed.labels
            cells = np.frombuffer(packed.cells, f"<i{packed.cell_bytes}").astype(np.int64)
            rows, upper = np.split(cells, [len(labels) * (width + 1)])
            products = np.zeros((width, width), np.int64)
            products.reshape(-1)[_triangle(width)] = upper
            by_label = dict(zip(labels, rows.reshape(-1, width + 1), strict=True))
        except (ValueError, TypeError, msgspec.MsgspecError):
            raise Damaged("its sums of meaning cannot be read") from None
        return Sums(by_label, products + np.triu(products, 1).T)

    @property
    def size(self) -> int:
        """In bytes, with the scatter and the precision that will be derived from it."""
        return self.width * (20 * self.width + 8 * len(self.by_label))

    def packed(self) -> bytes:
        labels = sorted(self.by_label)
        upper = self.products.take(_triangle(self.width))
        cells = np.concatenate([*map(self.by_label.__getitem__, labels), upper])
        if not (largest := np.abs(cells).max()):
            return b""
        size = 4 if largest < 2**31 else 8
        packed = _Packed(
            width=self.width,
            labels=labels,
            cell_bytes=size,
            cells=cells.astype(f"<i{size}").tobytes(),
        )
        return msgspec.msgpack.encode(packed)

    def plus(self, entries: Entries) -> "Sums":
        # Doubles are exact at this size, and multiply far faster than integers.
        vectors = as_vectors((vector for _, vector in entries), self.width).astype(np.float64)
        products = (vectors.T * np.fromiter(entries.values(), np.float64)) @ vectors
        by_label = _added(self.by_label, entries, self.width)
        return Sums(by_label, self.products + products.astype(np.int64))

    def relabelled(self, current: Callable[[int], int]) -> "Sums":
        by_label: dict[int, Ints] = {}
        for label, row in self.by_label.items():
            by_label[current(label)] = row + by_label.get(current(label), 0)
        if EVERY in by_label:  # The examples of a removed label stay.
            by_label.pop(NO_LABEL, None)
        return Sums(by_label, self.products)

    @cached_property
    def scatter(self) -> Floats:
        """Of the vectors around their labels' means or, with sets, around the mean of all."""
        rows = np.array(self._parts, np.float64).reshape(-1, self.width + 1)
        sums = rows[:, 1:]
        scatter: Floats = self.products - (sums.T / np.maximum(rows[:, 0], 1)) @ sums
        return scatter

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the covariance, to a factor that cosines ignore."""
        freedom = max(self.examples - len(self._parts), 1)
        variance = max(np.trace(self.scatter) / freedom / self.width, 1)
        covariance = self.scatter / (_PRIOR_EXAMPLES * variance) + np.eye(self.width)
        return np.linalg.inv(covariance).astype(np.float32)


def pack_entries(entries: Entries) -> bytes:
    return msgspec.msgpack.encode(list(entries.items())) if entries else b""


def unpack_entries(data: bytes) -> Counter[Entry]:
    try:
        pairs = msgspec.msgpack.decode(data, type=list[tuple[Entry, int]]) if data else []
    except msgspec.MsgspecError:
        raise Damaged("its latest vectors cannot be read") from None
    return Counter(dict(pairs))


class Centres(NamedTuple):
    """The labels' means, ready to be compared with texts."""

    overall: Floats
    precision: Floats
    directions: Floats  # by slot

    @classmethod
    def of(cls, sums: Sums, recent: Entries, labels: Sequence[int]) -> "Centres":
        """The means include what is `recent`; the covariance can do without."""
        by_label = _added(sums.by_label, recent, sums.width)
        nothing = np.zeros(sums.width + 1, np.int64)
        rows = np.array([by_label.get(label, nothing) for label in labels], np.float32)
        counts, totals = rows[:, :1], rows[:, 1:]
        parts = slice(1 if EVERY in labels else None)
        overall = totals[parts].sum(axis=0) / max(counts[parts].sum(), 1)
        means = (totals / np.maximum(counts, 1) - overall) * (counts > 0)
        directions = means @ sums.precision
        return cls(overall, sums.precision, directions / _lengths(means, directions)[:, None])

    def cosines(self, vectors: Vectors) -> Floats:
        """Slot by text. A vector of zeros means nothing, and is near no label."""
        centred = (vectors - self.overall) * vectors.any(axis=1, keepdims=True)
        cosines: Floats = self.directions @ centred.T / _lengths(centred, centred @ self.precision)
        return cosines


def _lengths(rows: Floats, times_precision: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.maximum(np.einsum("nd,nd->n", rows, times_precision), 1e-3))
    return lengths
