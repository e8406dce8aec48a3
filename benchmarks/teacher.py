"""The model and a teacher as a pair. Every teacher here is simulated, from the data's labels."""

import logging
import random
import sys
from collections import Counter
from contextlib import contextmanager
from statistics import fmean

from bayestream import encoders, open_model
from bayestream.model.settings import DEFAULT_ENCODER
from benchmarks.classifiers import svm
from benchmarks.harness import arguments, publish
from tests.support.data import rows, tagged_rows
from tests.support.servers import RedisServer
from tests.support.teaching import from_a_backlog, pair_figures, serve, wrong_at_random

MESSAGES, LAST, FOLDS = 10_000, 2000, 10
TARGET, AUDITED_TARGET, AUDITED = 0.83, 0.95, 200


@contextmanager
def fresh_model():
    with RedisServer() as server, open_model("default", url=server.url) as model:
        yield model, server.url


def traffic(seed):
    return random.Random(seed).sample(rows("banking77", "train"), MESSAGES)


def wrong_where_hard(table, seed):
    """An SVM that has not seen the row. Its mistakes are on hard texts, and are like each other."""
    answers = {}
    for fold in range(FOLDS):
        texts = [text for text, _ in table[fold::FOLDS]]
        others = [row for number, row in enumerate(table) if number % FOLDS != fold]
        answers |= dict(zip(texts, map(str, svm(others, texts)), strict=True))
    return answers


def label_the_audit(model, table):
    """As people would, over several sittings. They skip the other items."""
    done = 0
    while done < AUDITED:
        for item in (each for each in model.review(100) if each["audit"]):
            model.label(item["id"], table[int(item["id"])][1], by="desk", version=item["version"])
            done += 1
    model.configure(target_precision=AUDITED_TARGET)


def pair(seed, kind, teacher=wrong_at_random, target=TARGET, is_audited=False):
    table = traffic(seed)
    answers = teacher(table, seed)
    with fresh_model() as (model, url):

        def after_round(done):
            if is_audited and done == MESSAGES // 2:
                label_the_audit(model, table)

        model.create(kind=kind, labels=sorted(set(answers.values())), target_precision=target)
        results = serve(model, url, table, answers, after_round)
        status = model.status()
    right = sum(answers[text] == label for text, label in table[-LAST:])
    return {
        "teacher right": 100 * right / LAST,
        **pair_figures(table[-LAST:], results[-LAST:]),
        "calls in all": status["teacher"]["calls"],
    }


PAIRS = {
    "semantic": {"kind": "semantic"},
    "boosted": {"kind": "boosted"},
    "semantic, target 0.85": {"kind": "semantic", "target": 0.85},
    "semantic, target 0.95": {"kind": "semantic", "target": 0.95},
    "semantic, audit, then 0.95": {"kind": "semantic", "is_audited": True},
    "semantic, wrong where hard": {"kind": "semantic", "teacher": wrong_where_hard},
    "semantic, wrong where hard, target 0.95": {
        "kind": "semantic",
        "teacher": wrong_where_hard,
        "target": 0.95,
    },
}


def backlog(seed, kind):
    table = traffic(seed)
    with fresh_model() as (model, _):
        test, answers = rows("banking77", "test"), wrong_at_random(table, seed)
        return from_a_backlog(model, table, test, answers, 300, kind=kind)


def micro_f1(sets, truths):
    counts = Counter()
    for given, truth in zip(sets, truths, strict=True):
        counts.update(both=len({*given} & {*truth}), all=len(given) + len(truth))
    return 200 * counts["both"] / counts["all"]


def tags(seed, kind):
    """The teacher leaves one tag out of a tenth of its sets. The last quarter is scored."""
    chance, train = random.Random(seed), tagged_rows("nlupp-banking", "train")
    table = chance.sample(train, len(train))
    answers = {
        text: chance.sample(own, max(len(own) - (chance.random() < 0.1), 0)) for text, own in table
    }
    with fresh_model() as (model, url):
        model.create(kind=kind, multi_label=True, labels=sorted({n for _, s in table for n in s}))
        results = serve(model, url, table, answers)[-len(table) // 4 :]
    last = table[-len(results) :]
    truths = [own for _, own in last]
    final = [taught["labels"] if taught else answer.labels for answer, taught in results]
    return {
        "teacher F1": micro_f1([answers[text] for text, _ in last], truths),
        "sent": 100 * sum(bool(taught) for _, taught in results) / len(results),
        "pair F1": micro_f1(final, truths),
        "model alone F1": micro_f1([answer.labels for answer, _ in results], truths),
    }


KINDS = {kind: {"kind": kind} for kind in ("semantic", "boosted")}
PARTS = {"pair": (pair, PAIRS), "backlog": (backlog, KINDS), "tags": (tags, KINDS)}


def main():
    options = arguments(__doc__, parts=list(PARTS), runs=5)
    logging.disable(logging.WARNING)
    encoders.load(DEFAULT_ENCODER).remembers = 10**6  # Each text is encoded once for all runs.
    for part in options.parts:
        measure, cases = PARTS[part]
        table = {}
        for name, case in cases.items():
            runs = [measure(seed, **case) for seed in range(options.runs)]
            print(name, runs, file=sys.stderr)
            for title, summary in (("mean", fmean), ("least", min), ("most", max)):
                table[f"{name} ({title})"] = {
                    column: summary([run[column] for run in runs]) for column in runs[0]
                }
        publish({part: table}, options.json)


if __name__ == "__main__":
    main()
