"""Refused messages, and the reports of replay, erase and import, carry problems."""

import pytest

from bayestream import InvalidInput, UnknownId, Unreachable
from bayestream.problems import messages, problem
from bayestream.stream.entries import MAX_ENTRY_FIELDS
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.streams import dead_letters, key, xadd

PAGE_REASON = b"bayestream.page_reason"
UNLISTED = {"text": "late parcel", "label": "shipping"}


@pytest.fixture
def listing(models):
    return models(kind="classic", labels=["billing", "tech"])


@pytest.fixture
def refuse(server, client):
    def send_and_drain(message):
        (entry,) = xadd(client, [message])
        assert drain(server.url) == {"dead": 1}
        return entry

    return send_and_drain


def codes(report):
    return [each["code"] for each in report["problems"]]


def test_a_letter_has_the_pages_reason_beside_its_fields(listing, refuse):
    refuse(UNLISTED)
    (letter,) = listing.dead_letters()
    assert letter["reason"].endswith("`configure --labels` changes the list")
    assert "An admin can change the list" in letter["page_reason"]
    assert letter["fields"] == UNLISTED


def test_a_reason_that_is_the_same_on_the_page_is_stored_once(listing, refuse, client):
    entry = refuse({"op": "forget"})
    assert dead_letters(client) == [
        {b"op": b"forget", b"reason": b"forget needs an id", b"entry": entry.encode()}
    ]
    assert next(listing.dead_letters())["page_reason"] == "forget needs an id"


def test_a_letter_of_a_release_shows_its_reason_and_is_replayed(listing, server, client):
    reason = "the model is at its limit; raise it with `configure --max-labels`"
    client.xadd(key("dead"), {"text": "card", "label": "tech", "reason": reason, "entry": "5-0"})
    assert next(listing.dead_letters())["page_reason"] == reason
    listing.replay()
    assert drain(server.url) == {"learned": 1}


def test_a_producers_field_cannot_pass_for_the_pages_reason(listing, refuse):
    sent = {"op": "forget", PAGE_REASON.decode(): "mine"}
    refuse(sent)
    (letter,) = listing.dead_letters()
    assert (letter["page_reason"], letter["fields"]) == ("forget needs an id", sent)


def test_a_mended_letter_gets_the_reason_of_its_new_refusal(listing, refuse, server, client):
    refuse(UNLISTED)
    (letter,) = listing.dead_letters()
    listing.replay([letter["id"]], changes={"label": "parcels"})
    drain(server.url)
    (again,) = listing.dead_letters()
    assert again["page_reason"].startswith("'parcels' is not one")
    assert again["fields"] == UNLISTED | {"label": "parcels"}


def test_the_pages_reason_takes_no_room_from_a_replayed_letter(listing, refuse, server):
    room = MAX_ENTRY_FIELDS - len(UNLISTED) - len(["reason", "entry", "bayestream.letter"])
    refuse(UNLISTED | {f"extra{n}": "x" for n in range(room)})
    listing.configure(labels=[])
    listing.replay()
    assert drain(server.url) == {"learned": 1}
    assert documents(listing) == {"shipping": 1}


@pytest.mark.parametrize("is_from_the_start", [True, False])
def test_a_letter_without_its_text_keeps_the_pages_reason(listing, refuse, is_from_the_start):
    listing.configure(keep_text=not is_from_the_start)
    refuse(UNLISTED)
    listing.configure(keep_text=False)
    (letter,) = listing.dead_letters()
    assert letter["fields"] == {"label": "shipping"}
    assert "An admin can" in letter["page_reason"]


def test_an_erase_does_not_search_the_pages_wording(listing, refuse, client):
    refuse(UNLISTED)
    for ours in ("an admin can", "page_reason"):
        assert not listing.erase(containing=ours, dry_run=True)["ids"]
    assert listing.erase(containing="late parcel")["entries"]["dead"] == 1
    assert not dead_letters(client)


def test_a_replay_has_a_problem_for_each_letter_that_it_leaves(listing, refuse):
    refuse({"op": "forget"})
    refuse({"data": "[]"})
    report = listing.replay()
    assert codes(report) == ["missing_id", "invalid_json"]
    assert {each["letter"]: each["message"] for each in report["problems"]} == report["reasons"]
    assert list(report["reasons"]) == [each["id"] for each in listing.dead_letters()]


def test_an_error_about_one_row_of_many_keeps_its_code(listing):
    with pytest.raises(InvalidInput, match=r"^row 1: text is blank$") as blank:
        listing.learn_many([("card", "billing"), (" ", "tech")])
    assert blank.value.problem["code"] == "blank_text"

    with pytest.raises(InvalidInput, match=r"list\. 1 of the 2 rows were learned$") as unlisted:
        listing.learn_many([("card", "billing"), ("parcel", "shipping")])
    found = unlisted.value.problem
    assert (found["code"], found["place"], found["learned"]) == ("label_not_listed", "row 1", 1)
    assert found["page_message"].endswith("”. 1 of the 2 rows were learned")

    with pytest.raises(UnknownId) as unknown:
        listing.forget("t9")
    assert (unknown.value.problem["code"], unknown.value.problem["place"]) == ("unknown_id", "t9")


def test_an_erase_has_a_problem_for_all_that_is_out_of_reach(models):
    model = models(kind="classic", keep_examples=2)
    teach(model, SPAM_AND_HAM)
    assert codes(model.erase(["e3"], dry_run=True)) == ["left_in_exports", "left_in_counts"]
    report = model.erase(["e3"])
    assert codes(report) == ["left_in_server_files", "left_in_exports", "left_in_counts"]
    assert messages(report["problems"]) == report["out_of_reach"]
    assert report["problems"][-1]["page_message"] == "the words of 2 older examples, no longer kept"


def test_an_interrupted_erase_keeps_the_code_of_its_cause(listing, monkeypatch):
    def fail(*_):
        raise Unreachable(problem("input_gone"))

    listing.learn(text="card declined", label="billing", id="t1")
    monkeypatch.setattr("bayestream.jobs.erase.write_afresh", fail)
    with pytest.raises(Unreachable, match=r"\. The data is not yet gone") as raised:
        listing.erase(["t1"])
    found = raised.value.problem
    assert (found["code"], found["message"]) == ("input_gone", str(raised.value))


def test_an_import_has_a_problem_for_each_loss(models, tmp_path):
    model = models(kind="classic")
    teach(model, SPAM_AND_HAM)
    model.export_to(tmp_path / "backup")
    model.learn(text="free gift", label="spam")
    model.forget("e0")
    report = model.import_from(tmp_path / "backup", replace=True, dry_run=True)
    assert codes(report) == ["labels_lost", "forgets_lost"]
    assert messages(report["problems"]) == report["losses"]
