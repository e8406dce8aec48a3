"""Upkeep of the stored counts, a bounded step at a time: merging runs, and labels' words."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from bayestream.store.change import OWED_WORDS, Change
from bayestream.store.head import State
from bayestream.store.runs.run import LAST_KEY, Merge, Run, due_for_merging, slices
from bayestream.store.store import Store
from bayestream.store.writes import Command, Write, set_fields, store_fields
from bayestream.text.feature_keys import word_keys

_WORDS_PER_STEP = 10_000


def runs_to_merge(state: State) -> Sequence[Run]:
    is_empty = not state.totals.labels and state.format_1_rows is None
    return state.runs if is_empty and len(state.runs) > 1 else due_for_merging(state.runs)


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
    for run in inputs:
        change.writes.append(Write(Command.DELETE_FIELDS, keys.cells, run.fields(run.pages)))
    state.runs, state.merge = [run for run in state.runs if run not in inputs], None


def owes_words(state: State) -> bool:
    return bool(state.merged_words) or any(name.startswith(OWED_WORDS) for name in state.blobs)


def _recount(store: Store, change: Change, label: int, words: list[str]) -> None:
    """The cells are the truth, so it does not matter what has happened to these words since."""
    state = change.state
    if label := state.names.current(label):
        found = store.cache.find(state.runs, word_keys(words))
        own = state.names.current_of(found.cells.labels) == label
        counts = np.zeros(len(words), np.int64)
        np.add.at(counts, found.features[own], found.cells.counts[own])
        key = store.keys.words(state.names.names[label])
        change.writes += store_fields(key, words, counts.tolist())


def move_words(store: Store, change: Change) -> None:
    """Bring some of the words of a huge text, or of a merged label, to their label's hash."""
    state, keys = change.state, store.keys
    if name := next((name for name in state.blobs if name.startswith(OWED_WORDS)), None):
        words = msgspec.json.decode(store.cache.blobs(state, [name])[name])
        change.blobs[name] = b""
        return _recount(store, change, int(name.split(":")[1]), words)
    merged, cursor = next(iter(state.merged_words.items()))
    cursor, page = store.page(keys.merged_words(merged), cursor, _WORDS_PER_STEP)
    state.merged_words[merged] = cursor
    if not cursor:
        del state.merged_words[merged]
        change.writes.append(Write(Command.DELETE, keys.merged_words(merged)))
    return _recount(store, change, merged, [word.decode() for word in page])
