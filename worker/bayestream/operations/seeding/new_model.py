"""The model that a seeding goes into, and whether a seeding that wants a new one may have it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from bayestream.engine.featurisers import first_state
from bayestream.model.settings import Settings
from bayestream.operations.lifecycle import (
    create_if_absent,
    name_taken,
    require_settings,
    start_model,
)
from bayestream.operations.reading import new_head
from bayestream.store import seeded
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.store import Store


@dataclass(frozen=True)
class Destination:
    """A model keeps the `retry_key` of the seeding that made it, so that a repeat can go on."""

    store: Store
    only_new: bool
    retry_key: str | None

    def head(self, wanted: Mapping[str, Any]) -> Head:
        """To read the files by. A repeat reads them as its first try did."""
        head = self.store.current()
        if not head.exists:
            return replace(head, settings=Settings.chosen(wanted))
        if self.only_new:
            self._require_own()
        require_settings(head, self.store.name, wanted)
        return new_head(Settings.chosen(wanted)) if self.only_new else head

    def create(self, head: Head) -> None:
        settings, is_subject_found = head.settings, head.state.is_subject_found
        if not self.only_new:
            create_if_absent(self.store, settings, is_subject_found=is_subject_found)
            return

        def edit(change: Change) -> None:
            if change.parent.exists:
                self._require_own()
                return
            start_model(change, settings, is_subject_found)
            if self.retry_key:
                seeded.put_maker(self.store, change, self.retry_key)

        first_state(settings)  # Any download comes before the lock.
        self.store.update(edit)

    def _require_own(self) -> None:
        if not (self.retry_key and seeded.was_made_by(self.store, self.retry_key)):
            raise name_taken(self.store.name)
