"""Some hosted servers lack XSETID, by which a stream's copy gets its counters."""

import pytest

from bayestream import open_model
from tests.support.models import drain
from tests.support.servers import RedisServer
from tests.support.streams import key, xadd
from tests.test_erase import MARKER, leave_traces, traces_in

SERVERS = {
    "renamed": 'rename-command XSETID ""\n',
    "forbidden": "user default on nopass ~* &* +@all -xsetid\n",
}


@pytest.fixture(params=SERVERS)
def server(request):
    with RedisServer(config=SERVERS[request.param]) as server:
        yield server


def behind(client, stream):
    """For each group: how many entries it has not read, and its lag."""
    added, figures = client.xinfo_stream(stream)["entries-added"], {}
    for group in client.xinfo_groups(stream):
        read = 0 if group["last-delivered-id"] == b"0-0" else group["entries-read"]
        unread = None if read is None else added - read  # Redis may have lost count.
        figures[group["name"].decode()] = (unread, group["lag"])
    return figures


@pytest.mark.parametrize("is_full", [False, True])
def test_the_erase_finishes(models, server, client, is_full):
    leave_traces(model := models(), client, server.url)
    client.config_set("maxmemory", 1 if is_full else 0)
    model.erase(containing=MARKER)
    client.config_set("maxmemory", 0)
    assert not traces_in(client)
    assert not client.keys(key("erasing")) + client.keys(key("staged:*"))
    assert drain(server.url) == {"learned": 2}
    assert not model.check()


def test_ids_never_go_backwards(models, client):
    future = 2**50
    client.xadd(key("in"), {"text": "hello"}, f"{future}-1")
    client.xadd(key("in"), {"text": MARKER}, f"{future}-2")
    models().erase(containing=MARKER)
    assert xadd(client, [{"text": "next"}]) == [f"{future}-3"]
    assert client.xlen(key("in")) == 2


def test_groups_and_pending_entries_stay(models, client):
    entries = xadd(client, [{"text": text} for text in (MARKER, "held", "done", "unread")])
    client.xgroup_create(key("in"), "readers", "0")
    client.xreadgroup("readers", "one", {key("in"): ">"}, count=3)
    client.xack(key("in"), "readers", entries[0], entries[2])
    models().erase(containing=MARKER)
    assert not traces_in(client)
    (held,) = client.xpending_range(key("in"), "readers", "-", "+", 10)
    assert (held["message_id"].decode(), held["consumer"]) == (entries[1], b"one")
    assert behind(client, key("in")) == {"readers": (1, 1)}
    ((_, [(entry, _)]),) = client.xreadgroup("readers", "one", {key("in"): ">"})
    assert entry.decode() == entries[3]
    assert behind(client, key("in")) == {"readers": (0, 0)}


def figures_around_an_erase(server, total, read, kept, erased):
    client, stream, group = server.client, key("in"), "bayestream:default"
    xadd(client, [{"text": MARKER if n in erased else "hello"} for n in range(total)])
    client.xgroup_create(stream, group, "0")
    if read:
        client.xreadgroup(group, "one", {stream: ">"}, count=read, noack=True)
    client.xtrim(stream, kept, approximate=False)
    with open_model(url=server.url) as model:
        model.erase(containing=MARKER)
    assert not traces_in(client)
    figures = [client.xlen(stream), behind(client, stream)]
    client.xreadgroup(group, "one", {stream: ">"})
    return [*figures, behind(client, stream)]


@pytest.mark.parametrize(
    ("total", "read", "kept", "erased"),
    [
        (20, 15, 10, [12]),  # one that was read
        (20, 15, 10, [17]),  # one that waits
        (20, 15, 10, [16, 19]),  # the newest
        (20, 2, 5, []),  # Entries were trimmed before the group read them.
        (20, 2, 5, [17]),
        (20, 0, 5, [15]),  # It has never read.
        (12_000, 2, 4000, [11_000]),  # The copy takes several steps.
    ],
)
def test_a_group_is_as_far_behind_as_on_any_other_server(server, total, read, kept, erased):
    with RedisServer() as usual:
        expected = figures_around_an_erase(usual, total, read, kept, erased)
    assert figures_around_an_erase(server, total, read, kept, erased) == expected
