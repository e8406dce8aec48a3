"""History, undo, bursts, and corrections that stick."""

import math
import shlex
from datetime import UTC, datetime

import pytest

from bayestream import InvalidInput, UnknownId
from tests.release.stored import dump_keys
from tests.support.data import ROOT, rows
from tests.support.desk import burst, figures
from tests.support.models import (
    SPAM_AND_HAM,
    SteppedWorker,
    documents,
    drain,
    now,
    teach,
    weights,
)
from tests.support.servers import eventually, free_port
from tests.support.streams import WorkerProcess, metrics, word_counts, xadd

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
TOPICS = [(f"topic{n % 8} thing{n % 5} other{n % 11}", f"label{n % 8}") for n in range(400)]


def story(model, example_id):
    return [(each["label"], each["by"], each["state"]) for each in model.history(example_id)]


def test_undo_restores_and_leaves_later_corrections_alone(model, client):
    model.learn_many(SPAM_AND_HAM, ids=list("abcd"), by="ann")
    before = word_counts(client)
    for example_id in "abc":
        model.label(example_id, "junk", by="macro")
    model.learn(id="d", text="another text", label="junk", by="macro")
    model.learn(id="new", text="never labelled before", label="junk", by="macro")
    model.label("a", "spam", by="bob")

    planned = model.undo(by="macro", dry_run=True)
    assert documents(model) == {"junk": 4, "spam": 1}
    assert model.undo(by="macro", undone_by="cy") == planned | {"dry_run": False}
    assert (planned["labels"], planned["restored"], planned["removed"]) == (5, 3, 1)
    assert word_counts(client) == before
    assert story(model, "b") == [
        ("ham", "ann", "current"),
        ("junk", "macro", "undone"),
        ("ham", "cy", "undo"),
    ]
    assert story(model, "new") == [("junk", "macro", "undone"), (None, "cy", "undo")]
    assert model.undo(by="macro")["labels"] == 0
    model.undo(by="bob")
    assert story(model, "a")[0] == ("spam", "ann", "current")
    assert not model.check()


def test_undo_by_time_and_label(model):
    teach(model, SPAM_AND_HAM)
    since = now()
    model.label("e0", "x")
    model.label("e1", "y")
    until = now()
    model.label("e2", "x")
    assert [each["id"] for each in model.undo(since, until, label="x")["changes"]] == ["e0"]
    assert documents(model) == {"spam": 1, "y": 1, "x": 1, "ham": 1}


def test_undo_finds_an_earlier_label_that_was_committed_later(model, server, client):
    teach(model, SPAM_AND_HAM)
    workers = [SteppedWorker(server.url), SteppedWorker(server.url)]
    for worker, by in zip(workers, ("ann", "macro"), strict=True):
        xadd(client, [{"id": "e0", "label": f"of {by}", "by": by}])
        worker.read()
    for worker in workers[::-1]:
        worker.commit()
    assert model.undo(by="macro")["changes"][0]["restored"] == "of ann"


def test_a_label_that_was_taken_back_can_be_given_again(model):
    teach(model, SPAM_AND_HAM)
    before = model.status()["quality"]
    model.predict("cash for lunch", id="m1")
    model.label("m1", "ham", by="ann")
    assert not model.review()
    model.undo(by="ann", ids=["m1"])
    assert [item["id"] for item in model.review()] == ["m1"]
    after = model.status()["quality"]
    assert [after[name] for name in ("scored", "accuracy", "confusions")] == [
        before[name] for name in ("scored", "accuracy", "confusions")
    ]
    model.label("m1", "spam", by="ann")
    assert documents(model) == {"spam": 3, "ham": 2}


def test_flipping_moves_no_weight_and_never_loses_the_good_label(models):
    teach(model := models(), TOPICS)
    before = weights(model)
    for flip in range(14):
        model.label("e0", f"label{1 + flip % 2}", by="macro")
    assert weights(model) == before
    assert len(model.history("e0")) == 10
    (change,) = model.undo(by="macro")["changes"]
    assert (change["id"], change["label"], change["restored"]) == ("e0", "label2", "label0")


