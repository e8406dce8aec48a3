"""Taking a plan's steps. What a row said commits with its example, so each counts once."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from bayestream.engine.batches import run_batch
from bayestream.engine.requests import LEARN, Outcome, Request, Result
from bayestream.engine.snapshot import BATCH_SIZE, batch_bytes, before_next
from bayestream.engine.upkeep import settle
from bayestream.errors import BayestreamError
from bayestream.files.exports import MACHINE, PERSON
from bayestream.files.findings import ProblemCounts
from bayestream.model.passed_over import Why
from bayestream.model.seeded_columns import SeededColumns, remembering
from bayestream.operations.lifecycle import require_settings
from bayestream.operations.seeding.planning import SeedPlan
from bayestream.operations.seeding.spool import TimedProvenance
from bayestream.operations.seeding.steps import Step
from bayestream.problems import problem
from bayestream.store import seeded
from bayestream.store.change import Change
from bayestream.store.records import DECISION, GUESS, REPORT
from bayestream.store.store import Store
from bayestream.text.tags import names_in, renamed

_Waiting = tuple[Step, Request | None]
_MOST_UNFINISHED = 8


class Overtaken(Exception):
    """Another run got to some of these rows first, so the plan is out of date."""


def _as_given(request: Request, given: TimedProvenance) -> Request:
    """A row of `examples` goes in as what it was. With no time, a person's is only a report."""
    if given.source == MACHINE:
        return replace(request, by=given.by, at=given.at, rank=GUESS)
    rank = DECISION if given.source == PERSON and given.at else REPORT
    return replace(request, by=request.by or given.by, at=given.at, rank=rank)


