"""Rows that wait on disk until more of their file is known."""

from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec
from xxhash import xxh3_128_intdigest

from bayestream.files.findings import Findings
from bayestream.files.options import Provenance, Row
from bayestream.files.spool import held_on_disk
from bayestream.problems import problem
from bayestream.text.documents import Parts
from bayestream.text.tags import Named, Tags, as_named

_decode = msgspec.json.Decoder(
    tuple[str, str | list[str], str, Parts, Parts, Provenance | None, str]
).decode


def read_ahead(rows: Iterable[Row]) -> Iterator[Row]:
    """The same rows, but only once all have been read."""
    for record in held_on_disk(map(msgspec.json.encode, rows)):
        text, label, row_id, fields, attributes, given, time = _decode(record)
        yield Row(text, as_named(label), row_id, fields, attributes, given, time)


def _message(row: Row) -> int:
    return xxh3_128_intdigest(msgspec.json.encode(row._replace(label="", time="")))


def gathered(rows: Iterator[Row], findings: Findings) -> Iterator[Row]:
    """If no row has several labels, those of one message make one set, as after a database join."""
    first: dict[int, Named] = {}
    sets: dict[int, set[str]] = {}
    of_several: list[Row] = []

    def until_one_has_several() -> Iterator[Row]:
        for row in rows:
            if len(row.label) > 1:
                of_several.append(row)
                return
            if len(row.label) == 1:
                key = _message(row)
                if first.setdefault(key, row.label) != row.label:
                    sets.setdefault(key, set(first[key])).update(row.label)
            yield row

    for row in chain(read_ahead(until_one_has_several()), of_several, rows):
        if of_several or not sets:
            yield row
            continue
        key = _message(row)
        if key not in sets:
            yield row
        elif first.pop(key, None):  # Only the message's first row is passed on.
            yield row._replace(label=Tags(sets[key]))
    if sets and not of_several:
        findings.notes.append(problem("joined_rows", count=len(sets)))
