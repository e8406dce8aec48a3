"""What review chooses, what `status` says of the labelling, and topics."""

import random

import pytest

from bayestream import InvalidInput
from tests.support import labelling as person
from tests.support.data import rows
from tests.support.models import SPAM_AND_HAM, documents, teach

SUBJECTS = {
    "billing": "invoice charged refund payment twice card",
    "shipping": "parcel tracking courier late address delivery",
    "technical": "crash login error update screen password",
    "voucher": "gift voucher code coupon discount expired",
}


def tickets(label, count, prefix=""):
    chance, words = random.Random(prefix + label), SUBJECTS[label].split()
    texts = (f"my {' '.join(chance.sample(words, 4))} {prefix}{n}" for n in range(count))
    return {f"{prefix}{label}-{n}": (text, label) for n, text in enumerate(texts)}


def ask(model, table):
    model.predict_many([{"id": key, "text": text} for key, (text, _) in table.items()])


@pytest.fixture
def backlog(model):
    sizes = zip(SUBJECTS, (120, 60, 30, 15), strict=True)
    table = {key: row for label, size in sizes for key, row in tickets(label, size).items()}
    person.start_backlog(model, table)
    return table


def test_the_first_sitting_covers_every_kind_of_message(model, backlog):
    chosen = [item["id"] for item in model.review(6) if not item["audit"]]
    assert {backlog[key][1] for key in chosen} == set(SUBJECTS)


def test_a_sitting_is_not_filled_with_near_duplicates(model):
    teach(model, list((tickets("billing", 100) | tickets("shipping", 100)).values()))
    ask(
        model,
        {f"d{n}": (f"the invoice for the parcel of order {n} is lost", "") for n in range(300)},
    )
    ask(model, tickets("billing", 20, "x") | tickets("shipping", 20, "x"))
    assert sum(item["id"][0] == "d" and not item["audit"] for item in model.review(12)) <= 1


def test_suggestions_and_choices_are_those_of_todays_model(model):
    teach(model, SPAM_AND_HAM)
    ask(model, {"voucher": ("gift voucher", ""), "torn": ("cash lunch", ""), "c": ("cash", "")})
    assert (model.review()[0]["id"], model.review()[0]["label"]) == ("voucher", None)
    teach(model, [(f"gift voucher {n}", "voucher") for n in range(5)], "v")
    items = {item["id"]: item for item in model.review()}
    now = model.predict("gift voucher")
    assert (items["voucher"]["label"], items["voucher"]["confidence"]) == (
        "voucher",
        now.confidence,
    )
    assert next(iter(items)) == "torn"


def test_review_beats_chance_and_status_knows_how_well(data, models, cli):
    table, accuracy = person.drawn("banking77", 0, 3000), {}
    for name, choose in (("random", person.at_random), ("default", person.by_review)):
        person.start_backlog(model := models(name), table)
        person.label_until(model, dict(table), choose, 300)
        accuracy[name] = person.outcome(model, rows("banking77", "test"))[1]
    assert accuracy["default"] > accuracy["random"] + 0.03
    status = model.status()
    estimate = status["quality"]["estimate"]
    assert (estimate["basis"], estimate["labels"] >= 70) == ("audit", True)
    assert estimate["accuracy"] == pytest.approx(accuracy["default"], abs=0.15)  # 3 standard errors
    assert status["labelling"]["stage"] != "settled"
    assert "the last 100 labels changed" in cli("review", input="q").stdout


def test_the_estimate_follows_the_model_with_no_new_audit(data, models):
    table = person.drawn("banking77", 0, 7000)
    first = dict(list(table.items())[:2000])
    person.start_backlog(model := models(), first)
    person.label_until(model, first, person.by_review, 240)
    early = model.status(reuse=60)["quality"]["estimate"]["accuracy"]
    model.learn_many(list(table.values())[2000:])
    person.label_until(model, first, person.at_random, 5241)
    assert model.status(reuse=60)["quality"]["estimate"]["accuracy"] == pytest.approx(
        early, abs=0.02
    )
    truth = person.outcome(model, rows("banking77", "test"))[1]
    assert (
        early + 0.2
        < model.status()["quality"]["estimate"]["accuracy"]
        == pytest.approx(truth, abs=0.08)
    )


def test_status_says_when_to_stop(model):
    table = {key: row for label in SUBJECTS for key, row in tickets(label, 100).items()}
    person.start_backlog(model, table)
    stages = []
    for examples in (20, 240):
        person.label_until(model, table, person.by_review, examples)
        stages.append(model.status()["labelling"]["stage"])
    model.learn(text="something else", label="other")
    assert [*stages, model.status()["labelling"]["stage"]] == ["improving", "settled", "exploring"]


