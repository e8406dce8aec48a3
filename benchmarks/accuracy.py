"""The product, through Redis, beside its peers on the eight data sets and on real tickets."""

import csv
import random
import statistics
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager

from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from bayestream import encoders, open_model
from bayestream.model.settings import DEFAULT_ENCODER
from benchmarks import real_tickets
from benchmarks.classifiers import CLASSIFIERS
from benchmarks.harness import arguments, publish
from tests.support.data import DATA, ROOT, SETS, rows
from tests.support.servers import RedisServer, eventually
from tests.support.streams import WorkerProcess, is_drained, key, labelled, xadd

KINDS = ("semantic", "boosted", "classic")
FEW, RUNS = (3, 10), 3
NOT_ENGLISH = "waimai"  # It is left out of the figures for few examples.
PLOT = ROOT / "docs" / "images" / "learning-curve.png"


class Product:
    def __init__(self, server):
        self.server = server

    @contextmanager
    def _new(self, **settings):
        self.server.client.flushall()
        with open_model("default", url=self.server.url) as model:
            model.create(**settings)
            yield model

    def seeded(self, name, kind, file=None):
        with self._new(kind=kind) as model:
            model.seed(file or DATA / name / "train.csv")
            report = model.evaluate(DATA / name / "test.csv")
            return report | ({"auroc": _out_of_scope_auroc(model)} if name == "clinc150" else {})

    def seeded_with(self, name, kind, train):
        with tempfile.NamedTemporaryFile("w", suffix=".csv", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *train])
            file.flush()
            with self._new(kind=kind) as model:
                model.seed(file.name)
                return model.evaluate(DATA / name / "test.csv")

    def from_names(self, name):
        labels = sorted({label for _, label in rows(name, "train")})
        with self._new(kind="semantic", labels=labels) as model:
            return model.evaluate(DATA / name / "test.csv")

    def streamed(self, name, stream):
        """Through two workers that are both running when the messages arrive."""
        client, url = self.server.client, self.server.url
        with self._new() as model:
            with WorkerProcess(url) as one, WorkerProcess(url) as two:
                eventually(lambda: client.hlen(key("workers")) == 2, 60)
                xadd(client, labelled(stream))
                eventually(lambda: is_drained(client, key("in")), 600)
                for worker in (one, two):
                    worker.terminate()
                    assert worker.wait() == 0
            return model.evaluate(DATA / name / "test.csv")


def _out_of_scope_auroc(model):
    inside = [text for text, _ in rows("clinc150", "test")]
    outside = (DATA / "clinc150" / "out-of-scope.txt").read_text("utf-8").splitlines()
    confidences = [each.confidence or 0 for each in model.predict_many(inside + outside)]
    return roc_auc_score([1] * len(inside) + [0] * len(outside), confidences)


def percent(report):
    return 100 * report["accuracy"]


def mean(found):
    return {column: statistics.fmean(row[column] for row in found) for column in found[0]}


def _of_each(reports, figure):
    return {kind: report[figure] for kind, report in reports.items()}


def _accuracies(name, reports, train):
    accuracy, test = {kind: percent(report) for kind, report in reports.items()}, rows(name, "test")
    shuffled = random.Random(0).sample(train, len(train))
    for peer, classify in CLASSIFIERS.items():
        guesses = classify(shuffled, [text for text, _ in test])
        right = sum(guess == label for guess, (_, label) in zip(guesses, test, strict=True))
        accuracy[peer] = 100 * right / len(test)
    return accuracy


def few_rows(name, size, run):
    """The first `size` rows of each label, or the second, or the third."""
    seen = Counter()
    for row in rows(name, "train"):
        if seen[row[1]] // size == run:
            yield row
        seen[row[1]] += 1


def with_few_rows(product, name, size):
    accuracies, errors = [], []
    for run in range(RUNS):
        train = list(few_rows(name, size, run))
        reports = {kind: product.seeded_with(name, kind, train) for kind in KINDS}
        accuracies.append(_accuracies(name, reports, train))
        errors.append(_of_each(reports, "calibration_error"))
    return {
        f"{size} a label, accuracy %": mean(accuracies),
        f"{size} a label, calibration error": mean(errors),
    }


def with_all_rows(product, name):
    train = rows(name, "train")
    reports = {kind: product.seeded(name, kind) for kind in KINDS}
    by_label = product.streamed(name, sorted(train, key=lambda row: row[1]))
    found = {
        "all rows, accuracy %": _accuracies(name, reports, train),
        "all rows, calibration error": _of_each(reports, "calibration_error"),
        "all rows, log loss": _of_each(reports, "log_loss"),
        "boosted, by order": {
            "seeded %": percent(reports["boosted"]),
            "two workers %": percent(product.streamed(name, train)),
            "sorted by label %": percent(by_label),
            "sorted, calibration error": by_label["calibration_error"],
        },
    }
    if name == "clinc150":
        found["in or out of scope, AUROC"] = _of_each(reports, "auroc")
    if name == "banking77":
        raw = product.seeded(name, "boosted", DATA / "raw" / "banking77-train.csv")
        found["seeded from the sorted file, accuracy %"] = {"boosted": percent(raw)}
    if name in ("banking77", "clinc150"):  # The others' labels are hardly descriptions.
        named = product.from_names(name)
        found["semantic, from the labels' names alone"] = {
            "accuracy %": percent(named),
            "calibration error": named["calibration_error"],
        }
    return found


def draw_learning_curve(tables):
    sizes = [*(f"{size} a label" for size in FEW), "all rows"]
    english = [name for name in SETS if name != NOT_ENGLISH]
    points = [mean([tables[f"{size}, accuracy %"][name] for name in english]) for size in sizes]
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in (name for name in points[0] if name != "scikit-learn NB"):
        style = {"linewidth": 2.5} if name in KINDS else {"linewidth": 1, "linestyle": "--"}
        axes.plot(sizes, [point[name] for point in points], marker="o", label=name, **style)
    axes.set(title="Mean of seven English sets", xlabel="examples learned", ylabel="accuracy, %")
    axes.grid(alpha=0.3)
    axes.legend()
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=100)


def main():
    options = arguments(__doc__, sets=[*SETS, *real_tickets.TABLES])
    encoders.load(DEFAULT_ENCODER).remembers = 10**6  # Each text is encoded once for all runs.
    tables = {}
    with RedisServer() as server:
        product = Product(server)
        for name in (name for name in options.sets if name in SETS):
            print(name, file=sys.stderr)
            found = with_all_rows(product, name)
            for size in FEW * (name != NOT_ENGLISH):
                found |= with_few_rows(product, name, size)
            for title, row in found.items():
                tables.setdefault(title, {})[name] = row
    for table in tables.values():
        if len(table) > 2:
            table["mean"] = mean(list(table.values()))
    for name, (title, measure) in real_tickets.TABLES.items():
        if name in options.sets:
            tables[title] = measure()
    publish(tables, options.json, digits=4)
    if set(options.sets) >= set(SETS):
        draw_learning_curve(tables)


if __name__ == "__main__":
    main()
