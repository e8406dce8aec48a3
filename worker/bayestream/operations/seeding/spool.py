"""The labelled rows of a run's files, in a spool, where they can be sorted in flat memory."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from bayestream.errors import InvalidInput
from bayestream.files.findings import Findings
from bayestream.files.options import FileDigest, Provenance, Row
from bayestream.files.spool import Spool
from bayestream.store import codec, seeded
from bayestream.store.order_keys import event_time
from bayestream.text.documents import Document
from bayestream.text.tags import Named, Tags

_KEYS_AT_ONCE = 900
_SAMPLED = 16
_AT_EACH_END = 200


class TimedProvenance(NamedTuple):
    """A row's `Provenance`, with its time as the store writes it."""

    source: str
    by: str
    at: str  # empty if its time cannot be read

    @classmethod
    def of(cls, given: Provenance) -> "TimedProvenance":
        try:
            return cls(given.source, given.by, event_time(given.time))
        except InvalidInput:
            return cls(given.source, given.by, "")


class RowSummary(msgspec.Struct, gc=False):
    """What planning needs of a row, without its document."""

    place: int  # in the spool
    label: Named  # as written
    text: str  # digests; this one only if the row has an id
    parts: str
    file: int
    number: int
    given: TimedProvenance | None


@dataclass
class FileContents:
    """Digests of a file's rows."""

    in_order: str = ""
    in_any_order: int = 0
    ids_by_label: Counter[Named] = field(default_factory=Counter)  # in any order, for a folder
    rows_by_label: Counter[Named] = field(default_factory=Counter)
    has_examples: bool = False  # as `examples` writes them


class FileSample(NamedTuple):
    """A few of a file's rows, the same ones in whatever order it has them."""

    has_ids: bool
    keys: dict[str, str]  # by the digest of the row's text


decode_document = msgspec.json.Decoder(Document).decode
decode_provenance = msgspec.json.Decoder(TimedProvenance).decode


def decode_label(stored: str | bytes) -> Named:
    return stored if isinstance(stored, str) else Tags(msgspec.json.decode(stored))


def shuffle_keys() -> Callable[[], float]:
    """The same for every run and every file, so that the same input gives the same model."""
    return random.Random(0).random


def _row(stored: bytes, label: str | bytes, row_id: str) -> Row:
    document = decode_document(stored)
    return Row(
        document.text,
        decode_label(label),
        row_id,
        fields=document.fields,
        attributes=document.attributes,
    )


def _summary(stored: tuple[Any, ...]) -> RowSummary:
    _, place, label, text, parts, file, number, given = stored
    return RowSummary(
        place=place,
        label=decode_label(label),
        text=text,
        parts=parts,
        file=file,
        number=number,
        given=decode_provenance(given) if given else None,
    )


