"""A label lands on the version of the message that its sender saw."""

import pytest

from bayestream import InvalidInput, Stale, UnknownId
from tests.support.models import SPAM_AND_HAM, documents, teach


@pytest.fixture
def seen(model):
    teach(model, SPAM_AND_HAM)
    model.predict("cash for lunch", id="m")
    return model.review()[0]["version"]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda model: model.label("m", "ham", by="bo"), Stale),
        (lambda model: model.label("m", "spam", by="bo"), Stale),
        (lambda model: model.predict("another text", id="m"), Stale),
        (lambda model: model.learn(id="m", text="another text", label="ham"), Stale),
        (lambda model: model.forget("m"), UnknownId),
        (lambda model: model.erase(["m"]), UnknownId),
    ],
)
def test_a_label_for_a_message_that_has_changed_is_refused(model, seen, change, error):
    change(model)
    before = list(model.examples())
    with pytest.raises(error):
        model.label("m", "spam", by="ana", version=seen)
    assert list(model.examples()) == before


def test_a_redelivery_or_a_rebuild_is_no_change(model, seen):
    model.predict("cash for lunch", id="m")
    model.rebuild()
    model.label("m", "spam", by="ana", version=seen)
    assert (model.message("m")["given"], model.message("m")["by"]) == ("spam", "ana")


def test_a_retry_does_nothing_even_after_the_label_was_taken_back(model, seen):
    for _ in range(2):
        model.label("m", "spam", by="ana", version=seen)
        assert documents(model) == {"spam": 3, "ham": 2}
    for _ in range(2):
        model.take_back("m", seen, by="ana")
        model.label("m", "spam", by="ana", version=seen)
        assert model.message("m")["is_waiting"]
    model.label("m", "spam", by="ana", version=model.message("m")["version"])
    assert documents(model) == {"spam": 3, "ham": 2}


def test_taking_back_leaves_every_other_label(model, seen):
    model.label("m", "spam", by="ana", version=seen)
    model.label("m", "ham", by="ana")
    model.take_back("m", seen, by="bo")
    model.take_back("m", seen, by="ana")
    assert [each["state"] for each in model.history("m")] == ["undone", "current", "undo"]


def test_a_new_text_awaits_a_label_again_once_its_own_is_taken_back(model, seen):
    model.predict("a new text", id="e0")
    model.label("e0", "ham", by="ana", version=(version := model.message("e0")["version"]))
    model.take_back("e0", version, by="ana")
    assert {each["id"]: each["text"] for each in model.review()}["e0"] == "a new text"
    assert next(model.examples(label="spam"))["text"] == SPAM_AND_HAM[0][0]


def test_reservations_are_kept_added_to_and_given_up(model, seen):
    model.predict_many([{"id": n, "text": f"cash {n}"} for n in range(3)])
    held = [each["id"] for each in model.reserve("ana", ["m", "gone"], more=2)["messages"]]
    other = model.reserve("bo", ["m"], more=5)
    assert (held[0], len(held), other["taken"], other["with_others"]) == ("m", 3, ["m"], 2)
    model.reserve("ana")
    assert len(model.review(reviewer="bo")) == 4


def test_a_list_of_lone_labels(model, seen):
    rows = [{"id": "m", "label": "spam", "version": seen}, {"id": "e1", "label": "spam"}]
    assert model.learn_many(rows, by="ana") == ["m", "e1"]
    assert [each["id"] for each in model.examples(by="ANA")] == ["m", "e1"]


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.review(None),
        lambda model: model.review("3"),
        lambda model: model.review(reviewer=[]),
        lambda model: model.review(skip=[[]]),
        lambda model: model.reserve(" "),
        lambda model: model.label("m", "spam", version=1),
        lambda model: model.take_back("m", None),
        lambda model: model.examples(containing=5),
        lambda model: model.example_page(after=5),
        lambda model: model.erase(containing=5),
        lambda model: model.undo(burst="x"),
        lambda model: model.replay(["1-1"], changes=["x"]),
        lambda model: model.dead_letters(after="x"),
    ],
)
def test_a_value_of_the_wrong_type_is_named(models, call):
    teach(model := models(), SPAM_AND_HAM)
    with pytest.raises(InvalidInput):
        call(model)
