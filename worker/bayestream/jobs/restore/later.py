"""The labels and forgets that the live model has and an imported one lacks, and playing them.

They are found by comparing histories, and not by the export's time. A copy that is promoted was
exported after labels that it never had. An example is played whole, with its history.
"""

from collections.abc import Mapping, Sequence

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import Action, Request
from bayestream.engine.standing import outranks
from bayestream.jobs.restore.erasing import Message
from bayestream.jobs.restore.translation import Translation
from bayestream.model.labels import NO_LABEL, LabelNames
from bayestream.store import erased
from bayestream.store.head import Head
from bayestream.store.moments import arrival_of, millisecond_of
from bayestream.store.records import DECISION, FORGOT, UNDONE, Example, Labelling
from bayestream.store.redis.examples import read_records
from bayestream.store.store import Store


def _examples(store: Store, ids: Sequence[str]) -> dict[str, Example]:
    found = (records.examples.items() for _, _, records in read_records(store, ids))
    return {key: example for some in found for key, example in some}


def _states(example: Example) -> dict[str, int]:
    """Of its history's entries, by their moments."""
    return {each.moment: each.state for each in example.history} or {example.moment: FORGOT}


def last_arrival(example: Example) -> str:
    return max(map(arrival_of, _states(example)))


class Later:
    """Each set has the ids of the examples that it is about."""

    def __init__(self, plays: bool) -> None:
        self._plays = plays
        self.parted = ""  # the arrival of the latest label that both models have
        self.made = ""  # if they have none: that of the imported model's latest
        self.labels, self.forgets = set[str](), set[str]()
        self.new, self.played, self.unplayable = set[str](), set[str](), set[str]()

    def note_shared(self, imported: Store, live: Mapping[str, Example]) -> None:
        for key, own in _examples(imported, list(live)).items():
            shared = _states(own).keys() & _states(live[key]).keys()
            self.parted = max([self.parted, *map(arrival_of, shared)])

    def follow(self, imported: Store, names: LabelNames, live: Mapping[str, Example]) -> None:
        """`live` are some of the live model's examples, whose labels have these `names`."""
        head, own = imported.current(), _examples(imported, list(live))
        translation, ahead = Translation(names, head), dict[str, Example]()
        erasures = erased.among(imported, live.keys() - own.keys(), ()).ids
        for key, example in live.items():
            if key in erasures and Message.of(example).is_taken_by(erasures[key]):
                continue
            if self._is_replaced(example) or (example.label and not names.current(example.label)):
                continue
            if key not in own and self._was_let_go(example, head, translation):
                continue
            if key not in own or self._is_ahead(example, names, own[key], head.state.names):
                ahead[key] = example
                self._count(key, example, names, own.get(key), head, translation)
        if self._plays and ahead:
            self._play(imported, names, ahead, own)

    def _is_replaced(self, example: Example) -> bool:
        """A model that was made afresh brings its own rows in place of earlier ones."""
        is_decided = not example.history or any(each.rank is DECISION for each in example.history)
        return not is_decided and last_arrival(example) <= self.made

    def _was_let_go(self, example: Example, imported: Head, translation: Translation) -> bool:
        """Whether the imported model once had it, and has since had a reason to drop it."""
        if not (example.label and self.parted):
            return False
        if imported.lets_examples_go and last_arrival(example) <= self.parted:
            return True
        # The last examples of a batch may all have had the label that was removed.
        was_there = millisecond_of(last_arrival(example)) <= millisecond_of(self.parted)
        return was_there and not translation.is_known(example.label)

    def _has_had(self, example: Example, given: Labelling | None) -> bool:
        """A forget leaves no entries of what came before it."""
        states = _states(example)
        if given is None or given.moment in states:
            return True
        forgets = (moment for moment, state in states.items() if state == FORGOT)
        forgotten = max(forgets, default="")
        if forgotten and arrival_of(given.moment) <= self.parted and given.state != FORGOT:
            return True
        return given.rank is DECISION and given.moment < history.forgotten_at(example)

    def _is_ahead(
        self, live: Example, live_names: LabelNames, own: Example, own_names: LabelNames
    ) -> bool:
        of_live, of_own = history.last_word(live, live_names), history.last_word(own, own_names)
        live_has_had, own_has_had = self._has_had(live, of_own), self._has_had(own, of_live)
        if live_has_had != own_has_had:
            return live_has_had
        if of_live and of_own and not live_has_had:  # Both models have gone on.
            return outranks(of_live, of_own)
        live_states, own_states = _states(live), _states(own)
        if live_states == own_states:
            return live.text_moment > own.text_moment and not own.has(live.document)
        if of_own and live_states.get(of_own.moment) == UNDONE:
            return True
        return own_states.keys() <= live_states.keys()

    def _count(
        self,
        key: str,
        live: Example,
        live_names: LabelNames,
        own: Example | None,
        head: Head,
        translation: Translation,
    ) -> None:
        """Only what makes a difference to the label, or to who may overrule it."""
        label = head.state.names.current(own.label) if own else NO_LABEL
        if not live.label:
            if label:
                self.forgets.add(key)
        elif not (own and label):
            self.labels.add(key)
            self.new.add(key)
        elif not translation.is_same(live.label, label) or (
            history.rank_of(live, live_names) != history.rank_of(own, head.state.names)
        ):
            self.labels.add(key)

    def _play(
        self,
        imported: Store,
        names: LabelNames,
        ahead: Mapping[str, Example],
        own: Mapping[str, Example],
    ) -> None:
        given = (
            each.label
            for key, example in ahead.items()
            for each in example.history
            if key not in own or each.moment not in _states(own[key])
        )
        if new := Translation(names, imported.current()).names_to_add(given):
            imported.update(lambda change: change.state.names.add_all(new))
        head, requests = imported.current(), []
        translation = Translation(names, head)
        for key, live in ahead.items():
            has_texts = not (live.digest or (key in own and own[key].digest))
            can_take = has_texts and (head.settings.keep_text or not live.label)
            if can_take and (example := translation.example(live)):
                requests.append(Request(Action.RESTORE, key, example.document, example=example))
            elif key in self.labels or key in self.forgets:
                self.unplayable.add(key)
        for request, result in zip(requests, run_all(imported, requests), strict=True):
            (self.unplayable if result.reason else self.played).add(request.id)
