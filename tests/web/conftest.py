"""Real servers and a real browser, shared by these tests. Each test has a model of its own."""

import shutil
from contextlib import ExitStack
from uuid import uuid4

import pytest
from playwright.sync_api import expect, sync_playwright

from bayestream import Tokens, open_model
from tests.support import need
from tests.support.servers import RedisServer
from tests.support.web import WebServer
from tests.web.common import EXAMPLES, PREDICT_TOKEN, TOKEN, Tab, await_review, client_of


@pytest.fixture(scope="package")
def redis():
    """Not the suite's own, on which the web server's workers would meet other tests."""
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="package")
def web(redis):
    with WebServer("serve", "--url", redis.url, "--worker", "--no-token") as server:
        yield server
        assert "Traceback" not in server.log, server.log


@pytest.fixture(scope="package")
def guarded(redis):
    """With tokens, and no worker of its own."""
    tokens = {"BAYESTREAM_TOKEN": TOKEN, "BAYESTREAM_PREDICT_TOKEN": PREDICT_TOKEN}
    with WebServer("serve", "--url", redis.url, "--allow-host", "desk.example", **tokens) as server:
        yield server
        assert TOKEN not in server.log
        assert PREDICT_TOKEN not in server.log


@pytest.fixture
def unserved():
    """A server with a token, and a model. They have a Redis to themselves, so no worker runs."""
    with (
        RedisServer() as own,
        WebServer("serve", "--url", own.url, BAYESTREAM_TOKEN=TOKEN) as server,
        open_model("tickets", url=own.url) as model,
    ):
        model.learn_many(EXAMPLES)
        yield server, model


@pytest.fixture
def blank(redis):
    """A model that does not exist yet."""
    with open_model(f"m{uuid4().hex[:8]}", url=redis.url) as model:
        yield model
        model.drop()


@pytest.fixture
def tickets(blank):
    blank.learn_many(EXAMPLES, by="import")
    return blank


@pytest.fixture
def token_for(redis, blank):
    """Makes a token named `cy` for the test's model, and any whose names start as that does."""
    with Tokens(redis.url) as tokens:
        yield lambda role: tokens.create("cy", role, f"{blank.name}*")
    redis.client.delete("bayestream:tokens")


@pytest.fixture
def http(web, blank):
    """Its relative paths are under the test's model."""
    with client_of(web, f"/v1/models/{blank.name}") as client:
        yield client


@pytest.fixture(scope="package")
def browser():
    # The first opens a tab in half the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    program = next(filter(None, map(shutil.which, names)), None)
    need(program, "chromium is not installed, so the page is not tested")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tabs(browser):
    """Opens a page as another person would. None may log an error, or ask another site."""
    opened = []
    with ExitStack() as contexts:

        def open_one(server, place="", name="ana", has_fake_clock=False, **options):
            context = contexts.enter_context(browser.new_context(**options))
            if has_fake_clock:
                context.clock.install()
            opened.append(tab := Tab(context, server.address, name))
            return tab.visit(place)

        yield open_one
        assert not [problem for tab in opened for problem in tab.problems]


@pytest.fixture
def tab(tabs, web, tickets):
    """Opens a view of the test's model."""
    return lambda view, **options: tabs(web, f"{tickets.name}/{view}", **options)


@pytest.fixture
def review(tab, tickets):
    """Opens the view, with so many messages waiting."""

    def open_one(waiting=30, **options):
        await_review(tickets, [f"my order number {number}" for number in range(waiting)])
        page = tab("review", **options)
        page.expected_statuses = [404, 409]
        return page

    return open_one
