"""Do a model's totals, vocabulary, rows and word hashes agree?"""

import zlib
from collections.abc import Iterator
from functools import partial

import numpy as np

from bayestream.model.cells import COUNTS, Cells
from bayestream.model.schedule import KIND_NAMED
from bayestream.model.settings import Settings
from bayestream.model.words import is_word
from bayestream.model.workspace import Totals
from bayestream.store.store import Store
from bayestream.store.transaction import Transaction, until_committed

_PAGE_BYTES = 4 * 2**20


def still_pages(store: Store, transaction: Transaction, key: str) -> Iterator[dict[bytes, bytes]]:
    """A hash with each field once, read while writers wait. Raises Conflict if one did not."""
    seen: set[int] = set()
    state, size = transaction.state, 500
    if key == store.keys.examples:
        size = min(size, state.examples * _PAGE_BYTES // (state.example_bytes + 1) + 1)
    for page in store.server.pages(key, size):
        transaction.renew_turn()
        # HSCAN repeats fields while a hash shrinks. Two hashes of a field cost less than the field.
        marks = {field: hash(field) << 32 | zlib.crc32(field) for field in page}
        yield {field: page[field] for field, mark in marks.items() if mark not in seen}
        seen.update(marks.values())
    transaction.renew_turn()


class RowTally:
    """Adds up rows, to compare with the totals that a head states."""

    def __init__(self, totals: Totals, settings: Settings) -> None:
        self._totals = totals
        self._layers = KIND_NAMED[settings.kind].layers
        self._vocabulary = 0
        self._sums = np.zeros((3, len(totals.slots)), np.int64)  # words, features, cells
        self._strays = 0

    def add(self, features: list[str], rows: list[bytes]) -> dict[str, dict[str, int]]:
        """Returns the word counts in these rows, by label."""
        cells = Cells.unpack(rows, self._layers)
        words: dict[str, dict[str, int]] = {}
        counts = cells.values[COUNTS].astype(np.int64)
        sound = (cells.slots < len(self._totals.slots)) & (counts >= 0)
        self._strays += int(np.count_nonzero(~sound))
        is_a_word = np.array(
            [" " not in name and name[:1] != "\t" and is_word(name) for name in features], np.bool_
        )
        of_words = sound & is_a_word[cells.features] & (counts > 0)
        self._vocabulary += len(np.unique(cells.features[of_words]))
        for row, amounts in enumerate((counts * of_words, counts, np.ones_like(counts))):
            np.add.at(self._sums[row], cells.slots[sound], amounts[sound])
        for feature, slot, count in (
            np.array([cells.features, cells.slots, counts]).T[of_words].tolist()
        ):
            if label := self._totals.slots[slot]:
                words.setdefault(label.name, {})[features[feature]] = count
        return words

    def problems(self) -> list[str]:
        found = [f"{self._strays} cells are negative or of no label"] if self._strays else []
        if self._vocabulary != self._totals.vocabulary:
            found.append(
                f"the vocabulary is given as {self._totals.vocabulary:,}, "
                f"but the rows hold {self._vocabulary:,} words"
            )
        for label, sums in zip(self._totals.slots, self._sums.T.tolist(), strict=True):
            stated = [label.words, sum(label.features), label.cells] if label else [0, 0, 0]
            if sums != stated:
                found.append(
                    f"label {label.name if label else None!r}: words, features and cells are "
                    f"given as {stated}, but the rows hold {sums}"
                )
        return found


def _audit(store: Store, transaction: Transaction) -> list[str]:
    keys, call, state = store.keys, store.server.call, transaction.state
    tally = RowTally(state.totals, transaction.settings)
    expected = dict.fromkeys(store.server.keys_matching(keys.words("*")), 0)
    differing = set()
    for page in still_pages(store, transaction, keys.rows):
        features = [feature.decode() for feature in page]
        for label, counts in tally.add(features, list(page.values())).items():
            key = keys.words(label)
            expected[key] = expected.get(key, 0) + len(counts)
            if call("HMGET", key, *counts) != [b"%d" % count for count in counts.values()]:
                differing.add(key)
    differing.update(key for key, size in expected.items() if call("HLEN", key) != size)
    problems = tally.problems() + [f"{key} differs from the rows" for key in sorted(differing)]
    sizes = [
        call("ZCARD", keys.example_order),
        call("ZCARD", keys.forgotten_order),
        call("HLEN", keys.examples),
    ]
    if sizes != [state.examples, state.forgotten, state.examples + state.forgotten]:
        problems.append("the kept examples do not match their index or their count")
    transaction.renew_turn()
    return problems


def audit(store: Store) -> list[str]:
    store.existing()
    return until_committed(store, partial(_audit, store))
