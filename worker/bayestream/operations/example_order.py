"""What the stored order of a model's examples says of time, and which examples would mislead."""

from collections.abc import Hashable, Iterable
from enum import IntEnum

import numpy as np

from bayestream.arrays import Bools, Ints
from bayestream.engine import history
from bayestream.model.labels import LabelNames
from bayestream.operations.label_order import clustering, in_runs, is_sorted_by_label, numbered
from bayestream.store.records import Example

_LATE_LABELS_JUDGED, _FEWEST_LATE_LABELS = 200, 10
_NEARLY_ALL = 0.9
_MOST_UNFAIR = 0.2  # of the latest examples


class Arrival(IntEnum):
    """How an example came by its label."""

    SEEDED = 0
    WITH_TEXT = 1
    AGREEING = 2  # after the model's answer
    CORRECTING = 3
    PICKED = 4  # in a review, or in place of another label; either way long after its message
    BIASED = 5  # after the model's answer, at a time when mostly mistakes got a label


def arrival_of(example: Example, names: LabelNames) -> Arrival:
    given = history.in_force(example.history, names)
    if given is None:
        return Arrival.SEEDED
    if given.seen or given.group or history.was_corrected(example.history):
        return Arrival.PICKED
    if given.is_biased:
        return Arrival.BIASED
    if given.score:
        _, answer, is_late = given.score
        if is_late:
            agrees = names.current(answer) == names.current(given.label)
            return Arrival.AGREEING if agrees else Arrival.CORRECTING
    return Arrival.SEEDED if given.is_from_file else Arrival.WITH_TEXT


class ExampleOrder:
    """Of labelled examples, oldest first."""

    def __init__(self, labels: Iterable[Hashable], arrivals: Iterable[int]) -> None:
        self._labels = numbered(labels)
        self._arrivals = arrived = np.fromiter(arrivals, np.int8)
        is_correcting = arrived == Arrival.CORRECTING
        late = is_correcting[is_correcting | (arrived == Arrival.AGREEING)][-_LATE_LABELS_JUDGED:]
        has_only_mistakes = len(late) >= _FEWEST_LATE_LABELS and late.mean() >= _NEARLY_ALL
        # These are examples because the model got them wrong.
        self.are_corrections: Bools = (is_correcting & has_only_mistakes) | (
            arrived == Arrival.BIASED
        )
        self._are_picked = self.are_corrections | (arrived == Arrival.PICKED)

    def ends_with_traffic(self, count: int) -> bool:
        """Whether the last examples are the latest messages, and a fair sample of them."""
        are_live = self._arrivals != Arrival.SEEDED
        are_unfair = self._are_picked | (are_live & in_runs(self._labels))
        if are_unfair[-count:].mean() > _MOST_UNFAIR or is_sorted_by_label(self._labels):
            return False
        # Nothing records whether a file had times, but a shuffled one's labels do not cluster.
        return bool(are_live[-count:].mean() > 0.5) or clustering(self._labels) > 0

    def to_learn_again(self, count: int | None = None) -> Ints | None:
        """The places of the first `count`, in a good order to learn. None if any mix is as good.

        No guard watches a rebuild, so bursts and picked examples are spread among the rest.
        Corrections come last, as they came: each mends what the examples before it taught.
        """
        labels, are_picked = self._labels[:count], self._are_picked[:count]
        are_corrections = self.are_corrections[:count]
        is_in_order = clustering(labels[~are_picked]) and not is_sorted_by_label(labels)
        if not (is_in_order or are_corrections.any()):
            return None
        places = np.arange(len(labels))
        anywhere = np.random.RandomState(0).uniform(0, len(labels), len(labels))
        order = (
            np.where(are_picked | in_runs(labels), anywhere, places) if is_in_order else anywhere
        )
        return np.where(are_corrections, len(labels) + places, order).argsort()
