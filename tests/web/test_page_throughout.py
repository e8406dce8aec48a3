"""What holds in every view: users' text, access for all, and Redis going away."""

import pytest
from playwright.sync_api import expect

from bayestream import open_model
from tests.support.servers import RedisServer, eventually
from tests.support.streams import xadd
from tests.support.web import WebServer
from tests.web.common import EXAMPLES, MARKUP, await_review, client_of

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


@pytest.mark.parametrize("screen", [{}, PHONE | {"color_scheme": "dark"}], ids=["light", "phone"])
def test_markup_stays_text_and_every_view_is_accessible(tab, tickets, redis, screen):
    label, text = f"{MARKUP} {'x' * 80}", f"refund {MARKUP} {'y' * 300}"
    for name in ("__proto__", "constructor", "7"):
        tickets.learn(text=f"about {name}", label=name)
    tickets.learn(id=MARKUP, text=text, label=label, by=MARKUP)
    tickets.learn(id=MARKUP + "!", text=EXAMPLES[0]["text"], label="shipping", by=MARKUP + "!")
    tickets.predict(text, id="..")
    xadd(redis.client, [{"id": MARKUP + "?", "label": MARKUP}], tickets.name)
    page = tab("overview", name=MARKUP, reduced_motion="reduce", **screen)

    def check(selector):
        expect(page.locator(selector, has_text=MARKUP).first).to_be_visible()
        assert not page.locator("main img, main b, dialog img, dialog b").count()
        page.check_access()

    check(".letter")
    page.get_by_role("link", name="Review", exact=True).click()
    page.get_by_role("combobox", name="Search").fill("img")
    check("[role=option]")
    page.get_by_role("option", name="onerror").click()
    eventually(lambda: [each["id"] for each in tickets.examples(by=MARKUP)] == [MARKUP, ".."])
    tickets.predict_many([{"id": f"{MARKUP}{n}", "text": f"{MARKUP} voucher"} for n in range(5)])
    page.get_by_role("link", name="Suspects").click()
    page.get_by_text("Probably wrong").wait_for()
    page.check_access()
    page.get_by_role("link", name="Topics").click()
    check(".topic")
    page.button("Read and label…").click()
    check("dialog td")
    page.press("Escape")
    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Message").fill(text)
    check(".marked")
    page.get_by_role("link", name="Labels").click()
    check("td.name")
    page.locator(".cover", has_text=MARKUP).click()
    page.get_by_role("link", name="See its examples").click()
    expect(page.locator("td.label")).to_have_text([label, label])
    check("td.text")
    page.locator(".cover").first.click()
    check(".history")


def test_the_views_of_an_empty_model_say_what_to_do(tabs, web, blank):
    blank.create()
    page = tabs(web, "mistyped/overview")
    expect(page.get_by_text("No such model")).to_be_visible()
    for view, words in {
        "overview": "once it has examples of two labels",
        "review": "Nothing to review",
        "suspects": "No label looks wrong",
        "topics": "No topics",
        "try": "The answer appears here",
        "examples": "No examples yet",
        "labels": "No labels yet",
    }.items():
        expect(page.visit(f"{blank.name}/{view}").get_by_text(words)).to_be_visible()
    page.get_by_role("link", name="Add examples").click()
    expect(page.get_by_role("heading", name=f"Add examples to {blank.name}")).to_be_visible()
    page.check_access()


def test_a_model_that_keeps_no_texts_says_so_and_can_be_taught(tab, tickets):
    tickets.configure(keep_text=False)
    page = tab("review")
    expect(page.get_by_text("it has none to review")).to_be_visible()
    page.get_by_role("link", name="Examples").click()
    expect(page.get_by_text("there are none to show")).to_be_visible()
    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Message").fill("my refund")
    page.button("This is right").first.click()
    expect(page.get_by_text("Learned as billing")).to_be_visible()
    assert tickets.summary()["documents"] == len(EXAMPLES) + 1


def test_review_goes_on_when_its_figures_fail(tab, tickets):
    await_review(tickets, ["my order"])
    page, asked = tab("examples"), []
    page.expected_statuses = [500]

    def fail(route):
        asked.append(route.request.url)
        route.fulfill(status=500, json={"code": "failed", "error": "no figures"})

    page.route("**/status", fail)
    page.visit(f"{tickets.name}/review")
    eventually(lambda: page.wait_for_timeout(50) or len(asked) > 1)
    page.press("1")
    expect(page.get_by_text("1 labelled")).to_be_visible()


def test_redis_goes_away_and_comes_back(tabs):
    with (
        RedisServer() as redis,
        open_model("default", url=redis.url) as model,
        WebServer("serve", "--url", redis.url, "--worker", "--no-token") as web,
        client_of(web) as http,
    ):
        model.learn_many(EXAMPLES)
        await_review(model, ["my order", "my other order"])
        page = tabs(web, "default/review")
        page.expected_statuses = [503]
        first = page.locator(".message .id").inner_text()

        redis.kill()
        page.press("1")
        expect(page.locator("#outage")).to_contain_text("Cannot use Redis")
        expect(page.locator(".message .id")).to_have_text(first)  # Its label is not saved yet.
        reply = http.post("/v1/models/default/predict", json={"text": "refund"})
        assert (reply.status_code, reply.json()["code"]) == (503, "unreachable")
        assert http.get("/healthz").status_code == 503
        page.get_by_role("link", name="Examples").click()
        expect(page.get_by_text("This could not be loaded")).to_be_visible()

        redis.start()
        expect(page.locator("tbody tr")).to_have_count(25)
        expect(page.locator("#outage")).to_be_empty()
        page.go_back()
        eventually(lambda: [each["id"] for each in model.examples(by="ana")] == [first])
        assert model.wait(model.send("refund"), 60).label == "billing"
        page.close()
