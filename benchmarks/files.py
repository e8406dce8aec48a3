"""How `seed` grows with ten times the mails or rows, and what seeding again costs."""

import csv
import os
import statistics
import subprocess
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import pyarrow
import pyarrow.parquet

from benchmarks.harness import arguments, publish
from tests.support.data import rows
from tests.support.release import released_command
from tests.support.servers import RedisServer
from tests.support.streams import COMMAND, clean_environment, key

# A child's peak memory starts from its parent's, so a small process stands between.
REPORT_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)

MAIL = """\
From writer@example.org Mon Jan  1 10:00:00 2024
From: writer{writer}@example.org
Subject: {text:.40}
Content-Type: multipart/alternative; boundary=part

--part
Content-Type: text/plain; charset=utf-8

{text}
--part
Content-Type: text/html; charset=utf-8

<p>{text}</p><a href="http://example.net">more</a>
--part--

"""


def examples(count):
    """The texts of spooky over and over, each with a word of its own."""
    repeated = islice(cycle(rows("spooky", "train")), count)
    return [(f"{text} n{number}", label) for number, (text, label) in enumerate(repeated)]


def write_mails(path, count):
    path.mkdir()
    for number, (text, label) in enumerate(examples(count)):
        with (path / f"{label}.mbox").open("a", encoding="utf-8") as mbox:
            mbox.write(MAIL.format(writer=number % 500, text=text))


def write_parquet(path, count):
    texts, labels = zip(*examples(count), strict=True)
    pyarrow.parquet.write_table(pyarrow.table({"text": texts, "label": labels}), path)


def seed(write, count):
    with tempfile.TemporaryDirectory() as folder, RedisServer() as server:
        write(path := Path(folder) / "input", count)
        command = [COMMAND[0], "-c", REPORT_PEAK, *COMMAND, "seed", path, "--url", server.url]
        before, started = os.times(), time.perf_counter()
        shown = subprocess.check_output(command, env=clean_environment(), text=True)
        seconds, after = time.perf_counter() - started, os.times()
    assert f"learned {count:,} examples" in shown, shown
    return {
        "seconds": seconds,
        "processor s": sum(after[2:4]) - sum(before[2:4]),
        "peak MB": int(shown.split()[-1]) / 1000,
    }


def seed_twice(command, path, flags):
    """Processor time is the command's and the server's, which a noisy machine moves least."""
    figures = {}
    with RedisServer() as server:
        for run, says in (("new", "learned"), ("unchanged", "already seeded")):
            before, started = processor_seconds(server), time.perf_counter()
            whole = [*command, "seed", path, *flags, "--url", server.url]
            shown = subprocess.check_output(whole, env=clean_environment(), text=True)
            figures[f"{run} s"] = time.perf_counter() - started
            figures[f"{run}, processor s"] = processor_seconds(server) - before
            assert says in shown, shown
        sizes = (server.client.memory_usage(key(name), 0) for name in ("seeds", "seeds:rows"))
        record = sum(sizes) / server.client.hlen(key("seeds:rows"))
    return figures | {"record, bytes a row": record}


def processor_seconds(server):
    used = server.client.info("cpu")
    return sum(os.times()[2:4]) + used["used_cpu_sys"] + used["used_cpu_user"]


def beside_the_release(count, rounds):
    table, commands = {}, {"today": COMMAND, "release": released_command()}
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder) / "export.csv").open("w", newline="") as file:
            numbered = ((number, *row) for number, row in enumerate(examples(count)))
            csv.writer(file).writerows([("ticket", "text", "label"), *numbered])
        for name, flags in (("ids", ["--id-column", "ticket"]), ("no ids", [])):
            runs = [
                {who: seed_twice(command, path, flags) for who, command in commands.items()}
                for _ in range(rounds)
            ]
            measures = runs[0]["today"]
            table[name] = {m: statistics.median(r["today"][m] for r in runs) for m in measures}
            table[f"{name} / release"] = {
                m: statistics.median(r["today"][m] / r["release"][m] for r in runs)
                for m in measures
            }
    return table


def main():
    options = arguments(__doc__, mails=2000, rows=30_000, again=200_000, rounds=3)
    table = {}
    for name, write, count in (
        ("mails", write_mails, options.mails),
        ("Parquet rows", write_parquet, options.rows),
    ):
        few = table[f"{count:,} {name}"] = seed(write, count)
        many = table[f"{10 * count:,} {name}"] = seed(write, 10 * count)
        table[f"ratio for {name}"] = {measure: many[measure] / few[measure] for measure in few}
    tables = {"seeding": table}
    if released_command():
        tables["seeding again"] = beside_the_release(options.again, options.rounds)
    publish(tables, options.json)


if __name__ == "__main__":
    main()
