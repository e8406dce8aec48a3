"""`worker --input`: a stream that belongs to another team."""

import json

import pytest

from bayestream import InvalidInput, run_worker
from tests.support.models import documents
from tests.support.servers import eventually
from tests.support.streams import WorkerProcess, dead_letters, key, predictions

EVENTS = {
    "payload_field": "event",
    "text_field": "data.body",
    "label_field": "data.team",
    "id_field": "data.id",
    "by_field": "data.agent.name",
    "at_field": "time",
    "meta_field": "trace",
    "where": ["type=ticket.opened", "type=ticket.moved", "live=true"],
}


@pytest.fixture
def read(server):
    return lambda **flags: run_worker(url=server.url, drain=True, input="tickets", **flags)[
        "default"
    ]


def publish(client, kind, second=0, **data):
    event = {"type": kind, "live": True, "time": f"2024-01-01T00:00:0{second}Z", "trace": [10**30]}
    return client.xadd("tickets", {"event": json.dumps(event | {"data": data})}).decode()


def test_flat_fields_are_read_by_name_and_the_stream_is_never_trimmed(model, client, read):
    for body, team in [("card declined", "billing"), ("app crashes", "tech"), ("card", "")]:
        client.xadd("tickets", {"body": body, "team": team, "id": "7", "op": "forget", "kind": "t"})
    client.xadd("tickets", {"kind": "heartbeat"})
    assert read(text_field="body", label_field="team", where={"kind": "t"})["skipped"] == 1
    assert documents(model) == {"billing": 1, "tech": 1}
    assert [answer["label"] for answer in predictions(client)] == ["billing"]
    assert client.xlen("tickets") == 4
    assert client.xinfo_groups("tickets")[0]["name"] == b"bayestream:default"


def test_a_payload_is_read_by_paths_and_other_events_are_only_counted(models, client, read):
    model = models(fields=["data.subject"])
    publish(client, "ticket.opened", id=7, body="card declined", subject="urgent")
    publish(client, "user.created", body="not a ticket")
    client.xadd("tickets", {"heartbeat": 1})
    publish(client, "ticket.moved", 2, id=7, team=["billing"], agent={"name": "ann"})
    publish(client, "ticket.moved", 1, id=7, team="tech")
    assert read(**EVENTS) == {"declined": 1, "skipped": 2, "learned": 1, "unchanged": 1}
    assert [(each["id"], each["meta"]) for each in predictions(client)] == [("7", [1e30])]
    assert str(10**30).encode() in client.xrange(key("out"))[0][1][b"data"]
    (example,) = model.examples()
    assert (example["label"], example["by"]) == ("billing", "ann")
    assert (example["fields"], example["time"][:19]) == (
        {"data.subject": "urgent"},
        "2024-01-01T00:00:02",
    )
    assert model.status()["queue"]["messages"]["skipped"] == 2


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"text_field": "event"},
        EVENTS | {"text_field": "data.bdy"},
        EVENTS | {"payload_field": "evnt"},
        EVENTS | {"where": ["kind=ticket.opened"]},
    ],
)
def test_a_worker_that_can_read_nothing_takes_nothing_and_shows_the_fields(client, read, flags):
    publish(client, "user.created")
    publish(client, "ticket.opened", id=7, body="a secret")
    publish(client, "ticket.moved", id=7, team="billing")
    with pytest.raises(InvalidInput, match=r"event holds JSON with .*data\.body") as refusal:
        read(**flags)
    assert "secret" not in str(refusal.value)
    assert not client.xinfo_groups("tickets")
    assert read(**EVENTS) == {"skipped": 1, "declined": 1, "learned": 1}


def test_flags_that_may_be_mistyped_get_a_warning(client, read, caplog):
    publish(client, "ticket.opened", body="card declined")
    read(**EVENTS | {"where": ["type=ticket.open"], "at_field": "tme"})
    assert "meets --where" in caplog.text
    assert "has 'tme'" in caplog.text


def test_a_label_field_in_another_case_is_not_passed_over(client, read):
    client.xadd("tickets", {"text": "card declined", "Label": "billing"})
    with pytest.raises(InvalidInput, match="'Label'"):
        read()


def test_a_worker_that_started_before_the_first_entry_stops_too(server, client):
    with WorkerProcess(server.url, "--input", "tickets") as worker:
        eventually(lambda: client.exists("tickets"))
        client.xadd("tickets", {"body": "card declined"})
        assert worker.wait(60) == 2
        assert "Their fields are body" in worker.log
    assert client.xpending("tickets", "bayestream:default")["pending"] == 1
    assert not dead_letters(client)


def test_a_bad_entry_never_stops_flags_that_have_worked(client, read):
    publish(client, "ticket.opened", body="card declined")
    read(**EVENTS)
    client.xtrim("tickets", 0, approximate=False)
    client.xadd("tickets", {"event": "{"})
    assert read(**EVENTS) == {"dead": 1}


def test_a_replay_never_writes_to_that_stream(model, client, read):
    model.configure(labels=["billing", "tech"])
    publish(client, "ticket.moved", body="card declined", team="billing")
    entry = publish(client, "ticket.moved", body="late parcel", team="shipping")
    assert read(**EVENTS) == {"learned": 1, "dead": 1}
    model.configure(labels=[])
    before = client.xrange("tickets")
    assert model.replay() == {"replayed": 1, "left": 0, "reasons": {}, "problems": []}
    assert read(**EVENTS) == {"learned": 1}
    assert client.xrange("tickets") == before
    assert model.history(f"tickets/{entry}")[0]["label"] == "shipping"
    assert not client.xlen(key("in"))


def test_a_label_before_its_message_is_taken_up_there_too(model, client, read):
    publish(client, "ticket.moved", id=7, team="billing")
    publish(client, "ticket.opened", id=7, body="card declined")
    read(**EVENTS)
    assert documents(model) == {"billing": 1}
    assert client.xlen("tickets") == 2


def test_erase_finds_a_letter_by_its_payload(model, client, read):
    model.configure(labels=["a", "b"])
    for number, body in enumerate(["Jos\\u00e9 wants cash", "another"]):
        client.xadd("tickets", {"event": f'{{"id": {number}, "text": "{body}", "label": "c"}}'})
    read(payload_field="event", id_field="id")
    model.erase(containing="José")
    model.erase(["1"])
    assert not dead_letters(client)


def test_a_condition_needs_a_value(cli):
    assert "PATH=VALUE" in cli("worker", "--input", "tickets", "--where", "type", code=2).stderr
