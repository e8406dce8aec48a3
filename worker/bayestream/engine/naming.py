"""Which of the model's labels a request means, and whether the model may take that label."""

from collections import Counter
from difflib import get_close_matches
from functools import cached_property

from msgspec.structs import replace

from bayestream.engine.draft import Draft
from bayestream.engine.requests import Request
from bayestream.engine.snapshot import Snapshot
from bayestream.errors import InvalidInput
from bayestream.model.spellings import commonest_first, folded


class Naming:
    def __init__(self, snapshot: Snapshot, draft: Draft) -> None:
        self._requests, self._settings = snapshot.requests, snapshot.head.settings
        self._draft = draft
        self._spellings = snapshot.head.spellings()
        self.held = self._spellings.held
        self.numbers = draft.names.numbers()
        self.listed = frozenset(self._settings.labels)

    @cached_property
    def _commonest(self) -> dict[str, str]:
        counts = Counter(request.label for request in self._requests if request.label)
        return {folded(label): label for label in reversed(commonest_first(counts))}

    def respelled(self, request: Request) -> Request:
        """For a label that is not held as it is spelled. Raises InvalidInput if it is in doubt."""
        if request.is_from_file:
            return request
        label = request.label
        name = self._spellings.name_for(label)
        if not (name or self.listed) and (
            near := self._spellings.lookalike(label, is_from_file=False)
        ):
            raise InvalidInput(
                f"the label {label!r} may or may not be the model's {near!r}. If it is, say so "
                "with `labels merge`; if not, put both in the list of `configure --labels`"
            )
        return replace(request, label=name or self._commonest[folded(label)])

    def number(self, name: str) -> int:
        """Of a label that the model takes, which may be new."""
        if name not in self.held:
            self._spellings.add(name, name)
        if name not in self.numbers:
            self.numbers[name] = self._draft.names.add(name)
        return self.numbers[name]

    def objection(self, name: str, old_label: int | None) -> str | None:
        settings, documents, label = self._settings, self._draft.documents, self.numbers.get(name)
        if self.listed and self._draft.names.names.get(label or 0, name) not in self.listed:
            lower = {each.casefold(): each for each in settings.labels}
            nearest = lower[get_close_matches(name.casefold(), lower, 1, 0)[0]]
            return (
                f"{name!r} is not one of the model's labels; the nearest is {nearest!r}. "
                "`configure --labels` changes the list"
            )
        frees_one = documents.get(old_label or 0) == 1
        if label not in documents and len(documents) - frees_one >= settings.max_labels:
            return (
                f"the model is at its limit of {settings.max_labels:,} labels; "
                "raise it with `configure --max-labels`"
            )
        return None
