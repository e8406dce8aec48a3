"""Listing, renaming, merging and removing labels. Each takes effect in one commit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from bayestream.arrays import firsts
from bayestream.engine.batches import run_all
from bayestream.engine.requests import Action, Request
from bayestream.engine.snapshot import KIND_BLOBS, read_audit, read_kind_blobs
from bayestream.engine.upkeep import merge_every_run, settle
from bayestream.errors import InvalidInput, Stale
from bayestream.model.labels import LabelTotals
from bayestream.model.spellings import folded
from bayestream.operations import merging
from bayestream.problems import problem
from bayestream.results import LabelInfo, Merged
from bayestream.store import word_hashes
from bayestream.store.change import Change
from bayestream.store.head import Head
from bayestream.store.redis.examples import scan
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Store
from bayestream.text.feature_keys import are_words
from bayestream.text.limits import check_label


def find_label(head: Head, name: str) -> int | None:
    """By a name or an alias, however it is typed."""
    numbers, name = head.state.names.numbers(), check_label(name)
    return numbers.get(head.spellings().name_for(name) or name)


def number_of(head: Head, name: str, in_use: bool = False) -> int:
    number = find_label(head, name)
    if number is None or (in_use and number not in head.state.totals.labels):
        name = check_label(name)
        if near := get_close_matches(name, head.state.labels(), 1):
            raise InvalidInput(problem("unknown_label.near", label=name, nearest=near[0]))
        raise InvalidInput(problem("unknown_label.of_model", label=name))
    return number


def _refuse_old_name(head: Head, name: str, meant: int | None = None) -> None:
    """Who uses an alias may not know what it has become. A second run of a command does."""
    number, names = find_label(head, name), head.state.names
    if number and number != meant and folded(now := names.names[number]) != folded(name):
        raise Stale(problem("label_was_renamed", label=name, now=now))


def _check_new_name(head: Head, name: str, numbers: Iterable[int]) -> None:
    """For these labels. It must be one that a message could bring."""
    spellings = head.spellings()
    if not spellings.name_for(name):
        replaced = [head.state.names.names[number] for number in numbers]
        spellings.check_new(name, head.settings.multi_label, replaced)


def list_labels(store: Store) -> list[LabelInfo]:
    """Those that have examples or are listed in the settings, by name."""
    head = store.existing()
    totals, names = head.state.labels(), head.state.names
    return [
        {
            "label": name,
            "documents": totals.get(name, LabelTotals()).documents,
            "words": totals.get(name, LabelTotals()).words,
            "aliases": sorted(old for old, to in names.aliases.items() if names.names[to] == name),
        }
        for name in sorted({*totals, *head.settings.labels})
    ]


def _in_settings(change: Change, old: str, new: str | None) -> None:
    """The settings follow a label to its new name, or lose it."""
    settings = change.settings
    listed = [new if name == old else name for name in settings.labels]
    thresholds = dict(settings.label_confidence)
    held = change.parent.state.names.names.values()
    early = (name for name in thresholds if name not in held and folded(name) == folded(old))
    spelled = old if old in thresholds else next(early, old)
    if (least := thresholds.pop(spelled, None)) is not None and new:
        thresholds.setdefault(new, least)
    labels = tuple(dict.fromkeys(name for name in listed if name))
    if len(labels) == 1:
        raise InvalidInput(problem("last_listed_labels"))
    change.settings = replace(settings, labels=labels, label_confidence=thresholds)
    change.starts_epoch = change.frees_memory = True


def _set_threshold(change: Change, name: str, least: float | None) -> None:
    before = change.settings.label_confidence
    thresholds = {other: each for other, each in before.items() if folded(other) != folded(name)}
    if least is not None:
        thresholds[name] = least
    change.settings = replace(change.settings, label_confidence=thresholds)


def _rename(store: RedisStore, change: Change, number: int, name: str) -> None:
    state = change.state
    old = state.names.names[number]
    word_hashes.rename(store, change, old, name)
    state.names.rename(number, name)
    _in_settings(change, old, name)


def _merge(store: RedisStore, change: Change, number: int, into: int) -> None:
    state = change.state
    old = state.names.names[number]
    if totals := state.totals.labels.pop(number, None):
        other = state.totals.labels.setdefault(into, LabelTotals())
        other.documents += totals.documents
        other.words += totals.words
        other.features = np.add(other.features, totals.features).tolist()
    word_hashes.start_merge(store, change, number)
    state.names.merge(number, into)
    _in_settings(change, old, state.names.names[into])
    state.figures.merge(state.names)


def _tell_kind(store: Store, change: Change) -> None:
    blobs = read_kind_blobs(store, change.parent)
    changed = change.settings.kind_type.relabelled(blobs, change.state.names)
    change.blobs |= {KIND_BLOBS + name: data for name, data in changed.items()}


def _settled(store: RedisStore) -> None:
    """So that no words are on their way from one hash to another."""
    store.existing()
    store.retrying(store.lock)
    settle(store)


def rename(store: RedisStore, old: str, new: str) -> None:
    new = check_label(new)

    def edit(change: Change) -> None:
        state = change.state
        number = number_of(change.parent, old)
        is_done = state.names.names[number] == new
        _refuse_old_name(change.parent, old, meant=number if is_done else None)
        for other, name in state.names.names.items():
            is_held = other in state.totals.labels or name in change.settings.labels
            if other != number and is_held and folded(name) == folded(new):
                raise InvalidInput(problem("label_exists", label=name))
        for alias, other in state.names.aliases.items():
            if other != number and folded(alias) == folded(new):
                raise InvalidInput(
                    problem("label_is_alias", alias=alias, label=state.names.names[other])
                )
        holder = next((n for n, name in state.names.names.items() if name == new), None)
        if holder == number:
            return
        _check_new_name(change.parent, new, [number])
        if holder:
            _merge(store, change, holder, number)
        _rename(store, change, number, new)
        _tell_kind(store, change)

    number_of(store.existing(), old)
    with leased(store, "rename"):
        _settled(store)
        store.update(edit)


def _is_new_spelling(head: Head, name: str, into: str) -> bool:
    """Such a name was refused as a label. Merging it says that it is the same one."""
    return find_label(head, name) is None and head.spellings().resembles(name, into)


def _documents(head: Head, numbers: Iterable[int]) -> int:
    return sum(head.state.totals.labels.get(each, LabelTotals()).documents for each in numbers)


def merge(
    store: RedisStore, labels: Sequence[str], into: str, only_these: bool, dry_run: bool
) -> Merged:
    into, labels = check_label(into), list(map(check_label, labels))

    def numbers_in(head: Head) -> set[int]:
        target = find_label(head, into)
        _refuse_old_name(head, into)
        for name in labels:
            _refuse_old_name(head, name, meant=target)
        found = {number_of(head, name) for name in labels if not _is_new_spelling(head, name, into)}
        if only_these and target and target not in found and (own := _documents(head, [target])):
            raise InvalidInput(problem("merge_into_other_label", label=into, examples=own))
        _check_new_name(head, into, found)
        return found

    def threshold_in(head: Head) -> merging.MergedThreshold:
        numbers = numbers_in(head) | set(filter(None, [find_label(head, into)]))
        return merging.merged_threshold(head, numbers, into)

    def edit(change: Change) -> merging.MergedThreshold:
        head, names = change.parent, change.state.names
        threshold = threshold_in(head)
        target = find_label(head, into) or names.add(into)
        for number in sorted(numbers_in(head) - {target}):
            _merge(store, change, number, target)
        names.aliases |= {name: target for name in labels if _is_new_spelling(head, name, into)}
        if threshold.problems:
            _set_threshold(change, names.names[target], threshold.own)
        _tell_kind(store, change)
        merging.recount_bursts(store, change, target)
        change.state.figures.follow_audit(read_audit(store, head), names)
        return threshold

    head = store.existing()
    merged = Merged(_documents(head, numbers_in(head)))
    if not labels:
        raise InvalidInput(problem("nothing_to_merge"))
    if dry_run:
        merged.threshold, merged.problems = threshold_in(head)
        return merged
    with leased(store, "merge"):
        _settled(store)
        merged.threshold, merged.problems = store.update(edit)
        merging.mend_examples(store)
        settle(store)
    return merged


def _words_of_others(store: Store, change: Change, label: int) -> int:
    count = 0
    for cells in store.all_cells(change.parent):
        kept = are_words(cells.keys) & (cells.labels != label) & (cells.counts > 0)
        count += int(firsts(cells.keys[kept]).sum())
        store.lock()
    return count


def remove(store: RedisStore, label: str, dry_run: bool) -> int:
    """Returns how many examples it had. Of an alias, only the name goes."""

    def edit(change: Change) -> int:
        state = change.state
        _refuse_old_name(change.parent, label)
        number = number_of(change.parent, label)
        name = state.names.names[number]
        _in_settings(change, name, None)
        state.totals.vocabulary = _words_of_others(store, change, number)
        word_hashes.remove(store, change, name)
        state.names.remove(number)
        documents = state.totals.labels.pop(number, LabelTotals()).documents
        state.figures.keep_only(state.totals.labels)
        _tell_kind(store, change)
        return documents

    def free_alias(change: Change) -> None:
        names = change.state.names
        names.aliases = {
            old: to for old, to in names.aliases.items() if folded(old) != folded(label)
        }

    head, label = store.existing(), check_label(label)
    number = number_of(head, label)
    if folded(head.state.names.names[number]) != folded(label):
        if not dry_run:
            store.update(free_alias)
        return 0
    if dry_run:
        return _documents(head, [number])
    with leased(store, "removal"):
        _settled(store)
        documents = store.update(edit)
        # Their texts go, and their corrections to other labels. Any that a crash left go now too.
        orphans = [key for key, example, names in scan(store) if not names.current(example.label)]
        run_all(store, [Request(Action.SWEEP, key) for key in orphans])
        merge_every_run(store)
    return documents
