"""Accuracy on Jira's tickets in the order of their arrival, and on GitHub's issues."""

import random
import sys
from statistics import fmean

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from bayestream import open_model
from tests.support.data import JIRA, github_rows, jira_rows
from tests.support.servers import RedisServer

KINDS = ("semantic", "boosted")
FIRST, AT_A_TIME, SVM_AT_A_TIME = 100, 10, 50  # tickets
# The NLBSE'24 tool competition's baselines (Kallis et al.), as means over the same repositories.
PUBLISHED = {"SetFit, published": 82.7, "RoBERTa, published": 79.2, "fastText, published": 71.8}


def _messages(rows):
    return [message for message, _ in rows]


def _teach(model, rows):
    model.learn_many([message | {"label": label} for message, label in rows])


def _answers(model, rows):
    return [each.label or "" for each in model.predict_many(_messages(rows))]


def _svm_answers(train, test):
    """On single words, since on Jira's tickets pairs and punctuation only cost it points."""

    def texts(rows):
        return [f"{message['subject']}\n{message['text']}" for message in _messages(rows)]

    svm = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(random_state=0))
    return list(svm.fit(texts(train), [label for _, label in train]).predict(texts(test)))


def _new_model(server, kind):
    server.client.flushall()
    model = open_model("default", url=server.url)
    model.create(kind=kind, fields=["subject"])
    return model


def _replayed(server, kind, tickets):
    answers = []
    with _new_model(server, kind) as model:
        _teach(model, tickets[:FIRST])
        for start in range(FIRST, len(tickets), AT_A_TIME):
            answers += _answers(model, tickets[start : start + AT_A_TIME])
            _teach(model, tickets[start : start + AT_A_TIME])
    return answers


def _with_means(table):
    rows = list(table.values())
    return table | {"mean": {who: fmean(row[who] for row in rows) for who in rows[0]}}


def jira():
    table = {}
    with RedisServer() as server:
        for name in JIRA:
            print(name, file=sys.stderr)
            tickets = jira_rows(name)
            answers = {kind: _replayed(server, kind, tickets) for kind in KINDS}
            answers["SVM"] = [
                label
                for start in range(FIRST, len(tickets), SVM_AT_A_TIME)
                for label in _svm_answers(tickets[:start], tickets[start : start + SVM_AT_A_TIME])
            ]
            truths = [label for _, label in tickets[FIRST:]]
            table[name] = {
                who: 100 * fmean(one == truth for one, truth in zip(given, truths, strict=True))
                for who, given in answers.items()
            }
    return _with_means(table)


def github():
    table, tests = {}, github_rows("test")
    with RedisServer() as server:
        for name, train in github_rows("train").items():
            print(name, file=sys.stderr)
            # The file is sorted by label, and `seed` would mix it.
            train, answers = random.Random(0).sample(train, len(train)), {}
            for kind in KINDS:
                with _new_model(server, kind) as model:
                    _teach(model, train)
                    answers[kind] = _answers(model, tests[name])
            answers["SVM"] = _svm_answers(train, tests[name])
            truths = [label for _, label in tests[name]]
            table[name] = {
                who: 100 * f1_score(truths, given, labels=sorted({*truths}), average="macro")
                for who, given in answers.items()
            }
    table = _with_means(table)
    table["mean"] |= PUBLISHED
    return table


TABLES = {
    "jira": ("Jira in time order, accuracy %", jira),
    "github-issues": ("GitHub's issues, macro F1 %", github),
}
