"""Runs of cells, their merging, and the model in memory beside the one in Redis."""

import pickle
from collections import Counter

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream import Settings, UnknownId, caching
from bayestream.model.counts.cells import Cells, Found
from bayestream.operations import direct
from bayestream.operations.trials import in_seeding_order, trained
from bayestream.store import change, codec
from bayestream.store.runs import merging
from bayestream.store.runs.lookup import find_in
from bayestream.store.runs.run import Run
from bayestream.text.documents import Document, Labelled
from tests.support.models import SteppedWorker, drain, expected_words, store_of, teach
from tests.support.streams import key, labelled, predictions, word_counts, xadd

keys = st.sampled_from([0, 1, 2**63, 2**64 - 1]) | st.integers(0, 2**64 - 1)
numbers = st.sampled_from([-(2**40), -128, -1, 0, 1, 127, 128, 2**15, 2**31])
entries = st.lists(st.tuples(keys, st.integers(1, 300), numbers, numbers), max_size=300)


def as_tuples(cells):
    return list(zip(*(each.tolist() for each in (cells.keys, *cells.numbers)), strict=True))


@given(entries)
def test_cells_sum_pack_and_are_found(listed):
    listed = listed + listed[::3]
    counts, misses = Counter(), Counter()
    for cell_key, label, count, miss in listed:
        counts[cell_key, label] += count
        misses[cell_key, label] += miss
    wanted = sorted((*at, counts[at], misses[at]) for at in counts if counts[at] or misses[at])
    columns = np.array([each[1:] for each in listed], np.int64).reshape(-1, 3).T
    cells = Cells(np.array([each[0] for each in listed], np.uint64), *columns).summed()
    assert as_tuples(cells) == wanted
    if wanted:
        run = Run.of(cells)
        stored = run.unpack(run.pack(cells, run.pages))
        assert as_tuples(stored) == wanted
        asked = [wanted[-1][0], 12345]
        found = stored.find(np.array(asked, np.uint64)).cells
        assert as_tuples(found) == [each for at in asked for each in wanted if each[0] == at]


@given(st.lists(entries, max_size=4), st.lists(keys, min_size=1, max_size=5))
def test_several_runs_are_searched_as_each_would_be(lists, others):
    parts = []
    for listed in lists:
        columns = np.array([each[1:] for each in listed], np.int64).reshape(-1, 3).T
        parts.append(Cells(np.array([each[0] for each in listed], np.uint64), *columns).summed())
    asked = np.array([*others, *(each[0] for listed in lists for each in listed[:3])], np.uint64)
    found, wanted = find_in(parts, asked), Found.join([each.find(asked) for each in parts])
    assert found.features.tolist() == wanted.features.tolist()
    assert as_tuples(found.cells) == as_tuples(wanted.cells)


def changeable_parts(value):
    is_struct = isinstance(value, msgspec.Struct)
    if isinstance(value, list | dict | set) or (is_struct and not value.__struct_config__.frozen):
        yield id(value)
    if is_struct:
        value = msgspec.structs.astuple(value)
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from changeable_parts(each)


def test_a_copy_of_the_state_shares_nothing_that_can_change(model):
    teach(model, ROWS)
    for number, (text, _) in enumerate(ROWS[:30]):
        model.predict(text, id=f"m{number}")
        model.label(f"m{number}", "label0")
    state = store_of(model).current().state
    copy = codec.copy_state(state)
    assert state.figures.traffic.periods
    assert copy == state == codec.decode_state(codec.encode_state(state))
    assert set(changeable_parts(copy)).isdisjoint(changeable_parts(state))


def test_a_prediction_needs_no_read_and_yet_sees_the_latest_label(model, server, client):
    teach(model, ROWS)
    worker = SteppedWorker(server.url)

    def scripts_for_an_answer():
        xadd(client, [{"text": "novel"}])
        client.config_resetstat()
        worker.read()
        worker.commit()
        return client.info("commandstats")["cmdstat_evalsha"]["calls"]

    scripts_for_an_answer()
    assert scripts_for_an_answer() == 2
    model.learn(text="novel", label="new")
    scripts_for_an_answer()
    assert predictions(client)[-1]["confidence"] == pytest.approx(model.predict("novel").confidence)
    assert predictions(client)[-1]["confidence"] != predictions(client)[0]["confidence"]


