"""What an imported model and the live one have in common, and which has gone further since."""

from bayestream.engine import history
from bayestream.engine.standing import outranks
from bayestream.jobs.restore.translation import Translation
from bayestream.model.labels import LabelNames
from bayestream.store.copies.local import LocalCopy
from bayestream.store.copies.seedings import ids_of_same_rows
from bayestream.store.head import Head
from bayestream.store.order_keys import arrival_of, millisecond_of
from bayestream.store.records import DECISION, FORGOT, UNDONE, Example, LabelEvent
from bayestream.store.redis.examples import examples_of, readable_pages
from bayestream.store.store import Store


def states_of(example: Example) -> dict[str, int]:
    """Of its history's entries, by their order keys."""
    return {each.order_key: each.state for each in example.history} or {example.order_key: FORGOT}


def _last_arrival(example: Example) -> str:
    return max(map(arrival_of, states_of(example)))


class Lineage:
    def __init__(self) -> None:
        self.last_shared = ""  # the arrival of the latest label that both models have
        self._last_imported = ""  # only if they have none in common
        self.ids: dict[str, str] = {}  # of a row without an id, which each model gave another

    def trace(self, live: Store, copy: LocalCopy) -> None:
        self.ids = ids_of_same_rows(live, copy)
        for page in readable_pages(live):
            for key, imported in examples_of(copy, list(page)).items():
                shared = states_of(imported).keys() & states_of(page[key]).keys()
                self.last_shared = max([self.last_shared, *map(arrival_of, shared)])
        if not self.last_shared:
            examples = (each for page in readable_pages(copy) for each in page.values())
            self._last_imported = max(map(_last_arrival, examples), default="")

    def was_in_both(self, example: Example) -> bool:
        """By the millisecond, since one model may have lost the last examples of a batch."""
        if not self.last_shared:
            return False
        return millisecond_of(_last_arrival(example)) <= millisecond_of(self.last_shared)

    def is_replaced(self, live: Example) -> bool:
        """A model that was made afresh brings its own rows in place of earlier ones."""
        is_decided = not live.history or any(each.rank is DECISION for each in live.history)
        return not is_decided and _last_arrival(live) <= self._last_imported

    def was_let_go(self, live: Example, imported: Head, translation: Translation) -> bool:
        """Whether the imported model once had it, and has since had a reason to drop it."""
        if not live.label:
            return False
        if imported.lets_examples_go and _last_arrival(live) <= self.last_shared:
            return True
        return self.was_in_both(live) and not translation.is_known(live.label)

    def _knows(self, example: Example, given: LabelEvent | None) -> bool:
        """Whether it has had this label or forget. Its history may no longer show that."""
        states = states_of(example)
        if given is None or given.order_key in states:
            return True
        is_from_before = arrival_of(given.order_key) <= self.last_shared and given.state != FORGOT
        has_lost_entries = FORGOT in states.values() or len(example.history) == history.DEPTH
        if is_from_before and has_lost_entries:
            return True
        return given.rank is DECISION and given.order_key < history.forgotten_at(example)

    def is_ahead(
        self, live: Example, live_names: LabelNames, imported: Example, names: LabelNames
    ) -> bool:
        live_word = history.last_word(live, live_names)
        imported_word = history.last_word(imported, names)
        live_knows = self._knows(live, imported_word)
        if live_knows != self._knows(imported, live_word):
            return live_knows
        if live_word and imported_word and not live_knows:  # Both models have gone on.
            return outranks(live_word, imported_word)
        live_states, imported_states = states_of(live), states_of(imported)
        if live_states == imported_states:
            return live.text_order_key > imported.text_order_key and not imported.has(live.document)
        if imported_word and live_states.get(imported_word.order_key) == UNDONE:
            return True
        return imported_states.keys() <= live_states.keys()
