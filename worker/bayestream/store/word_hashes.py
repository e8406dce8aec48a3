"""The hashes `words:LABEL`, which spell out what the cells hold, and follow their labels."""

from collections.abc import Iterator

import msgspec
import numpy as np

from bayestream.store.change import OWED_WORDS, Change
from bayestream.store.head import State
from bayestream.store.store import Store
from bayestream.store.writes import Command, Write, store_fields, unlink
from bayestream.text.feature_keys import word_keys

_WORDS_PER_STEP = 10_000


def pages_of(store: Store, label: str) -> Iterator[dict[str, int]]:
    for page in store.pages(store.keys.words(label)):
        yield {word.decode(): int(count) for word, count in page.items()}


def _moved(store: Store, change: Change, label: str, target: str) -> bool:
    key = store.keys.words(label)
    if has_words := any(store.pages(key, 1)):
        change.writes.append(Write(Command.RENAME, key, [target]))
    return has_words


def rename(store: Store, change: Change, old: str, new: str) -> None:
    _moved(store, change, old, store.keys.words(new))


def start_merge(store: Store, change: Change, label: int) -> None:
    """Sets its words aside. Upkeep brings them to the label that it is merged into."""
    if _moved(store, change, change.state.names.names[label], store.keys.merged_words(label)):
        change.state.merged_words.append(label)


def remove(store: Store, change: Change, label: str) -> None:
    change.writes += unlink([store.keys.words(label)])


def are_behind(state: State) -> bool:
    return bool(state.merged_words) or any(name.startswith(OWED_WORDS) for name in state.blobs)


def _recount(store: Store, change: Change, label: int, words: list[str]) -> None:
    """The cells are the truth, so it does not matter what has happened to these words since."""
    state = change.state
    if label := state.names.current(label):
        found = store.find(change.parent, word_keys(words))
        own = state.names.current_of(found.cells.labels) == label
        counts = np.zeros(len(words), np.int64)
        np.add.at(counts, found.features[own], found.cells.counts[own])
        key = store.keys.words(state.names.names[label])
        change.writes += store_fields(key, words, counts.tolist())


def _catch_up_on_huge_text(store: Store, change: Change, blob: str) -> None:
    words = msgspec.json.decode(store.cache.blobs(change.state, [blob])[blob])
    change.blobs[blob] = b""
    _recount(store, change, int(blob.split(":")[1]), words)


def _catch_up_on_merge(store: Store, change: Change, merged: int) -> None:
    # Words leave as they are done. A stored cursor would not survive a restart of Redis.
    key = store.keys.merged_words(merged)
    page = next(store.pages(key, _WORDS_PER_STEP), {})
    change.writes.append(Write(Command.DELETE_FIELDS, key, list(page)))
    if not page:
        change.state.merged_words.remove(merged)
    _recount(store, change, merged, [word.decode() for word in page])


def catch_up(store: Store, change: Change) -> None:
    """One step: bring some words of a huge text, or of a merged label, to their label's hash."""
    if owed := [name for name in change.state.blobs if name.startswith(OWED_WORDS)]:
        _catch_up_on_huge_text(store, change, owed[0])
    else:
        _catch_up_on_merge(store, change, change.state.merged_words[0])
