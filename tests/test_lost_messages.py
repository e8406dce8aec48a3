"""Entries that leave an input unread are counted once, and nothing else is taken for a loss."""

import logging
import threading

import pytest

from bayestream import open_model, run_worker
from tests.support.models import SteppedWorker, documents, drain
from tests.support.release import as_released
from tests.support.servers import RedisServer, eventually, free_port
from tests.support.streams import WorkerProcess, is_drained, key, metrics

GROUP = "bayestream:default"


@pytest.fixture
def model(models):
    return models(kind="classic")


@pytest.fixture(params=[key("in"), "tickets"])
def stream(request):
    return request.param


def add(client, stream, count, cap=None, approximate=False):
    """All at once, so that no worker reads in between."""
    pipeline = client.pipeline()
    for number in range(count):
        fields = {"text": f"charged twice {number}", "label": "billing"}
        pipeline.xadd(stream, fields, maxlen=cap, approximate=approximate)
    return pipeline.execute()


def work(url, stream=None, **options):
    foreign = None if stream == key("in") else stream
    return run_worker(url=url, drain=True, input=foreign, **options)["default"]


def lost(model):
    """The count, which comes with a warning."""
    status = model.status()
    count = status["queue"]["messages"]["lost"]
    told = [each for each in status["warnings"] if each.startswith("the input has lost")]
    assert len(told) == bool(count)
    assert all(f" {count:,} message" in each for each in told)
    return count


def test_a_capped_input_tells_what_was_lost(model, server, client, stream, caplog):
    add(client, stream, 1)
    work(server.url, stream)
    for total in (15, 30):
        add(client, stream, 20, cap=5)
        assert lost(model) == total  # while no worker runs
        caplog.clear()
        with caplog.at_level(logging.WARNING, "bayestream"):
            assert work(server.url, stream) == {"learned": 5, "lost": 15}
        assert caplog.text.count("lost 15 messages") == 1
        assert work(server.url, stream) == {}
        assert lost(model) == total


@pytest.mark.parametrize(("left", "approximate"), [(0, False), (7, False), (150, True)])
def test_xtrim(model, server, client, stream, left, approximate):
    work(server.url, stream)
    add(client, stream, 1000)
    trimmed = client.xtrim(stream, left, approximate=approximate)
    assert work(server.url, stream)["lost"] == trimmed == lost(model)


def test_a_trim_before_there_was_a_group_or_a_model(models, server, client):
    add(client, key("in"), 20, cap=5)
    assert lost(models()) == 15
    assert work(server.url) == {"learned": 5, "lost": 15}
    assert lost(models()) == 15


def test_a_trim_that_takes_pending_and_unread_entries(model, server, client):
    crashed = SteppedWorker(server.url)
    add(client, key("in"), 3)
    crashed.read()
    add(client, key("in"), 20, cap=5)
    assert drain(server.url, claim_after=0.05) == {"learned": 5, "lost": 18}
    assert lost(model) == 18


def test_entries_that_a_worker_holds_are_not_lost_by_a_trim(model, server, client):
    worker = SteppedWorker(server.url)
    add(client, key("in"), 3)
    worker.read()
    client.xtrim(key("in"), 0, approximate=False)
    assert lost(model) == 0
    worker.commit()
    assert (drain(server.url), lost(model)) == ({}, 0)


def test_a_worker_that_stays_behind_counts_as_it_goes(model, server, client):
    worker = SteppedWorker(server.url)
    add(client, key("in"), 12_000)
    held = worker.read()
    worker.consumer.reads_ahead = False
    worker.commit()
    add(client, key("in"), 12_000, cap=12_000)
    worker.read()
    assert lost(model) == 12_000 - held


def test_running_workers_count_each_loss_once(model, server, client, stream):
    work(server.url, stream)
    stop, totals = threading.Event(), []
    options = {"url": server.url, "stop": stop, "input": None if stream == key("in") else stream}
    workers = [
        threading.Thread(target=lambda: totals.append(run_worker(**options)["default"]))
        for _ in range(3)
    ]
    for worker in workers:
        worker.start()
    try:
        eventually(lambda: model.status()["queue"]["workers"] == 3)
        for _ in range(150):
            add(client, stream, 40, cap=25)
            model.status()
        eventually(lambda: is_drained(client, stream))
    finally:
        stop.set()
        for worker in workers:
            worker.join()
    missing = 6000 - documents(model)["billing"]
    assert sum(each.get("lost", 0) for each in totals) == missing == lost(model)


def test_a_waiting_worker_shows_a_loss_in_its_log_and_metric(model, server, client):
    port = free_port()
    with WorkerProcess(server.url, "--metrics-port", port) as worker:
        eventually(lambda: model.status()["queue"]["workers"])
        add(client, key("in"), 20, cap=5)
        eventually(lambda: 'outcome="lost"} 15.0' in metrics(port), 10)
        assert "lost 15 messages" in worker.log


