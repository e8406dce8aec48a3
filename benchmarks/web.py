"""`bayestream serve` beside an empty FastAPI route and `predict_many`, and on a large model."""

import asyncio
import socket
import statistics
import sys
import time
from itertools import cycle, islice
from urllib.parse import urlsplit

import orjson
import uvicorn
import uvloop
from fastapi import FastAPI

from bayestream import open_model
from benchmarks.harness import arguments, medians, publish
from tests.support.data import rows
from tests.support.servers import RedisServer
from tests.support.web import WebServer

MODEL = "/v1/models/default"
EXAMPLES = 500_000
# What each view asks for before it can draw anything, and what then comes under a progress bar.
VIEWS = {
    "Overview": ([""], "/status"),
    "Review": (["/labels", "/settings"], "/review?limit=6&reviewer=bench"),
    "Try it": (["/labels", "/settings"], None),
    "Examples": (["", "/labels", "/settings"], "/examples?limit=25"),
    "Examples, a step of a search": (
        ["", "/labels", "/settings"],
        "/examples?limit=25&containing=nowhere",
    ),
    "Labels": (["/labels"], "/status"),
}


def serve_empty():
    app = FastAPI()

    @app.get("/")
    async def empty():
        return {}

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"serving on http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])


def request(path, body=None):
    """Ready to send: a client library would be slower than the server."""
    content = b"" if body is None else orjson.dumps(body)
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    return head.encode() + content


def exchange(server, requests, at_a_time=1):
    """The seconds that all took, and that each did."""
    waiting, each = iter(requests), []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.address).port)
        for one in waiting:
            started = time.perf_counter()
            writer.write(one)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            each.append(time.perf_counter() - started)
            assert head.startswith(b"HTTP/1.1 200"), body
        writer.close()

    async def run():
        started = time.perf_counter()
        await asyncio.gather(*(client() for _ in range(at_a_time)))
        return time.perf_counter() - started

    return uvloop.run(run()), each


def rates(model, web, empty, texts):
    singles = [request(f"{MODEL}/predict", {"text": text}) for text in texts]
    lists = [texts[start : start + 100] for start in range(0, len(texts), 100)]
    posted = [request(f"{MODEL}/predict", [{"text": text} for text in each]) for each in lists]
    started = time.perf_counter()
    for each in lists:
        model.predict_many(each)
    seconds = {
        "predict_many": time.perf_counter() - started,
        "lists": exchange(web, posted)[0],
        "empty": exchange(empty, [request("/")] * len(texts), 32)[0],
        "singles": exchange(web, singles, 32)[0],
    }
    return {name: len(texts) / each for name, each in seconds.items()}


def throughput(model, web, empty, texts, rounds):
    runs = [rates(model, web, empty, texts) for _ in range(rounds + 1)][1:]

    def row(ours, theirs):
        each = [
            {"ours": r[ours], "baseline": r[theirs], "ratio": r[ours] / r[theirs]} for r in runs
        ]
        return medians(each)

    return {
        "single, 32 at a time, beside an empty route": row("singles", "empty"),
        "lists of 100, beside predict_many": row("lists", "predict_many"),
    }


def latencies(web, empty):
    def milliseconds(server, path, times):
        return 1000 * statistics.median(exchange(server, [request(path)] * times)[1])

    table = {}
    for view, (first, rest) in VIEWS.items():
        floor = milliseconds(empty, "/", 300)
        waited = sum(milliseconds(web, MODEL + path, 51) for path in first)
        table[view] = {"first data ms": waited, "/ empty route": waited / floor}
        if rest:
            waited = milliseconds(web, MODEL + rest, 7)
            table[view] |= {"the rest ms": waited, "the rest / empty route": waited / floor}
    return table


def measure(rounds=5, examples=EXAMPLES):
    train = rows("banking77", "train")
    texts = [text for text, _ in islice(cycle(rows("banking77", "test")), 6000)]
    empty_route = [sys.executable, "-c", "from benchmarks.web import serve_empty; serve_empty()"]
    with (
        RedisServer() as server,
        open_model("default", url=server.url) as model,
        WebServer("serve", "--url", server.url, "--no-token") as web,
        WebServer(command=empty_route) as empty,
    ):
        model.learn_many(train)
        tables = {"HTTP predictions a second": throughput(model, web, empty, texts, rounds)}
        print(f"web: learning {examples:,} examples", file=sys.stderr)
        # Views read records, not weights, so the kind that learns fastest serves as well.
        model.drop()
        model.create(kind="classic")
        lessons = islice(cycle(train), examples)
        while some := list(islice(lessons, 50_000)):
            model.learn_many(some)
        kept = enumerate(islice(cycle(texts), 10_000))
        model.predict_many([{"id": f"m{number}", "text": text} for number, text in kept])
        return tables | {f"views at {examples:,} examples": latencies(web, empty)}


def main():
    options = arguments(__doc__, rounds=5, examples=EXAMPLES)
    publish(measure(options.rounds, options.examples), options.json)


if __name__ == "__main__":
    main()
