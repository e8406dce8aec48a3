"""Ids, relabelling, forgetting, retention and the window, through direct calls."""

import time
from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from bayestream import InvalidInput, UnknownId
from tests.support.models import SPAM_AND_HAM, documents, expected_words, problems, teach
from tests.support.streams import key, word_counts

ids = st.sampled_from([f"id{n}" for n in range(20)])
labels = st.sampled_from("XYZ")
texts = st.lists(st.sampled_from([*"abcde", "?"]), min_size=1, max_size=4).map(" ".join)


def test_any_steps_agree_with_a_plain_model(models, client, kind):
    class Corrections(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            client.flushall()
            self.writers = [models(kind=kind), models()]
            self.examples = {}  # oldest first
            self.window = 0

        @property
        def model(self):
            self.writers.reverse()  # So that each has to follow the other.
            return self.writers[0]

        def put(self, example_id, text, label):
            if self.examples.get(example_id) != (text, label):
                self.examples.pop(example_id, None)
                self.examples[example_id] = (text, label)
            self.apply_window()

        def apply_window(self):
            self.examples = dict(list(self.examples.items())[-self.window :])

        @rule(steps=st.lists(st.tuples(ids, texts, labels), min_size=1, max_size=8))
        def learn(self, steps):
            for example_id, text, label in steps:
                self.model.learn(id=example_id, text=text, label=label)
                self.put(example_id, text, label)

        @rule(example_id=ids)
        def repeat(self, example_id):
            if example_id in self.examples:
                self.learn([(example_id, *self.examples[example_id])])

        @rule(example_id=ids, label=labels)
        def relabel(self, example_id, label):
            if example_id in self.examples:
                self.model.label(example_id, label)
                self.put(example_id, self.examples[example_id][0], label)
            else:
                with pytest.raises(UnknownId):
                    self.model.label(example_id, label)

        @rule(example_id=ids)
        def forget(self, example_id):
            if self.examples.pop(example_id, None):
                self.model.forget(example_id)
            else:
                with pytest.raises(UnknownId):
                    self.model.forget(example_id)

        @rule(size=st.sampled_from([0, 3, 15]))
        def set_window(self, size):
            self.model.configure(window=size)
            self.window = size
            self.apply_window()

        @invariant()
        def counts_agree(self):
            expected, status = expected_words(self.examples.values(), kind), self.model.status()
            assert word_counts(client) == expected
            assert status["vocabulary"] == len(set().union(*expected.values()))
            assert status["labels"] == {
                label: {"documents": count, "words": sum(expected.get(label, {}).values())}
                for label, count in Counter(label for _, label in self.examples.values()).items()
            }

        def teardown(self):
            assert not problems(self.model)
            for example_id in self.examples:
                self.model.forget(example_id)
            assert not client.exists(key("cells"))
            assert not word_counts(client)

    run_state_machine_as_test(Corrections, settings=settings(max_examples=25))


def test_forgetting_everything_leaves_no_misses(models, client):
    model = models(kind="boosted")
    teach(model, [(f"w{n % 7} w{n % 5} x{n}", f"label{n % 3}") for n in range(200)])
    evidence = model.explain("w1 w2")["evidence"]
    assert any(any(item["correction"].values()) for item in evidence)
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


def now():
    time.sleep(0.003)  # Times are kept to the millisecond.
    moment = datetime.now(UTC)
    time.sleep(0.003)
    return moment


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
