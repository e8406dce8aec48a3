"""A process's copy of runs and blobs. They never change, so the copy is never stale."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from bayestream.arrays import FeatureKeys
from bayestream.model.counts.cells import Cells, Found
from bayestream.store.head import State
from bayestream.store.keys import Keys
from bayestream.store.runs.run import Run

_MOST_CELLS = 12_000_000  # about 200 MB
_PAGES_PER_READ = 2000


class RunCache:
    """Threads share it with no lock: the worst that a race does is to fetch something twice."""

    def __init__(self, keys: Keys, fetch: Callable[[str, Sequence[str]], list[bytes]]) -> None:
        self._keys = keys
        self._fetch = fetch
        self._runs: dict[Run, Cells] = {}
        self._pages_fetched: Counter[Run] = Counter()
        self._blobs: dict[str, bytes] = {}

    def follow(self, state: State, runs: dict[Run, Cells], blobs: dict[str, bytes]) -> None:
        """Drop what this state no longer has, and keep what was just written."""
        held = self._runs | runs
        fetched = self._pages_fetched
        self._runs = {run: held[run] for run in state.runs if run in held}
        self._pages_fetched = Counter({run: fetched[run] for run in state.runs})
        known = self._blobs | {state.blobs[name]: data for name, data in blobs.items() if data}
        self._blobs = {field: known[field] for field in state.blobs.values() if field in known}

    def _pages(self, run: Run, pages: Sequence[int]) -> Iterator[Cells]:
        for start in range(0, len(pages), _PAGES_PER_READ):
            fields = run.fields(pages[start : start + _PAGES_PER_READ])
            yield run.unpack(self._fetch(self._keys.cells, fields))

    def find(self, runs: Sequence[Run], keys: FeatureKeys) -> Found:
        found: list[Found] = []
        if len(keys):
            for run in runs:
                found += (cells.find(keys) for cells in self._cells_for(run, keys))
        return Found.join(found)

    def _cells_for(self, run: Run, keys: FeatureKeys) -> Iterable[Cells]:
        if (cells := self._runs.get(run)) is not None:
            return [cells]
        pages = np.unique(run.page_of(keys)).tolist()
        # The whole run is fetched once single pages have cost half as much.
        self._pages_fetched[run] += len(pages) + 16
        has_room = sum(held.cells for held in list(self._runs)) + run.cells <= _MOST_CELLS
        if 2 * self._pages_fetched[run] < len(run.pages) or not has_room:
            return self._pages(run, pages)
        cells = self._runs[run] = Cells.join(list(self._pages(run, run.pages)))
        return [cells]

    def between(self, runs: Sequence[Run], low: int, high: int) -> Cells:
        """Joined, and not yet summed."""
        parts = []
        for run in runs:
            held = self._runs.get(run)
            pieces = self._pages(run, run.pages_between(low, high)) if held is None else [held]
            parts += [cells.between(low, high) for cells in pieces]
        return Cells.join(parts)

    def blobs(self, state: State, names: Iterable[str]) -> dict[str, bytes]:
        fields = {name: state.blobs[name] for name in names if name in state.blobs}
        known = self._blobs
        if absent := [field for field in fields.values() if field not in known]:
            known.update(zip(absent, self._fetch(self._keys.blobs, absent), strict=True))
        return {name: known[field] for name, field in fields.items()}
