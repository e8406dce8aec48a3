"""For `suspects`: which examples tell of a lasting change, and which may be a macro's."""

from collections.abc import Container, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from bayestream.engine import history
from bayestream.engine.featurisers import featuriser_of
from bayestream.model.labels import NO_LABEL, Label, LabelNames
from bayestream.store.head import Head
from bayestream.store.records import STANDING, Example, plain_text
from bayestream.text.documents import Labelled

if TYPE_CHECKING:
    from bayestream.likeness.outdated import Outdated

_SHORTEST_RUN = 10
_LEAST_HELD_BACK = 1 / 3  # of a run


def _overruled(example: Example, names: LabelNames) -> Label:
    """The earlier label or the answer that a person's label went against, if any."""
    given = history.in_force(example.history, names)
    if not given or given.is_machine:
        return NO_LABEL
    earlier = [each.label for each in example.history if each.state == STANDING][:-1]
    if not earlier and given.is_from_file:  # The order of a file's rows may mean nothing.
        return NO_LABEL
    before = names.current(earlier[-1] if earlier else history.answer_before(given))
    return NO_LABEL if before == names.current(example.label) else before


def in_bursts(head: Head, examples: Sequence[Example]) -> set[int]:
    """The places of those in a burst that nobody has called right."""
    names, bursts = head.state.names, head.state.figures.suspect_bursts.to_warn_of()
    return {
        place
        for place, example in enumerate(examples)
        if any(history.is_in_burst(example, burst, names) for burst in bursts)
    }


def _in_guarded_runs(examples: Sequence[Example], overruled: Sequence[Label]) -> set[int]:
    """A macro may be too short for a warning. The guard still kept it from adding misses."""
    found: set[int] = set()
    for _, places in groupby(range(len(examples)), lambda place: examples[place].label):
        run = list(places)
        held_back = sum(bool(overruled[n]) and not examples[n].trace.misses for n in run)
        if len(run) >= _SHORTEST_RUN and held_back >= _LEAST_HELD_BACK * len(run):
            found.update(run)
    return found


def outdated_among(
    head: Head, examples: Sequence[Example], rows: Sequence[Labelled], doubted: Container[int]
) -> "dict[int, Outdated]":
    """By place. They come newest first, and those that are `doubted` show no change."""
    from bayestream.likeness.outdated import find_outdated  # scipy takes a while to load.
    from bayestream.likeness.space import Space

    if head.settings.multi_label:
        return {}
    names = head.state.names
    overruled = [_overruled(each, names) for each in examples]
    guarded, heard = _in_guarded_runs(examples, overruled), set[str]()
    for place in np.flatnonzero(overruled).tolist():
        wording = plain_text(rows[place].document.shown).casefold()  # A text's copies count once.
        if place in doubted or place in guarded or wording in heard:
            overruled[place] = NO_LABEL
        heard.add(wording)
    if len(examples) < 2 or not any(overruled):
        return {}
    vectors = {row.document: row.vector for row in rows if row.vector}
    space = Space([row.document for row in rows], featuriser_of(head).encoding, vectors)
    labels = np.array([names.current(each.label) for each in examples])
    return find_outdated(space.points, labels, np.array(overruled))
