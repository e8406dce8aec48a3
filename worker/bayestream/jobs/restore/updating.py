"""Bringing an imported model up to date, and what that leaves out."""

from collections.abc import Callable
from contextlib import suppress

from bayestream.errors import Damaged
from bayestream.jobs.restore.departed import Departed, departed
from bayestream.jobs.restore.erasing import erase_again
from bayestream.jobs.restore.later import Later
from bayestream.jobs.restore.lineage import Lineage
from bayestream.problems import messages, problem
from bayestream.results import ImportReport, Problem
from bayestream.store.copies.following import FollowingCopy
from bayestream.store.copies.local import LocalCopy
from bayestream.store.copies.seedings import keep_files, keep_rows
from bayestream.store.head import Head
from bayestream.store.redis.examples import readable_pages
from bayestream.store.redis.store import RedisStore
from bayestream.store.seeded import key_of_id
from bayestream.store.store import Store


def readable_head(store: RedisStore) -> Head | None:
    """A damaged model can be replaced too."""
    with suppress(Damaged):
        if (head := store.current()).exists:
            return head
    return None


def _with_keys(ids: set[str]) -> set[str]:
    return ids | set(map(key_of_id, ids))


class Updating:
    def __init__(self, live: RedisStore, keep_later: bool, dry_run: bool) -> None:
        self._live = live
        self._keep_later = keep_later
        self._dry_run = dry_run
        self._lineage = Lineage()
        self._later = Later(self._lineage, plays=keep_later)
        self._departed = Departed()
        self._erased = self._not_erased = self._no_longer_kept = 0

    def compare(self, copy: LocalCopy) -> None:
        live, later = self._live, self._later
        if head := readable_head(live):
            self._lineage.trace(live, copy)
            self._departed = departed(live, copy, self._lineage)
        self._erased, self._not_erased = erase_again(live, copy, self._departed.erased)
        if head is None:
            return
        documents = copy.current().state.totals.documents
        for page in readable_pages(live):
            later.follow(copy, live.current().state.names, page)
        if head.state.totals.documents > head.state.examples:  # Only the counts show those.
            gained = head.state.totals.documents - documents + len(later.forgets)
            self._no_longer_kept = max(gained - len(later.new), 0)
        if self._keep_later and not self._dry_run:
            self._keep_records(copy)

    def _keep_records(self, copy: LocalCopy) -> None:
        later, ids = self._later, self._lineage.ids
        if self._lineage.last_shared and not self._no_longer_kept:
            left_out = _with_keys(later.unplayable)
            keep_rows(self._live, copy, ids, lambda name: name not in left_out)
            if not left_out:  # Otherwise the files are not done with, and are compared again.
                keep_files(self._live, copy)
        else:
            keep_rows(self._live, copy, ids, _with_keys(later.played).__contains__)

    def catch_up(self, journal: FollowingCopy, staged: Store, after: Callable[[], object]) -> int:
        """Returns how many examples had changed."""
        journal.catch_up()
        ids = sorted(journal.changed_ids)
        journal.changed_ids = set()
        for page in readable_pages(self._live, ids):
            self._later.follow(staged, self._live.current().state.names, page)
            after()
        return len(ids)

    @property
    def has_played(self) -> bool:
        return bool(self._later.played)

    def report(self, imported: Head) -> ImportReport:
        later, gone = self._later, self._departed
        unkept_labels = self._no_longer_kept + gone.relabelled
        unkept_forgets = gone.forgotten + gone.removed
        not_played = len(later.unplayable) + unkept_labels + unkept_forgets
        report: ImportReport = {
            "examples": imported.state.examples,
            "later_labels": len(later.labels) + unkept_labels,
            "later_forgets": len(later.forgets) + unkept_forgets,
            "keep_later": self._keep_later,
            "not_played": not_played if self._keep_later else 0,
            "erased": self._erased,
            "not_erased": self._not_erased,
            "losses": [],
            "problems": [],
            "dry_run": self._dry_run,
        }
        losses = _losses(report)
        return {**report, "losses": messages(losses), "problems": losses}


def _losses(report: ImportReport) -> list[Problem]:
    losses = []
    if report["later_labels"] and not report["keep_later"]:
        losses.append(problem("labels_lost", count=report["later_labels"]))
    if report["later_forgets"] and not report["keep_later"]:
        losses.append(problem("forgets_lost", count=report["later_forgets"]))
    if report["not_played"]:
        losses.append(problem("changes_not_played", count=report["not_played"]))
    if report["not_erased"]:
        losses.append(problem("erased_words_return", count=report["not_erased"]))
    return losses
