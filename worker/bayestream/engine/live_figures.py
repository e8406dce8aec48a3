"""Tells the live figures what a batch did to the examples."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from bayestream.engine import history, machines
from bayestream.engine.draft import Draft
from bayestream.engine.snapshot import AUDIT_BLOB, Snapshot
from bayestream.model.answers import Ranking
from bayestream.model.labels import NO_LABEL, members
from bayestream.model.origins import MACHINE
from bayestream.quality.audit import Audit
from bayestream.quality.figures import Judged, Likely
from bayestream.quality.reliability import LEAST_COUNTED
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.order_keys import millisecond_of
from bayestream.store.records import Example


def record_lessons(
    snapshot: Snapshot, draft: Draft, ranking: Ranking, labels: Sequence[int]
) -> None:
    """`ranking` is of each lesson from before it was learned; `labels` are by slot."""
    names, are_sets = draft.names, snapshot.head.settings.multi_label
    judged: list[Judged] = []
    notes = []
    for note, (best, answer), likely in zip(
        draft.notes, ranking.guesses(labels), _likely(ranking, labels), strict=True
    ):
        if note.given:
            note.given.best = best
        if (kept := note.answer) and kept.given is not None:
            answer = names.current(kept.given) if kept.given else NO_LABEL
            if not are_sets:  # A kept set has no probabilities, so those of today stand in.
                best = names.current(kept.best)
                likely = [(number, kept.confidence or 0) for number in members(best)]
        if not (note.event and note.example) or answer is None:
            continue
        if asked := note.example.trace.asked:
            likely = [(number, p) for number, p in likely if names.first_number(number) <= asked]
        notes.append((note.event, note.example))
        judged.append(
            Judged(
                label=note.event.label,
                answer=answer,
                is_chosen=kept is not None,
                is_seeded=note.event.is_from_file,
                late=note.event.late,
                likely=likely if best else None,
                origin=note.origin,
                weight=note.weight,
            )
        )
    draft.state.figures.record(judged, are_sets, millisecond_of(max(snapshot.order_keys)))
    if snapshot.head.settings.kind_type.rehearses and not are_sets:
        draft.state.figures.notice_corrections_with_texts(judged)
    for (event, example), each in zip(notes, judged, strict=True):
        event.score = each.score
        if each.counted_guesses is not None:
            example.counted_guesses = each.counted_guesses
        if each.origin is MACHINE and each.weight and each.answer:
            event.agrees = each.answer == each.label


def _likely(ranking: Ranking, labels: Sequence[int]) -> Iterable[Likely]:
    """By text."""
    numbers, shares = np.array(labels or [NO_LABEL])[ranking.slots], ranking.probabilities
    if ranking.passing is None:
        best = zip(numbers[:, 0].tolist(), shares[:, 0].tolist(), strict=True)
        return zip(best)  # Each is a sequence of one guess.
    return (
        [(number, p) for number, p in zip(own, own_shares, strict=True) if p >= LEAST_COUNTED]
        for own, own_shares in zip(numbers.tolist(), shares.tolist(), strict=True)
    )


def follow_examples(snapshot: Snapshot, draft: Draft, change: Change) -> None:
    """Once the batch's lessons are recorded, and the totals are as it leaves them."""
    state, before = change.state, snapshot.records.examples
    if change.settings.kind_type.rehearses:
        late = [each.event.late for each in draft.notes if each.event and each.event.late]
        state.sharpening_owed += sum(each.is_biased for each in late if each.number)
    if draft.taken_back:
        _take_back(draft)
    if before:
        _follow_relabels(draft, before)
    if state.figures.machines or state.machine_lessons or change.settings.machines:
        _follow_machines(draft, before)
    if snapshot.audit:
        _follow_audit(draft, change, snapshot.audit)
    state.figures.keep_only(state.totals.labels)


def _take_back(draft: Draft) -> None:
    current, outcomes = draft.names.current, {}
    for each in draft.taken_back:
        if each.score:
            number, answer, _ = each.score
            outcomes[number] = (current(each.label), current(answer))
    late = [each.late for each in draft.taken_back if each.late]
    draft.state.figures.take_back(outcomes, late)


def _follow_relabels(draft: Draft, before: Mapping[str, Example]) -> None:
    current, figures = draft.names.current, draft.state.figures
    in_burst = {note.given.id for note in draft.notes if note.given and note.given.is_in_burst}
    for key in before.keys() & draft.examples.keys():
        if (new := draft.examples[key]) and new.label != before[key].label:
            true = members(current(new.label))
            new.counted_guesses = tuple(
                figures.relabel(each, current(each.guess) in true, key in in_burst)
                for each in new.counted_guesses
            )


def _follow_machines(draft: Draft, before: Mapping[str, Example]) -> None:
    for key, new in draft.examples.items():
        draft.state.figures.count_machines(
            added=machines.counts_of(new, draft.names),
            removed=machines.counts_of(before.get(key), draft.names),
        )


def _follow_audit(draft: Draft, change: Change, audit: Audit) -> None:
    """A draw notes its label, which may outlast the example, and goes if that is erased."""
    touched = draft.examples.keys() & audit.draws.keys()
    if not (touched and draft.changes_labels):
        return
    draws = dict(audit.draws)
    for key in touched:
        if example := draft.examples[key]:
            draws[key] = replace(draws[key], truth=history.true_label(example, draft.names))
        else:
            del draws[key]
    store_audit(change, replace(audit, draws=draws))


def store_audit(change: Change, audit: Audit) -> None:
    change.blobs[AUDIT_BLOB] = codec.encode(audit) if audit.draws else b""
    change.state.figures.follow_audit(audit, change.state.names)
