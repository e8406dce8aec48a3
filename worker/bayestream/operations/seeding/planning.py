"""Comparing a run's files with what was seeded before, one file after another."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bayestream.model.spellings import folded
from bayestream.operations.seeding.news import Source, Stated
from bayestream.operations.seeding.spool import Spool, Spooled
from bayestream.store import seeded
from bayestream.store.seeded import SeededFile, Slots
from bayestream.store.store import Store
from bayestream.text.tags import names_in, renamed

# Mailboxes and folders are all one source, because a mail moves from one to another.
_FOLDERS = "folders"
_MOST_CACHED = 20_000


@dataclass(frozen=True)
class File:
    number: int
    path: str  # empty for standard input
    digest: str
    is_folder: bool  # or a mailbox
    holds_mail: bool


class Plan:
    """Its steps are in the spool."""

    def __init__(
        self, store: Store, spool: Spool, files: Sequence[File], labels: Mapping[str, str]
    ) -> None:
        self._store, self._spool, self._labels = store, spool, labels
        self._digests = {each.number: each.digest for each in files}
        self._of_mail = {each.number for each in files if each.holds_mail}
        numbers = store.current().state.names.numbers()

        def identity(label: str | tuple[str, ...]) -> object:
            members = frozenset(numbers.get(name) or folded(name) for name in names_in(label))
            return label if label == seeded.ANY_LABEL else members

        self._identity = lru_cache(_MOST_CACHED)(identity)
        self._known = seeded.files(store)
        self._sizes: dict[str, int] = {}  # of each source's largest version
        for each in self._known.values():
            self._note_size(each)
        self.files: dict[str, SeededFile] = {}  # to store, once every step is taken
        self.outdated = 0  # new rows that a later one with the same id replaces
        spool.clear_plan()
        if folders := {each.digest: each.number for each in files if each.is_folder}:
            self._compare(list(folders.values()), Source(_FOLDERS, False, self._identity))
        for file in files:
            if not file.is_folder:
                self._add(file)

    def _note_size(self, file: SeededFile) -> None:
        self._sizes[file.source] = max(self._sizes.get(file.source, 0), file.rows)

    def _add(self, file: File) -> None:
        known = self._known.get(file.path)
        name = known.source if known else self._continued_by(file) or seeded.new_source(file.digest)
        source = Source(name, bool(known and known.digest == file.digest), self._identity)
        rows = self._compare([file.number], source)
        now = SeededFile(name, rows, file.digest, *self._spool.sample(file.number))
        if now != self._known.get(place := file.path or name):
            self.files[place] = self._known[place] = now
            self._note_size(now)

    def _pages(
        self, files: list[int]
    ) -> Iterator[tuple[dict[str, list[Spooled]], dict[str, Slots]]]:
        for rows in self._spool.by_key(files):
            self._spool.apply_plan(said := seeded.rows(self._store, rows))
            yield rows, said

    def _continued_by(self, file: File) -> str | None:
        """An export gets a new name each week. It is known by having most of the earlier rows."""
        shared: Counter[str] = Counter()
        for _, found in self._pages([file.number]) if self._sizes else ():
            for slots in found.values():
                shared.update({each.source for said in slots.values() for each in said})
        sizes = {name: self._sizes[name] for name in shared if name in self._sizes}
        most = max(map(shared.__getitem__, sizes), default=0)
        closest = [(size, name) for name, size in sizes.items() if shared[name] == most > size / 2]
        return min(closest)[1] if closest else None

    def _stated(self, row: Spooled) -> Stated:
        spare_id = f"{self._digests[row.file]}:{row.number}"
        return Stated(
            row.place,
            renamed(row.label, self._labels.__getitem__),
            row.text,
            row.parts,
            spare_id,
            row.file in self._of_mail,
        )

    def _compare(self, files: list[int], source: Source) -> int:
        """Returns how many ids or texts these files have."""
        keys = 0
        for rows, found in self._pages(files):
            steps = [
                (key, slots.get(step.slot, []), step)
                for key, slots in found.items()
                for step in source.steps(slots, list(map(self._stated, rows[key])))
            ]
            self._spool.plan(steps)
            self.outdated += sum(len(step.news) - 1 for _, _, step in steps if step.news)
            keys += len(rows)
        return keys


def _shares_rows(store: Store, spool: Spool, file: File, earlier: SeededFile) -> bool:
    ids = spool.ids_of(file.number, list(earlier.sample))
    slots = seeded.rows(store, earlier.sample.values())
    shared = [
        text
        for text, key in earlier.sample.items()
        # What `examples` wrote has the ids that the model gave, and so makes no second example.
        if text in ids and (earlier.has_ids or ids[text] not in slots[key])
        if any(not said[-1].is_undone for said in slots[key].values())
    ]
    return 2 * len(shared) > len(earlier.sample)


def were_seeded_otherwise(store: Store, spool: Spool, files: Iterable[File]) -> bool:
    """Whether some file's rows are in the model with ids, and now have none, or the reverse."""
    known: dict[bool, dict[str, SeededFile]] = {False: {}, True: {}}
    for each in seeded.files(store).values():
        if each.sample:
            known[each.has_ids][each.source] = each
    return any(
        _shares_rows(store, spool, file, earlier)
        for file in files
        if not file.is_folder
        for earlier in known[not spool.sample(file.number)[0]].values()
    )
