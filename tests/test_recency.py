"""The model uses what is recent, where that says something of the next message."""

import random
from statistics import fmean

import pytest

from tests.support.replay import Desk, corrections

LABELS = [f"team {letter}" for letter in "abcdefgh"]


def vague(labels, seed=0):
    """The words leave much in doubt."""
    chance = random.Random(seed)

    def message(label):
        owners = [label if chance.random() < 0.2 else chance.choice(LABELS) for _ in range(5)]
        return {
            "text": " ".join(f"{each[-1]}word{chr(97 + chance.randrange(9))}" for each in owners)
        }

    return [(message(label), label) for label in labels]


def in_waves(count, seed=0):
    """Two labels at a time have most of the traffic."""
    chance, labels = random.Random(seed), []
    while len(labels) < count:
        labels += chance.choices(LABELS + chance.sample(LABELS, 2) * 3, k=150)
    return vague(labels[:count])


def steady(count, seed=0):
    return vague(random.Random(seed).choices(LABELS, k=count), seed)


def one_by_one(model, pairs):
    """Nearly, since labels that are learned at once do not see each other."""
    for start in range(0, len(pairs), 10):
        Desk(model).teach(pairs[start : start + 10])


def favour(model, label):
    """Its mean probability for messages of all labels alike."""
    answers = model.predict_many([each for each, _ in steady(400, "test")], top=len(LABELS))
    return fmean(each.probabilities[label] for each in answers) * len(LABELS)


def a_wave(label):
    return vague(random.Random(0).choices(LABELS + [label] * 4, k=100))


def test_a_wave_counts_only_where_the_traffic_has_come_in_waves(models):
    pairs, favours = in_waves(1600), {}
    for name, order in (("waves", pairs), ("shuffled", random.Random(0).sample(pairs, 1600))):
        one_by_one(model := models(name), order + steady(100))
        before = favour(model, LABELS[0])
        Desk(model).teach(a_wave(LABELS[0]))
        favours[name] = favour(model, LABELS[0]) / before
    assert favours["waves"] > 1.3 * favours["shuffled"]


def test_labels_that_come_in_runs_do_not_favour_the_last(models):
    Desk(model := models()).teach(steady(400))
    for seed in range(12):
        for label in LABELS:
            Desk(model).teach(vague([label] * 4, f"{seed} {label}"))
    assert favour(model, LABELS[-1]) == pytest.approx(1, abs=0.25)


def test_a_burst_is_not_taken_for_a_wave(models):
    """Its words count as any examples' do, so it is compared with a model that knows no waves."""
    pairs, favours = in_waves(1200), {}
    for name, order in (("waves", pairs), ("shuffled", random.Random(0).sample(pairs, 1200))):
        one_by_one(model := models(name), order + steady(200))
        before = favour(model, LABELS[0])
        Desk(model).teach(vague([LABELS[0]] * 60))
        favours[name] = favour(model, LABELS[0]) / before
    assert favours["waves"] < 1.3 * favours["shuffled"]


def test_under_corrections_alone_the_last_wave_fades(models):
    one_by_one(model := models(), in_waves(1200) + a_wave(LABELS[0]))
    before = favour(model, LABELS[0])
    Desk(model, corrections()).work(steady(800))
    assert favour(model, LABELS[0]) < 1.3 < before
