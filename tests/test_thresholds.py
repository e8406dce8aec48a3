"""What a threshold would do is told by the model as it is now."""

import pytest

from bayestream.quality.reliability import Reliability
from tests.release.stored import dump_keys
from tests.support.data import rows
from tests.support.encoders import TOPICS, tiny_encoder
from tests.support.models import SPAM_AND_HAM, teach


def promised(model, threshold):
    return model.thresholds()["thresholds"][round(100 * threshold)]


def delivered(model, test):
    answers = model.predict_many([text for text, _ in test])
    marks = [a.label == label for a, (_, label) in zip(answers, test, strict=True) if a.label]
    return {"answered": len(marks) / len(test), "precision": sum(marks) / len(marks)}


def assert_kept(model, test, threshold):
    model.configure(min_confidence=threshold)
    promise = promised(model, threshold)
    for name, share in delivered(model, test).items():
        assert promise[name] == pytest.approx(share, abs=0.05), name


def test_the_promise_is_kept_after_a_seeding_a_merge_and_own_thresholds(data, models):
    train, test = rows("banking77", "train")[:4000], rows("banking77", "test")
    (model := models()).learn_many(train)
    assert_kept(model, train_like := rows("banking77", "train")[4000:], 0.7)

    labels = sorted({label for _, label in train})
    model.merge_labels(labels[:40], into="merged")
    merged = [(text, "merged" if label in labels[:40] else label) for text, label in train_like]
    assert_kept(model, merged, 0.7)
    model.configure(label_confidence={"merged": 0.999})
    assert_kept(model, merged, 0.7)

    traffic = [{"id": n, "text": f"{text[:25]}"} for n, (text, _) in enumerate(test[:400])]
    answered = sum(bool(each.label) for each in model.predict_many(traffic)) / 400
    assert promised(model, 0.7)["answered"] == pytest.approx(answered)


@pytest.mark.parametrize("kind", ["classic", "boosted", "semantic"])
def test_it_changes_nothing_and_judges_no_example_by_itself(models, client, kind, tmp_path):
    model = models(kind=kind, **{"encoder": tiny_encoder(tmp_path)} if kind == "semantic" else {})
    assert model.thresholds()["thresholds"] == []
    teach(model, [(f"word{letter}", [*TOPICS][n % 3]) for n, letter in enumerate("abcdefghijkl")])
    before = dump_keys(client)
    assert promised(model, 0)["answered"] == 0
    assert dump_keys(client) == before


def test_with_a_threshold_status_speaks_of_precision(models, cli):
    teach(model := models(), SPAM_AND_HAM * 30)
    assert "precision  " not in cli("status").stdout.partition("documents")[0]
    model.configure(min_confidence=0.9)
    assert model.status()["quality"]["estimate"]["measure"] == "precision"
    assert "accuracy" not in cli("status").stdout


def test_a_sample_speaks_for_the_traffic_but_one_check_does_not_outweigh_many_labels():
    sample = Reliability.of_a_sample()
    sample.record(
        [0.5] * 100 + [0.99] * 20, [False, True] * 50 + [True] * 20, None, [1] * 100 + [20] * 20
    )
    scored, right = sample.above()
    assert right[0] / scored[0] == pytest.approx(450 / 500, abs=0.01)
    sample.record([0.8] * 20, [False] + [True] * 19, None, [20] + [1] * 19)
    assert 0.5 < sample.threshold(0.99) <= 0.8
