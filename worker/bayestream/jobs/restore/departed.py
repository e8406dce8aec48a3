"""The imported model's examples of which the live model has no record, and why that is."""

from dataclasses import dataclass, field

from bayestream.jobs.restore.lineage import Lineage
from bayestream.jobs.restore.translation import Translation
from bayestream.model.labels import NO_LABEL, numbered
from bayestream.store.copies.local import LocalCopy
from bayestream.store.past_decisions import PastDecisions
from bayestream.store.redis.examples import held_ids, readable_pages
from bayestream.store.store import Store
from bayestream.text.tags import as_named


@dataclass
class Departed:
    erased: list[str] = field(default_factory=list)  # by a release that kept no digests
    removed: int = 0  # with their label
    relabelled: int = 0  # by a person, and since no longer kept
    forgotten: int = 0


def departed(live: Store, copy: LocalCopy, lineage: Lineage) -> Departed:
    head = live.current()
    numbers = head.state.names.numbers()
    translation = Translation(copy.current().state.names, head)
    renamed = set(lineage.ids.values())
    found = Departed()
    for page in readable_pages(copy):
        absent = sorted(page.keys() - held_ids(live, list(page)) - renamed)
        decisions = PastDecisions(live, absent)
        for key in absent:
            example = page[key]
            decided = decisions.of(key)
            if not example.label:
                continue
            if decided == "":
                found.forgotten += 1
            elif decided is not None:
                label = numbered(numbers, as_named(decided)) or NO_LABEL
                # What has left a window is out of the counts, whatever its label.
                if not (head.settings.window or translation.is_same(example.label, label)):
                    found.relabelled += 1
            elif not lineage.was_in_both(example):
                continue
            elif not translation.is_known(example.label):
                found.removed += 1
            elif head.may_have_unrecorded_erases:
                found.erased.append(key)
    return found
