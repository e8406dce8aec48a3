"""Sets of labels on the stream, at the command line, in asyncio and in scikit-learn."""

import asyncio
import json
import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

from bayestream import InvalidInput, aio
from bayestream.sklearn import BayestreamClassifier
from tests.support.models import SPAM_AND_HAM, drain, teach
from tests.support.streams import dead_letters, key, predictions, xadd
from tests.support.tagged import BOTH, ROWS, USUAL, sets_of, tickets


def reasons(client):
    return [letter[b"reason"].decode() for letter in dead_letters(client)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["labels", '["b", "a", "b"]'], ["a", "b"]),
        (["labels", "b", "labels", "a"], ["a", "b"]),
        (["labels", '["a", 7]'], ["7", "a"]),
        (["labels", "a, b"], ["a, b"]),
        (["labels", "[]"], []),
        (["labels", ""], []),
        (["label", "a"], ["a"]),
    ],
)
def test_each_form_of_a_set_replaces_the_earlier(models, server, client, fields, expected):
    model = models(multi_label=True)
    xadd(client, [{"id": "m1", "text": "hello", "labels": '["x", "y"]'}])
    client.execute_command("XADD", key("in"), "*", "id", "m1", *fields)
    drain(server.url)
    assert (sets_of(model), reasons(client)) == ({"m1": expected}, [])


def test_a_prediction_on_the_stream_takes_a_late_set_even_before_it_arrives(tagger, server, client):
    xadd(client, [{"id": "m2", "labels": "damage"}, {"id": "m1", "text": BOTH}])
    xadd(client, [{"id": "m1", "labels": "[]"}, {"id": "m2", "text": "it is bent"}])
    drain(server.url)
    assert sorted(predictions(client)[0]["labels"]) == ["delivery", "refund"]
    assert (sets_of(tagger)["m1"], sets_of(tagger)["m2"]) == ([], ["damage"])


@pytest.mark.parametrize(
    ("settings", "labels", "reason"),
    [
        ({"labels": USUAL}, ["refund", "delivry"], "the nearest is 'delivery'"),
        ({}, [f"tag{n}" for n in range(101)], "at most 100 labels"),
        ({"max_labels": 2}, ["a", "b", "c"], "limit of 2 labels"),
        ({}, ["a", ["b"]], "label must be"),
        ({}, [1, 0, 0], "row of 0s and 1s"),
        ({}, ['["a", "b"'], "looks like a set"),
        ({"multi_label": False}, ["a", "b"], "--multi-label"),
        ({"multi_label": False}, [], "--multi-label"),
    ],
)
def test_a_set_that_cannot_be_taken_is_refused_whole(
    models, server, client, settings, labels, reason
):
    model = models(**{"multi_label": True} | settings)
    with pytest.raises(InvalidInput, match=reason):
        model.learn(text="hello", labels=labels)
    xadd(client, [{"data": json.dumps({"text": "hello", "label": labels})}])
    drain(server.url)
    (said,) = reasons(client)
    assert reason in said
    assert model.status()["documents"] == 0


def test_joined_labels_are_no_new_label_and_null_is_no_set(tagger, cli, server, client):
    assert "looks like a set" in cli("label", "e0", "refund,other", code=2).stderr
    xadd(client, [{"text": BOTH, "labels": "null"}])
    drain(server.url)
    assert (len(predictions(client)), set(tagger.status()["labels"])) == (1, set(USUAL))


def test_a_one_label_model_ignores_a_field_named_labels(models, server, client):
    teach(models(), SPAM_AND_HAM)
    xadd(client, [{"text": "win cash", "labels": '["a", "b"]'}])
    drain(server.url)
    (answer,) = predictions(client)
    assert (answer["label"], "labels" in answer) == ("spam", False)


