"""In Review, a label lands on the message that was on screen, or the page says that it did not."""

import pytest
from playwright.sync_api import expect

from tests.support.servers import eventually
from tests.support.streams import key
from tests.web.common import labels_of, paused
from tests.web.reviewing import MINUTE, choice, give, hide, phase, shown_id, wait


def test_reviewing_by_keyboard(review, tickets):
    tickets.learn_many([(f"subject{number}", f"topic_{number}_other") for number in range(147)])
    page = review(20, name=None)
    page.get_by_label("Your name").fill("ana")
    page.press("Enter")

    first, second_choice = give(page, 2)
    skipped = shown_id(page)
    page.press("s")
    third = shown_id(page)
    page.press("/")
    page.keyboard.type("topic 120 oth")
    page.press("Enter")
    assert len({first, skipped, third, fourth := shown_id(page)}) == 4
    assert labels_of(tickets, by="ana") == {first: second_choice, third: "topic_120_other"}

    page.reload()
    assert shown_id(page) == fourth
    page.press("u")
    assert shown_id(page) == third
    assert labels_of(tickets, by="ana") == {first: second_choice}

    for _ in range(18):
        give(page)
    page.button("Show 1 skipped message").click()
    expect(page.locator(".message .id")).to_have_text(skipped)
    assert len(labels_of(tickets, by="ana")) == 19


def test_two_people_are_not_given_the_same_message(review, tickets):
    pages, seen, has_audit = [review(60), review(0, name="bo")], [], False
    for page in pages * 14:
        phase(page)
        has_audit |= "Label it even if the model is right" in page.locator(".about").inner_text()
        seen.append(give(page)[0])
    assert len(set(seen)) == 28
    assert has_audit
    assert [len(labels_of(tickets, by=name)) for name in ("ana", "bo")] == [14, 14]


def test_a_slow_reader_keeps_the_message_and_what_was_typed(review, tickets):
    page, given = review(has_fake_clock=True), {}
    for _ in range(8):
        before = shown_id(page)
        wait(page, 45_000)
        given.update([give(page)])
        assert before in given
    before = shown_id(page)
    page.press("/", "s", "h")
    wait(page, 6 * MINUTE)
    page.press("i", "Enter")
    phase(page)
    assert labels_of(tickets, by="ana") == given | {before: "shipping"}


CHANGES = {
    "labelled": (lambda model, id: model.label(id, "technical", by="bo"), "technical by bo"),
    "new text": (lambda model, id: model.predict("a new text", id=id), "has changed"),
    "erased": (lambda model, id: model.erase([id]), "erased or forgotten"),
}


@pytest.mark.parametrize("is_noticed_first", [False, True])
@pytest.mark.parametrize("what", CHANGES)
def test_a_message_that_changes_on_screen_gets_no_label(review, tickets, what, is_noticed_first):
    page, (change, words) = review(has_fake_clock=True), CHANGES[what]
    first = shown_id(page)
    hide(page, True)  # It hears nothing meanwhile.
    change(tickets, first)
    if is_noticed_first:
        hide(page, False)
        expect(page.locator(".notice")).to_contain_text(words)
    page.press("1")
    expect(page.locator(".notice")).to_contain_text(words)
    assert is_noticed_first or "was not saved" in page.locator(".notice").inner_text()
    page.press("1", "s")
    assert shown_id(page) != first or "a new text" in page.locator(".message").inner_text()
    assert not labels_of(tickets, by="ana")
    expect(page.get_by_text("0 labelled")).to_be_visible()


def test_an_erased_message_is_gone_after_a_reload(review, tickets):
    page = review(2)
    erased = [give(page)[0], shown_id(page)]
    tickets.erase(erased)
    page.reload()
    assert phase(page) == "idle"
    assert "my order" not in page.content() + page.evaluate("JSON.stringify(sessionStorage)")


def test_a_duplicated_tab_gets_other_messages(review, web):
    page = review()
    first = shown_id(page)
    with page.expect_popup() as opened:  # It gets a copy of the tab's storage.
        page.evaluate("void open(location.href)")
    assert shown_id(opened.value) != first == shown_id(page)


def test_a_tab_that_comes_back_gives_way(review, tickets, redis):
    page = review(1)
    first = shown_id(page)
    hide(page, True)
    redis.client.delete(key("reviewers", tickets.name))  # As after five minutes.
    assert shown_id(review(0, name="bo")) == first
    hide(page, False)
    expect(page.locator(".notice")).to_contain_text("another reviewer")