def test_undo_takes_back_what_bad_new_examples_did_to_the_weights(models, monkeypatch):
    monkeypatch.setattr("bayestream.operations.undo._MOST_REHEARSALS", 0)  # They move them too.
    teach(model := models(), TOPICS)
    before, answer = weights(model), model.predict("topic1 thing1")
    wrong = [(f"topic{n % 8} x{n}", f"label{n * 7 % 11 % 8}") for n in range(600)]
    model.learn_many(wrong, by="macro")
    moved = math.dist(weights(model), before)
    model.undo(by="macro")
    assert moved > 0.3
    assert weights(model) == before
    assert model.predict("topic1 thing1").confidence == pytest.approx(answer.confidence, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["undo"], "say what to undo"),
        (["undo", "--since", "soon"], "cannot read the time"),
        (["undo", "--since", "1h", "--until", "2h"], "before its start"),
        (["undo", "--since", "1h", "--label", "spma"], "nearest is 'spam'"),
        (["undo", "--since", "1h"], "pass --yes"),
        (["history", "nobody"], "no kept example"),
        (["examples", "--label", "nothing"], "no label"),
    ],
)
def test_mistakes_change_nothing(model, cli, client, arguments, cause):
    teach(model, SPAM_AND_HAM)
    before = dump_keys(client)
    assert cause in cli(*arguments, code=2).stderr
    assert dump_keys(client) == before


def test_a_forgotten_id_has_no_history(model):
    model.learn(id="m0", text="hi", label="a")
    model.forget("m0")
    with pytest.raises(UnknownId):
        model.history("m0")


def test_examples_are_filtered_paged_and_read_back(model, models, cli, client, tmp_path):
    model.learn_many([*SPAM_AND_HAM, ('=1+1, "two"\nlines', "ham")], ids=list("abcde"), by="ann")
    model.label("a", "ham", by="bob")
    for flags, ids in {"--label spam": "c", "--by bob": "a", "--containing CASH": "ca"}.items():
        assert [each["id"] for each in cli.lines("examples", *flags.split())] == list(ids)
    first = model.example_page(limit=3)
    rest = model.example_page(after=first["next"])
    assert [each["id"] for each in first["examples"] + rest["examples"]] == list("aedcb")
    assert rest["next"] is None
    for form in ("csv", "jsonl"):
        (tmp_path / f"f.{form}").write_text(cli("examples", "--format", form).stdout)
        models(form, kind=model.configure().kind).seed(tmp_path / f"f.{form}")
        assert word_counts(client, form) == word_counts(client)


def test_without_texts_there_is_nothing_to_go_back_to(models):
    teach(model := models(keep_text=False), SPAM_AND_HAM)
    for action in (lambda: model.undo(LONG_AGO), model.examples, model.rebuild):
        with pytest.raises(InvalidInput, match="no-keep-text"):
            action()


def test_a_burst_is_withstood_named_and_undone(data, models, cli, client):
    label = rows("banking77", "train")[0][1]
    burst(clean := models("clean"), [label], bad=False)
    burst(model := models(), [label])
    after = figures(model, "banking77")
    assert after["accuracy"] >= 0.76
    assert after["right at 0.95"] >= 0.95
    assert not clean.status()["warnings"]
    (warning,) = model.status()["warnings"]
    assert f"labels {label!r} by 'macro' since 20" in warning

    cli(*shlex.split(warning.partition("run: bayestream ")[2]), "--yes")
    assert word_counts(client) == word_counts(client, "clean")
    assert figures(model, "banking77")["accuracy"] > figures(clean, "banking77")["accuracy"] - 0.01
    assert not model.status()["warnings"]