def test_on_another_producers_stream_no_labels_yet_is_a_question(tagger, server, client):
    for number, tags in enumerate([[], ["damage", "refund"]]):
        client.xadd("desk", {"event": json.dumps({"id": number, "text": BOTH, "tags": tags})})
    drain(server.url, input="desk", payload_field="event", label_field="tags", id_field="id")
    assert [each["id"] for each in predictions(client)] == ["0"]
    assert sets_of(tagger)["1"] == ["damage", "refund"]


def test_the_command_line_from_a_file_to_a_correction(cli, models, server, tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_text("text,tags\n" + "".join(f"{text},{';'.join(tags)}\n" for text, tags in ROWS))
    cli("seed", path, "--multi-label", "--label-separator", ";")
    assert cli("predict", BOTH).stdout.startswith(("refund, delivery", "delivery, refund"))
    assert sorted(cli.json("predict", BOTH, "--id", "m1")["labels"]) == ["delivery", "refund"]
    assert "against (-) each label" in cli("predict", BOTH, "--explain").stdout
    cli("label", "m1", "damage", "account")
    cli("learn", "a", "first", "--label", "b", "--id", "m2")
    cli("send", "second", "--label", "a", "--label", "c", "--id", "m3")
    cli("label", "m2", "")
    drain(server.url)
    found = sets_of(models())
    assert [found[f"m{n}"] for n in (1, 2, 3)] == [["account", "damage"], [], ["a", "c"]]
    assert "account, damage" in cli("history", "m1").stdout
    assert "multi-label" in cli("status").stdout
    shown = cli("evaluate", path, "--label-separator", ";", "--plot", tmp_path / "plot.png").stdout
    assert "micro F1" in shown
    assert (tmp_path / "plot.png").stat().st_size


def test_review_in_a_terminal_toggles_and_saves(tagger, cli):
    tagger.predict(BOTH, id="m1")
    first, second, third, _ = tagger.predict(BOTH).probabilities
    assert f"[1] ✓{first}" in cli("review", input="13a").stdout
    assert sets_of(tagger)["m1"] == sorted([second, third])


def test_asyncio_sends_and_gets_sets(tagger, server):
    async def main():
        async with aio.open_model(url=server.url) as model:
            await model.send("a new text", labels={"damage", "refund"}, id="m1")
            return await model.predict(BOTH)

    assert sorted(asyncio.run(main()).labels) == ["delivery", "refund"]
    drain(server.url)
    assert sets_of(tagger)["m1"] == ["damage", "refund"]


class TestScikitLearn:
    texts, lists = map(list, zip(*ROWS, strict=True))
    matrix = MultiLabelBinarizer().fit_transform(lists)

    def test_lists_and_matrices_give_the_same_model(self):
        by_lists = BayestreamClassifier().fit(self.texts, self.lists)
        assert by_lists.classes_.tolist() == sorted(USUAL)
        assert by_lists.predict([BOTH, "hello team"]).tolist() == [["delivery", "refund"], []]
        for matrix in (self.matrix, csr_array(self.matrix)):
            fitted = pickle.loads(pickle.dumps(BayestreamClassifier().fit(self.texts, matrix)))
            assert fitted.predict([BOTH]).tolist() == [[0, 0, 1, 1]]
            assert np.allclose(fitted.predict_proba([BOTH]), by_lists.predict_proba([BOTH]))
        assert by_lists.score(*zip(*tickets(50, seed=1), strict=True)) > 0.9

    def test_it_works_under_cross_validation(self):
        classifier = BayestreamClassifier()
        assert cross_val_score(classifier, self.texts, self.matrix, scoring="f1_micro").min() > 0.9

    def test_partial_fit_takes_new_labels_but_no_sets_after_single_labels(self):
        fitted = BayestreamClassifier(multi_label=True).partial_fit(["hello"], [[]])
        fitted.partial_fit(self.texts, self.lists)
        assert fitted.predict([BOTH]).tolist() == [["delivery", "refund"]]
        with pytest.raises(InvalidInput, match="multi_label=True"):
            BayestreamClassifier().fit(["a", "b"], ["x", "y"]).partial_fit(["c"], [["x", "y"]])