ROWS = [(f"w{n % 97} v{n % 13} u{n}", f"label{n % 3}") for n in range(600)]


def test_a_merge_in_many_steps_keeps_every_cell(model, models, client, kind, monkeypatch):
    monkeypatch.setattr("bayestream.store.runs.run._CELLS_PER_SLICE", 300)
    for start in range(0, len(ROWS), 20):
        teach(model, ROWS[start : start + 20], f"{start}-")
    state = store_of(model).current().state
    assert len(state.runs) < 8 < 30
    assert max(run.cells for run in state.runs) > 300
    assert client.hlen(key("cells")) == sum(len(run.pages) for run in state.runs)
    assert word_counts(client) == expected_words(ROWS, kind)
    assert not model.check()
    assert model.explain("w1 v2 u3") == models().explain("w1 v2 u3")


def test_a_model_too_large_to_hold_answers_alike(model, models, monkeypatch):
    teach(model, ROWS)
    texts = [text for text, _ in ROWS]
    held = model.predict_many(texts)
    monkeypatch.setattr(caching._budget, "bound", 100_000)
    assert models().predict_many(texts) == held


@pytest.mark.parametrize("window", [0, 150])
def test_the_model_in_memory_is_the_one_in_redis(models, kind, window):
    """Sorted, so that with a window it both expires and rehearses."""
    settings = Settings(kind=kind, window=window)
    rows = [
        Labelled(Document(text), label)
        for text, label in sorted(ROWS, key=lambda row: row[1])[100:500]
    ]
    model = models(kind=kind, window=window)
    model.learn_many([(e.document.text, e.label) for e in in_seeding_order(rows, settings)])
    in_memory = pickle.loads(pickle.dumps(trained(settings, rows)))
    (answer,) = direct.predict_many(in_memory, ["w1 v2"], 0, None)
    assert answer["probabilities"] == pytest.approx(model.predict("w1 v2").probabilities)
    assert len(answer["probabilities"]) == (2 if window else 3)
    state = in_memory.current().state
    assert state.lessons == store_of(model).current().state.lessons == len(rows)
    assert bool(state.figures.guard.bursts) == (window > 0)


def test_no_commit_writes_more_than_so_many_words(model, server, client, kind, monkeypatch):
    monkeypatch.setattr(change, "WORDS_PER_COMMIT", 100)
    monkeypatch.setattr("bayestream.engine.batches.settle", lambda store, **_: None)
    text = " ".join(f"w{n}" for n in range(450))
    model.learn(id="huge", text=text, label="a")
    assert client.hlen(key("words:a")) == 100
    model.label("huge", "b")
    model.learn(text="w1 w449", label="a")
    assert not model.check()
    drain(server.url)
    assert word_counts(client) == expected_words([(text, "b"), ("w1 w449", "a")], kind)


def test_a_refused_write_makes_no_model(models, client):
    with pytest.raises(UnknownId):
        models().label("nobody", "spam")
    assert not client.dbsize()


def test_runs_are_merged_while_a_window_works_off_a_backlog(models, server, client, monkeypatch):
    run_counts, merge_runs = [], merging.merge_runs

    def counting(store, change):
        run_counts.append(len(change.state.runs))
        merge_runs(store, change)

    monkeypatch.setattr(merging, "merge_runs", counting)
    monkeypatch.setattr(merging, "_MOST_ABSORBED", 0)  # As if the runs were too large for that.
    monkeypatch.setattr("bayestream.stream.consumer.BATCH_SIZE", 10)
    models(kind="classic", window=10)
    xadd(client, labelled([(f"word{n} other{n}", "ab"[n % 2]) for n in range(600)]))
    drain(server.url)
    assert 0 < max(run_counts) < 30
