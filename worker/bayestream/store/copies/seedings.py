"""With the later labels comes the record of the rows that gave them, or those would count twice."""

from collections.abc import Collection

from bayestream.store import past_decisions, seeded
from bayestream.store.change import Change
from bayestream.store.copies.local import LocalCopy
from bayestream.store.seeded import Slots
from bayestream.store.store import Store
from bayestream.store.writes import set_fields


def _names_of(ids: Collection[str]) -> set[str]:
    """A slot is known by its row's key, or else by its own name."""
    return {*ids, *map(seeded.key_of_id, ids)}


def keep_records(
    live: Store, copy: LocalCopy, only: Collection[str] | None, unplayable: Collection[str]
) -> None:
    """If the copy does not now have all the live model's rows, `only` are the ids that it has."""
    arrived, left_out = _names_of(only or ()), _names_of(unplayable)
    for page in live.pages(live.keys.seeded_rows):
        keys = [key.decode() for key in page]
        own, changed = seeded.rows(copy, keys), dict[str, Slots]()
        for key, slots in seeded.rows(live, keys).items():
            for slot, said in slots.items():
                name, before = slot or key, own[key].get(slot, [])
                is_there = only is None or before or name in arrived
                if name in left_out or not is_there or before == said:
                    continue
                sources = {each.source for each in said}
                own[key][slot] = [each for each in before if each.source not in sources] + said
                changed[key] = own[key]
        change = Change.beside(copy.current())
        seeded.put_rows(copy, change, changed)
        copy.commit(change)
    for page in live.pages(live.keys.decisions):
        for write in past_decisions.adding(copy, page):
            copy.apply(write)
    # Otherwise the files are not done with, and must be compared again.
    for page in () if unplayable or only is not None else live.pages(live.keys.seeds):
        copy.apply(set_fields(copy.keys.seeds, list(page), list(page.values())))
