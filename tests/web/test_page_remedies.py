"""The buttons of the Overview's warnings."""

import pytest
from playwright.sync_api import expect

from tests import test_bursts
from tests.support.servers import eventually
from tests.support.streams import xadd


def test_a_colleague_undoes_a_burst_that_was_called_right(tabs, web, blank):
    blank.learn_many(test_bursts.tickets(test_bursts.mixed(300), "good") + test_bursts.wrong())
    page = tabs(web, f"{blank.name}/overview")
    page.button("They are right").click()
    eventually(lambda: not blank.status()["bursts"])

    later = tabs(web, f"{blank.name}/overview", name="bo")
    expect(later.locator(".dismissed")).to_contain_text("A burst of 40 labels billing by desk")
    later.check_access()
    later.button("Preview undo").click()
    expect(later.locator(".preview")).to_contain_text("40 labels would be undone")
    later.button("Undo these labels").click()
    expect(later.get_by_text("Undid 40 labels")).to_be_visible()
    expect(page.locator(".dismissed")).to_be_hidden()

    blank.learn_many(test_bursts.wrong(prefix="again"))
    expect(page.locator(".warnings")).to_contain_text("A burst of 40 labels")


@pytest.mark.parametrize(("max_dead", "mebibytes"), [(1000, 8), (2, 4)])
def test_keep_more_raises_the_bound_that_dropped_them(tab, tickets, redis, max_dead, mebibytes):
    tickets.configure(keep_bytes=4 * 2**20, max_dead=max_dead)
    dead = f"bayestream:{{{tickets.name}}}:dead"
    redis.client.xgroup_create(dead, "reader", "0", mkstream=True)
    page = tab("overview")
    expect(page.locator(".tiles")).to_contain_text("Workers")
    for _ in range(6):
        xadd(redis.client, [{"data": "{" + "x" * 50_000}] * 20, tickets.name)
        eventually(lambda: not any(map(tickets.status()["queue"].get, ["backlog", "pending"])))
    page.reload()
    page.button("Keep more…").click()
    page.button("Save").click()
    eventually(lambda: tickets.configure().max_dead == 2 * max_dead)
    assert tickets.configure().keep_bytes == mebibytes * 2**20
