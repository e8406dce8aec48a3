"""Finding what is worth a person's look: waiting messages, their topics, and wrong labels."""

from collections.abc import Callable, Collection, Iterable

from bayestream.client.base import Connected
from bayestream.operations.labelling.review import reserve, review
from bayestream.operations.labelling.topics import label_group, topics
from bayestream.results import GroupReport, Offered, Reservation, Suspects, Topic


class ReviewMethods(Connected):
    def review(
        self, limit: int = 20, *, reviewer: str | None = None, skip: Iterable[str] = ()
    ) -> list[Offered]:
        """The waiting messages that would teach the model most, and a random audit among them.

        What a `reviewer` is given, other reviewers are not, until that one asks again.
        """
        return review(self._store, limit, reviewer, skip)

    def reserve(
        self, reviewer: str, ids: Iterable[str] = (), *, more: int = 0, skip: Iterable[str] = ()
    ) -> Reservation:
        """Keep just these messages from other reviewers, and up to `more` that `review` chooses."""
        return reserve(self._store, reviewer, ids, more, skip)

    def topics(self, limit: int = 10) -> list[Topic]:
        """Groups of like messages that wait for a label, those that the model knows least first."""
        return topics(self._store, limit)

    def label_group(
        self, ids: Iterable[str], label: str | Collection[str], *, by: str | None = None
    ) -> GroupReport:
        """Label those of these messages that still wait, as one step for `undo` to take back."""
        return label_group(self._store, ids, label, by)

    def suspects(
        self, limit: int = 20, *, progress: Callable[[int, int], None] | None = None
    ) -> Suspects:
        """Examples whose label is probably wrong. To confirm one, give it that `label` again."""
        from bayestream.jobs.suspects import suspects

        return suspects(self._store, limit, progress)

    def forget_backlog(self, *, dry_run: bool = False) -> int:
        """Take out the rows that wait in the backlog, and return how many those were."""
        from bayestream.operations.backlog import clear

        return clear(self._store, dry_run)
