"""What keeps a prediction waiting: housekeeping, huge texts and a flood of labels."""

import random
import string
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from itertools import cycle, islice, product

import orjson

from bayestream import open_model
from benchmarks.harness import contender, run_parts
from tests.support.data import rows
from tests.support.servers import eventually
from tests.support.streams import (
    COMMAND,
    clean_environment,
    is_drained,
    key,
    labelled,
    unlabelled,
    xadd,
)

_MIX_RATE = 1000  # messages a second


def _longest_command(client):
    return max((entry["duration"] for entry in client.slowlog_get(10_000)), default=0) / 1000


def housekeeping(kind):
    """All of ford is learned, and a 1:9 mix flows while each command runs."""
    test, found = cycle(rows("ford", "test")), {}
    with contender(kind) as runner, tempfile.TemporaryDirectory() as folder:
        client = runner.client
        runner.rate(labelled(rows("ford", "train")))
        runner.settle()
        for words in (["export", f"{folder}/model"], ["status", "--check"], ["rebuild"]):
            command, asked = [*COMMAND, *words, "--url", runner.server.url], 0
            started = time.perf_counter()
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, env=clean_environment()
            ) as run:
                while run.poll() is None:
                    some = list(islice(test, 10))
                    xadd(client, labelled(some[:1]) + unlabelled(some[1:]))
                    asked += 9
                    time.sleep(10 / _MIX_RATE)
            assert run.returncode == 0
            seconds = time.perf_counter() - started
            eventually(lambda: is_drained(client, key("in")))
            waits = [
                int(entry.split(b"-")[0]) - int(orjson.loads(fields[b"data"])["id"].split("-")[0])
                for entry, fields in client.xrange(key("out"))
            ]
            assert len(waits) == asked
            client.unlink(key("out"))
            name = " ".join(word for word in words if "/" not in word)
            found[name] = {"seconds": seconds, "slowest prediction ms": max(waits)}
    return found


def huge_texts(kind):
    """Four texts of 1 MiB, learned, predicted, relabelled and forgotten."""
    chance, sentences = random.Random(0), [text for text, _ in rows("spooky", "train")]
    prose = (" ".join(chance.sample(sentences, 9000)).encode()[: 2**20] for _ in range(4))
    shortest = map("".join, product(string.ascii_lowercase + string.digits, repeat=4))
    bursts = {
        "prose": [text.decode(errors="ignore") for text in prose],
        "no word twice": [" ".join(islice(shortest, 2**20 // 5)) for _ in range(4)],
    }
    found = {}
    for name, texts in bursts.items():
        learned = [{"id": n, "text": text, "label": "ab"[n % 2]} for n, text in enumerate(texts)]
        steps = {
            "learn": learned,
            "predict": [{"text": text} for text in texts],
            "relabel": [{"id": n, "label": "ba"[n % 2]} for n in range(4)],
            "forget": [{"id": n, "op": "forget"} for n in range(4)],
        }
        found[name] = {}
        with contender(kind) as runner:
            for step, messages in steps.items():
                runner.client.slowlog_reset()
                xadd(runner.client, messages)
                eventually(lambda client=runner.client: is_drained(client, key("in")), 120)
                found[name][f"{step}, longest command ms"] = _longest_command(runner.client)
            found[name]["worker MB"] = runner.worker_megabytes()
    return found


def flood(kind):
    """The rate after 900 mistyped labels were learned and forgotten, over that without them."""
    sentences, rates = rows("ford", "train"), []
    for typos in (0, 900):
        with contender(kind) as runner, open_model("default", url=runner.server.url) as model:
            runner.rate(labelled(sentences[:10_000]))
            mistyped = [(text, f"typo{n}") for n, (text, _) in enumerate(sentences[-900:][:typos])]
            time.sleep(0.01)
            since = datetime.now(UTC)
            model.learn_many(mistyped)
            time.sleep(0.01)
            until = datetime.now(UTC)
            runner.rate(labelled(sentences[10_000:11_000]))
            model.forget_since(since, until)
            assert model.summary()["labels"] == 6
            runner.settle()
            learn = runner.rate(labelled(sentences[11_000:28_000]))
            rates.append(
                {"learn": learn, "predict": runner.rate(unlabelled(sentences[28_000:45_000]))}
            )
    return {
        "a forgotten flood": {
            f"{job}, share of the rate": rates[1][job] / rates[0][job] for job in rates[0]
        }
    }


PARTS = {each.__name__.replace("_", "-"): each for each in (housekeeping, huge_texts, flood)}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
