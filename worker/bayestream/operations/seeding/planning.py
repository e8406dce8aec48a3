"""Comparing a run's files with what was seeded before, one file after another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bayestream.engine.requests import FileRow
from bayestream.files.exports import MACHINE
from bayestream.model.spellings import folded
from bayestream.operations.seeding.backlog_ids import BacklogIds
from bayestream.operations.seeding.news import NEW_ROW, Difference, IncomingRow, Source
from bayestream.operations.seeding.spool import FileContents, LabelledRows, RowSummary
from bayestream.operations.seeding.steps import PlannedSteps, Step
from bayestream.store import seeded
from bayestream.store.seeded import OF_FOLDERS, OF_MESSAGES, Edition, Names, SeededFile, SeededRow
from bayestream.store.store import Store
from bayestream.text.tags import Named, names_in, renamed

_MOST_CACHED = 20_000


@dataclass
class RunFile:
    """A file of this run that has labelled rows."""

    number: int
    path: str  # empty for standard input
    contents: FileContents
    subject: str  # the field that was found in it
    is_folder: bool  # or a mailbox
    holds_mail: bool
    is_one_mail: bool  # with a label that the user gave
    replaces: bool = False  # other tickets that have its ids


class SeedPlan:
    """Making it fills `steps` anew."""

    def __init__(
        self,
        store: Store,
        rows: LabelledRows,
        steps: PlannedSteps,
        files: Sequence[RunFile],
        labels: Mapping[str, str],
        is_by_machine: bool,
    ) -> None:
        self._store, self._rows, self._steps = store, rows, steps
        self._is_by_machine = is_by_machine
        self._files = {each.number: each for each in files}
        numbers = store.current().state.names.numbers()
        self._backlog_ids = BacklogIds(store, rows, {e.number: e.subject for e in files})

        def identity(label: Names) -> object:
            members = frozenset(numbers.get(name) or folded(name) for name in names_in(label))
            return label if label == seeded.ANY_LABEL else members

        self._identity = lru_cache(_MOST_CACHED)(identity)
        self._spelled = lru_cache(_MOST_CACHED)(lambda label: renamed(label, labels.__getitem__))
        self._known = seeded.files(store)
        self._sizes: dict[str, int] = {}  # of each source's largest version
        for each in self._known.values():
            self._note_size(each)
        self._copied_files: set[int] = set()
        self._copied_folders: set[tuple[int, Named]] = set()  # each is a file's label
        # To store, once every step is taken.
        self.files: dict[str, SeededFile] = {}
        self.editions: dict[str, Edition] = {}
        self.outdated = 0  # new rows that a later one with the same id replaces
        steps.clear()
        if folders := {each.contents.in_order: each for each in files if each.is_folder}:
            self._add_folders(list(folders.values()))
        for file in files:
            if file.is_one_mail:
                self._compare([file.number], Source(OF_MESSAGES, self._identity))
            elif not file.is_folder:
                self._add(file)

    def _note_size(self, file: SeededFile) -> None:
        if file.source != OF_MESSAGES:
            self._sizes[file.source] = max(self._sizes.get(file.source, 0), file.rows)

    def _edition(self, digest: str) -> Edition | None:
        return self.editions.get(digest) or seeded.edition(self._store, digest)

    def _add_folders(self, folders: list[RunFile]) -> None:
        """A folder's name is its label, so to rename one must not look like moving each mail."""
        for file in folders:
            for label, total in file.contents.ids_by_label.items():
                if file.contents.rows_by_label[label] == 1:
                    continue
                digest = seeded.key_of_id(str(total))
                place = _place(f"{file.path} {label}")
                if (first := self._edition(digest)) is None:
                    self.editions[digest] = Edition(OF_FOLDERS, place)
                elif first.place != place:
                    self._copied_folders.add((file.number, label))
        self._compare([each.number for each in folders], Source(OF_FOLDERS, self._identity))

    def _first_seeded(self, file: RunFile, digest: str) -> Edition | None:
        """Earlier releases recorded only each path's latest version, in its order."""
        latest = (
            Edition(each.source, _place(path))
            for path, each in self._known.items()
            if each.digest == file.contents.in_order
        )
        return self._edition(digest) or next(latest, None)

    def _source_of(self, file: RunFile, first: Edition | None) -> tuple[str, bool]:
        """With whether the file is only a part of what that source has said."""
        if file.contents.has_examples:
            return OF_MESSAGES, False
        for each in (self._known.get(file.path), first):
            if each and each.source != OF_MESSAGES:
                return each.source, False
        name, is_part = self._continued_by(file)
        return name or seeded.new_source(file.contents.in_order), is_part

    def _add(self, file: RunFile) -> None:
        in_order = file.contents.in_order
        digest = seeded.key_of_id(str(file.contents.in_any_order))
        known = self._known.get(file.path)
        first = self._first_seeded(file, digest)
        name, is_part = self._source_of(file, first)
        if is_part or (first and not (file.path and first.place == _place(file.path))):
            self._copied_files.add(file.number)
        if not self._edition(digest):
            self.editions[digest] = first or Edition(name, _place(file.path))
        is_repeat = bool(known and (known.digest == in_order or known.edition == digest))
        if known and known.edition and name == OF_MESSAGES:  # Its times may differ.
            is_repeat = known.edition == digest
        source = Source(
            name, self._identity, is_repeat=is_repeat and not file.replaces, replaces=file.replaces
        )
        rows = self._compare([file.number], source)
        sample = self._rows.sample(file.number)
        now = SeededFile(
            source=name,
            rows=rows,
            digest=in_order,
            has_ids=sample.has_ids,
            sample=sample.keys,
            edition=digest,
        )
        place = file.path or name
        if now != self._known.get(place):
            self.files[place] = self._known[place] = now
            self._note_size(now)

    def _continued_by(self, file: RunFile) -> tuple[str | None, bool]:
        """An export gets a new name each week. It is known by having most of the earlier rows.

        One that has fewer rows, and no new one, is taken for an earlier version.
        """
        if not self._sizes:
            return None, False
        shared: Counter[str] = Counter()
        keys = 0
        for some in self._rows.keys_of(file.number):
            found = seeded.rows(self._store, some)
            self._steps.apply_to(found)
            keys += len(some)
            for examples in found.values():
                if examples:
                    shared.update({each.source for said in examples.values() for each in said})
        sizes = {name: self._sizes[name] for name in shared if name in self._sizes}
        most = max(map(shared.__getitem__, sizes), default=0)
        closest = [(size, name) for name, size in sizes.items() if shared[name] == most > size / 2]
        if not closest:
            return None, False
        size, name = min(closest)
        return name, most == keys < size

    def _incoming(self, row: RowSummary, backlog_ids: Mapping[int, str]) -> IncomingRow:
        file, given = self._files[row.file], row.given
        return IncomingRow(
            place=row.place,
            label=self._spelled(row.label),
            text=row.text,
            parts=row.parts,
            spare_id="" if row.text else backlog_ids.get(row.place) or _spare_id(file, row),
            is_mail=file.holds_mail,
            is_guess=self._is_by_machine or bool(given and given.source == MACHINE),
            is_one_message=file.is_one_mail or bool(given and given.at),
            is_copy=row.file in self._copied_files or (row.file, row.label) in self._copied_folders,
        )

    def _compare(self, files: list[int], source: Source) -> int:
        """Returns how many ids or texts these files have."""
        keys = 0
        for rows in self._rows.by_key(files):
            found = seeded.rows(self._store, rows)
            earlier_steps = self._steps.apply_to(found)
            backlog_ids = self._backlog_ids.of(rows, found)
            steps = []
            for key, examples in found.items():
                incoming = [self._incoming(row, backlog_ids) for row in rows[key]]
                for news in source.differences(examples, incoming):
                    earlier = earlier_steps.get((key, news.example_id))
                    stored = earlier.before if earlier else examples.get(news.example_id, [])
                    place, described = self._row_to_put(source, news, stored, earlier)
                    steps.append(
                        Step(
                            key=key,
                            example_id=news.example_id,
                            before=stored,
                            after=news.after,
                            described=described,
                            place=place,
                        )
                    )
                    self.outdated += news.outdated
            self._steps.add(steps)
            keys += len(rows)
        self._steps.end_file()
        return keys

    def _row_to_put(
        self, source: Source, news: Difference, stored: list[SeededRow], earlier: Step | None
    ) -> tuple[int | None, FileRow]:
        """An example takes one row of a run: the last that changes its label, or only its text."""
        row = news.row
        if not (earlier and earlier.place):
            if row is None:
                return None, NEW_ROW
            return row.place, source.described(row, news.change, stored)
        if row is None:
            return earlier.place, earlier.described
        if row.is_copy and source.last_gave(row, stored):
            return None, NEW_ROW  # Copies of several versions have ended where the file stood.
        is_about_label = news.change.is_of_label or row.is_one_message or source.replaces
        if is_about_label or not earlier.described.change.is_of_label:
            change = max(news.change, earlier.described.change)
            return row.place, source.described(row, change, stored)
        if self._identity(self._spelled(earlier.label)) == self._identity(row.label):
            return row.place, earlier.described
        return earlier.place, earlier.described


def _place(path: str) -> str:
    return seeded.new_source(path)


def _spare_id(file: RunFile, row: RowSummary) -> str:
    return f"{file.contents.in_order}:{row.number}"
