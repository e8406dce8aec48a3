"""Renaming, merging, removing and listing labels."""

import random

import pytest

from bayestream import InvalidInput, open_model
from bayestream.store import word_hashes
from tests.support.models import SPAM_AND_HAM, documents, drain, expected_words, teach
from tests.support.servers import RedisServer
from tests.support.streams import WorkerProcess, dead_letters, key, labelled, word_counts, xadd

ROWS = [(f"w{n % 31} v{n % 7} u{n}", "abc"[n % 3]) for n in range(150)]


def test_a_rename_reaches_a_worker_and_the_old_name_still_works(model, server, client, cli):
    teach(model, SPAM_AND_HAM)
    records = client.hgetall(key("examples"))
    with WorkerProcess(server.url):
        assert model.wait(model.send("cash"), 30).label == "spam"
        cli("labels", "rename", "spam", "junk")
        assert client.hgetall(key("examples")) == records
        model.send("free prize", label="spam")
        assert model.wait(model.send("cash"), 30).label == "junk"
    assert [(each["label"], each["documents"], each["aliases"]) for each in cli.json("labels")] == [
        ("ham", 2, []),
        ("junk", 3, ["spam"]),
    ]
    assert word_counts(client).keys() == {"ham", "junk"}


def test_a_merge_that_was_cut_short_is_finished_by_a_worker(kind, monkeypatch):
    monkeypatch.setattr(word_hashes, "_WORDS_PER_STEP", 5)
    with (
        RedisServer("--hash-max-listpack-entries", 0) as server,
        open_model(url=server.url) as model,
    ):
        model.create(kind=kind)
        teach(model, ROWS)
        with monkeypatch.context() as patched:
            patched.setattr("bayestream.operations.labels.settle", lambda store: None)
            model.merge_labels(["a", "b"], into="both")
        assert documents(model) == {"both": 100, "c": 50}
        assert not model.check()
        xadd(server.client, [{"id": "e0", "op": "forget"}, *labelled([("w1 new", "b")])])
        drain(server.url)
        rows = [(text, "c" if label == "c" else "both") for text, label in ROWS[1:]]
        assert word_counts(server.client) == expected_words([*rows, ("w1 new", "both")], kind)
        assert not server.client.keys(key("merged:*"))


def test_removing_a_label_takes_its_older_examples_too(model, client, kind):
    model.configure(keep_examples=30)
    teach(model, ROWS)
    assert model.remove_label("a") == 50
    expected = expected_words([row for row in ROWS if row[1] != "a"], kind)
    assert word_counts(client) == expected
    assert model.status()["vocabulary"] == len(set().union(*expected.values()))
    assert model.status()["kept_examples"] == 20
    model.learn(text="w1", label="a")
    assert word_counts(client)["a"] == {"w1": 1}
    assert not model.check()


def test_a_typo_goes_to_dead_with_the_nearest_label(server, client, cli, models):
    cli("create", "--labels", "billing, technical", "--label-confidence", "billing=0.9")
    xadd(client, labelled([("my card", "biling"), ("a crash", "technical")]))
    drain(server.url)
    assert b"the nearest is 'billing'" in dead_letters(client)[0][b"reason"]
    cli("labels", "rename", "billing", "money")
    models().learn(text="my card", label="billing")
    settings = models().configure()
    assert (settings.labels, settings.label_confidence) == (("money", "technical"), {"money": 0.9})
    assert documents(models()) == {"money": 1, "technical": 1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rename", "spma", "x"], "nearest is 'spam'"),
        (["rename", "spam", "ham"], "labels merge"),
        (["merge", "spam", "nothing", "--into", "ham", "--yes"], "no label"),
        (["merge", "spam", "--into", "ham"], "pass --yes"),
        (["remove", "nothing", "--yes"], "no label"),
        (["remove", "spam"], "pass --yes"),
        (["-m", "other", "remove", "spam", "--yes"], "put the flags after"),
    ],
)
def test_mistakes_change_nothing(model, cli, client, arguments, cause):
    teach(model, SPAM_AND_HAM)
    assert cause in cli("labels", *arguments, code=2).stderr
    assert cli.json("labels", "remove", "spam", "--dry-run")["examples"] == 2
    assert documents(model) == {"ham": 2, "spam": 2}


