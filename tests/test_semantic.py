"""The semantic kind's sums through every operation, with a tiny encoder."""

import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayestream import InvalidInput, UnknownId, encoders
from bayestream.encoders.running import Encoder
from bayestream.engine.snapshot import KIND_BLOBS, read_kind_blobs
from bayestream.model.kinds.gaussians import Sums
from bayestream.model.kinds.semantic import RECENT, SUMS, whole_sums
from tests.support.encoders import TOPICS, tiny_encoder
from tests.support.models import drain, store_of, teach
from tests.support.streams import key, predictions, xadd

WORDS = [word for words in TOPICS.values() for word in words]
FEW = [("cash refund", "money"), ("pizza lunch", "food"), ("flight hotel", "travel")]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def model(models, tiny):
    return models(encoder=tiny)


def some_rows(count, seed=0):
    chance = random.Random(seed)
    labels = chance.choices(list(TOPICS), k=count)
    return [
        (" ".join(chance.choices(TOPICS[label], k=3) + chance.choices(WORDS, k=2)), label)
        for label in labels
    ]


def blobs(model):
    store = store_of(model)
    return read_kind_blobs(store, store.current())


def stored_sums(model):
    sums, names = whole_sums(blobs(model)), store_of(model).current().state.names
    by_name = {names.name_of(label): row.tolist() for label, row in sums.by_label.items()}
    return by_name, sums.products.tolist() if sums.products.any() else None


def sums_of(rows, encoder):
    vectors = encoders.load(encoder).encode([text for text, _ in rows]).astype(np.int64)
    by_name = defaultdict(int)
    for (_, label), vector in zip(rows, vectors, strict=True):
        by_name[label] += np.array([1, *vector])
    products = (vectors.T @ vectors).tolist() if rows else None
    return {label: row.tolist() for label, row in by_name.items()}, products


def kept_rows(model):
    return [(each["text"], each["label"]) for each in model.examples()]


def test_it_answers_by_meaning_where_boosted_knows_no_word(model, models):
    plain = models("plain")
    for each in (model, plain):
        teach(each, FEW)
    asked = ["invoice payment", "soup", "ferry ticket"]
    assert [each.label for each in model.predict_many(asked)] == list(TOPICS)
    assert {each.reason for each in plain.predict_many(asked)} == {"no_known_words"}
    assert model.predict("zzz qqq").reason == "no_known_words"


def test_listed_labels_are_answered_from_their_names_and_then_from_examples(models, tiny):
    model = models(encoder=tiny, labels=["cash_refund", "pizza", "travel"])
    first = model.predict("invoice")
    assert first.label == "cash_refund"
    model.learn(text="soup bread", label="pizza")
    assert [model.predict(text).label for text in ("dinner", "ferry")] == ["pizza", "travel"]
    teach(model, [(f"invoice {n}", "travel") for n in range(10)])
    assert model.predict("invoice").label == "travel"
    assert not model.check()


@pytest.mark.parametrize("count", [3, 300])
def test_forgetting_leaves_every_sum_as_it_was(model, tiny, count):
    teach(model, some_rows(count))
    before = stored_sums(model)
    assert before == sums_of(some_rows(count), tiny)
    teach(model, some_rows(80, seed=1), "x")
    assert stored_sums(model) != before
    for n in range(80):
        model.forget(f"x{n}")
    assert stored_sums(model) == before


def test_the_stored_vector_is_subtracted_though_the_encoder_now_gives_another(model, monkeypatch):
    teach(model, FEW)
    before = stored_sums(model)
    model.learn(text="soup bread", label="food", id="x")
    usual = Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, texts: usual(self, texts) // 2)
    model.learn(text="soup bread", label="money", id="x")
    model.forget("x")
    assert stored_sums(model) == before


_ids, _labels = st.sampled_from([f"e{n}" for n in range(64, 74)]), st.sampled_from([*TOPICS, "z"])
_texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join)
_STEPS = {
    "learn": (lambda m, i, label, text: m.learn(id=i, text=text, label=label, by="ann")),
    "label": (lambda m, i, label, text: m.label(i, label, by="ann")),
    "predict": (lambda m, i, label, text: m.predict(text, id=i)),
    "forget": (lambda m, i, label, text: m.forget(i)),
    "undo": (lambda m, i, label, text: m.undo(by="ann")),
    "merge": (lambda m, i, label, text: m.merge_labels([label], into="food")),
    "rename": (lambda m, i, label, text: m.rename_label(label, label + "2")),
    "remove": (lambda m, i, label, text: m.remove_label(label)),
    "window": (lambda m, i, label, text: m.configure(window=len(text))),
}


def test_after_any_steps_the_sums_are_those_of_the_kept_examples(model, tiny):
    @settings(max_examples=25)
    @given(st.lists(st.tuples(st.sampled_from([*_STEPS]), _ids, _labels, _texts), min_size=6))
    def run(steps):
        model.drop()
        model.create(encoder=tiny)
        teach(model, some_rows(70))
        for name, *arguments in steps:
            try:
                _STEPS[name](model, *arguments)
            except (InvalidInput, UnknownId):
                continue
            assert stored_sums(model) == sums_of(kept_rows(model), tiny)
        assert not model.check()

    run()


