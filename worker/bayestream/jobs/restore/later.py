"""The labels and forgets that the live model has and an imported one lacks, and playing them.

They are found by comparing histories, and not by the export's time. A copy that is promoted was
exported after labels that it never had. An example is played whole, with its history.
"""

from collections.abc import Mapping

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import Action, Request
from bayestream.jobs.restore.erasing import HeldMessage
from bayestream.jobs.restore.lineage import Lineage, states_of
from bayestream.jobs.restore.translation import Translation
from bayestream.model.labels import NO_LABEL, LabelNames
from bayestream.store import erased
from bayestream.store.records import Example
from bayestream.store.redis.examples import examples_of
from bayestream.store.store import Store


class Later:
    """Each set has the ids of the examples that it is about, as the imported model has them."""

    def __init__(self, lineage: Lineage, plays: bool) -> None:
        self._lineage = lineage
        self._plays = plays
        self.labels: set[str] = set()
        self.forgets: set[str] = set()
        self.new: set[str] = set()  # those of `labels` that it has no label for
        self.played: set[str] = set()
        self.unplayable: set[str] = set()

    def follow(self, target: Store, live_names: LabelNames, page: Mapping[str, Example]) -> None:
        """`page` has some of the live model's examples, and `target` holds the imported model."""
        lineage = self._lineage
        head = target.current()
        names = head.state.names
        translation = Translation(live_names, head)
        page = {lineage.ids.get(key, key): example for key, example in page.items()}
        held = examples_of(target, list(page))
        erasures = erased.among(target, page.keys() - held.keys(), ()).ids
        ahead: dict[str, Example] = {}
        for key, live in page.items():
            imported = held.get(key)
            is_erased = key in erasures and HeldMessage.of(live).is_taken_by(key, erasures[key])
            has_lost_its_label = live.label and not live_names.current(live.label)
            if is_erased or has_lost_its_label or lineage.is_replaced(live):
                continue
            if imported is None and lineage.was_let_go(live, head, translation):
                continue
            if imported and not lineage.is_ahead(live, live_names, imported, names):
                continue
            ahead[key] = live
            # Count only what makes a difference to the label, or to who may overrule it.
            label = names.current(imported.label) if imported else NO_LABEL
            if not (imported and label):
                if live.label:
                    self.labels.add(key)
                    self.new.add(key)
            elif not live.label:
                self.forgets.add(key)
            elif not translation.is_same(live.label, label) or (
                history.rank_of(live, live_names) != history.rank_of(imported, names)
            ):
                self.labels.add(key)
        if self._plays and ahead:
            self._play(target, live_names, ahead, held)

    def _play(
        self,
        target: Store,
        live_names: LabelNames,
        ahead: Mapping[str, Example],
        held: Mapping[str, Example],
    ) -> None:
        given = (
            each.label
            for key, example in ahead.items()
            for each in example.history
            if key not in held or each.order_key not in states_of(held[key])
        )
        if new := Translation(live_names, target.current()).names_to_add(given):
            target.update(lambda change: change.state.names.add_all(new))
        head = target.current()
        translation = Translation(live_names, head)
        requests = []
        for key, live in ahead.items():
            has_texts = not (live.digest or (key in held and held[key].digest))
            can_take = has_texts and (head.settings.keep_text or not live.label)
            if can_take and (example := translation.example(live)):
                requests.append(Request(Action.RESTORE, key, example.document, example=example))
            elif key in self.labels or key in self.forgets:
                self.unplayable.add(key)
        for request, result in zip(requests, run_all(target, requests), strict=True):
            if result.problem:
                self.unplayable.add(request.id)
            else:
                self.played.add(request.id)
