"""Queues redeliver and reorder. The latest event wins."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from bayestream import UnknownId
from tests.support.models import SteppedWorker, documents, drain, expected_words
from tests.support.streams import dead_letters, key, word_counts, xadd

START = 1_700_000_000_000
SPAM = {"id": "m1", "text": "win cash", "label": "spam", "by": "ann", "at": START}
HAM = {"id": "m1", "label": "ham", "by": "bo", "at": "2023-11-14T23:13:21+01:00"}
FORGET = {"id": "m1", "op": "forget", "at": START + 500}


def deliver(server, *messages):
    for message in messages:
        xadd(server.client, [message])
        drain(server.url)


@pytest.mark.parametrize(
    ("messages", "labels"),
    [
        ([SPAM, HAM, SPAM], {"ham": 1}),
        ([HAM, SPAM], {"ham": 1}),
        ([SPAM, HAM | {"at": START}, SPAM], {"ham": 1}),
        ([SPAM, FORGET, SPAM], {}),
        ([FORGET, SPAM], {}),
        ([SPAM, FORGET | {"at": START}, SPAM], {}),
        ([SPAM | {"at": START + 900}, FORGET], {"spam": 1}),
        ([SPAM, {"id": "m1", "label": "other"}, HAM], {"other": 1}),
    ],
)
def test_the_latest_event_wins(model, server, client, messages, labels):
    deliver(server, *messages)
    assert documents(model) == labels
    assert not dead_letters(client)


def test_history_has_the_events_own_times_and_order(model, server):
    deliver(server, HAM, SPAM)
    assert [(each["label"], each["time"]) for each in model.history("m1")] == [
        ("spam", "2023-11-14T22:13:20.000Z"),
        ("ham", "2023-11-14T22:13:21.000Z"),
    ]


def test_a_label_that_was_undone_stays_undone_when_it_is_delivered_again(model, server):
    deliver(server, SPAM, HAM)
    model.undo(by="bo")
    deliver(server, HAM)
    assert documents(model) == {"spam": 1}


def test_a_person_overrules_a_clock_that_is_ahead(model, server):
    model.send("win cash", id="m1", label="spam", at=datetime.now(UTC) + timedelta(minutes=30))
    drain(server.url)
    model.label("m1", "ham")
    model.label("m1", "other", at=START)
    assert documents(model) == {"ham": 1}


def test_a_label_that_is_dated_before_its_prediction_takes_it_out_of_review(model, server):
    deliver(server, {"id": "m1", "text": "win cash"}, SPAM)
    assert not model.review()


@pytest.mark.parametrize(
    ("at", "cause"),
    [
        ("2026-05-01T14:30:00", "with an offset"),
        ("yesterday", "ISO 8601"),
        ("-5", "ISO 8601"),
        (START // 1000, "looks like seconds"),
        (20260501, "looks like a date"),
        (START * 1000, "in the future"),
        ("9" * 400, "in the future"),
    ],
)
def test_a_time_that_is_in_doubt_is_refused(model, server, client, at, cause):
    deliver(server, SPAM | {"at": at})
    assert cause in dead_letters(client)[0][b"reason"].decode()


@pytest.mark.parametrize("arrival", ["later", "in the same batch", "directly"])
def test_a_label_that_comes_before_its_message_is_taken_up(model, server, client, arrival):
    labels = [{"id": "m1", "label": label} for label in ("spam", "ham")]
    xadd(client, labels)
    if arrival != "in the same batch":
        assert drain(server.url) == {"dead": 2}
    model.predict("win", id="m1") if arrival == "directly" else model.send("win", id="m1")
    drain(server.url)
    assert [each["label"] for each in model.history("m1")] == ["spam", "ham"]
    assert not dead_letters(client)
    assert not client.exists(key("dead:early"))


def test_nor_is_it_missed_if_the_message_comes_during_its_commit(
    model, server, client, monkeypatch
):
    worker = SteppedWorker(server.url)
    commit = worker.store.commit
    monkeypatch.setattr(
        worker.store, "commit", lambda *a: (model.predict("win", id="m1"), commit(*a))
    )
    xadd(client, [{"id": "m1", "label": "spam"}])
    worker.read()
    worker.commit()
    drain(server.url)
    assert documents(model) == {"spam": 1}


def test_what_awaits_a_message_is_bounded_and_can_be_erased(model, server, client):
    model.configure(max_dead=10)
    for start in range(0, 1000, 10):
        xadd(client, [{"id": f"m{start + n}", "label": "a"} for n in range(10)])
        drain(server.url)
    assert client.hlen(key("dead:early")) < 60
    model.erase(["m999"])
    assert not client.hexists(key("dead:early"), "m999")


def test_a_replayed_label_does_not_overrule_a_later_one(model, server, client):
    model.configure(labels=["a", "b"])
    deliver(server, *({"id": "m1", "text": "win", "label": label} for label in "ca"))
    model.configure(labels=[])
    model.replay()
    drain(server.url)
    assert documents(model) == {"a": 1}


@pytest.mark.parametrize("on_the_stream", [False, True])
def test_a_message_that_was_only_predicted_can_be_forgotten(model, server, client, on_the_stream):
    deliver(server, {"id": "m1", "text": "win cash"})
    deliver(server, {"id": "m1", "op": "forget"}) if on_the_stream else model.forget("m1")
    assert not client.exists(key("answers"), key("dead"))
    with pytest.raises(UnknownId):
        model.label("m1", "spam")


@pytest.mark.parametrize("seed", range(8))
def test_any_order_with_duplicates_on_two_workers_ends_as_the_plain_run(
    models, server, client, seed
):
    chance, model = random.Random(seed), models(kind="classic")
    events, plain = [], {}
    for number in range(25):
        name, text = f"m{number}", f"w{number} v{number % 3}"
        if number % 3 == 0:
            events.append({"id": name, "text": text})
        has_text = number % 3 == 0
        for time in sorted(chance.sample(range(1000), chance.randint(1, 6))):
            event = {"id": name, "at": START + time, "by": chance.choice(["ann", "bo"])}
            if chance.random() < 0.2:
                event["op"], has_text = "forget", False
                plain.pop(name, None)
            else:
                if not has_text or chance.random() < 0.3:
                    event["text"], has_text = text, True
                event["label"] = chance.choice("abc")
                plain[name] = (text, event["label"])
            events.append(event)
    events += chance.choices(events, k=len(events) // 2)
    chance.shuffle(events)

    workers = [SteppedWorker(server.url), SteppedWorker(server.url)]
    while events:
        for worker in workers:
            xadd(client, [events.pop() for _ in range(min(chance.randint(1, 8), len(events)))])
            worker.read()
        for worker in chance.sample(workers, 2):
            worker.commit()
    while (queue := model.status()["queue"])["backlog"] or queue["pending"]:
        for worker in workers:
            worker.read()
            worker.commit()
    assert word_counts(client) == expected_words(plain.values(), "classic")
    assert not model.check()
