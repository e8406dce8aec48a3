"""A machine's labels teach, but rank below a person's and are never taken for the truth."""

import random
from itertools import permutations

import pytest

from bayestream import InvalidInput
from tests.support.labelling import seed_rows
from tests.support.models import SteppedWorker, documents, drain, expected_words
from tests.support.streams import predictions, word_counts, xadd

WORDS = {"billing": "invoice", "shipping": "parcel", "technical": "crash"}
ROWS = [(f"my {word} number {n}", label) for n in range(40) for label, word in WORDS.items()]


@pytest.fixture
def model(models):
    return models(machines=["llm"])


def in_force(model):
    return {each["id"]: (each["label"], each["by"]) for each in model.examples()}


def machine_of(model):
    (machine,) = model.status()["machines"]
    return machine


def predicted_and_labelled(model, rows, by="llm"):
    for number, (text, label) in enumerate(rows):
        model.predict(text, id=f"m{number}")
        model.label(f"m{number}", label, by=by)


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_a_person_wins_in_any_order_and_at_any_time(model, server, client, order):
    events = [
        {"label": "a", "by": "ann", "at": "2026-01-01T10:00:00Z"},
        {"label": "b", "by": "bob", "at": "2026-01-01T11:00:00Z"},
        {"label": "c", "by": "llm", "at": "2026-01-01T12:00:00Z"},
    ]
    for number in order * 2:
        xadd(client, [{"id": "x", "text": "hello", **events[number]}])
        drain(server.url)
    assert [(each["by"], each["state"]) for each in model.history("x")] == [
        ("llm", "replaced"),
        ("ann", "replaced"),
        ("bob", "current"),
    ]
    assert (machine_of(model)["checked"], machine_of(model)["accuracy"]) == (1, 0)
    for by, left in (("bob", ("a", "ann")), ("ann", ("c", "llm"))):
        model.undo(by=by)
        assert in_force(model) == {"x": left}
    assert word_counts(client) == {"c": {"hello": 1}}


@pytest.mark.parametrize(
    ("waiting", "left"),
    [({"label": "a", "by": "ann"}, {"x": ("a", "ann")}), ({"op": "forget"}, {})],
)
def test_what_waits_on_the_stream_is_not_overtaken(model, server, client, waiting, left):
    model.predict("hello", id="x")
    xadd(client, [{"id": "x", **waiting}])
    worker = SteppedWorker(server.url)
    worker.read()
    model.label("x", "c", by="llm")
    worker.commit()
    assert in_force(model) == left


def test_a_file_that_agrees_with_it_makes_the_label_a_persons(model):
    model.learn(id="x", text="hello", label="a", by="llm")
    seed_rows(model, {"x": ("hello", "a"), "y": ("bye", "b")}, by="ann")
    assert in_force(model)["x"] == ("a", "ann")
    assert machine_of(model)["accuracy"] == 1


def test_its_labels_do_not_become_true_by_outliving_their_examples(model):
    model.configure(window=10)
    predicted_and_labelled(model, ROWS)
    assert sum(each["audit"] for each in model.review(40)) == 10
    assert model.status()["quality"]["estimate"]["labels"] == 0


def test_a_new_text_does_not_push_out_a_persons_example(model):
    model.learn(id="x", text="old words", label="a", by="ann")
    model.learn(id="x", text="new words", label="b", by="llm")
    assert [each["text"] for each in model.examples()] == ["old words"]
    assert machine_of(model)["checked"] == 0


def test_it_does_not_make_a_persons_label_stale(model):
    model.predict("hello", id="x")
    version = model.message("x")["version"]
    model.label("x", "b", by="llm")
    assert model.message("x")["is_machine"]
    model.label("x", "a", by="ann", version=version)
    assert in_force(model) == {"x": ("a", "ann")}
    model.take_back("x", version, by="ann")
    assert in_force(model) == {"x": ("b", "llm")}


@pytest.mark.parametrize(("by", "is_followed"), [("ann", True), ("llm", False)])
def test_only_a_persons_label_is_a_correction_or_a_burst(model, by, is_followed):
    model.learn_many(ROWS * 2, by="import")
    model.predict("parcel parcel parcel my", id="x")
    model.label("x", "billing", by=by)
    for _ in range(2):
        evidence = model.explain("parcel parcel parcel my")["evidence"]
        assert ("corrected" in str(evidence)) is is_followed
        model.rebuild()
    model.learn_many([(f"my parcel went {n}", "billing") for n in range(70)], by=by)
    assert bool(model.status()["bursts"]) is is_followed


def test_agreement_is_told_apart_from_accuracy(model, cli):
    wrong = [(text, "billing" if label == "shipping" else label) for text, label in ROWS]
    predicted_and_labelled(model, wrong)
    status = model.status()
    assert (status["quality"]["scored"], status["quality"]["estimate"]["basis"]) == (0, "none")
    assert status["machines"][0]["agreement"] > 0.95
    assert status["machines"][0]["accuracy"] is None
    assert model.thresholds()["labels"] == 0
    assert "120 of the scored rows have a machine's label" in cli("rebuild", "--dry-run").stdout
    assert "no person has checked it" in cli("status").stdout

    audited = [each for each in model.review(100) if each["audit"]]
    for item in audited:
        model.label(item["id"], ROWS[int(item["id"][1:])][1], by="ann", version=item["version"])
    right = sum("parcel" not in each["text"] for each in audited) / len(audited)
    status = model.status()
    assert 0.4 < right < 0.9
    assert status["machines"][0].items() >= {"accuracy": right, "audit_accuracy": right}.items()
    assert status["machines"][0]["labels"] == len(ROWS) - len(audited)
    assert status["quality"]["estimate"]["basis"] == "audit"
    assert status["quality"]["estimate"]["accuracy"] < 0.9
    assert f"right on {right:.1%} of {len(audited)} that people checked" in cli("status").stdout
    model.undo(by="ann")
    assert machine_of(model).items() >= {"checked": 0, "labels": len(ROWS)}.items()


