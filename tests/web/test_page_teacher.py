"""What the page says of a teacher that does not work."""

from contextlib import suppress

from playwright.sync_api import expect

from bayestream import BayestreamError
from tests.web.common import await_review


def test_the_overview_says_that_the_teacher_has_stopped_and_why(tab, tickets):
    tickets.configure(min_confidence=1)
    await_review(tickets, [f"refund my invoice {n}" for n in range(20)])
    with suppress(BayestreamError):
        tickets.teacher(function=lambda *_: "no such label", drain=True)
    warning = "The teacher has stopped, with 20 messages waiting, because the reply named a label"
    expect(tab("overview").locator(".warnings")).to_contain_text(warning)
