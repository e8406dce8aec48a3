"""A run's rows and what is to become of them, in a temporary file that sorts in flat memory."""

import random
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from bayestream.engine.requests import FileRow
from bayestream.errors import InvalidInput
from bayestream.files.findings import Findings
from bayestream.files.options import FileDigest, Provenance, Row
from bayestream.operations.seeding.news import NEW_ROW
from bayestream.store import codec, seeded
from bayestream.store.moments import event_time
from bayestream.store.seeded import Said, Slots
from bayestream.text.documents import Document
from bayestream.text.tags import Named, Tags

_KEYS_AT_ONCE = 900
_SAMPLED = 16
_AT_EACH_END = 200
_OF_A_ROW = "document, label, id"
_document = msgspec.json.Decoder(Document).decode
_file_row = msgspec.json.Decoder(FileRow).decode
_said = msgspec.json.Decoder(list[Said]).decode


class Dated(NamedTuple):
    """What a row of `examples` says of its label."""

    source: str
    by: str
    at: str  # empty if its time cannot be read

    @classmethod
    def of(cls, given: Provenance) -> "Dated":
        try:
            return cls(given.source, given.by, event_time(given.time))
        except InvalidInput:
            return cls(given.source, given.by, "")


_given = msgspec.json.Decoder(Dated).decode


class Spooled(msgspec.Struct, gc=False):
    place: int  # in the spool
    label: Named  # as written
    text: str  # digests; this one only if the row has an id
    parts: str
    file: int
    number: int
    given: Dated | None


@dataclass
class Contents:
    """Digests of a file's rows."""

    in_order: str = ""
    in_any_order: int = 0
    ids_by_label: Counter[Named] = field(default_factory=Counter)  # in any order, for a folder
    rows_by_label: Counter[Named] = field(default_factory=Counter)
    has_examples: bool = False  # as `examples` writes them


def shuffle_keys() -> Callable[[], float]:
    """The same for every run and every file, so that the same input gives the same model."""
    return random.Random(0).random


class Planned(msgspec.Struct, gc=False):
    key: str
    slot: str
    before: list[Said]
    after: list[Said]
    described: FileRow
    document: Document | None  # of the row to put to the model, if there is one
    label: Named
    id: str
    file: int
    given: Dated | None


class Earlier(NamedTuple):
    """What an earlier file of the run has planned for a slot."""

    stored: list[Said]
    row: int | None
    label: Named
    described: FileRow


def _label(stored: str | bytes) -> Named:
    return stored if isinstance(stored, str) else Tags(msgspec.json.decode(stored))


def _row(document: bytes, label: str | bytes, row_id: str) -> Row:
    parts = _document(document)
    return Row(parts.text, _label(label), row_id, parts.fields, parts.attributes)


def _described(stored: bytes | None) -> FileRow:
    return _file_row(stored) if stored else NEW_ROW