def test_agreement_sets_the_threshold_until_people_have_audited(model):
    model.configure(target_precision=0.9)
    rows = [(f"my {word} case {n}", label) for n in range(110) for label, word in WORDS.items()]
    predicted_and_labelled(model, [(t, "billing" if "parcel" in t else each) for t, each in rows])
    assert model.predict("my crash").label == "technical"
    assert model.status()["quality"]["threshold_basis"] == "machines"
    for _ in range(5):
        for item in (each for each in model.review(100) if each["audit"]):
            truth = rows[int(item["id"][1:])][1]
            model.label(item["id"], truth, by="ann", version=item["version"])
    table = model.status()["quality"]["thresholds"]
    assert table[0]["labels"] == pytest.approx(machine_of(model)["audited"], abs=5)
    assert table[0]["precision"] < 0.95  # It was wrong until the audit had taught it `shipping`.


def test_a_noisy_machine_does_not_raise_the_threshold_that_people_set(model):
    model.learn_many(ROWS, by="import")
    model.configure(target_precision=0.95)
    threshold, chance = model.status()["quality"]["threshold"], random.Random(0)
    noisy = [(f"{text} too", chance.choice([label] * 3 + ["billing"])) for text, label in ROWS * 3]
    model.learn_many(noisy, by="llm")
    assert model.status()["quality"]["threshold"] == threshold is not None


def test_review_and_suspects_bring_its_wrong_labels_first(model, cli):
    model.learn_many([*ROWS, ("my invoice invoice", "shipping")], by="ann")
    model.learn_many([(f"the {text}", label) for text, label in ROWS[:30]], by="llm")
    model.learn(id="wrong", text="a crash number", label="billing", by="llm")
    model.predict_many([{"id": n, "text": f"hm number {n}"} for n in range(30)])
    assert model.status()["labelling"] is None
    offered = [each for each in model.review(8) if each["is_machine"]]
    assert [(each["id"], each["given"], each["by"]) for each in offered] == [
        ("wrong", "billing", "llm")
    ]
    assert [each["by"] for each in model.suspects(2)] == ["llm", "ann"]

    for number in range(30):
        model.forget(number)
    assert len(model.review(100)) == 31
    assert "billing by llm, a machine" in cli("review", "-n", 2, "--by", "bob", input="a").stdout
    assert in_force(model)["wrong"] == ("billing", "bob")
    assert "wrong" not in [each["id"] for each in model.suspects()]


def test_undo_takes_them_all_back(model, client):
    model.learn_many(ROWS[:60], ids=range(60), by="ann")
    model.learn_many([(text, "billing") for text, _ in ROWS], ids=range(len(ROWS)), by="llm")
    assert model.undo(by="llm")["labels"] == len(ROWS)
    assert word_counts(client) == expected_words(ROWS[:60], "boosted")
    assert machine_of(model).items() >= {"labels": 0, "compared": 0, "checked": 0}.items()


def test_declaring_a_machine_late_mends_what_it_did(models, cli):
    model = models()
    model.learn_many(ROWS[:6], ids=range(6), by="ann")
    scored = model.status()["quality"]["scored"]
    model.label(1, "billing", by="llm")
    predicted_and_labelled(model, ROWS[6:])
    assert model.status()["quality"]["scored"] > 100
    assert cli.json("configure", "--machine", "llm")["machines"] == ["llm"]
    assert in_force(model)["1"] == ("shipping", "ann")
    assert model.status()["quality"]["scored"] == scored
    assert machine_of(model).items() >= {"labels": len(ROWS) - 6, "checked": 1}.items()
    assert "does not overrule" in cli("label", 1, "technical", "--by", "llm", code=2).stderr
    assert "name it too" in cli("configure", "--machine", "bot", code=2).stderr
    cli("label", 1, "billing", "--by", "llm", code=2)
    cli("configure", "--machine", "")
    assert in_force(model)["1"] == ("billing", "llm")
    assert not model.check()


def test_its_figures_and_ranks_outlive_an_export_and_a_rebuild(model, models, tmp_path):
    predicted_and_labelled(model, ROWS[:30])
    model.label("m1", "billing", by="ann")
    before = machine_of(model)
    model.export_to(tmp_path / "model.gz")
    (copy := models("copy")).import_from(tmp_path / "model.gz")
    copy.rebuild()
    copy.label("m1", "technical", by="llm")
    assert machine_of(copy) == before
    assert documents(copy) == documents(model)


def test_a_message_with_no_id_can_be_labelled_by_its_answers_id(model, server, client):
    xadd(client, [{"text": "hello"}])
    drain(server.url)
    model.label(predictions(client)[0]["id"], "a", by="llm")
    assert documents(model) == {"a": 1}


@pytest.mark.parametrize("machines", ["llm", [" "], [None]])
def test_a_machine_needs_a_name(models, machines):
    with pytest.raises(InvalidInput, match="machine"):
        models(machines=machines)
