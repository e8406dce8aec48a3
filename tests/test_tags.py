"""What a multi-label model answers, and what it keeps through each operation."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

from bayestream import KINDS, InvalidInput
from tests.support.encoders import tiny_encoder
from tests.support.models import documents, expected_documents, expected_words, teach, weights
from tests.support.streams import key, word_counts
from tests.support.tagged import BOTH, ROWS, USUAL, sets_of, ticket, tickets


@pytest.fixture(params=KINDS)
def of_each_kind(request, models, tmp_path):
    encoder = {"encoder": str(tiny_encoder(tmp_path))} if request.param == "semantic" else {}
    return models(kind=request.param, multi_label=True, **encoder)


def test_each_label_has_its_own_probability(of_each_kind):
    teach(of_each_kind, ROWS)
    both, neither = of_each_kind.predict_many([BOTH, "hello team, thanks again today"])
    assert sorted(both.labels) == ["delivery", "refund"]
    assert both.labels == list(both.probabilities)[:2]
    assert (both.label, both.confidence) == next(iter(both.probabilities.items()))
    assert sum(both.probabilities.values()) > 1.5
    assert (neither.labels, neither.label, neither.reason) == ([], None, None)
    assert len(of_each_kind.predict(BOTH, top=1).probabilities) == 2


def test_an_explanation_adds_up_to_the_log_odds(of_each_kind):
    teach(of_each_kind, ROWS)
    found = of_each_kind.explain(BOTH + " late late unheard")
    assert set(found["scores"]) == set(USUAL)
    for label, score in found["scores"].items():
        parts = sum(each["contribution"][label] for each in found["evidence"])
        assert found["prior"][label] + parts == pytest.approx(score, abs=1e-3)
        assert found["probabilities"][label] == pytest.approx(1 / (1 + np.exp(-score)), abs=1e-4)


def test_it_declines_until_it_has_something_to_go_by(models):
    model = models(multi_label=True)
    for text, labels in [("hello", []), ("thanks", []), ("refund please", ["refund"])]:
        assert (model.predict("hello").reason, model.predict("hello").labels) == ("not_ready", [])
        model.learn(text=text, labels=labels)
    assert model.predict("refund please").labels == ["refund"]
    assert model.predict("unheard").reason == "no_known_words"


def test_everything_can_be_forgotten_after_merges_and_removals(of_each_kind, client):
    teach(model := of_each_kind, ROWS[:80])
    model.merge_labels(["damage"], into="delivery")
    model.remove_label("account")
    assert not model.check()
    for number in range(80):
        model.forget(f"e{number}")
    assert not model.check()
    assert (model.status()["documents"], word_counts(client)) == (0, {})
    assert not client.exists(key("cells"))


texts = st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=8).map(" ".join)


@settings(max_examples=30)
@given(st.lists(st.tuples(texts, st.sets(st.sampled_from("XYZ"))), max_size=25), texts)
def test_classic_is_the_textbooks_one_against_the_rest(models, rows, question):
    rows = [*rows, ("a", {"X", "Y", "Z"}), ("b", set())]
    models().drop()
    teach(model := models(kind="classic", multi_label=True), rows)
    words = CountVectorizer(analyzer=str.split)
    counts, asked = words.fit_transform([t for t, _ in rows]), words.transform([question + " a"])
    for label, share in model.predict(question + " a").probabilities.items():
        reference = MultinomialNB().fit(counts, [label in each for _, each in rows])
        assert share == pytest.approx(reference.predict_proba(asked)[0, 1])


@pytest.mark.parametrize("wanted", [["account"], [], ["account", "delivery", "refund"], ["new"]])
def test_a_correction_sticks(tagger, wanted):
    tagger.configure(min_confidence=0.99)
    tagger.predict(BOTH, id="m1")
    tagger.label("m1", wanted)
    teach(tagger, tickets(100, seed=1), prefix="later")
    assert sorted(tagger.predict(BOTH).labels) == wanted


def test_the_latest_of_many_corrections_holds(tagger):
    chance = random.Random(0)
    tagger.predict(BOTH, id="m1")
    for _ in range(20):
        tagger.label("m1", wanted := sorted(chance.sample(USUAL, chance.randrange(4))))
        assert sorted(tagger.predict(BOTH).labels) == wanted


def test_an_example_writes_only_to_its_own_labels(tagger, client):
    before = word_counts(client)
    tagger.learn(text="an unheard word", labels=["refund", "damage"])
    after = word_counts(client)
    assert {label for label in after if after[label] != before[label]} == {"refund", "damage"}


def test_history_and_undo_go_by_whole_sets(tagger, client):
    tagger.learn(id="m1", text=BOTH, labels=["refund", "delivery"], by="ana")
    tagger.label("m1", [], by="macro")
    assert [each["label"] for each in tagger.history("m1")] == [["delivery", "refund"], []]
    (change,) = tagger.undo(by="macro")["changes"]
    assert (change["label"], change["restored"]) == ([], ["delivery", "refund"])
    assert tagger.undo(by="ana", label="refund")["removed"] == 1
    assert word_counts(client) == expected_words(ROWS, "boosted")


def test_a_merge_counts_an_example_with_both_labels_once(tagger, client):
    tagger.merge_labels(["damage"], into="delivery")
    merged = [(text, {"delivery" if n == "damage" else n for n in tags}) for text, tags in ROWS]
    assert word_counts(client) == expected_words(merged, "boosted")
    assert documents(tagger) == expected_documents(merged)
    assert tagger.predict("the lid is cracked").labels == ["delivery"]


def test_removing_a_label_keeps_its_examples(tagger):
    assert tagger.remove_label("refund") == expected_documents(ROWS)["refund"]
    assert list(sets_of(tagger).values()) == [sorted({*tags} - {"refund"}) for _, tags in ROWS]
    assert tagger.predict(BOTH).labels == ["delivery"]


def test_a_rebuild_goes_from_one_label_to_several_and_back(models, client):
    single = [(text, tags[0]) for text, tags in ROWS if len(tags) == 1]
    teach(model := models(kind="boosted"), single)
    model.predict(BOTH, id="waiting")
    model.label("e0", "other", by="macro")

    model.rebuild(multi_label=True)
    model.undo(by="macro")
    assert word_counts(client) == expected_words(single, "boosted")
    assert [each["id"] for each in model.review()] == ["waiting"]
    model.label("waiting", ["refund", "delivery"])
    assert sorted(model.predict(BOTH).labels) == ["delivery", "refund"]

    with pytest.raises(InvalidInput, match=r"waiting.*exactly one label"):
        model.rebuild(multi_label=False)
    model.label("waiting", "refund")
    model.rebuild(multi_label=False)
    assert (model.predict(BOTH).labels, sets_of(model)["waiting"]) == (None, "refund")
    assert not model.check()


def test_an_export_and_a_csv_of_examples_bring_the_sets_back(tagger, models, cli, tmp_path):
    tagger.learn(id="odd", text="x", labels=["a;b", "{c}", "=1"])
    tagger.export_to(tmp_path / "export")
    (copy := models("copy")).import_from(tmp_path / "export")
    assert copy.predict(BOTH) == tagger.predict(BOTH)
    (tmp_path / "examples.csv").write_text(cli("examples", "--format", "csv").stdout)
    (fresh := models("fresh")).seed(tmp_path / "examples.csv", multi_label=True)
    assert sets_of(fresh) == sets_of(copy) == sets_of(tagger)


def test_a_model_that_keeps_no_text_still_replaces_a_set(models, client):
    model = models(multi_label=True, keep_text=False)
    model.learn(id="m1", text=BOTH, labels=["refund", "damage"])
    model.learn(id="m1", text=BOTH, labels=["refund", "delivery"])
    assert word_counts(client) == expected_words([(BOTH, ["refund", "delivery"])], "boosted")


class TestALateLabel:
    """The older tickets are about vouchers too, but nobody could tag them so."""

    @staticmethod
    def learn_it_late(model):
        older = tickets(1500, tags=(*USUAL, "voucher"))
        teach(model, [(text, {*tags} - {"voucher"}) for text, tags in older])
        teach(model, tickets(150, seed=1, tags=(*USUAL, "voucher")), "late")
        return model

    @staticmethod
    def f1(model):
        asked = tickets(300, seed=2, tags=(*USUAL, "voucher"))
        found = [("voucher" in tags, "voucher" in model.predict(t).labels) for t, tags in asked]
        return f1_score(*zip(*found, strict=True))

    def test_is_not_held_down_by_older_examples_even_after_a_rebuild(self, models):
        model = self.learn_it_late(models(multi_label=True))
        assert self.f1(model) > 0.9
        model.rebuild()
        assert self.f1(model) > 0.9

    def test_is_if_it_was_listed_from_the_start(self, models):
        listed = models(multi_label=True, labels=[*USUAL, "voucher"])
        assert self.f1(self.learn_it_late(listed)) < 0.5

    def test_does_not_go_on_everything_if_it_comes_in_a_row(self, tagger):
        chance = random.Random(1)
        teach(tagger, [(ticket(chance, ["voucher"]), ["voucher"]) for _ in range(20)], "late")
        assert self.f1(tagger) > 0.8


def test_thresholds_are_by_label(tagger):
    tagger.configure(label_confidence={"refund": 1, "account": 0.000001})
    assert sorted(tagger.predict(BOTH).labels) == ["account", "delivery"]


def test_a_target_precision_is_over_the_labels_given(models):
    chance, model = random.Random(0), models(multi_label=True, target_precision=0.97)
    # A text about damage has that label only half of the time.
    rows = [
        (t, [n for n in tags if n != "damage" or chance.random() < 0.5])
        for t, tags in tickets(2400)
    ]
    teach(model, rows[:2000])

    def precision(**options):
        answers = model.predict_many((text for text, _ in rows[2000:]), **options)
        pairs = zip(answers, rows[2000:], strict=True)
        return np.mean([name in tags for answer, (_, tags) in pairs for name in answer.labels])

    assert precision(min_confidence=0.2) < 0.92 < precision()
    tried = model.thresholds()["thresholds"]
    assert tried[20]["recall"] > tried[90]["recall"]
    assert tried[20]["precision"] < tried[90]["precision"]


def test_live_quality_counts_each_label_and_each_whole_set(tagger):
    before = tagger.status()["quality"]
    tagger.predict(BOTH, id="m1")
    tagger.label("m1", ["refund", "damage"])
    status = tagger.status()
    quality = status["quality"]
    assert (status["documents"], quality["scored"]) == (301, before["scored"] + 1)
    assert 0.8 < quality["micro_f1"] < before["micro_f1"]
    assert quality["labels"]["delivery"]["precision"] < before["labels"]["delivery"]["precision"]
    assert quality["labels"]["damage"]["recall"] < before["labels"]["damage"]["recall"]
    assert quality["estimate"]["measure"] == "exact_match"


def test_a_macro_that_adds_one_label_is_a_burst_and_can_be_undone(tagger, client):
    assert not tagger.status()["bursts"]
    before = weights(tagger)
    bad = [(text, [*tags, "account"]) for text, tags in tickets(120, 3, USUAL[:3])]
    tagger.learn_many(bad, by="macro")
    (burst,) = tagger.status()["bursts"]
    assert (burst["label"], burst["by"]) == ("account", "macro")
    assert weights(tagger) == pytest.approx(before, abs=0.5)
    tagger.undo(burst=burst["id"])
    assert word_counts(client) == expected_words(ROWS, "boosted")


def test_suspects_are_sets_with_a_label_too_many_or_too_few(tagger):
    tagger.learn(id="few", text=BOTH, labels=["refund"])
    tagger.learn(id="many", text="reset my password now", labels=["account", "damage"])
    found = {each["id"]: each["suggested"] for each in tagger.suspects()[:2]}
    assert found == {"few": ["delivery", "refund"], "many": ["account"]}


def test_review_and_topics_offer_and_take_sets(tagger):
    chance = random.Random(5)
    asked = [ticket(chance, tags) for tags in [["refund", "damage"], ["account"]] * 40]
    tagger.predict_many({"id": f"m{n}", "text": text} for n, text in enumerate(asked))
    assert {tuple(each["label"]) for each in tagger.review()} <= {
        ("damage", "refund"),
        ("account",),
    }
    topic = next(each for each in tagger.topics() if each["label"] == ["damage", "refund"])
    report = tagger.label_group(topic["ids"], ["damage", "refund"])
    assert tagger.history(topic["ids"][0])[0]["label"] == ["damage", "refund"]
    assert tagger.undo(group=report["group"])["removed"] == topic["size"]


def test_telling_words_are_against_the_examples_without_the_label(tagger):
    best = tagger.top("delivery")["delivery"]["telling"][0]
    assert (best["word"], best["other_count"]) == ("parcel", 0)
