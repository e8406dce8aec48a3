"""Each caller gets its own answers, and a refused message gets one too."""

import asyncio

import orjson
import pytest

from bayestream import aio
from tests.support.models import SPAM_AND_HAM, drain, teach
from tests.support.streams import WorkerProcess, dead_letters, key, predictions, xadd


@pytest.fixture
def taught(models):
    teach(model := models(), SPAM_AND_HAM)
    return model


def replies(client, name):
    return [orjson.loads(fields[b"data"]) for _, fields in client.xrange(key(f"out:{name}"))]


def test_an_answer_goes_to_its_caller_alone(taught, server, client):
    as_json = orjson.dumps({"text": "lunch", "id": "m2", "reply_to": "b"})
    messages = [{"text": "cash", "id": "m1", "reply_to": "a", "meta": "x"}, {"data": as_json}]
    entries = xadd(client, [*messages, {"text": "cash", "id": "m1", "meta": "x"}])
    drain(server.url)
    (own,), (common,) = replies(client, "a"), predictions(client)
    assert own == common | {"entry": entries[0]}
    assert [answer["id"] for answer in replies(client, "b")] == ["m2"]


def test_a_callers_stream_is_bounded_and_goes_when_idle(taught, server, client):
    taught.configure(max_out=3)
    client.xadd(key("out:b"), {"data": "{}"}, id="1-1")
    xadd(client, [{"text": "cash", "reply_to": name} for name in "aaaaab"])
    drain(server.url)
    assert [client.xlen(key(f"out:{name}")) for name in "ab"] == [3, 1]
    assert 0 < client.ttl(key("out:a")) <= 600
    taught.drop()
    assert not client.dbsize()


@pytest.mark.parametrize(
    "name", ["a:b", "../in", "{x}", "bayestream:{default}:in", "a b", "x" * 65]
)
def test_a_producer_can_name_no_other_key(taught, server, client, name):
    xadd(client, [{"text": "cash", "id": "m1", "reply_to": name}])
    drain(server.url)
    assert "reply_to is not a name" in predictions(client)[0]["error"]
    assert not client.keys("*:out:*")


def test_a_key_of_another_type_holds_up_no_one(taught, server, client):
    client.set(key("out:a"), "mine")
    xadd(client, [{"text": "cash", "reply_to": "a"}])
    drain(server.url)
    assert (len(predictions(client)), client.get(key("out:a"))) == (1, b"mine")


def test_a_field_that_the_model_declares_is_no_address(models, server, client):
    model = models(attributes=["reply_to"], fields=["at"])
    model.learn(text="win", label="spam", fields={"reply_to": "a@b.example", "at": "home"})
    model.learn(text="lunch", label="ham")
    xadd(client, [{"text": "zzqx", "reply_to": "a@b.example"}])
    sent = model.send("zzqx", fields={"reply_to": "a@b.example"}, reply_to="me")
    drain(server.url)
    assert predictions(client)[0]["label"] == model.wait(sent).label == "spam"
    assert len(replies(client, "me")) == 1


def test_erase_reaches_a_callers_stream(taught, server, client):
    xadd(client, [{"text": "cash", "reply_to": "a", "meta": meta} for meta in ("jo@home", "other")])
    drain(server.url)
    assert taught.erase(containing="jo@home")["entries"] == {"in": 0, "out": 1, "dead": 0}
    client.config_set("rdbcompression", "no")
    assert b"jo@home" not in client.dump(key("out:a"))
    client.config_set("rdbcompression", "yes")
    assert len(replies(client, "a")) == 1
    assert client.ttl(key("out:a")) > 0


def test_our_own_clients_use_them(taught, server, client, cli):
    async def ask():
        async with aio.open_model(url=server.url) as model:
            return await asyncio.gather(*(model.ask(text, timeout=60) for text in ("cash", "noon")))

    with WorkerProcess(server.url):
        assert [answer.label for answer in asyncio.run(ask())] == ["spam", "ham"]
        assert taught.ask("cash", timeout=60).label == "spam"
        assert cli.json("send", "cash", "--wait")["label"] == "spam"
        assert len(client.keys(key("out:*"))) == 3
        cli("send", "noon", "--reply-to", "me")
        assert cli.json("tail", "--reply-to", "me", "--from-start", "-n", 1)["label"] == "ham"
    assert not predictions(client)


@pytest.mark.parametrize(
    "message",
    [
        {"text": " ", "id": "m1", "meta": "x"},
        {"text": b"\xff", "id": "m1", "meta": "x"},
        {"data": '{"text": 5, "id": "m1", "meta": "x"}'},
        {"id": "m1", "meta": "x", "text": "a" * (9 * 2**20)},
    ],
    ids=["blank", "bytes", "number", "huge"],
)
def test_a_refused_message_is_answered_with_the_cause(taught, server, client, message):
    (entry, _) = xadd(client, [message, {"reply_to": "a"} | message])
    drain(server.url)
    assert predictions(client) == [
        {
            "id": "m1",
            "label": None,
            "confidence": None,
            "probabilities": {},
            "meta": "x",
            "reason": "refused",
            "error": dead_letters(client)[0][b"reason"].decode(),
            "entry": entry,
        }
    ]
    assert replies(client, "a")[0]["reason"] == "refused"


def test_no_one_waits_for_a_refused_label_or_forget_or_a_message_with_no_id(taught, server, client):
    xadd(
        client,
        [{"text": " ", "label": "spam", "id": "m1"}, {"text": " "}, {"id": "m2", "op": "forget"}],
    )
    assert drain(server.url) == {"dead": 3}
    assert not predictions(client)


def test_wait_gives_the_refusal(taught, server):
    sent = taught.send_many([{"text": "cash", "Label": "spam"}])[0]
    drain(server.url)
    answer = taught.wait(sent, 0)
    assert (answer.reason, "'Label'" in answer.error) == ("refused", True)


def test_a_long_number_in_meta_reaches_our_clients_whole(taught, server, client, cli):
    xadd(client, [{"data": f'{{"text": "cash", "meta": [{10**30 + 1}]}}'}])
    drain(server.url)
    assert str(10**30 + 1) in cli("tail", "--from-start", "--timeout", 0, "--json").stdout
