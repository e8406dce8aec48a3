"""Any sequence of operations leaves the counts that a plain list of examples gives."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from bayestream import InvalidInput, Stale, UnknownId
from tests.support.models import expected_documents, expected_words, names_in
from tests.support.streams import key, word_counts

ids = st.sampled_from([f"id{n}" for n in range(12)])
labels = st.sampled_from("WXYZ")
MACHINE = "llm"
senders = st.sampled_from(["ann", "bob", MACHINE])
texts = st.lists(st.sampled_from([*"abcd?", "café", "cafe"]), min_size=1, max_size=4).map(" ".join)
MOST_CHANGES = 4  # of one id, so that its history stays within the stated depth


@dataclass
class Given:
    text: str
    labels: set  # each stands for a label whatever its name
    by: str
    at: int


class Plain:
    """The rules of the manual, with no thought for speed."""

    def __init__(self, has_sets):
        self.has_sets = has_sets
        self.examples, self.names, self.aliases, self.window, self.clock = {}, {}, {}, 0, count()

    def label(self, name):
        return self.aliases.get(name) or self.names.get(name)

    def name(self, label):
        return next((name for name, each in self.names.items() if each is label), None)

    def rows(self):
        latest = (past[-1] for past in self.examples.values())
        return [(given.text, set(map(self.name, given.labels))) for given in latest]

    def all_given(self):
        return (given for past in self.examples.values() for given in past)

    def stands(self, given):
        return self.has_sets or bool(given.labels)

    def put(self, example_id, text, names, by):
        label = {self.label(n) or self.names.setdefault(n, object()) for n in names_in(names)}
        past = self.examples.setdefault(example_id, [])
        if by == MACHINE and past and past[-1].by != MACHINE:
            place = sum(each.by == MACHINE for each in past)
            if not place or past[place - 1].labels != label:
                past.insert(place, Given(text, label, by, next(self.clock)))
        elif not past or (past[-1].text, past[-1].labels, past[-1].by) != (text, label, by):
            past.append(Given(text, label, by, next(self.clock)))
        self.tidy()

    def tidy(self):
        kept = [(key, past) for key, past in self.examples.items() if past]
        self.examples = dict(sorted(kept, key=lambda pair: pair[1][-1].at)[-self.window :])

    def undo(self, by):
        for past in self.examples.values():
            if any(each.by == by for each in past):
                past[:] = [each for each in past if each.by != by and self.stands(each)]
        self.tidy()

    def merge(self, label, into):
        self.aliases[self.name(label)] = into
        del self.names[self.name(label)]
        self.aliases = {name: into if to is label else to for name, to in self.aliases.items()}
        for given in self.all_given():
            given.labels = {into if each is label else each for each in given.labels}

    def rename(self, label, new):
        if new in self.names:
            self.merge(self.names[new], label)
        self.aliases[old := self.name(label)] = self.names[new] = label
        del self.names[old]
        self.aliases.pop(new, None)

    def remove(self, label):
        del self.names[self.name(label)]
        self.aliases = {name: to for name, to in self.aliases.items() if to is not label}
        for given in self.all_given():
            given.labels -= {label}
        self.examples = {k: past for k, past in self.examples.items() if self.stands(past[-1])}


@pytest.mark.parametrize("has_sets", [False, True])
def test_any_steps_agree_with_a_plain_model(models, client, kind, has_sets):
    done = Counter()
    choices = [[*each] for each in ("", "W", "WX", "XY", "XZ", "WYZ")] if has_sets else "WXYZ"
    given = st.sampled_from(choices)

    class Steps(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            client.flushall()
            self.writers = [models(kind=kind, multi_label=has_sets, machines=[MACHINE]), models()]
            self.plain, self.kind, self.changes = Plain(has_sets), kind, Counter()

        @property
        def model(self):
            self.writers.reverse()  # So that each has to follow the other.
            return self.writers[0]

        @initialize(seed=st.integers(0, 1000))
        def begin(self, seed):
            """With some history, which random rules alone seldom build."""
            pick = random.Random(seed).choice
            words = ["a b", "b c ?", "café d", "cafe a"]
            self.learn(
                [
                    (f"id{pick(range(8))}", pick(words), pick(choices), by)
                    for by in ("ann", MACHINE, "bob") * 6
                ]
            )

        @rule(steps=st.lists(st.tuples(ids, texts, given, senders), min_size=1, max_size=8))
        def learn(self, steps):
            for example_id, text, label, by in steps:
                self.changes[example_id] += 1
                if self.changes[example_id] <= MOST_CHANGES:
                    self.model.learn(id=example_id, text=text, label=label, by=by)
                    self.plain.put(example_id, text, label, by)

        @rule(example_id=ids, label=given, by=senders)
        def relabel(self, example_id, label, by):
            if example_id not in self.plain.examples:
                with pytest.raises(UnknownId):
                    self.model.label(example_id, label)
            elif self.changes[example_id] < MOST_CHANGES:
                self.changes[example_id] += 1
                self.model.label(example_id, label, by=by)
                self.plain.put(example_id, self.plain.examples[example_id][-1].text, label, by)

        @rule(example_id=ids)
        def forget(self, example_id):
            if self.plain.examples.pop(example_id, None):
                self.model.forget(example_id)
                self.changes[example_id] = MOST_CHANGES  # It does not come again.
            else:
                with pytest.raises(UnknownId):
                    self.model.forget(example_id)

        @rule(by=senders)
        def undo(self, by):
            try:
                done["undo"] += self.model.undo(by=by)["restored"]
            except InvalidInput:
                assert by not in {each.by for each in self.plain.all_given()}
            self.plain.undo(by)

        @rule(old=labels, new=st.sampled_from("TUVWXYZ"))
        def rename(self, old, new):
            label, in_use = self.plain.label(old), expected_documents(self.plain.rows())
            if label and self.plain.name(label) == new:
                return
            is_stolen = self.plain.aliases.get(new, label) is not label
            if old in self.plain.names and new not in in_use and not is_stolen:
                self.model.rename_label(old, new)
                self.plain.rename(label, new)
                done["rename"] += 1
            else:
                with pytest.raises(InvalidInput):
                    self.model.rename_label(old, new)

        @rule(name=labels, into=labels)
        def merge(self, name, into):
            label, target = self.plain.label(name), self.plain.label(into)
            if not (label and target) or label is target:
                return
            if self.plain.aliases.keys() & {name, into}:
                with pytest.raises(Stale):
                    self.model.merge_labels([name], into=into)
            else:
                self.model.merge_labels([name], into=into)
                self.plain.merge(label, target)
                done["merge"] += 1

        @rule(name=labels)
        def remove(self, name):
            if self.plain.aliases.pop(name, None):
                assert self.model.remove_label(name) == 0
            elif label := self.plain.label(name):
                done["remove"] += self.model.remove_label(name)
                self.plain.remove(label)

        @rule(example_id=ids)
        def erase(self, example_id):
            if self.plain.examples.pop(example_id, None):
                done["erase"] += self.model.erase([example_id])["examples"]
                self.changes[example_id] = MOST_CHANGES

        @rule(other=st.sampled_from(["classic", "boosted"]))
        def rebuild(self, other):
            done["rebuild"] += self.model.rebuild(kind=other)["examples"]
            self.kind = other

        @rule(size=st.sampled_from([0, 3, 8]))
        def set_window(self, size):
            self.model.configure(window=size)
            self.plain.window = size
            self.plain.tidy()

        @invariant()
        def counts_agree(self):
            rows, status = self.plain.rows(), self.model.status()
            expected = expected_words(rows, self.kind)
            assert word_counts(client) == expected
            in_all = expected_words([(text, "all") for text, _ in rows], self.kind).get("all", {})
            assert (status["documents"], status["vocabulary"]) == (len(rows), len(in_all))
            by_machine = sum(past[-1].by == MACHINE for past in self.plain.examples.values())
            assert status["machines"][0]["labels"] == by_machine
            assert status["labels"] == {
                label: {"documents": number, "words": sum(expected.get(label, {}).values())}
                for label, number in expected_documents(rows).items()
            }

        def teardown(self):
            assert not self.model.check()
            for example_id in self.plain.examples:
                self.model.forget(example_id)
            assert not word_counts(client)
            assert not client.exists(key("cells"))

    run_state_machine_as_test(Steps, settings=settings(max_examples=30, stateful_step_count=40))
    assert set(+done) == {"undo", "rename", "merge", "remove", "erase", "rebuild"}
