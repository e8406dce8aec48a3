"""What a user does with release 0.2.0 or later. It runs on their code; see `as_released`."""

import os
import pickle
from pathlib import Path

import redis

import bayestream
from tests.release import surface, tour
from tests.release.observing import Place, drain
from tests.release.texts import LABELS, PROBES, tickets, write_csv
from tests.support.servers import RedisServer
from tests.support.streams import word_counts, xadd

# `re` leaves the marks of this word out of \w, and `regex` does not.
MARKED = "किताब"


def client_of(model):
    url = model.status()["server"]["url"]
    return url, redis.Redis.from_url(url, protocol=2)


def observe(model):
    """All that only reads."""
    status, examples = model.status(), list(model.examples())
    wanted = ("kind", "vocabulary", "labels", "kept_examples", "settings", "quality")
    with client_of(model)[1] as client:
        words = word_counts(client)
    return {name: status[name] for name in wanted} | {
        "words": words,
        "aliases": model.labels(),
        "examples": examples,
        "histories": [model.history(each["id"]) for each in examples],
        "answers": [each.as_dict() for each in model.predict_many(PROBES, top=0)],
        "top": model.top(count=3),
        "problems": model.check(),
    }


def _work_with(model, folder):
    """A seed, a worker, corrections, an undo, aliases, waiting predictions and an audit."""
    model.seed(write_csv(folder / "seeded.csv", tickets(40, 11)))
    url, client = client_of(model)
    rows = [*tickets(30, 12), (f"{MARKED} invoice", LABELS[0]), ("a typo", "biling")]
    lessons = [{"id": f"n{n}", "text": row[0], "label": row[1]} for n, row in enumerate(rows)]
    questions = [{"id": f"w{n}", "text": row[0]} for n, row in enumerate(tickets(60, 13))]
    with client:
        xadd(client, lessons + questions)
    drain(url)
    for number in range(6):
        model.label(f"n{number}", LABELS[number % 3], by="ann" if number < 3 else "macro")
    model.undo(by="macro")
    model.forget("n9")
    model.merge_labels(["biling"], into=LABELS[0])
    model.rename_label(LABELS[1], "tech")
    for item in model.review(20):
        if item["audit"]:
            model.label(item["id"], LABELS[0], by="bo")


def build(url, folder, settings):
    """With no settings, it goes on with the model that is there."""
    folder = Path(folder)
    with bayestream.open_model(url=url) as model:
        if settings:
            model.create(**settings)
        _work_with(model, folder)
        model.export_to(folder / "export")
        return {"review": model.review(40), "seen": observe(model)}


def begin_migration(url):
    """As a process that is killed after the first commit leaves a model of format 1."""
    with bayestream.open_model(url=url) as model:
        model._store.retrying(model._store.take_turn)
        return observe(model)


def pickle_classifier(path):
    from bayestream.sklearn import BayestreamClassifier

    classifier = BayestreamClassifier().fit(*zip(*tickets(40, 14), strict=True))
    Path(path).write_bytes(pickle.dumps(classifier))
    return classifier.predict_proba(PROBES).tolist()


def describe(folder):
    """The names, the commands, and the shapes of what they print."""
    os.environ.pop("BAYESTREAM_MODEL", None)
    with RedisServer() as server:
        toured = tour.take(Place(server.url, server.client, Path(folder)))
    return {"python": surface.python(), "commands": surface.commands()} | toured
