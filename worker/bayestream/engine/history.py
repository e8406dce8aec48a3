"""An example's labels over time: adding one, and taking some back."""

from collections.abc import Collection

from msgspec.structs import replace

from bayestream.engine.requests import Selection
from bayestream.model.kinds.base import Trace
from bayestream.model.labels import NO_LABEL, Label, LabelNames, members
from bayestream.quality.suspect_bursts import SuspectBurst
from bayestream.store.order_keys import just_after
from bayestream.store.records import FORGOT, REPORT, STANDING, UNDONE, Example, LabelEvent, Rank
from bayestream.text.documents import Document

DEPTH = 10
_COUNTING = (STANDING, FORGOT)


def spelled_out(example: Example) -> list[LabelEvent]:
    """Its history, with the document that each label was given to, and the mark that it had."""
    document, history = example.document, []
    latest = next((each for each in reversed(example.history) if each.state == STANDING), None)
    for event in reversed(example.history):
        document = event.document or document
        mark = example.trace.mark if event is latest else event.mark
        history.append(replace(event, document=document, mark=mark))
    return history[::-1]


def _least_missed(history: list[LabelEvent]) -> int:
    """Neither the first nor the last, so that flipping a label cannot push out the good one."""
    return min(
        range(1, len(history) - 1),
        key=lambda n: (
            history[n].state == FORGOT,
            history[n].state == STANDING,
            history[n].by != history[n + 1].by,
            n,
        ),
    )


def compacted(history: list[LabelEvent], document: Document | None) -> list[LabelEvent]:
    """The reverse of `spelled_out`, for an example with this document; None keeps no documents."""
    history = list(history)
    while len(history) > DEPTH:
        del history[_least_missed(history)]
    following = document
    for place, event in reversed(list(enumerate(history))):
        if document is None or event.state != STANDING or event.document == following:
            history[place] = replace(event, document=None)
        else:
            following = event.document
    return history


def with_history(example: Example, history: list[LabelEvent]) -> Example:
    """For a history that is spelled out."""
    return replace(
        example, history=compacted(history, None if example.digest else example.document)
    )


def is_selected(event: LabelEvent, selection: Selection, names: LabelNames) -> bool:
    return (
        event.state == STANDING
        and selection.holds(event.order_key)
        and selection.by in (None, event.by)
        and selection.label in (None, *members(names.current(event.label)))
        and selection.seen in (None, event.seen)
        and selection.group in (None, event.group)
    )


def undone(example: Example, selection: Selection, names: LabelNames) -> list[LabelEvent]:
    """Its history, spelled out, with the selected events marked."""
    return [
        replace(each, state=UNDONE) if is_selected(each, selection, names) else each
        for each in spelled_out(example)
    ]


def was_corrected(history: list[LabelEvent]) -> bool:
    """Whether a person's label replaced another, and did not just agree with it."""
    standing = [each for each in history if each.state == STANDING]
    if standing and standing[-1].is_machine:
        return False
    return any(each.document or each.label != standing[-1].label for each in standing[:-1])


def in_force(history: list[LabelEvent], names: LabelNames) -> LabelEvent | None:
    standing = (each for each in reversed(history) if each.state == STANDING)
    return next((each for each in standing if names.current(each.label)), None)


def last_word(example: Example, names: LabelNames) -> LabelEvent | None:
    """The label that is in force or, if there is none, the forget."""
    if example.label:
        return in_force(example.history, names) if names.current(example.label) else None
    forgets = [each for each in example.history if each.state == FORGOT]
    if not example.history:  # A person's forget is stored with no entry.
        return LabelEvent(NO_LABEL, example.order_key, state=FORGOT)
    return forgets[-1] if forgets else None


def last_said(given: LabelEvent, example: Example) -> str:
    """The same label again from the same sender makes no entry, and only moves the order key."""
    is_of_another = any(
        e.order_key == example.order_key and e is not given for e in example.history
    )
    if given.rank is REPORT or is_of_another:
        return given.order_key
    return max(given.order_key, example.order_key)


