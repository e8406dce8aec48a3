"""The worker as an operator meets it: a real process, with signals, logs and metrics."""

import signal
import sys
import time

import orjson
import pytest

from bayestream import open_model
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.servers import RedisServer, eventually, free_port
from tests.support.streams import (
    WorkerProcess,
    dead_letters,
    is_drained,
    key,
    labelled,
    metrics,
    peak_megabytes,
    predictions,
    xadd,
)


def wait_until_drained(client, model="default"):
    eventually(lambda: is_drained(client, key("in", model)), what="the worker")


def test_sigterm_leaves_nothing_pending(models, server, client):
    xadd(client, labelled([(f"word{n}", "ab"[n % 2]) for n in range(20_000)]))
    with WorkerProcess(server.url) as worker:
        eventually(lambda: client.exists(key("cells")))
        worker.terminate()
        assert worker.wait(30) == 0
    assert client.xpending(key("in"), "bayestream:default")["pending"] == 0
    assert sum(documents(models()).values()) + client.xlen(key("in")) == 20_000


def test_a_long_idle_spell_is_no_error(models, server):
    with WorkerProcess(server.url) as worker:
        time.sleep(15)
        assert models().wait(models().send("hello")).reason == "not_ready"
        assert "warning" not in worker.log


def test_a_deleted_input_is_made_again(models, server, client):
    model = models()
    with WorkerProcess(server.url) as worker:
        model.wait(model.send("before"), 30)
        client.delete(key("in"))
        assert model.wait(model.send("after"), 30)
        assert "creating it again" in worker.log


def test_labels_on_both_sides_of_a_restart_count():
    with (
        RedisServer("--appendfsync", "always") as server,
        WorkerProcess(server.url),
        open_model(url=server.url) as model,
    ):
        xadd(server.client, labelled([("one", "a")]))
        wait_until_drained(server.client)
        server.kill()
        server.start()
        xadd(server.client, labelled([("two", "b")]))
        wait_until_drained(server.client)
        assert documents(model) == {"a": 1, "b": 1}
        assert not dead_letters(server.client)


def test_a_small_model_is_not_starved_by_a_busy_one(models, server, client):
    xadd(client, labelled([(f"w{n} x{n} y{n}", "ab"[n % 2]) for n in range(50_000)]), "busy")
    xadd(client, [{"text": "hello"}], "quiet")
    with WorkerProcess(server.url, "-m", "busy", "-m", "quiet"):
        eventually(lambda: predictions(client, "quiet"))
        eventually(lambda: client.exists(key("cells", "busy")))
        assert not is_drained(client, key("in", "busy"))


def test_metrics_health_and_logs(models, server, client, cli):
    teach(models(), SPAM_AND_HAM * 2)
    cli("health", code=1)
    port = free_port()
    xadd(client, [{"text": "private cash"}, {"text": "private", "op": "private"}])

    with WorkerProcess(server.url, "--metrics-port", port, "--log-format", "json") as worker:
        wait_until_drained(client)
        eventually(lambda: 'bayestream_backlog{model="default"} 0.0' in metrics(port))
        for line in (
            'messages_total{model="default",outcome="predicted"} 1.0',
            'messages_total{model="default",outcome="dead"} 1.0',
            'oldest_waiting_seconds{model="default"} 0.0',
            f'live_accuracy{{model="default"}} {models().status()["quality"]["recent_accuracy"]}',
            "batch_seconds_count",
        ):
            assert line in metrics(port)
        cli("health")
        assert cli.json("status")["queue"]["workers"] == 1
        worker.send_signal(signal.SIGINT)
        worker.wait(30)
        assert all(orjson.loads(line)["message"] for line in worker.log.splitlines())
        assert "private" not in worker.log
    cli("health", code=1)


def test_an_eviction_policy_that_drops_counts_is_refused():
    options = ("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
    with RedisServer(*options) as server, WorkerProcess(server.url) as worker:
        assert worker.wait(30) == 1
        assert "allkeys-lru" in worker.log


def test_missing_persistence_is_named():
    with (
        RedisServer("--appendonly", "no") as server,
        WorkerProcess(server.url, "--drain") as worker,
    ):
        assert worker.wait(30) == 0
        assert "persistence (AOF) is off" in worker.log


def test_a_backlog_drains_at_maxmemory():
    with RedisServer() as server, open_model(url=server.url) as model:
        server.client.xgroup_create(key("in"), "bayestream:default", "0", mkstream=True)
        xadd(server.client, [*labelled(SPAM_AND_HAM), {"text": "cash", "id": "m1"}])
        server.client.config_set("maxmemory", 1)
        assert drain(server.url) == {"learned": 4, "predicted": 1}
        assert server.client.xlen(key("in")) == 0
        assert documents(model) == {"ham": 2, "spam": 2}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_huge_messages_go_to_dead_cut_short(server, client):
    with WorkerProcess(server.url) as worker:
        for _ in range(2):  # First as a backlog, then while the worker waits.
            xadd(client, [{"text": "x" * 50 * 2**20}, {"data": "[" * 2**20}, {"text": "fine"}])
            wait_until_drained(client)
        assert peak_megabytes(worker.pid) < 1024
    huge, nested = dead_letters(client)[2:]
    assert int(huge[b"truncated"]) > 50 * 2**20 > 10_000 > len(huge[b"text"])
    assert b"JSON" in nested[b"reason"]
    assert len(predictions(client)) == 2


def with_poison(effect):
    """The command, with a tokeniser that fails on one word."""
    program = f"""
import os
from bayestream.text import words
from bayestream.stream import inbox
from bayestream_cli.__main__ import main
inbox._LONGEST_ATTEMPT_MS = 200
healthy = words.normalise
words.normalise = lambda text, *rest: {effect} if text == "poison" else healthy(text, *rest)
main()
"""
    return [sys.executable, "-c", program]


@pytest.mark.parametrize(("effect", "cause"), [("1 / 0", b"failed"), ("os._exit(9)", b"crashed")])
def test_a_poison_message_is_isolated(models, server, client, effect, cause):
    xadd(client, labelled([*SPAM_AND_HAM, ("poison", "spam"), *SPAM_AND_HAM]))
    flags = ("--drain", "--claim-after", 0.05)
    for _ in range(10):
        with WorkerProcess(server.url, *flags, command=with_poison(effect)) as worker:
            if worker.wait(60) == 0:
                break
    (letter,) = dead_letters(client)
    assert letter[b"text"] == b"poison"
    assert cause in letter[b"reason"]
    assert documents(models()) == {"ham": 4, "spam": 4}
