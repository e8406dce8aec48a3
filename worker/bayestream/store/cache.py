"""A process's copy of a model: its latest known head, and runs and blobs, which never change."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayestream import caching
from bayestream.arrays import FeatureKeys
from bayestream.model.counts.cells import Cells, Found
from bayestream.store.head import Head, State
from bayestream.store.keys import Keys
from bayestream.store.runs.run import Run

_PAGES_PER_READ = 2000
_BYTES_PER_STORED_BYTE = 6  # of a head's state, once it is Python's objects
_BYTES_BESIDES = 4000, 800  # for a model, and for each of its runs


@dataclass
class _Held:
    head: Head | None = None
    runs: dict[Run, Cells] = field(default_factory=dict)
    pages_fetched: Counter[Run] = field(default_factory=Counter)
    blobs: dict[str, bytes] = field(default_factory=dict)

    @property
    def size(self) -> int:
        for_model, for_run = _BYTES_BESIDES
        head = self.head.size * _BYTES_PER_STORED_BYTE if self.head else 0
        runs = sum(run.size + for_run for run in list(self.runs))
        return for_model + head + runs + sum(map(len, list(self.blobs.values())))


class ModelCache:
    """Threads share it with no lock: the worst that a race does is to fetch something twice.

    It may be emptied at any time, to make room for another model.
    """

    def __init__(self, keys: Keys, fetch: Callable[[str, Sequence[str]], list[bytes]]) -> None:
        self._keys = keys
        self._fetch = fetch
        self._cache: caching.Cache[_Held] = caching.Cache()

    def _held(self) -> _Held:
        return self._cache.get(None) or _Held()

    def _keep(self, held: _Held) -> None:
        self._cache.put(None, held, held.size)

    @property
    def head(self) -> Head | None:
        held = self._cache.get(None)
        return held.head if held else None

    def forget_head(self) -> None:
        self._held().head = None

    def follow(self, head: Head, runs: dict[Run, Cells], blobs: dict[str, bytes]) -> None:
        """Drop what this head no longer has, and keep what was just written."""
        old, state = self._held(), head.state
        cells = old.runs | runs
        known = old.blobs | {state.blobs[name]: data for name, data in blobs.items() if data}
        new = _Held(
            head=head,
            runs={run: cells[run] for run in state.runs if run in cells},
            pages_fetched=Counter({run: old.pages_fetched[run] for run in state.runs}),
            blobs={name: known[name] for name in state.blobs.values() if name in known},
        )
        self._keep(new)

    def _pages(self, run: Run, pages: Sequence[int]) -> Iterator[Cells]:
        for start in range(0, len(pages), _PAGES_PER_READ):
            fields = run.fields(pages[start : start + _PAGES_PER_READ])
            yield run.unpack(self._fetch(self._keys.cells, fields))

    def find(self, runs: Sequence[Run], keys: FeatureKeys) -> Found:
        found: list[Found] = []
        if len(keys):
            held = self._held()
            for run in runs:
                found += (cells.find(keys) for cells in self._cells_for(held, run, keys))
        return Found.join(found)

    def _cells_for(self, held: _Held, run: Run, keys: FeatureKeys) -> Iterable[Cells]:
        if (cells := held.runs.get(run)) is not None:
            return [cells]
        pages = np.unique(run.page_of(keys)).tolist()
        # The whole run is fetched once single pages have cost half as much.
        held.pages_fetched[run] += len(pages) + 16
        has_room = held.size + run.size <= caching.bound()
        if 2 * held.pages_fetched[run] < len(run.pages) or not has_room:
            return self._pages(run, pages)
        cells = held.runs[run] = Cells.join(list(self._pages(run, run.pages)))
        self._keep(held)
        return [cells]

    def between(self, runs: Sequence[Run], low: int, high: int) -> Cells:
        """Joined, and not yet summed."""
        parts = []
        held = self._held()
        for run in runs:
            whole = held.runs.get(run)
            pieces = self._pages(run, run.pages_between(low, high)) if whole is None else [whole]
            parts += [cells.between(low, high) for cells in pieces]
        return Cells.join(parts)

    def blobs(self, state: State, names: Iterable[str]) -> dict[str, bytes]:
        fields = {name: state.blobs[name] for name in names if name in state.blobs}
        held = self._held()
        if absent := [each for each in fields.values() if each not in held.blobs]:
            held.blobs.update(zip(absent, self._fetch(self._keys.blobs, absent), strict=True))
            self._keep(held)
        return {name: held.blobs[each] for name, each in fields.items()}
