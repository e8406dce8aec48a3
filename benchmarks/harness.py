"""One contender on a Redis of its own, and the ways to time it."""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import orjson

from bayestream import open_model
from tests.support.data import MISSING, has_data
from tests.support.release import released_command
from tests.support.servers import RedisServer, eventually
from tests.support.streams import (
    COMMAND,
    WorkerProcess,
    clean_environment,
    key,
    peak_megabytes,
    xadd,
)

KINDS = ("classic", "boosted")


class Contender:
    def __init__(self, server, process):
        self.server, self.process, self.client = server, process, server.client

    def _wait_for(self, entry):
        while True:
            (group,) = self.client.xinfo_groups(key("in"))
            if group["last-delivered-id"].decode() == entry and not group["pending"]:
                return
            assert self.process.poll() is None, "the contender died"
            time.sleep(0.004)

    def rate(self, messages, piece=100_000):
        """Messages a second through a queue, which is loaded while the contender is paused."""
        seconds = 0
        for start in range(0, len(messages), piece):
            self.process.send_signal(signal.SIGSTOP)
            last = xadd(self.client, messages[start : start + piece])[-1]
            started = time.perf_counter()
            self.process.send_signal(signal.SIGCONT)
            self._wait_for(last)
            seconds += time.perf_counter() - started
        answered = self.client.xlen(key("out"))
        assert answered == sum("label" not in message for message in messages), (
            "answers are missing"
        )
        self.client.unlink(key("out"))
        return len(messages) / seconds

    def idle_latencies(self, messages):
        """Milliseconds from just before XADD until the prediction has been read."""
        latencies, after = [], "0"
        for message in messages:
            time.sleep(0.003)
            started = time.perf_counter()
            self.client.xadd(key("in"), message)
            after = self.client.xread({key("out"): after}, block=10_000)[0][1][-1][0]
            latencies.append((time.perf_counter() - started) * 1000)
        self.client.unlink(key("out"))
        return latencies

    def loaded_latencies(self, messages, rate, seconds=3):
        """Milliseconds from just before XADD until the answer is on `out`, at this offered rate.

        An answer's time is the middle of its entry id's millisecond, so no reader takes a core.
        """
        total, sent_at, started = min(int(rate * seconds), len(messages)), {}, time.perf_counter()
        while (sent := len(sent_at)) < total:
            time.sleep(0.001)
            due, now = min(int((time.perf_counter() - started) * rate), total), time.time() * 1000
            sent_at |= dict.fromkeys(xadd(self.client, messages[sent:due]), now)
        self._wait_for(next(reversed(sent_at)))
        answers = self.client.xrange(key("out"))
        self.client.unlink(key("out"))
        return [
            int(entry.split(b"-")[0]) + 0.5 - sent_at[orjson.loads(fields[b"data"])["id"]]
            for entry, fields in answers
        ]

    def worker_megabytes(self):
        return peak_megabytes(self.process.pid)

    def settle(self):
        """Lets the clean-up after a load finish, so that it is not charged to the next measure."""
        time.sleep(1.6)  # For the worker's trimming.
        self.client.xtrim(key("in"), 0, approximate=False)
        eventually(lambda: not self.client.info("persistence")["aof_rewrite_in_progress"])

    def redis_megabytes(self):
        self.settle()
        return self.client.info("memory")["used_memory"] / 1e6


def released_kinds():
    return [f"released-{kind}" for kind in KINDS] if released_command() else []


@contextmanager
def contender(name, labels=(), **settings):
    with RedisServer() as server:
        if name in (*KINDS, "semantic"):
            with open_model("default", url=server.url) as model:
                model.create(kind=name, **settings)
            process = WorkerProcess(server.url)
        elif name.startswith("released-"):
            kind = name.removeprefix("released-")
            flags = [word for field in settings.get("fields", ()) for word in ("--field", field)]
            seconds_of([*released_command(), "create", "--kind", kind, *flags, "--url", server.url])
            process = WorkerProcess(server.url, command=released_command())
        else:
            command = [sys.executable, "-m", "benchmarks.peers", name, server.url, *labels]
            process = subprocess.Popen(command, env=clean_environment(OPENBLAS_NUM_THREADS=1))
        with process:
            try:
                client = server.client
                eventually(lambda: client.exists(key("in")) and client.xinfo_groups(key("in")))
                yield Contender(server, process)
            finally:
                process.kill()


def seconds_of(command, **variables):
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=clean_environment(**variables))
    return time.perf_counter() - started


def cpu_seconds(pid):
    with open(f"/proc/{pid}/stat") as stat:
        user, system = stat.read().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def start_up(url):
    commands = {
        "one-off predict s": [*COMMAND, "predict", "--url", url, "five years of experience"],
        "imports s": [sys.executable, "-c", "import redis, typer, numpy"],
    }
    with tempfile.TemporaryDirectory() as folder:  # Both get bytecode, as an installed package has.
        compiled = {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        runs = [{k: seconds_of(v, **compiled) for k, v in commands.items()} for _ in range(8)]
    return medians(runs[1:])


def percentile(values, percent):
    return statistics.quantiles(values, n=100)[percent - 1]


def medians(runs):
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def arguments(description, needs_data=True, **defaults):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", action="store_true")
    for name, default in defaults.items():
        if isinstance(default, int):
            parser.add_argument(f"--{name}", type=int, default=default)
        else:
            parser.add_argument(f"--{name}", nargs="+", default=default, choices=default)
    options = parser.parse_args()
    if needs_data and not has_data():
        print(f"skipped: {MISSING}", file=sys.stderr)
        sys.exit(0)
    return options


def publish(tables, as_json, digits=3):
    """Each table is {row: {column: number}}, and prints as Markdown."""
    if as_json:
        print(orjson.dumps(tables, option=orjson.OPT_SERIALIZE_NUMPY).decode())
        return
    for title, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for name, row in rows.items():
            print(
                f"| {name} | {' | '.join(_cell(row.get(column), digits) for column in columns)} |"
            )


def _cell(value, digits):
    return "" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.{digits}g}"


def run_parts(description, parts):
    """Each part takes a kind, and gives the rows of a table."""
    options = arguments(description, rounds=1, parts=list(parts), kinds=list(KINDS))
    tables = {}
    for part in options.parts:
        for kind in options.kinds:
            print(part, kind, file=sys.stderr)
            runs = [parts[part](kind) for _ in range(options.rounds)]
            for case in runs[0]:
                row = medians([run[case] for run in runs])
                tables.setdefault(part, {})[f"{kind}, {case}"] = row
    publish(tables, options.json)
