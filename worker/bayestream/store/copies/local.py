"""A whole model on this machine, with what it keeps for each id in temporary files."""

from collections.abc import Iterable, Iterator, MutableMapping
from typing import Any
from zlib import crc32

from bayestream.files.spool import Spool
from bayestream.store import word_hashes
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.in_memory import MemoryStore
from bayestream.store.store import HEAD_ONLY, Hook, Stored, Wanted
from bayestream.store.writes import Command, Delivery, Write, store_fields


class SpooledHash(MutableMapping[bytes, bytes]):
    """A hash on disk, so that memory does not grow with the examples."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._spool.run("CREATE TABLE fields (name PRIMARY KEY, value)")
        self._spool.add_function("mix", 1, lambda name: crc32(name) * 2654435761 % 2**32)

    def close(self) -> None:
        self._spool.close()

    def __getitem__(self, name: bytes) -> bytes:
        found = self._spool.first("SELECT value FROM fields WHERE name = ?", [name])
        if found is None:
            raise KeyError(name)
        return bytes(found[0])

    def __setitem__(self, name: bytes, value: bytes) -> None:
        self.update([(name, value)])

    def update(self, pairs: Any = (), /) -> None:
        self._spool.run_for_each("REPLACE INTO fields VALUES (?, ?)", pairs)

    def __delitem__(self, name: bytes) -> None:
        self._spool.run("DELETE FROM fields WHERE name = ?", [name])

    def clear(self) -> None:
        self._spool.run("DELETE FROM fields")

    def __iter__(self) -> Iterator[bytes]:
        return (name for (name,) in self._spool.select("SELECT name FROM fields"))

    def __len__(self) -> int:
        return int(self._spool.first("SELECT count(*) FROM fields")[0])

    def __bool__(self) -> bool:
        return self._spool.first("SELECT 1 FROM fields LIMIT 1") is not None

    def page(self, after: int, size: int) -> tuple[int, dict[bytes, bytes]]:
        query = "SELECT rowid, name, value FROM fields WHERE rowid > ? ORDER BY rowid LIMIT ?"
        rows = list(self._spool.select(query, [after, size]))
        cursor = rows[-1][0] if rows else 0
        return cursor, {name: value for _, name, value in rows}

    def pairs(self, mixed: bool = False) -> Iterator[tuple[bytes, bytes]]:
        """`mixed` is in an order that has nothing to do with when they were learned."""
        order = "mix(name), name" if mixed else "rowid"
        return self._spool.select(f"SELECT name, value FROM fields ORDER BY {order}")


class LocalCopy(MemoryStore):
    def __init__(self, model: str) -> None:
        super().__init__(model)
        self.examples = SpooledHash()
        self.answers = SpooledHash()
        self._spools = {
            self.keys.examples: self.examples,
            self.keys.answers: self.answers,
            self.keys.backlog: SpooledHash(),
            self.keys.seeded_rows: SpooledHash(),
            self.keys.decisions: SpooledHash(),
            self.keys.erased: SpooledHash(),
        }
        self.hashes.update(self._spools)

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()

    def pairs(self, key: str) -> Iterable[tuple[bytes, bytes]]:
        return self._spools[key].pairs() if key in self._spools else self.hashes[key].items()

    def words_by_label(self) -> dict[str, MutableMapping[bytes, bytes]]:
        start = self.keys.words("")
        hashes = self.hashes.items()
        return {key.removeprefix(start): held for key, held in hashes if key.startswith(start)}

    def complete_words(self) -> Head:
        """Do now what upkeep owes to the labels' word hashes."""
        while word_hashes.are_behind(self.current().state):
            self.update(lambda change: word_hashes.catch_up(self, change))
        return self.current()

    def _read(self, wanted: Wanted, lock: bool) -> Stored:
        stored = super()._read(HEAD_ONLY, lock)
        keys = (self.keys.examples, self.keys.answers, self.keys.backlog)
        found = ([data or b"" for data in self.fields(key, wanted.ids)] for key in keys)
        stored.records = self._decode_records(stored.head, wanted.ids, *found)
        return stored

    def _commit(self, change: Change, delivery: Delivery | None, meanwhile: Hook) -> None:
        super()._commit(change, delivery, meanwhile)
        answers = change.answer_changes()
        labels = self.keys.answer_labels
        for write in store_fields(labels, list(answers.labels), list(answers.labels.values())):
            self.apply(write)
        for key in (self.keys.answers, labels):
            self.apply(Write(Command.DELETE_FIELDS, key, answers.dropped))

    def _page(self, key: str, cursor: int, size: int) -> tuple[int, dict[bytes, bytes]]:
        if key in self._spools:
            return self._spools[key].page(cursor, size)
        return super()._page(key, cursor, size)
