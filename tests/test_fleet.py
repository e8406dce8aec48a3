"""One worker for many models: patterns, shared threads, and workers that share a pattern."""

import asyncio
import os
import signal
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest

from bayestream import (
    BayestreamError,
    InvalidInput,
    Unreachable,
    Workers,
    aio,
    health,
    list_models,
    metrics_text,
    model_names,
    open_model,
    run_worker,
)
from bayestream.engine import featurisers
from bayestream.stream import lookout
from bayestream.stream.options import WorkerOptions
from tests.support.encoders import tiny_encoder
from tests.support.groups import (
    cluster,
    first_place_of,
    move_slot,
    new_shard,
    sentinel_group,
    url_of,
)
from tests.support.models import SPAM_AND_HAM, SteppedWorker, documents
from tests.support.servers import RedisServer, eventually, free_port
from tests.support.streams import (
    WorkerProcess,
    is_drained,
    key,
    labelled,
    predictions,
    scraped,
    xadd,
)


@pytest.fixture
def shops(models):
    def make(count):
        made = [models(f"shop-{number}") for number in range(count)]
        for each in made:
            each.learn_many(SPAM_AND_HAM)
        return made

    return make


@pytest.fixture
def workers(server):
    with closing(Workers(server.url)) as running:
        yield running


def answers(model):
    return model.ask("cash", timeout=30).label == "spam"


def keys_of(client, model):
    return {each.decode().rpartition("}:")[2] for each in client.scan_iter(key("*", model))}


def test_a_pattern_serves_models_that_are_made_later_and_no_others(workers, models, client, shops):
    workers.add("shop-*")
    other = models("other")
    other.learn_many(SPAM_AND_HAM)
    other.send("cash")
    assert all(map(answers, shops(3)))
    assert [each["code"] for each in other.problems()] == ["no_worker"]
    assert not client.xinfo_groups(key("in", "other"))


def test_a_dropped_model_stays_dropped_until_it_is_made_again(
    workers, server, client, shops, caplog
):
    (model,) = shops(1)
    workers.add("shop-*")
    assert answers(model)
    model.drop()
    model.send("too late", label="spam")
    eventually(lambda: "messages are waiting for shop-0" in caplog.text)
    assert keys_of(client, "shop-0") == {"in"}
    assert [each["code"] for each in model.status()["problems"]] == ["no_model"]
    assert 'problems{code="no_model",model="shop-0"} 1.0' in metrics_text(server.url)
    assert not list_models(server.url)
    model.create()
    eventually(lambda: documents(model) == {"spam": 1}, 20)
    assert caplog.text.count("messages are waiting") == 1


def test_a_model_that_goes_under_a_batch_is_not_made_again(server, models, client):
    model, worker = models(kind="boosted"), SteppedWorker(server.url)
    worker.consumer.makes_model = False
    xadd(client, labelled(SPAM_AND_HAM))
    assert worker.read()
    client.delete(key("model"))
    with pytest.raises(BayestreamError, match="no model"):
        worker.commit()
    assert not model.exists()


def test_a_drain_takes_what_matches_and_leaves_entries_without_a_model(server, client, shops):
    shops(3)
    for name in ("shop-0", "shop-2", "shop-gone", "named"):
        xadd(client, labelled(SPAM_AND_HAM), name)
    totals = run_worker(["shop-*", "named"], url=server.url, drain=True)
    assert totals == {name: {"learned": 4} for name in ("named", "shop-0", "shop-2")}
    assert keys_of(client, "shop-gone") == {"in"}
    assert not client.xlen(key("in", "shop-0"))


def test_threads_and_connections_do_not_grow_with_the_models(shops, server, client):
    fleet = shops(60)
    flags = [word for model in fleet[:30] for word in ("-m", model.name)]
    before = client.info("clients")["connected_clients"]
    with WorkerProcess(server.url, *flags, "-m", "shop-*", "--max-memory", "1MB") as worker:
        sent = [model.send("cash") for model in fleet]
        assert {model.wait(each, 60).label for model, each in zip(fleet, sent, strict=True)} == {
            "spam"
        }
        assert client.info("clients")["connected_clients"] - before <= 32
        if os.path.isdir("/proc"):
            assert len(os.listdir(f"/proc/{worker.pid}/task")) <= 32
        worker.terminate()
        assert worker.wait(30) == 0
        assert "stopped after 60 predicted" in worker.log
    assert not client.exists("bayestream:workers")


def test_locked_damaged_and_busy_models_hold_up_no_other(workers, client, shops, caplog):
    quiet, busy, damaged, *locked = shops(23)
    for model in locked:
        client.set(key("turn", model.name), "another writer", ex=600)
        model.send("zebra", label="animal")
    client.hset(key("model", damaged.name), mapping={"settings": "{", "stamp": "damaged"})
    damaged.send("cash")
    xadd(client, labelled([(f"w{n} x{n} y{n}", "ab"[n % 2]) for n in range(30_000)]), busy.name)
    workers.add("shop-*")
    eventually(lambda: "a" in documents(busy))
    assert answers(quiet)
    assert not is_drained(client, key("in", busy.name))
    eventually(lambda: "the model is damaged" in caplog.text)
    client.delete(*(key("turn", model.name) for model in locked))
    eventually(lambda: all("animal" in documents(model) for model in locked))


