"""The live model's examples in the imported model's numbers. Either may have renamed labels."""

from collections.abc import Iterable

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL, Label, LabelNames, as_set, members
from bayestream.store.head import Head
from bayestream.store.records import Example


class Translation:
    def __init__(self, live: LabelNames, imported: Head) -> None:
        self._live, self._imported = live, imported
        self._known, self._spellings = imported.state.names.numbers(), imported.spellings()

    def _name(self, number: int) -> str:
        name = self._live.names[number]
        if spelled := self._spellings.name_for(name):
            return spelled
        earlier = [old for old, n in self._live.aliases.items() if n == number]
        known = [each for each in earlier if each in self._known]
        return known[0] if len(known) == 1 else name

    def _names(self, label: Label) -> list[str]:
        return list(map(self._name, members(self._live.current(label))))

    def is_known(self, label: Label) -> bool:
        return all(name in self._known for name in self._names(label))

    def is_same(self, label: Label, imported: Label) -> bool:
        numbers = {self._known.get(name) for name in self._names(label)}
        return bool(imported) and numbers == set(members(imported))

    def names_to_add(self, labels: Iterable[Label]) -> list[str]:
        """As many as the imported model's settings allow."""
        settings, in_use = self._imported.settings, len(self._imported.state.totals.labels)
        names = dict.fromkeys(name for label in labels for name in self._names(label))
        room = 0 if settings.labels else max(settings.max_labels - in_use, 0)
        return [name for name in names if name not in self._known][:room]

    def _label(self, label: Label) -> Label | None:
        """None if the imported model cannot take it."""
        if not self._live.current(label):
            return NO_LABEL
        settings, names = self._imported.settings, self._imported.state.names
        numbers = [self._known.get(name, NO_LABEL) for name in self._names(label)]
        if NO_LABEL in numbers:
            return None
        if settings.labels and any(names.names[each] not in settings.labels for each in numbers):
            return None
        if settings.multi_label:
            return as_set(numbers)
        return numbers[0] if len(numbers) == 1 else None

    def example(self, example: Example) -> Example | None:
        """None if the imported model cannot take its label. The history keeps what it can."""
        if (label := self._label(example.label)) is None:
            return None
        asked = self._imported.state.names.last if self._imported.settings.multi_label else 0
        past = [
            replace(each, label=own, score=None, asked=asked)
            for each in history.spelled_out(example)
            if (own := self._label(each.label)) is not None
        ]
        trace = Trace(mark=example.trace.mark, asked=asked)
        kept = history.compacted(past, example.document)
        return replace(example, label=label, trace=trace, history=kept, tallies=())
