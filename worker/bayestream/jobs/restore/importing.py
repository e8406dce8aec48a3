"""The steps of an import. The live model serves until the one commit that replaces it."""

import logging
import secrets
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from bayestream.engine.upkeep import settle
from bayestream.errors import Damaged, InvalidInput
from bayestream.jobs.backup import read_export
from bayestream.jobs.restore.erasing import adopt_erases, erase_again
from bayestream.jobs.restore.later import Later, last_arrival
from bayestream.results import ImportReport
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.copies.following import FollowingCopy
from bayestream.store.copies.local import LocalCopy
from bayestream.store.copies.seedings import keep_records
from bayestream.store.copies.staging import staging, swap_in, upload
from bayestream.store.head import Head
from bayestream.store.redis import predictions
from bayestream.store.redis.examples import readable_pages
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Store
from bayestream.wording import counted

IfLosing = Callable[[ImportReport], object] | None

_FEW_BEHIND = 500  # examples, which are compared while the writers wait
_MOST_CATCH_UPS = 10


def _readable_head(store: RedisStore) -> Head | None:
    """A damaged model can be replaced too."""
    with suppress(Damaged):
        if (head := store.current()).exists:
            return head
    return None


class _Updating:
    """Of the imported model, by what has happened to the live one."""

    def __init__(self, live: RedisStore, keep_later: bool, dry_run: bool) -> None:
        self._live, self._keep_later, self._dry_run = live, keep_later, dry_run
        self._later = Later(plays=keep_later)
        self._erased = self._not_erased = self._no_longer_kept = 0

    def compare(self, copy: LocalCopy) -> None:
        live, later = self._live, self._later
        self._erased, self._not_erased = erase_again(live, copy)
        if (head := _readable_head(live)) is None:
            return
        documents = copy.current().state.totals.documents
        for page in readable_pages(live):
            later.note_shared(copy, page)
        if not later.parted:
            arrivals = (last_arrival(codec.decode_example(v)) for _, v in copy.examples.pairs())
            later.made = max(arrivals, default="")
        for page in readable_pages(live):
            later.follow(copy, live.current().state.names, page)
        if not later.parted and head.state.totals.documents > head.state.examples:
            # The examples that it keeps do not reach back to the export.
            self._no_longer_kept = max(head.state.totals.documents - documents - len(later.new), 0)
        if self._keep_later and not self._dry_run:
            keep_records(live, copy, None if later.parted else later.played, later.unplayable)

    def catch_up(self, journal: FollowingCopy, staged: Store, after: Callable[[], object]) -> int:
        """Returns how many examples had changed."""
        journal.catch_up()
        live, ids, journal.changed_ids = self._live, sorted(journal.changed_ids), set()
        for page in readable_pages(live, ids):
            self._later.follow(staged, live.current().state.names, page)
            after()
        return len(ids)

    @property
    def has_played(self) -> bool:
        return bool(self._later.played)

    def report(self, imported: Head) -> ImportReport:
        later, losses = self._later, []
        labels, forgets = len(later.labels) + self._no_longer_kept, len(later.forgets)
        not_played = len(later.unplayable) + self._no_longer_kept if self._keep_later else 0
        if not self._keep_later and labels:
            losses.append(f"loses {counted(labels, 'label')} that the export does not have")
        if not self._keep_later and forgets:
            losses.append(f"brings back {counted(forgets, 'example')} taken out since the export")
        if not_played:
            losses.append(
                f"cannot play {counted(not_played, 'later change')}, whose text is not kept or "
                "whose label the imported model refuses"
            )
        if self._not_erased:
            losses.append(
                f"cannot take out the words of {counted(self._not_erased, 'erased message')}, "
                "whose text the export does not have"
            )
        return {
            "examples": imported.state.examples,
            "later_labels": labels,
            "later_forgets": forgets,
            "keep_later": self._keep_later,
            "not_played": not_played,
            "erased": self._erased,
            "not_erased": self._not_erased,
            "losses": losses,
            "dry_run": self._dry_run,
        }


def _warn(report: ImportReport) -> None:
    logging.getLogger("bayestream").warning("this import %s", ", and ".join(report["losses"]))


def _refuse_to_overwrite(store: RedisStore, exists: bool, replace: bool) -> None:
    if exists and not replace:
        raise InvalidInput(
            f"model {store.name} already exists: pass --replace, or choose another name"
        )


def _swap(
    store: RedisStore, copy: LocalCopy, updating: _Updating, replace: bool, if_losing: IfLosing
) -> ImportReport:
    has_agreed = False

    def ask_if_losing(imported: Store) -> ImportReport:
        nonlocal has_agreed
        report = updating.report(imported.current())
        if report["losses"] and not has_agreed:
            (if_losing or _warn)(report)
            has_agreed = True
        return report

    def swap_unless_losing() -> bool:
        change = Change.to(store.head_to_replace(store.hold_still))
        _refuse_to_overwrite(store, change.parent.exists, replace)
        updating.catch_up(journal, staged, store.hold_still)
        lease.confirm()
        if not has_agreed and updating.report(staged.current())["losses"]:
            return False  # Nobody is asked while the writers wait.
        swap_in(store, staged, change, is_import=True)
        change.state.numbering = numbering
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
        for _ in range(_MOST_CATCH_UPS):
            if updating.catch_up(journal, staged, lease.confirm) < _FEW_BEHIND:
                break
        ask_if_losing(staged)
        erased_predictions, numbering = adopt_erases(store, copy), secrets.randbits(31)
        predictions.restore(store, copy, numbering)
        while not store.retrying(swap_unless_losing):
            ask_if_losing(staged)
    if updating.has_played:
        settle(store)
    return updating.report(store.known())


def import_model(
    store: RedisStore,
    path: Path,
    replace: bool,
    keep_later: bool,
    if_losing: IfLosing,
    dry_run: bool,
) -> ImportReport:
    if keep_later and not replace:
        raise InvalidInput("--keep-later goes with --replace")
    _refuse_to_overwrite(store, store.head_to_replace(store.read).exists, replace)
    store.require_safe_server()
    updating = _Updating(store, keep_later, dry_run)
    with closing(LocalCopy(store.name)) as copy:
        read_export(copy, path)
        copy.is_staged = True
        if dry_run:
            updating.compare(copy)
            return updating.report(copy.current())
        if keep_later:
            store.open_for_writing()
        return _swap(store, copy, updating, replace, if_losing)
