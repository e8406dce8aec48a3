"""The published figures for the real data sets."""

import shlex

import pytest

from tests.support.data import rows
from tests.support.models import documents, drain, expected_words
from tests.support.streams import (
    WorkerProcess,
    labelled,
    predictions,
    unlabelled,
    word_counts,
    xadd,
)

SPOOKY_CONFUSION = {
    "EAP": {"EAP": 1950, "HPL": 138, "MWS": 282},
    "HPL": {"EAP": 208, "HPL": 1370, "MWS": 112},
    "MWS": {"EAP": 171, "HPL": 81, "MWS": 1561},
}


def drain_with_two_workers(server):
    with WorkerProcess(server.url, "--drain") as one, WorkerProcess(server.url, "--drain") as two:
        assert (one.wait(120), two.wait(120)) == (0, 0)


@pytest.fixture
def spooky(data, cli):
    cli("create", "--kind", "classic")
    cli("seed", data / "spooky" / "train.csv")


def test_the_main_job(data, server, client, models, cli):
    model, train, test = models(kind="classic"), rows("spooky", "train"), rows("spooky", "test")
    xadd(client, labelled(train))
    drain_with_two_workers(server)
    entries = xadd(client, unlabelled(test))
    drain_with_two_workers(server)

    status = cli.json("status")
    assert status["vocabulary"] == 22_236
    assert status["labels"] == {
        "EAP": {"documents": 5530, "words": 140_822},
        "HPL": {"documents": 3945, "words": 109_814},
        "MWS": {"documents": 4231, "words": 116_898},
    }
    truth = {entry: label for entry, (_, label) in zip(entries, test, strict=True)}
    confusion = {label: dict.fromkeys(SPOOKY_CONFUSION, 0) for label in SPOOKY_CONFUSION}
    for answer in predictions(client):
        confusion[truth.pop(answer["id"])][answer["label"]] += 1
    assert confusion == SPOOKY_CONFUSION

    explained = model.explain(train[0][0])
    published = {"EAP": -272.839415045266, "HPL": -289.179819680819, "MWS": -288.379337717458}
    assert explained["scores"] == pytest.approx(published, rel=0, abs=1e-9)
    uniform = next(each for each in explained["evidence"] if each["feature"] == "uniform")
    assert (uniform["count"]["EAP"], round(uniform["log_likelihood"]["EAP"], 6)) == (1, -11.308714)

    cli("create", "-m", "seeded", "--kind", "classic")
    cli("seed", "-m", "seeded", data / "spooky" / "train.csv")
    assert word_counts(client, "seeded") == word_counts(client)


def test_evaluate_gives_every_statistic(data, spooky, cli):
    report = cli.json("evaluate", data / "spooky" / "test.csv")
    assert report["confusion"] == SPOOKY_CONFUSION
    overall = [report[name] for name in ("accuracy", "no_information_rate", "kappa")]
    overall += report["accuracy_interval"]
    assert [round(value, 4) for value in overall] == [0.8311, 0.4035, 0.7438, 0.8213, 0.8406]
    assert f"{report['mcnemar_p']:.3e}" == "4.802e-10"
    assert round(report["labels"]["EAP"]["f1"], 7) == 0.8299638
    for name, values in {
        "recall": [0.8228, 0.8107, 0.8610],
        "specificity": [0.8918, 0.9476, 0.9030],
        "precision": [0.8373, 0.8622, 0.7985],
        "negative_predictive_value": [0.8815, 0.9253, 0.9357],
        "balanced_accuracy": [0.8573, 0.8791, 0.8820],
    }.items():
        assert [round(label[name], 4) for label in report["labels"].values()] == values


def test_top_words(spooky, cli):
    frequent = cli.json("top", "EAP")["EAP"]["frequent"]
    assert {each["word"]: each["count"] for each in frequent[:5]} == {
        "the": 10_541,
        "of": 6285,
        "and": 4078,
        "to": 3326,
        "a": 3298,
    }


def test_tune_on_ford(data, cli, client):
    train, test = data / "ford" / "train.csv", data / "ford" / "test.csv"
    outcome = cli.json("tune", train, "--test", test, "--no-semantic")
    plain = {
        each["alpha"]: each["accuracy"] for each in outcome["results"] if not each["stop_words"]
    }
    published = {0: 0.6661, 1: 0.7055, 5: 0.699, 10: 0.6805, 50: 0.6355, 100: 0.6199, 1000: 0.5546}
    assert {alpha: plain[alpha] for alpha in published} == pytest.approx(published, abs=0.001)
    assert not client.dbsize()
    assert cli.json(*shlex.split(outcome["command"])[1:])["kind"] == "boosted"


@pytest.mark.parametrize(
    ("name", "flags", "learned", "skipped", "labels", "counts"),
    [
        ("spooky-train.csv", [], 19_579, 0, 3, {"EAP": 7900, "HPL": 5635, "MWS": 6044}),
        ("ford-train_data.csv", [], 59_002, 1113, 6, {}),
        ("banking77-train.csv", [], 10_003, 0, 77, {}),
        ("SMSSpamCollection", [], 5574, 0, 2, {"spam": 747}),
        ("sms-kaggle.csv", ["--encoding", "latin-1"], 5572, 0, 2, {"spam": 747}),
    ],
)
def test_files_as_downloaded(data, cli, models, name, flags, learned, skipped, labels, counts):
    model = models(kind="classic")
    summary = cli.json("seed", data / "raw" / name, *flags)
    assert (summary["learned"], summary["skipped"]) == (learned, skipped)
    assert len(documents(model)) == labels
    assert counts.items() <= documents(model).items()


def test_a_latin_1_file_names_its_line_and_the_flag(data, cli, client):
    error = cli("seed", data / "raw" / "sms-kaggle.csv", code=2).stderr
    assert "line 7" in error
    assert "--encoding" in error
    assert not client.dbsize()


def rotated(train):
    following = {"EAP": "HPL", "HPL": "MWS", "MWS": "EAP"}
    half = len(train) // 2
    return [(text, following[label]) for text, label in train[:half]] + train[half:]


def sent_when_warned(model, server, stream):
    for start in range(0, len(stream), 250):
        xadd(server.client, labelled(stream[start : start + 250]))
        drain(server.url)
        if any("accuracy fell" in warning for warning in model.status()["warnings"]):
            return start + 250
    return None


def test_drift_is_noticed_soon(data, model, server):
    train = rows("spooky", "train")
    assert 0 < sent_when_warned(model, server, rotated(train)) - len(train) // 2 <= 1000


def test_no_drift_no_warning(data, model, server):
    assert sent_when_warned(model, server, rows("spooky", "train")) is None


def test_a_window_follows_drift(data, models, server, client):
    models(kind="classic", window=5000)
    stream = rotated(rows("spooky", "train"))
    xadd(client, labelled(stream))
    drain(server.url)
    assert word_counts(client) == expected_words(stream[-5000:], "classic")
