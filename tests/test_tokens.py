import pytest

from bayestream import Tokens


def test_a_token_is_shown_once_and_stored_as_a_digest(cli, server, client, monkeypatch):
    monkeypatch.setenv("BAYESTREAM_MODEL", "other")
    token = cli(
        "token", "create", "Ana B", "--role", "label", "-m", "a-*", "-m", "b"
    ).stdout.strip()
    made = cli.json("token", "create", "app", "--role", "predict")
    listed = cli.lines("token", "list")
    assert [(each["name"], each["role"], each["models"]) for each in listed] == [
        ("Ana B", "label", ["a-*", "b"]),
        ("app", "predict", ["*"]),
    ]
    assert (
        token[-48:] not in repr(client.hgetall("bayestream:tokens")) + cli("token", "list").stdout
    )
    altered = token[:-1] + "01"[token[-1] == "0"]
    with Tokens(server.url) as tokens:
        assert tokens.find([token, altered, "", made["token"]]) == [
            listed[0],
            None,
            None,
            listed[1],
        ]
        cli("token", "revoke", "ana b")
        cli("token", "create", "Ana B", "--role", "admin")
        assert tokens.find([token]) == [None]
    assert cli.json("models") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["create", "APP", "--role", "admin"], "already"),
        (["create", " ", "--role", "admin"], "needs a name"),
        (["create", "a\x1b[2J", "--role", "admin"], "needs a name"),
        (["create", "new", "--role", "owner"], "predict"),
        (["create", "new", "--role", "label", "-m", "a,b"], "not a pattern"),
        (["create", "new", "--role", "label", "-m", ""], "not a pattern"),
        (["revoke", "nobody"], "no token named"),
    ],
)
def test_a_mistake_changes_nothing(cli, arguments, cause):
    cli("token", "create", "app", "--role", "predict")
    assert cause in cli("token", *arguments, code=2).stderr
    assert [each["role"] for each in cli.lines("token", "list")] == ["predict"]
