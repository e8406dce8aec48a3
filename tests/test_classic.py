import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from tests.support.models import SPAM_AND_HAM, teach

texts = st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=8).map(" ".join)
examples = st.lists(st.tuples(texts, st.sampled_from("XYZ")), max_size=25)


@settings(max_examples=60)
@given(examples, texts, st.sampled_from([0.01, 1.0, 7.5]), st.integers(1, 27), st.randoms())
def test_equals_scikit_learn_for_any_order_and_batch_size(
    models, rows, question, alpha, size, chance
):
    rows = [*rows, ("a", "X"), ("b", "Y")]
    words = CountVectorizer(analyzer=str.split)
    counts = words.fit_transform([text for text, _ in rows])
    reference = MultinomialNB(alpha=alpha).fit(counts, [label for _, label in rows])

    models().drop()
    model = models(alpha=alpha)
    chance.shuffle(rows)
    for start in range(0, len(rows), size):
        teach(model, rows[start : start + size], prefix=f"{start}-")

    question += " a unseen"
    expected = reference.predict_joint_log_proba(words.transform([question]))[0]
    scores = model.explain(question)["scores"]
    assert scores == pytest.approx(dict(zip(reference.classes_, expected, strict=True)), abs=1e-9)
    shares = reference.predict_proba(words.transform([question]))[0]
    found = model.predict(question).probabilities
    assert np.allclose([found[label] for label in reference.classes_], shares)


def test_alpha_zero_gives_finite_scores(models):
    model = models(alpha=0)
    teach(model, SPAM_AND_HAM)
    assert all(map(math.isfinite, model.explain("cash lunch")["scores"].values()))


def test_explanation_has_counts_and_likelihoods(models):
    model = models(kind="classic")
    teach(model, [("red red apple", "fruit"), ("blue sky", "air")])
    (red,) = model.explain("red")["evidence"]
    assert red["count"] == {"fruit": 2, "air": 0}
    assert red["likelihood"] == pytest.approx({"fruit": 3 / 7, "air": 1 / 6})
    assert red["log_likelihood"]["fruit"] == pytest.approx(math.log(3 / 7))


def test_a_new_alpha_reaches_a_model_that_is_already_open(models):
    model, other = models(kind="classic"), models()
    teach(model, SPAM_AND_HAM)
    before = model.predict("cash").confidence
    other.configure(alpha=100)
    assert 0.5 < model.predict("cash").confidence < before
