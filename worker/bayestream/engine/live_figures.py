"""What a batch's labels say about the model: live quality, reliability, bursts and the audit."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count, islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayestream.engine.draft import Draft
from bayestream.engine.history import is_in_streak
from bayestream.engine.snapshot import AUDIT_BLOB
from bayestream.model.answers import Ranking
from bayestream.model.labels import NO_LABEL, Label, members
from bayestream.model.origins import GROUPED, MACHINE
from bayestream.quality.audit import Audit
from bayestream.quality.live import Guess
from bayestream.quality.reliability import LEAST_COUNTED, Reliability, Tally
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.moments import millisecond_of
from bayestream.store.records import Example

_REHEARSALS_PER_GUARDED_LESSON = 2
_ENOUGH_AUDITED = 100

_Likely = Sequence[tuple[int, float]]  # the labels that count as guesses, with their probabilities


class _Judged(NamedTuple):
    example: Example
    likely: _Likely
    stands_for: int


def _likely(ranking: Ranking, labels: Sequence[int]) -> Iterable[_Likely]:
    """By text."""
    numbers, shares = np.array(labels or [NO_LABEL])[ranking.slots], ranking.probabilities
    if ranking.passing is None:
        return zip(zip(numbers[:, 0].tolist(), shares[:, 0].tolist(), strict=True))
    rows = zip(numbers.tolist(), shares.tolist(), strict=True)
    return ([each for each in zip(*row, strict=True) if each[1] >= LEAST_COUNTED] for row in rows)


def _record(reliability: Reliability, judged: Sequence[_Judged], are_sets: bool) -> list[Tally]:
    """One tally for each guess."""
    guesses = [(each, *guess) for each in judged for guess in each.likely]
    are_right = [guess in members(each.example.label) for each, guess, _ in guesses]
    stand_for, missed = [each.stands_for for each, _, _ in guesses], None
    if are_sets:
        missed = sum(each.stands_for * len(members(each.example.label)) for each in judged)
        missed -= sum(compress(stand_for, are_right))
    era, first = len(reliability.cuts), reliability.recorded + 1
    bins = reliability.record([share for _, _, share in guesses], are_right, missed, stand_for)
    return [
        Tally(era, number, place, guess, is_right)
        for number, (_, guess, _), place, is_right in zip(count(first), guesses, bins, are_right)
    ]


def record_lessons(
    change: Change, draft: Draft, ranking: Ranking, labels: Sequence[int], now: int
) -> None:
    """`ranking` is of each lesson from before it was learned; `labels` are by slot."""
    state, names, are_sets = change.state, change.state.names, change.settings.multi_label
    guesses: list[Guess] = []
    by_people, by_machines = list[_Judged](), list[_Judged]()
    guarded = 0
    for note, (best, given), likely in zip(
        draft.notes, ranking.guesses(labels), _likely(ranking, labels), strict=True
    ):
        if label := note.given:
            guarded += label.is_in_burst
            label.best = best
        else:
            guarded += note.origin is GROUPED
        if (answer := note.answer) and answer.given is not None:
            given = answer.given and names.current(answer.given)
            if not are_sets:  # A kept set has no probabilities, so those of today stand in.
                best = names.current(answer.best)
                likely = [(number, answer.confidence or 0) for number in members(best)]
        if (labelling := note.labelling) and given is not None:
            if note.origin.is_truth:
                guesses.append((labelling.label, given, answer is not None))
                labelling.score = (state.quality.recorded + len(guesses), given, answer is not None)
            is_sample = note.origin is MACHINE and note.stands_for
            if is_sample and given:
                labelling.agrees = given == labelling.label
            if best and (example := note.example) and (is_sample or note.origin.sets_threshold):
                if asked := example.trace.asked:
                    likely = [each for each in likely if names.first_number(each[0]) <= asked]
                judged = by_machines if is_sample else by_people
                judged.append(_Judged(example, likely, is_sample or 1))
    state.quality.record(guesses, now)
    tallies = iter(_record(state.reliability, by_people, are_sets))
    for each in by_people:
        each.example.tallies = tuple(islice(tallies, len(each.likely)))
    if by_machines:
        state.agreement = state.agreement or Reliability.of_a_sample()
        _record(state.agreement, by_machines, are_sets)
    if change.settings.kind_type.rehearses:
        state.rehearsals_owed += _REHEARSALS_PER_GUARDED_LESSON * guarded


def follow_relabels(change: Change, draft: Draft, before: Mapping[str, Example]) -> None:
    """A guess that a wrong label made look wrong was right after all, or the reverse."""
    if not before:
        return
    current, reliability = change.state.names.current, change.state.reliability
    in_burst = {note.given.id for note in draft.notes if note.given and note.given.is_in_burst}

    def mended(key: str, tally: Tally, label: Label) -> Tally:
        is_right = current(tally.guess) in members(current(label))
        # A bad macro must not silence the model.
        return reliability.mend(tally, is_right) if is_right or key not in in_burst else tally

    for key in before.keys() & draft.examples.keys():
        if (new := draft.examples[key]) and new.label != before[key].label:
            new.tallies = tuple(mended(key, tally, new.label) for tally in new.tallies)


def follow_streaks(change: Change, draft: Draft, before: Mapping[str, Example]) -> None:
    """Each streak's count stays that of the examples which undoing it would change."""
    streaks, names = change.state.streaks, change.state.names
    labels = [note.given for note in draft.notes if note.given]
    followed = streaks.worth_following(labels)
    for each in followed:
        each.millisecond = millisecond_of(each.moment)
    streaks.follow(followed)
    if not before and len(labels) == len(draft.examples):  # All are new, and so counted rightly.
        return
    touched = {
        key: new
        for key, new in draft.examples.items()
        if key in before or not (new and len(new.history) == 1)
    }
    counted = [each for each in followed if each.id in touched]
    for streak in streaks.found:
        streak.labels -= sum(streak.takes(each) and streak.holds(each.moment) for each in counted)
        for key, new in touched.items():
            streak.labels += is_in_streak(new, streak, names)
            streak.labels -= is_in_streak(before.get(key), streak, names)


def take_back(change: Change, draft: Draft) -> None:
    current = change.state.names.current
    change.state.quality.take_back(
        {
            each.score[0]: (current(each.label), current(each.score[1]), each.score[2])
            for each in draft.taken_back
            if each.score
        }
    )


def follow_audit(change: Change, audit: Audit, labelled: dict[str, Label | None]) -> None:
    """`labelled` has each id's label as it is now, or None for an id that is to leave no trace."""
    if labelled.keys().isdisjoint(audit.draws):
        return
    draws = {
        key: replace(draw, truth=labelled.get(key, draw.truth))
        for key, draw in audit.draws.items()
        if labelled.get(key, NO_LABEL) is not None
    }
    store_audit(change, replace(audit, draws=draws))


def store_audit(change: Change, audit: Audit) -> None:
    names = change.state.names
    change.blobs[AUDIT_BLOB] = codec.encode(audit) if audit.draws else b""
    is_enough = len(audit.labelled(names)) >= _ENOUGH_AUDITED
    change.state.audited = audit.reliability(names) if is_enough else None
