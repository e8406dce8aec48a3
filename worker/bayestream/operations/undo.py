"""Taking labels back: `undo`, and forgetting a stretch of time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches

from xxhash import xxh3_64_intdigest

from bayestream.declaring import whole_number
from bayestream.engine import checkpoints, history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import FORGET, Action, Outcome, Request, Selection
from bayestream.engine.upkeep import settle
from bayestream.errors import InvalidInput, Stale, UnknownId
from bayestream.model.labels import LabelNames, members
from bayestream.operations.examples import is_found, require_texts, stretch
from bayestream.operations.inputs import checked_ids
from bayestream.operations.labelling.topics import group_start
from bayestream.operations.labels import find_label, number_of
from bayestream.problems import problem
from bayestream.quality.suspect_bursts import SuspectBurst
from bayestream.results import Forgotten, UndoChange, UndoReport
from bayestream.store import seeded
from bayestream.store.change import Change
from bayestream.store.head import State
from bayestream.store.order_keys import EARLIEST, iso_time, just_after, millisecond_of, start_of
from bayestream.store.records import Example
from bayestream.store.redis.examples import every_example, read_records, scan
from bayestream.store.redis.store import RedisStore
from bayestream.text.limits import check_id, check_sender
from bayestream.text.phrases import Phrase
from bayestream.text.tags import reported

_MOST_REHEARSALS = 5000
_NO_SUCH_LABEL = -1
_SHOWN = 200  # characters of a text


@dataclass(frozen=True)
class Scope:
    """What the user asked to undo. Each part that is given narrows it."""

    since: datetime | None
    until: datetime | None
    by: str | None
    label: str | None
    ids: Iterable[str] | None
    containing: str | None
    burst: int | None
    group: str | None
    without: Iterable[str]


def _named(store: RedisStore, ids: list[str]) -> Iterator[tuple[str, Example, LabelNames]]:
    for head, served, records in read_records(store, ids):
        for key in served:
            if not (example := records.examples.get(key)) or not example.label:
                raise UnknownId(problem("unknown_id.undo", id=key))
            yield key, example, head.state.names


def _earlier(one: str | None, other: str | None) -> str | None:
    """Of two ends of a stretch, where None is no end."""
    return min(one, other) if one and other else one or other


def _burst(state: State, number: int) -> SuspectBurst:
    if burst := state.figures.suspect_bursts.numbered(whole_number("burst", number, 1)):
        return burst
    raise InvalidInput(problem("unknown_burst", id=number))


def _clear_up(change: Change, plan: "_Plan", scope: Scope) -> None:
    figures, selection, undone = change.state.figures, plan.selection, len(plan.order_keys)
    if scope.ids is None:
        figures.end_guarding(selection.since, selection.label)
    figures.end_trust(scope.burst)
    burst = figures.suspect_bursts.numbered(scope.burst) if scope.burst else None
    # What was left out by name is right. What a narrower undo did not reach is still in doubt.
    if burst and burst.labels <= plan.left_out:
        for each in figures.suspect_bursts.with_parts(burst.number):
            each.is_dismissed = each.is_over = True
    if change.settings.kind_type.rehearses and undone >= checkpoints.FEWEST_UNDONE:
        # Examples that were learned meanwhile corrected a model that is no more.
        change.state.rehearsals_owed += min(2 * undone, _MOST_REHEARSALS)


def _require_sender(store: RedisStore, by: str) -> None:
    """A sender whose labels are all undone is still known, so that an undo can be run again."""
    senders: set[str] = set()
    for example in every_example(store):
        senders.update(each.by for each in example.history)
        if by in senders:
            return
    spellings = {each.casefold(): each for each in senders}
    if near := get_close_matches(by.casefold(), spellings, 1):
        raise InvalidInput(problem("unknown_sender.near", by=by, nearest=spellings[near[0]]))
    raise InvalidInput(problem("unknown_sender", by=by))


class _Plan:
    """What an undo would take back."""

    def __init__(self, store: RedisStore, scope: Scope) -> None:
        head = require_texts(store.existing(), "undo")
        by = None if scope.by is None else check_sender(scope.by)
        if scope.since is None and scope.burst is None and scope.group is None and not by:
            raise InvalidInput(problem("undo_needs_scope"))
        label = None if scope.label is None else number_of(head, scope.label)
        self.selection = Selection(*stretch(scope.since, scope.until), by, label)
        self._burst = None if scope.burst is None else _burst(head.state, scope.burst)
        if self._burst:
            self._narrow_to(history.selection_of(self._burst, head.state.names))
        if scope.group is not None:
            since = max(self.selection.since, start_of(group_start(scope.group)))
            self.selection = replace(self.selection, since=since, group=scope.group)
        self._phrase = Phrase(scope.containing) if scope.containing else None
        self._without = set(checked_ids(scope.without))
        self.left_out = len(self._without)
        self.ids: list[str] = []
        self.order_keys: list[str] = []
        self.changes: list[UndoChange] = []
        self._digest, self._latest = 0, ""
        if scope.ids is None:
            candidates = scan(store, self.selection.since)
        else:
            candidates = _named(store, checked_ids(scope.ids))
        for key, example, names in candidates:
            self._consider(key, example, names)
        if missing := self._without:
            raise InvalidInput(problem("id_outside_undo", id=min(missing)))
        if by and not self._latest and scope.ids is None:
            _require_sender(store, by)

    def _narrow_to(self, burst: Selection) -> None:
        given = self.selection
        for ours, theirs in ((given.by, burst.by), (given.label, burst.label)):
            if len({ours, theirs} - {None}) > 1:
                raise InvalidInput(problem("burst_outside_scope"))
        self.selection = Selection(
            max(given.since, burst.since),
            _earlier(given.until, burst.until),
            burst.by if given.by is None else given.by,
            burst.label if given.label is None else given.label,
        )

    def _consider(self, key: str, example: Example, names: LabelNames) -> None:
        taken = [
            each for each in example.history if history.is_selected(each, self.selection, names)
        ]
        if not (taken and (name := names.name_of(example.label))):
            return
        if self._burst:
            if not history.is_in_burst(example, self._burst, names):
                return
            taken = taken[-1:]  # A burst is counted in examples.
        if not is_found(self._phrase, key, example):
            return
        order_keys = [each.order_key for each in taken]
        self._digest ^= xxh3_64_intdigest(f"{key} {order_keys} {example.position}".encode())
        self._latest = max(self._latest, *order_keys)
        if key in self._without:
            self._without.remove(key)
            return
        self.ids.append(key)
        self.order_keys += order_keys
        now = history.outlasts(example, self.selection, names)
        if history.is_changed_by_undo(example, now, names):
            self.changes.append(
                {
                    "id": key,
                    "label": reported(name),
                    "restored": reported(names.name_of(now.label)) if now else None,
                    "text": example.document.shown[:_SHOWN],
                    "by": taken[-1].by or None,
                    "time": iso_time(millisecond_of(taken[-1].order_key)),
                }
            )

    def report(self, dry_run: bool) -> UndoReport:
        restored = sum(each["restored"] is not None for each in self.changes)
        if self._latest:
            until = millisecond_of(self._latest) + 1
        else:
            until = millisecond_of(max(self.selection.since, start_of(0)))
        return {
            "labels": len(self.order_keys),
            "restored": restored,
            "removed": len(self.changes) - restored,
            "changes": self.changes,
            "until": iso_time(until),
            "version": f"{self._digest:016x}",
            "dry_run": dry_run,
        }


def _take_back(store: RedisStore, ids: list[str], selection: Selection, by: str) -> None:
    requests = [Request(Action.UNDO, key, by=by, selection=selection) for key in ids]
    results = run_all(store, requests, amend=lambda _, change: seeded.take_back(store, change))
    for key, result in zip(ids, results, strict=True):
        if result.problem:
            raise InvalidInput(problem("undo_failed", id=key, cause=result.problem))


def undo(
    store: RedisStore, scope: Scope, undone_by: str | None, version: str | None, dry_run: bool
) -> UndoReport:
    sender, plan = check_sender(undone_by), _Plan(store, scope)
    report = plan.report(dry_run)
    if version not in (None, report["version"]):
        raise Stale(problem("labels_changed"))
    if dry_run:
        return report
    if plan.ids:
        first, undone = min(plan.order_keys), len(plan.order_keys)
        store.update(lambda change: checkpoints.go_back(store, change, first, undone))
    # A label that comes while this runs was not in the report.
    until = _earlier(plan.selection.until, just_after(max(plan.order_keys, default="")))
    _take_back(store, plan.ids, replace(plan.selection, until=until), sender)
    store.update(lambda change: _clear_up(change, plan, scope))
    settle(store)
    return report


def take_back(store: RedisStore, key: str, version: str, by: str | None) -> None:
    require_texts(store.existing(), "take a label back")
    if not (version and isinstance(version, str)):
        raise InvalidInput(problem("version_missing"))
    selection = Selection(EARLIEST, by=check_sender(by), seen=version)
    _take_back(store, [check_id(key)], selection, check_sender(by))


def forget_since(
    store: RedisStore, since: datetime, until: datetime | None, label: str | None, dry_run: bool
) -> Forgotten:
    """Only what was added in that time goes, so an older example gets its earlier label back."""
    selection, head = Selection(*stretch(since, until)), require_texts(store.existing(), "forget")
    wanted = None if label is None else (find_label(head, label) or _NO_SUCH_LABEL)
    outcomes: dict[str, Outcome] = {}
    for key, example, names in scan(store, selection.since, selection.until):
        if wanted in (None, *members(names.current(example.label))):
            earlier = history.outlasts(example, selection, names)
            if not earlier:
                outcomes[key] = Outcome.FORGOTTEN
            elif history.is_changed_by_undo(example, earlier, names):
                outcomes[key] = Outcome.REPLACED
    if not dry_run:
        results = run_all(store, [Request(FORGET, key, selection=selection) for key in outcomes])
        outcomes = {key: each.outcome for key, each in zip(outcomes, results, strict=True)}
    forgotten = Forgotten(key for key, each in outcomes.items() if each is Outcome.FORGOTTEN)
    forgotten.restored = [key for key, each in outcomes.items() if each is Outcome.REPLACED]
    return forgotten
