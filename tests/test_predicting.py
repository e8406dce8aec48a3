"""What holds for both kinds of model."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayestream import InvalidInput
from tests.support.models import SPAM_AND_HAM, documents, problems, teach
from tests.support.streams import word_counts


def test_unseen_words_do_not_favour_the_smallest_label(model):
    teach(model, [("market shares rise today", "news")] * 90 + [("hi there", "misc")])
    assert model.predict("market " + " ".join(f"zq{n}" for n in range(20))).label == "news"


def test_punctuation_alone_is_not_knowledge(model):
    teach(model, [("win cash.", "spam"), ("hello there.", "ham")])
    answer = model.predict("zzqx vvkp.")
    assert (answer.label, answer.confidence, answer.reason) == (None, None, "no_known_words")


def test_predicting_changes_nothing(model, client):
    teach(model, SPAM_AND_HAM)
    before = {name: client.dump(name) for name in client.scan_iter()}
    assert model.explain("cash zzqx vvkp") == model.explain("cash zzqx vvkp")
    assert {name: client.dump(name) for name in client.scan_iter()} == before


def test_not_ready_under_two_labels(model):
    assert model.predict("cash").reason == "not_ready"
    model.learn(text="win cash", label="spam")
    assert model.predict("cash").as_dict() == {
        "id": None,
        "label": None,
        "confidence": None,
        "probabilities": {},
        "reason": "not_ready",
    }


def test_sensible_from_the_second_example(model):
    model.learn(text="免费领取奖品", label="spam")
    model.learn(text="明天下午开会", label="ham")
    assert model.predict("领取奖品").label == "spam"
    assert model.predict("下午开会").label == "ham"


@pytest.mark.parametrize("text", ["", "   ", "\u200b"])
def test_a_blank_text_is_refused(model, text):
    teach(model, SPAM_AND_HAM)
    with pytest.raises(InvalidInput, match="blank"):
        model.learn(text=text, label="spam")
    assert documents(model) == {"ham": 2, "spam": 2}


def test_a_text_without_words_counts_as_a_document(model):
    model.learn(text=":)", label="happy")
    assert documents(model) == {"happy": 1}
    assert model.status()["vocabulary"] == 0


def test_a_long_text_has_finite_probabilities(model):
    teach(model, SPAM_AND_HAM)
    shares = model.predict("cheap pills " * 5000).probabilities.values()
    assert all(map(math.isfinite, shares))
    assert sum(shares) == pytest.approx(1)


def test_ten_thousand_distinct_words_are_learned_whole(model, client):
    model.learn(text=" ".join(f"w{n}" for n in range(10_000)), label="long")
    assert len(word_counts(client)["long"]) == model.status()["vocabulary"] == 10_000


def test_awkward_labels_stay_apart(model, client):
    labels = ["vocab", "in", "a:b", "*", "{x}", "NA", "0", "007", "7"]
    teach(model, [(f"word{n}", label) for n, label in enumerate(labels)])
    assert [model.predict(f"word{n}").label for n in range(9)] == labels
    assert word_counts(client) == {label: {f"word{n}": 1} for n, label in enumerate(labels)}


def test_top_cuts_without_renormalising(model):
    teach(model, [(f"common word{n}", f"label{n}") for n in range(8)])
    every = model.predict("common word3", top=0).probabilities
    best = model.predict("common word3").probabilities
    assert (len(every), len(best)) == (8, 5)
    assert best.items() <= every.items()


def test_low_confidence_still_shows_probabilities(model):
    teach(model, SPAM_AND_HAM)
    model.configure(min_confidence=0.999)
    declined = model.predict("cash at")
    assert (declined.label, declined.reason) == (None, "low_confidence")
    assert declined.confidence == max(declined.probabilities.values())
    assert model.predict("cash at", min_confidence=0).label is not None


def test_the_label_limit_is_a_setting(model):
    model.configure(max_labels=2)
    teach(model, SPAM_AND_HAM)
    with pytest.raises(InvalidInput, match="limit of 2 labels"):
        model.learn(text="third", label="other")


def test_another_writers_label_shows_at_once(model, models):
    teach(model, SPAM_AND_HAM)
    assert model.predict("cash invoice").label == "spam"
    teach(models(), [("cash invoice", "billing")] * 3, prefix="other")
    assert model.explain("cash invoice") == models().explain("cash invoice")
    assert model.predict("cash invoice").label == "billing"


texts = st.lists(st.sampled_from([*"abcdef", "!"]), min_size=1, max_size=6).map(" ".join)
examples = st.lists(st.tuples(texts, st.sampled_from("XYZ")), min_size=15, max_size=50)


@settings(max_examples=25)
@given(examples, st.lists(texts, min_size=1, max_size=4))
def test_batches_equal_single_texts_and_evidence_adds_up(models, kind, rows, questions):
    models().drop()
    model = models(kind=kind)
    teach(model, [*rows, ("a", "X"), ("b", "Y")])
    for text, together in zip(questions, model.predict_many(questions), strict=True):
        alone = model.explain(text)
        assert alone["probabilities"] == pytest.approx(together.probabilities)
        for label, score in alone["scores"].items():
            parts = [item["contribution"][label] for item in alone["evidence"]]
            assert alone["prior"][label] + sum(parts) == pytest.approx(score)


@pytest.mark.parametrize(
    "limits",
    [
        {"tables._MOST_DENSE_CELLS": 0},
        {"batch._MANY_LABELS": 0},
        {"summing._FEW": 0},
        {"summing._FEW": 0, "summing._LONGEST_IN_SINGLE_PRECISION": 0, "batch._MANY_LABELS": 0},
        {"summing._FEW": 0, "summing._HELD_AT_ONCE": 50, "summing._MEASURED_AT_ONCE": 20},
        {"summing._FEW": 0, "summing._ADDED_AT_ONCE": 10},
        {"cells._FEW_KEYS": 0, "cells._CELLS_FOR_A_SEARCH": 10**6, "cells._SPARE_BITS": 0},
    ],
)
def test_the_arrays_for_many_labels_give_the_same_model(models, kind, monkeypatch, limits):
    rows = [(f"w{n % 7} w{n % 5} w{n % 11}!", f"label{n % 3}") for n in range(80)]

    def learned(name):
        model = models(name, kind=kind)
        teach(model, rows)
        model.label("e5", "label0")
        model.forget("e70")
        assert not problems(model)
        return model.explain("w1 w2 w3")["scores"]

    usual = learned("usual")
    for name, limit in limits.items():
        monkeypatch.setattr(f"bayestream.model.counts.{name}", limit)
    assert learned("other") == pytest.approx(usual, abs=1e-4)