def test_the_metrics_name_a_burst_of_relabels(model, server, client):
    teach(model, TOPICS)
    port, by = free_port(), 'the "new" one'
    xadd(client, [{"id": f"e{n}", "label": f"label{(n + 3) % 8}", "by": by} for n in range(100)])
    with WorkerProcess(server.url, "--metrics-port", port) as worker:
        eventually(lambda: "suspect burst" in worker.log and "burst_labels{" in metrics(port))
        assert r'by="the \"new\" one"' in metrics(port)
        assert "bayestream undo --burst" in metrics(port)
        assert "new" not in worker.log
        model.undo(by=by)
        eventually(lambda: "burst_labels{" not in metrics(port))


def test_a_real_flood_of_one_label_is_learned(models):
    teach(model := models(), TOPICS)
    flood = [(f"site down error{n % 9} since {n}", "label3") for n in range(200)]
    model.learn_many(flood)
    assert model.predict("is the site down").label == "label3"
    assert [model.predict(f"topic{n} thing1").label for n in range(8)] == [
        f"label{n}" for n in range(8)
    ]


def test_a_correction_sticks_and_says_why(models, cli):
    case = ROOT / "tests" / "cases" / "correction"
    probe, right = ((case / name).read_text().strip() for name in ("probe.txt", "correct-to.txt"))
    for kind in ("boosted", "classic"):
        models(kind).seed(case / "train.csv", kind=kind)
        models(kind).learn(text=probe, label=right, id="fix")
    assert models("classic").predict(probe).label == "spam"
    model = models("boosted")
    assert model.predict(probe, min_confidence=0.99).label == right
    assert (
        "this very text was corrected" in cli("predict", probe, "--explain", "-m", "boosted").stdout
    )
    model.learn_many(TOPICS * 3)
    assert model.predict(probe).label == right
    assert model.predict(probe, min_confidence=0.99).reason == "low_confidence"
    model.forget("fix")
    assert model.predict(probe).label == "spam"


@pytest.mark.parametrize(("agreeing", "winner"), [(1, "label5"), (2, "label5"), (3, "label1")])
def test_one_stray_label_does_not_overrule_many(models, agreeing, winner):
    teach(model := models(), TOPICS)
    model.learn_many([("topic1 again", "label1")] * agreeing)
    model.learn(text="topic1 again", label="label5")
    assert model.predict("topic1 again").label == winner


def test_a_correction_that_waits_on_the_stream_outlives_an_undo(model, server, client):
    model.learn(id="old", text="lunch", label="ham", by="ann")
    for example_id in ("old", "new"):
        model.learn(id=example_id, text="lunch", label="junk", by="macro")
    xadd(client, [{"id": "old", "label": "food"}, {"id": "new", "text": "tea", "label": "drink"}])
    model.undo(by="macro")
    drain(server.url)
    assert word_counts(client) == {"food": {"lunch": 1}, "drink": {"tea": 1}}


def test_a_label_that_someone_else_agreed_with_stays(model):
    model.learn(id="a", text="win cash", label="spam", by="macro")
    for _ in range(2):
        model.label("a", "spam", by="ann")
    assert story(model, "a") == [("spam", "macro", "replaced"), ("spam", "ann", "current")]
    assert model.undo(by="macro")["changes"] == []
    assert documents(model) == {"spam": 1}


def test_a_sender_is_read_the_same_way_everywhere(model, server, client):
    teach(model, SPAM_AND_HAM)
    with pytest.raises(InvalidInput, match="say what to undo"):
        model.undo(by=" ")
    xadd(client, [{"data": '{"id": "e0", "label": "ham", "by": 42}'}])
    drain(server.url)
    assert [each["id"] for each in model.examples(by=42)] == ["e0"]
    assert model.undo(by=" 42", ids=["e0", "e0"])["restored"] == 1


def test_a_stretch_may_be_all_of_time(model):
    teach(model, SPAM_AND_HAM)
    assert model.undo(datetime.min, datetime.max)["removed"] == 4
