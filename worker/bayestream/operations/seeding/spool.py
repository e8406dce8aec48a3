"""A run's rows and what is to become of them, in a temporary file that sorts in flat memory."""

import random
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import msgspec

from bayestream.engine.requests import Condition
from bayestream.files.options import FileDigest, Row
from bayestream.operations.seeding.news import Step
from bayestream.store import codec, seeded
from bayestream.store.seeded import Said, Slots
from bayestream.text.documents import Document
from bayestream.text.tags import Named, Tags

_KEYS_AT_ONCE = 900
_SAMPLED = 16
_document = msgspec.json.Decoder(Document).decode
_said = msgspec.json.Decoder(list[Said]).decode


class Spooled(NamedTuple):
    place: int  # in the spool
    label: Named  # as written
    text: str  # digests; this one only if the row has an id
    parts: str
    file: int
    number: int


def shuffle_keys() -> Callable[[], float]:
    """The same for every run and every file, so that the same input gives the same model."""
    return random.Random(0).random


class Planned(NamedTuple):
    key: str
    slot: str
    before: list[Said]
    after: list[Said]
    only_if: Condition | None
    row: Row | None  # to learn


def _label(stored: str | bytes) -> Named:
    return stored if isinstance(stored, str) else Tags(msgspec.json.decode(stored))


def _row(document: bytes, label: str | bytes, row_id: str) -> Row:
    parts = _document(document)
    return Row(parts.text, _label(label), row_id, parts.fields, parts.attributes)


class Spool:
    def __init__(self) -> None:
        self._file = sqlite3.connect("")
        self._file.executescript(
            """
            CREATE TABLE rows (file, number, shuffle, key, text, parts, label, id, document);
            CREATE INDEX by_file ON rows (file);
            CREATE TABLE steps (
                key, slot, before, after, row, only_if, PRIMARY KEY (key, slot)
            ) WITHOUT ROWID;
            """
        )

    def close(self) -> None:
        self._file.close()

    def add(self, file: int, rows: Iterable[Row]) -> str:
        """Returns the file's digest."""
        content, shuffle = FileDigest(), shuffle_keys()

        def values() -> Iterator[tuple[object, ...]]:
            for number, row in enumerate(rows, 1):
                content.add(row)
                key, text, parts = seeded.Digests.of(document := row.document)
                key = seeded.key_of_id(row.id) if row.id else key
                label = row.label if isinstance(row.label, str) else codec.encode(row.label)
                described = (key, text, parts, label, row.id, codec.encode(document))
                yield file, number, shuffle(), *described

        self._file.executemany("INSERT INTO rows VALUES (?,?,?,?,?,?,?,?,?)", values())
        return str(content)

    def rows(self, file: int) -> Iterator[Row]:
        query = "SELECT document, label, id FROM rows WHERE file = ? ORDER BY rowid"
        return (_row(*each) for each in self._file.execute(query, [file]))

    def by_key(self, files: Sequence[int]) -> Iterator[dict[str, list[Spooled]]]:
        """Some keys at a time, each with its rows in the files' order."""
        found = self._file.execute(
            "SELECT key, rowid, label, CASE id WHEN '' THEN '' ELSE text END, parts, file, number "
            "FROM rows "
            f"WHERE file IN ({','.join(map(str, files))}) ORDER BY key, rowid"
        )
        groups = groupby(found, lambda row: row[0])
        while some := {
            key: [Spooled(r[1], _label(r[2]), *r[3:]) for r in rows]
            for key, rows in islice(groups, _KEYS_AT_ONCE)
        }:
            yield some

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

    def apply_plan(self, rows: dict[str, Slots]) -> None:
        """So that a later file of the run sees what the earlier ones will have said."""
        query = f"SELECT key, slot, after FROM steps WHERE key IN ({','.join('?' * len(rows))})"
        for key, slot, after in self._file.execute(query, list(rows)):
            rows[key][slot] = _said(after)

    def plan(self, steps: Iterable[tuple[str, list[Said], Step]]) -> None:
        """Each with its key, and what was said before it."""
        self._file.executemany(
            """
            INSERT INTO steps VALUES (?,?,?,?,?,?) ON CONFLICT (key, slot) DO UPDATE SET
                after = excluded.after,
                row = coalesce(excluded.row, row),
                only_if = CASE WHEN excluded.row IS NULL OR (row AND excluded.only_if)
                    THEN only_if ELSE excluded.only_if END
            """,
            (
                (
                    key,
                    slot,
                    codec.encode(before),
                    codec.encode(said),
                    max(news, default=None),
                    only_if,
                )
                for key, before, (slot, said, news, only_if) in steps
            ),
        )

    def steps(self) -> int:
        return int(self._file.execute("SELECT count(*) FROM steps").fetchone()[0])

    def planned(self, is_mixed: bool) -> Iterator[Planned]:
        found = self._file.execute(
            f"""
            SELECT steps.key, slot, before, after, only_if, document, label, id
            FROM steps LEFT JOIN rows ON rows.rowid = row ORDER BY {"shuffle, " * is_mixed}row
            """
        )
        for key, slot, before, after, only_if, *row in found:
            learned = _row(*row) if row[0] else None
            yield Planned(
                key, slot, _said(before), _said(after), only_if and Condition(only_if), learned
            )
