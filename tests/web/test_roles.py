"""Named tokens: every route with every role, on its own model and on another's."""

import pytest
from fastapi.testclient import TestClient

from bayestream import Tokens, open_model
from bayestream_web.access import Access
from bayestream_web.app import create_app
from bayestream_web.models import Models
from tests.support.servers import RedisServer
from tests.support.web import WebServer
from tests.web.common import EXAMPLES, TOKEN, await_review, client_of, operations

ROLES = ("predict", "label", "admin")
# Written out here, so that a route cannot gain or lose a right unseen. `…` is a model's path.
NEEDS = {
    None: "GET /, GET /healthz, GET /openapi.json",
    "predict": "GET /v1/me, POST …/predict",
    "label": """GET /v1/models, GET /v1/names, GET /v1/kinds,
        GET …, GET …/status, GET …/settings, POST …/explain,
        POST …/examples, PUT …/examples/{id}/label, GET …/examples, GET …/history, GET …/message,
        POST …/messages, GET …/review, POST …/review/reserve, POST …/review/take-back, POST …/undo,
        GET …/topics, POST …/topics/label, GET …/suspects, GET …/labels, GET …/top,
        GET …/thresholds, POST …/correct""",
    "admin": """GET /metrics, PUT …, DELETE …, PATCH …/settings, POST …/seed, POST …/rebuild,
        POST …/worker, POST …/dismiss, POST …/erase, GET …/download, DELETE …/examples/{id},
        DELETE …/backlog, POST …/labels/rename, POST …/labels/merge, GET …/dead,
        POST …/dead/replay, POST …/dead/discard""",
}
ROUTES = {
    tuple(route.replace("…", "/v1/models/{model}").split()): role
    for role, routes in NEEDS.items()
    for route in routes.split(",")
}


@pytest.fixture
def others(redis):
    with open_model("another-customer", url=redis.url) as model:
        model.learn_many(EXAMPLES)
        yield model
        model.drop()


def client_with(server, token, path=""):
    return client_of(server, path, headers={"Authorization": f"Bearer {token}"})


def walk(http, model):
    """No request has a body, so little can change even where it is let through."""
    replies = {
        (method, path): http.request(method, path.format(model=model, id="x"))
        for method, path in ROUTES
    }
    return {
        route: (each.status_code, each.json()["code"] if each.is_error else "", each.text)
        for route, each in replies.items()
    }


def test_the_table_has_every_route(guarded):
    declared = {(method, path): each.get("x-role") for method, path, each in operations(guarded)}
    assert declared == ROUTES


@pytest.mark.parametrize("role", ROLES)
def test_every_route_on_its_own_model_and_on_anothers(redis, tickets, others, token_for, role):
    # An admin starts a worker, which must not outlive this test.
    server = WebServer("serve", "--url", redis.url, BAYESTREAM_TOKEN=TOKEN)
    with server, client_with(server, token_for(role)) as http:
        own, foreign, absent = (walk(http, name) for name in (tickets.name, others.name, "absent"))
    for route, needed in ROUTES.items():
        if needed and ROLES.index(role) < ROLES.index(needed):
            assert own[route][:2] == foreign[route][:2] == (403, "forbidden"), route
            continue
        assert own[route][1] in ("", "invalid_input", "unknown_id"), route
        if "{model}" in route[1]:
            assert foreign[route][:2] == (404, "unknown_model"), route
            assert foreign[route] == absent[route], route
    assert others.name not in repr([own, foreign])
    assert str(redis.socket) not in repr([own, foreign])
    assert others.summary()["documents"] == len(EXAMPLES)


def test_lists_have_its_own_models(guarded, tickets, others, token_for):
    with client_with(guarded, token_for("admin")) as http:
        assert [each["model"] for each in http.get("/v1/models").json()] == [tickets.name]
        assert http.get("/v1/names").json() == [tickets.name]
        assert tickets.name in http.get("/metrics").text
        assert http.get("/v1/me").json() == {
            "name": "cy",
            "role": "admin",
            "models": [f"{tickets.name}*"],
        }
    with client_with(guarded, TOKEN) as http:
        assert others.name in http.get("/v1/models").text
        assert http.get(f"/v1/models/{tickets.name}/status").json()["server"]["url"]


def test_its_name_is_the_sender_of_its_labels(guarded, tickets, token_for):
    await_review(tickets, ["one", "two", "three"])
    claim = {"label": "billing", "by": "someone else"}
    with client_with(guarded, token_for("admin"), f"/v1/models/{tickets.name}") as http:
        http.post("examples", json=[{"id": "t0", **claim}, {"id": "new", "text": "hi", **claim}])
        http.put("examples/t1/label", json=claim)
        http.post("topics/label", json={"ids": ["t2"], **claim})
        how = {"name": "a.csv", "by": "someone else", "id_column": "id"}
        http.post("seed", params=how, content=b"id,text,label\nrow,hello,billing\n")
        assert {each["id"] for each in tickets.examples(by="cy")} == {
            "t0",
            "t1",
            "t2",
            "new",
            "row",
        }
        http.post("undo", json={"by": "cy", "ids": ["t0"], "undone_by": "someone else"})
    assert {each["by"] for each in tickets.history("t0")} == {"cy"}


def test_a_labeller_takes_back_only_its_own_labels_and_makes_no_model(guarded, tickets, token_for):
    await_review(tickets, ["one"])
    version = tickets.message("t0")["version"]
    tickets.label("t0", "billing", by="bob", version=version)
    with client_with(guarded, token_for("label"), f"/v1/models/{tickets.name}") as http:
        http.put("examples/billing-0/label", json={"label": "shipping"})
        http.post("review/take-back", json={"id": "t0", "version": version, "by": "bob"})
        assert http.post("undo", json={"by": "import"}).status_code == 403
        assert http.post("undo", json={}).status_code == 422
        assert http.post("undo", json={"since": "2000-01-01T00:00:00Z"}).json()["labels"] == 1
        new = http.post(f"../{tickets.name}-2/examples", json={"text": "hi", "label": "a"})
        assert new.json()["code"] == "unknown_model"
    assert tickets.summary()["documents"] == len(EXAMPLES) + 1


def test_a_revoked_token_ends_at_once(guarded, redis, tickets, token_for):
    with client_with(guarded, token_for("predict"), f"/v1/models/{tickets.name}") as http:
        assert http.post("predict", json={"text": "refund"}).json()["label"] == "billing"
        with Tokens(redis.url) as tokens:
            tokens.revoke("cy")
        assert http.post("predict", json={"text": "refund"}).status_code == 401


def test_without_redis_a_token_is_neither_accepted_nor_called_wrong():
    with RedisServer() as redis, Tokens(redis.url) as tokens:
        token = tokens.create("cy", "admin")
        with WebServer("serve", "--url", redis.url) as server, client_with(server, token) as http:
            redis.kill()
            reply = http.get("/v1/kinds")
            assert (reply.status_code, reply.json()["code"]) == (503, "unreachable")
            assert str(redis.socket) not in reply.text
            redis.start()
            assert http.get("/v1/kinds").status_code == 200


def test_a_route_that_declares_no_role_is_closed(redis):
    guard = create_app(Models(redis.url, "default", False), Access(TOKEN.encode()))
    app = guard._app._app
    app.add_api_route("/v1/forgotten", lambda: "secret")
    headers = {"Authorization": f"Bearer {TOKEN}", "Host": "localhost"}
    assert TestClient(app).get("/v1/forgotten").json() == "secret"
    assert TestClient(guard).get("/v1/forgotten", headers=headers).status_code == 404
