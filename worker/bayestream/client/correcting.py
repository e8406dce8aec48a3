"""Correcting examples and labels, and taking corrections back."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from bayestream.client.base import Connected
from bayestream.engine.requests import FORGET, LABEL, Request
from bayestream.model.settings import whole_number
from bayestream.operations import direct
from bayestream.operations import examples as kept
from bayestream.operations import labels as labelling
from bayestream.operations.inputs import listed
from bayestream.results import (
    EraseReport,
    ExampleInfo,
    ExamplePage,
    Forgotten,
    HistoryEntry,
    LabelInfo,
    ReviewItem,
    UndoReport,
)
from bayestream.store.moments import event_time
from bayestream.text.limits import check_id, check_label, check_sender


class Correcting(Connected):
    def label(
        self, id: str, label: str, *, by: str | None = None, at: datetime | str | int | None = None
    ) -> None:
        """Label a predicted message, or relabel a learned one. `at` is when that happened."""
        time = "" if at is None else event_time(at)
        request = Request(
            LABEL, check_id(id), label=check_label(label), by=check_sender(by), at=time
        )
        direct.change(self._store, [request])

    def forget(self, id: str, *, at: datetime | str | int | None = None) -> None:
        """Take out an example or a kept prediction, with its stored text and its history."""
        direct.change(
            self._store, [Request(FORGET, check_id(id), at="" if at is None else event_time(at))]
        )

    def forget_since(
        self,
        since: datetime,
        until: datetime | None = None,
        *,
        label: str | None = None,
        dry_run: bool = False,
    ) -> Forgotten:
        """Forget the examples learned then. One that was relabelled gets its earlier label."""
        from bayestream.operations.undo import forget_since

        return forget_since(self._store, since, until, label, dry_run)

    def review(
        self, limit: int = 20, *, reviewer: str | None = None, skip: Iterable[str] = ()
    ) -> list[ReviewItem]:
        """Recent, unlabelled predictions: the least sure, and a random audit among them.

        What a `reviewer` is given, other reviewers are not, until that one asks again.
        """
        from bayestream.operations.review import review

        return review(self._store, limit, reviewer, listed(skip, "ids"))

    def _search(
        self,
        label: str | None,
        by: str | None,
        since: datetime | None,
        until: datetime | None,
        containing: str | None,
    ) -> kept.Search:
        head = kept.require_texts(self._store.existing(), "list examples")
        number = None if label is None else labelling.number_of(head, label)
        sender = None if by is None else check_sender(by)
        return kept.Search(number, sender, *kept.stretch(since, until), containing)

    def examples(
        self,
        *,
        label: str | None = None,
        by: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        containing: str | None = None,
    ) -> Iterator[ExampleInfo]:
        """The kept examples, oldest first, fetched as they are needed."""
        return kept.examples(self._store, self._search(label, by, since, until, containing))

    def example_page(
        self,
        *,
        after: str | None = None,
        limit: int = 50,
        label: str | None = None,
        by: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        containing: str | None = None,
    ) -> ExamplePage:
        """The same, newest first, a page at a time. A page may be short before the last."""
        search = self._search(label, by, since, until, containing)
        return kept.example_page(self._store, search, after, whole_number("limit", limit, 1))

    def history(self, id: str) -> list[HistoryEntry]:
        """An example's labels, oldest first, each with when and by whom."""
        return kept.history_of(self._store, id)

    def undo(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        by: str | None = None,
        label: str | None = None,
        ids: Iterable[str] | None = None,
        undone_by: str | None = None,
        dry_run: bool = False,
    ) -> UndoReport:
        """Take back the labels given then, by that sender: each example gets its earlier one."""
        from bayestream.operations.undo import undo

        return undo(self._store, since, until, by, label, ids, undone_by, dry_run)

    def erase(
        self, ids: Iterable[str] = (), *, containing: str | None = None, dry_run: bool = False
    ) -> EraseReport:
        """Remove these ids, and every message that contains that text, from every key."""
        from bayestream.jobs.erase import erase

        return erase(self._store, listed(ids, "ids"), containing, dry_run)

    def labels(self) -> list[LabelInfo]:
        return labelling.list_labels(self._store)

    def rename_label(self, old: str, new: str) -> None:
        """The old name stays as an alias."""
        labelling.rename(self._store, old, new)

    def merge_labels(self, names: Iterable[str], *, into: str, dry_run: bool = False) -> int:
        """Their names stay as aliases. Returns how many examples they had."""
        return labelling.merge(self._store, listed(names, "labels"), into, dry_run)

    def remove_label(self, label: str, *, dry_run: bool = False) -> int:
        """Remove a label and its examples, and return how many those were."""
        return labelling.remove(self._store, label, dry_run)
