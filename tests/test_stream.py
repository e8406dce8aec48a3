"""What a worker does with messages, on a healthy server."""

import random
import threading
import time

import pytest

from bayestream import PredictionTimeout
from bayestream.model.counts.batch import Counts
from bayestream.stream.read_ahead import ReadAhead
from tests.support.models import SPAM_AND_HAM, SteppedWorker, documents, drain, teach
from tests.support.streams import dead_letters, key, labelled, predictions, word_counts, xadd
from tests.support.traffic import Traffic


def test_a_backlog_is_handled_once_and_in_order(model, server, client):
    question = {"text": "cash"}
    lessons = labelled([("cash", "spam"), ("lunch", "ham")])
    corrections = labelled([("cash", "bank")] * 4)
    entries = xadd(client, [question, *lessons, question, *corrections, question])
    assert drain(server.url) == {"learned": 6, "predicted": 2, "declined": 1}
    assert not drain(server.url)
    answers = predictions(client)
    assert [answer["label"] for answer in answers] == [None, "spam", "bank"]
    assert [answer["id"] for answer in answers] == [entries[0], entries[3], entries[-1]]
    assert client.xlen(key("in")) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_prediction_sees_every_earlier_label_and_never_its_own(models, server, client, seed):
    """Each answer is one that the model gives between the question and its own next label."""
    chance = random.Random(seed)
    messages = labelled([(f"w{n} v{n}", f"L{n}") for n in range(3)])
    for _ in range(150):
        text = f"w{chance.randrange(6)} v{chance.randrange(6)}"
        message = {
            "text": chance.choice([text, text.upper() + "!"]),
            "id": f"m{chance.randrange(60)}",
        }
        messages.append(
            message | ({"label": f"L{chance.randrange(3)}"} if chance.random() < 0.4 else {})
        )
    models(kind="classic")
    xadd(client, messages)
    drain(server.url)

    stepwise, allowed, still_open = models("stepwise", kind="classic"), [], []
    for message in messages:
        words = message["text"].lower().rstrip("!")
        if "label" in message:
            still_open = [q for q in still_open if q[0] != words and q[1] != message.get("id")]
            stepwise.learn(**message)
        else:
            allowed.append([])
            still_open.append((words, message["id"], allowed[-1]))
        answers = stepwise.predict_many([text for text, _, _ in still_open])
        for (_, _, own), answer in zip(still_open, answers, strict=True):
            own.append(pytest.approx(answer.probabilities))
    given = [answer["probabilities"] for answer in predictions(client)]
    assert all(answer in own for answer, own in zip(given, allowed, strict=True))
    assert any(answer != own[0] for answer, own in zip(given, allowed, strict=True))


def test_labels_do_not_cut_a_batch_into_short_passes(model, server, client, kind, monkeypatch):
    teach(model, [(f"w{n} v{n % 7}", f"L{n % 3}") for n in range(1000)])
    messages = [{"text": f"w{n} new"} | ({} if n % 10 else {"label": "L1"}) for n in range(500)]
    passes, add_up = [], Counts.sum_by_view
    monkeypatch.setattr(Counts, "sum_by_view", lambda *a: passes.append(a[1]) or add_up(*a))
    monkeypatch.setattr("bayestream.engine.upkeep._FEWEST_REHEARSALS", 10**6)
    xadd(client, messages)
    drain(server.url)
    assert [len(span) for span in passes] == [50, 450]


def test_reading_ahead_changes_no_answer(models, server, client, monkeypatch):
    messages, answers = Traffic(random.Random(0)).take(1500), []
    take, taken = ReadAhead.take, []
    monkeypatch.setattr(ReadAhead, "take", lambda *given: taken.append(take(*given)) or taken[-1])
    monkeypatch.setattr("bayestream.stream.consumer.BATCH_SIZE", 50)
    for name in ("ahead", "plain"):
        models(name, kind="classic")
        xadd(client, messages, name)
        drain(server.url, name)
        assert len(list(filter(None, taken))) > 10 if name == "ahead" else not any(taken)
        answers.append({each["id"]: each["confidence"] for each in predictions(client, name)})
        monkeypatch.setattr(ReadAhead, "prepare", lambda *given: None)
        taken.clear()
    assert list(answers[1]) == list(answers[0])
    assert answers[1] == pytest.approx(answers[0])
    assert word_counts(client, "ahead") == word_counts(client, "plain")


