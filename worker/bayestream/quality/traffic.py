"""The answers that were given, and how many of them people corrected or confirmed.

Time is counted in answers, so that a replay behaves as a year does. A label counts for the period
of its answer, and not for the one in which it came.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import msgspec
import numpy as np

from bayestream.arrays import Floats
from bayestream.quality.answer_log import LONGEST, AnswerLog, read_marks
from bayestream.quality.bias import LEAST_RATIO
from bayestream.quality.reliability import EDGES

_SHORTEST_PERIOD = 25  # answers
_MOST_PERIODS, _MOST_NEW_PERIODS = 40, 16
_DELAY_STEPS = 3  # for each doubling of the delay
_DELAY_MEMORY = 300  # corrections
_SETTLED = 0.9  # the share of the corrections that come within the delay
_FEWEST_SETTLED = 100  # answers
_RECENT_ANSWERS, _RECENT_LABELS = 500, 30
_NEARLY_ALL = 0.9
_BIN_MEMORY, _BIN_MEMORY_IN_DELAYS = 3000, 5  # in answers; the longer one holds
_UNIT = 100  # Whole numbers are shorter in JSON.


class Period(msgspec.Struct, array_like=True):
    messages: int = 0
    answered: int = 0
    corrected: int = 0
    confirmed: int = 0

    def __add__(self, other: "Period") -> "Period":
        return Period(
            self.messages + other.messages,
            self.answered + other.answered,
            self.corrected + other.corrected,
            self.confirmed + other.confirmed,
        )

    @property
    def labelled(self) -> int:
        return self.corrected + self.confirmed

    @property
    def uncorrected(self) -> int:
        return max(self.answered - self.corrected, 0)

    @property
    def is_nearly_all_labelled(self) -> bool:
        """Then nobody has chosen what to label."""
        return self.labelled >= _NEARLY_ALL * self.answered > 0


def latest_of(periods: Sequence[Period], answers: int, labels: int = 0) -> Period:
    """The sum of the last ones, back to where they have so many answers and labels."""
    messages = answered = corrected = confirmed = 0
    for period in reversed(periods):
        messages += period.messages
        answered += period.answered
        corrected += period.corrected
        confirmed += period.confirmed
        if answered >= answers and corrected + confirmed >= labels:
            break
    return Period(messages, answered, corrected, confirmed)


class LateLabel(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What a label said of the answer that its message got. Its example keeps this."""

    bias_percent: int  # see bias.py; it is 100 where labels are fair
    number: int = 0  # of that answer. It is 0 if that was not kept, and the rest is then unknown.
    bin: int = 0  # of its confidence
    was_answered: bool = False
    is_right: bool = False  # the best label was, even if the model declined
    is_in_burst: bool = False
    is_spread: bool = False

    @property
    def bias(self) -> float:
        return max(self.bias_percent / 100, LEAST_RATIO)

    @property
    def is_biased(self) -> bool:
        return self.bias_percent < 100


class ByConfidence(NamedTuple):
    """Each is by bin, with older answers fading."""

    messages: Floats
    mistakes: Floats  # that a label has shown
    # Of the declined messages that got a label while other labels were biased.
    declined: Floats
    declined_right: Floats


