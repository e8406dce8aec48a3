"""Whether accuracy has clearly fallen."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from bayestream.quality.live import CHOSEN, EARLIER, RECENT, SEEDED, UNCHOSEN, Quality, answers_in
from bayestream.quality.traffic import Period, Traffic, latest_of

_FEWEST_EARLIER, _FEWEST_RECENT = 200, 100
_EARLIER_LENGTHS = (1500, EARLIER)  # The shorter is for a model that has lately become better.
_CLEAR_DROP = 0.05
_CLEAR_Z = 4.25  # High, because the test is repeated after every label.
_SOME_Z = 2.0
_ENOUGH_TO_MISS = 5  # labels
_LONGEST_STRETCH, _FEWEST_CORRECTIONS = 600, 50  # With fewer, a stretch may be longer.


class Fall(NamedTuple):
    before: float
    now: float
    labels: int  # that `now` rests on
    answers: int | None = None  # if the shares are of the answers that nobody corrected


def _rise(before: int, of_before: int, now: int, of_now: int) -> float:
    """From one share to another, in standard deviations. The likelihood ratio suits small ones."""

    def fit(part: int, whole: int) -> float:
        part = min(part, whole)
        return sum(count * math.log(count / whole) for count in (part, whole - part) if count)

    gain = fit(before, of_before) + fit(now, of_now) - fit(before + now, of_before + of_now)
    return math.copysign(math.sqrt(2 * max(gain, 0)), now * of_before - before * of_now)


def _fall_in(answers: bytes, recent: int) -> Fall | None:
    earlier, latest = answers[: len(answers) - recent], answers[len(answers) - recent :]
    if len(earlier) < _FEWEST_EARLIER or len(latest) < _FEWEST_RECENT:
        return None
    were_right, are_right = earlier.count(1), latest.count(1)
    before, now = were_right / len(earlier), are_right / len(latest)
    z = -_rise(were_right, len(earlier), are_right, len(latest))
    is_clear = before - now >= _CLEAR_DROP and z >= _CLEAR_Z
    return Fall(before, now, len(latest)) if is_clear else None


def _usual_rates(periods: Sequence[Period]) -> list[float]:
    """Before each period: the rate around a typical label, which no pause lowers however long."""
    rates = (each.labelled * min(each.labelled / max(each.answered, 1), 1) for each in periods)
    labels = accumulate((each.labelled for each in periods), initial=0)
    return [
        sum_of_rates / max(count, 1)
        for sum_of_rates, count in zip(accumulate(rates, initial=0.0), labels, strict=True)
    ]


def _without_pauses(periods: Sequence[Period], usual_rate: float) -> list[Period]:
    """When nobody was correcting, the model only seemed to be better."""
    return [
        each
        for each in periods
        if (expected := usual_rate * each.answered) < _ENOUGH_TO_MISS
        or each.labelled >= expected / 3
    ]


def _after_the_start(periods: Sequence[Period], traffic: Traffic) -> Sequence[Period]:
    """If corrections began late, the first answers that got any got only the slowest."""
    if len(traffic.watched()) == len(traffic.periods):
        return periods
    passed = accumulate((each.messages for each in periods), initial=0)
    delay = traffic.delay()
    return periods[sum(count < delay for count in passed) :]


def _stretches(periods: Sequence[Period], fair: Period) -> Iterator[tuple[Period, Period]]:
    """Each of the latest stretches of these periods, after what came before it."""
    now, usual_rates = Period(), _usual_rates(periods)
    for start in reversed(range(len(periods))):
        now += periods[start]
        if now.answered < _FEWEST_RECENT:
            continue
        earlier = _without_pauses(periods[:start], usual_rates[start])
        for length in _EARLIER_LENGTHS:
            before = latest_of(earlier, max(length, now.answered))
            if before.answered < _FEWEST_EARLIER:
                before = fair
            if before.answered >= _FEWEST_EARLIER:
                yield before, now
        if now.answered >= _LONGEST_STRETCH and now.corrected >= _FEWEST_CORRECTIONS:
            return


def _rise_in_corrections(before: Period, now: Period) -> float:
    """If confirmations rose too, people have only begun to label more."""
    was, has_become = before.corrected / before.answered, now.corrected / now.answered
    if has_become < min(was + _CLEAR_DROP, 2 * was):
        return 0
    if _rise(before.confirmed, before.answered, now.confirmed, now.answered) > _SOME_Z:
        return 0
    return _rise(before.corrected, before.answered, now.corrected, now.answered)


def clear_fall(quality: Quality, traffic: Traffic) -> Fall | None:
    """Compares like with like: the start of reviewing is no drift, nor is a new threshold."""
    outcomes = quality.current
    fair = answers_in(outcomes, [SEEDED, UNCHOSEN])
    # A file's old rows are no news of today's accuracy, but they show what it was.
    if fall := _fall_in(fair, min(len(answers_in(outcomes[-RECENT:], [UNCHOSEN])), RECENT)):
        return fall

    latest = fair[-RECENT:]
    usual = Period(len(latest), len(latest), corrected=latest.count(0), confirmed=latest.count(1))
    # Corrections that have yet to come can only hide a fall, so the latest answers count too.
    stretches = [
        stretch
        for periods in (traffic.settled(), traffic.watched())
        for stretch in _stretches(_after_the_start(periods, traffic), usual)
    ]
    if stretches:
        before, now = max(stretches, key=lambda each: _rise_in_corrections(*each))
        if (z := _rise_in_corrections(before, now)) >= _CLEAR_Z:
            return Fall(
                before=before.uncorrected / before.answered,
                now=now.uncorrected / now.answered,
                labels=now.labelled,
                answers=now.answered,
            )
        if z < _SOME_Z:  # Then a fall among the late labels only means fewer confirmations.
            return None
    return _fall_in(answers_in(outcomes, [CHOSEN]), RECENT)
