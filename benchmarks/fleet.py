"""One worker for up to 10,000 models, beside the last release and a River model for each."""

import os
import signal
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import orjson

import bayestream
from benchmarks import customers
from benchmarks.customers import Traffic, name_of
from benchmarks.harness import arguments, cpu_seconds, percentile, publish, seconds_of
from tests.support.release import as_released, released_command
from tests.support.servers import RedisServer, eventually
from tests.support.streams import (
    COMMAND,
    WorkerProcess,
    clean_environment,
    key,
    peak_megabytes,
    xadd,
)

CONTENDERS = [
    *("boosted-100", "boosted-300", "release-300", "boosted-1000", "boosted-10000"),
    *("river-100", "river-1000", "river-10000"),
]
QUEUED = 10_000  # messages
OFFERED_RATE, OFFERED_SECONDS = 200, 15
BACKLOG = 100_000
LARGE = 10_000  # models, from which on the bounds are measured too
IDLE_SECONDS, LONG_IDLE_SECONDS = 5, 65  # The long one takes in a worker's survey of all inputs.


class Fleet:
    def __init__(self, server, process, models, has_one_input):
        self.server, self.client, self.process = server, server.client, process
        self.models, self.traffic = models, Traffic(models)
        self._has_one_input = has_one_input

    def send(self, messages):
        """Returns each one's stream and entry."""
        pipeline, streams = self.client.pipeline(transaction=False), []
        for number, message in messages:
            streams.append(key("in") if self._has_one_input else key("in", name_of(number)))
            pipeline.xadd(streams[-1], message | {"customer": number})
        return list(zip(streams, pipeline.execute(), strict=True))

    def wait_for(self, sent):
        for stream, last in dict(sent).items():
            while not any(
                group["last-delivered-id"] == last and not group["pending"]
                for group in self.client.xinfo_groups(stream)
            ):
                assert self.process.poll() is None, "the contender died"
                time.sleep(0.02)

    def take_answers(self, messages):
        """The time of each, by its model's number and the entry that it answers."""
        numbers = {number for number, _ in messages}
        pipeline = self.client.pipeline(transaction=False)
        for number in numbers:
            pipeline.xrange(key("out", name_of(number))).unlink(key("out", name_of(number)))
        answered = {
            (number, orjson.loads(fields[b"data"])["id"].encode()): int(entry.split(b"-")[0]) + 0.5
            for number, answers in zip(numbers, pipeline.execute()[::2], strict=True)
            for entry, fields in answers
        }
        assert len(answered) == sum("label" not in each for _, each in messages), "answers differ"
        return answered

    def rate(self, messages):
        """Through a queue that is loaded while the contender is paused, to the last answer."""
        self.process.send_signal(signal.SIGSTOP)
        sent = self.send(messages)
        started = time.time()
        self.process.send_signal(signal.SIGCONT)
        self.wait_for(sent)
        return len(messages) / (max(self.take_answers(messages).values()) / 1000 - started)

    def latencies(self, messages, rate):
        """Milliseconds from just before XADD until the answer is on `out`."""
        sent, sent_at, started = [], {}, time.perf_counter()
        for place, (number, message) in enumerate(messages):
            time.sleep(max(started + place / rate - time.perf_counter(), 0))
            now = time.time() * 1000
            sent += self.send([(number, message)])
            sent_at[number, sent[-1][1]] = now
        self.wait_for(sent)
        return [at - sent_at[asked] for asked, at in self.take_answers(messages).items()]

    def _counters(self):
        info = self.client.info()
        redis_seconds = info["used_cpu_sys"] + info["used_cpu_user"]
        commands = info["total_commands_processed"]
        return time.perf_counter(), cpu_seconds(self.process.pid), redis_seconds, commands

    @contextmanager
    def load(self, figures, title):
        before = self._counters()
        yield
        seconds, *used = (now - then for now, then in zip(self._counters(), before, strict=True))
        names = ("worker cores", "Redis cores", "commands/s")
        figures |= {f"{title} {n}": each / seconds for n, each in zip(names, used, strict=True)}

    def resources(self):
        return {
            "worker MB": peak_megabytes(self.process.pid),
            "threads": len(os.listdir(f"/proc/{self.process.pid}/task")),
            "connections": sum(
                os.readlink(each).startswith("socket:")
                for each in Path(f"/proc/{self.process.pid}/fd").iterdir()
            ),
        }


