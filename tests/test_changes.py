"""A lasting change is learned, and a fault is guarded against or warned of."""

import random

import pytest

from bayestream.quality.burst_guard import BurstGuard
from tests.support.replay import FULL, Desk, Feedback, corrections

TOPICS = range(24)
TEAMS = {topic: f"team {topic % 6}" for topic in TOPICS}
MOVED = (1, 2, 3, 4, 5, 7)  # a quarter of the traffic
REORGANISED = TEAMS | dict.fromkeys(MOVED, "team 0")


def traffic(count, teams=TEAMS, seed=0, topics=TOPICS):
    """Each topic has eight words of its own, and each message also has one of any topic."""
    chance = random.Random(f"{seed} {count}")

    def message(topic):
        words = [(topic, n) for n in chance.sample(range(8), 3)]
        words.append((chance.choice(TOPICS), chance.randrange(8)))
        return {"text": " ".join(f"{chr(97 + each)}word{chr(97 + n)}" for each, n in words)}

    return [(message(topic), teams[topic]) for topic in chance.choices(topics, k=count)]


def predicted(model, pairs, prefix):
    """Their rows with the true labels, and the answers."""
    rows = [message | {"id": f"{prefix}{n}"} for n, (message, _) in enumerate(pairs)]
    answers = [each.label for each in model.predict_many(rows)]
    return [row | {"label": label} for row, (_, label) in zip(rows, pairs, strict=True)], answers


def bursts(model):
    return [(each["label"], each["by"], each["labels"]) for each in model.status()["bursts"]]


@pytest.fixture
def seeded(models):
    Desk(model := models()).teach(traffic(1200))
    return model


@pytest.fixture
def guarded(monkeypatch):
    """By id, the labels that the guard has held back."""
    found, see = set(), BurstGuard.see

    def noting(self, given):
        if is_in_burst := see(self, given):
            found.add(given.id)
        return is_in_burst

    monkeypatch.setattr(BurstGuard, "see", noting)
    return found


@pytest.mark.parametrize("feedback", [corrections(), FULL])
def test_a_reorganisation_is_learned_in_full(seeded, guarded, feedback):
    Desk(seeded, feedback).work(traffic(500, REORGANISED))
    assert (guarded, bursts(seeded)) == (set(), [])


def test_a_days_mistakes_in_one_sitting_are_no_burst(seeded, guarded):
    for day in range(2):
        rows, answers = predicted(seeded, traffic(250, REORGANISED, day), f"day{day}-")
        for row in rows[::16]:  # Ordinary mistakes.
            row["label"] = "team 3"
        wrong = [row for row, answer in zip(rows, answers, strict=True) if row["label"] != answer]
        seeded.learn_many(wrong, by="ana")
    assert len(guarded) < 16
    assert not bursts(seeded)


def test_corrections_that_are_all_spam_are_no_burst(models, guarded):
    before = {topic: "spam" if topic < 3 else "ham" for topic in TOPICS}
    (desk := Desk(models(), corrections())).teach(traffic(1200, before))
    desk.work(traffic(500, before | dict.fromkeys(range(3, 8), "spam")))
    assert (guarded, bursts(desk.model)) == (set(), [])


@pytest.mark.parametrize(
    ("are_scattered", "at_a_time", "new_messages"),
    [(True, 40, 0), (True, 2, 2), (True, 5, 10), (False, 2, 10)],
)
def test_a_macro_that_closes_predicted_tickets_is_a_burst(
    seeded, guarded, are_scattered, at_a_time, new_messages
):
    rows, _ = predicted(seeded, traffic(300, topics=MOVED), "old")
    closed = random.Random(0).sample(rows, 40) if are_scattered else rows[100:140]
    for start in range(0, 40, at_a_time):
        predicted(seeded, traffic(new_messages), f"new{start}-")
        some = closed[start : start + at_a_time]
        seeded.learn_many([row | {"label": "team 0"} for row in some], by="macro")
    assert len(guarded) >= 27
    assert bursts(seeded) == [("team 0", "macro", 40)]


@pytest.mark.parametrize("delay", [0, 30])
def test_one_label_for_every_message_is_a_burst(seeded, guarded, delay):
    pairs = traffic(150, dict.fromkeys(TOPICS, "team 0"), topics=MOVED)
    Desk(seeded, Feedback(delay=delay)).work(pairs)
    ((label, _, labels),) = bursts(seeded)
    assert label == "team 0"
    assert labels > 100
    assert len(guarded) > 60


def test_a_macro_amid_a_change_is_undone_alone(seeded):
    (desk := Desk(seeded, corrections())).work(traffic(200, REORGANISED))
    rows, _ = predicted(seeded, traffic(60, topics=[8, 9, 10]), "old")
    seeded.learn_many([row | {"label": "team 0"} for row in rows], by="desk")
    desk.work(traffic(200, REORGANISED, seed=1))
    ((_, _, labels),) = bursts(seeded)
    assert 60 <= labels <= 75
