"""Correcting examples and labels, and taking corrections back."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from bayestream.client.base import Connected
from bayestream.declaring import whole_number
from bayestream.engine.requests import FORGET, Request
from bayestream.jobs.erase import EraseScope, erase
from bayestream.operations import direct
from bayestream.operations import examples as kept
from bayestream.operations import labels as labelling
from bayestream.operations.correct import correct
from bayestream.operations.inputs import Message, checked_ids, label_request, listed
from bayestream.operations.messages import message, messages
from bayestream.operations.undo import Scope, forget_since, take_back, undo
from bayestream.problems import log_problem
from bayestream.results import (
    CorrectReport,
    EraseReport,
    ExampleInfo,
    ExamplePage,
    Forgotten,
    HistoryEntry,
    LabelInfo,
    Merged,
    MessageInfo,
    PassedOver,
    UndoReport,
)
from bayestream.store.order_keys import event_time
from bayestream.text.limits import check_id, check_sender
from bayestream.text.phrases import Phrase


class CorrectingMethods(Connected):
    def label(
        self,
        id: str,
        label: str | Collection[str],
        *,
        by: str | None = None,
        at: datetime | str | int | None = None,
        version: str | None = None,
    ) -> PassedOver | None:
        """Label a predicted message, or relabel a learned one. `at` is when that happened.

        With the `version` that a person saw, it raises Stale if the message has changed since.
        If something else stands, it returns why.
        """
        return direct.change_one(self._store, label_request(id, label, by, at, version))

    def correct(
        self,
        message: Message,
        label: str | Collection[str],
        *,
        by: str | None = None,
        yes: bool = False,
    ) -> CorrectReport:
        """Correct the answer to a text that has no id. An example with that text is relabelled.

        To relabel several such examples, it needs `yes`.
        """
        return correct(self._store, message, label, by, yes)

    def take_back(self, id: str, version: str, *, by: str | None = None) -> None:
        """Undo the one label that this sender gave with this version, if there is one."""
        take_back(self._store, id, version, by)

    def message(self, id: str) -> MessageInfo:
        """The text that a label for this id would land on, with its label and its version."""
        return message(self._store, id)

    def messages(self, ids: Iterable[str]) -> list[MessageInfo]:
        """The same for many. Ids that nothing has are left out."""
        return messages(self._store, checked_ids(ids))

    def forget(
        self, id: str, *, by: str | None = None, at: datetime | str | int | None = None
    ) -> PassedOver | None:
        """Take out an example or a kept prediction, with its stored text and its history."""
        time = "" if at is None else event_time(at)
        request = Request(FORGET, check_id(id), by=check_sender(by), at=time)
        return direct.change_one(self._store, request)

    def forget_since(
        self,
        since: datetime,
        until: datetime | None = None,
        *,
        label: str | None = None,
        dry_run: bool = False,
    ) -> Forgotten:
        """Forget the examples learned then. One that was relabelled gets its earlier label."""
        return forget_since(self._store, since, until, label, dry_run)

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
        start, end = kept.stretch(since, until)
        phrase = Phrase(containing) if containing else None
        return kept.Search(label=number, by=sender, since=start, until=end, containing=phrase)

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
        return kept.example_page(self._store, search, after, whole_number("limit", limit, 0))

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
        containing: str | None = None,
        burst: int | None = None,
        group: str | None = None,
        without: Iterable[str] = (),
        undone_by: str | None = None,
        version: str | None = None,
        dry_run: bool = False,
    ) -> UndoReport:
        """Take back the labels given then, by that sender: each example gets its earlier one.

        With a dry run's `until` and `version`, it takes what that showed, or raises Stale.
        """
        scope = Scope(
            since=since,
            until=until,
            by=by,
            label=label,
            ids=ids,
            containing=containing,
            burst=burst,
            group=group,
            without=without,
        )
        return undo(self._store, scope, undone_by, version, dry_run)

    def erase(
        self,
        ids: Iterable[str] = (),
        *,
        containing: str | None = None,
        whole_words: bool = False,
        without: Iterable[str] = (),
        version: str | None = None,
        dry_run: bool = False,
    ) -> EraseReport:
        """Remove these ids, and every message that contains that text, from every key.

        With a dry run's `version`, it takes what that showed, or raises Stale.
        It also finishes any erase or drop that was interrupted.
        """
        scope = EraseScope(ids=ids, containing=containing, whole_words=whole_words, without=without)
        return erase(self._store, scope, version, dry_run)

    def labels(self) -> list[LabelInfo]:
        return labelling.list_labels(self._store)

    def rename_label(self, old: str, new: str) -> None:
        """The old name stays as an alias."""
        labelling.rename(self._store, old, new)

    def merge_labels(
        self, names: Iterable[str], *, into: str, only_these: bool = False, dry_run: bool = False
    ) -> Merged:
        """Their names stay as aliases. Returns how many examples they had.

        With `only_these`, `into` must be one of them, or a new name. If their thresholds differ,
        the strictest applies, and the result's `problems` say so.
        """
        merged = labelling.merge(self._store, listed(names, "labels"), into, only_these, dry_run)
        if not dry_run:
            for each in merged.problems:
                log_problem(each)
        return merged

    def remove_label(self, label: str, *, dry_run: bool = False) -> int:
        """Remove a label with its examples, or from their sets. Returns how many had it."""
        return labelling.remove(self._store, label, dry_run)
