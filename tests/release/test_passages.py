"""A model of release 0.3.0 gets today's reading of messages, and still forgets exactly."""

import csv
import random
from statistics import fmean

import pytest

from bayestream import open_model
from tests.reading import CASES
from tests.release.texts import LABELS, tickets
from tests.support.data import rows
from tests.support.dressing import DRESSES
from tests.support.encoders import tiny_encoder
from tests.support.models import store_of, teach
from tests.support.release import FORMAT_3, as_released, run_released
from tests.support.shapes import SHAPES, shaped


def dressed_tickets():
    chance, found = random.Random(0), []
    for text, label in tickets(12, 21):
        texts = [dress(text, chance, ["old", "older"]) for dress in DRESSES.values()]
        texts += [shape(text, chance) for shape in SHAPES.values()]
        texts.append(f"> Which card?\n{text}\n> When?\nOn Monday.")
        found += [{"text": each, "notes": chance.choice(texts), "label": label} for each in texts]
    return found


def learn_dressed(url, settings):
    with open_model(url=url) as model:
        model.create(fields=["notes"], **settings)
        model.learn_many(examples := dressed_tickets(), ids=list(range(len(examples))))


@pytest.mark.parametrize("variant", ["boosted", "semantic", "tags"])
def test_its_examples_are_forgotten_exactly(server, models, tmp_path, variant):
    settings = {"multi_label": variant == "tags"}
    if variant == "semantic":
        settings["encoder"] = tiny_encoder(tmp_path)
    as_released(learn_dressed, server.url, settings, release=FORMAT_3)
    model = models()
    model.learn_many(dressed_tickets()[::3])
    for number in range(0, 60, 2):
        model.label(number, LABELS[number % 3], by="macro")
    model.undo(by="macro")
    assert not model.check()
    for example in list(model.examples()):
        model.forget(example["id"])
    model.erase(containing="nothing")  # It merges every run.
    assert not store_of(model).current().state.runs
    assert not model.check()


def correct_dressed(url):
    with open_model(url=url) as model:
        teach(model, tickets(200, 22))
        texts = list(dict.fromkeys(each["text"] for each in dressed_tickets()[:28]))
        teach(model, [(text, LABELS[0]) for text in texts], "d")
        for number in range(len(texts)):
            model.label(f"d{number}", LABELS[1 + number % 2])
        return texts, [each.label for each in model.predict_many(texts)]


def test_its_corrections_still_hold(server, models):
    texts, labels = as_released(correct_dressed, server.url, release=FORMAT_3)
    assert set(labels) == set(LABELS[1:])
    assert [each.label for each in models().predict_many(texts)] == labels


def test_it_answers_the_cases_with_no_rebuild(server, models):
    run_released(FORMAT_3, "seed", CASES / "shapes" / "train.csv", "--url", server.url)
    for path in (CASES / "shapes").iterdir():
        with path.open(newline="") as file:
            texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
        assert tuple(each.label for each in models().predict_many(texts)) == labels, path.stem


def in_forms(examples):
    heading = "New message\n\nFrom: Jo <jo@example.org>\nDate: today\nSubject: Question\n\n"
    return shaped(examples, lambda text, _: heading + text)


def accuracy(model, test):
    answers = model.predict_many([text for text, _ in test])
    return fmean(answer.label == label for answer, (_, label) in zip(answers, test, strict=True))


def learn_forms(url):
    with open_model(url=url) as model:
        teach(model, in_forms(rows("banking77", "train")[:1540]))
        return accuracy(model, in_forms(rows("banking77", "test")[::8]))


def test_requests_that_it_set_aside_still_count_and_now_for_bare_ones_too(data, server, models):
    then, test = as_released(learn_forms, server.url, release=FORMAT_3), rows("banking77", "test")
    assert accuracy(models(), in_forms(test[::8])) > then - 0.03 > 0.6
    assert accuracy(models(), test[::8]) > then - 0.03
