"""How the time and memory of `seed` grow with ten times the mails, or the Parquet rows."""

import os
import subprocess
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import pyarrow
import pyarrow.parquet

from benchmarks.harness import arguments, publish
from tests.support.data import rows
from tests.support.servers import RedisServer
from tests.support.streams import COMMAND, clean_environment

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


def main():
    options = arguments(__doc__, mails=2000, rows=30_000)
    table = {}
    for name, write, count in (
        ("mails", write_mails, options.mails),
        ("Parquet rows", write_parquet, options.rows),
    ):
        few = table[f"{count:,} {name}"] = seed(write, count)
        many = table[f"{10 * count:,} {name}"] = seed(write, 10 * count)
        table[f"ratio for {name}"] = {measure: many[measure] / few[measure] for measure in few}
    publish({"seeding": table}, options.json)


if __name__ == "__main__":
    main()
