"""What a batch's labels say about the model: live quality, reliability, bursts and the audit."""

from collections.abc import Mapping, Sequence
from itertools import count

from msgspec.structs import replace

from bayestream.engine.draft import Draft
from bayestream.engine.history import is_in_streak
from bayestream.engine.snapshot import AUDIT_BLOB
from bayestream.model.answers import Ranking
from bayestream.model.kinds import KIND_NAMED
from bayestream.model.labels import NO_LABEL
from bayestream.model.origins import GROUPED
from bayestream.quality.audit import Audit
from bayestream.quality.live import Guess
from bayestream.quality.reliability import Tally
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.moments import millisecond_of
from bayestream.store.records import Example

_REHEARSALS_PER_GUARDED_LESSON = 2
_ENOUGH_AUDITED = 100


def record_lessons(
    change: Change, draft: Draft, ranking: Ranking, labels: Sequence[int], now: int
) -> None:
    """`ranking` has each lesson's best slot from before it was learned; `labels` are by slot."""
    state, names = change.state, change.state.names
    guesses: list[Guess] = []
    confidences, are_right, guarded = [], [], 0
    tallied: list[tuple[Example | None, int]] = []
    best_of = (ranking.slots[:, 0], ranking.probabilities[:, 0])
    columns = (*best_of, ranking.choices, ranking.has_known_word, ranking.is_answered)
    for note, slot, confidence, choices, is_known, is_answered in zip(
        draft.notes, *(column.tolist() for column in columns), strict=True
    ):
        best = labels[slot] if choices and is_known else NO_LABEL
        given = (best if is_answered else NO_LABEL) if choices else None
        if label := note.given:
            guarded += label.is_in_burst
            label.is_disputed = best not in (NO_LABEL, label.label)
        else:
            guarded += note.origin is GROUPED
        if (answer := note.answer) and answer.given is not None:
            best, confidence = names.current(answer.best), answer.confidence
            given = answer.given and names.current(answer.given)
        if (labelling := note.labelling) and given is not None:
            if note.origin.is_truth:
                guesses.append((labelling.label, given, answer is not None))
                labelling.score = (state.quality.recorded + len(guesses), given, answer is not None)
            if best and note.origin.sets_threshold:
                confidences.append(confidence)
                are_right.append(best == labelling.label)
                tallied.append((note.example, best))
    state.quality.record(guesses, now)
    era, first = len(state.reliability.cuts), state.reliability.recorded + 1
    bins = state.reliability.record(confidences, are_right)
    for number, (example, best), place, is_right in zip(count(first), tallied, bins, are_right):
        if example:
            example.tally = Tally(era, number, place, best, is_right)
    if KIND_NAMED[change.settings.kind].rehearses:
        state.rehearsals_owed += _REHEARSALS_PER_GUARDED_LESSON * guarded


def follow_relabels(change: Change, draft: Draft, before: Mapping[str, Example]) -> None:
    """A guess that a wrong label made look wrong was right after all, or the reverse."""
    if not before:
        return
    current, reliability = change.state.names.current, change.state.reliability
    in_burst = {note.given.id for note in draft.notes if note.given and note.given.is_in_burst}
    for key in before.keys() & draft.examples.keys():
        new = draft.examples[key]
        if new and new.tally and new.label != before[key].label:
            is_right = current(new.tally.guess) == current(new.label)
            if is_right or key not in in_burst:  # A bad macro must not silence the model.
                new.tally = reliability.mend(new.tally, is_right)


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


def follow_audit(change: Change, audit: Audit, labelled: dict[str, int | None]) -> None:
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
