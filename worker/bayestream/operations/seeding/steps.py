"""The steps of a plan. They are in the same spool as the rows that they refer to."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from bayestream.arrays import Ints
from bayestream.engine.requests import FileRow
from bayestream.files.spool import Spool
from bayestream.operations.seeding.news import NEW_ROW
from bayestream.operations.seeding.spool import (
    TimedProvenance,
    decode_document,
    decode_label,
    decode_provenance,
)
from bayestream.store import codec
from bayestream.store.seeded import SeededExamples, SeededRow
from bayestream.text.documents import Document
from bayestream.text.tags import Named

_decode_file_row = msgspec.json.Decoder(FileRow).decode
_decode_seeded = msgspec.json.Decoder(list[SeededRow]).decode


class Step(msgspec.Struct, gc=False):
    """What is to become of one example, and of its record."""

    key: str
    example_id: str
    before: list[SeededRow]  # as stored
    after: list[SeededRow]
    described: FileRow
    place: int | None  # in the spool, of the row to put to the model, if there is one
    # Of that row, once the step has been read back.
    label: Named = ""
    document: Document | None = None
    id: str = ""
    file: int | None = None
    given: TimedProvenance | None = None


def _encoded(step: Step) -> tuple[object, ...]:
    before, after = codec.encode(step.before), codec.encode(step.after)
    described = None if step.described is NEW_ROW else codec.encode(step.described)
    return step.key, step.example_id, before, after, described, step.place


class PlannedSteps:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._has_earlier_file = False
        spool.run(
            "CREATE TABLE steps "
            "(key, example_id, before, after, described, place, PRIMARY KEY (key, example_id)) "
            "WITHOUT ROWID"
        )

    def clear(self) -> None:
        self._spool.run("DELETE FROM steps")
        self._has_earlier_file = False

    def add(self, steps: Iterable[Step]) -> None:
        self._spool.run_for_each("REPLACE INTO steps VALUES (?,?,?,?,?,?)", map(_encoded, steps))

    def end_file(self) -> None:
        self._has_earlier_file = True

    def count(self) -> int:
        return int(self._spool.first("SELECT count(*) FROM steps")[0])

    def apply_to(self, records: dict[str, SeededExamples]) -> dict[tuple[str, str], Step]:
        """Show a later file what the earlier ones will have said, and return their steps."""
        if not self._has_earlier_file:
            return {}
        earlier = {}
        marks = ",".join("?" * len(records))
        for step in self._read(f"WHERE steps.key IN ({marks})", list(records), has_documents=False):
            records[step.key][step.example_id] = step.after
            earlier[step.key, step.example_id] = step
        return earlier

    def in_order(self, is_mixed: bool) -> Iterator[Step]:
        return self._read("ORDER BY shuffle, place" if is_mixed else "ORDER BY place")

    def in_given_order(self, rows: Ints) -> Iterator[Step]:
        """`rows` has every row of the spool, by its number from 0."""
        ranks = rows.argsort()
        self._spool.add_function("rank_of", 1, lambda place: place and int(ranks[place - 1]))
        return self._read("ORDER BY rank_of(place)")

    def _read(
        self, clause: str, values: Sequence[object] = (), has_documents: bool = True
    ) -> Iterator[Step]:
        query = f"""
            SELECT steps.key, example_id, before, after, described, place,
                label, {"document" if has_documents else "NULL"}, id, file, given
            FROM steps LEFT JOIN rows ON rows.rowid = place {clause}
        """
        for found in self._spool.select(query, values):
            key, example_id, before, after, described, place = found[:6]
            label, document, row_id, file, given = found[6:]
            yield Step(
                key=key,
                example_id=example_id,
                before=_decode_seeded(before),
                after=_decode_seeded(after),
                described=_decode_file_row(described) if described else NEW_ROW,
                place=place,
                label=decode_label(label or ""),
                document=decode_document(document) if document else None,
                id=row_id or "",
                file=file,
                given=decode_provenance(given) if given else None,
            )
