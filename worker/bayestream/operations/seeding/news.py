"""What has changed in a file's rows, beside what files have said before. It does no I/O.

Whether a change takes effect also depends on what stands, which engine/standing.py decides.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from bayestream.engine.requests import FileRow, RowChange
from bayestream.store.seeded import (
    ANY_LABEL,
    OF_MESSAGES,
    OWN_ID,
    UNKNOWN_SOURCE,
    Names,
    SeededExamples,
    SeededRow,
)
from bayestream.text.tags import Named

NEW_ROW = FileRow(RowChange.NEW)


class IncomingRow(Struct, gc=False):
    """What a row says now."""

    place: int  # in the spool
    label: Named
    text: str  # a digest, if the row has an id
    parts: str
    spare_id: str  # for a new example, if it has none
    is_mail: bool  # Its id is a digest of it, so another text is only another reading.
    is_guess: bool
    is_one_message: bool
    is_copy: bool


_Likeness = Callable[[SeededRow | IncomingRow], object]


class Difference(Struct, gc=False):
    """What a file's rows change about one example."""

    example_id: str
    after: list[SeededRow]
    row: IncomingRow | None = None  # to put to the model
    change: RowChange = RowChange.NOTHING
    outdated: int = 0  # new rows of the same id that came before it


@dataclass(frozen=True)
class Source:
    """One file in all its versions, or all folders, or all single messages."""

    name: str
    identity: Callable[[Names], object]  # the same under all of a label's names
    is_repeat: bool = False  # it was seeded as it is before, so a later version stays in force
    replaces: bool = False

    def differences(
        self, examples: SeededExamples, rows: Sequence[IncomingRow]
    ) -> Iterator[Difference]:
        """For rows that share an id, or else a text."""
        pairs: Iterable[tuple[str, Sequence[IncomingRow]]]
        if rows[0].text:
            pairs = [(OWN_ID, rows)]
        elif not examples:
            pairs = [(row.spare_id, [row]) for row in rows]
        elif (
            len(rows) == len(examples) == 1
            and next(iter(examples.values()))[-1].source == self.name
        ):
            pairs = [(next(iter(examples)), rows)]  # The commonest case, which needs no search.
        else:
            pairs = ((example_id, [row]) for example_id, row in self._paired(examples, rows))
        for example_id, own in pairs:
            before = examples.get(example_id, [])
            difference = self._difference(example_id, before, own)
            if difference.row or difference.after != before:
                yield difference

    def _own(self, said: list[SeededRow]) -> list[SeededRow]:
        return [each for each in said if each.source == self.name]

    def _last_said(self, said: list[SeededRow]) -> list[SeededRow]:
        """By this source or, if it has not spoken, by the others."""
        return self._own(said) or said

    def _paired(
        self, examples: SeededExamples, rows: Sequence[IncomingRow]
    ) -> Iterator[tuple[str, IncomingRow]]:
        """A row takes the example of its like, or else of a row that the file no longer has."""
        # These made their examples, when this very file was seeded.
        made = {row.spare_id: row for row in rows if row.spare_id in examples}
        yield from made.items()
        unpaired = [row for row in rows if row.spare_id not in made]
        free = {
            example_id: self._last_said(said)[-1]
            for example_id, said in examples.items()
            if example_id not in made
        }

        def pair(likeness: _Likeness, of_others: bool = False) -> Iterator[tuple[str, IncomingRow]]:
            alike: defaultdict[object, deque[str]] = defaultdict(deque)
            for example_id, said in free.items():
                if (said.source != self.name) is of_others:
                    alike[likeness(said)].append(example_id)
            waiting = unpaired.copy()
            unpaired.clear()
            for row in waiting:
                if found := alike.get(likeness(row)):
                    del free[found[0]]
                    yield found.popleft(), row
                else:
                    unpaired.append(row)

        for of_others in (False, True):
            yield from pair(lambda each: (self.identity(each.label), each.parts), of_others)
        for of_others in (False, True):  # An upgrade could not tell these examples' labels.
            yield from pair(lambda e: isinstance(e, IncomingRow) or e.label == ANY_LABEL, of_others)
        yield from pair(lambda each: each.parts)  # Its label has changed.
        yield from pair(lambda each: self.identity(each.label))  # Its parts have.
        yield from pair(lambda each: None)
        yield from ((row.spare_id, row) for row in unpaired)

    def _difference(
        self, example_id: str, before: list[SeededRow], rows: Sequence[IncomingRow]
    ) -> Difference:
        if before and rows[0].is_mail:
            rows = [replace(row, text=self._last_said(before)[-1].text) for row in rows]
        now = [
            SeededRow(self.name, row.label, row.text, row.parts, is_guess=row.is_guess)
            for row in rows
        ]
        if not before:
            return Difference(
                example_id, now, row=rows[-1], change=RowChange.NEW, outdated=len(rows) - 1
            )
        own = self._own(before)
        is_one_message = rows[-1].is_one_message
        if now == own and not is_one_message:
            return Difference(example_id, before)
        # That a person's file says what another, of a machine, has said is new.
        last = own or [each for each in before if rows[-1].is_guess or not each.is_guess]
        standing = [each for each in last if not each.is_undone]
        if standing and (self.is_repeat or (rows[-1].is_copy and self._is_shared(before))):
            return Difference(example_id, before)
        after = [each for each in before if each.source != self.name]
        after += [*now[:-1], self._remembering(now[-1], own, rows[-1].is_copy)]
        if changed := self._with_other_labels(rows, standing):
            is_new = not standing and not any(self._has_label(rows[-1], each) for each in last)
            change = RowChange.NEW if is_new else RowChange.LABEL
            return Difference(
                example_id, after, row=changed[-1], change=change, outdated=len(changed) - 1
            )
        change = _change_beside_label(rows, standing)
        if change is RowChange.NOTHING and not is_one_message:
            return Difference(example_id, after)
        return Difference(example_id, after, row=rows[-1], change=change)

    def _has_label(self, row: IncomingRow, said: SeededRow) -> bool:
        return self.identity(row.label) == self.identity(said.label)

    def last_gave(self, row: IncomingRow, stored: list[SeededRow]) -> bool:
        """Whether this source's latest word has the row's label."""
        own = self._own(stored)
        return bool(own) and not own[-1].is_undone and self._has_label(row, own[-1])

    def _is_shared(self, said: list[SeededRow]) -> bool:
        """Then a copy of an old version must not pass for a change, and undo another file's."""
        others = (each for each in said if each.source not in (self.name, OF_MESSAGES))
        return any(not each.is_undone for each in others)

    def _with_other_labels(
        self, rows: Sequence[IncomingRow], standing: list[SeededRow]
    ) -> list[IncomingRow]:
        if any(each.label == ANY_LABEL for each in standing):
            return []
        unchanged = Counter(self.identity(each.label) for each in standing)
        # Where an id's rows disagree, as in a log of changes, a label's return is a change too.
        is_log = len({self.identity(row.label) for row in rows}) > 1
        changed = []
        for row in rows:
            if not unchanged[self.identity(row.label)]:
                changed.append(row)
            elif is_log:
                unchanged[self.identity(row.label)] -= 1
        if changed and standing and self._has_label(changed[-1], standing[-1]):
            return []
        return changed

    def _remembering(self, now: SeededRow, own: list[SeededRow], is_copy: bool) -> SeededRow:
        """With the labels that this source gave before."""
        if not own:
            return now
        earlier = own[-1].earlier
        vouched = _label_before(own[-1])
        for each in own:
            is_replaced = self.identity(each.label) != self.identity(now.label)
            if is_replaced and not each.is_undone and each.label != ANY_LABEL:
                earlier = (*(label for label in earlier if label != each.label), each.label)
        if not is_copy or vouched is None or self.identity(vouched) == self.identity(now.label):
            vouched = None
        return replace(now, earlier=earlier, vouched=vouched)

    def described(self, row: IncomingRow, change: RowChange, stored: list[SeededRow]) -> FileRow:
        """By what was stored before this run, since all of a run's files are of one age."""
        if not (stored or row.is_one_message or self.replaces):
            return NEW_ROW if change is RowChange.NEW else FileRow(change)
        standing = [each for each in stored if not each.is_undone]
        by_files = [each for each in stored if each.source != OF_MESSAGES]
        own = self._own(by_files) or [e for e in by_files if e.source == UNKNOWN_SOURCE]
        heard = [each.label for each in by_files if not each.is_undone]
        heard += [label for each in by_files for label in each.earlier]
        return FileRow(
            change=change,
            was_seeded=bool(standing),
            last_label=standing[-1].label if standing else ANY_LABEL,
            said_before=_label_before(own[-1]) if own and self.name != OF_MESSAGES else None,
            is_unheard=self.identity(row.label) not in map(self.identity, heard),
            is_copy=row.is_copy,
            replaces=self.replaces,
            is_one_message=row.is_one_message,
        )


def _label_before(said: SeededRow) -> Names | None:
    """What its source last said, apart from what was undone and what only a copy said."""
    if said.vouched is not None:
        return said.vouched
    if said.is_undone:
        return said.earlier[-1] if said.earlier else None
    return said.label


def _change_beside_label(rows: Sequence[IncomingRow], standing: list[SeededRow]) -> RowChange:
    if rows[-1].text not in {each.text for each in standing}:
        return RowChange.TEXT
    if rows[-1].parts not in {each.parts for each in standing}:
        return RowChange.PARTS
    return RowChange.NOTHING
