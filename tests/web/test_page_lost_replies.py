"""A lost reply, a server that is away, or a colleague changes nothing that a person did."""

import pytest
from playwright.sync_api import expect

from tests.support import labelling as person
from tests.test_labelling import SUBJECTS
from tests.test_labelling import tickets as made_up
from tests.web.common import await_review, labels_of
from tests.web.reviewing import give, lose_reply, phase, search, shown_id, wait
from tests.web.test_page_intent import VOUCHERS, open_topic


@pytest.mark.parametrize("then", ["stays", "reloads", "leaves"])
def test_a_topic_keeps_its_count_and_its_undo(tabs, web, blank, then):
    blank.create()
    page = open_topic(tabs, web, blank)
    lost = lose_reply(page, "**/topics/label")
    page.get_by_role("combobox", name="Label").fill("voucher")
    page.button("Label 6 messages").click()
    expect(page.locator("#outage")).to_contain_text("Reconnecting")
    if then == "reloads":
        page.reload()
    elif then == "leaves":
        page.visit(f"{blank.name}/labels").get_by_label("Find a label").wait_for()
        page.visit(f"{blank.name}/topics")
    expect(page.get_by_text("Labelled 6 messages as")).to_be_visible()
    assert (lost, len(labels_of(blank))) == ([200], 6)
    page.button("Undo").click()
    expect(page.button("Read and label…")).to_be_visible()
    assert not labels_of(blank)


def test_a_topic_sent_twice_over_http_gets_the_same_reply(http, tickets):
    await_review(tickets, VOUCHERS)
    given = {"ids": ["t0", "t1", "billing-0"], "label": "voucher", "by": "ana"}
    first = http.post("topics/label", json=given).json()
    assert (first["labelled"], first["skipped"]) == (2, ["billing-0"])
    assert http.post("topics/label", json=given).json() == first

    # These only look like it. Each is a step of its own, whose undo must not reach the first.
    for other in ({"ids": ["t0", "t1", "t2"]}, {"by": "bo"}, {"label": "gift"}):
        report = http.post("topics/label", json=given | other).json()
        assert {"t0", "t1"} <= set(report["skipped"])
        tickets.undo(group=report["group"])
    assert labels_of(tickets, by="ana") == {"t0": "voucher", "t1": "voucher"}


def test_review_follows_a_colleagues_new_and_renamed_labels(review, tickets):
    page = review(has_fake_clock=True)
    first, keys = shown_id(page), page.locator(".choice bdi").all_inner_texts()
    tickets.learn(text="my gift voucher", label="vouchers", by="bo")
    tickets.rename_label("billing", "money")
    wait(page, 5000)
    expect(page.locator(".choice bdi")).to_have_text([e.replace("billing", "money") for e in keys])
    search(page, "billing")
    expect(page.locator(".picker li")).to_have_text(["money"])
    page.press("Escape")
    search(page, "vou", "Enter")
    phase(page)
    assert labels_of(tickets, by="ana") == {first: "vouchers"}


def test_a_label_that_is_taken_back_leaves_the_list(review):
    page = review()
    first = shown_id(page)
    search(page, "typo", "Enter", "Enter")
    assert shown_id(page) != first
    assert "typo" in page.locator(".choice bdi").all_inner_texts()
    page.press("u")
    assert shown_id(page) == first
    assert "typo" not in page.locator(".choice bdi").all_inner_texts()
    search(page, "typo")
    expect(page.locator(".picker li")).to_contain_text("New label")


def test_a_label_that_a_colleague_takes_back_loses_its_key(review, tickets):
    tickets.learn(text="my order", label="typo", by="bo")
    page = review(has_fake_clock=True)
    phase(page)
    key = page.locator(".choice bdi").all_inner_texts().index("typo") + 1
    tickets.undo(by="bo")
    wait(page, 5000)
    expect(page.locator(".choice", has_text="typo")).to_be_disabled()
    page.press(str(key))
    phase(page)
    assert not labels_of(tickets, by="ana")


def test_an_undo_whose_reply_is_lost_says_what_it_did(tab, tickets):
    page = tab("examples?label=billing")
    page.button("Undo…").click()
    expect(page.locator(".preview")).to_contain_text("12 labels would be undone")
    lost = lose_reply(page, "**/undo")
    page.button("Undo these labels").click()
    expect(page.get_by_text("Undid 12 labels")).to_be_visible()
    assert (lost, tickets.summary()["documents"]) == ([200], 24)


@pytest.fixture
def suspects(tabs, web, blank):
    """Opens the queue of a model with three wrong labels."""
    rows = {key: row for label in SUBJECTS for key, row in made_up(label, 100).items()}
    for label, wrong in zip(SUBJECTS, list(SUBJECTS)[1:], strict=False):
        rows |= {key: (text, wrong) for key, (text, _) in made_up(label, 1, "slip").items()}
    person.seed_rows(blank, rows, by="import")
    return lambda name: tabs(web, f"{blank.name}/suspects", name=name)


def test_suspects_that_a_colleague_holds_are_counted_and_come_when_left(suspects):
    shown_id(colleague := suspects("bo"))
    page = suspects("ana")
    expect(page.locator(".review .empty h2")).to_have_text("3 suspects with other reviewers")
    give(colleague)
    expect(page.locator(".review .empty h2")).to_have_text("2 suspects with other reviewers")
    colleague.get_by_role("link", name="Labels").click()
    expect(page.locator(".message .id")).to_be_visible()


def test_a_suspect_stays_on_screen_when_its_label_is_renamed(suspects, blank):
    page = suspects("ana")
    first = shown_id(page)
    blank.rename_label(blank.message(first)["given"], "renamed")
    expect(page.locator(".choice").last).to_contain_text("renamed")
    with page.expect_response("**/review/reserve"):
        pass
    assert shown_id(page) == first


def test_the_count_of_suspects_falls(suspects):
    page = suspects("ana")
    expect(page.locator(".totals")).to_contain_text("Probably wrong: 3 of")
    give(page)
    expect(page.locator(".totals")).to_contain_text("Probably wrong: 2 of")
    expect(page.locator(".totals li").first).to_contain_text("import2, or")
    expect(page.locator(".totals li")).to_have_count(3)
    expect(page.get_by_text("2 left")).to_be_visible()
    page.press("u")
    expect(page.locator(".totals")).to_contain_text("Probably wrong: 3 of")


READS = {
    "search": (lambda page: page.get_by_label("Search the texts").fill("parcel"), "tbody tr", 2),
    "example": (lambda page: page.locator(".cover").first.click(), ".history li", 1),
    "undo": (lambda page: page.button("Undo…").click(), ".ticked tbody tr", 36),
}


@pytest.mark.parametrize("what", READS)
def test_what_is_asked_for_offline_loads_later(tab, what):
    page, (ask, rows, count) = tab("examples?period=60"), READS[what]
    page.expected_statuses = [502]
    expect(page.locator(".pager")).to_contain_text("of 36 examples")
    page.route("**/*", lambda route: route.fulfill(status=502, body="a proxy"))
    ask(page)
    expect(page.locator("#outage")).to_contain_text("Reconnecting")
    page.unroute("**/*")
    expect(page.locator(rows)).to_have_count(count)
