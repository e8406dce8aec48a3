"""The records of seeded rows, when one model's labels are played over another."""

from collections.abc import Callable, Iterator, Mapping

from bayestream.store import past_decisions, seeded
from bayestream.store.change import Change
from bayestream.store.copies.local import LocalCopy
from bayestream.store.seeded import OWN_ID, SeededExamples
from bayestream.store.store import Store
from bayestream.store.writes import set_fields


def _side_by_side(
    live: Store, copy: LocalCopy
) -> Iterator[tuple[dict[str, SeededExamples], dict[str, SeededExamples]]]:
    for page in live.pages(live.keys.seeded_rows):
        keys = [key.decode() for key in page]
        yield seeded.rows(live, keys), seeded.rows(copy, keys)


def ids_of_same_rows(live: Store, copy: LocalCopy) -> dict[str, str]:
    """A row without an id gets another from each file. These are the copy's, by the live one's."""
    ids: dict[str, str] = {}
    for of_live, of_copy in _side_by_side(live, copy):
        for key, examples in of_live.items():
            only_live = [each for each in examples if each != OWN_ID and each not in of_copy[key]]
            only_copy = [each for each in of_copy[key] if each != OWN_ID and each not in examples]
            ids.update(zip(only_live, only_copy, strict=False))
    return ids


def keep_rows(
    live: Store, copy: LocalCopy, ids: Mapping[str, str], has_row: Callable[[str], bool]
) -> None:
    """Or the rows that were played would count twice when they are seeded again.

    `has_row` says whether the copy now has a row, by its example's id or by that id's key.
    """
    for of_live, of_copy in _side_by_side(live, copy):
        changed: dict[str, SeededExamples] = {}
        for key, examples in of_live.items():
            for live_id, said in examples.items():
                example_id = ids.get(live_id, live_id)
                before = of_copy[key].get(example_id, [])
                if before == said or not has_row(example_id or key):
                    continue
                sources = {each.source for each in said}
                of_copy[key][example_id] = [
                    each for each in before if each.source not in sources
                ] + said
                changed[key] = of_copy[key]
        change = Change.beside(copy.current())
        seeded.put_rows(copy, change, changed)
        copy.commit(change)
    for page in live.pages(live.keys.decisions):
        for write in past_decisions.adding(copy, page):
            copy.apply(write)


def keep_files(live: Store, copy: LocalCopy) -> None:
    for page in live.pages(live.keys.seeds):
        copy.apply(set_fields(copy.keys.seeds, list(page), list(page.values())))
