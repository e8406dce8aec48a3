"""The product, through Redis, beside its peers on the eight data sets."""

import random
import statistics
import subprocess
import sys

import orjson
from sklearn.metrics import roc_auc_score

from bayestream import open_model
from benchmarks.classifiers import CLASSIFIERS
from benchmarks.harness import arguments, publish
from tests.support.data import DATA, SETS, rows
from tests.support.servers import RedisServer, eventually
from tests.support.streams import (
    COMMAND,
    WorkerProcess,
    clean_environment,
    is_drained,
    key,
    labelled,
    xadd,
)


class Product:
    def __init__(self, server):
        self.server = server

    def _run(self, *arguments):
        command = [*COMMAND, *map(str, arguments), "--json", "--url", self.server.url]
        done = subprocess.run(command, check=True, capture_output=True, env=clean_environment())
        return orjson.loads(done.stdout)

    def _evaluate(self, name):
        return self._run("evaluate", DATA / name / "test.csv")

    def seeded(self, name, kind="boosted", file=None):
        self.server.client.flushall()
        self._run("create", "--kind", kind)
        self._run("seed", file or DATA / name / "train.csv")
        return self._evaluate(name)

    def streamed(self, name, stream):
        """Through two workers that are both running when the messages arrive."""
        client, url = self.server.client, self.server.url
        client.flushall()
        with WorkerProcess(url) as one, WorkerProcess(url) as two:
            eventually(lambda: client.hlen(key("workers")) == 2)
            xadd(client, labelled(stream))
            eventually(lambda: is_drained(client, key("in")), 600)
            for worker in (one, two):
                worker.terminate()
                assert worker.wait() == 0
        return self._evaluate(name)

    def out_of_scope_auroc(self):
        self.seeded("clinc150")
        inside = [text for text, _ in rows("clinc150", "test")]
        outside = (DATA / "clinc150" / "out-of-scope.txt").read_text("utf-8").splitlines()
        with open_model("default", url=self.server.url) as model:
            confidences = [each.confidence or 0 for each in model.predict_many(inside + outside)]
        return roc_auc_score([1] * len(inside) + [0] * len(outside), confidences)


def percent(report):
    return 100 * report["accuracy"]


def measure(product, name):
    train, test = rows(name, "train"), rows(name, "test")
    boosted, classic = product.seeded(name), product.seeded(name, "classic")
    in_order = product.streamed(name, train)
    by_label = product.streamed(name, sorted(train, key=lambda row: row[1]))
    accuracy = {"boosted": percent(boosted), "classic": percent(classic)}
    shuffled = random.Random(0).sample(train, len(train))
    for peer, classify in CLASSIFIERS.items():
        guesses = classify(shuffled, [text for text, _ in test])
        right = sum(guess == label for guess, (_, label) in zip(guesses, test, strict=True))
        accuracy[peer] = 100 * right / len(test)
    return {
        "accuracy %": accuracy,
        "boosted, accuracy %": {
            "seeded": percent(boosted),
            "two workers": percent(in_order),
            "sorted by label": percent(by_label),
        },
        "calibration error": {
            "boosted": boosted["calibration_error"],
            "boosted, sorted by label": by_label["calibration_error"],
            "classic": classic["calibration_error"],
        },
        "log loss": {"boosted": boosted["log_loss"], "classic": classic["log_loss"]},
    }


def main():
    options = arguments(__doc__, sets=list(SETS))
    tables = {}
    with RedisServer() as server:
        product = Product(server)
        for name in options.sets:
            print(name, file=sys.stderr)
            for title, row in measure(product, name).items():
                tables.setdefault(title, {})[name] = row
        for table in tables.values():
            found = list(table.values())
            table["mean"] = {k: statistics.fmean(row[k] for row in found) for k in found[0]}
        raw = product.seeded("banking77", file=DATA / "raw" / "banking77-train.csv")
        tables["other"] = {
            "banking77 seeded from the sorted file, accuracy %": {"boosted": percent(raw)},
            "clinc150 in or out of scope, AUROC": {"boosted": product.out_of_scope_auroc()},
        }
    publish(tables, options.json, digits=4)


if __name__ == "__main__":
    main()