class Traffic(msgspec.Struct, omit_defaults=True):
    last: int | None = None  # the number of the latest answer in the periods
    last_logged: int = 0
    periods: list[Period] = []  # oldest first
    delays: list[int] = []  # of corrections, by their logarithm, with older ones fading
    bins: list[list[int]] = []  # a `ByConfidence`

    # What happens.

    def record(
        self, log: AnswerLog, own: bytes, labels: Sequence[LateLabel], delays: Sequence[int]
    ) -> None:
        """`own` has the marks of answers that will be committed together with this."""
        if log.number < self.last_logged:  # The counter was lost.
            self.start_afresh()
        self.last_logged = log.number
        if self.last is None:
            self.last = log.number - len(log.marks)
            if len(log.marks) >= LONGEST:  # There were more, and the labels are slow to come.
                self.last = min([self.last, *(each.number - 1 for each in labels)])
        self._note_delays(delays)
        bins = self._unpacked_bins()
        self._follow(log.plus(own), self.last, bins)
        self._count(labels, bins, 1)

    def take_back(self, labels: Sequence[LateLabel]) -> None:
        self._count(labels, self._unpacked_bins(), -1)

    def start_afresh(self) -> None:
        """The log must be emptied too, so that it has only the answers from here on."""
        self.last, self.periods = None, []

    def _note_delays(self, delays: Sequence[int]) -> None:
        if not delays:
            return
        steps = np.ceil(np.log2(np.maximum(delays, 1)) * _DELAY_STEPS).astype(np.int64)
        counts = np.bincount(steps, minlength=len(self.delays)) * float(_UNIT)
        counts[: len(self.delays)] += np.array(self.delays) * math.exp(-len(delays) / _DELAY_MEMORY)
        self.delays = counts.astype(np.int64).tolist()

    def _bin_memory(self) -> float:
        return max(_BIN_MEMORY, _BIN_MEMORY_IN_DELAYS * self.delay())

    def _follow(self, log: AnswerLog, last: int, bins: Floats) -> None:
        """Answers that have left the log are taken to be like those that it has."""
        if (new := log.number - last) <= 0 or not log.marks:
            return
        new_bins, are_answered = read_marks(log.marks[-new:])
        age = new / self._bin_memory()
        bins *= math.exp(-age)
        weight_of_each = new / len(new_bins) * -math.expm1(-age) / age
        bins[0] += np.bincount(new_bins, minlength=len(EDGES)) * weight_of_each
        pieces = min(max(len(new_bins) // _SHORTEST_PERIOD, 1), _MOST_NEW_PERIODS)
        shortest, longer = divmod(len(new_bins), pieces)  # The first pieces have one more.
        left = iter(are_answered.tolist())
        for piece in range(pieces):
            messages, length = (new + piece) // pieces, shortest + (piece < longer)
            share = sum(islice(left, length)) / length
            self._append(Period(messages, answered=round(messages * share)))
        self.last = log.number

    def _append(self, period: Period) -> None:
        periods = self.periods
        if periods and periods[-1].messages < _SHORTEST_PERIOD:
            periods[-1] += period
            return
        periods.append(period)
        if len(periods) > _MOST_PERIODS:  # The older a period is, the longer it may be.
            ages = self._ages()
            first = min(
                range(len(periods) - 1),
                key=lambda n: (periods[n].messages + periods[n + 1].messages) / ages[n],
            )
            periods[first : first + 2] = [periods[first] + periods[first + 1]]

    def _count(self, labels: Sequence[LateLabel], bins: Floats, sign: int) -> None:
        if self.last is None:
            return
        ends, memory = [self.last - age for age in self._ages()], self._bin_memory()
        before, by_bin = self.before_first(), ByConfidence(*bins)
        for label in labels:
            if not before < label.number <= self.last:
                continue
            period = self.periods[bisect_left(ends, label.number)]
            if label.was_answered and label.is_right:
                period.confirmed = max(period.confirmed + sign, 0)
            elif label.was_answered:
                period.corrected = max(period.corrected + sign, 0)
            weight = sign * math.exp((label.number - self.last) / memory)
            if not (label.is_right or label.is_in_burst):  # A bad macro must not silence the model.
                by_bin.mistakes[label.bin] += weight
            if label.is_biased and not label.was_answered:
                by_bin.declined[label.bin] += weight
                by_bin.declined_right[label.bin] += weight * label.is_right
        self.bins = np.rint(np.maximum(bins, 0) * _UNIT).astype(np.int64).tolist()

    # What it says.

    def _unpacked_bins(self) -> Floats:
        if not self.bins:
            return np.zeros((len(ByConfidence._fields), len(EDGES)))
        return np.array(self.bins, np.float64) / _UNIT

    def by_confidence(self) -> ByConfidence:
        return ByConfidence(*self._unpacked_bins())

    def before_first(self) -> int:
        """The number of the last answer that is in no period."""
        return (self.last or 0) - sum([each.messages for each in self.periods])

    def _ages(self) -> list[int]:
        """By period: how many answers have come since its last."""
        newest_first = [each.messages for each in reversed(self.periods)]
        return list(accumulate(newest_first, initial=0))[-2::-1]

    def delay(self) -> float:
        """In answers: within how many nearly all corrections come."""
        if not self.delays:
            return 0
        so_far = list(accumulate(self.delays))
        return float(2 ** (bisect_left(so_far, _SETTLED * so_far[-1]) / _DELAY_STEPS))

    def watched(self) -> list[Period]:
        """The periods from the first that has a label. Before that, nobody may have looked."""
        first = next((n for n, each in enumerate(self.periods) if each.labelled), len(self.periods))
        return self.periods[first:]

    def settled(self) -> list[Period]:
        """Those of them that have had time for their corrections."""
        watched, delay = self.watched(), self.delay()
        unsettled = bisect_left(self._ages()[::-1], delay)
        settled = watched[: max(len(watched) - unsettled, 0)]
        if sum(each.answered for each in settled) >= _FEWEST_SETTLED:
            return settled
        # The first messages are often labelled in one sitting, which then reaches the latest.
        has_caught_up = any(each.labelled for each in watched[len(watched) * 3 // 4 :])
        return watched if has_caught_up else settled

    def recent(self) -> Period:
        """The latest settled answers, and more of them if they have few labels."""
        return latest_of(self.settled(), _RECENT_ANSWERS, _RECENT_LABELS)

    def least_bias(self) -> float:
        """The lowest ratio that bias.py may find. It holds if every mistake was corrected."""
        recent = self.recent()
        return 1.0 if recent.is_nearly_all_labelled else recent.confirmed / (recent.uncorrected + 1)
