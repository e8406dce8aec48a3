"""Which rows of a file are news, beside what files have said before. It does no I/O."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bayestream.engine.requests import Condition
from bayestream.store.seeded import ANY_LABEL, OWN_ID, Said, Slots
from bayestream.text.tags import Named


class Stated(NamedTuple):
    """What a row says now."""

    row: int
    label: Named
    text: str  # a digest, if the row has an id
    parts: str
    spare_id: str  # for a new example, if it has none
    is_mail: bool  # Its id is a digest of it, so another text is only another reading.


_Likeness = Callable[[Said | Stated], object]


class Step(NamedTuple):
    """What becomes of one example."""

    slot: str
    said: list[Said]  # afterwards
    news: list[int]  # rows, of which the last is learned
    only_if: Condition | None = None


@dataclass(frozen=True)
class Source:
    name: str
    is_repeat: bool  # it was seeded as it is before, so a later version of it stays in force
    identity: Callable[[str | tuple[str, ...]], object]  # the same under all of a label's names

    def steps(self, slots: Slots, rows: Sequence[Stated]) -> Iterator[Step]:
        """For rows that share an id, or else a text."""
        pairs: Iterable[tuple[str, Sequence[Stated]]]
        if rows[0].text:
            pairs = [(OWN_ID, rows)]
        elif not slots:
            pairs = [(row.spare_id, [row]) for row in rows]
        elif len(rows) == len(slots) == 1 and next(iter(slots.values()))[-1].source == self.name:
            pairs = [(next(iter(slots)), rows)]  # The commonest case, which needs no search.
        else:
            pairs = ((slot, [row]) for slot, row in self._paired(slots, rows))
        for slot, own in pairs:
            before = slots.get(slot, [])
            step = self._step(slot, before, own)
            if step.news or step.said != before:
                yield step

    def _last_said(self, said: list[Said]) -> list[Said]:
        """By this source or, if it has not spoken, by the others."""
        return [each for each in said if each.source == self.name] or said

    def _paired(self, slots: Slots, rows: Sequence[Stated]) -> Iterator[tuple[str, Stated]]:
        """A row takes the slot of its like, or else of a row that the file no longer has."""
        # These made their slots, when this very file was seeded.
        yield from (made := {row.spare_id: row for row in rows if row.spare_id in slots}).items()
        unpaired = [row for row in rows if row.spare_id not in made]
        free = {slot: self._last_said(said)[-1] for slot, said in slots.items() if slot not in made}

        def pair(likeness: _Likeness, of_others: bool = False) -> Iterator[tuple[str, Stated]]:
            alike: defaultdict[object, deque[str]] = defaultdict(deque)
            for slot, said in free.items():
                if (said.source != self.name) is of_others:
                    alike[likeness(said)].append(slot)
            waiting, unpaired[:] = unpaired[:], []
            for row in waiting:
                if found := alike.get(likeness(row)):
                    del free[found[0]]
                    yield found.popleft(), row
                else:
                    unpaired.append(row)

        for of_others in (False, True):
            yield from pair(lambda each: (self.identity(each.label), each.parts), of_others)
        for of_others in (False, True):  # An upgrade could not tell these slots' labels.
            yield from pair(lambda e: isinstance(e, Stated) or e.label == ANY_LABEL, of_others)
        yield from pair(lambda each: each.parts)  # Its label has changed.
        yield from pair(lambda each: self.identity(each.label))  # Its parts have.
        yield from pair(lambda each: None)
        yield from ((row.spare_id, row) for row in unpaired)

    def _step(self, slot: str, before: list[Said], rows: Sequence[Stated]) -> Step:
        if before and rows[0].is_mail:
            rows = [row._replace(text=self._last_said(before)[-1].text) for row in rows]
        now = [Said(self.name, row.label, row.text, row.parts) for row in rows]
        if not before:
            return Step(slot, now, [row.row for row in rows], Condition.IS_NEWS)
        last = self._last_said(before)
        standing = Counter((self.identity(e.label), e.text) for e in last if not e.is_undone)
        if now == last or (self.is_repeat and standing):
            return Step(slot, before, [])
        stated = [(self.identity(row.label), row.text) for row in rows]
        # Where an id's rows disagree, as in a log of changes, a label's return is news too.
        is_log, news = len(set(stated)) > 1, []
        for row, statement in zip(rows, stated, strict=True):
            if standing[statement]:
                standing[statement] -= is_log
            elif not standing[self.identity(ANY_LABEL), row.text]:
                news.append(row.row)
        undone = {(self.identity(each.label), each.text) for each in last if each.is_undone}
        after = [each for each in before if each.source != self.name] + now
        if news:
            is_earlier_version = undone and undone.isdisjoint(stated)
            return Step(slot, after, news, Condition.IS_NEWS if is_earlier_version else None)
        # A ticket's status may change every week, which says nothing new about its label.
        if rows[-1].parts not in {each.parts for each in last}:
            return Step(slot, after, [rows[-1].row], Condition.HAS_THE_LABEL)
        return Step(slot, after, [])
