import json
import signal
from contextlib import contextmanager

import httpx
from axe_playwright_python.sync_playwright import Axe

from bayestream_cli.sample import TICKETS

TOKEN, PREDICT_TOKEN = "the-token-for-everything", "the-token-for-predicting"
EXAMPLES = [
    {"id": f"{label}-{number}", "text": texts[number], "label": label}
    for number in range(12)
    for label, texts in TICKETS.items()
]
MARKUP = '<img src=x onerror="document.title=1"><b>&amp;'


def client_of(server, path="", **options):
    return httpx.Client(base_url=server.address + path, trust_env=False, timeout=60, **options)


def operations(server):
    """(method, path, description) of every route, from the server's own schema."""
    with client_of(server) as http:
        schema = http.get("/openapi.json").json()
    return [
        (method.upper(), path, operation | {"components": schema["components"]})
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    ]


def await_review(model, texts):
    model.predict_many([{"id": f"t{number}", "text": text} for number, text in enumerate(texts)])


def labels_of(model, **search):
    return {each["id"]: each["label"] for each in model.examples(**search)}


@contextmanager
def paused(server):
    server.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.send_signal(signal.SIGCONT)


class Tab:
    """A page, with what went wrong in it."""

    def __init__(self, context, address, name):
        if name:
            context.add_init_script(f"localStorage.setItem('name', {json.dumps(name)})")
        self.page, self.address = context.new_page(), address
        self.problems, self.urls, self.expected_statuses = [], [], ()
        self.page.on("pageerror", self._note)
        self.page.on("console", self._on_console)
        self.page.on("request", self._on_request)

    def __getattr__(self, name):
        return getattr(self.page, name)

    def _note(self, problem):
        self.problems.append(problem)

    def _on_console(self, message):
        # The browser itself logs each refusal, even one that the page handles.
        is_expected = any(f"status of {each} " in message.text for each in self.expected_statuses)
        if message.type in ("error", "warning") and not is_expected:
            self._note(message.text)

    def _on_request(self, request):
        self.urls.append(request.url)
        if not request.url.removeprefix("blob:").startswith(self.address + "/"):
            self._note(f"asked for {request.url}")

    def visit(self, place):
        self.page.goto(f"{self.address}/#/{place}")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def check_access(self):
        """By axe-core, and that nothing needs scrolling sideways."""
        self.page.locator(".loading:visible").first.wait_for(state="detached")
        options = {"resultTypes": ["violations"], "preload": False}
        found = Axe().run(self.page, options=options).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], node["html"]) for each in serious for node in each["nodes"]]
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
