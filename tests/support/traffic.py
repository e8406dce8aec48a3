"""Random messages of every sort, and what a sequential run of them leaves behind."""

import json
from collections import Counter

from tests.support.models import documents, expected_documents, expected_words, names_in, problems
from tests.support.streams import dead_letters, predictions, word_counts

_RECENT = 3000  # Corrections aim at ids that other workers may still hold.


def random_text(chance, label):
    common = [f"w{int(chance.paretovariate(0.4)) % 5000}" for _ in range(6)]
    return " ".join([*common, *(f"{name}{chance.randrange(30)}" for name in names_in(label))])


class Traffic:
    def __init__(self, chance, has_sets=False):
        self._chance, self.has_sets = chance, has_sets
        self._examples = {}
        self._asked = Counter()
        self._texts = {}  # of the ids that can be labelled
        self._ids = []
        self.sent = 0
        self.other_rows = []  # that the model has learned by other ways
        self.renamed = {}

    def _next(self):
        self.sent += 1
        label, roll = self._chance.choice("abcde"), self._chance.random()
        given = {"label": label}
        if self.has_sets:
            label = self._chance.sample("abcde", self._chance.randrange(4))
            given = {"labels": json.dumps(label)}
        old = self._ids and self._ids[-self._chance.randint(1, min(len(self._ids), _RECENT))]
        if roll < 0.25 and old and old in self._texts:
            if roll < 0.03 and old in self._examples:
                del self._examples[old], self._texts[old]
                return {"id": old, "op": "forget"}
            if roll < 0.1:
                self._texts[old] = random_text(self._chance, label)
            self._examples[old] = (self._texts[old], label)
            return {"id": old, **given} | ({"text": self._texts[old]} if roll < 0.13 else {})
        message = {"id": f"m{self.sent}", "text": random_text(self._chance, label)}
        self._ids.append(message["id"])
        self._texts[message["id"]] = message["text"]
        if roll < 0.65:
            self._examples[message["id"]] = (message["text"], label)
            return message | given
        self._asked[message["id"]] = 1
        return message

    def take(self, count):
        return [self._next() for _ in range(count)]

    def errors(self, model, client):
        """Only the ways in which the model differs from a sequential run."""
        status, learned = model.status(), [*self._examples.values(), *self.other_rows]
        rows = [
            (text, {self.renamed.get(n, n) for n in names_in(label)}) for text, label in learned
        ]
        answered = Counter(answer["id"] for answer in predictions(client, model.name))
        words = word_counts(client, model.name)
        found = {
            "word counts differ": words != expected_words(rows, status["kind"]),
            "documents differ": documents(model) != expected_documents(rows),
            "examples over rows": status["documents"] - len(rows),
            "predictions missing": (self._asked - answered).total(),
            "predictions twice": (answered - self._asked).total(),
            "outcomes over messages": sum(status["queue"]["messages"].values()) - self.sent,
            "dead letters": [letter[b"reason"] for letter in dead_letters(client, model.name)][:3],
            "inconsistencies": problems(model),
        }
        return {name: value for name, value in found.items() if value}
