"""Tokens, other sites and limits, on every route."""

import pytest

from bayestream import InvalidInput
from bayestream_web.access import Access
from bayestream_web.limits import MAX_BODY_BYTES
from bayestream_web.own_token import new_token
from tests.web.common import PREDICT_TOKEN, TOKEN, client_of, operations

PUBLIC = {"/", "/healthz", "/openapi.json", "/static/main.js"}


def statuses(server, model, token=None, **headers):
    """Of every route. None has a body, so little can change even where it is let through."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    routes = [("GET", "/static/main.js"), *(each[:2] for each in operations(server))]
    with client_of(server, headers=headers) as http:
        return {
            (method, path): http.request(method, path.format(model=model.name, id="x")).status_code
            for method, path in routes
        }


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], TOKEN + "x"])
def test_without_the_token_only_what_holds_no_data_is_served(guarded, tickets, token):
    found = statuses(guarded, tickets, token)
    assert len(found) > 25
    assert found == {route: 200 if route[1] in PUBLIC else 401 for route in found}


def test_the_predict_token_only_predicts(guarded, tickets):
    found = statuses(guarded, tickets, PREDICT_TOKEN)
    assert found.pop(("POST", "/v1/models/{model}/predict")) == 422
    assert found.pop(("GET", "/v1/me")) == 200
    assert found == {route: 200 if route[1] in PUBLIC else 403 for route in found}
    with client_of(guarded, headers={"Authorization": f"Bearer {PREDICT_TOKEN}"}) as http:
        model = f"/v1/models/{tickets.name}"
        answer = http.post(f"{model}/predict", json={"text": "refund", "label": "new", "id": "a"})
        assert answer.json()["label"] == "billing"
        http.post(f"{model}/predict", json={"id": "billing-0", "op": "forget", "text": "x"})
        assert http.delete(f"{model}/examples/predict").status_code == 403
    assert (tickets.summary()["documents"], tickets.summary()["labels"]) == (36, 3)


@pytest.mark.parametrize("host", ["localhost:1", "desk.example"])
def test_the_token_opens_every_route(guarded, tickets, host):
    found = statuses(guarded, tickets, TOKEN, Host=host, Origin=f"http://{host}")
    assert set(found.values()) <= {200, 204, 404, 422}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_other_sites_are_refused(web, guarded, tickets, headers):
    for server in (web, guarded):
        assert set(statuses(server, tickets, TOKEN, **headers).values()) == {403}


def test_behind_a_proxy_that_drops_the_port_from_host(web, guarded):
    def status(server, name, origin, **others):
        with client_of(server, headers={"Host": name, "Origin": origin, **others}) as http:
            return http.get("/static/main.js").status_code

    assert status(guarded, "desk.example", "http://desk.example:8080") == 200
    assert status(guarded, "desk.example", "http://other.example:8080") == 403
    assert status(guarded, "desk.example:8000", "http://desk.example:8080") == 403
    for site, wanted in (("same-origin", 200), ("same-site", 403), ("none", 403)):
        assert (
            status(web, "localhost", "http://localhost:8080", **{"Sec-Fetch-Site": site}) == wanted
        )


def test_another_site_may_only_link_to_the_page(web, tickets):
    found = statuses(web, tickets, Sec_Fetch_Site="cross-site")
    assert found.pop(("GET", "/")) == 200
    assert set(found.values()) == {403}


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/v1/models", "/nowhere"])
def test_every_reply_has_the_policy(guarded, path):
    with client_of(guarded) as http:
        headers = http.get(path).headers
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(
    ("flags", "variables", "cause"),
    [
        (["--host", "0.0.0.0", "--no-token"], {}, "leave out --no-token"),
        (["--host", "::", "--no-token"], {}, "leave out --no-token"),
        (["--host", "", "--no-token"], {}, "leave out --no-token"),
        (["--no-token"], {"TOKEN": "t"}, "unset it"),
        (["--allow-host", "desk.example", "--no-token"], {}, "leave out --no-token"),
        (["--allow-host", "https://desk.example"], {"TOKEN": "t"}, "takes a name"),
        (["--no-token"], {"PREDICT_TOKEN": "p"}, "limits nothing"),
        ([], {"PREDICT_TOKEN": "p", "TOKEN": "p"}, "limits nothing"),
        ([], {"TOKEN": "two words"}, "no spaces"),
    ],
)
def test_an_unsafe_set_up_is_refused(cli, monkeypatch, flags, variables, cause):
    monkeypatch.setattr("bayestream_web.app._listen", lambda *_: pytest.fail("it would listen"))
    for name, value in variables.items():
        monkeypatch.setenv(f"BAYESTREAM_{name}", value)
    assert cause in cli("serve", *flags, code=2).stderr


def test_an_exposed_server_answers_to_addresses_and_to_its_names(monkeypatch):
    with pytest.raises(InvalidInput):
        Access.from_environment("0.0.0.0")
    monkeypatch.setenv("BAYESTREAM_TOKEN", TOKEN)
    exposed, local = (
        Access.from_environment("0.0.0.0", ["Web"], new_token),
        Access.from_environment("::1", (), new_token),
    )
    hosts = ["192.0.2.7:8000", "web:8000", "[::1]:8000", "other.example", "", "web@other.example"]
    assert [*map(exposed.knows_host, hosts)] == [True, True, True, False, False, False]
    assert [*map(local.knows_host, hosts)] == [False, False, True, False, False, False]
    assert TOKEN not in repr(exposed)


def test_a_port_that_is_taken(cli, web):
    assert "Choose another" in cli("serve", "--port", web.address.split(":")[2], code=1).stderr


@pytest.mark.parametrize("path", ["predict", "undo"])
def test_limits_on_bodies(http, tickets, path):
    large, as_json = b" " * (MAX_BODY_BYTES + 1), {"Content-Type": "application/json"}
    for content in (large, iter([large])):  # With its length declared, and without.
        reply = http.post(path, content=content, headers=as_json)
        assert (reply.status_code, reply.json()["code"]) == (413, "too_large")
    assert http.post(path, data={"text": "a form"}).status_code == 415


def test_the_limit_on_lists(http, tickets):
    assert len(http.post("predict", json=[{"text": "hi"}] * 1000).json()) == 1000
    reply = http.post("examples", json=[{"text": "hi", "label": "a"}] * 1001)
    assert reply.status_code == 413
    assert reply.json()["error"] == "the list has 1,001 messages; the limit is 1,000"
    assert tickets.summary()["documents"] == 36
