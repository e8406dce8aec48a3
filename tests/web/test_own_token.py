"""With no token given, the server makes one."""

import pytest
from playwright.sync_api import expect

from tests.support.web import WebServer
from tests.web.common import client_of


def test_only_the_owner_gets_in_and_a_restart_keeps_the_token(redis, tmp_path):
    path, tokens = tmp_path / "token", []
    for _ in range(2):
        with (
            WebServer("serve", "--url", redis.url, BAYESTREAM_HOME=tmp_path) as web,
            client_of(web) as http,
        ):
            assert http.get("/v1/models").status_code == 401
            as_owner = {"Authorization": f"Bearer {path.read_text().strip()}"}
            assert http.get("/v1/models", headers=as_owner).status_code == 200
            assert str(path) in web.log
            tokens.append(web.token)
    assert tokens[0] == tokens[1]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("view", ["", "/overview"])
def test_the_link_signs_in_and_leaves_the_token_out_of_the_address(
    redis, tickets, tabs, tmp_path, view
):
    flags = ["--url", redis.url, *["-m", tickets.name] * bool(view)]
    with WebServer("serve", *flags, BAYESTREAM_HOME=tmp_path) as web:
        tab = tabs(web)
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
        tab.goto(web.link)
        expect(tab.get_by_role("heading", name="Overview")).to_be_visible()
        assert not [url for url in (tab.url, *tab.urls) if web.token in url]
        tab.close()


@pytest.mark.parametrize(("content", "mode"), [("known", 0o644), ("", 0o600)])
def test_a_token_file_that_protects_nothing_is_refused(cli, tmp_path, monkeypatch, content, mode):
    monkeypatch.setenv("BAYESTREAM_HOME", str(tmp_path))
    (tmp_path / "token").write_text(content)
    (tmp_path / "token").chmod(mode)
    assert "delete it" in cli("serve", "--port", 0, code=1).stderr
