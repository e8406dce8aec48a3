"""What is typed belongs to the message, the person and the filter that it was typed for."""

from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from bayestream import Tokens
from tests.support.servers import eventually
from tests.web.common import await_review, labels_of, paused
from tests.web.reviewing import MINUTE, choice, give, held, phase, search, shown_id

VOUCHERS = [f"my gift voucher {word} has expired" for word in "abcdef"]


@pytest.mark.parametrize("again", ["billing", "/billing", "/shipping"])
def test_a_label_typed_while_the_server_returns_stays_with_its_message(review, tickets, web, again):
    page = review()
    first = shown_id(page)
    with paused(web):
        search(page, "billing", "Enter")
        page.keyboard.type(again[:4])
    expect(page.get_by_text("1 labelled")).to_be_visible()
    assert page.locator(".message .id").inner_text() == first
    page.keyboard.type(again[4:])
    page.press("Enter")
    assert shown_id(page) != first
    assert labels_of(tickets, by="ana") == {first: again.lstrip("/")}


def test_a_label_given_again_just_after_a_slow_save_reaches_no_other_message(review, tickets):
    page = review(has_fake_clock=True)
    first = shown_id(page)
    page.clock.pause_at(datetime.now() + timedelta(seconds=60))
    with held(page) as arrive:
        search(page, "billing", "Enter")
        arrive()
        page.clock.run_for(2000)
    expect(page.get_by_text("1 labelled")).to_be_visible()
    search(page, "billing", "Enter")
    page.clock.resume()
    expect(page.locator("[data-phase=showing] .id")).not_to_have_text(first)
    assert labels_of(tickets, by="ana") == {first: "billing"}


@pytest.mark.parametrize("leaves", [False, True])
def test_another_label_picked_during_the_wait_takes_its_place(review, tickets, leaves):
    page = review()
    first, meant = shown_id(page), choice(page, 2)
    with held(page) as arrive:
        page.press("1", "2")
        arrive()
        if leaves:
            page.get_by_role("link", name="Labels").click()
    eventually(lambda: page.wait_for_timeout(10) or labels_of(tickets, by="ana") == {first: meant})
    page.visit(f"{tickets.name}/review")
    expect(page.locator(".trail")).to_contain_text(f"{meant}in place of")
    page.press("u")
    assert (shown_id(page), labels_of(tickets, by="ana")) == (first, {})


def test_a_second_label_does_not_overrule_a_colleague_unseen(review, tickets):
    page = review()
    first = shown_id(page)
    with held(page) as arrive:
        search(page, "billing", "Enter")
        search(page, "ship")
        arrive()
    expect(page.get_by_text("1 labelled")).to_be_visible()
    tickets.label(first, "technical", by="bo")
    page.press("Enter")
    expect(page.locator(".notice")).to_contain_text("Your label shipping was not saved")
    assert labels_of(tickets)[first] == "technical"


def test_a_half_typed_search_does_not_follow_to_the_next_message(review):
    page = review()
    first = shown_id(page)
    search(page, "ship")
    page.get_by_role("button", name="Skip").click()
    assert shown_id(page) != first
    expect(page.get_by_role("combobox", name="Search")).to_have_value("")


def test_a_tag_that_is_typed_is_saved_or_the_save_is_refused(tabs, web, blank):
    blank.create(multi_label=True)
    await_review(blank, ["my invoice", "my other invoice"])
    page = tabs(web, f"{blank.name}/review")
    first, save = shown_id(page), page.get_by_role("button", name="Save")
    page.keyboard.type("billing")
    page.press("Enter")
    save.click()
    assert (second := shown_id(page)) != first
    assert labels_of(blank) == {first: ["billing"]}

    search(page, "biling")
    save.click()
    expect(page.get_by_text("“biling” is not added yet")).to_be_visible()
    assert (shown_id(page), len(labels_of(blank))) == (second, 1)


def open_topic(tabs, web, model):
    await_review(model, VOUCHERS)
    page = tabs(web, f"{model.name}/topics")
    page.button("Read and label…").first.click()
    return page


def test_a_topic_gets_no_tags_only_if_that_is_said(tabs, web, blank):
    blank.create(multi_label=True)
    page = open_topic(tabs, web, blank)
    page.locator("dialog .primary").click()
    expect(page.locator("dialog .problem")).to_contain_text("Add a label")
    assert not labels_of(blank)
    page.get_by_label("None applies").check()
    page.locator("dialog .primary").click()
    eventually(lambda: list(labels_of(blank).values()) == [[]] * 6)


