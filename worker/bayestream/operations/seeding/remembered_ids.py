"""Whether a column holds ids, when all that speaks for it is that an earlier file's did.

A wrong id would replace another ticket, or count one twice. So in any doubt the rows go without.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from bayestream.files.findings import Findings
from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Row
from bayestream.operations.backlog import id_by_text
from bayestream.operations.inputs import in_batches
from bayestream.operations.seeding.other_tickets import ENOUGH_KNOWN, KnownIds
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store import seeded
from bayestream.store.redis.examples import held_ids
from bayestream.store.store import Store


@dataclass
class _Met:
    """A file's rows that the model knows."""

    by_id: KnownIds = field(default_factory=KnownIds)
    by_text: int = 0


class RememberedIds:
    """For the files of one run."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._file = sqlite3.connect("")
        self._file.execute("CREATE TABLE ids (id, file, text, PRIMARY KEY (id, file, text))")
        self.doubts: list[Problem] = []
        self.has_dropped_known_ids = False  # Those rows would count twice, erased ones too.

    def close(self) -> None:
        self._file.close()

    def checked(self, file: int, rows: Iterator[Row], findings: Findings) -> Iterator[Row]:
        """The same rows, but without any remembered ids that do not hold up."""
        rows = chain([next(rows)], rows)  # That chooses the columns.
        if "id" not in findings.remembered:
            yield from rows
            return
        met = _Met()
        held = read_ahead(self._noted(file, rows, findings.subject, met))
        rows = chain([next(held)], held)
        if doubt := self._doubt(file, findings.columns["id"], met):
            self._file.execute("DELETE FROM ids WHERE file = ?", [file])
            self.doubts.append(doubt)
            self.has_dropped_known_ids |= met.by_id.same > met.by_id.other + met.by_text
            findings.drop_ids(problem("doubtful_ids", cause=doubt))
            rows = (row._replace(id="") for row in rows)
        yield from rows

    def _noted(self, file: int, rows: Iterable[Row], subject: str, met: _Met) -> Iterator[Row]:
        for batch in in_batches(rows):
            ids = ((row.id, file, seeded.Digests.of(row.document).text) for row in batch)
            self._file.executemany("INSERT OR IGNORE INTO ids VALUES (?,?,?)", ids)
            if met.by_id.total + met.by_text < ENOUGH_KNOWN:
                with_ids = [row for row in batch if row.id]
                known = met.by_id.look_up(self._store, with_ids)
                met.by_text += self._by_text([e for e in with_ids if e.id not in known], subject)
            yield from batch

    def _by_text(self, rows: list[Row], subject: str) -> int:
        """How many of these the model has without ids."""
        store, keys = self._store, [seeded.Digests.of(row.document).key for row in rows]
        said = seeded.rows(store, keys)
        backlog_ids = [id_by_text(row.document, subject) for row in rows]
        shelved = held_ids(store, backlog_ids)
        return sum(
            backlog_id in shelved or any(not each[-1].is_undone for each in said[key].values())
            for key, backlog_id in zip(keys, backlog_ids, strict=True)
        )

    def _doubt(self, file: int, column: str, met: _Met) -> Problem | None:
        query = "SELECT count(*), count(DISTINCT id), sum(id = '') FROM ids WHERE file = ?"
        rows, ids, blank = self._file.execute(query, [file]).fetchone()
        if blank:
            return problem("doubtful_ids.blank", column=column)
        if ids < rows:
            return problem("doubtful_ids.repeated", column=column)
        shared, same = self._file.execute(
            "SELECT count(*), total(own.text = other.text) FROM ids own JOIN ids other USING (id) "
            "WHERE own.file = ? AND other.file != own.file",
            [file],
        ).fetchone()
        if met.by_id.other + shared - same > met.by_id.same + same:
            return problem("doubtful_ids.taken", column=column)
        if met.by_text > met.by_id.same:
            return problem("doubtful_ids.seeded_without", column=column)
        return None
