"""A full server, dead letters and a seeding that stopped: none is a dead end."""

import pytest

from bayestream import InvalidInput, open_model
from tests.conftest import Cli
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.servers import RedisServer
from tests.support.streams import key, predictions, xadd


def test_lowering_the_bounds_frees_a_full_server():
    with RedisServer() as server, open_model(url=server.url) as model:
        teach(model, SPAM_AND_HAM)
        client = server.client
        xadd(client, [{"id": n, "text": f"cash {n} {'x' * 200}"} for n in range(25_000)])
        xadd(client, [{"op": "what"}] * 50 + [{"text": "cash", "reply_to": "me"}] * 150)
        drain(server.url)
        client.config_set("maxmemory", client.info()["used_memory"] - 2_000_000)
        flags = ["--max-out", 100, "--keep-predictions", 100, "--max-dead", 10]
        Cli(server.url)("configure", *flags)
        assert [client.xlen(key(name)) for name in ("out", "out:me", "dead")] == [100, 100, 10]
        assert {each["id"] for each in model.review(200)} == set(map(str, range(24_900, 25_000)))
        model.learn(text="there is room again", label="ham")


@pytest.fixture
def letters(models, server, client):
    teach(model := models(), SPAM_AND_HAM)
    data = '{"txt": "cash", "id": "a", "meta": 1000000000000000000000000000001}'
    xadd(client, [{"text": "pills", "Label": "spam"}, {"data": data}, {"data": "{"}])
    drain(server.url)
    return [each["id"] for each in model.dead_letters()]


def test_a_malformed_letter_is_not_said_to_be_replayed(letters, models, cli):
    report = models().replay()
    assert (report["replayed"], report["left"], [*report["reasons"]]) == (0, 3, letters)
    assert "would be ignored" in cli("dead", "replay", letters[0], code=2).stderr
    assert [each["id"] for each in models().dead_letters()] == letters


def test_letters_are_mended(letters, models, server, client, cli):
    cli("dead", "replay", letters[0], "--with", "Label=", "--with", "label=spam")
    cli("dead", "replay", letters[1], "--with", "txt=", "--with", "text=cash")
    assert "name the letters" in cli("dead", "replay", "--with", "label=x", code=2).stderr
    assert drain(server.url) == {"learned": 1, "predicted": 1}
    assert documents(models()) == {"spam": 3, "ham": 2}
    assert predictions(client)[-1]["label"] == "spam"
    assert b"1000000000000000000000000000001" in client.xrevrange(key("out"))[0][1][b"data"]


def test_letters_are_paged_and_discarded(letters, models, cli):
    model = models()
    assert [e["id"] for e in model.dead_letters(newest_first=True, after=letters[2])] == letters[
        1::-1
    ]
    assert "no dead letter has" in cli("dead", "discard", letters[0], "1-1", code=2).stderr
    assert "pass --yes" in cli("dead", "discard", code=2).stderr
    assert cli.json("dead", "discard", "--dry-run")["discarded"] == 3
    assert cli.json("dead", "discard", letters[1])["discarded"] == 1
    assert [each["id"] for each in model.dead_letters()] == letters[::2]
    assert cli.json("dead", "discard", "--yes")["discarded"] == 2


@pytest.fixture
def file(tmp_path):
    rows = "".join(f"text {n},{'ab'[n % 2]}\n" for n in range(6000))
    (path := tmp_path / "big.csv").write_text("text,label\n" + rows)
    return path


@pytest.mark.parametrize("remedy", ["seed", "dismiss"])
def test_a_seeding_that_stopped_is_a_warning(models, file, remedy):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        (model := models()).seed(file, progress=stop)
    assert 0 < model.summary()["documents"] < 6000
    assert "the seeding of 'big.csv' has not finished" in model.status()["warnings"][0]
    model.seed(file) if remedy == "seed" else model.dismiss("big.csv")
    assert not model.status()["warnings"]


def test_a_new_model_is_not_poured_into_one_that_appears_meanwhile(models, tmp_path):
    (path := tmp_path / "a.csv").write_text("text,class,category\na,b,c\n")

    def ask(_, choices):
        teach(models(), SPAM_AND_HAM)
        return choices[0]

    with pytest.raises(InvalidInput, match="already"):
        models().seed(path, only_new=True, ask=ask)
    assert documents(models()) == {"spam": 2, "ham": 2}
