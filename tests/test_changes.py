"""A lasting change is learned, and a fault is guarded against or warned of."""

import random
import time

import pytest

from bayestream.connection.server import Server
from bayestream.engine.batches import run_all
from bayestream.quality.burst_guard import BurstGuard
from tests.support.models import store_of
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


def right(model, pairs):
    answers = model.predict_many([message for message, _ in pairs])
    return sum(a.label == label for a, (_, label) in zip(answers, pairs, strict=True)) / len(pairs)


def flood(model, count, seed=0, by="ana"):
    """Right examples of two topics that have moved, and nothing else."""
    pairs = traffic(count, REORGANISED, seed, topics=MOVED[:2])
    model.learn_many([message | {"label": label} for message, label in pairs], by=by)


def test_a_dismissed_burst_is_learned_in_full_and_so_is_more_of_it(seeded, guarded):
    flood(seeded, 40)
    moved = traffic(100, REORGANISED, topics=MOVED[:2])
    before = right(seeded, moved)
    seeded.dismiss(seeded.status()["bursts"][0]["id"])
    assert right(seeded, moved) > before + 0.3
    assert store_of(seeded).current().state.rehearsals_owed == 0
    guarded.clear()
    flood(seeded, 40, seed=1)
    assert (guarded, bursts(seeded), seeded.check()) == (set(), [], [])
    assert right(seeded, traffic(100, topics=range(8, 24))) > 0.85

    flood(seeded, 40, seed=2, by="macro")
    assert len(guarded) > 30


@pytest.mark.parametrize("scope", ["burst", "sender"])
def test_undoing_a_dismissed_burst_brings_the_model_and_the_guard_back(seeded, cli, scope):
    moved = traffic(100, topics=MOVED[:2])
    before = right(seeded, moved)
    flood(seeded, 40)
    (burst,) = seeded.status()["bursts"]
    cli("dismiss", burst["id"])
    assert right(seeded, moved) < before - 0.5
    assert burst["undo"] in cli("status").stdout
    cli("undo", *(["--burst", burst["id"]] if scope == "burst" else ["--by", "ana"]), "--yes")
    assert right(seeded, moved) > before - 0.05
    assert (seeded.status()["dismissed_bursts"], bursts(seeded), seeded.check()) == ([], [], [])
    flood(seeded, 40, seed=1)
    assert bursts(seeded) == [("team 0", "ana", 40)]


def test_only_an_undo_of_the_burst_takes_a_dismissal_back(seeded):
    flood(seeded, 40)
    (burst,) = seeded.status()["bursts"]
    seeded.dismiss(burst["id"])
    ids = [each["id"] for each in seeded.examples(by="ana")]
    seeded.undo(burst=burst["id"], dry_run=True)
    seeded.undo(by="ana", ids=ids[:1])
    seeded.rebuild()
    assert [each["labels"] for each in seeded.status()["dismissed_bursts"]] == [39]
    seeded.undo(burst=burst["id"], ids=ids[1:10])
    assert (seeded.status()["dismissed_bursts"], bursts(seeded)) == ([], [("team 0", "ana", 30)])


def test_a_dismissed_burst_is_listed_for_a_week_and_while_it_is_trusted(seeded, monkeypatch):
    flood(seeded, 40)
    seeded.dismiss(seeded.status()["bursts"][0]["id"])

    def listed_after(days):
        with monkeypatch.context() as patch:
            patch.setattr(Server, "now_ms", lambda *_: int(time.time() + days * 86400) * 1000)
            return len(seeded.status()["dismissed_bursts"])

    assert listed_after(30) == 1
    Desk(seeded).teach(traffic(600, REORGANISED, seed=5))
    assert (listed_after(6), listed_after(8)) == (1, 0)


