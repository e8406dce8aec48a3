"""Shortcuts for tests that drive a model inside their own process."""

import time
from collections import Counter, defaultdict
from datetime import UTC, datetime

import orjson

from bayestream import run_worker
from bayestream.connection.server import Server
from bayestream.engine.requests import USUAL
from bayestream.store.redis.presence import new_worker_name
from bayestream.stream.consumer import Consumer
from bayestream.stream.inbox import Inbox
from bayestream.stream.monitoring import Monitor
from bayestream.text.words import NEWEST_RULES, PLAIN_RULES, Tokeniser
from bayestream.upgrade.stores import UpgradingStore

SPAM_AND_HAM = [
    ("win cash now", "spam"),
    ("lunch at noon", "ham"),
    ("cheap pills, cash prize", "spam"),
    ("see you at the meeting", "ham"),
]


def store_of(model):
    return model._store


def teach(model, rows, prefix="e"):
    """Learn the rows in one go, with the ids e0, e1 and so on."""
    model.learn_many(rows, ids=[f"{prefix}{n}" for n in range(len(rows))])


def drain(url, name="default", **options):
    """Run a worker here until nothing is left, and return its outcomes."""
    return Counter(run_worker([name], url=url, drain=True, **options)[name])


class SteppedWorker:
    """A worker that reads and commits only when told to, so that a test chooses the order."""

    def __init__(self, url, claim_after=30):
        self.store = UpgradingStore(Server(url), "default")
        self.inbox = Inbox(self.store, None, claim_after, new_worker_name())
        self.consumer = Consumer(self.store, self.inbox, USUAL, Monitor(lambda *_: None))
        self.inbox.join()
        self.read()  # Its own pending entries come first, and there are none.

    def read(self):
        self.consumer.refill(0)
        return len(self.consumer.held)

    def commit(self):
        while self.consumer.held:
            self.consumer.work()


def problems(model):
    return model.check()


def names_in(label):
    return [label] if isinstance(label, str) else label


def expected_documents(rows):
    return Counter(name for _, label in rows for name in names_in(label))


def expected_words(rows, kind):
    """What the `words:LABEL` hashes should hold after these rows."""
    counts = defaultdict(Counter)
    tokeniser = Tokeniser(rules=PLAIN_RULES if kind == "classic" else NEWEST_RULES)
    for text, label in rows:
        words = tokeniser.words(text)
        for name in names_in(label):
            counts[name].update(words if kind == "classic" else set(words))
    return {label: dict(words) for label, words in counts.items() if words}


def documents(model):
    return {name: label["documents"] for name, label in model.status()["labels"].items()}


def weights(model):
    return orjson.loads(bytes(store_of(model).current().state.kind))["weights"]


def now():
    time.sleep(0.003)  # Times are kept to the millisecond.
    moment = datetime.now(UTC)
    time.sleep(0.003)
    return moment
