"""`token create` prints the link to hand over."""

import os
import pty
import re
import subprocess

import pytest
from playwright.sync_api import expect

from bayestream_web import access
from tests.support.servers import RedisServer
from tests.support.streams import COMMAND, clean_environment
from tests.support.web import WebServer
from tests.web.common import EXAMPLES, TOKEN


def created_at_a_terminal(url):
    """As `TOKEN=$(bayestream token create ...)`: what is captured, and what the person sees."""
    screen, terminal = pty.openpty()
    command = [*COMMAND, "token", "create", "Uma", "--role", "label", "--url", url]
    token = subprocess.check_output(command, stderr=terminal, text=True, env=clean_environment())
    try:
        return token, os.read(screen, 4096).decode()
    finally:
        os.close(screen)
        os.close(terminal)


def test_the_link_signs_in_and_a_script_gets_the_token_alone(server, models, tabs):
    models().learn_many(EXAMPLES)
    with WebServer("serve", "--url", server.url, BAYESTREAM_TOKEN=TOKEN) as web:
        token, seen = created_at_a_terminal(server.url)
        assert re.fullmatch(r"bst_\w+\n", token)
        link = f"{web.address}/#token={token.strip()}"
        assert link in seen.split()
        assert "only on the machine that runs" in seen
        page = tabs(web, name=None)
        page.goto("about:blank")
        page.goto(link)
        expect(page.get_by_text("Uma").first).to_be_visible()
        assert "token" not in page.url
        page.close()


def test_a_log_gets_the_link_without_its_token(server, cli):
    unknown = cli("token", "create", "first", "--role", "label")
    assert "at its end: #token=TOKEN" in unknown.stderr
    assert cli.json("token", "create", "second", "--role", "admin")["link"] is None
    with WebServer(
        "serve", "--url", server.url, "--allow-host", "desk.example", BAYESTREAM_TOKEN=TOKEN
    ):
        made = cli("token", "create", "third", "--role", "label")
    assert "https://desk.example/#token=TOKEN" in made.stderr
    assert "bst_" not in unknown.stderr + made.stderr
    made = cli.json("token", "create", "fourth", "--role", "label")
    assert made["link"] == f"https://desk.example/#token={made['token']}"
    assert "sign in" not in cli("token", "create", "app", "--role", "predict").stderr


def test_a_user_with_no_right_to_the_address_still_serves_and_makes_tokens(cli):
    with RedisServer() as server:
        rights = ("on", ">secret", "~bayestream:{*", "~bayestream:tokens", "+@all")
        server.client.execute_command("ACL SETUSER", "few", *rights)
        url = f"{server.url}?username=few&password=secret"
        with WebServer("serve", "--url", url, BAYESTREAM_TOKEN=TOKEN):
            made = cli.json("token", "create", "Uma", "--role", "label", "--url", url)
    assert (made["token"][:4], made["link"]) == ("bst_", None)


@pytest.mark.parametrize(
    ("host", "names", "address"),
    [
        ("0.0.0.0", [], "http://127.0.0.1:8000/"),
        ("::", [], "http://[::1]:8000/"),
        ("192.0.2.1", [], "http://192.0.2.1:8000/"),
        ("0.0.0.0", ["localhost", "Desk.example", "b.example"], "http://desk.example:8000/"),
        ("0.0.0.0", ["desk.example:81"], "http://desk.example:81/"),
        ("::", ["[2001:db8::1]"], "http://[2001:db8::1]:8000/"),
        ("localhost", ["desk.example:8443"], "https://desk.example:8443/"),
    ],
)
def test_the_address_is_the_one_that_others_use(host, names, address):
    assert access.page_address(host, 8000, names) == address