@pytest.mark.parametrize("later", [0, 200])
def test_no_blob_holds_an_erased_vector(model, client, tiny, later):
    (vector,) = map(bytes, encoders.load(tiny).encode(["coins ferry soup"]))
    teach(model, some_rows(200))
    model.learn(text="coins ferry soup", label="own", id="secret")
    assert vector in blobs(model)[RECENT]
    teach(model, some_rows(later, seed=1), "x")
    model.label("secret", "food")
    model.erase(["secret"])
    assert not any(vector in data for data in client.hvals(key("blobs")))
    assert stored_sums(model) == sums_of(kept_rows(model), tiny)


def test_one_label_does_not_send_the_sums(model):
    def field():
        return store_of(model).current().state.blobs[KIND_BLOBS + SUMS]

    teach(model, some_rows(200))
    before = field()
    model.learn(text="soup", label="food")
    model.label("e0", "other")
    assert field() == before
    for text, label in some_rows(70, seed=1):
        model.learn(text=text, label=label)
    assert field() != before


def test_a_late_label_is_encoded_before_the_turn_and_only_if_it_must_be(
    model, monkeypatch, tmp_path
):
    teach(model, FEW)
    model.predict("soup bread", id="late")
    model.rebuild(encoder=tiny_encoder(tmp_path, width=8, seed=1))
    model.predict("bread dinner", id="later")
    usual, turns = Encoder.encode, []

    def encode(self, texts):
        turns.append(store_of(model).holds_lock)
        return usual(self, texts)

    monkeypatch.setattr(Encoder, "encode", encode)
    model.label("late", "food")
    model.label("later", "food")
    assert turns == [False]


def test_a_worker_learns_answers_and_takes_late_labels(model, server, client, tiny):
    rows = some_rows(1200)
    xadd(client, [{"text": text, "label": label} for text, label in rows])
    xadd(client, [{"id": "q", "text": "soup"}, {"id": "q", "label": "money"}])
    drain(server.url)
    assert [each["label"] for each in predictions(client)] == ["food"]
    assert stored_sums(model) == sums_of([*rows, ("soup", "money")], tiny)


def test_export_and_rebuild_carry_it(model, models, tiny, tmp_path):
    rows = some_rows(100)
    teach(model, rows)
    model.learn(text="soup", label="food")
    wanted = sums_of([*rows, ("soup", "food")], tiny)
    model.export_to(tmp_path / "model.gz")
    (copy := models("copy")).import_from(tmp_path / "model.gz")
    assert copy.predict("ferry").probabilities == model.predict("ferry").probabilities
    assert stored_sums(copy) == wanted

    model.rebuild(kind="classic")
    assert not blobs(model)
    assert model.configure().encoder is None
    assert model.rebuild(encoder=tiny, dry_run=True)["comparison"]["new"]["accuracy"] > 0.8
    model.rebuild(encoder=tiny)
    assert stored_sums(model) == wanted
    assert not model.check()


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda sums: Sums({}, sums.products).packed(), "as many examples"),
        (lambda sums: Sums(sums.by_label, sums.products // 2).packed(), "do not agree"),
        (lambda sums: sums.packed()[:-9], "cannot be read"),
    ],
)
def test_check_sees_damaged_sums(model, client, damage, problem):
    teach(model, some_rows(100))
    field = store_of(model).current().state.blobs[KIND_BLOBS + SUMS]
    client.hset(key("blobs"), field, damage(whole_sums(blobs(model))))
    (found,) = model.check()
    assert problem in found


def test_sums_past_32_bits_are_stored_whole():
    sums = Sums.unpacked(b"", 2).plus({(1, bytes([127, 129])): 10**6})
    stored = Sums.unpacked(sums.packed(), 2)
    assert stored.products.tolist() == [[16129e6, -16129e6], [-16129e6, 16129e6]]
    assert stored.by_label[1].tolist() == [1e6, 127e6, -127e6]


def test_an_explanation_has_words_and_meaning_and_adds_up(model, cli):
    teach(model, some_rows(50))
    answer = model.explain("soup and cash")
    assert {"word", "meaning"} <= {item["type"] for item in answer["evidence"]}
    for label, score in answer["scores"].items():
        parts = sum(item["contribution"][label] for item in answer["evidence"])
        assert answer["prior"][label] + parts == pytest.approx(score, abs=1e-4)
    assert "<meaning>: what the whole text" in cli("predict", "soup", "--explain").stdout


def test_a_field_has_meaning_too(models, tiny):
    model = models(encoder=tiny, fields=["subject"])
    teach(model, FEW)
    assert model.predict("zzz", fields={"subject": "ferry"}).label == "travel"