def test_a_bad_message_goes_to_dead_whole_and_its_neighbours_are_handled(model, server, client):
    bad = {b"text": b"\xff\xfe", b"reason": b"mine"}
    _, entry, _ = xadd(client, [{"text": "a", "label": "x"}, bad, {"text": "b", "label": "y"}])
    drain(server.url)
    assert dead_letters(client) == [
        {
            b"text": b"\xff\xfe",
            b"original.reason": b"mine",
            b"reason": b"text is not valid UTF-8",
            b"entry": entry.encode(),
        }
    ]
    assert documents(model) == {"x": 1, "y": 1}


def test_meta_comes_back(model, server, client):
    xadd(client, [{"text": "a", "meta": '{"k":1}'}, {"data": '{"text":"a","meta":{"k":[1]}}'}])
    drain(server.url)
    assert [answer["meta"] for answer in predictions(client)] == ['{"k":1}', {"k": [1]}]


def test_send_wait_and_follow(model, server):
    teach(model, SPAM_AND_HAM)
    following = model.follow(timeout=0)
    first, second = model.send("cash", meta=[1]), model.send("lunch", id="m2")
    with pytest.raises(PredictionTimeout, match="is a worker running"):
        model.wait(first, timeout=0.01)
    drain(server.url)
    assert (model.wait(second).label, model.wait(first).meta) == ("ham", [1])
    assert [prediction.id for prediction in following] == [first.id, "m2"]


def test_bounds_count_what_a_group_had_not_read(model, server, client):
    model.configure(max_out=10, max_dead=3)
    client.xgroup_create(key("out"), "readers", "0", mkstream=True)
    xadd(client, [{"text": "hello"}] * 8)
    drain(server.url)
    client.xreadgroup("readers", "one", {key("out"): ">"}, count=5)
    xadd(client, [{"text": "hello"}] * 22 + [{"text": " "}] * 5)
    drain(server.url)
    assert (client.xlen(key("out")), client.xlen(key("dead"))) == (10, 3)
    assert model.status()["queue"]["dropped_predictions"] == 15


def test_trimming_spares_what_another_group_needs(model, server, client):
    client.xgroup_create(key("in"), "archive", "0", mkstream=True)
    xadd(client, labelled(SPAM_AND_HAM))
    drain(server.url)
    assert client.xlen(key("in")) == 4


def test_a_late_label_teaches_and_is_scored_against_the_answer(model, server, client):
    teach(model, SPAM_AND_HAM)
    # By the time of its label the model would say ham, but it had answered spam.
    asked, late = {"text": "cash invoice", "id": "m1"}, {"id": "m1", "label": "ham"}
    xadd(client, [asked])
    drain(server.url)
    assert predictions(client)[0]["label"] == "spam"
    teach(model, [("cash invoice due", "ham")] * 3, "more")
    assert model.predict("cash invoice").label == "ham"
    before = model.status()["quality"]
    xadd(client, [late])
    drain(server.url)
    assert word_counts(client)["ham"]["invoice"] == 4
    after = model.status()["quality"]

    def mistaken_for_spam(quality):
        pairs = {
            (each["label"], each["predicted"]): each["count"] for each in quality["confusions"]
        }
        return pairs.get(("ham", "spam"), 0)

    assert after["scored"] == before["scored"] + 1
    assert after["accuracy"] < before["accuracy"]
    assert mistaken_for_spam(after) == mistaken_for_spam(before) + 1


def test_an_expired_id_is_refused_with_what_is_kept(model, server, client):
    model.configure(keep_predictions=2)
    xadd(client, [{"text": f"word{n}", "id": f"m{n}"} for n in range(3)])
    drain(server.url)
    xadd(client, [{"id": f"m{n}", "label": "x"} for n in range(3)])
    drain(server.url)
    (letter,) = dead_letters(client)
    assert letter[b"id"] == b"m0"
    assert b"latest 2 predicted messages" in letter[b"reason"]
    assert word_counts(client) == {"x": {"word1": 1, "word2": 1}}


FIRST = {"id": "m1", "text": "one", "label": "a"}


