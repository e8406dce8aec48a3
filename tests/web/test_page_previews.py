"""What cannot be undone takes only what the page showed, and says what it leaves."""

from playwright.sync_api import expect

from bayestream import open_model
from tests.support.servers import eventually
from tests.support.streams import key
from tests.web.common import labels_of


def test_an_erase_looks_again_if_more_arrived(tab, tickets):
    tickets.learn_many(["ask Annika", "Annika Road"], ["billing"] * 2, ids=["a", "b"])
    page = tab("examples?containing=Annika")
    page.expected_statuses = [409]
    page.button("Erase all with this text…").click()
    page.get_by_label("Include b", exact=True).uncheck()
    expect(page.locator(".modal")).to_contain_text("This removes 1 example")

    tickets.learn(text="another Annika", label="billing", id="later")
    page.button("Erase").click()
    expect(page.locator(".modal")).to_contain_text("nothing was erased")
    assert {"a", "b", "later"} <= labels_of(tickets).keys()
    expect(page.locator(".ticked")).to_contain_text("another Annika")
    expect(page.get_by_label("Include b", exact=True)).not_to_be_checked()
    expect(page.locator(".modal")).to_contain_text("This removes 2 examples")
    page.check_access()

    tickets.learn(text="a third Annika", label="billing", id="last")
    page.get_by_label("Include later", exact=True).uncheck()
    expect(page.locator(".ticked")).to_contain_text("a third Annika")
    expect(page.locator(".modal")).to_contain_text("nothing was erased")
    page.button("Erase").click()
    expect(page.locator("dialog")).to_contain_text("BGREWRITEAOF")
    assert labels_of(tickets).keys() & {"a", "b", "later", "last"} == {"b", "later"}


def test_discard_all_leaves_later_letters(tab, tickets, redis):
    def refuse(name):
        redis.client.xadd(key("dead", tickets.name), {"op": name, "reason": "no", "entry": "1-1"})

    refuse("first")
    refuse("second")
    page = tab("dead")
    expect(page.locator(".letter")).to_have_count(2)
    refuse("before the click")
    page.button("Discard all…").click()
    expect(page.button("Discard")).to_be_visible()
    refuse("after the click")
    question = page.locator(".modal").inner_text()
    page.button("Discard").click()
    eventually(lambda: len(list(tickets.dead_letters())) < 4)
    left = [each["fields"]["op"] for each in tickets.dead_letters()]
    assert left == ["before the click", "after the click"]
    assert "2 refused messages" in question


def test_deleting_a_model_says_what_is_left(tab, tickets, redis):
    with open_model("another", url=redis.url) as another:  # The page goes on to it.
        another.create()
        try:
            delete_and_look(tab("overview"), tickets)
        finally:
            another.drop()


def delete_and_look(page, tickets):
    page.button("Delete this model…").click()
    page.get_by_label("Type its name").fill(tickets.name)
    page.press("Enter")
    expect(page.get_by_role("dialog", name="What is left")).to_contain_text("BGREWRITEAOF")
    page.wait_for_url(lambda url: tickets.name not in url and url.endswith("/overview"))
    page.check_access()
    expect(page.get_by_role("dialog", name="What is left")).to_be_visible()


def test_the_version_of_a_large_erase_fits_in_a_request(http, tickets):
    reply = http.post("erase", json={"containing": "refund", "version": "x" * 2**21})
    assert (reply.status_code, reply.json()["code"]) == (409, "stale")
