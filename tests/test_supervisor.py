"""Models join and leave a running process of workers."""

import threading
from contextlib import closing

from bayestream import Workers
from tests.support.models import SPAM_AND_HAM
from tests.support.servers import eventually


def threads_of(model):
    return [each for each in threading.enumerate() if each.name == model.name]


def test_a_model_is_added_and_removed_while_another_runs(server, models):
    first, second = models("first"), models("second")
    first.learn_many(SPAM_AND_HAM)
    with closing(Workers(server.url)) as workers:
        workers.add_existing()
        assert first.ask("cash", timeout=30).label == "spam"
        second.learn_many(SPAM_AND_HAM)
        workers.add("second")
        workers.add("second")
        assert second.ask("cash", timeout=30).label == "spam"
        assert len(threads_of(second)) == 1
        workers.remove("first")
        assert not threads_of(first)
        assert second.ask("cash", timeout=30).label == "spam"
        workers.add("first")
        assert first.ask("cash", timeout=30).label == "spam"
    assert not threads_of(first) + threads_of(second)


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
        eventually(lambda: "cannot run a worker yet" in caplog.text)
