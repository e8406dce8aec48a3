"""The backlog: keeping a file's unlabelled rows for review, and letting them go."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from bayestream.engine.batches import run_all
from bayestream.engine.featurisers import featuriser_of
from bayestream.engine.requests import Action, Condition, Outcome, Request
from bayestream.engine.upkeep import shorten_backlog
from bayestream.errors import InvalidInput
from bayestream.files.findings import Findings, ProblemCounts
from bayestream.files.options import Row
from bayestream.files.spool import Spool
from bayestream.model.passed_over import Why
from bayestream.model.settings import Settings
from bayestream.operations.inputs import in_batches
from bayestream.operations.seeding.spool import decode_document
from bayestream.problems import problem
from bayestream.store import codec, seeded
from bayestream.store.change import Change
from bayestream.store.records import row_digest
from bayestream.store.redis import predictions
from bayestream.store.redis.examples import read_records
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Store
from bayestream.text.documents import Document
from bayestream.text.subjects import without_subject

ID_LENGTH = 16


def id_by_text(document: Document, found_subject: str) -> str:
    return row_digest(without_subject(document, found_subject))[:ID_LENGTH]


def id_of_copy(digest: str, copy: int) -> str:
    """Identical rows each count. The first is copy 1."""
    return digest if copy == 1 else f"{digest}-{copy}"


class UnlabelledRows:
    """A run's rows that have no label.

    One with no id is known by its text, so that a file can be seeded again in any order.
    """

    def __init__(self, spool: Spool, settings: Settings, notes_labelled: bool) -> None:
        """With `notes_labelled`, a row with a label ends the wait of its text."""
        self._spool, self._settings, self._notes_labelled = spool, settings, notes_labelled
        spool.run("CREATE TABLE unlabelled (id, digest, document)")
        self.count = self.kept = 0
        self.refusals = ProblemCounts()
        self.passed_over: Counter[Why] = Counter()

    def sift(self, rows: Iterable[Row], findings: Findings) -> Iterator[Row]:
        """Passes on those that have a label."""
        for row in rows:
            if not row.label or (self._notes_labelled and not row.id):
                digest = "" if row.id else id_by_text(row.document, findings.subject)
                document = None if row.label else codec.encode(row.document)
                self._spool.run("INSERT INTO unlabelled VALUES (?,?,?)", (row.id, digest, document))
            if row.label:
                yield row
            elif self.count < self._settings.keep_backlog:
                self.count += 1
            else:
                raise InvalidInput(
                    problem("backlog_full.by_file", limit=self._settings.keep_backlog)
                )

    def _rows(self, are_labelled: bool) -> Iterator[Request]:
        found = self._spool.select(
            """
            SELECT id, digest, copy, document FROM (
                SELECT *, rowid AS place, row_number() OVER (
                    PARTITION BY id, digest ORDER BY rowid
                ) AS copy, count(*) OVER (PARTITION BY id, digest) AS copies FROM unlabelled
            ) WHERE (document IS NULL) = ? AND (id = '' OR copy = copies) ORDER BY place
            """,
            [are_labelled],
        )
        for key, digest, copy, document in found:
            yield Request(
                Action.TO_BACKLOG,
                key or id_of_copy(digest, copy),
                decode_document(document or b"[]"),
                is_from_file=True,
                has_made_up_id=not key,
            )

    def keep(self, store: Store, on_progress: Callable[[int], object]) -> None:
        """Safe to run again. `on_progress` is told how many rows are done."""
        for batch in in_batches(self._rows(are_labelled=True)):
            for _, ids, records in read_records(store, [each.id for each in batch]):
                if any(not row.is_labelled for row in records.backlog.values()):
                    store.update(partial(_let_go, store, list(ids)))
        done = 0
        for batch in in_batches(self._rows(are_labelled=False)):
            for result in run_all(store, _new_or_changed(store, batch)):
                if result.outcome is Outcome.LEARNED:
                    self.kept += 1
                if result.problem:
                    self.refusals.count(result.problem)
                elif result.why:
                    self.passed_over[result.why] += 1
            done += len(batch)
            on_progress(done)


def _new_or_changed(store: Store, batch: list[Request]) -> list[Request]:
    """The others need not even be encoded."""
    held: dict[str, Document] = {}
    for _, _, records in read_records(store, [each.id for each in batch]):
        held |= {key: row.document for key, row in records.backlog.items()}
    removed = seeded.were_removed(store, ((each.id, each.document) for each in batch))
    return [
        each
        for each, was_removed in zip(batch, removed, strict=True)
        if not (was_removed or (each.id in held and _is_same(held[each.id], each.document)))
    ]


def _is_same(one: Document, other: Document) -> bool:
    return one == other or row_digest(one) == row_digest(other)


def _let_go(store: Store, ids: list[str], change: Change) -> None:
    for _, _, records in read_records(store, ids):
        change.before.backlog |= records.backlog
    change.backlog = {
        key: None for key, row in change.before.backlog.items() if not row.is_labelled
    }


def clear(store: RedisStore, dry_run: bool) -> int:
    """Returns how many rows waited."""

    def step(change: Change) -> None:
        if change.state.backlog.rows:
            shorten_backlog(store, change, 0)

    rows = store.existing().state.backlog.rows
    while not dry_run and store.current().state.backlog.rows:
        store.update(step)
    return rows


def encode_again(store: RedisStore) -> None:
    """After a rebuild has brought another encoder, or each `review` would have to."""
    encoding = featuriser_of(store.current()).encoding

    def is_outdated(vector: bytes) -> bool:
        return not encoding.has_made(vector) if encoding else bool(vector)

    outdated = (
        Request(Action.TO_BACKLOG, key, row.document, only_if=Condition.IS_IN_BACKLOG)
        for key, row in predictions.every_backlog_row(store)
        if is_outdated(row.vector)
    )
    for batch in in_batches(outdated):
        run_all(store, batch)
