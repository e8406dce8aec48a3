"""One fact about a model costs no whole status."""

import subprocess
import sys

import pytest
from fastapi.testclient import TestClient

from bayestream import list_models
from bayestream_web.access import Access
from bayestream_web.app import create_app
from bayestream_web.models import Models
from tests.support.models import SPAM_AND_HAM


def forbid(monkeypatch, *names):
    for name in names:
        monkeypatch.setattr(name, lambda *_, name=name, **__: pytest.fail(f"{name} was called"))


@pytest.fixture
def model(models, monkeypatch):
    made = models()
    made.learn_many(SPAM_AND_HAM)
    made.predict("cash", id="waiting")
    forbid(monkeypatch, "bayestream.Model.status", "bayestream.store.redis.host.memory")
    return made


@pytest.fixture
def no_scoring(model, monkeypatch):
    forbid(monkeypatch, "bayestream.engine.scorer.Scorer.__init__")


@pytest.mark.usefixtures("no_scoring")
def test_configure_and_the_list_tell_of_an_unmet_target(model, cli, server):
    warned = cli("configure", "--target-precision", "0.99").stderr
    (unmet,) = [each for each in model.problems() if each["code"] == "unmet_target"]
    assert unmet["message"] in warned
    (listed,) = cli.json("models")
    assert [listed] == list_models(server.url)
    assert unmet in listed["problems"]
    assert listed["warnings"] == [each["message"] for each in listed["problems"]]
    assert "problems" not in model.summary()


def test_predict_tells_of_it_too(model, cli, monkeypatch):
    model.configure(target_precision=0.99)
    forbid(monkeypatch, "bayestream.operations.status.figures_of_today")
    assert "too few labels" in cli("predict", "cash").stderr


@pytest.mark.usefixtures("no_scoring")
def test_send_and_a_drop_over_http(cli, server):
    assert "ignores it" in cli("send", "cash", "--with", "title=x").stderr
    app = create_app(Models(server.url, "default", with_workers=False), Access())
    with TestClient(app, base_url="http://localhost") as http:
        assert "Out-Of-Reach" in http.delete("/v1/models/default?confirm=default").headers


def test_they_agree_with_the_status(models, tmp_path):
    rows = "".join(f'"about {text}","{text}",{label}\n' for text, label in SPAM_AND_HAM)
    (tmp_path / "rows.csv").write_text(f"subject,body,label\n{rows}")
    model = models()
    model.seed(tmp_path / "rows.csv")
    status = model.status()
    assert model.subject_names() == status["subject_names"] != []
    assert model.server() == status["server"]


def test_evaluate_and_tune_have_problems(model, tmp_path):
    rows = "".join(f'"{text}",{label}\n' for text, label in SPAM_AND_HAM * 3)
    (tmp_path / "rows.csv").write_text(f"text,label\n{rows},spam\n")
    evaluated = model.evaluate(tmp_path / "rows.csv")
    assert evaluated["problems"][-1]["code"] == "rows_already_learned"
    for report in (evaluated, model.tune(tmp_path / "rows.csv", alphas=[1], semantic=False)):
        assert report["warnings"] == [each["message"] for each in report["problems"]] != []


def test_the_command_starts_without_what_a_prediction_does_not_need():
    program = "import sys, bayestream_cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"scipy", "pydantic", "bayestream.files.reader"} & {*loaded}
