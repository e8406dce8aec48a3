"""Learning from files: spooled to disk first, mixed, and safe to repeat."""

import hashlib
import random
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import orjson

from bayestream.errors import InvalidInput
from bayestream.store.batches import Asking, draft
from bayestream.store.replica import Conflict
from bayestream.store.requests import LEARN, REFUSED, UNCHANGED, Request
from bayestream.store.store import BATCH_SIZE, Store
from bayestream.store.upkeep import settle

# Text, label and id (or empty), all checked already.
Row = tuple[str, str, str]


@dataclass
class Source:
    name: str
    digest: str
    rows: int
    mixed: bool = True
    done: int = 0  # rows in the order that `mixed` gives them
    skipped: int = 0
    edited: bool = False
    is_copy: bool = False  # of an earlier source in the same run


@dataclass
class _Waiting:
    source: Source
    turn: int  # within its source
    request: Request | None  # None if a later row has the same id


@dataclass
class Report:
    sources: list[Source]
    outcomes: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)


class Seeding:
    """Nothing is learned until `run`, so a source that fails to read changes nothing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._spool = sqlite3.connect("")  # A temporary file, which also sorts in flat memory.
        self._spool.execute("CREATE TABLE rows (source, number, shuffle, text, label, id)")
        self._labels: set[str] = set()
        self._head = store.current()
        self.report = Report([])

    def close(self) -> None:
        self._spool.close()

    def add(self, name: str, rows: Iterable[Row]) -> None:
        sources, content = self.report.sources, hashlib.sha256()
        shuffle = random.Random(0).random  # The same for every run, whatever the other sources.
        limit = self._head.settings.max_labels
        self._labels.update(self._head.state.totals.labels())

        def numbered() -> Iterator[tuple[object, ...]]:
            for number, row in enumerate(rows, 1):
                content.update(orjson.dumps([*row]))
                self._labels.add(row[1])
                if len(self._labels) > limit:
                    raise InvalidInput(
                        f"{name} would give the model more than {limit:,} labels: check the "
                        "label column, or raise the limit with `configure --max-labels`"
                    )
                yield len(sources), number, shuffle(), *row

        count = self._spool.executemany(
            "INSERT INTO rows VALUES (?,?,?,?,?,?)", numbered()
        ).rowcount
        digest = content.hexdigest()[:20]
        is_copy = any(source.digest == digest for source in sources)
        # A window is the latest examples, so it takes a file in its own order.
        mixed = not self._head.settings.window
        sources.append(Source(name, digest, count, mixed, is_copy=is_copy))

    def _recall_progress(self) -> None:
        pages = self._store.server.pages(self._store.keys.seeds)
        earlier = {key.decode(): orjson.loads(data) for page in pages for key, data in page.items()}
        names = {record["name"] for record in earlier.values()}
        for source in self.report.sources:
            if record := earlier.get(source.digest):
                source.done, source.mixed = record["done"], record["mixed"]
            source.edited = source.name in names and not record
            source.skipped = source.rows if source.is_copy else source.done

    def _in_order(self) -> Iterator[_Waiting]:
        sources = self.report.sources
        mixed = ",".join(str(number) for number, source in enumerate(sources) if source.mixed)
        self._spool.execute("CREATE INDEX by_id ON rows (id) WHERE id != ''")
        query = f"""
            SELECT source, number, text, label, id, id != '' AND EXISTS (
                SELECT 1 FROM rows AS later
                WHERE later.id != '' AND later.id = rows.id AND later.rowid > rows.rowid
            )
            FROM rows ORDER BY CASE WHEN source IN ({mixed}) THEN shuffle ELSE 1 END, rowid
        """
        turns = [0] * len(sources)
        for index, number, text, label, row_id, is_outdated in self._spool.execute(query):
            source = sources[index]
            turns[index] += 1
            if turns[index] > source.done and not source.is_copy:
                request = Request(LEARN, row_id or f"{source.digest}:{number}", text, label)
                yield _Waiting(source, turns[index], None if is_outdated else request)

    def run(self, on_progress: Callable[[int], None]) -> Report:
        """`on_progress` is told how many rows are done or skipped in all."""
        self._recall_progress()
        sources = self.report.sources
        waiting: list[_Waiting] = []
        size = 0
        for row in self._in_order():
            waiting.append(row)
            size += len(row.request.text) if row.request else 0
            if len(waiting) >= BATCH_SIZE or size > self._store.batch_bytes:
                self._learn(waiting)
                waiting, size = [], 0
                on_progress(sum(each.rows if each.is_copy else each.done for each in sources))
        self._learn(waiting)
        settle(self._store)
        return self.report

    def _learn(self, waiting: list[_Waiting]) -> None:
        while waiting := [row for row in waiting if row.turn > row.source.done]:
            try:
                self._commit_some(waiting)
            except Conflict:
                continue
            settle(self._store)

    def _commit_some(self, waiting: list[_Waiting]) -> None:
        """Progress commits with the rows, so an interrupted or concurrent run counts each once."""
        store, report = self._store, self.report
        requests = [row.request for row in waiting if row.request]
        if not requests:
            for row in waiting:
                row.source.done = row.turn
            report.outcomes["outdated"] += len(waiting)
            return
        with draft(store, requests, Asking()) as (transaction, count):
            last = requests[count - 1]
            taken = waiting[: 1 + next(i for i, row in enumerate(waiting) if row.request is last)]
            reached = {row.source.digest: (row.source, row.turn) for row in taken}
            records = store.server.call("HMGET", store.keys.seeds, *reached)
            for (source, turn), record in zip(reached.values(), records, strict=True):
                ahead = orjson.loads(record)["done"] - source.done if record else 0
                if ahead > 0:  # Another run of the same file got there first.
                    source.done, source.skipped = source.done + ahead, source.skipped + ahead
                    raise Conflict
                progress = {"name": source.name, "done": turn, "mixed": source.mixed}
                transaction.write("HSET", store.keys.seeds, source.digest, orjson.dumps(progress))
            transaction.changes_model = True
            transaction.commit()
        for source, turn in reached.values():
            source.done = turn
        report.outcomes["outdated"] += len(taken) - count
        for request in requests[:count]:
            report.outcomes[request.outcome] += 1
            if request.outcome == REFUSED:
                report.refusals[request.reason] += 1
            elif request.outcome != UNCHANGED:
                report.labels[request.label] += 1
