"""What a lesson may do depends on where it comes from: a replay is never a fresh correction."""

import random

import pytest

from tests.support.data import rows
from tests.support.models import teach

TOPICS = [(f"topic{n % 8} thing{n % 5} other{n % 11}", f"label{n % 8}") for n in range(400)]


def burst(model, others):
    model.learn_many([(f"the site is down {n}", others[0][1]) for n in range(600)], by="outage")


def undo_something_else(model, others):
    model.learn_many(
        [(f"{text} {n}", others[n - 1][1]) for n, (text, _) in enumerate(others[:600])], by="macro"
    )
    assert model.undo(by="macro")["removed"] == 600


OPERATIONS = {
    "rebuild": lambda model, others: model.rebuild(),
    "burst": burst,
    "undo": undo_something_else,
}


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("way", ["relabel", "late label", "new example"])
def test_forty_corrections_hold(data, models, operation, way):
    """Each corrected text has one older duplicate, under the label that is now wrong."""
    chance, model = random.Random(0), models()
    examples = chance.sample(sorted(dict(rows("banking77", "train")).items()), 2000)
    teach(model, examples)
    labels, wanted = sorted({label for _, label in examples}), {}
    for n, (text, old) in enumerate(examples[:40]):
        wanted[text] = new = chance.choice([label for label in labels if label != old])
        if way == "new example":
            model.learn(text=text, label=new)
        elif way == "late label":
            model.predict(text, id=f"again{n}")
            model.label(f"again{n}", new)
        else:
            model.label(model.learn(text=text, label=old), new)

    def answers():
        return {
            text: each.label
            for text, each in zip(wanted, model.predict_many(list(wanted)), strict=True)
        }

    assert answers() == wanted
    OPERATIONS[operation](model, examples[40:])
    assert answers() == wanted


def test_a_rebuild_does_not_age_a_correction(models):
    teach(model := models(), TOPICS * 4)
    model.learn(text="topic1 again", label="label5")
    model.rebuild()
    assert model.predict("topic1 again", min_confidence=0.99).label == "label5"


@pytest.mark.parametrize("spoiled", ["older", "correction"])
def test_an_undo_gives_each_example_its_place_back(models, spoiled):
    teach(model := models(), TOPICS)
    model.learn(id="older", text="topic1 again", label="label3")
    model.learn(id="correction", text="topic1 again", label="label5")
    model.label(spoiled, "label7", by="macro")
    assert model.predict("topic1 again").label == "label7"
    model.undo(by="macro")
    assert model.predict("topic1 again").label == "label5"


def test_the_latest_correction_wins_however_many_came_before(models):
    teach(model := models(), TOPICS)
    for label in ("label3", "label5", "label3", "label5", "label3"):
        model.learn_many(TOPICS[: 16 if label == "label3" else 400])
        model.learn(text="topic1 again", label=label)
        assert model.predict("topic1 again").label == label
    model.learn_many(TOPICS * 10)
    assert model.predict("topic1 again").label == "label3"


def test_a_rebuild_keeps_the_threshold_that_the_audit_set(data, models):
    examples = random.Random(0).sample(rows("banking77", "train"), 4000)
    teach(model := models(target_precision=0.8), examples[:2000])
    truth = {f"m{n}": row for n, row in enumerate(examples[2000:])}
    model.predict_many([{"id": key, "text": text} for key, (text, _) in truth.items()])
    items = model.review(600)
    model.learn_many([truth[each["id"]] for each in items], ids=[each["id"] for each in items])
    before = model.status()["quality"]
    assert before["estimate"]["basis"] == "audit"
    assert before["threshold"] is not None
    model.rebuild()
    after, of_today = model.status()["quality"], {"estimate": None, "labels": None}
    assert after | of_today == before | of_today
    assert after["estimate"]["accuracy"] == pytest.approx(before["estimate"]["accuracy"], abs=0.05)
