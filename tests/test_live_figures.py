"""The audit, review, and thresholds that follow a target."""

import pytest

from bayestream import open_model
from tests.support.data import rows
from tests.support.desk import work_a_desk
from tests.support.models import SPAM_AND_HAM, teach
from tests.support.servers import RedisServer


def ask(model, count):
    model.predict_many(
        [{"id": f"m{n}", "text": f"cash w{n} " + "lunch " * (n % 2)} for n in range(count)]
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_the_audit_covers_the_truth_where_chosen_labels_do_not(data, models, cli, lazy):
    truth = work_a_desk(model := models(), "banking77", seed=0, lazy=lazy)
    quality = model.status()["quality"]
    low, high = quality["estimate"]["interval"]
    assert low < truth < high < low + 0.3
    assert quality["recent_accuracy"] < truth - 0.1
    assert "by a random audit of" in cli("status").stdout


def test_figures_that_rest_on_chosen_labels_say_so(model, cli):
    teach(model, SPAM_AND_HAM)
    ask(model, 20)
    for n in range(20):
        model.label(f"m{n}", "ham")
    status = model.status()
    assert status["quality"]["estimate"] | {"accuracy": 0, "time": None} == {
        "measure": "accuracy",
        "accuracy": 0,
        "interval": None,
        "basis": "chosen",
        "labels": 20,
        "answers": None,
        "is_seeded": False,
        "time": None,
    }
    assert "people chose to give" in status["warnings"][0]


def test_audit_items_that_people_skip_widen_the_interval(models):
    widths = []
    for name, skips in (("careful", False), ("skipping", True)):
        teach(model := models(name), SPAM_AND_HAM)
        ask(model, 400)
        for number, item in enumerate(each for each in model.review(200) if each["audit"]):
            (skips and number % 2) or model.label(item["id"], "spam")
        low, high = model.status()["quality"]["estimate"]["interval"]
        widths.append(high - low)
    assert widths[1] > widths[0] + 0.3


def test_every_fourth_item_is_an_audit_and_asking_again_draws_no_more(model):
    teach(model, SPAM_AND_HAM)
    ask(model, 100)
    items = model.review(12)
    assert [item["audit"] for item in items] == [False, False, False, True] * 3
    assert model.review(12) == items


def test_two_reviewers_get_different_messages(model):
    teach(model, SPAM_AND_HAM)
    ask(model, 30)
    ann, bob = ({item["id"] for item in model.review(10, reviewer=who)} for who in ("ann", "bob"))
    assert len(ann | bob) == 20
    assert bob.isdisjoint(item["id"] for item in model.review(30, reviewer="ann"))


def test_a_target_precision_declines_until_labels_show_it(data, models, cli):
    model, train = models(target_precision=0.95), rows("trec", "train")
    model.learn_many(train[:40])
    assert model.predict("Who was the first president ?").reason == "low_confidence"
    assert "too few labels" in model.status()["warnings"][0]
    model.learn_many(train[40:4400])
    threshold = model.status()["quality"]["threshold"]
    answers = model.predict_many([text for text, _ in train[4400:]])
    right = [a.label == row[1] for a, row in zip(answers, train[4400:], strict=True) if a.label]
    assert sum(right) / len(right) == pytest.approx(0.95, abs=0.025)
    assert 0.5 < threshold < 1
    assert cli.json("evaluate", data / "trec" / "test.csv")["in_force"]["threshold"] == threshold


def test_a_label_has_its_own_threshold(model):
    teach(model, SPAM_AND_HAM)
    model.configure(label_confidence={"spam": 1})
    assert [model.predict(text).label for text in ("cash", "lunch")] == [None, "ham"]
    assert model.predict("cash", min_confidence=0).label == "spam"


def test_evaluate_says_what_two_labels_catch(models, tmp_path):
    teach(model := models(kind="classic"), [("bad", "spam"), ("good", "ham")] * 30)
    texts = [("good", "ham")] * 198 + [("bad", "ham"), ("bad bad bad", "ham")]
    texts += [
        ("bad bad", "spam"),
        ("bad bad bad bad", "spam"),
        ("good bad", "spam"),
        ("good good", "spam"),
    ]
    (tmp_path / "f.csv").write_text("text,label\n" + "".join(f"{t},{x}\n" for t, x in texts))
    report = model.evaluate(tmp_path / "f.csv")
    assert report["caught"]["spam"] == {"0.001": 0.25, "0.01": 0.75}
    assert report["at_0.95"] == {"threshold": 0.95, "answered": 203 / 204, "precision": 200 / 203}


def test_review_works_on_a_full_server():
    with RedisServer() as server, open_model(url=server.url) as model:
        teach(model, SPAM_AND_HAM)
        ask(model, 30)
        server.client.config_set("maxmemory", 1)
        assert len(model.review(20)) == 20