def test_two_workers_divide_the_models_and_one_takes_over(server, client, shops):
    fleet, ports = shops(24), (free_port(), free_port())
    flags = ("-m", "shop-*", "--claim-after", 0.5, "--metrics-port")
    with (
        WorkerProcess(server.url, *flags, ports[0]) as one,
        WorkerProcess(server.url, *flags, ports[1]),
    ):
        eventually(lambda: fleet[0].status()["queue"]["workers"] == 2)

        def have_both_answered():
            assert all(map(answers, fleet))
            return all('model="shop-*",outcome="predicted"' in scraped(port) for port in ports)

        eventually(have_both_answered)
        one.send_signal(signal.SIGKILL)
        sent = [model.send("cash") for model in fleet]
        assert all(model.wait(each, 30) for model, each in zip(fleet, sent, strict=True))


def test_entries_that_a_dead_worker_held_are_taken_over(server, client, models):
    models(kind="boosted")
    dead = SteppedWorker(server.url)
    xadd(client, [{"text": "cash"}])
    assert dead.read() == 1
    with closing(Workers(server.url, options=WorkerOptions(claim_after=0.3))) as workers:
        workers.add("*")
        eventually(lambda: predictions(client), 20)


@pytest.mark.parametrize("refused", ["-client|tracking", "resetchannels"])
def test_it_polls_a_server_that_will_not_say_what_changes(refused, caplog):
    with RedisServer() as server, closing(Workers(server.url)) as workers:
        server.client.execute_command("ACL SETUSER default", refused)
        workers.add("shop-*")
        eventually(lambda: "the worker polls them" in caplog.text)
        with open_model("shop-1", url=server.url) as model:
            model.learn_many(SPAM_AND_HAM)
            assert answers(model)


def test_a_quiet_models_input_is_trimmed_once_another_group_has_caught_up(
    workers, client, shops, monkeypatch
):
    monkeypatch.setattr(lookout, "_SURVEY_SECONDS", 0.5)
    (model,) = shops(1)
    stream = key("in", model.name)
    client.xgroup_create(stream, "mine", "0", mkstream=True)
    workers.add("shop-*")
    assert answers(model)
    time.sleep(2)  # The housekeeping that follows a batch is over.
    assert client.xlen(stream) == 1
    client.xreadgroup("mine", "me", {stream: ">"}, noack=True)
    eventually(lambda: not client.xlen(stream))


@pytest.mark.parametrize("served", ["shop-*", "shop-1"])
def test_a_models_first_messages_are_served_at_maxmemory(served):
    with (
        RedisServer() as server,
        closing(Workers(server.url)) as workers,
        open_model("shop-1", url=server.url) as model,
    ):
        model.learn_many(SPAM_AND_HAM)
        sent = model.send("cash")
        server.client.config_set("maxmemory", 1)
        workers.add(served)
        assert model.wait(sent, timeout=30).label == "spam"


def test_it_hears_again_after_a_restart_and_a_flush():
    with (
        RedisServer("--appendfsync", "always") as server,
        closing(Workers(server.url)) as workers,
        open_model("shop-1", url=server.url) as model,
    ):
        workers.add("shop-*")
        for upset in (lambda: (server.kill(), server.start()), server.client.flushall):
            model.learn_many(SPAM_AND_HAM)
            assert answers(model)
            upset()
        model.learn_many(SPAM_AND_HAM)
        assert answers(model)


def test_it_listens_to_the_primary_that_sentinel_names():
    with (
        sentinel_group() as (url, primary, replica),
        closing(Workers(url)) as workers,
        open_model("shop-1", url=url) as model,
    ):
        workers.add("shop-*")
        eventually(primary.client.pubsub_channels)
        primary.kill()
        eventually(replica.client.pubsub_channels)

        def learns():
            with suppress(Unreachable):  # Not every sentinel has heard of the new primary yet.
                return model.learn_many(SPAM_AND_HAM)

        eventually(learns)
        assert answers(model)


def test_a_shard_that_is_down_holds_up_no_other():
    with (
        cluster() as nodes,
        closing(Workers(url := url_of(nodes))) as workers,
        ExitStack() as opened,
    ):
        for node in nodes:
            node.client.config_set("cluster-require-full-coverage", "no")

        def on_first_shard(name):
            return first_place_of(name, nodes)[1] is nodes[0]

        names = filter(on_first_shard, (f"shop-{number}" for number in range(100)))
        old, new = (opened.enter_context(open_model(next(names), url=url)) for _ in range(2))
        old.learn_many(SPAM_AND_HAM)
        workers.add("shop-*")
        assert answers(old)
        for node in nodes[1:]:
            node.kill()
        new.learn_many(SPAM_AND_HAM)
        assert answers(old)
        assert answers(new)
        assert new.status()["documents"] == 4