def test_the_warning_ends_after_a_day_and_the_count_stays(model, server, client):
    add(client, key("in"), 20, cap=5)
    work(server.url)
    assert lost(model) == 15
    client.hincrby(key("stats"), "lost_at", -24 * 3600)
    status = model.status()
    assert (status["queue"]["messages"]["lost"], status["warnings"]) == (15, [])
    add(client, key("in"), 6, cap=5)
    assert lost(model) == 16


def test_an_erase_is_no_loss_and_hides_none(model, server, client):
    crashed = SteppedWorker(server.url)
    model.send("held by a worker", id="held")
    crashed.read()
    for name in ("first", "second", "third"):
        model.send("still unread", id=name)
    model.erase(["third", "held"])
    model.erase(["first"])
    assert lost(model) == 0
    add(client, key("in"), 20, cap=5)
    assert work(server.url) == {"learned": 5, "lost": 16}


def test_a_loss_before_an_erase_is_still_logged(model, server, client):
    add(client, key("in"), 20, cap=5)
    model.send("my address", id="private")
    model.erase(["private"])
    assert work(server.url) == {"learned": 5, "lost": 15}


def read_again(model, client, stream):
    client.xgroup_setid(stream, GROUP, "0")


def read_again_with_pending_entries(model, client, stream):
    client.xreadgroup(GROUP, "gone", {stream: ">"}, count=3)
    client.xgroup_setid(stream, GROUP, "0")


def skip_the_backlog(model, client, stream):
    client.xgroup_setid(stream, GROUP, "$")


def destroy_the_group(model, client, stream):
    client.xgroup_destroy(stream, GROUP)


def remake_it_shorter(model, client, stream):
    client.delete(stream)
    add(client, stream, 3)


def remake_it_longer(model, client, stream):
    client.delete(stream)
    add(client, stream, 300)


def copy_it_without_its_counters(model, client, stream):
    (group,) = client.xinfo_groups(stream)
    for entry, fields in client.xrange(stream):
        client.xadd("copy", fields, id=entry)
    client.xgroup_create("copy", GROUP, group["last-delivered-id"])
    client.rename("copy", stream)


def trim_only_what_is_finished(model, client, stream):
    client.xtrim(stream, 10, approximate=False)


def drop_and_create(model, client, stream):
    model.drop()
    model.create(kind="classic")
    add(client, stream, 3)


def replay_and_discard_letters(model, client, stream):
    for fields in (
        {"id": "early", "label": "billing"},
        {"text": " "},
        {"id": "early", "text": "x"},
    ):
        client.xadd(key("in"), fields)
    client.xadd(key("dead"), {"text": "mended", "reason": "", "entry": "1-1"})
    assert model.replay()["replayed"] == 1


@pytest.mark.parametrize(
    "event",
    [
        *(read_again, read_again_with_pending_entries, skip_the_backlog, destroy_the_group),
        *(remake_it_shorter, remake_it_longer, copy_it_without_its_counters),
        *(trim_only_what_is_finished, drop_and_create, replay_and_discard_letters),
    ],
)
def test_what_only_looks_like_a_loss(model, server, client, stream, event):
    add(client, stream, 50)
    work(server.url, stream)
    add(client, stream, 10)
    event(model, client, stream)
    assert lost(model) == 0
    assert "lost" not in work(server.url, stream, claim_after=0.05)
    assert lost(model) == 0
    add(client, stream, 20, cap=5)
    assert work(server.url, stream)["lost"] == 15


def test_the_past_of_another_producers_stream_is_no_loss(model, server, client):
    add(client, "tickets", 500, cap=5)
    assert work(server.url, "tickets") == {"learned": 5}
    client.delete("tickets")
    add(client, "tickets", 900, cap=5)
    assert lost(model) == 0
    assert work(server.url, "tickets") == {"learned": 5}


def test_what_the_last_release_finished_is_no_loss(models, server, client, stream):
    for _ in range(2):  # before an upgrade, and while old and new workers take turns
        for _ in range(50):
            client.xadd(stream, {"text": "hello"})
        assert as_released(work, server.url, stream) == {"declined": 50}
        client.xadd(stream, {"text": "hello"})
        assert lost(models()) == 0
        assert work(server.url, stream) == {"declined": 1}
    add(client, stream, 20, cap=5)
    assert lost(models()) == 15


def test_an_erase_without_xsetid_is_no_loss_and_hides_none():
    with RedisServer("--rename-command", "XSETID", "") as host, open_model(url=host.url) as model:
        add(host.client, key("in"), 50)
        work(host.url)
        model.send("my address", id="private")
        add(host.client, key("in"), 2)
        model.erase(["private"])
        assert lost(model) == 0
        add(host.client, key("in"), 20, cap=5)
        assert work(host.url) == {"learned": 5, "lost": 17}
