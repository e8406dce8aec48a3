"""`seed`: from paths and options to a report."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bayestream.errors import InvalidInput
from bayestream.files.findings import Findings
from bayestream.files.mailboxes import MAIL_ID
from bayestream.files.options import Labels, Row
from bayestream.files.reader import Reader
from bayestream.files.spool import Spool
from bayestream.model.spellings import folded
from bayestream.operations.backlog import UnlabelledRows
from bayestream.operations.examples import require_texts
from bayestream.operations.file_labels import settle_spellings
from bayestream.operations.reading import (
    Paths,
    as_files_decide,
    left_to_files,
    open_readers,
    split_options,
)
from bayestream.operations.row_times import TimeOrder, time_order
from bayestream.operations.seeding.confirming import (
    confirm_counting_twice,
    confirm_replacing,
    were_seeded_otherwise,
)
from bayestream.operations.seeding.doubtful_labels import LabelDoubts
from bayestream.operations.seeding.learning import Overtaken, PlanLearner
from bayestream.operations.seeding.new_model import Destination
from bayestream.operations.seeding.planning import RunFile, SeedPlan
from bayestream.operations.seeding.remembered_ids import RememberedIds
from bayestream.operations.seeding.reporting import note_unread_subject, report
from bayestream.operations.seeding.spool import LabelledRows
from bayestream.operations.seeding.steps import PlannedSteps, Step
from bayestream.problems import problem
from bayestream.results import SeedReport
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.text.limits import check_sender
from bayestream.text.tags import names_in
from bayestream.upgrade.seeding import recognise

Progress = Callable[[int, int], None] | None  # told how many are done, and of how many
_CACHE_MEGABYTES = 16
_GIVING_LABELS = ("label", "label_column", "label_level")
_NEARLY_ALL = 0.9


def _within_the_limit(reader: Reader, head: Head, labels: set[str]) -> Iterator[Row]:
    """`labels` are those so far. A wrong column is refused before the whole file is read."""
    limit = head.settings.max_labels
    held = head.spellings().held
    for row in reader:
        if row.label not in held and not head.settings.labels:
            labels.update(folded(name) for name in names_in(row.label) if name not in held)
        if len(labels) > limit:
            raise InvalidInput(
                problem("too_many_labels.in_file", file=reader.findings.name, limit=limit)
            )
        yield row


def _read_files(
    readers: list[Reader],
    head: Head,
    labelled: LabelledRows,
    unlabelled: UnlabelledRows,
    ids: RememberedIds,
) -> list[RunFile]:
    files = []
    labels = set(map(folded, head.state.labels()))
    for number, reader in enumerate(readers):
        found = reader.findings
        rows = ids.checked(number, _within_the_limit(reader, head, labels), found)
        contents = labelled.add(number, unlabelled.sift(rows, found), found)
        if not found.labelled:
            continue
        path = str(Path(found.name).resolve()) if reader.has_path else ""
        file = RunFile(
            number=number,
            path=path.encode(errors="backslashreplace").decode(),
            contents=contents,
            subject=found.subject,
            is_folder=found.is_folder,
            holds_mail=found.columns.get("id") == MAIL_ID,
            is_one_mail=found.format == "mail",
        )
        files.append(file)
    return files


def _labels_to_read(
    head: Head, backlog: bool, unlabelled: bool, reading: Mapping[str, Any]
) -> Labels:
    if not (backlog or unlabelled):
        return Labels.REQUIRED
    require_texts(head, "have a backlog")
    if not unlabelled:
        return Labels.IF_NAMED
    if any(reading.get(name) is not None for name in _GIVING_LABELS):
        raise InvalidInput(problem("conflicting_file_options.unlabelled"))
    return Labels.UNUSED


def _name_of(findings: list[Findings]) -> str:
    first = Path(findings[0].name).name.encode(errors="backslashreplace").decode()
    return f"{first} and {len(findings) - 1} more" if len(findings) > 1 else first


@dataclass(frozen=True, kw_only=True)
class SeedOptions:
    """`Model.seed` explains them."""

    by: str | None
    progress: Progress
    only_new: bool
    retry_key: str | None
    backlog: bool
    unlabelled: bool
    yes: bool


def seed(store: Store, paths: Paths, how: SeedOptions, options: Mapping[str, Any]) -> SeedReport:
    """Nothing is changed until every file has been read to its end."""
    with closing(Spool(_CACHE_MEGABYTES)) as spool:
        seeding = _Seeding(store, spool, paths, how, options)
        seeding.confirm()
        return seeding.learn()


class _Seeding:
    """It reads the files as it is made."""

    def __init__(
        self, store: Store, spool: Spool, paths: Paths, how: SeedOptions, options: Mapping[str, Any]
    ) -> None:
        self._store, self._spool, self._how = store, spool, how
        self._reading, self._wanted = reading, wanted = split_options(options)
        self._sender = check_sender(how.by)
        self._destination = Destination(store, how.only_new, how.retry_key)
        head = self._destination.head(wanted)
        which = _labels_to_read(head, how.backlog, how.unlabelled, reading)
        undecided = left_to_files(head, wanted)
        readers = open_readers(
            paths, head, reading, which, undecided=undecided, remembers_ids=True, reads_times=True
        )
        self._findings = [reader.findings for reader in readers]
        has_backlog = which is not Labels.REQUIRED or head.state.backlog.rows > 0
        self._rows = LabelledRows(spool)
        self._waiting = UnlabelledRows(spool, head.settings, notes_labelled=has_backlog)
        self._ids = RememberedIds(store, spool)
        self._files = _read_files(readers, head, self._rows, self._waiting, self._ids)
        note_unread_subject(store.name, head, self._findings)
        self._head = as_files_decide(head, self._findings)
        if any(each.has_sets for each in self._findings):  # Another run may create the model first.
            wanted["multi_label"] = True
        self._labels = settle_spellings(self._findings, self._head, reading)
        self._order = time_order(self._findings, self._rows.times, self._rows.labels())

    def confirm(self) -> None:
        """Whatever could replace other tickets, count a row twice, or teach wrong labels."""
        store, rows, files, ask = self._store, self._rows, self._files, self._reading.get("ask")
        confirm_replacing(store, rows, files, self._findings, ask, self._how.yes)
        if self._ids.has_dropped_known_ids or were_seeded_otherwise(store, rows, files):
            confirm_counting_twice(ask, self._ids.doubts)
        if not self._how.yes:
            LabelDoubts(store, self._head, rows, self._labels, ask).confirm(files, self._findings)

    def learn(self) -> SeedReport:
        store, head, findings = self._store, self._head, self._findings
        self._destination.create(head)
        store.open_for_writing()
        sizes = {each.number: findings[each.number].labelled for each in self._files}
        recognise(store, [(partial(self._rows.of_file, n), size) for n, size in sizes.items()])
        learner = PlanLearner(
            store,
            _name_of(findings),
            self._labels,
            by=self._sender,
            wanted=self._wanted,
            single_mails={each.number for each in self._files if each.is_one_mail},
            is_history=self._is_history(),
        )
        learner.number_labels()
        learner.remember([each.seeded_by for each in findings])
        labelled = sum(sizes.values())
        plan = self._carry_out_a_plan(learner, labelled)
        if self._waiting.count:
            learner.begin()
        self._waiting.keep(store, partial(self._advance, labelled))
        # A spelling that the user has vouched for becomes an alias, and is not asked about again.
        aliases = {old: new for old, new in self._labels.items() if folded(old) != folded(new)}
        learner.finish(plan, aliases)
        return report(
            store.name,
            store.known(),
            findings,
            plan,
            learner,
            self._waiting,
            order=self._order,
            is_new=not head.exists,
        )

    def _carry_out_a_plan(self, learner: PlanLearner, labelled: int) -> SeedPlan:
        """It plans again whenever another run has seeded the same rows meanwhile."""
        settings, steps = self._head.settings, PlannedSteps(self._spool)
        while True:
            plan = SeedPlan(
                self._store,
                self._rows,
                steps,
                self._files,
                labels=self._labels,
                is_by_machine=self._sender in settings.machines,
            )
            with suppress(Overtaken):
                known = labelled - steps.count()
                learner.run(self._in_order(steps), partial(self._advance, known))
                return plan

    def _is_history(self) -> bool:
        """A file of one label's examples is no desk's history, even if it has times."""
        if not isinstance(self._order, TimeOrder):
            return False
        counts = Counter(self._rows.labels())
        return max(counts.values()) < _NEARLY_ALL * counts.total()

    def _in_order(self, steps: PlannedSteps) -> Iterator[Step]:
        if isinstance(self._order, TimeOrder):
            return steps.in_given_order(self._order.places)
        # A window is the latest examples, so it takes a file in its own order.
        return steps.in_order(is_mixed=not self._head.settings.window)

    def _advance(self, before: int, done: int) -> None:
        if self._how.progress:
            self._how.progress(before + done, sum(each.rows for each in self._findings))
