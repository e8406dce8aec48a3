"""The steps of an import. The live model serves until the one commit that replaces it."""

import secrets
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from bayestream.engine.upkeep import settle
from bayestream.errors import InvalidInput
from bayestream.jobs.backup import read_export
from bayestream.jobs.restore.erasing import adopt_erases
from bayestream.jobs.restore.updating import Updating, readable_head
from bayestream.problems import log_problem, problem
from bayestream.results import ImportReport
from bayestream.store.change import Change
from bayestream.store.copies.following import FEW_BEHIND, MOST_CATCH_UPS, FollowingCopy
from bayestream.store.copies.local import LocalCopy
from bayestream.store.copies.staging import staging, swap_in, upload
from bayestream.store.redis import predictions
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Store

IfLosing = Callable[[ImportReport], object] | None


def _warn(report: ImportReport) -> None:
    log_problem(problem("lossy_import", losses=", and ".join(report["losses"])))


def _refuse_to_overwrite(store: RedisStore, exists: bool, replace: bool) -> None:
    if exists and not replace:
        raise InvalidInput(problem("model_exists.import", model=store.name))


def _swap(
    store: RedisStore, copy: LocalCopy, updating: Updating, replace: bool, if_losing: IfLosing
) -> ImportReport:
    has_agreed = False

    def ask_if_losing(imported: Store) -> None:
        nonlocal has_agreed
        report = updating.report(imported.current())
        if report["losses"] and not has_agreed:
            (if_losing or _warn)(report)
            has_agreed = True

    def swap_unless_losing() -> bool:
        change = Change.to(store.head_to_replace(store.hold_still))
        _refuse_to_overwrite(store, change.parent.exists, replace)
        updating.catch_up(journal, staged, store.hold_still)
        lease.confirm()
        if not has_agreed and updating.report(staged.current())["losses"]:
            return False  # Nobody is asked while the writers wait.
        swap_in(store, staged, change, is_import=True)
        change.state.numbering = numbering
        if not change.state.seeded_by and (live := readable_head(store)):
            change.state.seeded_by = live.state.seeded_by  # Or the next export would lose its ids.
        change.drops_answers = not change.settings.keeps_answers
        change.answers = dict.fromkeys(erased_predictions)
        store.commit(change)
        return True

    with (
        leased(store, "import", following=True) as lease,
        closing(FollowingCopy(store, has_counts=False)) as journal,
        staging(lease) as staged,
    ):
        updating.compare(copy)
        ask_if_losing(copy)
        upload(copy, staged)
        for _ in range(MOST_CATCH_UPS):
            if updating.catch_up(journal, staged, lease.confirm) < FEW_BEHIND:
                break
        ask_if_losing(staged)
        erased_predictions = adopt_erases(store, copy)
        numbering = secrets.randbits(31)
        predictions.restore(store, copy, numbering)
        while not store.retrying(swap_unless_losing):
            ask_if_losing(staged)
    if updating.has_played:
        settle(store)
    return updating.report(store.known())


def import_model(
    store: RedisStore,
    path: Path,
    *,
    replace: bool,
    keep_later: bool,
    if_losing: IfLosing,
    dry_run: bool,
) -> ImportReport:
    if keep_later and not replace:
        raise InvalidInput(problem("invalid_argument.keep_later"))
    _refuse_to_overwrite(store, store.head_to_replace(store.read).exists, replace)
    store.require_safe_server()
    updating = Updating(store, keep_later, dry_run)
    with closing(LocalCopy(store.name)) as copy:
        read_export(copy, path)
        copy.is_staged = True
        if dry_run:
            updating.compare(copy)
            return updating.report(copy.current())
        if keep_later:
            store.open_for_writing()
        return _swap(store, copy, updating, replace, if_losing)
