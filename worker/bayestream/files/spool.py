"""Rows that wait on disk for a while, so that memory does not grow with their number."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, NoReturn

from bayestream.errors import BayestreamError
from bayestream.problems import problem

_OF_THE_DISK = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


class Spool:
    """A temporary SQLite database.

    Only this user can read its file, which has no name and so goes even if the process is killed.
    """

    def __init__(self, cache_megabytes: int = 2) -> None:
        # A generator that holds a spool may be resumed, or closed, by another thread.
        self._database = sqlite3.connect("", check_same_thread=False)
        self.run("PRAGMA journal_mode = OFF")  # Nothing is ever rolled back.
        self.run(f"PRAGMA cache_size = -{cache_megabytes * 1000}")
        self.add_function = self._database.create_function

    def close(self) -> None:
        self._database.close()

    def run(self, statement: str, values: Sequence[object] = ()) -> None:
        self.first(statement, values)

    def run_for_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._database.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            _explain(error)

    def first(self, query: str, values: Sequence[object] = ()) -> Any:
        """The first row, or None."""
        try:
            return self._database.execute(query, values).fetchone()
        except sqlite3.OperationalError as error:
            _explain(error)

    def select(self, query: str, values: Sequence[object] = ()) -> Iterator[Any]:
        try:
            # Not from the cursor itself, whose `close` would fail once the spool is closed.
            yield from iter(self._database.execute(query, values).fetchone, None)
        except sqlite3.OperationalError as error:  # Sorting writes too.
            _explain(error)


def _explain(error: sqlite3.OperationalError) -> NoReturn:
    primary_code = error.sqlite_errorcode & 0xFF
    if primary_code in _OF_THE_DISK:
        raise BayestreamError(problem("temporary_disk_full", cause=error)) from None
    raise error


def held_on_disk(records: Iterable[bytes]) -> Iterator[bytes]:
    """The same records. All are read before the first is given."""
    with closing(Spool()) as spool:
        spool.run("CREATE TABLE records (record)")
        spool.run_for_each("INSERT INTO records VALUES (?)", ((each,) for each in records))
        for (record,) in spool.select("SELECT record FROM records ORDER BY rowid"):
            yield record
