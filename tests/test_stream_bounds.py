"""`--keep-bytes` bounds `out`, the callers' own streams, `taught` and `dead`."""

import hashlib
import json

import pytest

from bayestream import open_model
from tests.support.models import SteppedWorker, drain
from tests.support.servers import RedisServer
from tests.support.streams import key, predictions, xadd
from tests.support.teaching import by_word

BOUND = 5_000_000
META = "m" * 20_000
MESSAGES = {
    "out": {"text": "hello", "meta": META},
    "out:desk": {"text": "hello", "meta": META, "reply_to": "desk"},
    "dead": {"text": " ", "meta": META},
}
each_stream = pytest.mark.parametrize("stream", MESSAGES)


@pytest.fixture
def model(models):
    return models(kind="classic", keep_bytes=BOUND)


def size(client, stream):
    entries = client.xrange(key(stream))
    return sum(len(name) + len(value) for _, fields in entries for name, value in fields.items())


def size_field(stream):
    return "size:" + hashlib.sha1(key(stream).encode()).hexdigest()


def fill(server, stream, count):
    xadd(server.client, [MESSAGES[stream]] * count)
    drain(server.url)


def is_just_within(client, stream, bound=BOUND):
    return 0.8 * bound < size(client, stream) <= bound


@each_stream
def test_a_stream_stays_within_the_bound(model, server, client, stream):
    fill(server, stream, 200)
    assert client.xlen(key(stream)) == 200
    for count in (400, 1, 30):
        fill(server, stream, count)
        assert is_just_within(client, stream)


def test_taught_stays_within_the_bound(models, server, client):
    model = models(labels=["billing", "shipping"], target_precision=0.999, keep_bytes=BOUND)
    for part in range(3):
        meta = {"meta": META * 3}
        xadd(client, [{"id": f"{part}-{n}", "text": "my invoice"} | meta for n in range(40)])
        drain(server.url)
        model.teacher(function=by_word, drain=True)
    assert is_just_within(client, "taught")
    assert list(model.taught(from_start=True, timeout=0))[-1]["id"].startswith("2-")


def test_small_answers_do_not_hide_large_ones(model, server, client):
    xadd(client, [{"text": "hello"}] * 10_000)
    fill(server, "out", 300)
    assert is_just_within(client, "out")


@each_stream
def test_configure_lowers_and_raises_the_bound(model, server, client, stream):
    model.configure(keep_bytes=10 * BOUND)
    fill(server, stream, 1200)
    model.configure(keep_bytes=BOUND)
    assert is_just_within(client, stream)
    model.configure(keep_bytes=2 * BOUND)
    fill(server, stream, 400)
    assert is_just_within(client, stream, 2 * BOUND)


@pytest.mark.parametrize("stream", ["out", "taught", "dead"])
def test_a_worker_trims_a_stream_whose_size_is_not_known(model, server, client, stream):
    newest = [client.xadd(key(stream), {"data": META}) for _ in range(1500)][-1]
    drain(server.url)
    assert is_just_within(client, stream)
    assert client.xrange(key(stream), newest)


@each_stream
@pytest.mark.parametrize("gone", [slice(0, 150), slice(50, 200), slice(0, 240)])
def test_deleted_entries_make_room(model, server, client, stream, gone):
    fill(server, stream, 240)
    client.xdel(key(stream), *(entry for entry, _ in client.xrange(key(stream))[gone]))
    left = client.xlen(key(stream))
    fill(server, stream, 140)
    assert client.xlen(key(stream)) == left + 140
    fill(server, stream, 300)
    assert is_just_within(client, stream)


def test_an_erase_makes_room(model, server, client):
    xadd(client, [MESSAGES["out"] | {"id": f"m{n}"} for n in range(240)])
    drain(server.url)
    model.erase([f"m{n}" for n in range(90, 240)])
    fill(server, "out", 140)
    assert client.xlen(key("out")) == 230


def test_a_reader_that_keeps_trimming_does_not_cause_endless_measuring(model, server, client):
    fill(server, "out", 300)
    client.config_resetstat()
    for _ in range(20):
        client.xtrim(key("out"), client.xlen(key("out")) - 1, approximate=False)
        fill(server, "out", 3)
        assert size(client, "out") <= BOUND
    assert client.info("commandstats")["cmdstat_xrevrange"]["calls"] < 100


@pytest.mark.parametrize(
    ("stream", "counter"), [("out", "dropped_predictions"), ("dead", "dropped_dead_letters")]
)
def test_what_a_group_had_not_read_is_counted(model, server, client, stream, counter):
    client.xgroup_create(key(stream), "readers", "0", mkstream=True)
    fill(server, stream, 100)
    client.xreadgroup("readers", "one", {key(stream): ">"}, count=70)
    fill(server, stream, 400)
    assert model.status()["queue"][counter] == 500 - 70 - client.xlen(key(stream)) > 0


@pytest.mark.parametrize("keep_bytes", [0, 5000])
def test_a_tiny_bound_loses_no_recent_answer(model, server, client, keep_bytes):
    model.configure(keep_bytes=keep_bytes)
    first = model.send("hello", meta=META)
    xadd(client, [{"text": "hello"}] * 12_000)
    drain(server.url)
    assert model.wait(first, timeout=1).meta == META
    assert len(predictions(client)) == 12_001


def test_the_newest_letter_stays_however_large(model, server, client):
    for _ in range(2):
        xadd(client, [{"text": "x" * (BOUND + 1)}])
        drain(server.url)
    model.configure(keep_bytes=0)
    assert client.xlen(key("dead")) == 1


def test_callers_that_have_gone_leave_little_behind(model, server, client):
    worker = SteppedWorker(server.url)
    for number in range(300):
        xadd(client, [{"text": "hello", "reply_to": f"caller{number}"}])
        worker.read()
        worker.commit()
        field = size_field(f"out:caller{number}")
        expired = json.loads(client.hget(key("stats"), field)) | {"expires": 1}
        client.hset(key("stats"), field, json.dumps(expired))
    assert client.hlen(key("stats")) < 30


def test_a_full_server_without_memory_usage_is_trimmed():
    with RedisServer("--rename-command", "MEMORY", "") as host, open_model(url=host.url) as model:
        model.create(kind="classic")
        fill(host, "out", 600)
        host.client.hdel(key("stats"), size_field("out"))
        host.client.config_set("maxmemory", 3_000_000)
        model.configure(keep_bytes=BOUND)
        assert is_just_within(host.client, "out")
