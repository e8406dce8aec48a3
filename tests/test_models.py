"""Creating, configuring, checking and dropping models."""

import pytest

from bayestream import BayestreamError, InvalidInput, open_model
from tests.support.fake import fake_redis
from tests.support.models import SPAM_AND_HAM, documents, problems, teach
from tests.support.streams import key, word_counts


def test_the_first_write_makes_a_boosted_model(models):
    model = models()
    assert not model.status()["exists"]
    model.learn(text="hello", label="ham")
    assert model.status()["kind"] == "boosted"


def test_alpha_implies_classic(models):
    assert models().create(alpha=0.5).kind == "classic"
    with pytest.raises(InvalidInput, match="alpha belongs to classic"):
        models("other").create(kind="boosted", alpha=0.5)


def test_create_can_be_repeated_only_with_the_same_settings(model, kind):
    assert model.create(kind=kind).kind == kind
    with pytest.raises(InvalidInput, match="already exists"):
        model.create(kind=kind, keep_case=True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "classic"}, "fixed"),
        ({"window": -1}, "window"),
        ({"min_confidence": 2}, "confidence"),
        ({"window": 5, "keep_text": False}, "window needs"),
        ({"colour": 1}, "no setting"),
    ],
)
def test_bad_settings_are_refused(model, settings, cause):
    with pytest.raises(InvalidInput, match=cause):
        model.configure(**settings)


@pytest.mark.parametrize("name", ["", "a b", "a}b", "x" * 65])
def test_bad_names_are_refused(name):
    with pytest.raises(InvalidInput, match="not a model name"):
        open_model(name)


def test_dropping_a_leaves_ab(models, client):
    for name in ("a", "ab"):
        teach(models(name), SPAM_AND_HAM)
        models(name).send("hello")
    kept = set(client.keys(key("*", "ab")))
    assert models("a").drop()
    assert set(client.keys()) == kept
    assert models("ab").predict("cash").label == "spam"


def test_a_newer_format_is_refused_and_left_alone(model, client):
    teach(model, SPAM_AND_HAM)
    client.hset(key("model"), mapping={"format": 99, "stamp": "later"})
    before = word_counts(client)
    for action in (lambda: model.predict("cash"), lambda: model.learn(text="a", label="b")):
        with pytest.raises(BayestreamError, match=r"format 99.*upgrade"):
            action()
    assert word_counts(client) == before


def test_a_key_of_the_wrong_type_stops_the_whole_commit(model, client):
    teach(model, SPAM_AND_HAM)
    client.set(key("words:new"), "in the way")
    with pytest.raises(BayestreamError, match="words:new is a string"):
        teach(model, [("one", "spam"), ("two", "new")], "late")
    client.delete(key("words:new"))
    assert documents(model) == {"ham": 2, "spam": 2}
    assert not problems(model)


@pytest.mark.parametrize(
    "damage",
    [
        ("HINCRBY", key("words:spam"), "cash", 1),
        ("HSET", key("words:spam"), "stray", 1),
        ("DEL", key("words:ham")),
        ("DEL", key("cells")),
        ("HDEL", key("examples"), "e0"),
    ],
)
def test_the_check_finds_damage(model, client, cli, damage):
    teach(model, SPAM_AND_HAM)
    assert cli.json("status", "--check")["check"]["ok"]
    client.execute_command(*damage)
    assert "inconsistent" in cli("status", "--check", code=1).stderr


def test_direct_calls_also_run_on_fakeredis(monkeypatch, kind):
    fake = fake_redis()
    monkeypatch.setattr("bayestream.connection.clients.make_client", lambda url: fake)
    with open_model(url="redis://fake") as model:
        model.create(kind=kind)
        teach(model, SPAM_AND_HAM)
        model.label("e0", "ham")
        model.forget("e3")
        assert model.predict("cheap pills").label == "spam"
        assert word_counts(fake)["ham"].keys() == {"win", "cash", "now", "lunch", "at", "noon"}