class LabelledRows:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        spool.run(
            "CREATE TABLE rows "
            "(file, number, shuffle, key, text, parts, label, id, document, given, time)"
        )
        spool.run("CREATE INDEX by_file ON rows (file)")

    def add(self, file: int, rows: Iterable[Row], findings: Findings) -> FileContents:
        in_order = FileDigest()
        shuffle = shuffle_keys()
        contents = FileContents()

        def values() -> Iterator[tuple[object, ...]]:
            for number, row in enumerate(rows, 1):
                in_order.add(row)
                document = row.document
                key, text, parts = seeded.Digests.of(document)
                if row.id:
                    key = seeded.key_of_id(row.id)
                label = row.label if isinstance(row.label, str) else codec.encode(row.label)
                given = codec.encode(TimedProvenance.of(row.given)) if row.given else None
                whole = f"{key}{text}{parts}{label!s}{given!s}"
                contents.in_any_order += xxh3_64_intdigest(whole.encode())
                if given:
                    contents.has_examples = True
                if findings.is_folder:
                    contents.ids_by_label[row.label] += int(key, 16)
                    contents.rows_by_label[row.label] += 1
                stored = (key, text, parts, label, row.id, codec.encode(document), given)
                yield file, number, shuffle(), *stored, row.time

        self._spool.run_for_each("INSERT INTO rows VALUES (?,?,?,?,?,?,?,?,?,?,?)", values())
        contents.in_order = str(in_order)
        return contents

    def times(self) -> Iterator[str]:
        return (time for (time,) in self._spool.select("SELECT time FROM rows ORDER BY rowid"))

    def labels(self) -> Iterator[str | bytes]:
        """As they are stored."""
        return (label for (label,) in self._spool.select("SELECT label FROM rows ORDER BY rowid"))

    def of_file(self, file: int) -> Iterator[Row]:
        query = "SELECT document, label, id FROM rows WHERE file = ? ORDER BY rowid"
        return (_row(*each) for each in self._spool.select(query, [file]))

    def at(self, place: int) -> Row:
        query = "SELECT document, label, id FROM rows WHERE rowid = ?"
        return _row(*self._spool.first(query, [place]))

    def spread(self, file: int, about: int) -> Iterator[Row]:
        """Some from all over a file, in mixed order. Ids that start again at 1 are at its ends."""
        query = "SELECT min(rowid), max(rowid) FROM rows WHERE file = ?"
        first, last = self._spool.first(query, [file])
        step = (last - first) // about + 1
        ends = [*range(first, first + _AT_EACH_END), *range(last - _AT_EACH_END + 1, last + 1)]
        places = sorted({*range(first, last, step), *(n for n in ends if first <= n <= last)})
        random.Random(0).shuffle(places)
        return map(self.at, places)

    def with_same_ids(
        self, file: int, others: Sequence[int], most: int
    ) -> Iterator[tuple[Document, Document]]:
        """Some of its rows, each beside a row of these other files."""
        if not others:
            return
        self._spool.run("CREATE INDEX IF NOT EXISTS by_key ON rows (key)")
        query = f"""
            SELECT own.document, other.document FROM rows own
            CROSS JOIN rows other INDEXED BY by_key USING (key)
            WHERE own.file = ? AND own.id != '' AND other.file IN ({",".join(map(str, others))})
            LIMIT ?
        """
        for own, other in self._spool.select(query, [file, most]):
            yield decode_document(own), decode_document(other)

    def keys_of(self, file: int) -> Iterator[list[str]]:
        found = self._spool.select("SELECT DISTINCT key FROM rows WHERE file = ?", [file])
        while some := [key for (key,) in islice(found, _KEYS_AT_ONCE)]:
            yield some

    def by_key(self, files: Sequence[int]) -> Iterator[dict[str, list[RowSummary]]]:
        """Some keys at a time, each with its rows in the files' order."""
        found = self._spool.select(
            "SELECT key, rowid, label, CASE id WHEN '' THEN '' ELSE text END, parts, file, number, "
            f"given FROM rows WHERE file IN ({','.join(map(str, files))}) ORDER BY key, rowid"
        )
        groups = ((key, list(map(_summary, rows))) for key, rows in groupby(found, itemgetter(0)))
        while some := dict(islice(groups, _KEYS_AT_ONCE)):
            yield some

    def starts_with_id(self, file: int) -> bool:
        """Rows that someone added to an export have none, so its `sample` may say otherwise."""
        (row_id,) = self._spool.first("SELECT id FROM rows WHERE file = ? LIMIT 1", [file])
        return bool(row_id)

    def sample(self, file: int) -> FileSample:
        query = "SELECT text, key, id FROM rows WHERE file = ? ORDER BY text LIMIT ?"
        found = list(self._spool.select(query, [file, _SAMPLED]))
        _, _, first_id = found[0]
        return FileSample(has_ids=bool(first_id), keys={text: key for text, key, _ in found})

    def ids_of(self, file: int, texts: Sequence[str]) -> dict[str, str]:
        """Of its rows that have these digests."""
        marks = ",".join("?" * len(texts))
        query = f"SELECT text, id FROM rows WHERE file = ? AND text IN ({marks})"
        return dict(self._spool.select(query, [file, *texts]))