def rank_of(example: Example, names: LabelNames) -> Rank | None:
    given = last_word(example, names)
    return given.rank if given else None


def forgotten_at(example: Example) -> str:
    """The order key of a person's forget, even if it has been learned again, or else empty."""
    if not example.history:
        return example.order_key
    forgets = (each for each in example.history if each.state == FORGOT and not each.is_machine)
    return max((each.order_key for each in forgets), default="")


def may_be_of(event: LabelEvent, document: Document, example: Example) -> bool:
    """Whether an event that is spelled out may have been given to this text."""
    if event.state != STANDING or event.has_later_text:
        return True
    return replace(example, document=event.document or example.document).has(document)


def is_by_machine(example: Example, names: LabelNames) -> bool:
    given = in_force(example.history, names)
    return bool(given and given.is_machine)


def fresh_trace(example: Example, names: LabelNames) -> Trace:
    """What it starts with when it is learned again."""
    is_guess = is_by_machine(example, names)
    return Trace(mark=example.trace.mark, asked=example.trace.asked, has_no_vote=is_guess)


def is_misranked(event: LabelEvent, machines: Collection[str]) -> bool:
    """A guess may have come with another model's examples, so only an empty list ends one."""
    if event.state != STANDING:
        return False
    return not machines if event.is_machine else event.by in machines


def true_label(example: Example, names: LabelNames) -> Label:
    """Its label, if a person gave that to this very message, and not to its whole group."""
    given = in_force(example.history, names)
    return NO_LABEL if given and (given.group or given.is_machine) else example.label


def place_of(event: LabelEvent, history: list[LabelEvent]) -> int:
    """After those that it would win against. A machine's labels come before all others."""
    standing = [place for place, each in enumerate(history) if each.state in _COUNTING]
    of_people = [place for place in standing if not history[place].is_machine]
    place = of_people[0] if event.is_machine and of_people else len(history)
    while place:
        before = history[place - 1]
        if before.state in _COUNTING and before.rank != event.rank:
            if before.rank < event.rank:
                break
        elif before.order_key < event.order_key:
            break
        place -= 1
    return place


def outlasts(example: Example, selection: Selection, names: LabelNames) -> LabelEvent | None:
    """The event that is in force once the selected ones are taken back."""
    return in_force(undone(example, selection, names), names)


def is_changed_by_undo(example: Example, now: LabelEvent | None, names: LabelNames) -> bool:
    """`now` is what outlasts the undo."""
    held = (names.current(example.label), example.document)
    return not now or (names.current(now.label), now.document) != held


def selection_of(burst: SuspectBurst, names: LabelNames) -> Selection:
    label = names.current(burst.label) if burst.label else None
    return Selection(burst.since, just_after(burst.until), burst.by, label)


def answer_before(event: LabelEvent) -> Label:
    """What the model had answered, as it was stored. NO_LABEL if that is not known."""
    return event.score[1] if event.score else NO_LABEL


def went_against(example: Example, names: LabelNames) -> bool:
    """Whether its label replaced another. A first label did unless it was the model's answer."""
    given = in_force(example.history, names)
    if not given or was_corrected(example.history):
        return bool(given)
    return names.current(answer_before(given)) != names.current(given.label)


def _is_right_by_merge(example: Example, names: LabelNames) -> bool:
    """Whether its label went against an answer that has since become the same label."""
    given = in_force(example.history, names) if names.merged else None
    if not given or (answer := answer_before(given)) == given.label:
        return False
    return names.current(answer) == names.current(given.label)


def is_in_burst(example: Example | None, burst: SuspectBurst, names: LabelNames) -> bool:
    """Whether undoing the burst would change it. One of relabels takes no example out."""
    if not (example and example.label and burst.holds(example.position)):
        return False
    if _is_right_by_merge(example, names):
        return False
    now = outlasts(example, selection_of(burst, names), names)
    return bool(now or not burst.is_of_relabels) and is_changed_by_undo(example, now, names)
