"""What goes wrong at a support desk, on real data. Tests and `make trust` share these."""

import random

from tests.support.data import rows
from tests.support.labelling import outcome

SEEDED = 3000


def figures(model, name):
    """Accuracy, and the share and the precision of the answers at 0.95."""
    test = rows(name, "test")
    answers = model.predict_many([text for text, _ in test], min_confidence=0)
    marks = [
        (a.label == label, a.confidence or 0) for a, (_, label) in zip(answers, test, strict=True)
    ]
    sure = [is_right for is_right, confidence in marks if confidence >= 0.95]
    return {
        "accuracy": sum(is_right for is_right, _ in marks) / len(marks),
        "answered at 0.95": len(sure) / len(marks),
        "right at 0.95": sum(sure) / max(len(sure), 1),
    }


def burst(model, labels, bad=True):
    """Seed banking77, then relabel 300 rows, with a good new example after every third."""
    train, chance = rows("banking77", "train"), random.Random(0)
    model.learn_many(train[:SEEDED], ids=range(SEEDED))
    good = iter(train[SEEDED:])
    for count, number in enumerate(chance.sample(range(SEEDED), 300), 1):
        if bad:
            model.label(number, chance.choice(labels), by="macro")
        if count % 3 == 0:
            text, label = next(good)
            model.learn(text=text, label=label, by="ann")


def work_a_desk(model, name, seed, rounds=8, lazy=False):
    """Returns its true accuracy at the end. A lazy desk confirms only audit items."""
    chance = random.Random(seed)
    pool = chance.sample(rows(name, "train"), 2400 + rounds * 250)
    pool, unseen = pool[:-2000], pool[-2000:]
    model.learn_many(pool[:400])
    truth = {}
    for start in range(400, len(pool), 250):
        arrived = {f"m{seed}-{n}": pool[n] for n in range(start, start + 250)}
        truth |= {key: label for key, (_, label) in arrived.items()}
        model.predict_many([{"id": key, "text": text} for key, (text, _) in arrived.items()])
        for item in model.review(32):
            if item["audit"] or not lazy or item["label"] != truth[item["id"]]:
                model.label(item["id"], truth[item["id"]], by="desk")
    answered, right = outcome(model, unseen)
    return right / answered
