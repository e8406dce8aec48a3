"""Correcting the answer to a text that has no id."""

import pytest

from bayestream import InvalidInput

TEXT = "my gift voucher has expired"


@pytest.fixture
def shop(models):
    def make(**settings):
        model = models(**settings)
        model.learn_many([("refund my gift", "billing"), ("where is my parcel", "shipping")] * 3)
        return model

    return make


def vouchers(model):
    return {each["id"]: each["label"] for each in model.examples(containing="voucher")}


def test_a_new_text_is_one_example_however_often_it_is_corrected(shop):
    model = shop()
    first = model.correct(TEXT, "shipping", by="ana")
    assert (model.predict(TEXT).label, first["is_relabel"]) == ("shipping", False)
    assert model.correct(TEXT, "shipping", by="ana") == first
    assert model.correct(f" {TEXT}\n", "billing") == {"ids": first["ids"], "is_relabel": True}
    assert list(vouchers(model).values()) == ["billing"]
    assert not model.review()


def test_a_relabelled_example_is_not_copied_by_a_retry_and_can_be_undone(shop):
    model = shop()
    model.learn(text=TEXT, label="billing", id="old", by="import")
    for _ in range(2):
        assert model.correct(TEXT, "Shipping", by="ana")["ids"] == ["old"]
    assert vouchers(model) == {"old": "shipping"}
    model.undo(by="ana")
    assert vouchers(model) == {"old": "billing"}


def test_a_message_that_only_looks_the_same_keeps_its_label(shop):
    model = shop(fields=["subject"])
    model.learn(text=f"{TEXT} again", label="billing", id="longer")
    model.learn(text=TEXT, fields={"subject": "Christmas"}, label="billing", id="titled")
    model.learn(text=TEXT, label="billing", id="reused")
    model.predict("a new ticket", id="reused")
    (own,) = model.correct({"text": TEXT}, "shipping")["ids"]
    assert vouchers(model) == dict.fromkeys(["longer", "titled", "reused"], "billing") | {
        own: "shipping"
    }
    assert model.message("reused")["is_waiting"]


def test_a_long_text_finds_its_example_without_the_subject(shop):
    model, text = shop(fields=["subject"]), f"{TEXT}, though I bought it only last week"
    model.learn(text=text, fields={"subject": "Christmas"}, label="billing", id="old")
    model.correct(text, "shipping")
    assert vouchers(model) == {"old": "shipping"}


def test_several_copies_need_a_yes(shop):
    model = shop(multi_label=True)
    model.learn_many([(TEXT, ["billing"])] * 2)
    with pytest.raises(InvalidInput) as refusal:
        model.correct(TEXT, [])
    assert refusal.value.problem["code"] == "several_copies"
    assert list(vouchers(model).values()) == [["billing"]] * 2
    model.correct(TEXT, [], yes=True)
    assert list(vouchers(model).values()) == [[], []]


@pytest.mark.parametrize(
    ("text", "label"), [(TEXT, "unlisted"), (TEXT, ["a", "b"]), (" ", "billing")]
)
def test_a_refusal_keeps_nothing(shop, text, label):
    model = shop(labels=["billing", "shipping"])
    with pytest.raises(InvalidInput):
        model.correct(text, label)
    assert (model.review(), model.summary()["documents"]) == ([], 6)
