"""One model's labels in the numbers of another. Either may have renamed labels."""

from collections.abc import Iterable

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL, Label, LabelNames, as_set, members
from bayestream.store.head import Head
from bayestream.store.records import Example


class Translation:
    def __init__(self, source: LabelNames, target: Head) -> None:
        self._source, self._target = source, target
        self._known, self._spellings = target.state.names.numbers(), target.spellings()

    def _name(self, number: int) -> str:
        name = self._source.names[number]
        if spelled := self._spellings.name_for(name):
            return spelled
        earlier = [old for old, n in self._source.aliases.items() if n == number]
        known = [each for each in earlier if each in self._known]
        return known[0] if len(known) == 1 else name

    def _names(self, label: Label) -> list[str]:
        return list(map(self._name, members(self._source.current(label))))

    def is_known(self, label: Label) -> bool:
        return all(name in self._known for name in self._names(label))

    def is_same(self, label: Label, other: Label) -> bool:
        numbers = {self._known.get(name) for name in self._names(label)}
        return bool(other) and numbers == set(members(other))

    def names_to_add(self, labels: Iterable[Label]) -> list[str]:
        """As many as the target's settings allow."""
        settings, in_use = self._target.settings, len(self._target.state.totals.labels)
        names = dict.fromkeys(name for label in labels for name in self._names(label))
        room = 0 if settings.labels else max(settings.max_labels - in_use, 0)
        return [name for name in names if name not in self._known][:room]

    def _label(self, label: Label) -> Label | None:
        """None if the target cannot take it."""
        if not self._source.current(label):
            return NO_LABEL
        settings, names = self._target.settings, self._target.state.names
        numbers = [self._known.get(name, NO_LABEL) for name in self._names(label)]
        if NO_LABEL in numbers:
            return None
        if settings.labels and any(names.names[each] not in settings.labels for each in numbers):
            return None
        if settings.multi_label:
            return as_set(numbers)
        return numbers[0] if len(numbers) == 1 else None

    def example(self, example: Example) -> Example | None:
        """None if the target cannot take its label. The history keeps what it can."""
        if (label := self._label(example.label)) is None:
            return None
        asked = self._target.state.names.last if self._target.settings.multi_label else 0
        past = [
            replace(each, label=own, score=None, asked=asked)
            for each in history.spelled_out(example)
            if (own := self._label(each.label)) is not None
        ]
        trace = Trace(mark=example.trace.mark, asked=asked)
        kept = history.compacted(past, example.document)
        return replace(example, label=label, trace=trace, history=kept, counted_guesses=())
