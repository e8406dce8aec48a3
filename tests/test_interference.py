"""Two things at once: no valid message is lost, and no prediction waits."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import redis

from bayestream import BayestreamError, open_model
from tests.support.models import SPAM_AND_HAM, SteppedWorker, documents, drain, problems, teach
from tests.support.proxy import LossyProxy
from tests.support.servers import RedisServer, eventually
from tests.support.streams import (
    COMMAND,
    WorkerProcess,
    dead_letters,
    is_drained,
    key,
    labelled,
    predictions,
    word_counts,
    xadd,
)

ROWS = [(f"word{n} other{n % 50} more{n % 7}", f"label{n % 3}") for n in range(12_000)]


def test_a_label_that_is_claimed_around_is_not_poison(models, server, client):
    teach(models(), SPAM_AND_HAM)
    client.set(key("turn"), "a long operation", px=60_000)
    with ExitStack() as stack:
        for _ in range(6):
            stack.enter_context(WorkerProcess(server.url, "--claim-after", 0.05))
        eventually(lambda: client.hlen(key("workers")) == 6)
        xadd(client, labelled([("valid", "ham")]))

        def deliveries():
            pending = client.xpending_range(key("in"), "bayestream:default", "-", "+", 1)
            return pending[0]["times_delivered"] if pending else 0

        eventually(lambda: deliveries() > 40 or dead_letters(client))
        client.delete(key("turn"))
        eventually(lambda: is_drained(client, key("in")))
    assert not dead_letters(client)
    assert documents(models()) == {"ham": 3, "spam": 2}


def test_entries_that_were_claimed_often_still_make_one_batch(model, server, client):
    stalled = SteppedWorker(server.url)
    xadd(client, labelled(ROWS[:500]))
    stalled.read()
    for _ in range(4):
        client.xautoclaim(key("in"), "bayestream:default", "another", 0, count=500)
    assert drain(server.url, claim_after=0.05) == {"learned": 500}
    assert int(client.hget(key("model"), "version")) < 10


def test_slow_workers_stop_taking_entries_from_each_other(models, server, client):
    slowly = """
