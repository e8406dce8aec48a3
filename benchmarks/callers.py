"""Many callers that share one rate: what each reads, and how long it waits for an answer."""

import asyncio
import random
import time
from itertools import count

import orjson
import redis.asyncio
import uvloop

from benchmarks.harness import contender, medians, percentile
from tests.support.data import rows
from tests.support.streams import key, labelled

RATE, SECONDS, MANY = 200, 6, 32  # messages a second, from all callers together


async def _call(url, callers, has_address, texts):
    sent_at, waits, read = {}, [], count()
    clients = [redis.asyncio.from_url(url, protocol=2) for _ in range(callers)]

    async def listen(me):
        stream, after = key(f"out:c{me}" if has_address else "out"), "0"
        while True:
            for entry, fields in (await clients[me].xread({stream: after}, block=0))[0][1]:
                after, name, _ = entry, orjson.loads(fields[b"data"])["id"], next(read)
                if int(name) % callers == me:
                    waits.append((time.perf_counter() - sent_at[name]) * 1000)

    async def send(number, text):
        me, sent_at[str(number)] = number % callers, time.perf_counter()
        address = {"reply_to": f"c{me}"} if has_address else {}
        await clients[me].xadd(key("in"), {"id": number, "text": text, **address})

    listeners = [asyncio.create_task(listen(me)) for me in range(callers)]
    await asyncio.gather(*(client.ping() for client in clients))
    # The same random arrivals for every set-up, whether or not the earlier ones are answered.
    chance, due = random.Random(0), time.perf_counter()
    async with asyncio.timeout(120), asyncio.TaskGroup() as sending:
        for number, text in enumerate(texts):
            due += chance.expovariate(RATE)
            await asyncio.sleep(due - time.perf_counter())
            sending.create_task(send(number, text))
        while len(waits) < len(texts):
            await asyncio.sleep(0.05)
    for listener in listeners:
        listener.cancel()
    await asyncio.gather(*listeners, return_exceptions=True)
    await asyncio.gather(*(client.aclose() for client in clients))
    return {
        "entries read for each answer": next(read) / len(texts),
        "p50 ms": percentile(waits, 50),
    }


def _round(runner, texts):
    found = {}
    for name, callers, has_address in (
        ("1 caller", 1, True),
        (f"{MANY} callers, with reply_to", MANY, True),
        (f"{MANY} callers, sharing out", MANY, False),
    ):
        runner.client.unlink(key("out"), *runner.client.keys(key("out:*")))
        found[name] = uvloop.run(_call(runner.server.url, callers, has_address, texts))
        found[name]["over 1 caller"] = found[name]["p50 ms"] / found["1 caller"]["p50 ms"]
    return found


def measure(rounds):
    texts = [text for text, _ in rows("ford", "test")[: RATE * SECONDS]]
    with contender("boosted") as runner:
        runner.rate(labelled(rows("ford", "train")[:10_000]))
        runner.settle()
        runs = [_round(runner, texts) for _ in range(rounds)]
    table = {name: medians([run[name] for run in runs]) for name in runs[0]}
    return {f"{RATE} messages a second in all": table}
