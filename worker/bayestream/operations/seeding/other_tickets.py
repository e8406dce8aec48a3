"""Whether a file's ids are those of the tickets that the model has under them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from unicode_segmentation_rs import unicode_words

from bayestream.files.options import Row
from bayestream.model.spellings import folded
from bayestream.operations.inputs import in_batches
from bayestream.operations.seeding.spool import LabelledRows
from bayestream.store import seeded
from bayestream.store.records import is_version_of
from bayestream.store.redis.examples import read_records
from bayestream.store.seeded import Names
from bayestream.store.store import Store
from bayestream.text.documents import Document
from bayestream.text.tags import names_in

ENOUGH_KNOWN = 1000
_MOST_LOOKED_UP = 20_000
_FEWEST_OTHERS = 2  # One row with another text is an edit.
_CHARACTERS_COMPARED = 5000
_LEAST_SHARED = 0.5
_FEWEST_PAIRS = 20
_LEAST_ALIKE = 0.15


def _words(document: Document) -> set[str]:
    return set(unicode_words(document.shown[:_CHARACTERS_COMPARED].casefold()))


def _folded(label: Names) -> frozenset[str]:
    return frozenset(map(folded, names_in(label)))


def _shared(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(min(len(one), len(other)), 1)


@dataclass
class _LabelPairs:
    """Each id's earlier label beside its new one. Those of the same tickets go together."""

    pairs: Counter[tuple[frozenset[str], frozenset[str]]] = field(default_factory=Counter)

    def add(self, earlier: Names, new: Names) -> None:
        self.pairs[_folded(earlier), _folded(new)] += 1

    def go_together(self) -> bool:
        """Better than a guess of the commonest label, and also if the labels have been renamed."""
        total = self.pairs.total()
        new_labels: Counter[frozenset[str]] = Counter()
        foreseen: dict[frozenset[str], int] = {}
        for (earlier, new), count in self.pairs.items():
            new_labels[new] += count
            foreseen[earlier] = max(foreseen.get(earlier, 0), count)
        if total < _FEWEST_PAIRS or len(new_labels) == 1:
            return 2 * sum(n for (earlier, new), n in self.pairs.items() if earlier == new) > total
        by_chance = max(new_labels.values())
        return 2 * (sum(foreseen.values()) - by_chance) > total - by_chance


@dataclass
class KnownIds:
    """How many came as the same ticket, and how many with a wholly different text."""

    _same: int = 0
    _other: int = 0
    _last_words: set[str] = field(default_factory=set)
    # A digest cannot show that a text has only grown, so these are judged by their labels.
    _not_kept: _LabelPairs = field(default_factory=_LabelPairs)
    _labels: _LabelPairs = field(default_factory=_LabelPairs)  # of all that were seeded

    @property
    def total(self) -> int:
        return self._same + self._other + self._not_kept.pairs.total()

    @property
    def other(self) -> int:
        return self._other + (0 if self._not_kept.go_together() else self._not_kept.pairs.total())

    @property
    def same(self) -> int:
        return self.total - self.other

    @property
    def are_others(self) -> bool:
        if self.other < _FEWEST_OTHERS or self.other <= self.same:
            return False
        # A summary and a description of one ticket often share few words.
        has_some_alike = self._same >= _LEAST_ALIKE * self.total
        is_enough = self._labels.pairs.total() >= _FEWEST_PAIRS
        return not (has_some_alike and is_enough and self._labels.go_together())

    def compare(self, new: Document, held: Document) -> None:
        """Tickets of one form share many words, so only those beyond that count."""
        if is_version_of(new, held):
            self._same += 1
            return
        words, held_words = _words(new), _words(held)
        by_chance = _shared(words, self._last_words)
        self._last_words = held_words
        if _shared(words, held_words) - by_chance > _LEAST_SHARED * (1 - by_chance):
            self._same += 1
        else:
            self._other += 1

    def look_up(self, store: Store, rows: Sequence[Row]) -> set[str]:
        """Returns the ids that the model knows."""
        held: dict[str, Document] = {}
        for _, _, records in read_records(store, [row.id for row in rows]):
            for found in (records.answers, records.backlog, records.examples):
                held |= {key: each.document for key, each in found.items() if each.document.size}
        keys = [seeded.key_of_id(row.id) for row in rows]
        head = store.known()
        lacks_texts = head.lets_examples_go or not head.settings.keep_text
        said_before = seeded.rows(store, keys)
        known = set()
        for row, key in zip(rows, keys, strict=True):
            said = [each for each in said_before[key].get(seeded.OWN_ID, []) if not each.is_undone]
            if said and seeded.Digests.of(row.document).text in {each.text for each in said}:
                self._same += 1
            elif row.id in held:
                self.compare(row.document, held[row.id])
            elif said and lacks_texts:  # Otherwise it was forgotten or erased.
                self._not_kept.add(said[-1].label, row.label)
            else:
                continue
            known.add(row.id)
            if said:
                self._labels.add(said[-1].label, row.label)
        return known

    def look_up_some(self, store: Store, rows: Iterable[Row]) -> None:
        for batch in in_batches(rows):
            self.look_up(store, [row for row in batch if row.id])
            if self.total >= ENOUGH_KNOWN:
                break


def known_ids(
    store: Store, rows: LabelledRows, file: int, earlier_files: Sequence[int]
) -> KnownIds:
    """In the model, and in the files that come before this one in its run."""
    known = KnownIds()
    if store.known().exists:
        known.look_up_some(store, rows.spread(file, _MOST_LOOKED_UP))
    for new, earlier in rows.with_same_ids(file, earlier_files, ENOUGH_KNOWN):
        known.compare(new, earlier)
    return known