import time
from bayestream.stream import consumer
from bayestream_cli.__main__ import main
decide = consumer.decide
consumer.decide = lambda *given: time.sleep(0.3) or decide(*given)
main()
"""
    with ExitStack() as stack:
        for _ in range(3):
            command = [sys.executable, "-c", slowly]
            stack.enter_context(WorkerProcess(server.url, "--claim-after", 0.05, command=command))
        eventually(lambda: client.hlen(key("workers")) == 3)
        xadd(client, labelled([("valid", "ham")]))
        eventually(lambda: is_drained(client, key("in")), 30)
    assert documents(models()) == {"ham": 1}


@pytest.mark.parametrize("rival", ["drop", "import"])
def test_a_seed_whose_model_goes_says_so(models, server, tmp_path, rival):
    teach(models("other"), SPAM_AND_HAM)
    models("other").export_to(tmp_path / "other")
    (tmp_path / "f.csv").write_text("text,label\n" + "".join(f"{t},{x}\n" for t, x in ROWS))
    model = models(kind="classic")
    with LossyProxy(server) as proxy:
        command = [*COMMAND, "seed", tmp_path / "f.csv", "--url", proxy.url]
        paused = proxy.pause_after(b"examples:order", b"ZADD")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as seeding:
            assert paused.wait(60)
            model.drop() if rival == "drop" else model.import_from(tmp_path / "other", replace=True)
            proxy.resume()
            assert "seed it again" in seeding.stderr.read()
    assert seeding.returncode == 1


def test_drop_leaves_a_worker_of_another_stream_its_start(models, server, client):
    for text, label in SPAM_AND_HAM:
        client.xadd("tickets", {"text": text, "label": label})
    drain(server.url, input="tickets")
    with (
        LossyProxy(server) as proxy,
        open_model(url=proxy.url) as model,
        ThreadPoolExecutor() as pool,
    ):
        paused = proxy.pause_after(b"DESTROY", b"grouped_streams", any_of=True)
        dropping = pool.submit(model.drop)
        assert paused.wait(60)
        drain(server.url, input="tickets")
        proxy.resume()
        dropping.result()
    drain(server.url, input="tickets")
    assert documents(models()) == {"ham": 2, "spam": 2}


@pytest.fixture
def exported(models, tmp_path):
    teach(models("source"), ROWS)
    models("source").export_to(tmp_path / "model")
    return tmp_path / "model"


def test_an_import_under_eviction_is_whole_or_not_at_all(exported):
    with (
        RedisServer("--maxmemory-policy", "volatile-lru") as server,
        LossyProxy(server) as proxy,
        open_model(url=proxy.url) as model,
        ThreadPoolExecutor() as pool,
    ):
        paused = proxy.pause_after(b":staged:cells", b"\nEXPIRE", any_of=True)  # Its first write.
        importing = pool.submit(model.import_from, exported)
        assert paused.wait(60)
        server.client.config_set("maxmemory", 1)
        with pytest.raises(redis.ResponseError):
            server.client.set("one more", "key")
        server.client.config_set("maxmemory", 0)
        proxy.resume()
        if isinstance(importing.exception(), BayestreamError):
            assert not model.status()["exists"]
            model.import_from(exported)
        assert not problems(model)
        assert sum(documents(model).values()) == len(ROWS)


def test_a_terminated_import_leaves_nothing(exported):
    with RedisServer() as server, LossyProxy(server) as proxy:
        paused = proxy.pause_after(b":examples:order", b"ZADD")
        with subprocess.Popen([*COMMAND, "import", exported, "--url", proxy.url]) as importing:
            assert paused.wait(60)
            assert server.client.dbsize() > 1
            importing.send_signal(signal.SIGTERM)
            proxy.resume()
        assert server.client.keys() == []


def test_at_the_limit_the_last_example_of_a_label_can_move(model):
    model.configure(max_labels=2)
    teach(model, [("one", "a"), ("two", "b")])
    model.label("e1", "c")
    assert documents(model) == {"a": 1, "c": 1}


@pytest.mark.parametrize("command", [["export", "FILE"], ["status", "--check"]])
def test_messages_flow_during_housekeeping(models, server, client, tmp_path, command):
    model = models()
    teach(model, ROWS[:3000])
    arguments = [tmp_path / "model" if each == "FILE" else each for each in command]
    with LossyProxy(server) as proxy, WorkerProcess(server.url) as worker:
        eventually(lambda: "consuming" in worker.log)
        paused = proxy.pause_after(b"HSCAN", b":examples")
        with subprocess.Popen([*COMMAND, *arguments, "--url", proxy.url]) as housekeeping:
            assert paused.wait(60)
            assert not client.exists(key("turn"))
            xadd(client, [{"id": f"e{n}", "label": "moved"} for n in range(0, 3000, 7)])
            xadd(client, [{"id": "e1", "op": "forget"}, {"text": "quite new", "label": "fresh"}])
            assert model.wait(model.send("quite new"), 30).label == "fresh"
            proxy.resume()
    assert housekeeping.returncode == 0
    if "export" in command:
        models("copy").import_from(tmp_path / "model")
        assert documents(models("copy")) == documents(model)
        assert word_counts(client, "copy") == word_counts(client)


def test_the_check_makes_no_round_trip_for_each_label(models, client):
    model = models(kind="classic")
    teach(model, [(f"word{n}", f"label{n % 100}") for n in range(5000)])
    client.config_resetstat()
    assert not problems(model)
    assert client.info("stats")["total_reads_processed"] < 500


def test_a_waiting_write_blocks_no_other_thread(model, client):
    teach(model, SPAM_AND_HAM)
    client.set(key("turn"), "a long operation", px=60_000)
    with ThreadPoolExecutor() as pool:
        try:
            writing = pool.submit(model.learn, text="more", label="ham")
            eventually(lambda: client.exists(key("turn:next")))
            assert pool.submit(model.predict, "cash").result(20).label == "spam"
            assert not writing.done()
        finally:
            client.delete(key("turn"))
    assert documents(model)["ham"] == 3


def test_a_write_that_never_gets_its_turn_gives_up(model, client, monkeypatch):
    client.set(key("turn"), "a long operation", px=60_000)
    clock, started = time.monotonic, time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: started + (clock() - started) * 200)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(model.learn, text="more", label="ham")
        finished = threading.Event()
        writing.add_done_callback(lambda _: finished.set())
        finished.wait(10)
        client.delete(key("turn"))
    assert "busy for 60 s" in str(writing.exception())
    assert not documents(model)


def test_a_batch_that_only_predicts_obeys_a_new_setting(model, server, client):
    teach(model, SPAM_AND_HAM)
    xadd(client, [{"id": "m1", "text": "private cash"}])
    with LossyProxy(server) as proxy, ThreadPoolExecutor() as pool:
        worker = SteppedWorker(proxy.url)
        worker.read()
        paused = proxy.pause_before(b'"delivery"')
        committing = pool.submit(worker.commit)
        assert paused.wait(60)
        model.configure(keep_text=False)
        proxy.resume()
        committing.result()
    assert len(predictions(client)) == 1
    assert not client.exists(key("answers"))


def test_a_replaced_model_keeps_none_of_the_old_ones_predictions(models, server, client, tmp_path):
    models("textless", keep_text=False).export_to(tmp_path / "textless")
    xadd(client, [{"id": "m1", "text": "private"}])
    drain(server.url)
    models().import_from(tmp_path / "textless", replace=True)
    assert not client.exists(key("answers"))
