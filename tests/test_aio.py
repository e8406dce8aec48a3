import asyncio
import inspect
import os
import signal
import threading
from contextlib import contextmanager

import orjson
import pytest

import bayestream
from bayestream import BayestreamError, InvalidInput, PredictionTimeout, Unreachable, aio
from bayestream.aio import waiting
from tests.release.test_rights import RULES
from tests.support.groups import cluster, sentinel_group
from tests.support.models import SPAM_AND_HAM, drain
from tests.support.servers import RedisServer
from tests.support.streams import key


def run(url, scenario):
    async def main():
        async with aio.open_model(url=url) as model:
            result = await scenario(model)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return result

    return asyncio.run(main())


@contextmanager
def worker(url):
    with bayestream.open_model(url=url) as model:
        model.learn_many(SPAM_AND_HAM)
    stop = threading.Event()
    thread = threading.Thread(target=bayestream.run_worker, kwargs={"url": url, "stop": stop})
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def answer(client, sent, label):
    """As a worker would."""
    data = {"id": sent.id, "entry": sent.entry, "label": label, "confidence": 1}
    client.xadd(key("out"), {"data": orjson.dumps(data | {"probabilities": {}})})


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


def blocked(client):
    return client.info("clients")["blocked_clients"]


@pytest.mark.parametrize("name", [name for name in dir(bayestream.Model) if name[0] != "_"])
def test_it_has_each_method_of_the_plain_model(name):
    plain, ours = getattr(bayestream.Model, name), getattr(aio.Model, name)
    if callable(plain):
        assert inspect.signature(ours).parameters == inspect.signature(plain).parameters
        iterates = "Iterator" in str(inspect.signature(plain).return_annotation) or name == "read"
        assert inspect.iscoroutinefunction(ours) != iterates