@pytest.mark.parametrize("later_commits_first", [False, True])
@pytest.mark.parametrize(
    ("earlier", "later", "counts"),
    [
        (FIRST, FIRST, {"a": {"one": 1}}),
        (FIRST, {"id": "m1", "text": "two", "label": "b"}, {"b": {"two": 1}}),
        (FIRST, {"id": "m1", "label": "b"}, {"b": {"one": 1}}),
        (FIRST, {"id": "m1", "op": "forget"}, {}),
        ({"id": "m1", "text": "one"}, {"id": "m1", "label": "b"}, {"b": {"one": 1}}),
    ],
)
def test_the_later_entry_wins_whichever_commits_first(
    model, server, client, earlier, later, counts, later_commits_first
):
    workers = [SteppedWorker(server.url), SteppedWorker(server.url)]
    for worker, message in zip(workers, (earlier, later), strict=True):
        xadd(client, [message])
        assert worker.read() == 1
    for worker in workers[:: -1 if later_commits_first else 1]:
        worker.commit()
    while workers[1].consumer.deferred or workers[1].consumer.held:
        workers[1].read()
        workers[1].commit()
    assert word_counts(client) == counts
    assert not dead_letters(client)


def test_a_late_label_waits_for_an_earlier_entry_of_its_own_worker(model, server, client):
    worker = SteppedWorker(server.url)
    xadd(client, [{"id": "m1", "text": "one"}])
    worker.inbox.receive(0)  # Pending under its name, but in none of its batches.
    xadd(client, [{"id": "m1", "label": "a"}])
    worker.read()
    worker.commit()
    drain(server.url, claim_after=0.05)
    assert documents(model) == {"a": 1}
    assert not dead_letters(client)


def test_a_direct_command_outranks_what_was_sent_before_it(model, server, client):
    xadd(client, [FIRST])
    model.learn(id="m1", text="one", label="b")
    drain(server.url)
    assert documents(model) == {"b": 1}
    xadd(client, [FIRST])
    drain(server.url)
    assert documents(model) == {"a": 1}


def test_a_stalled_worker_cannot_commit_what_was_claimed(model, server, client):
    stalled = SteppedWorker(server.url)
    xadd(client, [{"text": "hello"}, {"text": "hello", "label": "x"}])
    assert stalled.read() == 2
    time.sleep(0.06)
    drain(server.url, claim_after=0.05)
    stalled.commit()
    assert len(predictions(client)) == 1
    assert documents(model) == {"x": 1}


def test_a_pending_entry_that_was_deleted_is_counted_as_lost(model, server, client):
    dead_worker = SteppedWorker(server.url)
    gone, _ = xadd(client, labelled([("one", "a"), ("two", "b")]))
    dead_worker.read()
    client.xdel(key("in"), gone)
    assert drain(server.url, claim_after=0.05) == {"lost": 1, "learned": 1}
    assert model.status()["queue"]["messages"]["lost"] == 1
    assert not client.xinfo_consumers(key("in"), "bayestream:default")


def test_dead_letters_can_be_listed_and_replayed(model, server, client, cli):
    model.configure(max_labels=2)
    xadd(client, labelled([("one", "a"), ("two", "b"), ("three", "c")]))
    drain(server.url)
    (letter,) = cli.lines("dead", "list")
    assert letter["fields"] == {"text": "three", "label": "c"}
    model.configure(max_labels=3)
    assert cli.json("dead", "replay") == {"replayed": 1, "left": 0, "reasons": {}, "problems": []}
    drain(server.url)
    assert documents(model) == {"a": 1, "b": 1, "c": 1}
    assert not dead_letters(client)


def test_workers_and_direct_writers_converge(model, models, server, client):
    rows = [(f"w{n % 31} w{n % 17} v{n}", f"L{n % 3}") for n in range(6000)]
    xadd(client, labelled(rows))
    threads = [threading.Thread(target=drain, args=[server.url]) for _ in range(2)]
    for thread in threads:
        thread.start()
    for n in range(20):
        model.learn(text=f"w{n} direct", label="L0")
        model.predict("w1 w2 direct")
    for thread in threads:
        thread.join()
    assert documents(model) == {"L0": 2020, "L1": 2000, "L2": 2000}
    assert model.explain("w1 w2 direct") == models().explain("w1 w2 direct")
