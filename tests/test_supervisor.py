"""Models join and leave a running process of workers."""

import threading
from contextlib import closing

import pytest

from bayestream import PredictionTimeout, Workers
from tests.support.models import SPAM_AND_HAM
from tests.support.servers import eventually


@pytest.mark.parametrize("own_threads", [0, 8])
def test_a_model_is_added_and_removed_while_another_runs(server, models, monkeypatch, own_threads):
    monkeypatch.setattr("bayestream.stream.service._MOST_OWN_THREADS", own_threads)
    first, second, before = models("first"), models("second"), set(threading.enumerate())
    first.learn_many(SPAM_AND_HAM)
    with closing(Workers(server.url)) as workers:
        workers.add("fir*")
        assert first.ask("cash", timeout=30).label == "spam"
        second.learn_many(SPAM_AND_HAM)
        workers.add("second")
        workers.add("second")
        assert second.ask("cash", timeout=30).label == "spam"
        workers.remove("second")
        assert second.status()["queue"]["workers"] == 0
        with pytest.raises(PredictionTimeout):
            second.ask("cash", timeout=0.3)
        assert first.ask("cash", timeout=30).label == "spam"
        workers.add("second")
        assert second.ask("cash", timeout=30).label == "spam"
    assert set(threading.enumerate()) <= before


def test_an_added_model_outlasts_its_trouble(server, client, models):
    model = models()
    model.learn_many(SPAM_AND_HAM)
    head = model._store.keys.head
    state = client.hget(head, "state")
    client.hset(head, "state", "broken")
    with closing(Workers(server.url)) as workers:
        workers.add(model.name)
        eventually(lambda: client.exists(model._store.keys.troubles))
        client.hset(head, "state", state)
        assert model.ask("cash", timeout=30).label == "spam"


def test_it_waits_for_a_server_that_is_away(tmp_path, caplog):
    with closing(Workers(f"unix://{tmp_path}/absent.sock")) as workers:
        workers.add("waiting")
        eventually(lambda: "Trying again" in caplog.text)