@pytest.mark.parametrize("operation", ["configure", "rebuild"])
def test_a_threshold_for_an_unknown_label_is_refused(model, operation):
    teach(model, SPAM_AND_HAM)
    with pytest.raises(InvalidInput, match="no label 'spma'"):
        getattr(model, operation)(label_confidence={"spma": 0.9})


def test_a_removed_label_leaves_no_cells(model, client):
    model.configure(keep_examples=0)
    teach(model, [("win cash", "spam")])
    model.remove_label("spam")
    assert not client.exists(key("cells"))


@pytest.fixture
def renamed(models):
    teach(model := models(), [("a", "old"), ("b", "second"), ("c", "third")])
    model.rename_label("old", "new")
    return model


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.merge_labels(["second", "third"], into="old"), "is now called 'new'"),
        (lambda m: m.merge_labels(["OLD", "third"], into="third"), "is now called 'new'"),
        (
            lambda m: m.merge_labels(["second", "third"], into="New", only_these=True),
            "1 example of",
        ),
        (lambda m: m.rename_label("old", "other"), "is now called 'new'"),
        (lambda m: m.rename_label("second", "Old"), "an old name of 'new'"),
    ],
)
def test_an_old_name_or_a_third_label_is_never_changed_unseen(renamed, change, cause):
    before = renamed.labels()
    with pytest.raises(InvalidInput, match=cause):
        change(renamed)
    assert renamed.labels() == before


def test_a_merge_tells_of_a_third_label_and_can_be_run_again(renamed, cli):
    assert (
        "which has 1 example of its own"
        in cli("labels", "merge", "second", "--into", "third", "--yes").stdout
    )
    renamed.merge_labels(["second"], into="third")
    renamed.rename_label("old", "new")
    assert [(e["label"], e["documents"]) for e in renamed.labels()] == [("new", 1), ("third", 2)]


def test_removing_an_old_name_frees_it_and_takes_no_example(renamed):
    assert renamed.remove_label("old") == 0
    renamed.rename_label("second", "old")
    assert [each["label"] for each in renamed.labels()] == ["new", "old", "third"]


@pytest.mark.parametrize(
    ("own", "common", "after", "is_said"),
    [
        ({"billing": 0.9}, 0.5, {"orders": 0.9}, True),
        ({"billing": 0.3}, 0.5, {}, True),
        ({"billing": 0.6, "shipping": 0.8}, 0.9, {"orders": 0.8}, True),
        ({"billing": 0.6, "shipping": 0.6}, 0, {"orders": 0.6}, False),
        ({"technical": 0.9}, 0, {"technical": 0.9}, False),
    ],
)
def test_a_merge_keeps_the_strictest_threshold_and_says_so(
    model, cli, caplog, own, common, after, is_said
):
    model.learn_many([("invoice", "billing"), ("parcel", "shipping"), ("crash", "technical")])
    model.configure(label_confidence=own, min_confidence=common)
    preview = cli("labels", "merge", "billing", "shipping", "--into", "orders", "--dry-run")
    merged = model.merge_labels(["billing", "shipping"], into="orders")
    assert (merged, merged.threshold) == (2, after.get("orders"))
    assert model.configure().label_confidence == after
    said = ["threshold" in each for each in (preview.stderr, caplog.text, str(merged.problems))]
    assert said == [is_said] * 3


def test_a_targets_threshold_follows_a_merge(model):
    chance = random.Random(0)
    texts = {"refund": "money back", "invoice": "money back", "bug": "it crashes"}
    labels = chance.choices(list(texts), k=400)
    model.learn_many([(f"{texts[label]} w{n}x", label) for n, label in enumerate(labels)])
    model.configure(target_precision=0.95)
    before = model.status()["quality"]["threshold"]
    for _ in range(2):
        model.merge_labels(["refund", "invoice"], into="billing")
        assert model.status()["quality"]["threshold"] < 0.5 < before
    assert model.check() == []
