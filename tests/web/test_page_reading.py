"""The message is the main thing: it has room, and can be read to its end."""

import pytest
from playwright.sync_api import expect

from tests.web.common import await_review
from tests.web.reviewing import phase
from tests.web.test_page_intent import VOUCHERS, open_topic

PHONE = {"viewport": {"width": 390, "height": 664}, "has_touch": True}
LAPTOP = {"viewport": {"width": 1366, "height": 657}}
LONG = "\n\n".join(f"Paragraph {n} is about my order, and all that came of it." for n in range(300))
LINES_IN_VIEW = """() => {
    const [box, text] = [".message", ".message .content"].map((e) => document.querySelector(e));
    const room = box.getBoundingClientRect().bottom - text.getBoundingClientRect().top;
    return room / parseFloat(getComputedStyle(text).lineHeight);
}"""


@pytest.mark.parametrize("screen", [PHONE, LAPTOP], ids=["phone", "laptop"])
@pytest.mark.parametrize("has_sets", [False, True], ids=["label", "tags"])
def test_a_spot_check_has_room_beside_nine_labels(tabs, web, blank, screen, has_sets):
    blank.create(multi_label=has_sets)
    blank.learn_many([(f"my order {n}", f"Modules-Transport-{n}") for n in range(9)])
    await_review(blank, [LONG])
    page = tabs(web, f"{blank.name}/review", **screen)
    expect(page.locator(".about")).to_contain_text("Spot check")
    assert page.evaluate(LINES_IN_VIEW) >= 6
    expect(page.locator(".choice").first).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Skip")).to_be_in_viewport(ratio=1)
    page.check_access()


def test_a_message_says_that_there_is_more_until_its_end(tab, tickets):
    await_review(tickets, [LONG])
    page = tab("review", **PHONE)
    phase(page)
    more, message = page.get_by_text("More below"), page.locator(".message")
    more.tap()
    page.wait_for_function("() => document.querySelector('.message').scrollTop > 100")
    message.evaluate("(box) => box.scrollTo(0, box.scrollHeight)")
    expect(more).to_have_count(0)


def test_a_ticket_of_a_topic_opens_whole(tabs, web, blank):
    blank.create()
    await_review(blank, [f"{text}. {'It was a present. ' * 40}The end." for text in VOUCHERS])
    page = tabs(web, f"{blank.name}/topics", **PHONE)
    page.button("Read and label…").first.click()
    row = page.locator("dialog tbody tr").first
    row.get_by_text("my gift voucher").first.click()
    expect(row.get_by_text("The end.")).to_be_visible()
    expect(page.locator("dialog .primary")).to_be_in_viewport(ratio=1)
    page.check_access()


def test_unticks_outlast_a_click_outside_and_a_close(tabs, web, blank):
    blank.create()
    page = open_topic(tabs, web, blank)
    page.get_by_role("checkbox").first.uncheck()
    page.mouse.click(5, 5)
    expect(page.button("Label 5 messages")).to_be_visible()
    page.press("Escape")
    page.button("Read and label…").first.click()
    expect(page.button("Label 5 messages")).to_be_visible()


@pytest.mark.parametrize(
    ("view", "opener"),
    [("examples", ".cover"), ("labels", ".cover"), ("examples?by=import", "text=Undo…")],
)
def test_a_double_click_opens_a_dialog_once(tab, view, opener):
    page = tab(view)
    expect(page.locator(".cover").first).to_be_visible()
    expect(page.locator(".loading")).to_have_count(0)
    page.locator(opener).first.dblclick(delay=80)
    expect(page.locator("dialog[open] h2")).to_be_visible()
    page.button("Close").dblclick(delay=80)
    expect(page.locator("dialog")).to_have_count(0)


def test_a_page_of_examples_says_where_it_is(tab):
    page = tab("examples")
    expect(page.locator(".pager")).to_contain_text("1–25 of 36 examples")
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_text("26–36 of 36 examples").first).to_be_in_viewport()
    page.get_by_label("Labelled by").fill("import")
    expect(page.locator(".pager")).to_contain_text("1–25 of 36 examples")
