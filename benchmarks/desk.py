"""Tickets as a desk gets them: the public sets dressed in signatures, threads and HTML."""

import random
import sys

from bayestream import encoders
from bayestream.model.settings import DEFAULT_ENCODER
from bayestream.sklearn import BayestreamClassifier
from benchmarks.accuracy import NOT_ENGLISH, RUNS, few_rows, mean
from benchmarks.classifiers import svm
from benchmarks.harness import arguments, contender, medians, publish
from tests.support.data import SETS, rows
from tests.support.dressing import DRESSES, dressed
from tests.support.streams import labelled, unlabelled

LANGUAGES = ("en", "de", "zh", "ar")


def ours(**settings):
    def classify(train, texts):
        return BayestreamClassifier(**settings).fit(*zip(*train, strict=True)).predict(texts)

    return classify


CLASSIFIERS = {"semantic": ours(kind="semantic"), "boosted": ours(kind="boosted"), "SVM": svm}


def percent_right(classify, train, test):
    guesses = classify(random.Random(0).sample(train, len(train)), [text for text, _ in test])
    right = sum(guess == label for guess, (_, label) in zip(guesses, test, strict=True))
    return 100 * right / len(test)


def by_dress(name, trains, options):
    """A row for each classifier. The threads quote training texts of any label."""
    others = [text for text, _ in rows(name, "train")]
    table = {}
    for dress in options.dresses:
        print(name, len(trains[0]), dress, file=sys.stderr)
        test = dressed(rows(name, "test"), dress, others, seed=RUNS)
        runs = [dressed(train, dress, others, seed) for seed, train in enumerate(trains)]
        found = [
            {who: percent_right(CLASSIFIERS[who], train, test) for who in options.only}
            for train in runs
        ]
        for who, accuracy in mean(found).items():
            table.setdefault(f"{name}, {who}", {})[dress] = accuracy
    return table


def few(options):
    return {
        row: found
        for name in options.sets
        if name != NOT_ENGLISH
        for row, found in by_dress(
            name, [list(few_rows(name, 10, run)) for run in range(RUNS)], options
        ).items()
    }


def whole(options):
    tables = [by_dress(name, [rows(name, "train")], options) for name in options.sets]
    return {row: found for table in tables for row, found in table.items()}


def languages(options):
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


def speed(options):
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
    "whole": ("all rows, accuracy %", whole),
    "languages": ("xsid, accuracy %", languages),
    "speed": ("messages a second", speed),
}


def main():
    options = arguments(
        __doc__, parts=list(PARTS), sets=list(SETS), dresses=list(DRESSES), only=list(CLASSIFIERS)
    )
    encoders.load(DEFAULT_ENCODER).remembers = 10**6  # Each text is encoded once for all runs.
    for title, measure in map(PARTS.get, options.parts):
        publish({title: measure(options)}, options.json)


if __name__ == "__main__":
    main()
