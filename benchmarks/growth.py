"""How cost grows with history, vocabulary, labels and file size."""

import csv
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

from bayestream import open_model
from benchmarks.harness import contender, run_parts, start_up
from tests.support.data import rows
from tests.support.servers import RedisServer
from tests.support.streams import (
    COMMAND,
    clean_environment,
    labelled,
    peak_megabytes,
    unlabelled,
)


def rates_after(kind, history, questions, lessons):
    with contender(kind) as runner:
        runner.rate(labelled(history))
        runner.settle()
        predict, learn = runner.rate(unlabelled(questions)), runner.rate(labelled(lessons))
        timings = start_up(runner.server.url)
        return {
            "learn /s": learn,
            "predict /s": predict,
            "vocabulary": open_model("default", url=runner.server.url).summary()["vocabulary"],
            "worker MB": runner.worker_megabytes(),
            "Redis MB": runner.redis_megabytes(),
            "one-off / imports": timings["one-off predict s"] / timings["imports s"],
        }


def model_size(kind):
    """A third of ford is learned: once, ten times, or beside copies with altered words."""
    sentences = rows("ford", "train") + rows("ford", "test")
    history, questions, lessons = (sentences[n * 19_000 :][:19_000] for n in range(3))
    others = [  # Sixteen copies, because each adds less than a whole vocabulary.
        (re.sub(r"[^\W_]+", rf"q{mark}\g<0>", text), label)
        for mark in "bcdfghjklmnpqrst"
        for text, label in history
    ]
    return {
        "base": rates_after(kind, history, questions, lessons),
        "10x history": rates_after(kind, history * 10, questions, lessons),
        "10x vocabulary": rates_after(kind, others + history, questions, lessons),
    }


def labels(kind):
    """The same clinc150 texts under 150 labels, and with those folded into 6."""
    found = {}
    for count in (6, 150):
        names = sorted({label for _, label in rows("clinc150", "train")})
        train, test = (
            [(text, str(names.index(label) % count)) for text, label in rows("clinc150", part)]
            for part in ("train", "test")
        )
        found[f"{count} labels"] = _learn_and_predict(kind, train, test)
    found["all of ford"] = _learn_and_predict(kind, rows("ford", "train"), rows("ford", "test"))
    return found


def _learn_and_predict(kind, train, test):
    with contender(kind) as runner:
        return {
            "learn /s": runner.rate(labelled(train)),
            "predict /s": runner.rate(unlabelled(test)),
            "worker MB": runner.worker_megabytes(),
            "Redis MB": runner.redis_megabytes(),
        }


def window(kind):
    """Messages whose words are all new, into a window of 5,000."""
    stream = [(" ".join(f"w{n}x{k}" for k in range(8)), "abc"[n % 3]) for n in range(200_000)]
    found = {}
    with contender(kind, window=5000) as runner:
        for start, stop in ((0, 50_000), (50_000, 200_000)):
            runner.rate(labelled(stream[start:stop]))
            found[f"Redis MB after {stop:,}"] = runner.redis_megabytes()
    return {"window 5,000": found}


def file_size(kind):
    found = {}
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder, RedisServer() as server:
            path = Path(folder) / "rows.csv"
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerow(["text", "label"])
                csv.writer(file).writerows(islice(cycle(rows("ford", "train")), count))
            measured_run("create", "--kind", kind, "--url", server.url)
            found[f"{count:,} rows"] = measured_run("seed", path, "--url", server.url)
    return found


def measured_run(*arguments):
    started = time.perf_counter()
    command, peak = [*COMMAND, *map(str, arguments)], 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=clean_environment()) as process:
        while process.poll() is None:
            with suppress(StopIteration):  # It has just exited.
                peak = peak_megabytes(process.pid)
            time.sleep(0.02)
    assert process.returncode == 0
    return {"seed s": time.perf_counter() - started, "seed MB": peak}


PARTS = {each.__name__.replace("_", "-"): each for each in (model_size, labels, window, file_size)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS)
