"""A model's problems reach its reports and its metrics by code."""

import pytest

from bayestream import UnknownId, list_models, metrics_text
from tests.support.servers import eventually
from tests.support.streams import WorkerProcess, key


def codes(report):
    return [each["code"] for each in report["problems"]]


def test_a_warning_has_its_code_in_every_report_until_it_ends(model, server):
    model.learn_many([("win cash", "spam"), ("lunch at noon", "ham")])
    model.send("cash")
    status = model.status()
    assert "no_worker" in codes(status)
    assert status["warnings"] == [each["message"] for each in status["problems"]]
    assert model.problems() == list_models(server.url)[0]["problems"] == status["problems"]
    line = 'bayestream_problems{code="no_worker",model="default"} 1.0'
    assert line in metrics_text(server.url)

    with WorkerProcess(server.url):
        eventually(lambda: "no_worker" not in codes(model.status()))
        assert "no_worker" not in metrics_text(server.url)


def test_an_error_keeps_the_code_of_its_cause(model):
    model.learn(text="win cash", label="spam")
    with pytest.raises(UnknownId) as refusal:
        model.label("nobody", "ham")
    problem = refusal.value.problem
    assert (problem["code"], problem["place"]) == ("unknown_id", "nobody")
    assert problem["message"] == str(refusal.value)


@pytest.mark.parametrize("suffix", ["teacher", "erasing", "in"])
def test_one_broken_model_leaves_the_others_listed(models, server, client, suffix):
    for name in ("broken", "sound"):
        models(name).create()
    client.set(key(suffix, "broken"), "of the wrong type")
    broken, sound = list_models(server.url)
    assert len(broken["problems"]) == 1
    assert broken["problems"][0] not in sound["problems"]


def test_a_program_can_raise_our_errors_as_it_would_any_other():
    assert str(UnknownId()) == ""
    assert UnknownId(KeyError("x"), 2).args[1] == 2
