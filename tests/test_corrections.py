"""Ids, relabelling, forgetting, retention and the window, through direct calls."""

from datetime import UTC, datetime

import pytest

from bayestream import InvalidInput, UnknownId
from tests.support.models import SPAM_AND_HAM, documents, now, problems, store_of, teach
from tests.support.streams import key, word_counts


def test_forgetting_everything_leaves_no_misses(models, client):
    model = models(kind="boosted")
    teach(model, [(f"w{n % 7} w{n % 5} x{n}", f"label{n % 3}") for n in range(200)])
    store = store_of(model)
    assert any(cells.misses.any() for cells in store.all_cells(store.current()))
    assert len(model.forget_since(datetime(2000, 1, 1, tzinfo=UTC))) == 200
    assert not client.exists(key("cells"))


def test_a_repeated_correction_counts_once(model, client):
    for label in ("spam", "ham", "ham", "ham"):
        model.learn(id="m1", text="hello there", label=label)
    assert word_counts(client) == {"ham": {"hello": 1, "there": 1}}
    assert documents(model) == {"ham": 1}


def test_emptied_words_and_labels_vanish_with_the_text(model, client):
    model.learn(text="red apple", label="a")
    model.forget(model.learn(text="blue sky", label="b"))
    assert documents(model) == {"a": 1}
    assert model.status()["vocabulary"] == 2
    assert b"blue sky" not in b"".join(client.hvals(key("examples")))


def test_a_confident_example_can_be_relabelled(model, client):
    text = "win cash prize money free offer click here now today"
    teach(model, [(text, "spam"), ("lunch at noon with the team", "ham")] * 30)
    assert model.predict(text).confidence > 0.999
    model.label("e0", "ham")
    assert word_counts(client)["ham"]["cash"] == 1
    assert documents(model) == {"spam": 29, "ham": 31}


def test_a_stretch_of_time_is_rolled_back(model):
    teach(model, SPAM_AND_HAM, "before")
    since = now()
    teach(model, SPAM_AND_HAM, "bad")
    until = now()
    teach(model, SPAM_AND_HAM, "after")
    assert model.forget_since(since, until, label="ham", dry_run=True) == ["bad1", "bad3"]
    assert documents(model) == {"ham": 6, "spam": 6}
    assert model.forget_since(since, until) == ["bad0", "bad1", "bad2", "bad3"]
    assert documents(model) == {"ham": 4, "spam": 4}


def test_old_examples_stay_counted_but_not_correctable(model):
    model.configure(keep_examples=2)
    teach(model, SPAM_AND_HAM)
    with pytest.raises(UnknownId, match="latest 2 learned examples"):
        model.forget("e1")
    model.forget("e2")
    assert documents(model) == {"ham": 2, "spam": 1}


def test_kept_examples_stay_within_their_bytes(model, client):
    model.configure(keep_bytes=5000)
    teach(model, [(f"{'word ' * 100}{n}", "ab"[n % 2]) for n in range(50)])
    assert 4000 < sum(map(len, client.hvals(key("examples")))) <= 5000
    assert documents(model) == {"a": 25, "b": 25}


def test_without_text_retries_are_recognised_and_forgetting_is_refused(models, client, kind):
    model = models(kind=kind, keep_text=False)
    for label in ("spam", "spam", "ham"):
        model.learn(id="m1", text="secret sentence here", label=label)
    assert documents(model) == {"ham": 1}
    assert b"secret" not in b"".join(client.hvals(key("examples")))
    with pytest.raises(InvalidInput, match="no-keep-text"):
        model.forget("m1")


def test_turning_text_off_deletes_the_kept_texts(model, client):
    teach(model, SPAM_AND_HAM)
    model.configure(keep_text=False)
    assert not client.exists(key("examples"))
    assert not problems(model)