def test_a_shard_can_be_added_and_taken_away_while_it_runs():
    async def send_with_asyncio():
        async with aio.open_model("shop-1", url=url) as other:
            await other.send("a prize", label="spam")

    def send_both_ways():
        model.send("a prize", label="spam")
        asyncio.run(send_with_asyncio())
        expected["spam"] += 2

    with (
        cluster() as nodes,
        closing(Workers(url := url_of(nodes))) as workers,
        open_model("shop-1", url=url) as model,
    ):
        model.learn_many(SPAM_AND_HAM)
        expected = documents(model)
        workers.add("shop-*")
        assert answers(model)
        slot, holder = first_place_of("shop-1", nodes)
        with new_shard(nodes) as added:
            for source, target in ((holder, added), (added, holder)):
                move_slot(slot, source, target, [*nodes, added], send_both_ways)
                assert answers(model)
                assert documents(model) == expected
                assert target.client.exists(key("model", "shop-1"))
        assert answers(model)
        assert [each["model"] for each in list_models(url)] == ["shop-1"]


def test_a_process_that_runs_no_worker_lists_the_models_of_a_new_shard():
    with cluster() as nodes, open_model("shop-1", url=(url := url_of(nodes))) as model:
        model.learn_many(SPAM_AND_HAM)
        with new_shard(nodes) as added:
            move_slot(*first_place_of("shop-1", nodes), added, [*nodes, added], lambda: None)
            assert model_names(url) == ["shop-1"]


def test_semantic_models_share_an_encoder_whose_loading_holds_up_no_other(
    workers, models, shops, client, tmp_path, monkeypatch
):
    (quiet,), encoder = shops(1), tiny_encoder(tmp_path, seed=35)
    semantic = [models(f"shop-s{number}", encoder=encoder) for number in range(12)]
    has_come, loads, load = threading.Event(), [], featurisers.load

    def download(*arguments):
        loads.append(has_come.wait(60))
        return load(*arguments)

    monkeypatch.setattr(featurisers, "load", download)
    for model in semantic:
        xadd(client, [{"text": "cash"}], model.name)
    workers.add("shop-*")
    try:
        assert answers(quiet)
        assert not predictions(client, "shop-s0")
    finally:
        has_come.set()
    eventually(lambda: all(predictions(client, model.name) for model in semantic))
    assert loads == [True]


def test_a_pattern_does_not_hide_that_nobody_reads_a_shared_stream(workers, server, client, shops):
    (model,) = shops(1)
    client.xadd("tickets", {"text": "cash"})
    run_worker([model.name], url=server.url, drain=True, input="tickets")
    client.xadd("tickets", {"text": "lunch"})
    workers.add("*")
    eventually(lambda: model.status()["queue"]["workers"])
    assert [each["code"] for each in model.problems()] == ["no_worker"]


def test_health_checks_what_this_hosts_worker_serves(workers, server, client, shops, cli):
    sound, damaged = shops(2)
    assert "no worker is running" in cli("health", code=1).stderr
    workers.add("shop-*")
    eventually(lambda: client.exists("bayestream:workers"))
    client.hset(key("model", damaged.name), mapping={"settings": "{", "stamp": "damaged"})
    damaged.send("cash")
    eventually(lambda: client.exists(key("troubles", damaged.name)))
    assert health(url=server.url) == health("shop-*", url=server.url) == sound.health()
    assert "damaged" in cli("health", "-m", damaged.name, code=1).stderr
    assert health("shop-a*", url=server.url) == sound.health()
    cli("health", "-m", "sh*", code=1)
    cli("health", "-m", "other-*", code=1)
    workers.add(damaged.name)  # One that is named in full must be served.
    eventually(lambda: damaged.name.encode() in client.hvals("bayestream:workers")[0])
    assert "damaged" in cli("health", code=1).stderr


@pytest.mark.parametrize(
    ("given", "size"),
    [
        ("500MB", 500 * 10**6),
        ("1.5 GiB", 3 * 2**29),
        ("512Mi", 2**29),
        ("2g", 2 * 10**9),
        (10**7, 10**7),
    ],
)
def test_a_size_may_have_a_unit(given, size):
    assert WorkerOptions(max_memory=given).max_memory == size


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-memory", "lots"], "such as 500MB"),
        (["--max-memory", "500"], "give it a unit"),
        (["-m", "shop/*"], "pattern"),
        (["-m", "shop-*", "--input", "tickets"], "named in full"),
    ],
)
def test_bad_flags_are_refused(server, flags, cause):
    with WorkerProcess(server.url, *flags) as worker:
        assert worker.wait(30) == 2
        assert cause in worker.log


def test_a_name_that_is_no_text_is_refused(workers):
    with pytest.raises(InvalidInput):
        workers.add(7)