def start(name, server, models):
    if name == "river":
        command = [sys.executable, "-m", "benchmarks.river_fleet", server.url, str(models)]
        process = subprocess.Popen(command, env=clean_environment(OPENBLAS_NUM_THREADS=1))
        eventually(lambda: server.client.exists(key("in")), 600)
        return process
    if name == "release":
        as_released(customers.learn_each_sort, server.url)
    else:
        customers.learn_each_sort(server.url)
    customers.copy_up_to(server.client, models)
    if name == "release":
        flags = [word for number in range(models) for word in ("-m", name_of(number))]
        process = WorkerProcess(server.url, *flags, command=released_command())
    else:
        process = WorkerProcess(server.url, "-m", "shop-*")
    eventually(lambda: process.log.count("consuming") == (models if name == "release" else 1))
    return process


@contextmanager
def fleet_of(name, models):
    # A rewrite of the AOF would fork gigabytes, at a moment that differs for each contender.
    with (
        RedisServer("--auto-aof-rewrite-percentage", 0) as server,
        start(name, server, models) as process,
    ):
        try:
            yield Fleet(server, process, models, has_one_input=name == "river")
        finally:
            process.kill()


def under_traffic(fleet):
    traffic = fleet.traffic
    fleet.rate([(number, traffic.question(number)) for number in range(fleet.models)])
    fleet.rate(traffic.take(QUEUED))
    figures = {"queued messages/s": fleet.rate(traffic.take(QUEUED))}
    time.sleep(3)  # for the housekeeping that follows
    with fleet.load(figures, "loaded"):
        latencies = fleet.latencies(traffic.take(OFFERED_RATE * OFFERED_SECONDS), OFFERED_RATE)
    figures |= {"p50 ms": percentile(latencies, 50), "p99 ms": percentile(latencies, 99)}
    figures["Redis MB"] = fleet.client.info("memory")["used_memory"] / 1e6
    return figures


def quiet_latency(fleet, numbers):
    questions = [(number, fleet.traffic.question(number)) for number in numbers]
    return statistics.median(fleet.latencies(questions, rate=20))


def quiet_latency_beside_backlog(fleet, numbers):
    fleet.process.send_signal(signal.SIGSTOP)
    busy = [fleet.traffic.message(0) for _ in range(BACKLOG)]
    last = xadd(fleet.client, busy, name_of(0))[-1].encode()
    fleet.process.send_signal(signal.SIGCONT)
    time.sleep(0.2)
    latency = quiet_latency(fleet, numbers)
    assert fleet.client.xinfo_groups(key("in", name_of(0)))[0]["lag"], "the backlog was too short"
    fleet.wait_for([(key("in", name_of(0)), last)])
    return latency


def seconds_until_served(url):
    with bayestream.open_model("shop-new", url=url) as model:
        model.learn_many(customers.sorts()[0].examples)
        started = time.perf_counter()
        model.ask("my card has not come", timeout=60)
        return time.perf_counter() - started


def seconds_for(job, *arguments):
    started = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started


def bounds(fleet):
    url, last = fleet.server.url, fleet.models
    # Every model is read whole, several times over what the worker may keep.
    asked = [(n, fleet.traffic.question(n)) for n in reversed(range(last)) for _ in range(5)]
    fleet.rate(asked)
    time.sleep(3)
    figures = {
        "a quiet model's p50, ms": quiet_latency(fleet, range(last - 200, last - 100)),
        "beside a backlog, ms": quiet_latency_beside_backlog(fleet, range(last - 25, last)),
        "a new model is served, s": seconds_until_served(url),
        "`models`, s": seconds_of([*COMMAND, "models", "--url", url]),
        "first scrape, s": seconds_for(bayestream.metrics_text, url),
        "later scrape, s": seconds_for(bayestream.metrics_text, url),
    }
    with bayestream.open_model("shop-new", url=url) as model:
        return figures | {"`drop`, s": seconds_for(model.drop)}


def measure(contender):
    name, models = contender.split("-")
    is_large = name == "boosted" and int(models) >= LARGE
    with fleet_of(name, int(models)) as fleet:
        figures = under_traffic(fleet)
        at_large = bounds(fleet) if is_large else {}
        time.sleep(3)
        with fleet.load(figures, "idle"):
            time.sleep(LONG_IDLE_SECONDS if is_large else IDLE_SECONDS)
        return figures | fleet.resources(), at_large


def main():
    options = arguments(__doc__, only=CONTENDERS)
    tables = {"traffic": {}, "resources": {}, "the largest fleet": {}}
    for contender in options.only:
        if contender.startswith("release") and not released_command():
            continue
        print(contender, file=sys.stderr)
        figures, at_large = measure(contender)
        for measured, value in figures.items():
            is_of_traffic = measured.startswith(("queued", "p50", "p99", "loaded"))
            table = tables["traffic" if is_of_traffic else "resources"]
            table.setdefault(contender, {})[measured] = value
        for measured, value in at_large.items():
            tables["the largest fleet"].setdefault(measured, {})[contender] = value
    publish({title: rows for title, rows in tables.items() if rows}, options.json)


if __name__ == "__main__":
    main()
