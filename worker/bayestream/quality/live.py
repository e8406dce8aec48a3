"""Live quality: how the model's guesses compared with the labels that followed."""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import msgspec

from bayestream.model.labels import NO_LABEL, Label, LabelNames, members

# A group has one character for each outcome: right, wrong or declined. A label that came after the
# answer may have been chosen for it, and a file's row is no part of the traffic.
UNCHOSEN, CHOSEN, SEEDED = "10-", "rwd", "RWD"
_UNDONE = "."
LEFT_OUT = _UNDONE * 3
_EVERY_GROUP = (UNCHOSEN, CHOSEN, SEEDED)
_RIGHT, _WRONG, _DECLINED = range(3)
RECENT, EARLIER = 500, 5000
TREND_STEP = 100
_MOST_CONFUSIONS = 100

Guess = tuple[Label, Label]  # the label, and the answer (NO_LABEL if declined)
Score = tuple[int, Label, bool]  # the number of an outcome, the answer, and whether it was chosen


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def interval(right: float, total: float) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    z = 1.96
    middle = (right + z * z / 2) / (total + z * z)
    spread = z * math.sqrt(right * (total - right) / max(total, 1) + z * z / 4) / (total + z * z)
    return max(middle - spread, 0), min(middle + spread, 1)


class OutcomeCounts(NamedTuple):
    right: int
    answered: int
    scored: int

    @property
    def accuracy(self) -> float | None:
        return ratio(self.right, self.answered)


def count_outcomes(outcomes: str, groups: Sequence[str] = _EVERY_GROUP) -> OutcomeCounts:
    right, wrong, declined = (sum(outcomes.count(group[n]) for group in groups) for n in range(3))
    return OutcomeCounts(right, answered=right + wrong, scored=right + wrong + declined)


def only(outcomes: str, groups: Sequence[str]) -> str:
    others = {*"".join(_EVERY_GROUP), _UNDONE} - {*"".join(groups)}
    return outcomes.translate(dict.fromkeys(map(ord, others)))


def answers_in(outcomes: str, groups: Sequence[str]) -> bytes:
    """Of those that were not declined: 1 for each that was right, and 0 for each that was not."""
    answered = [group[:_DECLINED] for group in groups]
    truths = bytes.maketrans("".join(answered).encode(), b"\1\0" * len(groups))
    return only(outcomes, answered).encode().translate(truths)


def _outcome(guess: Guess, characters: str) -> str:
    label, answer = guess
    if answer == label:
        return characters[_RIGHT]
    return characters[_WRONG if answer else _DECLINED]


class Quality(msgspec.Struct):
    recorded: int = 0  # numbers the outcomes, so it does not fall with an undo
    scored: int = 0
    right: int = 0
    declined: int = 0
    latest: str = ""  # oldest first
    times: list[int] = []  # of the last outcome in each of the latest steps of the trend
    by_label: dict[int, list[int]] = {}  # true, guessed, both
    confusions: list[tuple[int, int, int]] = []  # true, guessed, how often
    since: int = 0  # how many had been recorded when the thresholds or the labels last changed
    group_times: dict[str, int] = {}  # of each group's last outcome

    def record(self, guesses: Sequence[Guess], groups: Sequence[str], now: int) -> None:
        if not guesses:
            return
        outcomes = map(_outcome, guesses, groups)
        self.group_times |= dict.fromkeys(groups, now)
        first = self.recorded // TREND_STEP
        last = (self.recorded + len(guesses) - 1) // TREND_STEP
        finished = self.times[:-1] if self.recorded % TREND_STEP else self.times
        self.times = (finished + [now] * (last - first + 1))[-(RECENT + EARLIER) // TREND_STEP :]
        self.recorded += len(guesses)
        self.latest = (self.latest + "".join(outcomes))[-RECENT - EARLIER :]
        self._count(Counter(guesses), 1)

    def take_back(self, guesses: Mapping[int, Guess]) -> None:
        """Each is under its number, which counts from 1."""
        latest = list(self.latest)
        for number in guesses:
            if self.recorded - number < len(latest):
                latest[number - self.recorded - 1] = _UNDONE
        self.latest = "".join(latest)
        self._count(Counter(guesses.values()), -1)

    def _count(self, guesses: Counter[Guess], sign: int) -> None:
        confused: list[tuple[int, int, int]] = []
        for (label, guess), times in guesses.items():
            times *= sign
            self.scored += times
            if guess == NO_LABEL:
                self.declined += times
            if guess == label:
                self.right += times
            if guess:
                true, guessed = {*members(label)}, {*members(guess)}
                for column, numbers in enumerate((true, guessed, true & guessed)):
                    for number in numbers:
                        row = self.by_label.setdefault(number, [0, 0, 0])
                        row[column] = max(row[column] + times, 0)
                confused += product(true - guessed, guessed - true, [times])
        if confused:
            self._add_confusions(confused)

    def _add_confusions(self, confused: Sequence[tuple[int, int, int]]) -> None:
        sums = {(true, guess): times for true, guess, times in self.confusions}
        for true, guess, times in confused:
            sums[true, guess] = sums.get((true, guess), 0) + times
        left = [(true, guess, times) for (true, guess), times in sums.items() if times > 0]
        self.confusions = sorted(left, key=itemgetter(2), reverse=True)[:_MOST_CONFUSIONS]

    def keep_only(self, labels: Container[int]) -> None:
        self.by_label = {label: row for label, row in self.by_label.items() if label in labels}

    def follow_merge(self, names: LabelNames) -> None:
        """A confusion between two labels that are now one no longer counts against either."""
        by_label: dict[int, list[int]] = {}
        for label, row in self.by_label.items():
            before = by_label.get(names.current(label), [0, 0, 0])
            by_label[names.current(label)] = [a + b for a, b in zip(before, row, strict=True)]
        confusions: Counter[tuple[int, int]] = Counter()
        for true, guess, times in self.confusions:
            true, guess = names.current(true), names.current(guess)
            if true != guess:
                confusions[true, guess] += times
            elif true in by_label:
                by_label[true][2] += times
        self.by_label = by_label
        self.confusions = [(*pair, times) for pair, times in confusions.most_common()]

    @property
    def recent_accuracy(self) -> float | None:
        return count_outcomes(self.latest[-RECENT:]).accuracy

    @property
    def chosen_share(self) -> float:
        """Of the recent labels."""
        recent = self.latest[-RECENT:]
        return ratio(count_outcomes(recent, [CHOSEN]).scored, count_outcomes(recent).scored) or 0.0

    @property
    def current(self) -> str:
        """The latest outcomes that came under today's thresholds and labels."""
        return self.latest[max(len(self.latest) - (self.recorded - self.since), 0) :]

    def last_judged(self, groups: Sequence[str]) -> int | None:
        """In milliseconds. Earlier releases kept only the time of all groups together."""
        known = [self.group_times[group] for group in groups if group in self.group_times]
        return max(known or self.times[-1:], default=None)
