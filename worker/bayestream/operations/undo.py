"""Taking labels back: `undo`, and `forget --since`."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from bayestream.engine import checkpoints, history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import FORGET, Action, Outcome, Request, Selection
from bayestream.engine.upkeep import settle
from bayestream.errors import InvalidInput, UnknownId
from bayestream.model.kinds import KIND_NAMED
from bayestream.model.labels import LabelNames
from bayestream.operations.examples import require_texts, stretch
from bayestream.operations.inputs import listed
from bayestream.operations.labels import find_label, number_of
from bayestream.quality.bursts import Burst
from bayestream.results import Forgotten, UndoReport
from bayestream.store import seeded
from bayestream.store.change import Change
from bayestream.store.records import Example
from bayestream.store.redis.examples import read_records, scan
from bayestream.store.redis.store import RedisStore
from bayestream.text.limits import check_id, check_sender

# Going back loses what good labels have taught since, so the bad must be this share of them all.
_LEAST_SHARE_UNDONE = 0.1
_FEWEST_UNDONE = 8
_MOST_REHEARSALS = 5000


def _named(store: RedisStore, ids: list[str]) -> Iterator[tuple[str, Example, LabelNames]]:
    for head, served, records in read_records(store, ids):
        for key in served:
            if not (example := records.examples.get(key)) or not example.label:
                raise UnknownId(f"{key}: no kept example has this id")
            yield key, example, head.state.names


def _go_back(store: RedisStore, change: Change, first: str, undone: int) -> None:
    """To the weights and the reliability from before moment `first`."""
    state, taken = change.state, checkpoints.listed(change.state)
    earlier = [each for each in taken if each[1] <= first]
    if not earlier:
        return
    lessons, _, name = earlier[-1]
    if undone < max(_LEAST_SHARE_UNDONE * (state.lessons - lessons), _FEWEST_UNDONE):
        return
    checkpoint = msgspec.json.decode(
        store.cache.blobs(state, [name])[name], type=checkpoints.Checkpoint
    )
    state.kind, state.reliability = checkpoint.kind, checkpoint.reliability
    change.blobs |= {each[2]: b"" for each in taken if each[1] > first}


def _is_covered(burst: Burst, selection: Selection, names: LabelNames) -> bool:
    return (
        selection.holds(burst.until)
        and selection.by in (None, max(burst.senders, key=burst.senders.__getitem__))
        and selection.label in (None, names.current(burst.label))
    )


def _clear_up(change: Change, selection: Selection, undone: int, is_whole: bool) -> None:
    state, watch = change.state, change.state.watch
    if is_whole:
        watch.bursts = [b for b in watch.bursts if not _is_covered(b, selection, state.names)]
        watch.recent = [each for each in watch.recent if each[2] < selection.since]
    if KIND_NAMED[change.settings.kind].rehearses and undone >= _FEWEST_UNDONE:
        # Examples that were learned meanwhile corrected a model that is no more.
        state.rehearsals_owed += min(2 * undone, _MOST_REHEARSALS)


def undo(
    store: RedisStore,
    since: datetime | None,
    until: datetime | None,
    by: str | None,
    label: str | None,
    ids: Iterable[str] | None,
    undone_by: str | None,
    dry_run: bool,
) -> UndoReport:
    by = None if by is None else check_sender(by)
    if since is None and not by:
        raise InvalidInput("say what to undo: --since a time, or --by a sender")
    head = require_texts(store.existing(), "undo")
    number = None if label is None else number_of(head, label)
    selection = Selection(*stretch(since, until), by, number)
    sender = check_sender(undone_by)
    candidates = (
        scan(store, selection.since)
        if ids is None
        else _named(store, [*dict.fromkeys(map(check_id, listed(ids, "ids")))])
    )

    report: UndoReport = {
        "labels": 0,
        "restored": 0,
        "removed": 0,
        "changes": [],
        "dry_run": dry_run,
    }
    requests, moments = [], []
    for key, example, names in candidates:
        taken = [
            each.moment for each in example.history if history.is_selected(each, selection, names)
        ]
        if not (taken and (name := names.name_of(example.label))):
            continue
        requests.append(Request(Action.UNDO, key, by=sender, selection=selection))
        moments += taken
        now = history.outlasts(example, selection, names)
        restored = names.name_of(now.label) if now else None
        if not now or (restored, now.document) != (name, example.document):
            report["changes"].append({"id": key, "label": name, "restored": restored})
            report["restored" if now else "removed"] += 1
    report["labels"] = len(moments)
    if dry_run:
        return report
    if requests:
        store.update(lambda change: _go_back(store, change, min(moments), len(moments)))
    results = run_all(store, requests, amend=lambda _, change: seeded.take_back(store, change))
    store.update(lambda change: _clear_up(change, selection, len(moments), ids is None))
    settle(store)
    for request, result in zip(requests, results, strict=True):
        if result.reason:
            raise InvalidInput(f"{request.id} could not be undone: {result.reason}")
    return report


def forget_since(
    store: RedisStore, since: datetime, until: datetime | None, label: str | None, dry_run: bool
) -> Forgotten:
    """Only what was added in that time goes, so an older example gets its earlier label back."""
    selection, head = Selection(*stretch(since, until)), require_texts(store.existing(), "forget")
    wanted = None if label is None else find_label(head, label) or -1
    outcomes: dict[str, Outcome] = {}
    for key, example, names in scan(store, selection.since, selection.until):
        if wanted in (None, current := names.current(example.label)):
            earlier = history.outlasts(example, selection, names)
            if not earlier:
                outcomes[key] = Outcome.FORGOTTEN
            elif (names.current(earlier.label), earlier.document) != (current, example.document):
                outcomes[key] = Outcome.REPLACED
    if not dry_run:
        results = run_all(store, [Request(FORGET, key, selection=selection) for key in outcomes])
        outcomes = {key: each.outcome for key, each in zip(outcomes, results, strict=True)}
    forgotten = Forgotten(key for key, each in outcomes.items() if each is Outcome.FORGOTTEN)
    forgotten.restored = [key for key, each in outcomes.items() if each is Outcome.REPLACED]
    return forgotten