def test_enter_on_a_row_unticks_it_and_labels_nothing(tabs, web, blank):
    blank.create()
    page = open_topic(tabs, web, blank)
    page.get_by_role("combobox", name="Label").fill("voucher")
    page.get_by_role("checkbox").first.press("Enter")
    expect(page.button("Label 5 messages")).to_be_visible()
    assert not labels_of(blank)


def test_a_topic_leaves_out_a_changed_text_and_cannot_be_edited_on_its_way(tabs, web, blank):
    blank.create()
    page = open_topic(tabs, web, blank)
    page.get_by_role("combobox", name="Label").fill("voucher")
    blank.predict("please delete my account", id="t0")
    with held(page, "**/topics/label") as arrive:
        page.button("Label 6 messages").click()
        arrive()
        assert page.locator("dialog [inert] input").count() == 7
    expect(page.get_by_text("Labelled 5 messages as")).to_be_visible()
    expect(page.locator(".topic")).to_be_focused()
    page.press("Enter")
    assert labels_of(blank).keys() == {"t1", "t2", "t3", "t4", "t5"}


@pytest.fixture
def people(redis, tickets, token_for):
    """The tokens of two labellers, and the means to end one."""
    with Tokens(redis.url) as tokens:
        yield tokens, *(tokens.create(name, "label", tickets.name) for name in ("tom", "uma"))


def test_the_next_person_at_a_tab_inherits_nothing(tabs, guarded, tickets, people):
    tokens, toms, umas = people
    await_review(tickets, VOUCHERS)
    page = tabs(guarded, f"{tickets.name}/try?token={toms}")
    page.expected_statuses = [401]
    page.get_by_label("Message").fill("a private text")
    page.get_by_role("link", name="Review", exact=True).click()
    saved = dict([give(page)])
    with held(page) as arrive:
        page.press("1")
        arrive()
        tokens.revoke("tom")
    page.get_by_label("Token").fill(umas)
    told = page.locator(".sign-in").inner_text()
    page.press("Enter")
    phase(page)
    assert (labels_of(tickets, by="tom"), labels_of(tickets, by="uma")) == (saved, {})
    assert "Your last change was not saved" in told
    expect(page.get_by_text("0 labelled")).to_be_visible()
    expect(page.locator(".trail")).to_be_hidden()
    assert "private" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_retry_does_not_go_out_under_a_link_that_is_opened_meanwhile(
    tabs, guarded, tickets, people
):
    _, toms, umas = people
    await_review(tickets, VOUCHERS)
    page = tabs(guarded, f"{tickets.name}/review?token={toms}", has_fake_clock=True)
    page.expected_statuses = [502]
    phase(page)
    page.route("**/examples", lambda route: route.fulfill(status=502, body="a proxy"))
    page.press("1")
    expect(page.locator("#outage")).to_contain_text("Reconnecting")
    page.visit(f"{tickets.name}/review?token={umas}")
    expect(page.locator(".person")).to_have_text("uma")
    page.unroute("**/examples")
    page.clock.fast_forward(5000)
    phase(page)
    assert not labels_of(tickets, by="uma")


def test_an_idle_tab_says_that_access_has_ended(tabs, guarded, tickets, people):
    tokens, toms, _ = people
    page = tabs(guarded, f"{tickets.name}/examples?token={toms}", has_fake_clock=True)
    page.expected_statuses = [401]
    expect(page.locator("tbody tr")).to_have_count(25)
    tokens.revoke("tom")
    page.clock.fast_forward(MINUTE)
    expect(page.get_by_text("Your access has ended")).to_be_visible()
    page.check_access()


def test_signing_out_asks_while_a_label_is_on_its_way(tabs, guarded, tickets, people):
    await_review(tickets, VOUCHERS)
    page = tabs(guarded, f"{tickets.name}/review?token={people[1]}")
    phase(page)
    with held(page) as arrive:
        page.press("1")
        arrive()
        page.button("Sign out").click()
        expect(page.get_by_role("dialog")).to_contain_text("is not saved yet")


def test_another_name_starts_another_trail(review):
    page = review()
    give(page)
    page.button("ana").click()
    page.get_by_label("Your name").fill("bo")
    page.press("Enter")
    expect(page.get_by_text("0 labelled")).to_be_visible()
    expect(page.locator(".trail")).to_be_hidden()