def test_operations_and_iterators(server, tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\ncash,spam\n,spam\nlunch,ham\n")

    async def scenario(model):
        await model.learn_many(SPAM_AND_HAM * 60)
        assert (await model.predict("cash")).label == "spam"
        assert len([each async for each in model.examples()]) == 240
        assert [each async for each in model.dead_letters()] == []
        rows = model.read(tmp_path / "rows.csv")
        assert [row.label async for row in rows] == ["spam", "ham"]
        assert "without text" in rows.warnings[0]
        with pytest.raises(bayestream.UnknownId):
            await model.forget("nobody")
        with pytest.raises(InvalidInput, match="blank"):
            await model.ask(" ")
        mail = await model.send(fields={"raw_mail": b"Subject: cash\n\nprize"})
        await asyncio.to_thread(drain, server.url)
        assert (await model.wait(mail, timeout=0)).label == "spam"
        assert [each.id async for each in model.follow(from_start=True, timeout=0)] == [mail.id]
        assert [each async for each in model.follow(timeout=0.01)] == []

    run(server.url, scenario)


def test_the_loop_runs_while_redis_does_not_answer():
    async def scenario(model):
        sent = await model.send("cash")
        server.process.send_signal(signal.SIGSTOP)
        calls = asyncio.gather(model.send("cash"), model.exists(), model.wait(sent))
        await asyncio.sleep(0.1)
        assert not calls.done()
        server.process.send_signal(signal.SIGCONT)
        answer(server.client, sent, "spam")
        assert (await calls)[2].label == "spam"

    with RedisServer() as server:
        run(server.url, scenario)


def test_thousands_of_asks_share_a_reader_and_a_few_connections(server, client):
    async def scenario(model):
        before = client.info()["total_connections_received"]
        texts = ["cash", "lunch"] * 1000
        asks = asyncio.gather(*(model.ask(t, meta=n, timeout=60) for n, t in enumerate(texts)))
        await until(lambda: client.xlen(key("in")) == 2000 and blocked(client))
        assert blocked(client) == 1
        assert client.info()["total_connections_received"] - before < 40
        await model.learn_many(SPAM_AND_HAM)
        await asyncio.to_thread(drain, server.url)
        assert [(a.meta, a.label) for a in await asks] == list(enumerate(["spam", "ham"] * 1000))

    run(server.url, scenario)


def test_cancelled_and_timed_out_asks_leave_nothing(server, client):
    async def scenario(model):
        asks = [asyncio.create_task(model.ask("cash")) for _ in range(300)]
        await until(lambda: blocked(client))
        for ask in asks:
            ask.cancel()
        await asyncio.wait(asks)
        assert all(ask.cancelled() for ask in asks)
        with pytest.raises(PredictionTimeout, match="is a worker running"):
            await model.ask("cash", timeout=0.05)
        await until(lambda: len(asyncio.all_tasks()) == 1 and not blocked(client))
        assert not any(each._waiters for each in model._here._by_stream.values())
        sent = await model.send("cash")
        answer(client, sent, "spam")
        assert (await model.wait(sent)).label == "spam"

    before = client.info()["connected_clients"]
    run(server.url, scenario)
    asyncio.run(until(lambda: client.info()["connected_clients"] <= before))


@pytest.mark.parametrize("remembered", [1, 100])
def test_an_answer_that_the_reader_has_passed(server, client, monkeypatch, remembered):
    monkeypatch.setattr(waiting, "_REMEMBERED", remembered)

    async def scenario(model):
        slow = asyncio.create_task(model.wait(unanswered := await model.send("slow")))
        early, late = await model.send("a", id="same"), await model.send("b", id="same")
        answer(client, early, "first")
        answer(client, late, "second")
        assert (await model.wait(late)).label == "second"
        assert (await model.wait(early)).label == "first"
        answer(client, unanswered, "third")
        assert (await slow).label == "third"

    run(server.url, scenario)


def test_closing_ends_the_waits(server, client):
    async def scenario(model):
        ask = asyncio.create_task(model.ask("cash"))
        await until(lambda: blocked(client))
        await model.close()
        with pytest.raises(BayestreamError, match="closed"):
            await ask

    run(server.url, scenario)


def test_redis_goes_away_and_comes_back():
    async def scenario(model):
        sent, *_ = await asyncio.gather(*(model.send("cash") for _ in range(20)))
        patient = asyncio.create_task(model.wait(sent, timeout=60))
        await until(lambda: blocked(server.client))
        server.kill()
        failures = await asyncio.gather(*map(model.ask, ["cash"] * 3), return_exceptions=True)
        assert set(map(type, failures)) == {Unreachable}
        with pytest.raises(Unreachable):
            await model.wait(sent, timeout=0.3)
        await asyncio.to_thread(server.start)
        answer(server.client, sent, "spam")
        assert (await patient).label == "spam"
        assert len(await asyncio.gather(*(model.send("cash") for _ in range(20)))) == 20

    with RedisServer() as server:
        run(server.url, scenario)


async def labels(model):
    return [each.label for each in await asyncio.gather(*map(model.ask, ["cash", "noon"] * 20))]


def test_the_embedded_server_is_started_and_restarted():
    async def scenario(model):
        sent = await model.send("cash")
        os.kill((await asyncio.to_thread(model._store.server.info, ""))["process_id"], 9)
        with pytest.raises(PredictionTimeout):
            await model.wait(sent, timeout=1.5)
        with worker(None):
            return await labels(model)

    assert run(None, scenario) == ["spam", "ham"] * 20


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_one_loop_after_another(server, client):
    model = aio.open_model(url=server.url)
    for _ in range(2):
        asyncio.run(model.send("cash"))
    asyncio.run(model.close())
    assert client.xlen(key("in")) == 2


def test_cluster():
    with cluster() as nodes, worker(url := f"redis+cluster://127.0.0.1:{nodes[0].port}"):
        assert run(url, labels) == ["spam", "ham"] * 20


def test_sentinel():
    with sentinel_group() as (url, _, _), worker(url):
        assert run(url, labels) == ["spam", "ham"] * 20


def test_a_producer_with_only_the_documented_rights():
    async def scenario(model):
        assert await labels(model) == ["spam", "ham"] * 20
        sent = await model.send_many(["cash", "noon"])
        assert (await model.wait(sent[1])).label == "ham"
        assert [each async for each in model.follow(timeout=0)] == []
        server.client.execute_command("ACL", "SETUSER", "producer", "clearselectors")
        with pytest.raises(BayestreamError, match="lists the rights"):
            await model.wait(sent[0])

    with RedisServer(tcp=True) as server, worker(server.url):
        server.client.execute_command(*RULES[0].split())
        run(f"redis://producer:PASSWORD@127.0.0.1:{server.port}", scenario)
