"""Which rows of a file are news, beside what files have said before. It does no I/O."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from bayestream.store.seeded import ANY_LABEL, OWN_ID, Said, Slots


class Stated(NamedTuple):
    """What a row says now."""

    row: int
    label: str
    text: str  # a digest, if the row has an id
    spare_id: str  # for a new example, if it has none


class Step(NamedTuple):
    """What becomes of one example."""

    slot: str
    said: list[Said]  # afterwards
    news: list[int]  # rows, of which the last is learned
    is_rereading: bool  # no file has spoken for it, so its own history must decide


@dataclass(frozen=True)
class Source:
    name: str
    is_repeat: bool  # it was seeded as it is before, so a later version of it stays in force
    identity: Callable[[str], object]  # the same for all names that a label has had

    def steps(self, slots: Slots, rows: Sequence[Stated]) -> Iterator[Step]:
        """For rows that share an id, or else a text."""
        pairs: Iterable[tuple[str, Sequence[Stated]]]
        if rows[0].text:
            pairs = [(OWN_ID, rows)]
        elif not slots:
            pairs = [(row.spare_id, [row]) for row in rows]
        else:
            pairs = ((slot, [row]) for slot, row in self._paired(slots, rows))
        for slot, own in pairs:
            before = slots.get(slot, [])
            step = self._step(slot, before, own)
            if step.news or step.said != before:
                yield step

    def _last_said(self, said: list[Said]) -> list[Said]:
        """By this source, or else by the latest."""
        own = [each for each in said if each.source == self.name]
        return own or [each for each in said if each.source == said[-1].source]

    def _paired(self, slots: Slots, rows: Sequence[Stated]) -> Iterator[tuple[str, Stated]]:
        """A row takes the slot of its like, or else of a row that the file no longer has."""
        # These made their slots, when this very file was seeded.
        yield from (made := {row.spare_id: row for row in rows if row.spare_id in slots}).items()
        last = {slot: self._last_said(said)[-1] for slot, said in slots.items() if slot not in made}
        free: defaultdict[object, deque[str]] = defaultdict(deque)
        for slot in sorted(last, key=lambda slot: last[slot].source != self.name):
            free[self.identity(last[slot].label)].append(slot)
        unpaired = []
        for row in (each for each in rows if each.spare_id not in made):
            if alike := free.get(self.identity(row.label)):
                yield alike.popleft(), row
            else:
                unpaired.append(row)
        unknown = free.pop(self.identity(ANY_LABEL), ())
        left = (slot for slot in chain(*free.values()) if last[slot].source == self.name)
        vacant = chain(unknown, left)
        yield from ((next(vacant, row.spare_id), row) for row in unpaired)

    def _step(self, slot: str, before: list[Said], rows: Sequence[Stated]) -> Step:
        now = [Said(self.name, row.label, row.text) for row in rows]
        if not before:
            return Step(slot, now, [row.row for row in rows], True)
        last = self._last_said(before)
        standing = Counter((self.identity(e.label), e.text) for e in last if not e.is_undone)
        if self.is_repeat and standing:
            return Step(slot, before, [], False)
        stated = [(self.identity(row.label), row.text) for row in rows]
        # Where an id's rows disagree, as in a log of changes, a label's return is news too.
        is_log, news = len(set(stated)) > 1, []
        for row, statement in zip(rows, stated, strict=True):
            if standing[statement]:
                standing[statement] -= is_log
            elif not standing[self.identity(ANY_LABEL), row.text]:
                news.append(row.row)
        undone = {(self.identity(each.label), each.text) for each in last if each.is_undone}
        if not (news or undone) and Counter(now) == Counter(last):
            return Step(slot, before, [], False)
        others = [each for each in before if each.source != self.name]
        return Step(slot, others + now, news, bool(undone) and undone.isdisjoint(stated))
