"""Tells the guard against bursts, and the warnings of them, what a batch did."""

from collections.abc import Mapping

from bayestream.engine import history
from bayestream.engine.draft import Draft
from bayestream.engine.requests import Action
from bayestream.model.origins import GROUPED
from bayestream.quality.senders import follow_senders
from bayestream.store.change import Change
from bayestream.store.order_keys import millisecond_of
from bayestream.store.records import Example

REHEARSALS_PER_GUARDED_LESSON = 2


def follow_examples(draft: Draft, change: Change, before: Mapping[str, Example]) -> None:
    state = change.state
    draft.guard.finish(state.lessons)
    if change.settings.kind_type.rehearses:
        state.rehearsals_owed += REHEARSALS_PER_GUARDED_LESSON * _guarded_lessons(draft)
    if Action.RELEASE not in draft.actions:  # Such an example stays in the counts.
        _follow_bursts(draft, before)


def _guarded_lessons(draft: Draft) -> int:
    """Those that did not correct the model, so that kept examples must."""
    return sum(
        note.given.is_in_burst if note.given else note.origin is GROUPED for note in draft.notes
    )


def _follow_bursts(draft: Draft, before: Mapping[str, Example]) -> None:
    """Each burst's count stays that of the examples which undoing it would change."""
    bursts, names = draft.state.figures.suspect_bursts, draft.names
    labels = [note.given for note in draft.notes if note.given and not note.given.is_history]
    followed = bursts.worth_following(labels)
    for each in followed:
        each.millisecond = millisecond_of(each.order_key)
    bursts.follow(followed)
    follow_senders(bursts, labels, draft.documents)
    if not before and len(labels) == len(draft.examples):  # All are new, and so counted rightly.
        return
    touched = {
        key: new
        for key, new in draft.examples.items()
        if key in before or not (new and len(new.history) == 1)
    }
    counted = [each for each in followed if each.id in touched]
    counted_by_sender = [each for each in labels if each.id in touched]
    for burst in bursts.found:
        own = counted_by_sender if burst.is_mapping else counted
        burst.labels -= sum(burst.takes(each) and burst.holds(each.order_key) for each in own)
        for key, new in touched.items():
            burst.labels += history.is_in_burst(new, burst, names)
            burst.labels -= history.is_in_burst(before.get(key), burst, names)
