"""A message that the model refuses may have a person's name in any place."""

import json

import pytest

from tests.support.models import SPAM_AND_HAM, drain, teach
from tests.support.streams import key, predictions, xadd
from tests.test_erase import MARKER, everything_in, traces_in

BROKEN = {
    "label": {"label": MARKER},
    "label off the list": {"text": "hello", "label": MARKER},
    "label in a list": {"data": json.dumps({"text": "hello", "label": ["ham", MARKER]})},
    "label as an object": {"data": json.dumps({"text": "hello", "label": {"name": MARKER}})},
    "labels": {"labels": MARKER},
    "op": {"text": "hello", "op": MARKER},
    "by": {"label": "ham", "by": MARKER},
    "at": {"text": "hello", "label": "ham", "at": MARKER},
    "reply_to": {"text": "hello", "reply_to": f"{MARKER}@example.com"},
    "reply_to that names a stream": {"text": " ", "reply_to": MARKER},
    "id": {"id": MARKER},
    "id that is too long": {"id": MARKER * 40, "text": "hello", "reply_to": "desk"},
    "name of a field": {MARKER: "hello"},
    "name in data": {"data": json.dumps({MARKER: "hello"})},
    "data cut short": {"data": '{"text": "\\u007a' + MARKER[1:]},
    "answer with meta": {"id": "x" * 300, "text": MARKER, "meta": "same person", "reply_to": "a"},
}


@pytest.fixture
def listed(models):
    model = models(labels=["spam", "ham"])
    teach(model, SPAM_AND_HAM)
    return model


@pytest.mark.parametrize("is_refused", [False, True])
@pytest.mark.parametrize("place", BROKEN)
def test_a_name_is_found_anywhere(listed, server, client, place, is_refused):
    xadd(client, [{"op": "innocent"}, BROKEN[place], {"text": "lunch", "id": "innocent"}])
    if is_refused:
        assert drain(server.url)["dead"] == 2
    assert traces_in(client)
    assert len(listed.erase(containing=MARKER)["ids"]) == 1
    drain(server.url)
    assert not traces_in(client)
    assert [each["fields"] for each in listed.dead_letters()] == [{"op": "innocent"}]
    assert [each["id"] for each in predictions(client)] == ["innocent"]


def test_a_name_in_another_encoding_is_found(listed, client):
    xadd(client, [{"text": "from José".encode("latin-1")}])
    assert listed.erase(containing="josé")["entries"]["in"] == 1


def test_a_name_that_only_a_reason_repeats_is_found(listed, server, client):
    client.xadd(key("dead"), {"id": "a", "reason": f"{MARKER!r} is no time", "entry": "1-1"})
    refused = {"id": "b", "label": None, "reason": "refused", "error": f"no field {MARKER!r}"}
    client.xadd(key("out"), {"data": json.dumps(refused)})
    assert listed.erase(containing=MARKER)["ids"] == ["a", "b"]
    assert not traces_in(client)


@pytest.mark.parametrize("has_sets", [False, True])
@pytest.mark.parametrize("word", ["billing", "anabel", "reply_to", "desk"])
def test_a_valid_label_or_sender_takes_no_message_with_it(models, server, client, word, has_sets):
    model = models(labels=["billing", "other"], multi_label=has_sets)
    label = {"labels" if has_sets else "label": "billing", "by": "anabel"}
    messages = [
        {"text": "an invoice", **label},
        {"data": json.dumps({"text": "an invoice", **label})},
        {"text": "an invoice", "id": "asked", "reply_to": "desk"},
        {"id": "early", **label},
        {"text": "a typo", "label": "biling", "by": "anabel"},  # Its reason names the nearest.
        {"op": "what", "label": "billing"},
    ]
    xadd(client, messages)
    drain(server.url)
    xadd(client, messages)
    assert model.erase(containing=word, dry_run=True)["ids"] == []


def test_a_label_that_is_new_to_an_open_model_is_in_order(models, client):
    xadd(client, [{"text": "an invoice", "label": "billing"}])
    assert models().erase(containing="billing")["ids"] == []


def test_a_stream_that_a_trim_emptied_keeps_no_bytes(listed, client):
    _, second = xadd(client, [{"text": "hello"}, {"text": MARKER}])
    client.xdel(key("in"), second)
    client.xtrim(key("in"), minid=second, approximate=False)
    listed.erase(containing=MARKER)
    assert MARKER.encode() not in everything_in(client)
