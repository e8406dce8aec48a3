"""A person who labels, played with the data sets' own labels, for tests and `make labelling`."""

import csv
import random
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.data import rows

SITTING = 20


def seed_rows(model, table, **options):
    """`table` has each id's text and label, of which the second may be empty."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "export.csv")).open("w", encoding="utf-8", newline="") as file:
            lines = ((key, *row) for key, row in table.items())
            csv.writer(file).writerows([("id", "text", "label"), *lines])
        return model.seed(path, id_column="id", label_column="label", **options)


def drawn(name, seed, most=None):
    """Training rows by id, in random order."""
    train = rows(name, "train")
    chosen = random.Random(seed).sample(train, min(most or len(train), len(train)))
    return {f"s{seed}-{number}": row for number, row in enumerate(chosen)}


def start_backlog(model, table, **settings):
    blank = {key: (text, "") for key, (text, _) in table.items()}
    return seed_rows(model, blank, backlog=True, **settings)


def by_review(model, waiting, count):
    return [item["id"] for item in model.review(count)]


def at_random(model, waiting, count):
    return list(waiting)[:count]


def by_least_confidence(model, waiting, count):
    answers = model.predict_many([text for text, _ in waiting.values()], top=1)
    doubts = {key: answer.confidence or 0 for key, answer in zip(waiting, answers, strict=True)}
    return sorted(waiting, key=doubts.get)[:count]


def label_until(model, waiting, choose, examples):
    """It takes the labelled rows out of `waiting`."""
    while (lacking := examples - model.summary()["documents"]) > 0:
        ids = choose(model, waiting, min(lacking, SITTING))
        model.learn_many([{"id": key, "label": waiting.pop(key)[1]} for key in ids], by="ann")


def outcome(model, test, **options):
    """The share that is answered, and the share of all that is answered rightly."""
    answers = model.predict_many([text for text, _ in test], top=1, **options)
    right = sum(answer.label == label for answer, (_, label) in zip(answers, test, strict=True))
    return sum(answer.label is not None for answer in answers) / len(test), right / len(test)


def flipped(table, share, seed):
    """The table with some labels changed at random, and the ids of those."""
    chance, labels = random.Random(seed), sorted({label for _, label in table.values()})
    wrong, noisy = set(chance.sample(list(table), round(share * len(table)))), dict(table)
    for key in sorted(wrong):
        text, label = table[key]
        noisy[key] = text, chance.choice([each for each in labels if each != label])
    return noisy, wrong


def meet_traffic(model, name, seed, new_labels, examples=4000):
    """Learn, and then predict 1,640 messages, a tenth of which have labels that were held out.

    Returns those labels, and each message's own.
    """
    table = drawn(name, seed)
    held = set(random.Random(seed).sample(sorted({row[1] for row in table.values()}), new_labels))
    known = [key for key in table if table[key][1] not in held]
    new = [key for key in table if table[key][1] in held][:164]
    traffic = random.Random(seed).sample(known[len(new) - 1640 :] + new, 1640)
    model.learn_many([table[key] for key in known[: len(new) - 1640][:examples]])
    model.predict_many([{"id": key, "text": table[key][0]} for key in traffic])
    return held, {key: table[key][1] for key in traffic}


def leading_labels(topics, truth):
    """Those that are 60% of a topic of ten messages or more."""
    commonest = ((Counter(map(truth.get, each["ids"])).most_common(1)[0], each) for each in topics)
    return {
        label for (label, n), each in commonest if n >= 0.6 * each["size"] and each["size"] >= 10
    }
