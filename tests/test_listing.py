"""The list of models and their metrics, from what is stored."""

import pytest

from bayestream import list_models, metrics_text, model_names
from bayestream.store import codec
from tests.support.models import SPAM_AND_HAM
from tests.support.streams import key


@pytest.fixture
def shops(models, client):
    made = {name: models(name) for name in ("a-fine", "b-waiting", "c-damaged", "Other")}
    for model in made.values():
        model.learn_many(SPAM_AND_HAM * 5)
    made["b-waiting"].send("cash")
    client.hset(key("model", "c-damaged"), mapping={"settings": "{", "stamp": "damaged"})
    return made


def test_the_troubled_come_first_with_their_queues_and_accuracy(shops, server):
    waiting, damaged, other, fine = list_models(server.url)
    assert [each["model"] for each in (other, fine)] == ["Other", "a-fine"]
    assert (waiting["queue"]["backlog"], waiting["problems"][0]["code"]) == (1, "no_worker")
    assert (damaged["kind"], damaged["problems"][0]["code"]) == ("", "damaged")
    assert fine["estimate"] == shops["a-fine"].status()["quality"]["estimate"]
    assert fine["estimate"]["time"]
    assert model_names(server.url) == sorted(shops)
    assert 'bayestream_problems{code="damaged",model="c-damaged"} 1.0' in metrics_text(server.url)


def test_a_key_of_the_wrong_type_is_one_models_problem(shops, server, client):
    client.set(key("out", "a-fine"), "not a stream")
    listed = {each["model"]: each for each in list_models(server.url)}
    assert (listed["a-fine"]["queue"], listed["a-fine"]["documents"]) == (None, 20)
    assert "WRONGTYPE" in listed["a-fine"]["warnings"][0]
    assert listed["Other"]["queue"]


def test_a_head_is_read_again_only_after_a_commit(shops, server, client, monkeypatch):
    list_models(server.url)[-1]["estimate"].clear()  # What a caller gets is theirs to change.
    shops["Other"].learn(text="one more", label="ham")
    read, decode = [], codec.decode_state
    monkeypatch.setattr(codec, "decode_state", lambda data: read.append(data) or decode(data))
    listed = {each["model"]: each for each in list_models(server.url)}
    assert (len(read), listed["Other"]["documents"]) == (1, 21)
    assert listed["a-fine"]["estimate"]["accuracy"]


def test_round_trips_do_not_grow_with_the_models(models, server, client):
    def reads():
        list_models(server.url)  # The first one sends the scripts.
        before = client.info("stats")["total_reads_processed"]
        list_models(server.url)
        return client.info("stats")["total_reads_processed"] - before

    for number in range(100):
        models(f"m{number}", kind="classic").send("waiting")
    assert reads() < 50


def test_the_command_searches_by_a_part_or_a_pattern(shops, cli):
    def found(*search):
        return [each["model"] for each in cli.json("models", *search)]

    assert found("OTHER") == found("o*") == ["Other"]
    assert found("-") == ["b-waiting", "c-damaged", "a-fine"]
    assert found("[") == []
    heading, waiting, damaged, *_ = (line.split() for line in cli("models").stdout.splitlines())
    assert dict(zip(heading, waiting, strict=False))["waiting"] == "1"
    assert (waiting[-3:], damaged[-1]) == (["just", "now", "no_worker"], "damaged")
