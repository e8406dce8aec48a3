"""Errors and reports over HTTP have problems, which tell nothing of the server's own files."""

import tempfile
from pathlib import Path

from bayestream import Tokens
from bayestream_web.routes.managing import _without_folder
from tests.web.common import client_of

FOLDERS = str(Path(tempfile.gettempdir(), "bayestream-"))


def test_an_error_of_the_library_has_its_problem(http, tickets):
    body = http.post("dismiss", json={"warning": 7}).json()
    assert (body["code"], body["problem"]["code"]) == ("invalid_input", "nothing_to_dismiss")
    assert body["error"] == body["problem"]["message"]


def test_an_error_of_the_request_has_one_too(http, tickets):
    replies = {
        "bad_request": http.patch("settings", json={"window": 1}),
        "unknown_route": http.get("absent"),
        "not_json": http.patch("settings", content="x"),
    }
    for code, reply in replies.items():
        said = reply.json()["error"]
        assert reply.json()["problem"] == {"code": code, "message": said, "page_message": said}


def test_an_upload_does_not_tell_its_folder(http):
    refused = http.post("seed?name=t.csv&text_column=absent", content="text,label\nhi,a\n")
    assert "t.csv" in refused.json()["problem"]["message"]
    warned = http.post("seed?name=t.csv", content="text,label\nhi,a\n,a\nbye,b\n")
    assert "t.csv" in warned.json()["warnings"][0]
    assert FOLDERS not in refused.text + warned.text


def test_the_folder_leaves_nested_values():
    found = {"cause": {"files": ["/up/a.csv"], "count": 2}, "place": "/up/a.csv: line 2"}
    wanted = {"cause": {"files": ["a.csv"], "count": 2}, "place": "a.csv: line 2"}
    assert _without_folder(found, Path("/up")) == wanted


def test_problems_tell_a_labeller_nothing_of_the_server(unserved):
    guarded, tickets = unserved
    tickets.send("nobody answers this")
    with Tokens(tickets.server()["url"]) as tokens:
        headers = {"Authorization": f"Bearer {tokens.create('cy', 'label')}"}
    with client_of(guarded, "/v1/models", headers=headers) as http:
        reply = http.get(f"{tickets.name}/status")
    assert "no_worker" in [each["code"] for each in reply.json()["problems"]]
    assert reply.json()["server"] == {}
    assert tickets.status()["server"]["url"] not in reply.text