class Spool:
    def __init__(self) -> None:
        self._has_plan = False  # for an earlier file
        self._file = sqlite3.connect("")
        self._file.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -16000;
            CREATE TABLE rows (file, number, shuffle, key, text, parts, label, id, document, given);
            CREATE INDEX by_file ON rows (file);
            CREATE TABLE steps (
                key, slot, before, after, row, described, PRIMARY KEY (key, slot)
            ) WITHOUT ROWID;
            """
        )

    def close(self) -> None:
        self._file.close()

    def add(self, file: int, rows: Iterable[Row], findings: Findings) -> Contents:
        """A file's format is known only once its first row has been read."""
        in_order, shuffle, contents = FileDigest(), shuffle_keys(), Contents()

        def values() -> Iterator[tuple[object, ...]]:
            by_label = False
            for number, row in enumerate(rows, 1):
                in_order.add(row)
                key, text, parts = seeded.Digests.of(document := row.document)
                key = seeded.key_of_id(row.id) if row.id else key
                label = row.label if isinstance(row.label, str) else codec.encode(row.label)
                given = row.given and codec.encode(Dated.of(row.given))
                said = f"{key}{text}{parts}{label!s}{given!s}"
                contents.in_any_order += xxh3_64_intdigest(said.encode())
                if given:
                    contents.has_examples = True
                if by_label or (number == 1 and (by_label := findings.is_folder)):
                    contents.ids_by_label[row.label] += int(key, 16)
                    contents.rows_by_label[row.label] += 1
                stored = (key, text, parts, label, row.id, codec.encode(document), given)
                yield file, number, shuffle(), *stored

        self._file.executemany("INSERT INTO rows VALUES (?,?,?,?,?,?,?,?,?,?)", values())
        contents.in_order = str(in_order)
        return contents

    def rows(self, file: int) -> Iterator[Row]:
        query = f"SELECT {_OF_A_ROW} FROM rows WHERE file = ? ORDER BY rowid"
        return (_row(*each) for each in self._file.execute(query, [file]))

    def document(self, place: int) -> Document:
        query = "SELECT document FROM rows WHERE rowid = ?"
        return _document(self._file.execute(query, [place]).fetchone()[0])

    def spread(self, file: int, about: int) -> Iterator[Row]:
        """Some from all over a file, in mixed order. Ids that start again at 1 are at its ends."""
        query = "SELECT min(rowid), max(rowid) FROM rows WHERE file = ?"
        first, last = self._file.execute(query, [file]).fetchone()
        step = (last - first) // about + 1
        ends = [*range(first, first + _AT_EACH_END), *range(last - _AT_EACH_END + 1, last + 1)]
        places = sorted({*range(first, last, step), *(n for n in ends if first <= n <= last)})
        random.Random(0).shuffle(places)
        for place in places:
            query = f"SELECT {_OF_A_ROW} FROM rows WHERE rowid = ?"
            yield _row(*self._file.execute(query, [place]).fetchone())

    def with_same_ids(
        self, file: int, others: Sequence[int], most: int
    ) -> Iterator[tuple[Document, Document]]:
        """Some of its rows, each beside a row of these other files."""
        if not others:
            return
        self._file.execute("CREATE INDEX IF NOT EXISTS by_key ON rows (key)")
        found = self._file.execute(
            f"""
            SELECT own.document, other.document FROM rows own
            CROSS JOIN rows other INDEXED BY by_key USING (key)
            WHERE own.file = ? AND own.id != '' AND other.file IN ({",".join(map(str, others))})
            LIMIT ?
            """,
            [file, most],
        )
        yield from ((_document(own), _document(other)) for own, other in found)

    def keys_of(self, file: int) -> Iterator[list[str]]:
        found = self._file.execute("SELECT DISTINCT key FROM rows WHERE file = ?", [file])
        while some := found.fetchmany(_KEYS_AT_ONCE):
            yield [key for (key,) in some]

    def by_key(self, files: Sequence[int]) -> Iterator[dict[str, list[Spooled]]]:
        """Some keys at a time, each with its rows in the files' order."""
        found = self._file.execute(
            "SELECT key, rowid, label, CASE id WHEN '' THEN '' ELSE text END, parts, file, number, "
            f"given FROM rows WHERE file IN ({','.join(map(str, files))}) ORDER BY key, rowid"
        )
        groups = groupby(found, itemgetter(0))
        while some := {
            key: [
                Spooled(place, _label(label), text, parts, file, number, given and _given(given))
                for _, place, label, text, parts, file, number, given in rows
            ]
            for key, rows in islice(groups, _KEYS_AT_ONCE)
        }:
            yield some

    def has_ids(self, file: int) -> bool:
        query = "SELECT id FROM rows WHERE file = ? LIMIT 1"
        return bool(self._file.execute(query, [file]).fetchone()[0])

    def sample(self, file: int) -> tuple[bool, dict[str, str]]:
        """Whether it has ids, and a few of its texts' digests with their keys."""
        query = "SELECT text, key, id FROM rows WHERE file = ? ORDER BY text LIMIT ?"
        found = self._file.execute(query, [file, _SAMPLED]).fetchall()
        return bool(found[0][2]), {text: key for text, key, _ in found}

    def ids_of(self, file: int, texts: Sequence[str]) -> dict[str, str]:
        """Of its rows that have these digests."""
        query = (
            f"SELECT text, id FROM rows WHERE file = ? AND text IN ({','.join('?' * len(texts))})"
        )
        return dict(self._file.execute(query, [file, *texts]))

    def clear_plan(self) -> None:
        self._file.execute("DELETE FROM steps")
        self._has_plan = False

    def apply_plan(self, rows: dict[str, Slots]) -> dict[tuple[str, str], Earlier]:
        """So that a later file of the run sees what the earlier ones will have said."""
        query = f"""
            SELECT steps.key, slot, before, after, row, label, described
            FROM steps LEFT JOIN rows ON rows.rowid = row
            WHERE steps.key IN ({",".join("?" * len(rows))})
        """
        earlier = {}
        found = self._file.execute(query, list(rows)) if self._has_plan else []
        for key, slot, before, after, row, label, described in found:
            rows[key][slot] = _said(after)
            earlier[key, slot] = Earlier(
                _said(before), row, _label(label or ""), _described(described)
            )
        return earlier

    def plan(
        self, steps: Iterable[tuple[str, str, list[Said], list[Said], int | None, FileRow]]
    ) -> None:
        """Each has a key, a slot, what is stored, what is to be, and any row for the model."""
        encode = codec.encode
        self._file.executemany(
            "REPLACE INTO steps VALUES (?,?,?,?,?,?)",
            (
                (key, slot, encode(old), encode(new), row, None if how is NEW_ROW else encode(how))
                for key, slot, old, new, row, how in steps
            ),
        )

    def end_file(self) -> None:
        self._has_plan = True

    def steps(self) -> int:
        return int(self._file.execute("SELECT count(*) FROM steps").fetchone()[0])

    def planned(self, is_mixed: bool) -> Iterator[Planned]:
        found = self._file.execute(
            f"""
            SELECT steps.key, slot, before, after, described, file, given, {_OF_A_ROW}
            FROM steps LEFT JOIN rows ON rows.rowid = row
            ORDER BY {"shuffle, row" if is_mixed else "row"}
            """
        )
        for key, slot, before, after, described, file, given, document, label, row_id in found:
            yield Planned(
                key=key,
                slot=slot,
                before=_said(before),
                after=_said(after),
                described=_described(described),
                document=document and _document(document),
                label=_label(label or ""),
                id=row_id,
                file=file,
                given=given and _given(given),
            )
