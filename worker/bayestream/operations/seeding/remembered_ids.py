"""Whether a column holds ids, when all that speaks for it is that an earlier file's did.

A wrong id would replace another ticket, or count one twice. So in any doubt the rows go without.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from bayestream.files.findings import Findings
from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Row
from bayestream.files.spool import Spool
from bayestream.operations.backlog import id_by_text
from bayestream.operations.inputs import in_batches
from bayestream.operations.seeding.other_tickets import ENOUGH_KNOWN, KnownIds
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store import seeded
from bayestream.store.redis.examples import held_ids
from bayestream.store.store import Store


@dataclass
class _KnownRows:
    """A file's rows that the model knows."""

    by_id: KnownIds = field(default_factory=KnownIds)
    by_text: int = 0


class RememberedIds:
    """For the files of one run."""

    def __init__(self, store: Store, spool: Spool) -> None:
        self._store, self._spool = store, spool
        spool.run("CREATE TABLE ids (id, file, text, PRIMARY KEY (id, file, text))")
        self.doubts: list[Problem] = []
        self.has_dropped_known_ids = False  # Those rows would count twice, erased ones too.

    def checked(self, file: int, rows: Iterator[Row], findings: Findings) -> Iterator[Row]:
        """The same rows, but without any remembered ids that do not hold up."""
        rows = chain([next(rows)], rows)  # That chooses the columns.
        if "id" not in findings.remembered:
            yield from rows
            return
        known = _KnownRows()
        held = read_ahead(self._noted(file, rows, findings.subject, known))
        rows = chain([next(held)], held)
        if doubt := self._doubt(file, findings.columns["id"], known):
            self._spool.run("DELETE FROM ids WHERE file = ?", [file])
            self.doubts.append(doubt)
            self.has_dropped_known_ids |= known.by_id.same > known.by_id.other + known.by_text
            findings.drop_ids(problem("doubtful_ids", cause=doubt))
            rows = (row._replace(id="") for row in rows)
        yield from rows

    def _noted(
        self, file: int, rows: Iterable[Row], subject: str, known: _KnownRows
    ) -> Iterator[Row]:
        for batch in in_batches(rows):
            ids = ((row.id, file, seeded.Digests.of(row.document).text) for row in batch)
            self._spool.run_for_each("INSERT OR IGNORE INTO ids VALUES (?,?,?)", ids)
            if known.by_id.total + known.by_text < ENOUGH_KNOWN:
                with_ids = [row for row in batch if row.id]
                found = known.by_id.look_up(self._store, with_ids)
                known.by_text += self._by_text([e for e in with_ids if e.id not in found], subject)
            yield from batch

    def _by_text(self, rows: list[Row], subject: str) -> int:
        """How many of these the model has without ids."""
        keys = [seeded.Digests.of(row.document).key for row in rows]
        said = seeded.rows(self._store, keys)
        backlog_ids = [id_by_text(row.document, subject) for row in rows]
        in_backlog = held_ids(self._store, backlog_ids)
        return sum(
            backlog_id in in_backlog or any(not each[-1].is_undone for each in said[key].values())
            for key, backlog_id in zip(keys, backlog_ids, strict=True)
        )

    def _doubt(self, file: int, column: str, known: _KnownRows) -> Problem | None:
        query = "SELECT count(*), count(DISTINCT id), sum(id = '') FROM ids WHERE file = ?"
        rows, ids, blank = self._spool.first(query, [file])
        if blank:
            return problem("doubtful_ids.blank", column=column)
        if ids < rows:
            return problem("doubtful_ids.repeated", column=column)
        shared, same = self._spool.first(
            "SELECT count(*), total(own.text = other.text) FROM ids own JOIN ids other USING (id) "
            "WHERE own.file = ? AND other.file != own.file",
            [file],
        )
        if known.by_id.other + shared - same > known.by_id.same + same:
            return problem("doubtful_ids.taken", column=column)
        if known.by_text > known.by_id.same:
            return problem("doubtful_ids.seeded_without", column=column)
        return None
