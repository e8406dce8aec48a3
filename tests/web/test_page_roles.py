"""The page shows a token only what it may do, and shows what machines have done."""

import re

from playwright.sync_api import expect

from bayestream import Tokens
from tests.web.common import MARKUP, await_review, labels_of

FOR_ADMINS = (
    "Delete this model|Merge|Erase|Rename|CSV|^Add$|Save the threshold|^Set$|New model|See all"
)


def controls_for_admins(tab, model):
    """In each view, once it has loaded."""
    found = set()
    for place, loaded in (
        ("overview", "Most often confused"),
        ("examples?containing=refund&open=billing-0", "Current"),
        ("labels?open=billing", "See its examples"),
    ):
        tab.visit(f"{model.name}/{place}")
        expect(tab.get_by_text(loaded, exact=True).first).to_be_visible()
        tab.check_access()
        texts = tab.locator("button, a, option").all_inner_texts()
        found |= {match[0] for text in texts if (match := re.search(FOR_ADMINS, text))}
    return found


def test_an_admin_has_the_controls(tabs, guarded, tickets, token_for):
    tab = tabs(guarded, f"{tickets.name}/try?token={token_for('admin')}")
    assert controls_for_admins(tab, tickets) >= {
        "Delete this model",
        "Erase",
        "Rename",
        "CSV",
        "New model",
    }


def test_a_labeller_has_none_and_labels_under_the_tokens_name(
    tabs, guarded, redis, tickets, token_for
):
    await_review(tickets, ["refund my invoice"])
    tab = tabs(guarded, f"{tickets.name}/review?token={token_for('label')}", name="someone else")
    expect(tab.locator(".message")).to_contain_text("refund my invoice")
    expect(tab.locator(".person")).to_have_text("cy")
    tab.press("1")
    expect(tab.get_by_text("1 labelled")).to_be_visible()
    assert labels_of(tickets, by="cy") == {"t0": "billing"}
    assert controls_for_admins(tab, tickets) == set()
    for place in ("new", f"{tickets.name}/dead"):
        expect(tab.visit(place).locator("h1")).to_have_text("Overview")

    tab.expected_statuses = (401,)
    with Tokens(redis.url) as tokens:
        tokens.revoke("cy")
    expect(tab.locator("h1")).to_have_text("Sign in")


def test_a_labeller_with_no_model_is_told_so(tabs, guarded, token_for):
    tab = tabs(guarded, f"?token={token_for('label')}")
    expect(tab.get_by_text("No model yet")).to_be_visible()


def test_a_teacher_does_not_take_a_message_from_its_reader(tab, tickets):
    tickets.configure(min_confidence=1)
    await_review(tickets, ["refund my invoice"])
    desk = tab("review")
    expect(desk.locator(".message")).to_contain_text("refund my invoice")
    tickets.teacher(function=lambda *_: "shipping", drain=True)
    with desk.expect_response("**/review/reserve"):
        pass
    expect(desk.locator(".choice").first).to_contain_text("billing")
    desk.press("1")
    expect(desk.get_by_text("1 labelled")).to_be_visible()
    assert labels_of(tickets, by="ana") == {"t0": "billing"}


def test_the_overview_and_review_show_a_teachers_work(tab, tickets):
    tickets.configure(min_confidence=1)
    await_review(tickets, [f"refund my invoice {n}" for n in range(120)])
    tickets.teacher(function=lambda *_: "billing", drain=True, by=MARKUP)
    page = tab("overview")
    expect(page.locator(".teacher .chart")).to_be_visible()
    expect(page.locator(".teacher .figures")).to_contain_text("Calls made120")
    expect(page.locator(".machines h3")).to_have_text(MARKUP)
    page.check_access()
    page.get_by_role("link", name="Check some").click()
    expect(page.locator(".message")).to_contain_text("refund my invoice")
    page.press("1")
    expect(page.get_by_text("1 labelled")).to_be_visible()
    assert tickets.status()["machines"][0]["accuracy"] == 1
