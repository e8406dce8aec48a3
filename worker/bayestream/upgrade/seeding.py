"""Formats 1 and 2 recorded a digest of each seeded file, and nothing of its rows.

What the rows said is recovered from the kept examples when a model is converted. A row whose
example has gone is recovered later, from a file that still begins or ends with the earlier one.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import msgspec

from bayestream.engine import history
from bayestream.errors import Damaged
from bayestream.files.options import FileDigest, Row
from bayestream.model.labels import LabelNames
from bayestream.store import codec, seeded
from bayestream.store.change import Change
from bayestream.store.records import STANDING, Example, LabelEvent
from bayestream.store.redis.examples import read_records
from bayestream.store.seeded import (
    ANY_LABEL,
    OWN_ID,
    UNKNOWN_SOURCE,
    Digests,
    Names,
    SeededFile,
    SeededRow,
)
from bayestream.store.store import Store
from bayestream.store.writes import Command, Write, set_fields

_ROWS_PER_STEP = 1000
_ENDINGS_TRIED = 3  # Each takes a pass over the file.

Edit = Callable[[Store, Change], None]
Rows = Callable[[], Iterator[Row]]
_Recovered = tuple[str, str, list[SeededRow]]  # a key, an example's id, and what was said


class _EarlierFile(msgspec.Struct):
    name: str
    done: int
    mixed: bool
    is_adopted: bool = False


def _earlier_files(store: Store) -> dict[str, _EarlierFile]:
    return {
        digest.decode(): msgspec.json.decode(data, type=_EarlierFile)
        for page in store.pages(store.keys.seeds)
        for digest, data in page.items()
        if b":" not in digest
    }


def _keep(store: Store, recovered: Sequence[_Recovered], change: Change) -> None:
    """Only where the label is not known yet, so that it can be done again."""
    found = seeded.rows(store, [key for key, _, _ in recovered])
    changed = {}
    for key, example_id, said in recovered:
        known = found[key].get(example_id, [])
        if known != said and all(each.label == ANY_LABEL and not each.is_undone for each in known):
            changed[key] = found[key]
            found[key][example_id] = said
    seeded.put_rows(store, change, changed)


def _of_example(
    example_id: str, example: Example, names: LabelNames, files: Mapping[str, _EarlierFile]
) -> Iterator[_Recovered]:
    # A label that came after its text is not the file's: format 1 kept only the latest.
    is_relabelled = example.history[0].order_key > example.text_order_key
    past = history.spelled_out(example)

    def label_of(given: LabelEvent) -> Names:
        if is_relabelled:
            return ANY_LABEL
        return names.name_of(given.label) or ANY_LABEL

    def digests_of(given: LabelEvent) -> Digests:
        if example.digest:
            return Digests.of_text(example.digest)
        return Digests.of(given.document or example.document)

    if file := files.get(example_id.partition(":")[0]):
        key, _, parts = digests_of(past[0])
        source = seeded.new_source(file.name)
        yield key, example_id, [SeededRow(source, label_of(past[0]), parts=parts)]
        return
    said = []
    for each in past:
        order_key = example.text_order_key if is_relabelled else each.order_key
        # Only a direct command's order key has a dot, so the stream's examples are left out.
        if each.state == STANDING and "." in order_key:
            _, text, parts = digests_of(each)
            said.append(SeededRow(UNKNOWN_SOURCE, label_of(each), text, parts))
    if said:
        yield seeded.key_of_id(example_id), OWN_ID, said


def _adopt_page(
    page: Mapping[bytes, bytes], files: Mapping[str, _EarlierFile], store: Store, change: Change
) -> None:
    recovered: list[_Recovered] = []
    for example_id, data in page.items():
        try:
            example = codec.decode_example(data)
        except Damaged:  # It stays, for the check to report.
            continue
        if example.label:
            recovered += _of_example(example_id.decode(), example, change.state.names, files)
    _keep(store, recovered, change)


def adoption(store: Store) -> Iterator[Edit]:
    """The steps that recover what the kept examples show. Each is safe to take again."""
    files = _earlier_files(store)
    if all(each.is_adopted for each in files.values()):
        return
    for page in store.pages(store.keys.examples, _ROWS_PER_STEP):
        yield partial(_adopt_page, page, files)

    def finish(store: Store, change: Change) -> None:
        by_size = sorted(files.values(), key=lambda each: each.done)
        named = {each.name: SeededFile(seeded.new_source(each.name), each.done) for each in by_size}
        seeded.put_files(store, change, named)
        marked = [codec.encode(msgspec.structs.replace(f, is_adopted=True)) for f in files.values()]
        change.writes.append(set_fields(store.keys.seeds, list(files), marked))

    yield finish


def _stretches(
    rows: Rows, count: int, files: Mapping[str, _EarlierFile]
) -> Iterator[tuple[str, int, int]]:
    """The digest, the start and the length of each earlier file that begins or ends this one."""
    sizes = {each.done for each in files.values()}
    endings = sorted(size for size in sizes if size < count)[-_ENDINGS_TRIED:]
    for start in (0, *(count - size for size in endings)):
        content = FileDigest()
        for length, row in enumerate(islice(rows(), start, None), 1):
            content.add(row)
            may_end = length in sizes or start + length == count
            if may_end and (digest := str(content)) in files:
                yield digest, start, length


def _rows_learned(
    rows: Iterable[Row], length: int, file: _EarlierFile
) -> Iterator[tuple[int, Row]]:
    """With their numbers. A run that was interrupted had taken the first in a mixed order."""
    order = list(range(1, length + 1))
    if file.mixed:
        shuffle = random.Random(0).random
        order.sort(key=lambda _: shuffle())
    done = set(order[: file.done])
    return ((number, row) for number, row in enumerate(rows, 1) if number in done)


def _of_rows(store: Store, rows: Mapping[str, Row], source: str) -> Iterator[_Recovered]:
    for _, ids, records in read_records(store, list(rows)):
        for example_id in ids:
            row, example = rows[example_id], records.examples.get(example_id)
            key, text, parts = Digests.of(row.document)
            is_undone = bool(example and not example.label and not example.is_forgotten)
            said = SeededRow(source, row.label, parts=parts, is_undone=is_undone)
            if row.id:
                yield seeded.key_of_id(row.id), OWN_ID, [msgspec.structs.replace(said, text=text)]
            else:
                yield key, example_id, [said]


def recognise(store: Store, run: Sequence[tuple[Rows, int]]) -> None:
    """Recover what these files' rows said, if they were seeded in an earlier format."""
    files = _earlier_files(store)
    for rows, count in run:
        if not files:
            return
        found = {digest: place for digest, *place in _stretches(rows, count, files)}
        for digest, (start, length) in found.items():
            file = files.pop(digest)
            source = seeded.new_source(file.name)
            learned = _rows_learned(islice(rows(), start, start + length), length, file)
            while some := {r.id or f"{digest}:{n}": r for n, r in islice(learned, _ROWS_PER_STEP)}:
                store.update(partial(_keep, store, list(_of_rows(store, some, source))))
            store.update(partial(_forget_file, store, digest))


def _forget_file(store: Store, digest: str, change: Change) -> None:
    change.writes.append(Write(Command.DELETE_FIELDS, store.keys.seeds, [digest]))
