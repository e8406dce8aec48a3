"""A process's copy of a model: its latest known head, and runs and blobs, which never change."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from bayestream import caching
from bayestream.arrays import FeatureKeys
from bayestream.model.counts.cells import Cells, Found
from bayestream.store.head import Head, State
from bayestream.store.keys import Keys
from bayestream.store.runs.lookup import find_in
from bayestream.store.runs.run import Run

_PAGES_PER_READ = 2000
_BYTES_PER_STORED_BYTE = 6  # of a head's state, once it is Python's objects
_BYTES_BESIDES = 4000, 800  # for a model, and for each of its runs


@dataclass
class _Held:
    head: Head | None = None
    runs: dict[Run, Cells] = field(default_factory=dict)
    pages_fetched: dict[Run, int] = field(default_factory=dict)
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
        cells, fetched = old.runs | runs, old.pages_fetched
        known = old.blobs | {state.blobs[name]: data for name, data in blobs.items() if data}
        new = _Held(
            head=head,
            runs={run: cells[run] for run in state.runs if run in cells},
            pages_fetched={run: fetched[run] for run in state.runs if run in fetched},
            blobs={name: known[name] for name in state.blobs.values() if name in known},
        )
        self._keep(new)

    def _pieces(self, wanted: Mapping[Run, Sequence[int]]) -> Iterator[tuple[Run, Cells]]:
        """These pages of these runs. One read serves several runs."""
        fields = [field for run, pages in wanted.items() for field in run.fields(pages)]
        values = (
            value
            for start in range(0, len(fields), _PAGES_PER_READ)
            for value in self._fetch(self._keys.cells, fields[start : start + _PAGES_PER_READ])
        )
        for run, pages in wanted.items():
            own = islice(values, len(pages))
            while piece := list(islice(own, _PAGES_PER_READ)):
                yield run, run.unpack(piece)

    def find(self, runs: Sequence[Run], keys: FeatureKeys) -> Found:
        return find_in(self._cells_for(runs, keys), keys) if len(keys) else Found.join([])

    def _cells_for(self, runs: Sequence[Run], keys: FeatureKeys) -> Iterator[Cells]:
        held, absent = self._held(), []
        for run in runs:
            if (cells := held.runs.get(run)) is None:
                absent.append(run)
            else:
                yield cells
        if absent:
            yield from self._fetch_for(held, absent, keys)

    def _fetch_for(self, held: _Held, runs: Sequence[Run], keys: FeatureKeys) -> Iterator[Cells]:
        """A whole run is fetched, and kept, once its single pages have cost half as much."""
        wanted: dict[Run, Sequence[int]] = {}
        to_keep: dict[Run, list[Cells]] = {}
        room = caching.bound() - held.size
        for run in runs:
            wanted[run] = pages = sorted(set(run.page_of(keys).tolist()))
            cost = held.pages_fetched[run] = held.pages_fetched.get(run, 0) + len(pages) + 16
            if 2 * cost >= len(run.pages) and run.size <= room:
                wanted[run], to_keep[run] = run.pages, []
                room -= run.size
        for run, cells in self._pieces(wanted):
            if run in to_keep:
                to_keep[run].append(cells)
            else:
                yield cells
        if to_keep:
            whole = {run: Cells.join(to_keep.pop(run)) for run in list(to_keep)}
            held.runs.update(whole)
            self._keep(held)
            yield from whole.values()

    def whole(self, runs: Sequence[Run]) -> list[Cells]:
        """In pieces, and in no order. Only for small runs."""
        held = self._held().runs
        parts = [held[run] for run in runs if run in held]
        if len(parts) == len(runs):
            return parts
        return [cells for _, cells in self._pieces({run: run.pages for run in runs})]

    def between(self, runs: Sequence[Run], low: int, high: int) -> Cells:
        """Joined, and not yet summed."""
        held = self._held().runs.copy()
        absent = {run: run.pages_between(low, high) for run in runs if run not in held}
        parts = [held[run] for run in runs if run in held]
        parts += [cells for _, cells in self._pieces(absent)]
        return Cells.join([cells.between(low, high) for cells in parts])

    def blobs(self, state: State, names: Iterable[str]) -> dict[str, bytes]:
        fields = {name: state.blobs[name] for name in names if name in state.blobs}
        held = self._held()
        if absent := [each for each in fields.values() if each not in held.blobs]:
            held.blobs.update(zip(absent, self._fetch(self._keys.blobs, absent), strict=True))
            self._keep(held)
        return {name: held.blobs[each] for name, each in fields.items()}
