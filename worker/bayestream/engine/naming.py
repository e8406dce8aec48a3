"""Which of the model's labels a request means, and whether the model may take that label."""

from collections import Counter
from collections.abc import Callable, Container
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Any

from msgspec.structs import replace

from bayestream.engine.draft import Draft
from bayestream.engine.requests import Request
from bayestream.engine.snapshot import Snapshot
from bayestream.errors import InvalidInput
from bayestream.model.labels import NO_LABEL, Label, members, numbered
from bayestream.model.spellings import commonest_first, folded
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.text.tags import Named, Tags, names_in, renamed


class Naming:
    def __init__(self, snapshot: Snapshot, draft: Draft) -> None:
        self._requests, self._settings = snapshot.requests, snapshot.head.settings
        self._draft = draft
        self._spellings = snapshot.head.spellings()
        self._numbers = draft.names.numbers()
        self.find: Callable[[Any], Label | None] = (
            partial(numbered, self._numbers) if self._settings.multi_label else self._numbers.get
        )
        self.listed = frozenset(self._settings.labels)
        # What a request may say with no need to be respelled.
        self.held: Container[Named] = () if self._settings.multi_label else self._spellings.held

    @cached_property
    def _commonest(self) -> dict[str, str]:
        counts = Counter(name for request in self._requests for name in names_in(request.label))
        return {folded(label): label for label in reversed(commonest_first(counts))}

    def _spelling(self, label: str) -> str:
        name = self._spellings.name_for(label)
        if not (name or self.listed):
            self._spellings.check_new(label, self._settings.multi_label)
        return name or self._commonest[folded(label)]

    def respelled(self, request: Request) -> Request:
        """As this model has it, and as a set if it takes those. May raise InvalidInput."""
        label = request.label
        if self._settings.multi_label:
            if isinstance(label, Tags) and all(map(self._spellings.held.__contains__, label)):
                return request
            label = Tags(names_in(label))
        elif isinstance(label, Tags):
            what = "a list" if len(label) else "blank"
            raise InvalidInput(problem("one_label_only", what=what))
        return replace(
            request, label=label if request.is_from_file else renamed(label, self._spelling)
        )

    def knows(self, name: str) -> bool:
        return name in self._numbers

    def label_of(self, names: str | tuple[str, ...]) -> Label | None:
        """Of names that were stored, perhaps before a rebuild changed the model's form."""
        if self._settings.multi_label:
            return self.find(Tags(names_in(names)))
        return self.find(names_in(names)[0]) if len(names_in(names)) == 1 else None

    def number(self, label: Named) -> Label:
        """Of a label that the model takes, which may be new."""
        for name in names_in(label):
            if name not in self._spellings.held:
                self._spellings.add(name, name)
            if name not in self._numbers:
                self._numbers[name] = self._draft.names.add(name)
        return self.find(label) or NO_LABEL

    def objection(self, label: Named, old_label: Label = NO_LABEL) -> Problem | None:
        settings, documents, names = self._settings, self._draft.documents, names_in(label)
        numbers = [self._numbers.get(name, NO_LABEL) for name in names]
        for name, number in zip(names, numbers, strict=True) if self.listed else ():
            if self._draft.names.names.get(number, name) not in self.listed:
                lower = {each.casefold(): each for each in settings.labels}
                nearest = lower[get_close_matches(name.casefold(), lower, 1, 0)[0]]
                return problem("label_not_listed", label=name, nearest=nearest)
        if new := sum(number not in documents for number in numbers):
            freed = sum(documents.get(n) == 1 and n not in numbers for n in members(old_label))
            if len(documents) + new - freed > settings.max_labels:
                return problem("too_many_labels", limit=settings.max_labels)
        return None
