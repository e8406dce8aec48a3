"""Multi-label models beside their peers, and beside a one-label model with as many labels."""

import random
import sys
import tempfile
from collections import Counter

import fasttext
import numpy as np
import orjson
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from bayestream import open_model
from benchmarks.classifiers import as_line, tf_idf
from benchmarks.harness import KINDS, arguments, contender, medians, publish
from tests.support.data import DATA, rows, tagged_rows
from tests.support.servers import RedisServer
from tests.support.streams import labelled, unlabelled

SETS = ("nlupp-banking", "goemotions")
HELD_OUT = 5  # One training row in so many chooses a peer's threshold.
LABELS, JOINED = 48, 20_000


def svm(texts, matrix, asked):
    vectoriser = tf_idf()
    model = OneVsRestClassifier(LinearSVC(random_state=0))
    model.fit(vectoriser.fit_transform(texts), matrix)
    return model.decision_function(vectoriser.transform(asked))


def fast_text(texts, matrix, asked):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for text, row in zip(texts, matrix, strict=True):
            print(*(f"__label__{n}" for n in np.flatnonzero(row)), as_line(text), file=file)
        file.flush()
        epochs = 100 if len(texts) < 10_000 else 10
        model = fasttext.train_supervised(
            file.name, loss="ova", epoch=epochs, lr=0.5, dim=50, wordNgrams=2, thread=1, verbose=0
        )
    scores = np.zeros((len(asked), matrix.shape[1]))
    for row, names, shares in zip(
        scores, *model.predict(list(map(as_line, asked)), -1), strict=True
    ):
        row[[int(name.removeprefix("__label__")) for name in names]] = shares
    return scores


PEERS = {
    "SVM": (svm, 0, np.arange(-1, 0.5, 0.05)),
    "fastText": (fast_text, 0.5, np.geomspace(0.001, 0.9, 30)),
}


def figures(truth, given):
    return {
        "micro F1": 100 * f1_score(truth, given, average="micro"),
        "macro F1": 100 * f1_score(truth, given, average="macro", zero_division=0),
        "exact": 100 * (truth == given).all(axis=1).mean(),
    }


def accuracy(name):
    train, test = list(tagged_rows(name, "train")), tagged_rows(name, "test")
    random.Random(0).shuffle(train)
    (texts, sets), (asked, true_sets) = zip(*train, strict=True), zip(*test, strict=True)
    as_matrix = MultiLabelBinarizer().fit(sets + true_sets).transform
    matrix, truth, found = as_matrix(sets), as_matrix(true_sets), {}
    for kind in ("semantic", "boosted", "classic"):
        with RedisServer() as server, open_model("default", url=server.url) as model:
            model.seed(DATA / "tags" / name / "train.jsonl", kind=kind, multi_label=True)
            report = model.evaluate(DATA / "tags" / name / "test.jsonl")
            found[kind] = figures(truth, as_matrix([a.labels for a in model.predict_many(asked)]))
            found[kind] |= {key: report[key] for key in ("threshold", "calibration_error")}
    for peer, (scores_of, usual, thresholds) in PEERS.items():
        cut, scores = len(texts) // HELD_OUT, scores_of(texts, matrix, asked)
        held = scores_of(texts[cut:], matrix[cut:], texts[:cut])
        best = max(thresholds, key=lambda at: f1_score(matrix[:cut], held > at, average="micro"))
        found[peer] = figures(truth, scores > usual) | {"threshold": usual}
        found[f"{peer}, threshold chosen"] = figures(truth, scores > best) | {"threshold": best}
    return found


def like_nlupp():
    """Its own rows are few to time, so these are of banking77, with as many tags each."""
    everything, chance = rows("banking77", "train") + rows("banking77", "test"), random.Random(0)
    names = {name for name, _ in Counter(label for _, label in everything).most_common(LABELS)}
    pool = [row for row in everything if row[1] in names]
    sizes = [len(tags) for _, tags in tagged_rows("nlupp-banking", "train")]
    for size in chance.choices(sizes, k=JOINED):
        parts = chance.sample(pool, max(size, 1))
        yield " ".join(text for text, _ in parts), list(dict.fromkeys(n for _, n in parts[:size]))


def cost_of(kind, sample, has_sets):
    train, questions = sample[::2], unlabelled(sample[1::2])
    lessons = labelled((t, orjson.dumps(s) if has_sets else [*s, "none"][0]) for t, s in train)
    with contender(kind, multi_label=has_sets) as runner:
        empty = runner.redis_megabytes()
        found = {"learn": runner.rate(lessons), "predict": runner.rate(questions)}
        return found | {"Redis MB": runner.redis_megabytes() - empty}


def cost(rounds):
    """The one-label model learns the same texts, each with its first label."""
    samples = {
        "nlupp-banking": [row for row in tagged_rows("nlupp-banking", "train") for _ in range(2)],
        "joined": list(like_nlupp()),
        "goemotions": tagged_rows("goemotions", "train"),
    }
    table = {}
    for name, sample in samples.items():
        for kind in KINDS:
            runs = []
            for _ in range(rounds):
                one, several = (cost_of(kind, sample, has_sets) for has_sets in (False, True))
                runs.append(several | {f"{k} / one label": several[k] / one[k] for k in one})
            table[f"{name}, {kind}"] = medians(runs)
    return table


def main():
    options = arguments(__doc__, rounds=5, parts=[*SETS, "cost"])
    tables = {}
    for part in options.parts:
        print(part, file=sys.stderr)
        tables[part] = cost(options.rounds) if part == "cost" else accuracy(part)
    publish(tables, options.json)


if __name__ == "__main__":
    main()