class PlanLearner:
    def __init__(
        self,
        store: Store,
        name: str,
        labels: Mapping[str, str],
        by: str,
        wanted: Mapping[str, Any],
        single_mails: Container[int],
        is_history: bool,
    ) -> None:
        """`name` is the files'. The model must keep the `wanted` settings."""
        self._store, self._name, self._labels = store, name, labels
        self._by, self._wanted, self._single_mails = by, wanted, single_mails
        self._is_history = is_history
        self._witness: Step | None = None  # a step that is known to be in the model
        self.outcomes: Counter[str] = Counter()
        self.learned: Counter[str] = Counter()  # by label
        self.refusals = ProblemCounts()
        self.passed_over: Counter[Why] = Counter()

    def _request(self, step: Step) -> Request | None:
        if step.document is None:
            return None
        request = Request(
            LEARN,
            step.id or step.example_id,
            step.document,
            renamed(step.label, self._labels.__getitem__),
            by=self._by,
            is_from_file=True,
            rank=DECISION if step.file in self._single_mails else REPORT,
            row=step.described,
            has_made_up_id=not step.id,
            is_history=self._is_history,
        )
        return _as_given(request, step.given) if step.given else request

    @property
    def examples(self) -> int:
        return self.outcomes[Outcome.LEARNED] + self.outcomes[Outcome.REPLACED]

    def number_labels(self) -> None:
        """Every row of a file says whether it has each of the file's labels, however rare."""
        head = self._store.current()
        is_open = head.settings.multi_label and not head.settings.labels
        if is_open and not head.state.names.numbers().keys() >= {*self._labels.values()}:
            self._store.update(lambda change: change.state.names.add_all(self._labels.values()))

    def remember(self, columns: Sequence[SeededColumns]) -> None:
        """Before any row, so that an interrupted run needs no options to go on."""

        def edit(change: Change) -> None:
            self._require_model(change)
            change.state.seeded_by = remembering(change.state.seeded_by, columns)

        known = self._store.current().state.seeded_by
        if remembering(known, columns) != known:
            self._store.update(edit)

    def run(self, steps: Iterable[Step], on_progress: Callable[[int], object]) -> None:
        """`on_progress` is told how many steps are done."""
        self.refusals = ProblemCounts()  # Those rows are tried again.
        del self.passed_over[Why.ERASED]
        waiting: list[_Waiting] = []
        size = 0
        budget = batch_bytes(self._store.known())
        for done, step in enumerate(steps, 1):
            request = self._request(step)
            waiting.append((step, request))
            size += request.document.size if request else 0
            if len(waiting) >= BATCH_SIZE or size > budget:
                self._learn(waiting)
                waiting = []
                size = 0
                budget = batch_bytes(self._store.known())
                on_progress(done)
        self._learn(waiting)

    def begin(self) -> None:
        """For a run with other work than lessons, so that `status` can tell if it stops."""
        self._store.update(partial(self._record, [], []))

    def finish(self, plan: SeedPlan, aliases: Mapping[str, str]) -> None:
        files, editions = plan.files, plan.editions
        if self.refusals.total():  # Such a file is not done with, and must be compared again.
            files = {name: replace(file, digest="", edition="") for name, file in files.items()}
            editions = {}

        def edit(change: Change) -> None:
            self._record([], [], change)
            change.state.unfinished_seeds.remove(self._name)
            seeded.put_files(self._store, change, files)
            seeded.put_editions(self._store, change, editions)
            numbers = change.state.names.numbers()
            change.state.names.aliases |= {
                old: numbers[name]
                for old, name in aliases.items()
                if name in numbers and old not in numbers
            }

        is_unfinished = self._name in self._store.current().state.unfinished_seeds
        if files or editions or aliases or is_unfinished:
            self._store.update(edit)
        settle(self._store)

    def _learn(self, waiting: Sequence[_Waiting]) -> None:
        while waiting:
            requests = [request for _, request in waiting if request]
            results: list[Result] = []
            if requests:
                amend = partial(self._record, waiting)
                results = run_batch(self._store, requests, amend=amend).results
            else:
                self._store.update(partial(self._record, waiting, []))
            for request, result in zip(requests, results, strict=False):
                self.outcomes[result.outcome] += 1
                if result.problem:
                    self.refusals.count(result.problem)
                elif result.why:
                    self.passed_over[result.why] += 1
                elif result.outcome is not Outcome.UNCHANGED:
                    self.learned.update(names_in(result.kept_label or request.label))
            taken, accepted = _taken(waiting, results)
            self._witness = next((s for s in accepted if not s.before), self._witness)
            waiting = waiting[taken:]
            settle(self._store)

    def _require_model(self, change: Change) -> None:
        store, witness = self._store, self._witness
        if not change.parent.exists or (
            witness and witness.example_id not in seeded.rows(store, [witness.key])[witness.key]
        ):
            raise BayestreamError(problem("model_gone_while_seeding", model=store.name))
        require_settings(change.parent, store.name, self._wanted)

    def _record(self, waiting: Sequence[_Waiting], results: list[Result], change: Change) -> None:
        store = self._store
        self._require_model(change)
        others = [name for name in change.state.unfinished_seeds if name != self._name]
        change.state.unfinished_seeds = [*others, self._name][-_MOST_UNFINISHED:]
        _, steps = _taken(waiting, results)
        found = seeded.rows(store, [step.key for step in steps])
        for step in steps:
            if found[step.key].get(step.example_id, []) != step.before:
                raise Overtaken
            found[step.key][step.example_id] = step.after
        seeded.put_rows(store, change, found)


def _taken(waiting: Sequence[_Waiting], results: list[Result]) -> tuple[int, list[Step]]:
    """How many steps a batch had room for, and those of them that the model did not refuse.

    Nothing new is recorded of a row that was erased.
    """
    taken = before_next(waiting, (request for _, request in waiting), len(results))
    following = iter(results)
    accepted = []
    for step, request in taken:
        result = next(following) if request else None
        if not (result and (result.problem or result.why is Why.ERASED)):
            accepted.append(step)
    return len(taken), accepted
