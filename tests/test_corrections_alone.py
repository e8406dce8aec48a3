"""Agents move a wrong ticket, and say nothing of a right one."""

import random
from datetime import datetime

import pytest

from tests.support.data import tagged_rows
from tests.support.models import drain, store_of
from tests.support.replay import (
    FULL,
    Desk,
    Feedback,
    accuracy,
    answered,
    confidence,
    corrections,
    outcomes_of,
    short_texts,
)
from tests.support.streams import xadd

SIDES = ("left", "right")


def leaning(count, seed, labels=SIDES):
    """Every word leans a little to one label, so that even a good model makes mistakes."""
    chance = random.Random(f"{count} {seed}")

    def message(label):
        owners = [label if chance.random() < 0.3 else chance.choice(labels) for _ in range(8)]
        return {"text": " ".join(f"{each}{chr(97 + chance.randrange(26))}x" for each in owners)}

    return [(message(label), label) for label in chance.choices(labels, k=count)]


def desk_of(model, feedback, seeded=600):
    (desk := Desk(model, feedback)).teach(leaning(seeded, "seeded"))
    return desk


def estimate(model):
    return model.status()["quality"]["estimate"]


def codes(model):
    return [each["code"] for each in model.problems()]


def gap_in_confidence(model, pairs=None):
    outcomes = outcomes_of(model, pairs or leaning(1500, "test"))
    return confidence(outcomes) - accuracy(outcomes)


@pytest.mark.parametrize(
    "feedback",
    [corrections(), corrections(0.2), Feedback(of_right=0.3), Feedback(0.3, 0.3)],
    ids=["all caught", "a fifth caught", "some confirmed", "some at random"],
)
def test_confidence_stays_true(models, feedback):
    desk_of(model := models(), feedback).work(leaning(2500, 0))
    assert abs(gap_in_confidence(model)) < 0.07
    assert not model.check()


def test_confidence_stays_true_on_real_texts_and_through_a_rebuild(data, models):
    pairs = short_texts("movie-reviews")
    (desk := Desk(model := models(), corrections())).teach(pairs[:800])
    desk.work(pairs[800:4000])
    assert abs(gap_in_confidence(model, pairs[-2000:])) < 0.06
    model.rebuild()
    assert abs(gap_in_confidence(model, pairs[-2000:])) < 0.08
    assert estimate(model)["basis"] == "corrections"


def test_confidence_of_tags_stays_true(data, models):
    pairs = [({"text": text}, tags) for text, tags in tagged_rows("nlupp-banking", "train")]
    random.Random(0).shuffle(pairs)
    (desk := Desk(models(multi_label=True), corrections())).teach(pairs[:400])
    outcomes = desk.work(pairs[400:])[-600:]
    assert abs(confidence(outcomes) - accuracy(outcomes)) < 0.08
    assert estimate(desk.model)["accuracy"] == pytest.approx(accuracy(outcomes), abs=0.06)


def test_tags_that_await_a_target_are_not_stuck_with_none(data, models):
    pairs = [({"text": text}, tags) for text, tags in tagged_rows("nlupp-banking", "train")]
    random.Random(0).shuffle(pairs)
    (desk := Desk(model := models(multi_label=True), corrections(0.5))).teach(pairs[:20])
    model.configure(target_precision=0.8)
    assert model.status()["quality"]["threshold"] is None
    desk.work(pairs[20:900])
    assert model.status()["quality"]["threshold"]


def test_people_who_look_only_at_unsure_answers_do_not_make_the_model_sure(models):
    desk_of(model := models(), Feedback(of_right=0, below=0.7)).work(leaning(3000, 0))
    assert gap_in_confidence(model) < 0.06


def test_a_backlog_of_messages_and_corrections_is_like_the_live_traffic(models, client, server):
    """A worker then meets a prediction and its label in one batch."""
    pairs, messages = leaning(2500, 0), []
    desk = desk_of(models("live"), corrections(delay=0))
    for number, ((message, label), outcome) in enumerate(zip(pairs, desk.work(pairs), strict=True)):
        messages.append(message | {"id": f"m{number}"})
        if not outcome.is_right:
            messages.append({"id": f"m{number}", "label": label})
    desk_of(model := models(), FULL)
    xadd(client, messages)
    drain(server.url)
    assert abs(gap_in_confidence(model)) < 0.08
    assert estimate(model)["basis"] == "corrections"


