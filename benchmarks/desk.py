"""Tickets as a desk gets them: the public sets dressed in signatures, threads, forms and HTML."""

import random
import sys
from functools import partial
from statistics import fmean

from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from bayestream import encoders
from bayestream.model.settings import DEFAULT_ENCODER
from bayestream.sklearn import BayestreamClassifier
from benchmarks.accuracy import NOT_ENGLISH, RUNS, few_rows
from benchmarks.classifiers import svm
from benchmarks.harness import arguments, contender, medians, publish
from benchmarks.unseen_shapes import UNSEEN_SHAPES
from tests.support.data import SETS, rows, tagged_rows
from tests.support.dressing import DRESSES, dressed
from tests.support.shapes import SHAPES, shaped
from tests.support.streams import labelled, unlabelled

MANY_LABELS = ("banking77", "clinc150")
TAGGED = "nlupp-banking"
LANGUAGES = ("en", "de", "zh", "ar")
# Encoding sets the pace, so the large sets are sampled, and all rows get fewer dresses.
MOST_LEARNED, MOST_SCORED = 15_000, 2000
ON_ALL_ROWS = ("bare", "signed", "quoted", "HTML", "unlisted words")


def ours(**settings):
    def classify(train, texts):
        return BayestreamClassifier(**settings).fit(*zip(*train, strict=True)).predict(texts)

    return classify


CLASSIFIERS = {"semantic": ours(kind="semantic"), "boosted": ours(kind="boosted"), "SVM": svm}


def percent_right(classify, train, test):
    guesses = classify(random.Random(0).sample(train, len(train)), [text for text, _ in test])
    right = sum(guess == label for guess, (_, label) in zip(guesses, test, strict=True))
    return 100 * right / len(test)


def sample(name, part, most):
    found = rows(name, part)
    return found if len(found) <= most else random.Random(0).sample(found, most)


def by_dress(name, trains, dresses):
    """A row for each classifier. The threads quote training texts of any label."""
    others = [text for text, _ in rows(name, "train")]
    table = {}
    for dress in dresses:
        print(name, len(trains[0]), dress, file=sys.stderr)
        test = dressed(sample(name, "test", MOST_SCORED), dress, others, seed=RUNS)
        runs = [dressed(train, dress, others, seed) for seed, train in enumerate(trains)]
        for who, classify in CLASSIFIERS.items():
            accuracy = fmean(percent_right(classify, train, test) for train in runs)
            table.setdefault(f"{name}, {who}", {})[dress] = accuracy
    return table


def few(sets):
    table = {}
    for name in (name for name in sets if name != NOT_ENGLISH):
        table |= by_dress(name, [list(few_rows(name, 10, run)) for run in range(RUNS)], DRESSES)
    return table


def twenty(sets):
    trains = {name: list(few_rows(name, 20, 0)) for name in MANY_LABELS if name in sets}
    tables = (by_dress(name, [train], DRESSES) for name, train in trains.items())
    return {title: row for table in tables for title, row in table.items()}


def whole(sets):
    table = {}
    for name in sets:
        table |= by_dress(name, [sample(name, "train", MOST_LEARNED)], ON_ALL_ROWS)
    return table


def _fitted(kind, train):
    return BayestreamClassifier(kind).fit(*zip(*train, strict=True))


def _percent_right(model, test):
    return 100 * model.score(*zip(*test, strict=True))


def _micro_f1(model, test):
    texts, tags = zip(*test, strict=True)
    columns = MultiLabelBinarizer().fit([model.classes_, *tags])
    return 100 * f1_score(*map(columns.transform, (tags, model.predict(texts))), average="micro")


def _costs(kind, train, test, shapes, figure):
    bare = _fitted(kind, train)
    usual = figure(bare, test)
    asked, learned = {"bare": usual}, {"bare": usual}
    for name, shape in shapes.items():
        asked[name] = usual - figure(bare, shaped(test, shape, seed=1))
        learned[name] = usual - figure(_fitted(kind, shaped(train, shape)), test)
    return {"learned bare, asked in it": asked, "learned in it, asked bare": learned}


def costs(shapes, sets):
    """The bare figure, and the points that each shape takes from it."""
    trials = {
        name: (list(few_rows(name, 20, 0)), sample(name, "test", MOST_SCORED), _percent_right)
        for name in sets
        if name in MANY_LABELS
    }
    trials[TAGGED] = (tagged_rows(TAGGED, "train"), tagged_rows(TAGGED, "test"), _micro_f1)
    table = {}
    for name, (train, test, figure) in trials.items():
        for kind in ("semantic", "boosted"):
            print(name, kind, file=sys.stderr)
            for way, row in _costs(kind, train, test, shapes, figure).items():
                table[f"{name}, {kind}, {way}"] = row
    return table


def languages(sets):
    classifiers = {
        "semantic, multilingual": ours(kind="semantic", encoder="multilingual"),
        "semantic": CLASSIFIERS["semantic"],
        "boosted": CLASSIFIERS["boosted"],
    }
    train = rows("xsid", "train")
    return {
        who: {
            each: percent_right(classify, train, rows("xsid", f"test-{each}")) for each in LANGUAGES
        }
        for who, classify in classifiers.items()
    }


def _rates(name, tickets):
    train, unseen = tickets[::2], tickets[1::2]
    with contender(name, sorted({label for _, label in train})) as runner:
        return {"learn": runner.rate(labelled(train)), "predict": runner.rate(unlabelled(unseen))}


def speed(sets):
    sentences = rows("ford", "train")[:20_000]
    table = {}
    for dress in ("bare", "signed", "all three"):
        tickets = dressed(sentences, dress, [text for text, _ in sentences])
        names = ("boosted", "vowpal-wabbit")
        rounds = [{name: _rates(name, tickets) for name in names} for _ in range(RUNS)]
        table |= {f"{dress}, {name}": medians([each[name] for each in rounds]) for name in names}
    return table


PARTS = {
    "few": ("10 a label, accuracy %", few),
    "twenty": ("20 a label, accuracy %", twenty),
    "whole": ("all rows, accuracy %", whole),
    "shapes": ("20 a label, points lost", partial(costs, SHAPES)),
    "unseen": ("20 a label, points lost in unseen shapes", partial(costs, UNSEEN_SHAPES)),
    "languages": ("xsid, accuracy %", languages),
    "speed": ("messages a second", speed),
}


def main():
    options = arguments(__doc__, parts=list(PARTS), sets=list(SETS))
    encoders.load(DEFAULT_ENCODER).remembers = 10**6  # Each text is encoded once for all runs.
    for title, measure in map(PARTS.get, options.parts):
        publish({title: measure(options.sets)}, options.json)


if __name__ == "__main__":
    main()
