"""A guard against labels that come too thick to be chance: a bulk close, a macro, a sorted file.

Correcting the model on those would teach "everything is this label". They are counted, and kept
examples of all labels are rehearsed in their place. Late labels are let through if they are spread
out among the messages, which spread.py decides.
What people are warned of is in suspect_bursts.py.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from functools import cache
from itertools import islice
from operator import itemgetter

import msgspec
import numpy as np

from bayestream.model.labels import NO_LABEL, Label, members
from bayestream.quality.spread import UNLIKELY, Spread, share_after_a_change

WINDOW = 64
_SHORTEST_RUN = 3
_LATEST = 12  # labels, among which a burst shows sooner than in the window
_HABIT = 2000  # lessons over which a lasting change in the mix becomes the normal one
_MANY_RELABELS = 32  # of a window
_TRUSTED_FOR = 500  # lessons after the last that came thick


@cache
def _unlikely_shares() -> list[float]:
    """By count in a window: the share of a label below which so many are not chance."""
    counts = np.arange(WINDOW + 1)
    shares = np.geomspace(1e-6, 0.999, 400)[:, None]
    ways = np.array([math.comb(WINDOW, count) for count in range(WINDOW + 1)], np.float64)
    chances = ways * shares**counts * (1 - shares) ** (WINDOW - counts)
    tails = chances[:, ::-1].cumsum(axis=1)[:, ::-1]
    limits = np.where(tails < UNLIKELY, shares, 0).max(axis=0)
    limits[:_SHORTEST_RUN] = 0
    return list(limits.tolist())


LabelShare = tuple[int, int, float]  # a label, the examples that it had, and their share of all


class GivenLabel(msgspec.Struct, gc=False):
    """A label that a user gave."""

    id: str
    lesson: int
    label: Label
    shares: Sequence[LabelShare]  # of each of its members
    order_key: str
    by: str
    is_relabel: bool
    mends: bool = False
    is_in_burst: bool = False
    is_trusted: bool = False  # in a burst like one that a person has called right
    is_spread: bool = False  # thick among the labels, but not among the messages
    best: Label = NO_LABEL  # what the model would have given
    millisecond: int = 0
    is_history: bool = False  # Tickets that were once filed in bulk are nothing to undo.
    answer_number: int = 0  # of the answer that its message got; 0 if there was none
    last_answer: int = 0  # with that: the number of the latest, which is the clock of the traffic
    # Once it has been scored.
    answer: Label = NO_LABEL  # what its message was given; NO_LABEL also if that was declined

    @property
    def is_late(self) -> bool:
        """Whether it is the first word on an answer, and so has a place in the traffic."""
        return bool(self.answer_number) and not self.is_relabel

    def is_disputed(self, member: int = NO_LABEL) -> bool:
        """As a whole, or in that one of its members."""
        if self.best in (NO_LABEL, self.label):
            return False
        return member not in members(self.best)


class GuardedBurst(msgspec.Struct):
    label: int
    share: float  # of the label before it
    first_lesson: int
    last_lesson: int
    labels: int = 0


class Trusted(msgspec.Struct):
    """Labels like those of a burst that a person has called right."""

    label: int  # NO_LABEL for relabels to any label
    by: str | None  # None for anyone
    last_lesson: int

    def covers(self, given: GivenLabel, label: int) -> bool:
        return (
            (label == self.label if self.label else given.is_relabel)
            and self.by in (None, given.by)
            and given.lesson - self.last_lesson <= _TRUSTED_FOR
        )


class GuardState(msgspec.Struct):
    """The stored part."""

    recent: list[tuple[Label, bool, str]] = []  # label, whether it replaced one, order key
    run_label: Label = NO_LABEL
    run_length: int = 0
    run_share: float = 1.0
    bursts: list[GuardedBurst] = []
    late: Spread = msgspec.field(default_factory=Spread)
    trusted: list[Trusted] = []

    def trust(self, label: int, by: str | None, lesson: int) -> None:
        self.distrust(label, by)
        self.trusted.append(Trusted(label, by, lesson))

    def distrust(self, label: int, by: str | None) -> None:
        self.trusted = [each for each in self.trusted if (each.label, each.by) != (label, by)]

    def trusts(self, label: int, by: str | None) -> bool:
        return any((each.label, each.by) == (label, by) for each in self.trusted)


class BurstGuard:
    """Follows one batch's lessons; `finish` puts what it saw into the state."""

    def __init__(self, state: GuardState, lesson: int) -> None:
        self._state = state
        self._recent = deque(state.recent)
        self._counts: defaultdict[int, int] = defaultdict(int)  # A Counter is slower.
        for label, times in Counter(map(itemgetter(0), state.recent)).items():
            for each in members(label):
                self._counts[each] += times
        self._relabels = sum(map(itemgetter(1), state.recent))
        self._open = {b.label: b for b in state.bursts if lesson - b.last_lesson <= WINDOW}
        self._limits = _unlikely_shares()

    def see(self, given: GivenLabel) -> bool:
        """Whether this lesson is part of a burst, of any of its labels."""
        state, recent, counts = self._state, self._recent, self._counts
        lesson, is_relabel = given.lesson, given.is_relabel
        if len(recent) == WINDOW:
            old, was_relabel, _ = recent.popleft()
            for label in old[1:] if isinstance(old, tuple) else (old,):
                counts[label] -= 1
            self._relabels -= was_relabel
        recent.append((given.label, is_relabel, given.order_key))
        self._relabels += is_relabel
        if starts_run := given.label != state.run_label:
            state.run_label, state.run_length, state.run_share = given.label, 1, 1.0
            is_run = False
        else:
            state.run_length = length = state.run_length + 1
            is_run = length >= _SHORTEST_RUN and state.run_share ** (length - 1) < UNLIKELY
        if is_late := given.is_late:
            shares = {label: share for label, _, share in given.shares}
            state.late.see(given.label, shares, given.by, given.answer_number, given.last_answer)
        is_burst = is_run and not given.shares  # An empty set has no member to judge.
        for label, _, share in given.shares:
            if starts_run and share < state.run_share:
                state.run_share = share
            counts[label] = count = counts[label] + 1
            usual = share
            if (burst := self._open.get(label)) and lesson - burst.last_lesson <= WINDOW:
                age = lesson - burst.first_lesson + 1
                habit = -math.expm1(-age / _HABIT)
                usual = burst.share + (burst.labels / age - burst.share) * habit
            if not (is_run or usual < self._limits[count]) or self._is_trusted(given, label):
                continue
            if is_late and state.late.is_spread(label, min(usual, share), given.by):
                given.is_spread = True
            elif is_late or is_relabel or is_run or self._is_dense(label, usual):
                self._join(label, lesson, share)
                is_burst = True
        if is_relabel and not is_burst and self._relabels >= _MANY_RELABELS:
            labels = members(given.label) or (NO_LABEL,)
            return not any(self._is_trusted(given, label) for label in labels)
        return is_burst

    def _is_dense(self, label: int, usual: float) -> bool:
        """Labels that bring their texts are the traffic, and real traffic comes in waves."""
        if self._counts[label] >= WINDOW * share_after_a_change(usual):
            return True
        latest = islice(reversed(self._recent), _LATEST)
        count = sum(label in members(each) for each, _, _ in latest)
        return count >= _LATEST * share_after_a_change(share_after_a_change(usual))

    def _is_trusted(self, given: GivenLabel, label: int) -> bool:
        for each in self._state.trusted:
            if each.covers(given, label):
                each.last_lesson, given.is_trusted = given.lesson, True
                return True
        return False

    def _join(self, label: int, lesson: int, share: float) -> None:
        burst = self._open.get(label)
        if burst is None or lesson - burst.last_lesson > WINDOW:
            burst = self._open[label] = GuardedBurst(
                label=label,
                share=share,
                first_lesson=lesson,
                last_lesson=lesson,
                labels=self._counts[label] - 1,
            )
        burst.labels += 1
        burst.last_lesson = lesson

    def finish(self, lesson: int) -> None:
        state = self._state
        state.recent = list(self._recent)
        state.trusted = [e for e in state.trusted if lesson - e.last_lesson <= _TRUSTED_FOR]
        state.bursts = [each for each in self._open.values() if lesson - each.last_lesson <= WINDOW]