def test_a_filter_follows_its_label_to_a_new_name(tab, tickets):
    tickets.rename_label("billing", "money")
    page = tab("examples?label=billing")
    expect(page.locator("tbody tr")).to_have_count(12)
    expect(page.get_by_label("Label", exact=True)).to_have_value("money")
    page.button("Undo…").click()
    expect(page.locator(".preview")).to_contain_text("12 labels would be undone")


def test_an_undo_does_not_widen_with_a_merge_that_the_list_has_not_shown(tab, tickets):
    page = tab("examples?label=billing")
    expect(page.locator("tbody tr")).to_have_count(12)
    tickets.merge_labels(["billing"], into="shipping")
    page.button("Undo…").click()
    expect(page.locator(".toast")).to_contain_text("has been merged")
    expect(page.locator("tbody tr")).to_have_count(24)
    expect(page.locator("dialog")).to_have_count(0)


@pytest.mark.parametrize(
    ("filters", "words"), [("label=gone", "gone"), ("period=soon", "not a number of minutes")]
)
def test_a_filter_that_cannot_be_honoured_lists_and_undoes_nothing(tab, tickets, filters, words):
    page = tab("try")
    page.expected_statuses = [422]
    page.visit(f"{tickets.name}/examples?{filters}")
    expect(page.locator(".empty")).to_contain_text(words)
    page.button("Undo…").click()
    expect(page.locator(".preview, .toast")).to_contain_text(words)


def test_half_a_date_does_not_undo_all_time(tab):
    page = tab("examples?period=60")
    page.button("Undo…").click()
    expect(page.locator(".preview")).to_contain_text("36 labels")
    page.get_by_label("By", exact=True).fill("import")
    page.get_by_label("From", exact=True).press("Backspace")
    expect(page.locator(".preview")).to_contain_text("Finish the date")


def test_a_labellers_undo_keeps_the_filter_by_sender(tabs, guarded, tickets, token_for):
    tickets.learn(text="my refund", label="billing", by="cy")
    page = tabs(guarded, f"{tickets.name}/examples?token={token_for('label')}")
    page.get_by_label("Labelled by").fill("import")
    page.button("Undo…").click()
    expect(page.get_by_text("You can undo only your own labels")).to_be_visible()
    expect(page.locator("dialog")).to_have_count(0)


def try_out(tab, text):
    page = tab("try")
    page.expected_statuses = [422]
    page.get_by_label("Message").fill(text)
    expect(page.locator(".trial:not(.outdated) .verdict")).to_be_visible()
    return page


def test_trying_an_examples_text_relabels_that_example(tab, tickets):
    tickets.learn(text="my gift\r\nvoucher", label="billing", id="old", by="import")
    page = try_out(tab, "my gift\nvoucher")
    page.locator(".odds", has_text="shipping").get_by_role("button").click()
    expect(page.locator(".learned")).to_be_visible()
    assert labels_of(tickets, containing="voucher") == {"old": "shipping"}
    expect(page.locator(".verdict bdi")).to_have_text("shipping")


def test_a_double_click_teaches_the_label_that_it_began_on(tab, tickets):
    page = try_out(tab, "my parcel")
    second = page.locator(".odds").nth(1)
    label = second.locator("bdi").inner_text()
    second.get_by_role("button").hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.locator(".verdict bdi")).to_have_text(label)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert list(labels_of(tickets, by="ana").values()) == [label]


def test_several_examples_of_a_tried_text_are_relabelled_after_a_question(tab, tickets):
    tickets.learn_many([(text := "my gift voucher", "billing")] * 3)
    page = try_out(tab, text)
    page.locator(".odds", has_text="shipping").get_by_role("button").click()
    expect(page.locator("dialog")).to_contain_text("3 examples have this very text")
    assert not labels_of(tickets, by="ana")
    page.button("Relabel").click()
    expect(page.locator(".learned")).to_contain_text("Relabelled the 3 examples")
    assert list(labels_of(tickets, containing=text).values()) == ["shipping"] * 3


def test_a_refused_label_leaves_no_text_waiting(tab, tickets):
    page = try_out(tab, "my gift voucher")
    page.get_by_label("Another label is right").fill("billing.")
    page.press("Enter", "Enter")
    expect(page.locator(".toast")).to_contain_text("may or may not be")
    assert not tickets.review()


def test_the_search_finds_a_label_without_its_accents(review, tickets):
    tickets.learn(text="je veux me plaindre", label="Réclamation")
    page = review()
    first = shown_id(page)
    search(page, "recl", "Enter")
    phase(page)
    assert labels_of(tickets, by="ana") == {first: "Réclamation"}
