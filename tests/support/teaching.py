"""A simulated teacher on real data, for tests and `make teacher`. No LLM takes part."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bayestream import run_worker
from tests.support.labelling import outcome, start_backlog

ROUND = 50  # messages, after which the teacher catches up


def wrong_at_random(rows, seed, share=0.1):
    """Each text's answer: its label, or for this share of the texts any other."""
    chance, labels = random.Random(seed), sorted({label for _, label in rows})
    return {
        text: chance.choice([each for each in labels if each != label])
        if chance.random() < share
        else label
        for text, label in rows
    }


def asking(answers):
    by_text = {text.strip(): label for text, label in answers.items()}  # as a file is read
    return lambda text, labels: by_text[text.strip()]


def serve(model, url, rows, answers, after_round=None):
    """By row: the model's answer, and the entry on `taught` if there is one."""
    for start in range(0, len(rows), ROUND):
        some = enumerate(rows[start : start + ROUND], start)
        model.send_many([{"id": number, "text": text} for number, (text, _) in some])
        run_worker([model.name], url=url, drain=True)
        model.teacher(function=asking(answers), drain=True, budget=10**6)
        if after_round:
            after_round(start + ROUND)
    taught = {each["id"]: each for each in model.taught(from_start=True, timeout=0)}
    return [(each, taught.get(each.id)) for each in model.follow(from_start=True, timeout=0)]


def pair_figures(rows, results):
    """The pair's answer is the model's, and the teacher's where the model declined."""
    final = [answer.label or taught["label"] for answer, taught in results]
    return {
        "sent": 100 * sum(bool(taught) for _, taught in results) / len(rows),
        "pair right": 100 * sum(a == b for a, (_, b) in zip(final, rows, strict=True)) / len(rows),
    }


def from_a_backlog(model, rows, test, answers, count, **settings):
    labels = sorted({label for _, label in rows})
    start_backlog(model, {f"r{n}": row for n, row in enumerate(rows)}, labels=labels, **settings)
    started = time.perf_counter()
    report = model.teacher(function=asking(answers), backlog=count)
    seconds = time.perf_counter() - started
    return {"calls": report["calls"], "accuracy": 100 * outcome(model, test)[1], "s": seconds}


def declining(models, texts, **settings):
    """A model that has no examples, and has declined these texts as m0, m1 and so on."""
    model = models(**{"labels": ["billing", "shipping"], "target_precision": 0.9} | settings)
    model.predict_many([{"id": f"m{number}", "text": text} for number, text in enumerate(texts)])
    return model


def by_word(text, labels):
    return "billing" if "invoice" in text else "shipping"


def taught_of(model):
    """By id: the label, or else the reason. No id may come twice."""
    entries = list(model.taught(from_start=True, timeout=0))
    found = {
        each["id"]: each.get("reason") or each.get("labels", each["label"]) for each in entries
    }
    assert len(found) == len(entries)
    return found


@contextmanager
def running(model, function=None, **options):
    stop = threading.Event()
    with ThreadPoolExecutor() as threads:
        run = threads.submit(model.teacher, function=function, stop=stop, **options)
        try:
            yield run
        finally:
            stop.set()
