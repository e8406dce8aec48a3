"""Wrong labels: finding them, and a target precision that outlives them."""

import pytest

from tests.support import labelling as person
from tests.support.data import rows
from tests.support.encoders import tiny_encoder
from tests.support.models import store_of, teach
from tests.test_labelling import SUBJECTS, tickets
from tests.test_semantic import some_rows

TABLE = {key: row for label in SUBJECTS for key, row in tickets(label, 50).items()}
SLIPS = tickets("shipping", 4, "slip")


@pytest.fixture
def slipped(model):
    person.seed_rows(model, TABLE, by="import")
    model.learn_many([(text, "billing") for text, _ in SLIPS.values()], ids=list(SLIPS), by="bo")
    return model


def suspected(model):
    return {each["id"] for each in model.suspects()}


def test_it_names_the_labels_their_sender_and_their_pair(slipped, cli):
    found = slipped.suspects()
    assert {(e["id"], e["label"], e["suggested"], e["by"]) for e in found} == {
        (key, "billing", "shipping", "bo") for key in SLIPS
    }
    assert (found.judged, wrong := found.probably_wrong) in ((204, 3), (204, 4))
    assert found.senders == [{"by": "bo", "suspects": wrong, "examples": 4}]
    assert found.pairs == [{"label": "billing", "suggested": "shipping", "suspects": wrong}]
    assert cli.lines("suspects", "-n", 2) == found[:2]
    assert f"probably wrong: {wrong} of 204 examples" in cli("suspects").stdout


def test_copies_of_a_text_do_not_vouch_for_each_other(model):
    person.seed_rows(model, TABLE)
    texts = ["parcel tracking late", "Parcel  tracking LATE"] * 6
    teach(model, [(text, "billing") for text in texts])
    assert suspected(model) == {f"e{n}" for n in range(12)}


def test_the_total_is_about_right_with_two_labels(data, models):
    noisy, wrong = person.flipped(person.drawn("sms", 0), 0.1, 0)
    person.seed_rows(model := models(), noisy)
    assert model.suspects().probably_wrong == pytest.approx(len(wrong), rel=0.3)


def test_a_mistyped_label_is_a_suspect(model):
    person.seed_rows(model, TABLE | {"typo": ("invoice charged twice", "biling")})
    assert [(e["id"], e["suggested"]) for e in model.suspects()] == [("typo", "billing")]


def test_a_confirmed_label_does_not_return(slipped, cli):
    first, second, third, fourth = slipped.suspects()
    slipped.label(first["id"], "billing", by="ann", version=first["version"])
    slipped.label(second["id"], "billing", by="bo")
    slipped.label(third["id"], "voucher", by="ann", version=third["version"])
    slipped.learn(id=fourth["id"], text=fourth["text"], label="billing", by="sync")
    slipped.rebuild()
    assert suspected(slipped) == {fourth["id"]}
    slipped.take_back(first["id"], first["version"], by="ann")
    assert suspected(slipped) == {first["id"], fourth["id"]}
    assert "labelled 2 of 2" in cli("review", "--suspects", input="ka").stdout
    assert not suspected(slipped)


def test_a_relabel_that_nobody_looked_at_is_still_a_suspect(slipped):
    slipped.label("voucher-1", "technical", by="macro")
    assert "voucher-1" in suspected(slipped)


def test_it_works_with_an_encoder_and_with_next_to_nothing(models, tmp_path):
    model = models(encoder=tiny_encoder(tmp_path))
    assert model.suspects() == []
    model.learn(text="soup pizza bread", label="money", id="slip")
    assert model.suspects() == []
    teach(model, some_rows(150))
    assert model.suspects()[0]["id"] == "slip"


def test_a_target_says_why_it_is_not_met_and_follows_the_mending(data, models, cli):
    table, test = person.drawn("banking77", 0), rows("banking77", "test")
    noisy, wrong = person.flipped(table, 0.1, 0)
    person.seed_rows(model := models(), noisy)
    why = cli("configure", "--target-precision", "0.95").stderr
    assert "`bayestream suspects`" in why
    assert "The best that can be shown is" in why
    assert why == cli("predict", test[0][0]).stderr
    cli(*why.split("`")[-2].split()[1:])
    assert person.outcome(model, test)[0] > 0.1

    model.configure(target_precision=0.95)
    found = model.suspects(len(wrong))
    assert sum(each["id"] in wrong for each in found) >= 0.9 * len(wrong)
    model.learn_many(
        [{"id": each["id"], "label": table[each["id"]][1]} for each in found], by="ann"
    )
    answered, right = person.outcome(model, test)
    assert (answered >= 0.7, right / answered >= 0.94, model.status()["warnings"]) == (
        True,
        True,
        [],
    )
    model.undo(by="ann")
    assert model.status()["quality"]["unmet_target"]


def test_a_mended_label_counts_as_if_it_had_been_right(slipped):
    def right():
        return store_of(slipped).current().state.figures.reliability.above()[1][0]

    before = right()
    for key in SLIPS:
        slipped.label(key, "shipping", by="ann")
    assert right() == pytest.approx(before + 4, abs=0.05)
    slipped.undo(by="ann")
    assert right() == pytest.approx(before, abs=0.05)