def test_topics_of_an_empty_model_are_the_labels_to_be(model, backlog, cli):
    found = cli.lines("topics")
    assert [{backlog[key][1] for key in each["ids"]} for each in found] == [{s} for s in SUBJECTS]
    for topic, words in zip(found, SUBJECTS.values(), strict=True):
        assert topic["size"] == len(topic["ids"])
        assert topic["words"]
        assert set(topic["words"]) <= set(words.split())
        assert (topic["label"], topic["texts"][0]) == (None, backlog[topic["ids"][0]][0])
    assert "1. 120 messages: " in cli("topics").stdout


def test_messages_past_the_clustered_ones_join_their_groups(model, backlog, monkeypatch):
    monkeypatch.setattr("bayestream.likeness.grouping._MOST_CLUSTERED", 70)
    for topic in model.topics(3):
        (label,) = {backlog[key][1] for key in topic["ids"]}
        assert topic["size"] > 0.9 * sum(row[1] == label for row in backlog.values())


def test_a_signature_makes_no_topic(model):
    signature = "\n\nKind regards,\nJo Bloggs\nHead of Purchasing, Example Ltd\n+44 20 7946 0000"
    table = tickets("billing", 20) | tickets("shipping", 20)
    person.start_backlog(model, {key: (text + signature, "") for key, (text, _) in table.items()})
    found = model.topics()
    assert sorted(len({table[key][1] for key in each["ids"]}) for each in found) == [1, 1]
    assert "Bloggs" not in found[0]["texts"][0]


def test_a_new_topic_is_warned_of_until_it_is_labelled(model):
    known = list(SUBJECTS)[:3]
    model.learn_many(
        [
            row
            for rows in zip(*(tickets(s, 100).values() for s in known), strict=True)
            for row in rows
        ]
    )
    for label in known:
        ask(model, tickets(label, 80, "x"))
    assert not model.status()["warnings"]
    ask(model, new := tickets("voucher", 40, "y"))
    (warning,) = model.status()["warnings"]
    assert warning.startswith("a new topic: 40 recent messages")
    topic = model.topics()[0]
    assert (set(topic["ids"]), topic["is_new"]) == (set(new), True)
    model.label_group(topic["ids"], "voucher")
    assert not model.status()["warnings"]
    assert model.predict("my coupon has expired").label == "voucher"


@pytest.mark.parametrize(("name", "least"), [("clinc150", 2), ("banking77", 1)])
def test_held_out_labels_lead_topics(data, models, name, least):
    held, truth = person.meet_traffic(model := models("new"), name, 0, 3)
    assert len(held & person.leading_labels(model.topics(), truth)) >= least
    person.meet_traffic(model := models("usual"), name, 0, 0)
    assert not model.status()["warnings"]


def test_a_group_is_one_step_and_neither_a_burst_nor_an_audit(model, backlog, cli):
    teach(
        model,
        [row for label in ("shipping", "technical") for row in tickets(label, 50, "e").values()][
            ::-1
        ][::3],
    )
    drawn = [item["id"] for item in model.review(40) if item["audit"]]
    model.label("billing-0", "technical", by="ann")
    before, ids = model.status(), [key for key in backlog if key.startswith("billing")]
    said = cli("topics", "label", "billing", "--by", "ann", input="\n".join([*ids, "nothing"]))
    assert "labelled 119 messages" in said.stdout
    assert "left 2 ids" in said.stderr
    after = model.status()
    assert (after["labels"]["billing"]["documents"], after["bursts"]) == (119, [])
    assert after["quality"] == before["quality"]
    still = {item["id"]: item for item in model.review(40) if item["audit"]}
    assert len(set(drawn) & set(still) & set(ids)) > 1

    cli(*said.stdout.split("bayestream ")[1].split(), "--yes")
    assert (model.status()["backlog"], model.status()["labels"]) == (
        before["backlog"],
        before["labels"],
    )
    assert not model.check()


def test_a_spot_check_of_a_groups_message_counts(model, backlog):
    for label in ("billing", "shipping"):
        model.label_group([key for key in backlog if key.startswith(label)], label, by="ann")
    checks = [item for item in model.review(40) if item["audit"]]
    assert any(item["given"] for item in checks)
    for item in checks:
        model.label(item["id"], backlog[item["id"]][1], by="ann", version=item["version"])
    estimate = model.status()["quality"]["estimate"]
    assert (estimate["basis"], estimate["labels"]) == ("audit", len(checks))


def test_bad_groups_are_refused(models):
    person.start_backlog(model := models(labels=["a", "b"]), tickets("billing", 3))
    with pytest.raises(InvalidInput, match="not one of the model's labels"):
        model.label_group(["billing-0"], "c")
    with pytest.raises(InvalidInput, match="is no group"):
        model.undo(group="yesterday")
    assert not documents(model)