def test_the_accuracy_is_the_share_that_nobody_corrected(model):
    outcomes = desk_of(model, corrections(delay=150)).work(leaning(2000, 0))
    quality = model.status()["quality"]
    found = quality["estimate"]
    assert (found["basis"], found["interval"]) == ("corrections", None)
    assert found["accuracy"] == pytest.approx(accuracy(outcomes[-1000:]), abs=0.05)
    assert found["accuracy"] == pytest.approx(1 - found["labels"] / found["answers"])
    assert all(each["is_upper_bound"] and each["accuracy"] > 0.5 for each in quality["timeline"])
    assert quality["labels"]["left"]["precision"] is None
    assert not codes(model)


def test_late_labels_for_every_answer_are_fair(model):
    outcomes = desk_of(model, FULL).work(leaning(800, 0))
    found = estimate(model)
    assert found["basis"] == "stream"
    assert found["interval"][0] < accuracy(outcomes) < found["interval"][1]
    assert not codes(model)


def test_a_seeded_figure_gives_way_to_the_traffic(models, tmp_path):
    def seed(name):
        lines = [f"{each['text']},{label}\n" for each, label in leaning(600, name)]
        (path := tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(lines))
        model.seed(path)

    model = models()
    seed("first")
    seeded = estimate(model)
    assert (seeded["basis"], seeded["is_seeded"]) == ("stream", True)
    Desk(model, corrections()).work(leaning(200, 0))
    live = estimate(model)
    assert (live["basis"], live["is_seeded"]) == ("corrections", False)
    assert datetime.fromisoformat(live["time"]) > datetime.fromisoformat(seeded["time"])
    seed("second")
    assert estimate(model) == live


def test_opening_review_changes_nothing_until_its_spot_checks_have_labels(models):
    pairs = leaning(1000, 0)
    outcomes = desk_of(model := models(), corrections(delay=0)).work(pairs)
    before = estimate(model)
    checks = [each["id"] for each in model.review(240) if each["audit"]]
    assert estimate(model) == before
    for key in checks:
        model.label(key, pairs[int(key[1:])][1])
    found = estimate(model)
    assert found["basis"] == "audit"
    assert found["interval"][0] < accuracy(outcomes) < found["interval"][1]


def with_noise(pairs, share):
    chance = random.Random(0)
    return [(m, chance.choice(SIDES) if chance.random() < share else label) for m, label in pairs]


@pytest.mark.parametrize("steady", [0, 1500], ids=["since seeding", "in the traffic"])
def test_a_rise_in_corrections_is_warned_of(model, steady):
    desk = desk_of(model, corrections())
    for step in range(steady // 100):
        desk.work(leaning(100, step))
        assert not codes(model)
    desk.work(with_noise(leaning(500, "later"), 0.75))
    (found,) = model.problems()
    assert found["code"] == "accuracy_fell"
    assert found["before"] - found["now"] > 0.1


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (FULL, corrections()),
        (Feedback(0, 0), corrections()),
        (Feedback(0.1, 0.1), FULL),
        (corrections(delay=400), corrections(delay=0)),
    ],
    ids=["confirmations end", "corrections begin", "more labels", "quicker corrections"],
)
def test_a_change_in_the_feedback_is_no_fall(models, first, then):
    desk = desk_of(model := models(), first)
    desk.work(leaning(1000, 0))
    desk.feedback = then
    for step in range(8):
        desk.work(leaning(100, step))
        assert "accuracy_fell" not in codes(model)


def test_a_pause_in_the_corrections_is_no_fall(models):
    desk = desk_of(model := models(), corrections())
    desk.work(leaning(800, 0))
    desk.feedback = Feedback(0, 0)
    desk.work(leaning(600, 1))
    desk.feedback = corrections()
    for step in range(8):
        desk.work(leaning(100, step))
        assert not codes(model)


