import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from bayestream import KINDS, InvalidInput
from bayestream.sklearn import BayestreamClassifier
from tests.support.data import rows
from tests.support.encoders import tiny_encoder

TEXTS = ["win cash now", "cash prize", "lunch at noon", "see you at lunch"]
LABELS = ["spam", "spam", "ham", "ham"]


def spelled(numbers):
    return [
        " ".join(
            f"c{n}s{step}v{int(v * step + 1000)}" for n, v in enumerate(row) for step in (1, 3)
        )
        for row in np.asarray(numbers, float)
    ]


class OnNumbers(BayestreamClassifier):
    """scikit-learn's checks bring tables of numbers, which this writes out as words."""

    def _learn(self, X, *others, **options):
        return super()._learn(spelled(X), *others, **options)

    def _scores(self, X):
        return super()._scores(spelled(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.no_validation = True
        tags.input_tags.string = tags.input_tags.one_d_array = False
        return tags


# They are about the width or the storage of a table of numbers.
NOT_ABOUT_TEXT = ("sparse", "n_features", "check_fit1d", "check_fit2d_predict1d", "array_api")
CHECKS = [
    check
    for _, check in estimator_checks.estimator_checks_generator(OnNumbers())
    if not any(word in check.func.__name__ for word in NOT_ABOUT_TEXT)
]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.func.__name__)
def test_estimator_checks(check, kind):
    check(OnNumbers(kind))


@pytest.mark.parametrize("any_kind", KINDS)
@pytest.mark.parametrize(
    "name",
    [
        *("estimator_cloneable", "estimator_repr", "no_attributes_set_in_init", "set_params"),
        *("get_params_invariance", "parameters_default_constructible", "mixin_order"),
        *("do_not_raise_errors_in_init_or_set_params", "valid_tag_types"),
    ],
)
def test_the_checks_that_need_no_data(any_kind, name):
    """By name, since `check_estimator` skips nearly all for an estimator of texts."""
    check = getattr(estimator_checks, f"check_{name}")
    check("BayestreamClassifier", BayestreamClassifier(any_kind))


@pytest.mark.parametrize(
    "pair",
    [(10, 9), (True, False), (2.0, -1.0), (" a", "a"), ("", "x" * 300), ("é", "e\u0301")],
    ids=lambda pair: repr(pair)[:20],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_labels_come_back_as_they_were(pair, container):
    labels = [pair[0], pair[0], pair[1], pair[1]]
    found = BayestreamClassifier().fit(TEXTS, container(labels)).predict(TEXTS).tolist()
    assert found == labels
    assert type(found[0]) is type(labels[0])


def test_every_text_gets_probabilities(kind):
    odd = ["", "  ", None, np.nan, "zzqx", "?!"]
    model = BayestreamClassifier(kind).fit([*TEXTS, ""], [*LABELS, "ham"])
    for texts in (odd, odd[:1]):
        assert model.predict_proba(texts).sum(axis=1) == pytest.approx([1] * len(texts))
    assert model.predict_proba([]).shape == (0, 2)
    unsmoothed = BayestreamClassifier("classic", alpha=0).fit(TEXTS, LABELS)
    assert unsmoothed.predict_proba(["cash lunch"]).sum() == pytest.approx(1)


def test_classic_is_multinomial_naive_bayes():
    texts, labels, probes = [*TEXTS, ""], [*LABELS, "ham"], ["cash at noon", "", "zzqx"]
    theirs = make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.3)).fit(texts, labels)
    ours = BayestreamClassifier("classic", alpha=0.3).fit(texts, labels)
    assert ours.predict_proba(probes) == pytest.approx(theirs.predict_proba(probes))


def test_partial_fit_goes_on_after_pickling(kind):
    model = BayestreamClassifier(kind).partial_fit(TEXTS[:2], LABELS[:2], classes=["spam", "work"])
    assert model.predict_proba(["lunch"]).tolist() == [[1, 0]]
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        each.partial_fit(TEXTS[2:], LABELS[2:])
    assert copy.classes_.tolist() == ["ham", "spam", "work"]
    assert copy.predict(TEXTS).tolist() == LABELS
    assert np.array_equal(copy.predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert copy.fit(TEXTS, [1, 1, 2, 2]).classes_.tolist() == [1, 2]


def test_a_dataframe(kind):
    table = pd.DataFrame(
        {"subject": ["hi", None, "hi", None], "channel": [1, 1, 2, 2], "y": LABELS}
    )
    model = BayestreamClassifier(kind, fields=["subject"], attributes=["channel"])
    assert model.fit(pd.concat([table] * 5), LABELS * 5).predict(table).tolist() == LABELS
    with pytest.raises(InvalidInput, match="needs 'text', and this has 'subject'"):
        BayestreamClassifier(kind).fit(table, table.y)


@pytest.mark.parametrize(
    ("settings", "texts", "cause"),
    [
        ({"kind": "best"}, TEXTS, "kind must be"),
        ({"alpha": 2}, TEXTS, "alpha belongs to classic"),
        ({}, TEXTS[:3], "3 texts and 4 labels"),
        ({}, "cash", "a list of texts"),
        ({}, [*TEXTS[:3], 7], "row 3: text must be a string"),
    ],
)
def test_refusals(settings, texts, cause):
    with pytest.raises(ValueError, match=cause):
        BayestreamClassifier(**settings).fit(texts, LABELS)


def test_sorted_rows_give_what_seed_gives(data, models, tmp_path):
    table = pd.DataFrame(rows("trec", "train")[:600], columns=["text", "label"]).sort_values(
        "label"
    )
    table.to_csv(tmp_path / "sorted.csv", index=False)
    (seeded := models()).seed(tmp_path / "sorted.csv")
    fitted = BayestreamClassifier().fit(table.text, table.label)
    probes = [text for text, _ in rows("trec", "test")[:50]]
    answers = seeded.predict_many(probes, top=0)
    wanted = [[each.probabilities[label] for label in fitted.classes_] for each in answers]
    assert fitted.predict_proba(probes) == pytest.approx(np.array(wanted))


def test_in_a_pipeline_and_a_search(data):
    texts, labels = map(np.array, zip(*rows("sms", "train")[:600], strict=True))
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), BayestreamClassifier())
    assert cross_val_score(clone(pipeline), texts, labels, cv=2, scoring="roc_auc").min() > 0.9
    grid = {"alpha": [1e6, 1], "stop_words": [None, "english"]}
    search = GridSearchCV(BayestreamClassifier("classic"), grid, cv=2, error_score="raise")
    assert search.fit(texts, labels).best_params_["alpha"] == 1


def test_without_scikit_learn_the_error_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "bayestream.sklearn")
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    with pytest.raises(ImportError, match="pip install 'scikit-learn"):
        importlib.import_module("bayestream.sklearn")


def test_one_column_and_a_relative_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_encoder(tmp_path / "mine")
    texts = np.array([["cash"], ["soup"]])
    for table in (texts, texts.tolist(), pd.DataFrame(texts, columns=["body"])):
        classifier = BayestreamClassifier("semantic", encoder="mine").fit(table, ["money", "food"])
        assert classifier.predict(table).tolist() == ["money", "food"]
