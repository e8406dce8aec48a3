"""`rebuild`: learn the kept examples afresh beside the live model, catch up, and swap."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.featurisers import first_state
from bayestream.engine.requests import Action, Request
from bayestream.engine.snapshot import AUDIT_BLOB
from bayestream.engine.upkeep import settle
from bayestream.errors import InvalidInput
from bayestream.jobs.rebuild_order import records_to_learn
from bayestream.model.labels import NO_LABEL, Label, LabelNames, as_set, members
from bayestream.model.settings import FIXED_AT_CREATION, Settings
from bayestream.operations.backlog import encode_again
from bayestream.operations.comparison import compare, way_back
from bayestream.operations.examples import require_texts
from bayestream.operations.inputs import in_batches
from bayestream.operations.labelling.audit import judge_again
from bayestream.operations.lifecycle import adopt, drop_unwanted, reconfigure
from bayestream.operations.machines import rerank
from bayestream.operations.reading import Paths, refuse_unread, split_options
from bayestream.operations.seed import Progress
from bayestream.problems import log_problem, problem
from bayestream.results import Comparison, RebuildReport
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.copies.following import FEW_BEHIND, MOST_CATCH_UPS, FollowingCopy
from bayestream.store.copies.staging import staging, swap_in
from bayestream.store.head import Head, newest_rules
from bayestream.store.records import Example
from bayestream.store.redis.lease import Lease, leased
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Conflict
from bayestream.text.documents import NO_DOCUMENT

_OF_SCORES = (*FIXED_AT_CREATION, "alpha", "window")


def _new_settings(head: Head, changes: Mapping[str, Any]) -> Settings:
    changes = {"kind": "classic", **changes} if "alpha" in changes else changes
    require_texts(head, "rebuild: it has nothing to learn from")
    settings = head.settings.changed(changes)
    if not settings.keep_text:
        raise InvalidInput(problem("rebuild_needs_texts"))
    reconfigure(Change.to(head), settings, changes)  # Fails now, and not at the swap.
    return settings


def _in_other_form(key: str, example: Example, names: LabelNames, is_set: bool) -> Example | None:
    """One label as a set, or the reverse. The history keeps what the new form can say."""

    def converted(label: Label) -> Label | None:
        current = members(names.current(label))
        if not is_set:
            return as_set(current) if current else NO_LABEL
        if not label:
            return NO_LABEL
        return current[0] if len(current) == 1 else None

    if (label := converted(example.label)) is None:
        raise InvalidInput(problem("cannot_relearn.not_one_label", id=key))
    if example.label and not label:  # Its label was removed.
        return None
    asked = 0 if is_set else names.last
    past = [
        replace(each, label=new, score=None, asked=asked)
        for each in history.spelled_out(example)
        if (new := converted(each.label)) is not None
    ]
    trace, kept = replace(example.trace, asked=asked), history.compacted(past, example.document)
    return replace(example, label=label, trace=trace, history=kept)


class _Rebuilding:
    def __init__(self, lease: Lease, mirror: FollowingCopy, staged: RedisStore) -> None:
        self._lease, self._live, self._mirror, self._staged = lease, lease.store, mirror, staged

    def start(self, settings: Settings) -> None:
        def edit(change: Change) -> None:
            change.settings, change.state = settings, first_state(settings)

        self._staged.update(edit)

    def _requests(self, records: Iterable[tuple[bytes, bytes | None]]) -> Iterator[Request]:
        is_set = self._mirror.current().settings.multi_label
        changes_form = is_set != self._staged.known().settings.multi_label
        for key, data in records:
            example = codec.decode_example(data) if data else None
            if example and example.digest:
                raise InvalidInput(problem("cannot_relearn.no_text", id=key.decode()))
            if example and changes_form:
                names = self._mirror.current().state.names
                example = _in_other_form(key.decode(), example, names, is_set)
            document = example.document if example and example.label else NO_DOCUMENT
            yield Request(Action.RESTORE, key.decode(), document, example=example)

    def learn(
        self, records: Iterable[tuple[bytes, bytes | None]], after_batch: Callable[[int], object]
    ) -> None:
        def share_names(change: Change) -> None:
            change.state.names = codec.copy_state(self._mirror.current().state).names

        for batch in in_batches(self._requests(records)):
            if self._staged.known().state.names != self._mirror.current().state.names:
                self._staged.update(share_names)
            for request, result in zip(batch, run_all(self._staged, batch), strict=True):
                if result.problem:
                    raise InvalidInput(
                        problem("cannot_relearn", id=request.id, cause=result.problem)
                    )
            after_batch(len(batch))

    def catch_up(self, after_batch: Callable[[int], object]) -> int:
        """Returns how many examples it was behind."""
        mirror = self._mirror
        mirror.catch_up()
        self._lease.confirm()
        ids, mirror.changed_ids = sorted(mirror.changed_ids), set()
        self.learn(((key, mirror.examples.get(key)) for key in ids), after_batch)
        return len(ids)

    def swap(self, changes: Mapping[str, Any]) -> None:
        """Only the last few examples are learned while the writers wait."""
        live = self._live
        head = live.lock().head
        settings = _new_settings(head, changes)
        self.catch_up(lambda _: live.lock())
        if self._mirror.current().stamp != head.stamp:
            raise Conflict
        change = Change.to(head)
        swap_in(live, self._staged, change)
        state, old = change.state, codec.copy_state(head.state)
        state.names = old.names
        state.lessons = old.lessons
        state.machine_lessons = old.machine_lessons
        state.backlog = old.backlog
        state.unfinished_seeds = old.unfinished_seeds
        state.seeded_by = old.seeded_by
        state.has_erases_to_infer = head.may_have_unrecorded_erases
        state.is_subject_found = old.is_subject_found and state.subject == old.subject
        if settings.multi_label == head.settings.multi_label:
            state.figures.inherit(old.figures)
            state.numbering = old.numbering
            change.blobs |= live.cache.blobs(head.state, [AUDIT_BLOB])
        else:  # Earlier answers cannot be held against labels of the other form.
            state.numbering = old.numbering + 1
        adopt(change, settings)
        drop_unwanted(change)
        live.commit(change)


def rebuild(
    store: RedisStore,
    options: Mapping[str, Any],
    *,
    test: Paths | None,
    if_worse: Callable[[Comparison], object] | None,
    dry_run: bool,
    progress: Progress,
) -> RebuildReport:
    head, (reading, changes) = store.existing(), split_options(options)
    if test is None:
        refuse_unread(reading, problem("rebuild_reads_no_file"))
    old, settings = head.settings, _new_settings(head, changes)
    if head.state.totals.documents and not head.state.examples:
        raise InvalidInput(problem("no_examples_to_rebuild"))
    first_state(settings)  # Fails now if it could not be used.
    not_kept = max(head.state.totals.documents - head.state.examples, 0)
    has_new_settings = any(getattr(old, name) != getattr(settings, name) for name in _OF_SCORES)
    scores_otherwise = has_new_settings or head.state.word_rules != newest_rules(settings)
    needs_proof = dry_run or scores_otherwise or test is not None
    comparison = compare(store, settings, test, reading) if needs_proof else None
    if not dry_run:
        if comparison and comparison["is_worse"]:
            (if_worse or _warn)(comparison)
        store.open_for_writing()
        _rebuild(store, changes, progress)
        encode_again(store)
        if "machines" in changes:
            rerank(store)
        if scores_otherwise:
            judge_again(store)
    return {
        "kind": settings.kind,
        "examples": store.known().state.examples,
        "not_kept": not_kept,
        "comparison": comparison,
        "back": None if dry_run else way_back(store.name, old, settings),
        "dry_run": dry_run,
    }


def _warn(comparison: Comparison) -> None:
    before, after = comparison["old"]["accuracy"], comparison["new"]["accuracy"]
    log_problem(problem("rebuild_is_worse.log", before=before, after=after))


def _rebuild(store: RedisStore, changes: Mapping[str, Any], progress: Progress) -> None:
    with (
        leased(store, "rebuild", following=True) as lease,
        closing(FollowingCopy(store, has_counts=False)) as mirror,
        staging(lease) as staged,
    ):
        mirror.follow(lease)
        mirror.changed_ids.clear()
        total, done = len(mirror.examples), 0

        def advance(learned: int) -> None:
            nonlocal done
            done += learned
            mirror.catch_up()
            if progress:
                progress(min(done, total), total)

        # The live settings may have changed while this waited for the lease.
        rebuilding = _Rebuilding(lease, mirror, staged)
        rebuilding.start(_new_settings(mirror.existing(), changes))
        rebuilding.learn(records_to_learn(mirror), advance)
        for _ in range(MOST_CATCH_UPS):
            if rebuilding.catch_up(advance) < FEW_BEHIND:
                break
        store.retrying(lambda: rebuilding.swap(changes))
    settle(store)
