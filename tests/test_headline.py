"""`status` and the metrics lead with one accuracy, what it rests on, and how old it is."""

import math
import time
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bayestream import metrics_text
from bayestream_cli.views.headline import estimate_line
from tests.support.replay import Desk, corrections
from tests.support.servers import eventually, free_port
from tests.support.streams import WorkerProcess, metrics
from tests.test_changes import REORGANISED, traffic


def correct_mistakes(model):
    """The teams have changed, so there are some."""
    Desk(model, corrections(delay=0)).work(traffic(300, REORGANISED))
    return model.status()["quality"]["estimate"]


def lines(cli):
    """By heading."""
    return {line.split("  ")[0]: line for line in cli("status").stdout.splitlines()}


def series(text, name):
    families = text_string_to_metric_families(text)
    (found,) = (each for each in families if each.name == f"bayestream_{name}")
    return {each.labels.get("basis"): each.value for each in found.samples}


@pytest.fixture
def taught(models):
    Desk(model := models()).teach(traffic(300))
    return model


def test_corrections_give_an_upper_bound_and_no_other_accuracy(taught, cli):
    estimate, shown = correct_mistakes(taught), lines(cli)
    assert f"at most {estimate['accuracy']:.1%}: an upper bound" in shown["accuracy"]
    assert f"corrected {estimate['labels']} of {estimate['answers']} answers" in shown["accuracy"]
    assert "upper bound" in shown["trend"]
    whole = cli("status").stdout
    assert "bayestream review" in whole
    assert "recall are not known while only mistakes get a label" in whole
    assert " 0.0%" not in whole


def test_a_seeded_figure_says_so(cli, tmp_path):
    rows = "".join(f"{message['text']},{label}\n" for message, label in traffic(300))
    (path := tmp_path / "tickets.csv").write_text("text,label\n" + rows)
    cli("seed", path)
    assert "seeded rows" in lines(cli)["accuracy"]


def test_a_new_threshold_hides_the_trend_from_before_it(taught, cli):
    assert "trend" in lines(cli)
    taught.configure(min_confidence=0.9)
    assert {"precision", "answered", "trend"} & lines(cli).keys() == {"precision", "answered"}


def test_the_line_tells_the_age_or_that_nothing_is_known(taught):
    estimate = taught.status()["quality"]["estimate"]
    then = (datetime.now(UTC) - timedelta(days=3, hours=1)).isoformat()
    assert estimate_line(estimate | {"time": then})[1].endswith("as of 3 days ago")
    unknown = estimate | {"basis": "corrections", "accuracy": None, "interval": None}
    assert estimate_line(unknown)[1].startswith("not known yet: only mistakes")


def test_a_worker_and_serve_have_the_current_estimate(taught, server):
    port = free_port()
    with WorkerProcess(server.url, "--metrics-port", port) as worker:
        eventually(lambda: "consuming" in worker.log and 'basis="stream"' in metrics(port))
        estimate = correct_mistakes(taught)
        expected = {"corrections": estimate["accuracy"]}
        eventually(lambda: series(metrics(port), "estimated_accuracy") == expected)
        for text in (metrics(port), metrics_text(server.url)):
            assert series(text, "estimated_accuracy") == expected
            assert series(text, "live_accuracy") == {None: estimate["accuracy"]}
            assert series(text, "estimate_labels") == {None: estimate["labels"]}
            assert abs(series(text, "estimate_timestamp_seconds")[None] - time.time()) < 60
            assert series(text, "threshold") == {None: 0}


def test_the_threshold_is_nan_while_a_target_cannot_be_shown(taught, server):
    taught.configure(target_precision=0.999)
    assert math.isnan(series(metrics_text(server.url), "threshold")[None])
