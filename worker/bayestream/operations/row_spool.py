"""Learning from files: spooled to disk first, mixed, and safe to repeat."""

import hashlib
import random
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
import orjson

from bayestream.engine.batches import run_batch
from bayestream.engine.requests import LEARN, Outcome, Request
from bayestream.engine.snapshot import BATCH_SIZE, batch_bytes, before_next
from bayestream.engine.upkeep import settle
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.files.options import Row
from bayestream.model.settings import Settings
from bayestream.operations.lifecycle import require_settings
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.text.documents import Document

_decode_document = msgspec.json.Decoder(Document).decode


def shuffle_keys() -> Callable[[], float]:
    """The same for every run, whatever the other sources. Stored progress depends on it."""
    return random.Random(0).random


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


@dataclass(slots=True)
class _Waiting:
    source: Source
    place: int  # within its source
    request: Request | None  # None if a later row has the same id


class _Overtaken(Exception):
    """Another run of the same file got there first."""


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)


class Seeding:
    """Nothing is learned until `run`, so a source that fails to read changes nothing."""

    def __init__(self, store: Store, head: Head, settings: Settings, by: str) -> None:
        self._store, self._settings, self._by = store, settings, by
        self._spool = sqlite3.connect("")  # A temporary file, which also sorts in flat memory.
        self._spool.execute("CREATE TABLE rows (source, number, shuffle, document, label, id)")
        self._labels = set(head.state.labels())
        self._aliases = head.state.names.aliases
        self.sources: list[Source] = []
        self.tally = Tally()

    def close(self) -> None:
        self._spool.close()

    def add(self, name: str, rows: Iterable[Row]) -> None:
        sources, content, shuffle = self.sources, hashlib.sha256(), shuffle_keys()
        limit = self._settings.max_labels

        def numbered() -> Iterator[tuple[object, ...]]:
            for number, row in enumerate(rows, 1):
                document = row.document
                content.update(orjson.dumps(row[: 5 if document.has_parts else 3]))
                if row.label not in self._aliases and not self._settings.labels:
                    self._labels.add(row.label)
                if len(self._labels) > limit:
                    raise InvalidInput(
                        f"{name} would give the model more than {limit:,} labels: check the "
                        "label column, or raise the limit with `configure --max-labels`"
                    )
                yield (
                    len(sources),
                    number,
                    shuffle(),
                    msgspec.json.encode(document),
                    row.label,
                    row.id,
                )

        count = self._spool.executemany(
            "INSERT INTO rows VALUES (?,?,?,?,?,?)", numbered()
        ).rowcount
        digest = content.hexdigest()[:20]
        is_copy = any(source.digest == digest for source in sources)
        # A window is the latest examples, so it takes a file in its own order.
        sources.append(Source(name, digest, count, not self._settings.window, is_copy=is_copy))

    def _recall_progress(self) -> None:
        earlier = {digest: orjson.loads(data) for digest, data in self._store.seeds().items()}
        names = {record["name"] for record in earlier.values()}
        for source in self.sources:
            if record := earlier.get(source.digest):
                source.done, source.mixed = record["done"], record["mixed"]
            source.edited = source.name in names and not record
            source.skipped = source.rows if source.is_copy else source.done

    def _in_order(self) -> Iterator[_Waiting]:
        sources = self.sources
        mixed = ",".join(str(number) for number, source in enumerate(sources) if source.mixed)
        self._spool.execute("CREATE INDEX by_id ON rows (id) WHERE id != ''")
        query = f"""
            SELECT source, number, document, label, id, id != '' AND EXISTS (
                SELECT 1 FROM rows AS later
                WHERE later.id != '' AND later.id = rows.id AND later.rowid > rows.rowid
            )
            FROM rows ORDER BY CASE WHEN source IN ({mixed}) THEN shuffle ELSE 1 END, rowid
        """
        places = [0] * len(sources)
        for index, number, document, label, row_id, is_outdated in self._spool.execute(query):
            source = sources[index]
            places[index] += 1
            if places[index] > source.done and not source.is_copy:
                row_id = row_id or f"{source.digest}:{number}"
                is_mail = row_id.startswith("mail:")  # A mailbox grows, and is seeded again.
                request = Request(
                    LEARN,
                    row_id,
                    _decode_document(document),
                    label,
                    by=self._by,
                    is_rereading=is_mail,
                )
                yield _Waiting(source, places[index], None if is_outdated else request)

    def run(self, wanted: Mapping[str, Any], on_progress: Callable[[int], None]) -> None:
        """The model must keep the `wanted` settings. `on_progress` is told the rows done."""
        self._recall_progress()
        waiting: list[_Waiting] = []
        size, budget = 0, batch_bytes(self._store.known())
        for row in self._in_order():
            waiting.append(row)
            size += row.request.document.size if row.request else 0
            if len(waiting) >= BATCH_SIZE or size > budget:
                self._learn(waiting, wanted)
                waiting, size, budget = [], 0, batch_bytes(self._store.known())
                on_progress(sum(each.rows if each.is_copy else each.done for each in self.sources))
        self._learn(waiting, wanted)
        settle(self._store)

    def _learn(self, waiting: list[_Waiting], wanted: Mapping[str, Any]) -> None:
        while waiting := [row for row in waiting if row.place > row.source.done]:
            requests = [row.request for row in waiting if row.request]
            note = partial(self._note_progress, waiting, wanted)
            try:
                if requests:
                    results = run_batch(self._store, requests, amend=note).results
                else:
                    results = []
                    self._store.update(partial(note, 0))
            except _Overtaken:
                continue
            taken = _taken(waiting, len(results))
            for row in taken:
                row.source.done = row.place
            self.tally.outcomes["outdated"] += len(taken) - len(results)
            for request, result in zip(requests, results, strict=False):
                self.tally.outcomes[result.outcome] += 1
                if result.reason:
                    self.tally.refusals[result.reason] += 1
                elif result.outcome is not Outcome.UNCHANGED:
                    self.tally.labels[request.label] += 1
            settle(self._store)

    def _note_progress(
        self, waiting: list[_Waiting], wanted: Mapping[str, Any], learned: int, change: Change
    ) -> None:
        """Progress commits with the rows, so an interrupted or concurrent run counts each once."""
        sources = [source for source in self.sources if not source.is_copy]
        records = self._store.seeds([source.digest for source in sources])
        for source in sources:
            record = records.get(source.digest)
            ahead = (orjson.loads(record)["done"] if record else 0) - source.done
            if ahead < 0:
                raise BayestreamError(
                    f"model {self._store.name} was dropped or replaced while it was being seeded, "
                    "and lacks the rows so far: seed it again"
                )
            if ahead > 0:
                source.done, source.skipped = source.done + ahead, source.skipped + ahead
                raise _Overtaken
        require_settings(change.parent, self._store.name, wanted)
        reached = {row.source.digest: row for row in _taken(waiting, learned)}
        change.seeds = {
            digest: orjson.dumps(
                {"name": row.source.name, "done": row.place, "mixed": row.source.mixed}
            )
            for digest, row in reached.items()
        }


def _taken(waiting: list[_Waiting], learned: int) -> Sequence[_Waiting]:
    return before_next(waiting, (row.request for row in waiting), learned)
