"""An example's labels over time: adding one, and taking some back."""

from msgspec.structs import replace

from bayestream.engine.requests import Selection
from bayestream.model.labels import NO_LABEL, Label, LabelNames, members
from bayestream.quality.streaks import Streak
from bayestream.store.moments import just_after
from bayestream.store.records import STANDING, UNDONE, Example, Labelling
from bayestream.text.documents import Document

DEPTH = 10


def spelled_out(example: Example) -> list[Labelling]:
    """Its history, with the document that each label was given to, and the mark that it had."""
    document, history = example.document, []
    latest = next((each for each in reversed(example.history) if each.state == STANDING), None)
    for labelling in reversed(example.history):
        document = labelling.document or document
        mark = example.trace.mark if labelling is latest else labelling.mark
        history.append(replace(labelling, document=document, mark=mark))
    return history[::-1]


def _least_missed(history: list[Labelling]) -> int:
    """Neither the first nor the last, so that flipping a label cannot push out the good one."""
    return min(
        range(1, len(history) - 1),
        key=lambda n: (history[n].state == STANDING, history[n].by != history[n + 1].by, n),
    )


def compacted(history: list[Labelling], document: Document | None) -> list[Labelling]:
    """The reverse of `spelled_out`, for an example with this document; None keeps no documents."""
    history = list(history)
    while len(history) > DEPTH:
        del history[_least_missed(history)]
    following = document
    for place, labelling in reversed(list(enumerate(history))):
        if document is None or labelling.state != STANDING or labelling.document == following:
            history[place] = replace(labelling, document=None)
        else:
            following = labelling.document
    return history


def is_selected(labelling: Labelling, selection: Selection, names: LabelNames) -> bool:
    return (
        labelling.state == STANDING
        and selection.holds(labelling.moment)
        and selection.by in (None, labelling.by)
        and selection.label in (None, *members(names.current(labelling.label)))
        and selection.seen in (None, labelling.seen)
        and selection.group in (None, labelling.group)
    )


def undone(example: Example, selection: Selection, names: LabelNames) -> list[Labelling]:
    """Its history, spelled out, with the selected labellings marked."""
    return [
        replace(each, state=UNDONE) if is_selected(each, selection, names) else each
        for each in spelled_out(example)
    ]


def was_corrected(history: list[Labelling]) -> bool:
    """Whether a person's label replaced another, and did not just agree with it."""
    standing = [each for each in history if each.state == STANDING]
    if standing and standing[-1].is_machine:
        return False
    return any(each.document or each.label != standing[-1].label for each in standing[:-1])


def in_force(history: list[Labelling], names: LabelNames) -> Labelling | None:
    standing = (each for each in reversed(history) if each.state == STANDING)
    return next((each for each in standing if names.current(each.label)), None)


def is_by_machine(example: Example, names: LabelNames) -> bool:
    given = in_force(example.history, names)
    return bool(given and given.is_machine)


def true_label(example: Example, names: LabelNames) -> Label:
    """Its label, if a person gave that to this very message, and not to its whole group."""
    given = in_force(example.history, names)
    return NO_LABEL if given and (given.group or given.is_machine) else example.label


def place_of(labelling: Labelling, history: list[Labelling]) -> int:
    """In order of time, but with a machine's label before every one of a person that stands."""
    place = sum(each.moment < labelling.moment for each in history)
    others = [
        n
        for n, each in enumerate(history)
        if each.state == STANDING and each.is_machine != labelling.is_machine
    ]
    if not others:
        return place
    return min(place, others[0]) if labelling.is_machine else max(place, others[-1] + 1)


def outlasts(example: Example, selection: Selection, names: LabelNames) -> Labelling | None:
    """The labelling that is in force once the selected ones are taken back."""
    return in_force(undone(example, selection, names), names)


def is_changed_by_undo(example: Example, now: Labelling | None, names: LabelNames) -> bool:
    """`now` is what outlasts the undo."""
    held = (names.current(example.label), example.document)
    return not now or (names.current(now.label), now.document) != held


def selection_of(streak: Streak, names: LabelNames) -> Selection:
    label = names.current(streak.label) if streak.label else None
    return Selection(streak.since, just_after(streak.until), streak.by, label)


def is_in_streak(example: Example | None, streak: Streak, names: LabelNames) -> bool:
    """Whether undoing the streak would change it. A streak of relabels takes no example out."""
    if not (example and example.label and streak.holds(example.position)):
        return False
    now = outlasts(example, selection_of(streak, names), names)
    return bool(now or streak.label) and is_changed_by_undo(example, now, names)
