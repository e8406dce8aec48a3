"""The periods of the traffic keep exact totals in a bounded state, however the labels come."""

import random

import msgspec
import pytest

from bayestream.quality.answer_log import LONGEST, AnswerLog, mark_of, read_marks
from bayestream.quality.traffic import LateLabel, Period, Traffic


def correction(number):
    return LateLabel(
        number=number,
        bin=20,
        was_answered=True,
        bias_percent=0,
    )


def log_of(count):
    latest = min(count, LONGEST)
    return AnswerLog(count, bytes([mark_of(0.4, True)] * latest))


def test_a_mark_is_ascii_and_reads_back():
    marks = bytes(map(mark_of, [0, 0.5, 1, 1], [False, True, False, True]))
    bins, are_answered = read_marks(marks)
    assert marks.isascii()
    assert (bins.tolist(), are_answered.tolist()) == ([0, 25, 63, 63], [False, True, False, True])


@pytest.mark.parametrize("seed", range(8))
def test_every_answer_and_label_counts_once(seed):
    chance, traffic, count, labels = random.Random(seed), Traffic(), 1, []
    traffic.record(log_of(count), b"", [], [])
    for _ in range(300):
        count += chance.choice([0, 1, 7, 60, 900, 20_000])
        new = [correction(chance.randint(1, count)) for _ in range(chance.randrange(4))]
        traffic.record(log_of(count), b"", new, [count - each.number for each in new])
        labels += new
    assert sum(traffic.periods, Period()) == Period(count, count, corrected=len(labels))
    assert len(msgspec.json.encode(traffic)) < 2000
    traffic.take_back(labels)
    assert not traffic.watched()


@pytest.mark.parametrize("scale", [1, 100])
def test_the_delay_is_learned_in_answers_at_any_scale(scale):
    """One answer in five is corrected, 300 steps later."""
    traffic = Traffic()
    for step in range(10, 3000, 10):
        late = [
            correction(n) for n in range((step - 310) * scale, (step - 300) * scale, 5) if n > 0
        ]
        traffic.record(
            log_of(step * scale), b"", late, [step * scale - each.number for each in late]
        )
    recent = traffic.recent()
    assert 300 * scale <= traffic.delay() < 400 * scale
    assert recent.corrected / recent.answered == pytest.approx(0.2, abs=0.01)


def test_very_late_corrections_give_no_figure_until_they_can_give_a_true_one():
    traffic, figures = Traffic(), []
    for count in range(20_100, 30_000, 100):
        late = [correction(n) for n in range(count - 20_099, count - 19_999, 5)]
        traffic.record(log_of(count), b"", late, [count - each.number for each in late])
        if (recent := traffic.recent()).answered:
            figures.append(recent.corrected / recent.answered)
    assert len(figures) > 40
    assert figures == pytest.approx([0.2] * len(figures), abs=0.02)


def test_a_lost_counter_starts_the_count_again():
    traffic = Traffic()
    traffic.record(log_of(700), b"", [correction(650)], [50])
    traffic.record(log_of(30), b"", [correction(20)], [10])
    assert sum(traffic.periods, Period()) == Period(30, 30, corrected=1)