def test_a_message_that_is_asked_about_again_counts_once(models):
    desk_of(model := models(), FULL)
    for text in ("leftax leftbx", "leftax leftbx", "another text under that id"):
        model.predict(text, id="m")
    log = store_of(model).answer_log()
    assert (log.number, len(log.marks)) == (2, 2)
    assert not model.check()


def test_corrections_that_come_without_ids_are_noticed(models):
    desk_of(model := models(), Feedback(of_right=0, has_ids=False, delay=0)).work(leaning(1500, 0))
    assert estimate(model)["basis"] == "chosen"
    assert gap_in_confidence(model) > -0.17
    Desk(model).teach(leaning(100, "fair"))
    assert estimate(model)["basis"] == "stream"


def test_undone_corrections_no_longer_count(models):
    desk_of(model := models(), corrections(delay=0)).work(leaning(400, 0))
    before = estimate(model)["accuracy"]
    for item in model.review(100):
        model.label(item["id"], SIDES[item["label"] == SIDES[0]], by="vandal")
    assert estimate(model)["accuracy"] < before - 0.15
    model.undo(by="vandal")
    assert estimate(model)["accuracy"] == pytest.approx(before, abs=0.04)


def test_a_target_is_met_and_said_to_be_unproven(models):
    found = {}
    for name, feedback in (("full", FULL), ("corrections", corrections())):
        desk = desk_of(model := models(name), feedback)
        model.configure(target_precision=0.9)
        found[name] = answered(desk.work(leaning(2500, 0))[1000:])
    share, precision = found["corrections"]
    assert precision > 0.88
    assert share > 0.7 * found["full"][0]
    assert codes(model) == ["unproven_target"]


def test_corrections_that_show_a_target_to_be_missed_raise_its_threshold(models):
    desk = desk_of(model := models(), corrections())
    model.configure(target_precision=0.85)
    before = model.status()["quality"]["threshold"]
    desk.work(with_noise(leaning(1500, 0), 0.4))
    assert (model.status()["quality"]["threshold"] or 1) > before + 0.1


@pytest.mark.parametrize("feedback", [FULL, corrections()], ids=["full", "corrections"])
def test_the_figures_follow_a_new_threshold_at_once(models, feedback):
    desk = desk_of(model := models(), feedback, seeded=1500)
    desk.work(leaning(800, 0))
    promised = model.thresholds()["thresholds"][85]
    model.configure(min_confidence=0.85)
    for more in (0, 600):
        desk.work(leaning(more, 1))
        share, precision = answered(outcomes_of(model, leaning(2000, "test")))
        assert promised["precision"] == pytest.approx(precision, abs=0.05)
        quality = model.status()["quality"]
        assert quality["estimate"]["measure"] == "precision"
        assert quality["estimate"]["accuracy"] == pytest.approx(precision, abs=0.04)
        assert quality["answered"] == pytest.approx(share, abs=0.12)


def test_an_import_shows_no_accuracy_until_it_has_counted_answers(models, tmp_path):
    desk_of(model := models(), corrections()).work(leaning(600, 0))
    model.export_to(tmp_path / "backup")
    (copy := models("copy")).import_from(tmp_path / "backup")
    assert (estimate(copy)["basis"], estimate(copy)["accuracy"]) == ("corrections", None)
    outcomes = Desk(copy, corrections(delay=0)).work(leaning(400, 1))
    assert estimate(copy)["accuracy"] == pytest.approx(accuracy(outcomes), abs=0.03)


def test_labels_of_imported_predictions_are_no_part_of_the_new_traffic(models, tmp_path):
    pairs = leaning(300, 0)
    desk_of(model := models(), FULL)
    model.predict_many([each | {"id": f"old{n}"} for n, (each, _) in enumerate(pairs)])
    model.export_to(tmp_path / "backup")
    (copy := models("copy")).import_from(tmp_path / "backup")
    Desk(copy, corrections(delay=0)).work(leaning(400, 1))
    before = store_of(copy).current().state.figures.traffic.periods
    copy.label("old7", SIDES[pairs[7][1] == SIDES[0]])
    assert store_of(copy).current().state.figures.traffic.periods == before
