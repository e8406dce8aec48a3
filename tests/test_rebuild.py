import random
import subprocess

import pytest

from bayestream import BayestreamError, InvalidInput
from tests.release.stored import dump_keys
from tests.support.models import documents, expected_words, teach
from tests.support.proxy import LossyProxy
from tests.support.servers import eventually
from tests.support.streams import COMMAND, WorkerProcess, is_drained, key, word_counts, xadd
from tests.support.traffic import Traffic

ROWS = [(f"The w{n % 31} v{n % 3} u{n}", "abc"[n % 3]) for n in range(1500)]
OTHER = {"classic": "boosted", "boosted": "classic"}


def test_messages_flow_through_a_rebuild(model, server, client, kind):
    traffic, rounds = Traffic(random.Random(3)), []
    with WorkerProcess(server.url):
        xadd(client, traffic.take(3000))
        eventually(lambda: is_drained(client, key("in")))

        def meanwhile(done, total):
            rounds.append(done)
            xadd(client, traffic.take(1500 if len(rounds) < 6 else 0))
            eventually(lambda: is_drained(client, key("in")))

        model.rebuild(kind=OTHER[kind], progress=meanwhile)
        xadd(client, traffic.take(1000))
        eventually(lambda: is_drained(client, key("in")))
    assert len(rounds) >= 6
    assert model.status()["kind"] == OTHER[kind]
    assert traffic.errors(model, client) == {}
    assert (
        not client.keys(key("staged:*")) + client.keys(key("journal")) + client.keys(key("lease"))
    )


def test_history_aliases_and_waiting_predictions_survive(model, client):
    teach(model, ROWS[:90])
    model.label("e0", "b", by="macro")
    model.rename_label("a", "first")
    model.predict("The w1", id="asked")
    scored = model.status()["quality"]["scored"]
    model.rebuild(stop_words=["the"])
    assert model.status()["quality"]["scored"] == scored
    model.label("asked", "a")
    model.undo(by="macro")
    assert documents(model) == {"first": 31, "b": 30, "c": 30}
    assert not any("the" in words for words in word_counts(client).values())
    assert not model.check()


def test_a_window_stays_in_order(model, client, kind):
    model.configure(window=100)
    teach(model, ROWS[:150])
    model.rebuild()
    teach(model, ROWS[150:200], "later")
    assert word_counts(client) == expected_words(ROWS[100:200], kind)


def test_a_dry_run_compares_and_changes_nothing(model, client, cli):
    teach(model, ROWS[:300])
    before = dump_keys(client)
    comparison = cli.json("rebuild", "--dry-run", "--token-pattern", "u.*")["comparison"]
    assert comparison["test_rows"] == 300  # So small a model is judged on every fold.
    assert comparison["old"]["accuracy"] > 0.9 > 0.5 > comparison["new"]["accuracy"]
    assert comparison["interval"][0] < comparison["gain"] < comparison["interval"][1] < 0
    assert dump_keys(client) == before


def test_a_killed_rebuild_leaves_the_live_model_as_it_was(model, server, client, kind):
    teach(model, ROWS)
    before = model.explain("w1 v1")
    with LossyProxy(server) as proxy:
        paused = proxy.pause_after(b"staged:examples:order", b"ZADD")
        with subprocess.Popen(
            [*COMMAND, "rebuild", "--kind", OTHER[kind], "--url", proxy.url]
        ) as run:
            assert paused.wait(60)
            run.kill()
    assert client.keys(key("staged:*"))
    assert (model.explain("w1 v1"), model.status()["kind"]) == (before, kind)
    client.delete(key("lease"))  # It would run out in ten seconds.
    model.rebuild()
    assert word_counts(client) == expected_words(ROWS, kind)
    assert not client.keys(key("staged:*"))


def test_a_rebuild_whose_model_is_dropped_brings_nothing_back(model, client):
    teach(model, ROWS)
    with pytest.raises(BayestreamError, match="dropped meanwhile"):
        model.rebuild(progress=lambda done, total: model.drop())
    assert client.keys() == []


def test_it_asks_before_losing_examples_that_are_no_longer_kept(model, cli):
    model.configure(keep_examples=50)
    teach(model, ROWS[:60])
    assert "will lack 10 older examples" in cli("rebuild", code=2).stderr
    cli("rebuild", "--yes")
    assert sum(documents(model).values()) == 50
    model.configure(keep_examples=0)
    with pytest.raises(InvalidInput, match="keeps no examples"):
        model.rebuild()


def test_examples_from_a_time_without_texts_are_not_learned_as_blank(model, client, kind):
    model.configure(keep_text=False)
    teach(model, ROWS[:6])
    model.configure(keep_text=True)
    with pytest.raises(InvalidInput, match="kept no texts"):
        model.rebuild()
    assert word_counts(client) == expected_words(ROWS[:6], kind)
    assert not list(model.examples())
