"""What review, topics and suspects are worth to a person, played with the data sets' own labels."""

import random
import statistics
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import product
from multiprocessing import get_context

import numpy as np

from bayestream import open_model
from bayestream.arrays import softmax
from bayestream.model.settings import Settings
from bayestream.operations.trials import folds_of, scored, trained
from bayestream.text.documents import Document, Labelled
from benchmarks.harness import arguments, publish
from tests.support import labelling as person
from tests.support.data import ROOT, SETS, rows
from tests.support.servers import RedisServer
from tests.support.streams import WorkerProcess

ENGLISH = [name for name in SETS if name != "waimai"]
KINDS = ("boosted", "semantic")
ORDERS = {
    "review": person.by_review,
    "random": person.at_random,
    "least confidence": person.by_least_confidence,
}
MARKS, REPORTED = (30, 77, 154, 231, 385, 539, 770), (30, 231, 770)
PLOT = ROOT / "docs" / "images" / "labelling.png"


@contextmanager
def new_model(kind):
    with RedisServer() as server, open_model(url=server.url) as model:
        model.create(kind=kind)
        yield model


def _means(runs):
    return {name: statistics.fmean(run[name] for run in runs) for name in runs[0]}


def _on_two_cores(job, cases, seeds):
    """Each case's runs, one for each seed."""
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        started = {case: [pool.submit(job, *case, seed) for seed in range(seeds)] for case in cases}
        return {case: [each.result() for each in runs] for case, runs in started.items()}


def _curves(kind, name, seed):
    """Accuracy by order and labels given, and what `status` said under review."""
    table, test, found = person.drawn(name, seed, 5000), rows(name, "test"), {}
    test = random.Random(0).sample(test, min(len(test), 4500))
    for order, choose in ORDERS.items():
        with new_model(kind) as model:
            person.start_backlog(model, waiting := dict(table))
            for mark in MARKS:
                person.label_until(model, waiting, choose, mark)
                answered, right = person.outcome(model, test)
                found[order, mark] = 100 * right
                if order == "review" and mark in REPORTED[1:]:
                    status = model.status()
                    estimate, truth = status["quality"]["estimate"], right / answered
                    low, high = estimate["interval"]
                    found["true accuracy", mark] = 100 * truth
                    found["estimate", mark] = 100 * estimate["accuracy"]
                    found["interval's width", mark] = 100 * (high - low)
                    found["covers the truth", mark] = 100 * (low <= truth <= high)
                    found["answers changed", mark] = 100 * status["labelling"]["changed"]
    return found


def _plot(means, kinds):
    from matplotlib.figure import Figure

    figure = Figure((9, 3.1 * len(kinds)), layout="constrained")
    panels = figure.subplots(len(kinds), 3, sharex=True, squeeze=False)
    for (row, kind), (column, name) in product(
        enumerate(kinds), enumerate(("banking77", "clinc150", "mean"))
    ):
        axes = panels[row, column]
        for order, style in zip(ORDERS, ("-", "--", ":"), strict=True):
            axes.plot(MARKS, [means[kind, name][order, mark] for mark in MARKS], style, label=order)
        axes.set_title(f"{kind}, {'mean of the sets' if name == 'mean' else name}", fontsize=10)
        axes.grid(alpha=0.3)
        panels[row, 0].set_ylabel("accuracy, %")
        panels[-1, column].set_xlabel("labels given")
    panels[0, 0].legend(frameon=False)
    figure.savefig(PLOT, dpi=100)


def review(options):
    runs = _on_two_cores(_curves, list(product(options.kinds, options.sets)), options.seeds)
    means, tables = {case: _means(each) for case, each in runs.items()}, defaultdict(dict)
    for kind in options.kinds:
        means[kind, "mean"] = _means([means[kind, name] for name in options.sets])
        for name in (*options.sets, "mean"):
            columns = product(REPORTED, ORDERS)
            tables[kind][name] = {
                f"{n}: {order}": means[kind, name][order, n] for n, order in columns
            }
        for (what, mark), value in means[kind, "mean"].items():
            if what not in ORDERS:
                tables["status under review"].setdefault(f"{kind}, {mark} labels", {})[what] = value
    if options.sets == ENGLISH and options.kinds == list(KINDS):
        _plot(means, options.kinds)
    return tables


def _by_cleanlab(kind, noisy, count):
    """Its best ids by each of its rankings, from the probabilities that `suspects` has."""
    from cleanlab.rank import get_label_quality_scores

    examples = [Labelled(Document(text), label) for text, label in noisy.values()]
    columns = {name: n for n, name in enumerate(sorted({each.label for each in examples}))}
    probabilities = np.zeros((len(examples), len(columns)))
    for others, places in folds_of(examples):
        judge, remaining = trained(Settings(kind=kind), others), iter(places)
        for some, (scorer,) in scored(judge, [examples[place] for place in places]):
            cells = np.ix_([next(remaining) for _ in some], [columns[n] for n in scorer.names])
            probabilities[cells] = softmax(scorer.scores().log).T
    given, ids = np.array([columns[each.label] for each in examples]), np.array(list(noisy))
    for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
        scores = get_label_quality_scores(given, probabilities, method=method)
        yield set(ids[scores.argsort(kind="stable")[:count]].tolist())


