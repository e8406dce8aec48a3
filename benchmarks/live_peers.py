"""Peers with just enough of a model's methods to work at a replayed desk."""

from collections import Counter
from typing import NamedTuple

from river.naive_bayes import MultinomialNB
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from vowpalwabbit import Workspace

from benchmarks.classifiers import TOKENISER, as_line

RETRAINED_EVERY = 200  # messages


class Answer(NamedTuple):
    label: str
    probabilities: dict
    confidence: float | None = None


def _text(message):
    return f"{message.get('subject', '')}\n{message['text']}"


class Peer:
    def __init__(self, labels):
        self.labels = labels

    def learn_many(self, rows, by=None):
        for row in rows:
            self.learn(_text(row), row["label"])

    def predict_many(self, messages, top=None):
        return [Answer(each, {each: None}) for each in self.predict(list(map(_text, messages)))]


class Svm(Peer):
    def __init__(self, labels):
        super().__init__(labels)
        self._rows, self._model, self._answers_left = [], None, 0

    def learn(self, text, label):
        self._rows.append((text, label))

    def predict(self, texts):
        if self._answers_left <= 0:
            svm = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(random_state=0))
            self._model = svm.fit(*zip(*self._rows, strict=True))
            self._answers_left = RETRAINED_EVERY
        self._answers_left -= len(texts)
        return self._model.predict(texts)


class VowpalWabbit(Peer):
    def __init__(self, labels):
        super().__init__(labels)
        self._model = Workspace(f"--oaa {len(labels)} --ngram 2 -b 24 --quiet")

    def learn(self, text, label):
        self._model.learn(f"{self.labels.index(label) + 1} | {as_line(text)}")

    def predict(self, texts):
        return [self.labels[self._model.predict(f"| {as_line(text)}") - 1] for text in texts]


class River(Peer):
    def __init__(self, labels):
        super().__init__(labels)
        self._model = MultinomialNB()

    def learn(self, text, label):
        self._model.learn_one(Counter(TOKENISER.words(text)), label)

    def predict(self, texts):
        return [self._model.predict_one(Counter(TOKENISER.words(text))) for text in texts]


PEERS = {"SVM": Svm, "Vowpal Wabbit": VowpalWabbit, "River": River}
