"""`status` names a consumer group that keeps finished entries on the input."""

import shlex

import pytest

from tests.support.models import drain
from tests.support.streams import key, xadd


@pytest.fixture
def model(models):
    return models(kind="classic")


def finish(server, count):
    xadd(server.client, [{"text": "hello"}] * count)
    drain(server.url)


def warnings(model):
    return [each for each in model.status()["warnings"] if "consumer group" in each]


def test_a_forgotten_group_is_named_until_its_remedy_is_run(model, server, client):
    client.xgroup_create(key("in"), "my debugging", "$", mkstream=True)
    finish(server, 999)
    xadd(client, [{"text": "not finished"}])
    assert not warnings(model)
    drain(server.url)
    (warning,) = warnings(model)
    assert "'my debugging' holds back 1,000 finished" in warning
    client.execute_command(*shlex.split(warning.partition("in Redis: ")[2]))
    assert not warnings(model)
    drain(server.url)
    assert client.xlen(key("in")) == 0


def test_a_group_that_never_acknowledged(model, server, client):
    client.xgroup_create(key("in"), "archive", "0", mkstream=True)
    finish(server, 1200)
    ((_, entries),) = client.xreadgroup("archive", "one", {key("in"): ">"})
    client.xack(key("in"), "archive", *(entry for entry, _ in entries[2:]))
    (warning,) = warnings(model)
    assert "'archive' holds back 1,200 finished" in warning
    assert "acknowledge the 2 " in warning


def test_an_earlier_loss_does_not_hide_a_group(model, server, client):
    finish(server, 1)
    xadd(client, [{"text": "hello"}] * 2000)
    client.xtrim(key("in"), 0, approximate=False)
    client.xgroup_create(key("in"), "debugging", "$")
    finish(server, 1000)
    xadd(client, [{"text": "not finished"}])
    (warning,) = warnings(model)
    assert "holds back 1,000 finished" in warning


def test_each_group_has_its_own_count(model, server, client):
    for name, count in {"oldest": 20_000, "old": 10_000, "newer": 1500, "newest": 10}.items():
        client.xgroup_create(key("in"), name, "$", mkstream=True)
        finish(server, count)
    newer, old, oldest = warnings(model)
    assert "'newer' holds back 1,510 " in newer
    assert "'old' holds back at least " in old
    assert "'oldest' holds back 31,510 " in oldest


def test_the_hindmost_group_is_not_counted_entry_by_entry(model, server, client):
    client.xgroup_create(key("in"), "debugging", "$", mkstream=True)
    finish(server, 5000)
    client.config_resetstat()
    assert warnings(model)
    assert client.info("commandstats")["cmdstat_xrange"]["calls"] < 10


def test_a_groups_name_stays_text(model, server, client, cli):
    client.xgroup_create(key("in"), b"\x1b[2J\n[red]\xff" + b"x" * 5000, "$", mkstream=True)
    finish(server, 1000)
    (warning,) = (each for each in cli.json("status")["warnings"] if "consumer group" in each)
    assert warning.isprintable()
    assert len(warning) < 500
    assert r"\x1b[2J\n[red]" in cli("status").stdout
