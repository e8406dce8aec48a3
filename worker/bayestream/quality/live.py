"""Live quality: how the model's guesses compared with the labels that followed."""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import msgspec

from bayestream.model.labels import NO_LABEL, Label, LabelNames, members

# One character for each outcome: right, wrong or declined. A label that came after the answer was
# given may have been chosen for it, so those are told apart.
UNCHOSEN, CHOSEN = "10-", "rwd"
_RIGHT, _WRONG, _DECLINED = range(3)
_UNDONE = "."
RECENT = 500
_EARLIER = 5000
_LEAST_EARLIER = 200
_CLEAR_DROP = 0.05
_CLEAR_Z = 4.5  # High, because the test is repeated after every label.
TREND_STEP = 100
_MOST_CONFUSIONS = 100

# The label, the answer (NO_LABEL if declined), and whether it was chosen.
Guess = tuple[Label, Label, bool]
Score = tuple[int, Label, bool]  # the number of its outcome in place of the label


class Fall(NamedTuple):
    """In accuracy."""

    before: float
    now: float
    labels: int  # that `now` rests on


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


def count_outcomes(outcomes: str, groups: Sequence[str] = (UNCHOSEN, CHOSEN)) -> OutcomeCounts:
    right, wrong, declined = (sum(outcomes.count(group[n]) for group in groups) for n in range(3))
    return OutcomeCounts(right, answered=right + wrong, scored=right + wrong + declined)


def _outcome(guess: Guess) -> str:
    label, answer, is_chosen = guess
    characters = CHOSEN if is_chosen else UNCHOSEN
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

    def record(self, guesses: Sequence[Guess], now: int) -> None:
        if not guesses:
            return
        outcomes = map(_outcome, guesses)
        first = self.recorded // TREND_STEP
        last = (self.recorded + len(guesses) - 1) // TREND_STEP
        finished = self.times[:-1] if self.recorded % TREND_STEP else self.times
        self.times = (finished + [now] * (last - first + 1))[-(RECENT + _EARLIER) // TREND_STEP :]
        self.recorded += len(guesses)
        self.latest = (self.latest + "".join(outcomes))[-RECENT - _EARLIER :]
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
        confusions = Counter({(true, guess): times for true, guess, times in self.confusions})
        for (label, guess, _), times in guesses.items():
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
                for pair in product(true - guessed, guessed - true):
                    confusions[pair] += times
        self.confusions = [(*pair, n) for pair, n in (+confusions).most_common(_MOST_CONFUSIONS)]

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

    def clear_fall(self) -> Fall | None:
        """Compares like with like: the start of reviewing is no drift."""
        for group in (UNCHOSEN, CHOSEN):
            others = "".join({*UNCHOSEN, *CHOSEN, _UNDONE} - {*group[:_DECLINED]})
            answered = self.latest.translate(str.maketrans("", "", others))
            earlier, recent = answered[:-RECENT], answered[-RECENT:]
            if len(earlier) < _LEAST_EARLIER:
                continue
            before, now, pooled = (
                part.count(group[_RIGHT]) / len(part) for part in (earlier, recent, answered)
            )
            noise = math.sqrt(pooled * (1 - pooled) * (1 / len(earlier) + 1 / len(recent)))
            if before - now >= max(_CLEAR_DROP, _CLEAR_Z * noise):
                return Fall(before, now, len(recent))
        return None
