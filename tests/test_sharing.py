"""The models of one process share its connections, and one bound on memory."""

import asyncio
import gc
from collections import OrderedDict

import pytest

from bayestream import aio, caching, open_model
from tests.support.models import SPAM_AND_HAM, store_of
from tests.support.servers import RedisServer, eventually


@pytest.fixture
def budget(monkeypatch):
    for name, value in {"bound": 200_000, "used": 0, "_sizes": OrderedDict()}.items():
        monkeypatch.setattr(caching._budget, name, value)
    return caching._budget


def connections(client):
    return client.info("clients")["connected_clients"]


def test_the_longest_unused_goes_first_whichever_cache_has_it(budget):
    one, other = caching.Cache(), caching.Cache()
    one.put("used", 1, 80_000)
    other.put("unused", 2, 80_000)
    one.get("used")
    one.put("new", 3, 80_000)
    assert [one.get("used"), other.get("unused"), one.get("new")] == [1, None, 3]


def test_models_that_take_turns_in_memory_answer_alike(models, budget):
    fleet = [models(f"m{number}") for number in range(30)]
    for model in fleet:
        model.learn_many(SPAM_AND_HAM * 3)
    expected = fleet[-1].predict("cash for lunch")
    assert not store_of(fleet[0]).cache.head
    assert all(model.predict("cash for lunch") == expected for model in fleet)
    assert budget.used <= budget.bound


def test_connections_are_shared_and_end_with_the_last_model(models, client):
    before = connections(client)
    first, *others = (models(f"m{number}", kind="classic") for number in range(20))
    assert connections(client) <= before + 2
    for model in others:
        model.close()
    opened = client.info("stats")["total_connections_received"]
    assert first.exists()
    assert client.info("stats")["total_connections_received"] == opened
    first.close()
    eventually(lambda: connections(client) <= before)


def test_a_model_that_is_let_go_of_disconnects_without_the_collector():
    with RedisServer() as server:  # A new one, which refuses each script at first.
        gc.disable()
        try:
            open_model(url=server.url).learn_many(SPAM_AND_HAM)
            eventually(lambda: connections(server.client) == 1, 10)
        finally:
            gc.enable()


def test_the_models_of_one_event_loop_share_them_too(server, client):
    async def send_to_each():
        before, fleet = (
            connections(client),
            [aio.open_model(f"m{n}", url=server.url) for n in range(20)],
        )
        for model in fleet:
            await model.send("hello")
        assert connections(client) <= before + 1
        for model in fleet:
            await model.send("still open")
            await model.close()
        eventually(lambda: connections(client) <= before)

    asyncio.run(send_to_each())
