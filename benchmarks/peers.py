"""Other ways to do the job, each in the plain batch loop that a competent user would write.

Run as `python -m benchmarks.peers NAME URL LABEL...`. All write the same predictions as we do.
"""

import math
import re
import sys
from collections import Counter

import numpy as np
import orjson
import redis

from tests.support.streams import key

WORDS = re.compile(r"\w+")
TOKENS = re.compile(r"\w+|[^\w\s]")


def vowpal_line(text):
    return "| " + " ".join(TOKENS.findall(text.lower())).replace(":", "COLON").replace("|", "BAR")


class Floor:
    """No model: only the reading, acknowledging and writing."""

    batch = 1000

    def __init__(self, client, labels):
        self.client, self.labels = client, labels

    def learn(self, texts, labels):
        pass

    def predict(self, texts):
        return [[1 / len(self.labels)] * len(self.labels) for _ in texts]


class ScikitLearn(Floor):
    def __init__(self, client, labels):
        from sklearn.feature_extraction.text import HashingVectorizer
        from sklearn.naive_bayes import MultinomialNB

        super().__init__(client, labels)
        self.vectoriser = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None)
        self.model = MultinomialNB()

    def learn(self, texts, labels):
        self.model.partial_fit(self.vectoriser.transform(texts), labels, classes=self.labels)

    def predict(self, texts):
        return self.model.predict_proba(self.vectoriser.transform(texts)).tolist()


class River(Floor):
    def __init__(self, client, labels):
        from river.naive_bayes import MultinomialNB

        super().__init__(client, labels)
        self.model = MultinomialNB()

    def learn(self, texts, labels):
        for text, label in zip(texts, labels, strict=True):
            self.model.learn_one(Counter(WORDS.findall(text.lower())), label)

    def predict(self, texts):
        found = (self.model.predict_proba_one(Counter(WORDS.findall(t.lower()))) for t in texts)
        return [[each.get(label, 0.0) for label in self.labels] for each in found]


class VowpalWabbit(Floor):
    def __init__(self, client, labels):
        from vowpalwabbit import Workspace

        super().__init__(client, labels)
        self.numbers = {label: number for number, label in enumerate(labels, 1)}
        self.model = Workspace(
            f"--oaa {len(labels)} --ngram 2 -b 24 --probabilities --loss_function logistic --quiet"
        )

    def learn(self, texts, labels):
        for text, label in zip(texts, labels, strict=True):
            self.model.learn(f"{self.numbers[label]} {vowpal_line(text)}")

    def predict(self, texts):
        return [self.model.predict(vowpal_line(text)) for text in texts]


class PerMessage(Floor):
    """Counts in Redis hashes, with one pipelined round trip for each message."""

    def learn(self, texts, labels):
        for text, label in zip(texts, labels, strict=True):
            words = Counter(WORDS.findall(text.lower()))
            pipeline = self.client.pipeline(transaction=False)
            for word, count in words.items():
                pipeline.hincrby(f"words:{label}", word, count)
            pipeline.sadd("vocabulary", "", *words)
            pipeline.hincrby("totals", label, words.total())
            pipeline.hincrby("documents", label, 1)
            pipeline.execute()

    def predict(self, texts):
        return [self._predict_one(WORDS.findall(text.lower()) or [""]) for text in texts]

    def _predict_one(self, words):
        pipeline = self.client.pipeline(transaction=False)
        pipeline.scard("vocabulary").hmget("totals", self.labels).hmget("documents", self.labels)
        for label in self.labels:
            pipeline.hmget(f"words:{label}", words)
        vocabulary, *by_label = pipeline.execute()
        totals, documents, *counts = ([int(n or 0) for n in values] for values in by_label)
        scores = [
            math.log(prior + 1) + sum(math.log((n + 1) / (total + vocabulary)) for n in found)
            for total, prior, found in zip(totals, documents, counts, strict=True)
        ]
        weights = np.exp(np.array(scores) - max(scores))
        return (weights / weights.sum()).tolist()


PEERS = {
    "floor": Floor,
    "scikit-learn": ScikitLearn,
    "river": River,
    "vowpal-wabbit": VowpalWabbit,
    "per-message": PerMessage,
}


def text_of(fields):
    subject = fields.get(b"subject")
    return (subject + b" " + fields[b"text"] if subject else fields[b"text"]).decode()


def consume(name, url, labels):
    client = redis.Redis.from_url(url, protocol=2, socket_timeout=60)
    peer = PEERS[name](client, labels)
    client.xgroup_create(key("in"), "peer", "0", mkstream=True)
    while True:
        for _, entries in client.xreadgroup("peer", "one", {key("in"): ">"}, peer.batch, 500):
            lessons = [fields for _, fields in entries if b"label" in fields]
            questions = [entry for entry in entries if b"label" not in entry[1]]
            if lessons:
                peer.learn(
                    list(map(text_of, lessons)), [each[b"label"].decode() for each in lessons]
                )
            pipeline = client.pipeline(transaction=False)
            texts = [text_of(fields) for _, fields in questions]
            for (entry, _), shares in zip(questions, texts and peer.predict(texts), strict=True):
                best = sorted(zip(shares, labels, strict=True), reverse=True)[:5]
                answer = {"id": entry.decode(), "label": best[0][1], "confidence": best[0][0]}
                answer["probabilities"] = {label: share for share, label in best}
                pipeline.xadd(key("out"), {"data": orjson.dumps(answer)})
            pipeline.xack(key("in"), "peer", *(entry for entry, _ in entries)).execute()


if __name__ == "__main__":
    consume(sys.argv[1], sys.argv[2], sys.argv[3:])
