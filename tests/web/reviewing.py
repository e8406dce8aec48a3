"""Working Review's desk as a person does, and getting in the way of its requests."""

from contextlib import contextmanager

from tests.support.servers import eventually

MINUTE = 60_000
AT_REST = """() => {
    const desk = document.querySelector(".desk");
    if (!desk || document.querySelector(".review .loading")) return false;
    const {phase} = desk.dataset;
    return ["showing", "notice", "idle"].includes(phase) && phase;
}"""


def phase(page):
    return page.wait_for_function(AT_REST, polling=10).json_value()


def shown_id(page):
    assert phase(page) == "showing"
    return page.locator(".message .id").inner_text()


def choice(page, number=1):
    return page.locator(".choice bdi").nth(number - 1).inner_text()


def give(page, number=1):
    """Returns the id and the label that were on screen."""
    given = shown_id(page), choice(page, number)
    page.press(str(number))
    phase(page)
    return given


def wait(page, milliseconds):
    """By the fake clock, and until the page has heard from the server."""
    with page.expect_response("**/review/reserve"):
        page.clock.fast_forward(milliseconds)


def hide(page, is_hidden):
    page.evaluate(
        """(value) => {
            Object.defineProperty(document, "hidden", {value, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        is_hidden,
    )


def search(page, text, *keys):
    page.press("/")
    page.keyboard.type(text)
    page.press(*keys)


@contextmanager
def held(page, path="**/examples"):
    """The next such request reaches the server only at the end."""
    routes = []

    def hold(route):
        routes.append(route)

    page.route(path, hold, times=1)
    yield lambda: eventually(lambda: page.wait_for_timeout(10) or routes)
    page.evaluate("0")  # So that a request which has been made is seen.
    for route in routes:
        route.continue_()
    page.unroute(path, hold)


def lose_reply(page, path):
    """The server does the next such request, and a proxy drops its reply."""
    lost = []

    def lose(route):
        lost.append(route.fetch().status)
        route.fulfill(status=502, body="a proxy")

    page.expected_statuses = [*page.expected_statuses, 502]
    page.route(path, lose, times=1)
    return lost
