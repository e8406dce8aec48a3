"""Whether a column holds ids, when all that speaks for it is that an earlier file's did.

A wrong id would replace another ticket, or count one twice. So in any doubt the rows go without.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Findings, Row
from bayestream.operations.backlog import id_by_text
from bayestream.operations.inputs import in_batches
from bayestream.store import seeded
from bayestream.store.redis.examples import read_records
from bayestream.store.store import Store
from bayestream.text.documents import Document

_ENOUGH_KNOWN = 1000  # rows that the model has met
_SAME, _OTHER, _BY_TEXT = "same", "other", "by text"


def _is_version_of(one: Document, other: Document) -> bool:
    """A thread grows from one export to the next."""
    texts = (" ".join((each.text or each.shown).split()) for each in (one, other))
    shorter, longer = sorted(texts, key=len)
    return bool(shorter) and (longer.startswith(shorter) or longer.endswith(shorter))


class RememberedIds:
    """For the files of one run."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._file = sqlite3.connect("")
        self._file.execute("CREATE TABLE ids (id, file, text, PRIMARY KEY (id, file, text))")
        self.doubts: list[str] = []

    def close(self) -> None:
        self._file.close()

    def checked(self, file: int, rows: Iterator[Row], findings: Findings) -> Iterator[Row]:
        """The same rows, but without any remembered ids that do not hold up."""
        rows = chain([next(rows)], rows)  # That chooses the columns.
        if "id" not in findings.remembered:
            yield from rows
            return
        met: Counter[str] = Counter()
        held = read_ahead(self._noted(file, rows, findings.subject, met))
        rows = chain([next(held)], held)
        if doubt := self._doubt(file, met):
            self._file.execute("DELETE FROM ids WHERE file = ?", [file])
            self.doubts.append(f"took no ids from {findings.columns['id']!r}, because {doubt}")
            findings.drop_ids(f"{self.doubts[-1]}: --id-column chooses")
            rows = (row._replace(id="") for row in rows)
        yield from rows

    def _noted(
        self, file: int, rows: Iterable[Row], subject: str, met: Counter[str]
    ) -> Iterator[Row]:
        for batch in in_batches(rows):
            ids = ((row.id, file, seeded.Digests.of(row.document).text) for row in batch)
            self._file.executemany("INSERT OR IGNORE INTO ids VALUES (?,?,?)", ids)
            if met.total() < _ENOUGH_KNOWN:
                met.update(self._as_met([row for row in batch if row.id], subject))
            yield from batch

    def _as_met(self, rows: list[Row], subject: str) -> Iterator[str]:
        """For each row that the model knows: by its id as the same or another text, or by text."""
        digests = [seeded.Digests.of(row.document) for row in rows]
        keys = [seeded.key_of_id(row.id) for row in rows]
        said = seeded.rows(self._store, [*keys, *(each.key for each in digests)])
        spare_ids = [id_by_text(row.document, subject) for row in rows]
        kept: dict[str, Document] = {}
        for _, _, records in read_records(self._store, [*(row.id for row in rows), *spare_ids]):
            for found in (records.answers, records.backlog, records.examples):
                kept |= {key: each.document for key, each in found.items() if each.document.size}
        for row, digest, key, spare_id in zip(rows, digests, keys, spare_ids, strict=True):
            texts = {each.text for each in said[key].get(seeded.OWN_ID, [])}
            document = kept.get(row.id)
            if digest.text in texts or (document and _is_version_of(document, row.document)):
                yield _SAME
            elif texts or document:
                yield _OTHER
            elif spare_id in kept or any(not e[-1].is_undone for e in said[digest.key].values()):
                yield _BY_TEXT

    def _doubt(self, file: int, met: Counter[str]) -> str:
        query = "SELECT count(*), count(DISTINCT id), sum(id = '') FROM ids WHERE file = ?"
        rows, ids, blank = self._file.execute(query, [file]).fetchone()
        if blank:
            return "some rows have none"
        if ids < rows:
            return "different texts have the same one"
        shared, same = self._file.execute(
            "SELECT count(*), total(own.text = other.text) FROM ids own JOIN ids other USING (id) "
            "WHERE own.file = ? AND other.file != own.file",
            [file],
        ).fetchone()
        if met[_OTHER] + shared - same > met[_SAME] + same:
            return "other texts have those ids"
        if met[_BY_TEXT] > met[_SAME]:
            return "these rows were seeded without ids"
        return ""