def test_dismissing_can_be_interrupted_and_repeated(seeded, monkeypatch):
    def interrupted(store, requests):
        run_all(store, requests[:10])
        raise KeyboardInterrupt

    flood(seeded, 40)
    (burst,) = seeded.status()["bursts"]
    with monkeypatch.context() as patch:
        patch.setattr("bayestream.operations.dismiss.run_all", interrupted)
        with pytest.raises(KeyboardInterrupt):
            seeded.dismiss(burst["id"])
    assert seeded.status()["bursts"] == [burst]
    seeded.dismiss(burst["id"])
    stamp = store_of(seeded).current().stamp
    seeded.dismiss(burst["id"])
    assert store_of(seeded).current().stamp == stamp
    assert (bursts(seeded), seeded.check(), seeded.summary()["documents"]) == ([], [], 1240)


def test_suspects_are_the_examples_that_a_change_has_made_wrong(seeded):
    Desk(seeded, corrections()).work(traffic(500, REORGANISED))
    found = seeded.suspects(50)
    assert len(found) == 50
    assert {(each["by"], each["suggested"]) for each in found} == {(None, "team 0")}


@pytest.mark.parametrize("count", [15, 60])
def test_a_macro_makes_no_old_example_outdated(seeded, count):
    rows, _ = predicted(seeded, traffic(count, topics=[1]), "old")
    seeded.learn_many([row | {"label": "team 0"} for row in rows], by="macro")
    assert {each["by"] for each in seeded.suspects(10)} == {"macro"}


def shifted(row):
    return row | {"label": f"team {(int(row['label'][-1]) + 1) % 6}", "by": "sync"}


@pytest.mark.parametrize("is_spread", [False, True])
def test_a_broken_mapping_is_named_and_undone(seeded, cli, is_spread):
    rows, _ = predicted(seeded, traffic(20), "good")
    seeded.learn_many(rows, by="sync")
    for step in range(10):
        rows, _ = predicted(seeded, traffic(40 if is_spread else 10, seed=step), f"t{step}-")
        seeded.learn_many([*map(shifted, rows[:10]), *rows[10:30]])
    rows, _ = predicted(seeded, traffic(20, seed=1), "mended")
    seeded.learn_many(rows, by="sync")

    (burst,) = seeded.status()["bursts"]
    assert (burst["by"], burst["labels"], burst["is_mapping"]) == ("sync", 100, True)
    assert "100 labels by 'sync'" in cli("status").stdout
    assert "burst" in [each["code"] for each in seeded.status()["problems"]]
    assert seeded.undo(burst=burst["id"])["removed"] == 100
    assert (bursts(seeded), len(list(seeded.examples(by="sync")))) == ([], 40)


def test_two_labels_that_are_swapped_are_one_warning(models):
    kinds = {topic: "spam" if topic < 5 else "ham" for topic in TOPICS}
    Desk(model := models()).teach(traffic(600, kinds))
    swapped = {topic: "ham" if topic < 5 else "spam" for topic in TOPICS}
    model.learn_many(predicted(model, traffic(100, swapped), "t")[0], by="sync")
    assert bursts(model) == [(None, "sync", 100)]
    model.dismiss(model.status()["bursts"][0]["id"])
    assert not bursts(model)
    (dismissed,) = model.status()["dismissed_bursts"]
    assert model.undo(burst=dismissed["id"])["labels"] == 100
    assert not store_of(model).current().state.figures.guard.trusted


def test_corrections_after_topics_moved_in_a_chain_are_no_mapping(seeded):
    after = TEAMS | {0: "team 1", 1: "team 2", 2: "team 3", 3: "team 0"}
    rows, answers = predicted(seeded, traffic(800, after), "t")
    wrong = [row for row, answer in zip(rows, answers, strict=True) if row["label"] != answer]
    seeded.learn_many(wrong, by="ana")
    assert len(wrong) > 100
    assert not bursts(seeded)


@pytest.mark.parametrize("are_right", [True, False])
def test_many_examples_of_one_label_warn_only_if_they_are_wrong(seeded, are_right):
    own = traffic(300, topics=[0, 6, 12, 18] if are_right else MOVED)
    own[5::11] = traffic(len(own[5::11]), topics=range(19, 24))  # The model disputes these.
    seeded.learn_many([message | {"label": "team 0"} for message, _ in own])
    assert bool(bursts(seeded)) is not are_right
