"""Runs: cells as they are stored. A commit adds a run, and upkeep merges runs.

A run never changes. It is cut into pages by the first bits of its keys, so that a reader can
fetch the few that it needs, and a writer stores thousands of cells with one command.
"""

import os
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import msgspec
import numpy as np

from bayestream.arrays import FeatureKeys
from bayestream.errors import Damaged
from bayestream.model.counts.cells import Cells

LAST_KEY = 2**64 - 1
_CELLS_PER_PAGE = 128  # at most, on average
_FEWEST_MERGED = 4
_CELLS_PER_SLICE = 250_000
_COLUMNS = ("f0", "f1", "f2", "f3")  # as numpy names those of a cell


@cache
def _cell_type(*bits: int) -> np.dtype[np.void]:
    widths = [np.min_scalar_type(-(2**each)).itemsize for each in bits]
    return np.dtype(",".join(["<u8", *(f"<i{width}" for width in widths)]))


class Run(msgspec.Struct, array_like=True, frozen=True):
    id: str
    cells: int
    bits: int  # of a key, which name its page
    largest: tuple[int, int, int]  # bounds on the labels, counts and misses, which set their widths

    @classmethod
    def new(cls, cells: int, largest: tuple[int, int, int]) -> "Run":
        bits = (cells // _CELLS_PER_PAGE).bit_length()
        return cls(id=os.urandom(6).hex(), cells=cells, bits=bits, largest=largest)

    @classmethod
    def of(cls, cells: Cells) -> "Run":
        labels, counts, misses = (int(np.abs(column).max()) for column in cells.numbers)
        return cls.new(len(cells), (labels, counts, misses))

    @property
    def cell_type(self) -> np.dtype[np.void]:
        return _cell_type(*map(int.bit_length, self.largest))

    @property
    def size(self) -> int:
        """In bytes."""
        return self.cells * self.cell_type.itemsize

    @property
    def pages(self) -> range:
        return range(1 << self.bits)

    def pages_between(self, low: int, high: int) -> range:
        shift = 64 - self.bits
        return range(low >> shift, (high >> shift) + 1)

    def page_of(self, keys: FeatureKeys) -> FeatureKeys:
        return keys >> np.uint64(1) >> np.uint64(63 - self.bits)  # A shift by 64 is undefined.

    def fields(self, pages: Sequence[int]) -> list[str]:
        return [f"{self.id}:{page}" for page in pages]

    def pack(self, cells: Cells, pages: range) -> list[bytes]:
        packed = np.empty(len(cells), self.cell_type)
        for name, column in zip(_COLUMNS, (cells.keys, *cells.numbers), strict=True):
            packed[name] = column
        data = packed.tobytes()
        if not self.bits:
            return [data]
        edges = np.arange(pages.start, pages.stop + 1, dtype=np.uint64)
        starts = (self.page_of(cells.keys).searchsorted(edges) * packed.itemsize).tolist()
        return [data[start:end] for start, end in pairwise(starts)]

    def unpack(self, pages: Sequence[bytes]) -> Cells:
        data = b"".join(pages)
        cell_type = self.cell_type
        if len(data) % cell_type.itemsize:
            raise Damaged("a page of its counts is cut short")
        packed = np.frombuffer(data, cell_type)
        return Cells(*[packed[name].copy() for name in _COLUMNS])


class Merge(msgspec.Struct):
    """A merge of runs that takes several commits. Its output counts once it is whole."""

    inputs: list[str]
    output: Run
    slices_done: int = 0
    cells: int = 0


def slices(cells: int) -> list[tuple[int, int]]:
    """First and last keys that cut so many cells into pieces for one command each."""
    step = 2**64 >> (cells // _CELLS_PER_SLICE).bit_length()
    return [(low, low + step - 1) for low in range(0, 2**64, step)]


def due_for_merging(runs: Sequence[Run]) -> Sequence[Run]:
    """The newest runs, once they outweigh the one before them. So a model has few runs, and a
    cell is written again only as often as its run doubles."""
    newer = sum(run.cells for run in runs)
    for first, run in enumerate(runs[: 1 - _FEWEST_MERGED]):
        newer -= run.cells
        if newer >= run.cells:
            return runs[first:]
    return []