def _suspects(kind, name, seed):
    table, test = person.drawn(name, seed), rows(name, "test")
    noisy, wrong = person.flipped(table, 0.1, seed)
    with new_model(kind) as model:
        model.configure(target_precision=0.95)
        person.seed_rows(model, noisy)
        before, found = person.outcome(model, test)[0], model.suspects(len(wrong))
        caught = [each for each in found if each["id"] in wrong]
        for each in found:
            model.label(each["id"], table[each["id"]][1], by="ann", version=each["version"])
        answered, right = person.outcome(model, test)
    by_cleanlab = [len(ids & wrong) / len(wrong) for ids in _by_cleanlab(kind, noisy, len(wrong))]
    shares = {
        "truly flipped": len(caught) / len(wrong),
        "cleanlab, by default": by_cleanlab[0],
        "cleanlab, at best": max(by_cleanlab),
        "suggestion right": statistics.fmean(e["suggested"] == table[e["id"]][1] for e in caught),
        "called probably wrong": found.probably_wrong / found.judged,
        "answered before": before,
        "answered after": answered,
        "of those, right": right / (answered or 1),
    }
    return {column: 100 * share for column, share in shares.items()}


def suspects(options):
    names = [name for name in ("banking77", "clinc150", "sms", "trec") if name in options.sets]
    runs = _on_two_cores(_suspects, list(product(options.kinds, names)), options.seeds)
    return {"suspects": {", ".join(case): _means(each) for case, each in runs.items()}}


def _topics(kind, name, seed):
    found = {}
    if name in ("banking77", "clinc150"):
        with new_model(kind) as model:
            held, truth = person.meet_traffic(model, name, seed, 3)
            found["led, of 3"] = len(held & person.leading_labels(model.topics(), truth))
            found["warned"] = bool(model.status()["new_topics"])
    found["false alarms"] = 0
    for examples in (400, 4000):
        with new_model(kind) as model:
            person.meet_traffic(model, name, seed, 0, examples)
            found["false alarms"] += bool(model.status()["new_topics"])
    return found


def topics(options):
    runs = _on_two_cores(_topics, list(product(options.kinds, options.sets)), 2 * options.seeds)
    table = {}
    for case, each in runs.items():
        table[", ".join(case)] = row = {"draws": len(each)}
        if led := [run["led, of 3"] for run in each if "led, of 3" in run]:
            row |= {"fewest led, of 3": min(led), "mean led": statistics.fmean(led)}
            row["draws warned of"] = sum(run["warned"] for run in each)
        row["false alarms"] = sum(run["false alarms"] for run in each)
    return {"topics": table}


def _seconds(job, *given, **options):
    started = time.perf_counter()
    job(*given, **options)
    return time.perf_counter() - started


@contextmanager
def _slowest_label(url):
    """Meanwhile a worker learns a label and answers, again and again. Gives the seconds of each."""
    seconds, stop = [], threading.Event()

    def ask(model):
        model.send("my card has not come", label="card_arrival", id="probe")
        model.ask("where is my card", timeout=120)

    with WorkerProcess(url), open_model(url=url) as model:
        ask(model)

        def keep_asking():
            while not stop.wait(0.1):
                seconds.append(_seconds(ask, model))

        (thread := threading.Thread(target=keep_asking)).start()
        yield seconds
        stop.set()
        thread.join()


def _costs(kind, size):
    """Past banking77's own size, its texts come again with a word of another text added."""
    train, chance = rows("banking77", "train"), random.Random(0)
    words = [word for text, _ in train for word in text.split()]
    table = {
        f"m{n}": (text + f" {chance.choice(words)} {n}" * (n >= len(train)), label)
        for n, (text, label) in zip(range(size), train * (size // len(train) + 1), strict=False)
    }
    with RedisServer() as server, open_model(url=server.url) as model:
        found = {"seed a backlog": _seconds(person.start_backlog, model, table, kind=kind)}
        person.label_until(model, waiting := dict(table), person.by_review, 700)
        sittings = [
            _seconds(person.label_until, model, waiting, person.by_review, examples)
            for examples in range(720, 1020, person.SITTING)
        ]
        found["review"], found["slowest review"] = statistics.median(sittings), max(sittings)
        found["topics"], found["status"] = _seconds(model.topics), _seconds(model.status)
        with _slowest_label(server.url) as seconds:
            model.review(), model.topics(), model.status(), model.suspects()
        found["a worker's slowest answer"] = max(seconds)
        model.drop()
        if kind == "semantic":  # Or it would remember these texts, as a new process does not.
            table = {key: (f"{text}.", label) for key, (text, label) in table.items()}
        found["seed"] = _seconds(person.seed_rows, model, table, kind=kind)
        found["suspects"] = _seconds(model.suspects)
        found["suspects, in seedings"] = found["suspects"] / found["seed"]
    print(kind, size, found, file=sys.stderr)
    return found


def costs(options):
    cases = product((10_000, 100_000), options.kinds)
    return {"seconds": {f"{kind}, {size:,}": _costs(kind, size) for size, kind in cases}}


PARTS = {each.__name__: each for each in (review, suspects, topics, costs)}


def main():
    options = arguments(__doc__, parts=list(PARTS), kinds=list(KINDS), sets=ENGLISH, seeds=3)
    for part in options.parts:
        print(part, file=sys.stderr)
        publish(PARTS[part](options), options.json)


if __name__ == "__main__":
    main()
