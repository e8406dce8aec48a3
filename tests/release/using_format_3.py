"""What a user does with all that release 0.3.0 added. It runs on that release's code."""

import csv
import pickle
import random
from pathlib import Path

import bayestream
from tests.release import using
from tests.release.stored import dump_keys

# The tiny encoder knows these words.
_WORDS = {
    "money": ["cash", "refund", "invoice", "payment", "coins"],
    "food": ["lunch", "pizza", "dinner", "soup", "bread"],
    "travel": ["flight", "train", "hotel", "ticket", "ferry"],
}
PROBES = ["my refund is late", "the soup on the ferry is cold", "where is my hotel"]
MACHINE = "llm"
BY_ID = {"id_column": "id", "backlog": True}


def requests(count, first):
    """Made-up, model-labelled sentences, each with its own number, and their topics."""
    chance, rows = random.Random(first), []
    for number in range(first, first + count):
        topic, other = chance.choices(list(_WORDS), k=2)
        words = [*chance.sample(_WORDS[topic], 2), chance.choice(_WORDS[other])]
        rows.append(("my {} and {} came without the {}".format(*words) + f" no{number}x", topic))
    return rows


def by_first_word(text, labels):
    return next(topic for topic, words in _WORDS.items() if text.split()[1] in words)


def _table(path, rows):
    records = [(f"r{n}", text.split()[1], text, label) for n, (text, label) in enumerate(rows)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "subject", "text", "label"), *records])
    return path


def observe(model, waiting):
    """All that only reads, which `review` does not: it draws and judges the audit."""
    status = model.status()
    return using.observe(model) | {
        "backlog": status["backlog"],
        "machines": status["machines"],
        "sentences": [each.as_dict() for each in model.predict_many(PROBES, top=0)],
        "waiting": model.messages(waiting),
    }


def _seed(model, folder, has_tags):
    """Rows with ids and without, and a backlog. Some of each are changed afterwards."""
    model.seed(_table(folder / "by-text.csv", requests(30, 100)))
    rows = requests(20, 200) + [(text, "") for text, _ in requests(20, 300)]
    model.seed(_table(folder / "by-id.csv", rows), **BY_ID)
    for first in (100, 200):
        corrected, forgotten, erased = (
            next(model.examples(containing=f"no{first + n}x"))["id"] for n in range(3)
        )
        model.label(corrected, "other", by="ann")
        model.forget(forgotten)
        model.erase([erased])
    model.erase(["r20"])
    model.label("r21", ["food", "money"] if has_tags else "food", by="ann")
    model.label_group(["r22", "r23"], "travel", by="bo")


def _serve(model, url):
    """A worker, a machine, a person who checks it, an undo, an alias and an audit."""
    model.teacher(function=by_first_word, backlog=4, by=MACHINE)
    model.send_many({"id": f"w{n}", "text": row[0]} for n, row in enumerate(requests(60, 400)))
    bayestream.run_worker(url=url, drain=True)
    for number in range(4):
        model.label(f"w{number}", "money", by=MACHINE)
    model.label("w0", "food", by="ann")
    model.label("r5", "other", by="macro")
    model.undo(by="macro")
    model.rename_label("other", "misc")
    for item in model.review(20):
        if item["audit"]:
            model.label(item["id"], by_first_word(item["text"], []), by="bo")
    model.predict_many([{"id": "declined", "text": "zzqx"}])


def build(url, folder, settings):
    folder = Path(folder)
    with bayestream.open_model(url=url) as model, bayestream.Tokens(url) as tokens:
        model.create(machines=[MACHINE], **settings)
        _seed(model, folder, has_tags="multi_label" in settings)
        _serve(model, url)
        waiting = [item["id"] for item in model.review(1000)]
        model.export_to(folder / "export")
        secrets = [tokens.create("desk", "label", ["de*"]), tokens.create("gone", "admin")]
        tokens.revoke("gone")
        return {"seen": observe(model, waiting), "secrets": secrets, "tokens": tokens.list()}


def build_each(url, folder, variants):
    """All in one process, since starting one takes as long as building a model."""
    made = {}
    for name, settings in variants.items():
        (own := Path(folder) / name).mkdir()
        made[name] = build(url, own, settings) | {"folder": str(own)}
        with bayestream.open_model(url=url) as model, using.client_of(model)[1] as client:
            made[name]["keys"] = dump_keys(client)
            client.flushall()
    return made


def pickle_classifiers(path, encoder):
    from bayestream.sklearn import BayestreamClassifier

    texts, labels = zip(*requests(40, 500), strict=True)
    classifiers = [
        BayestreamClassifier().fit(texts, labels),
        BayestreamClassifier(kind="semantic", encoder=encoder).fit(texts, labels),
        BayestreamClassifier(multi_label=True).fit(texts, [[label] for label in labels]),
    ]
    Path(path).write_bytes(pickle.dumps(classifiers))
    return [each.predict_proba(PROBES).tolist() for each in classifiers]