def test_a_message_that_is_taken_back_or_left_by_a_closed_tab(review):
    page = review(1)
    first, _ = give(page)
    page.press("u")
    assert shown_id(page) == first
    other = review(0, name="bo")
    expect(other.get_by_text("1 message with other reviewers")).to_be_visible()
    page.goto(f"{page.address}/healthz")
    expect(other.locator(".message .id")).to_have_text(first)


def test_a_paused_server_is_shown_and_counts_nothing_early(review, tickets, web):
    page = review(has_fake_clock=True)
    first = shown_id(page)
    with paused(web):
        page.press("1")
        page.clock.fast_forward(2000)
        expect(page.locator(".trail")).to_contain_text("not done yet")
        expect(page.get_by_text("0 labelled")).to_be_visible()
        page.press("2", "u")
        expect(page.locator(".message .id")).to_have_text(first)
    assert shown_id(page) == first
    assert not labels_of(tickets, by="ana")


@pytest.mark.parametrize("leaves_by", ["reload", "close", "link"])
def test_a_label_under_way_is_not_lost(review, tickets, leaves_by):
    page, held = review(), []
    first, label = shown_id(page), choice(page)
    page.route("**/examples", lambda route: held.append(route), times=1)
    page.press("1")
    eventually(lambda: page.wait_for_timeout(10) or held)
    if leaves_by == "reload":
        page.reload()
        expect(page.get_by_text("1 labelled")).to_be_visible()
    elif leaves_by == "close":
        with page.expect_event("dialog") as asked:
            page.close(run_before_unload=True)
        asked.value.dismiss()
    else:
        page.get_by_role("link", name="Labels").click()
    if leaves_by != "reload":
        held[0].continue_()
    eventually(lambda: labels_of(tickets, by="ana") == {first: label})


def test_on_a_slow_link_no_key_lands_on_an_unseen_message(review, tickets):
    page = review()
    first, _ = give(page)
    slow = {"offline": False, "latency": 250, "downloadThroughput": -1, "uploadThroughput": -1}
    page.context.new_cdp_session(page.page).send("Network.emulateNetworkConditions", slow)
    page.press("u", "2")
    assert shown_id(page) == first
    assert not labels_of(tickets, by="ana")


def test_a_double_click_labels_one(review, tickets):
    page = review()
    phase(page)
    page.locator(".choice").first.dblclick(delay=150)
    phase(page)
    assert len(labels_of(tickets, by="ana")) == 1


def test_a_typo_makes_no_label_unasked(review, tickets):
    page = review()
    first = shown_id(page)
    page.press("/")
    page.keyboard.type("shippnig")
    page.press("Enter")
    assert (shown_id(page), len(tickets.labels())) == (first, 3)
    page.get_by_role("option", name="New label").click()
    phase(page)
    assert labels_of(tickets, by="ana") == {first: "shippnig"}


def test_taking_back_after_an_erase_and_after_a_relabel(review, tickets):
    page = review()
    (relabelled, _), (erased, _) = give(page), give(page)
    tickets.erase([erased])
    tickets.label(relabelled, "technical", by="bo")
    page.press("u")
    expect(page.locator(".notice")).to_contain_text("erased")
    expect(page.locator(".trail")).to_contain_text("now technical by bo")
    page.press("u")
    assert shown_id(page) == relabelled
    expect(page.locator(".about")).to_contain_text("Already labelled technical by bo")
    assert [each["state"] for each in tickets.history(relabelled)][:2] == ["undone", "current"]


def test_skipped_messages_do_not_come_round(review):
    page, seen = review(70), set()
    while phase(page) == "showing" and len(seen) <= 70:
        assert shown_id(page) not in seen
        seen.add(shown_id(page))
        page.press("s")
    expect(page.button("Show 70 skipped messages")).to_be_visible()


def test_keys_work_from_the_list_of_models_and_on_an_arabic_layout(review, tickets):
    page = review()
    phase(page)
    page.get_by_label("Model", exact=True).focus()
    give(page)
    assert len(labels_of(tickets, by="ana")) == 1
    before = shown_id(page)
    page.locator("body").dispatch_event("keydown", {"key": "س", "code": "KeyS"})
    assert shown_id(page) != before


@pytest.mark.parametrize("others", [0, 6])
def test_on_a_phone_everything_is_in_reach(review, tickets, others):
    tickets.learn_many([(f"order {n}", f"label {n}") for n in range(others)])
    tickets.predict_many([{"id": n, "text": f"{n} my long order\n" * 60} for n in range(3)])
    page = review(0, viewport={"width": 390, "height": 720}, has_touch=True)
    page.locator(".choice").last.tap()
    phase(page)
    bar = page.locator("#views").bounding_box()["y"]
    for part in (".message .about", ".keys", ".others", ".trail"):
        box = page.locator(part).bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= bar, part
