"""Boosted on real orderings. The bars are loose; `make accuracy` has the figures."""

import random

import pytest

from tests.reading import CASES
from tests.support.data import rows
from tests.support.dressing import dressed
from tests.support.models import drain, expected_words, problems, teach, weights
from tests.support.streams import key, labelled, word_counts, xadd


def quality(cli, data, name):
    return cli.json("evaluate", data / name / "test.csv")


def test_it_beats_classic_and_is_calibrated(data, cli):
    cli("seed", data / "spooky" / "train.csv")
    report = quality(cli, data, "spooky")
    cli("seed", data / "spooky" / "train.csv", "-m", "classic", "--kind", "classic")
    classic = cli.json("evaluate", data / "spooky" / "test.csv", "-m", "classic")
    assert report["accuracy"] >= max(classic["accuracy"] + 0.04, 0.88)
    assert report["calibration_error"] < classic["calibration_error"] / 2
    assert report["log_loss"] <= 0.31
    assert report["calibration_error"] <= 0.03


@pytest.mark.parametrize(("name", "least"), [("spooky", 0.85), ("banking77", 0.87)])
def test_a_stream_sorted_by_label_does_not_wreck_it(data, cli, server, client, models, name, least):
    stream = sorted(rows(name, "train"), key=lambda row: row[1])
    xadd(client, labelled(stream))
    drain(server.url)
    report = quality(cli, data, name)
    assert report["accuracy"] >= least
    assert report["calibration_error"] <= 0.1
    assert word_counts(client) == expected_words(stream, "boosted")
    assert not problems(models())


@pytest.mark.parametrize("dress", ["bare", "all three"])
def test_a_long_list_gets_the_answers_that_each_text_gets_alone(data, models, dress):
    sentences = random.Random(0).sample(rows("banking77", "train"), 1000)
    tickets = dressed(sentences, dress, [text for text, _ in sentences])
    model = models(kind="boosted")
    teach(model, tickets[200:])
    texts = [text for text, _ in tickets[:200]]
    for text, answer in list(zip(texts, model.predict_many(texts), strict=True))[::10]:
        assert answer.probabilities == pytest.approx(model.predict(text).probabilities, rel=1e-4)


def test_repeats_do_not_inflate_confidence(data, cli, server, client):
    xadd(client, labelled(rows("banking77", "train") * 2))
    drain(server.url)
    report = quality(cli, data, "banking77")
    assert report["accuracy"] >= 0.895
    assert report["calibration_error"] <= 0.05


def test_messages_one_at_a_time_teach_as_well_as_a_batch(data, models):
    train, test = rows("trec", "train")[:600], rows("trec", "test")
    single, batched = models("single"), models("batched")
    for text, label in train:
        single.learn(text=text, label=label)
    teach(batched, train)

    def right(model):
        found = model.predict_many([text for text, _ in test])
        return sum(each.label == label for each, (_, label) in zip(found, test, strict=True))

    assert right(single) >= right(batched) - 15 > len(test) / 2


def test_it_learns_what_only_word_order_tells(models):
    model, chance = models(), random.Random(0)
    orders = {"news": "man bites dog", "routine": "dog bites man"}
    labels = chance.choices(list(orders), k=60)
    teach(model, [(f"{orders[label]} n{n}", label) for n, label in enumerate(labels)])
    assert {label: model.predict(text).label for label, text in orders.items()} == {
        "news": "news",
        "routine": "routine",
    }
    assert weights(model) != weights(models("untaught", kind="boosted"))


def test_a_huge_text_counts_every_word_but_only_its_first_pairs(client, models):
    model, huge = models(), " ".join(f"w{n}" for n in range(20_010))
    lessons = [("short before", "a"), (huge, "b"), ("short after", "a")]
    teach(model, lessons)
    assert word_counts(client) == expected_words(lessons, "boosted")
    evidence = model.explain("w19998 w19999 w20000 short after")["evidence"]
    pairs = {each["feature"] for each in evidence if each["type"] == "pair"}
    assert pairs == {"w19998 w19999", "short after", "after <end>"}
    for n in range(3):
        model.forget(f"e{n}")
    assert not client.exists(key("cells"))


def test_boilerplate_does_not_dilute_what_tells(models):
    case, model = CASES / "boilerplate", models()
    model.seed(case / "train.csv")
    assert model.predict((case / "probe.txt").read_text()).label == "bills"


def test_a_long_text_does_not_drown_an_attribute(models):
    model, chance = models(attributes=["channel"]), random.Random(0)

    def message(channel):
        return {"text": " ".join(f"w{chance.randrange(3000)}" for _ in range(300))} | channel

    labels = chance.choices("ab", k=60)
    model.learn_many([message({"channel": label, "label": label}) for label in labels])
    answers = model.predict_many([message({"channel": label}) for label in labels])
    assert [each.label for each in answers] == labels

    answer = model.explain(message({"channel": "a"}))
    parts = sum(item["contribution"]["a"] for item in answer["evidence"])
    assert answer["prior"]["a"] + parts == pytest.approx(answer["scores"]["a"], abs=1e-4)
