"""Merging runs, a bounded step at a time."""

from collections.abc import Sequence

from msgspec.structs import replace

from bayestream.model.counts.cells import Cells
from bayestream.store.change import Change
from bayestream.store.head import State
from bayestream.store.runs.run import LAST_KEY, Merge, Run, due_for_merging, slices
from bayestream.store.store import Store
from bayestream.store.writes import Command, Write, set_fields

_MOST_ABSORBED = 4000  # cells


def runs_to_merge(state: State) -> Sequence[Run]:
    is_empty = not state.totals.labels
    return state.runs if is_empty and len(state.runs) > 1 else due_for_merging(state.runs)


def absorb_small_runs(store: Store, change: Change) -> None:
    """Into the run that this change adds. That spares a trickle of labels most merges."""
    state = change.state
    runs: list[Run] = []
    cells = len(change.cells)
    for run in reversed(state.runs):
        is_merging = state.merge and run.id in state.merge.inputs
        if is_merging or run.cells > 2 * cells or cells + run.cells > _MOST_ABSORBED:
            break
        runs.append(run)
        cells += run.cells
    if runs:
        change.cells = Cells.join([*store.cache.whole(runs), change.cells]).summed()
        _remove(store, change, runs)


def _remove(store: Store, change: Change, runs: Sequence[Run]) -> None:
    fields = [field for run in runs for field in run.fields(run.pages)]
    change.writes.append(Write(Command.DELETE_FIELDS, store.keys.cells, fields))
    change.state.runs = [run for run in change.state.runs if run not in runs]


def start_merge(state: State, runs: Sequence[Run]) -> Merge:
    counts, misses = (sum(run.largest[column] for run in runs) for column in (1, 2))
    output = Run.new(sum(run.cells for run in runs), (state.names.last, counts, misses))
    state.merge = Merge([run.id for run in runs], output)
    return state.merge


def merge_runs(store: Store, change: Change) -> None:
    state, keys = change.state, store.keys
    merge = state.merge or start_merge(state, runs_to_merge(state))
    inputs = [run for run in state.runs if run.id in merge.inputs]
    position = state.runs.index(inputs[0])
    low, high = slices(merge.output.cells)[merge.slices_done]
    cells = store.cache.between(inputs, low, high)
    # A label that is newer than the merge would not fit the output's width.
    if max(state.names.merged.values(), default=0) <= merge.output.largest[0]:
        cells = cells.relabelled(state.names)
    cells = cells.summed()

    if (low, high) == (0, LAST_KEY):
        change.add_run(keys, cells, position)
    else:
        pages = merge.output.pages_between(low, high)
        packed = merge.output.pack(cells, pages)
        change.writes.append(set_fields(keys.cells, merge.output.fields(pages), packed))
        merge.slices_done += 1
        merge.cells += len(cells)
        if high < LAST_KEY:
            return
        if merge.cells:
            state.runs.insert(position, replace(merge.output, cells=merge.cells))
        else:
            inputs.append(merge.output)
    _remove(store, change, inputs)
    state.merge = None
