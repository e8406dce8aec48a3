"""Bursts and their undoing, corrections, target precision, and the audit's interval."""

import random
import statistics
import sys
from itertools import count

import numpy as np

from bayestream import open_model
from benchmarks.harness import arguments, publish
from tests.support.data import DATA, SETS, rows
from tests.support.desk import burst, figures, work_a_desk
from tests.support.servers import RedisServer


def _in_percent(shares):
    return {name: 100 * share for name, share in shares.items()}


def bursts(new_model, _):
    labels = sorted({label for _, label in rows("banking77", "train")})
    burst(clean := new_model(), labels, bad=False)
    table = {"no burst": figures(clean, "banking77")}
    for name, wrong in (("to one label", labels[:1]), ("to random labels", labels)):
        burst(model := new_model(), wrong)
        table[f"300 relabels {name}"] = figures(model, "banking77")
        model.undo(by="macro")
        table[f"the same, undone ({name})"] = figures(model, "banking77")
    return {name: _in_percent(row) for name, row in table.items()}


def false_alarms(new_model, _):
    table = {}
    for name in SETS:
        model, train = new_model(), rows(name, "train")
        shuffled, warnings = random.Random(0).sample(train, len(train)), set()
        for start in range(0, len(shuffled), 1000):
            model.learn_many(shuffled[start : start + 1000])
            warnings.update(model.status()["warnings"])
        table[name] = {"warnings": len(warnings)}
    return table


def corrections(new_model, _):
    """Each test text that the model gets wrong is corrected, and asked again."""
    table = {}
    for name in ("banking77", "sms", "trec"):
        (model := new_model()).seed(DATA / name / "train.csv")
        stuck = []
        for number, (text, label) in enumerate(rows(name, "test")[:1000]):
            if model.predict(text, id=number).label != label:
                model.label(number, label)
                stuck.append(model.predict(text).label == label)
        table[name] = {"corrected": len(stuck), "right the next time": sum(stuck)}
    return table


def precision(new_model, _):
    table = {}
    for name in ("banking77", "clinc150", "ford"):
        (model := new_model()).seed(DATA / name / "train.csv", target_precision=0.95)
        found, test = model.evaluate(DATA / name / "test.csv")["in_force"], rows(name, "test")
        answers = model.predict_many([text for text, _ in test], min_confidence=0)
        marks = [
            (a.confidence or 0, a.label == row[1]) for a, row in zip(answers, test, strict=True)
        ]
        right = np.cumsum([is_right for _, is_right in sorted(marks, key=lambda mark: -mark[0])])
        best = np.flatnonzero(right >= 0.95 * np.arange(1, len(right) + 1)).max() + 1
        shares = {key: found[key] for key in ("precision", "answered")}
        shares["answered by the best fixed threshold"] = best / len(test)
        table[name] = {"threshold": found["threshold"], **_in_percent(shares)}
    return table


def audit(new_model, desks):
    table = {}
    for desk, lazy in (("labels every item", False), ("confirms only audit items", True)):
        runs = []
        for seed in range(desks):
            truth = work_a_desk(model := new_model(), "banking77", seed, lazy=lazy)
            quality = model.status()["quality"]
            low, high = quality["estimate"]["interval"]
            runs.append(
                {
                    "true accuracy": truth,
                    "of all recent labels": quality["recent_accuracy"],
                    "by the audit": quality["estimate"]["accuracy"],
                    "interval's width": high - low,
                    "runs covered": low <= truth <= high,
                }
            )
            model.drop()
        table[desk] = _in_percent({k: statistics.fmean(run[k] for run in runs) for k in runs[0]})
    return table


PARTS = {
    each.__name__.replace("_", "-"): each
    for each in (bursts, false_alarms, corrections, precision, audit)
}


def main():
    options, tables, numbers = arguments(__doc__, parts=list(PARTS), desks=40), {}, count()
    for part in options.parts:
        print(part, file=sys.stderr)
        with RedisServer() as server:
            url = server.url
            tables[part] = PARTS[part](
                lambda url=url: open_model(f"m{next(numbers)}", url=url), options.desks
            )
    publish(tables, options.json)


if __name__ == "__main__":
    main()
