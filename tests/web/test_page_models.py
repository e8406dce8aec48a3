"""The list of all models."""

from playwright.sync_api import expect

from bayestream import open_model
from tests.support.servers import RedisServer
from tests.support.web import WebServer
from tests.web.common import EXAMPLES


def test_many_models_are_listed_with_the_troubled_first_and_searched(tabs):
    with RedisServer() as redis, WebServer("serve", "--url", redis.url, "--no-token") as web:
        for number in range(60):
            with open_model(f"shop-{number}", url=redis.url) as model:
                model.learn_many(EXAMPLES if number == 59 else EXAMPLES[:2])
        model.send("nobody reads this")
        model.close()
        page = tabs(web, "shop-0/labels")
        page.get_by_label("Model", exact=True).select_option(label="All models…")
        rows = page.locator(".listed")
        expect(rows).to_have_count(50)
        for words in ("shop-59", "1 waiting", "no worker is running", "just now"):
            expect(rows.first).to_contain_text(words)
        page.check_access()
        page.button("Show more").click()
        expect(rows).to_have_count(60)

        for search, count in {"(": 0, "s*-*5": 6, "P-4": 11}.items():
            page.get_by_label("Search the models").fill(search)
            expect(rows).to_have_count(count)
        page.get_by_role("link", name="shop-42").click()
        expect(page.get_by_label("Model", exact=True)).to_have_value("shop-42")
        page.go_back()
        expect(rows).to_have_count(11)
        page.close()
