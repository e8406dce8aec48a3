"""A model's trouble stays its own, an answer belongs to its question, and settings are checked."""

import subprocess

import pytest

from bayestream import InvalidInput, Settings
from tests.support.models import SPAM_AND_HAM, documents, drain, store_of, teach
from tests.support.proxy import LossyProxy
from tests.support.servers import eventually, free_port
from tests.support.streams import (
    COMMAND,
    WorkerProcess,
    dead_letters,
    is_drained,
    key,
    metrics,
    xadd,
)


def test_a_damaged_model_leaves_the_others_served(models, server, client, cli, tmp_path):
    sound, broken, port = models("sound"), models("broken"), free_port()
    teach(sound, SPAM_AND_HAM)
    teach(broken, SPAM_AND_HAM)
    broken.export_to(tmp_path / "backup")
    client.hset(key("model", "broken"), mapping={"settings": "{", "stamp": "damaged"})
    waiting = broken.send("cash")
    with WorkerProcess(server.url, "-m", "broken", "-m", "sound", "--metrics-port", port) as worker:
        assert sound.wait(sound.send("cash"), 20).label == "spam"
        eventually(lambda: "broken cannot serve this model: the model is damaged" in worker.log)
        eventually(lambda: 'serving{model="sound"} 1.0' in metrics(port))
        assert 'serving{model="broken"} 0.0' in metrics(port)
        assert "damaged" in cli("health", "-m", "broken", code=1).stderr
        cli("health", "-m", "sound")

        broken.import_from(tmp_path / "backup", replace=True)
        assert broken.wait(waiting, 30).label == "spam"
        cli("health", "-m", "broken")
    assert not dead_letters(client, "broken")


def test_a_worker_with_no_model_to_serve_exits(model, server, client):
    client.hset(key("model"), mapping={"settings": "{", "stamp": "damaged"})
    with WorkerProcess(server.url) as worker:
        assert worker.wait(30) == 1
        assert "damaged" in worker.log


def test_a_backtracking_pattern_costs_one_message(models, server, client):
    slow, other = models("slow", token_pattern=r"(a|aa)+b|\d+"), models("other")
    teach(other, SPAM_AND_HAM)
    with WorkerProcess(server.url, "-m", "slow", "-m", "other") as worker:
        xadd(client, [{"text": "a" * 200, "label": "x"}, {"text": "aab", "label": "y"}], "slow")
        assert other.wait(other.send("cash"), 20).label == "spam"
        eventually(lambda: is_drained(client, key("in", "slow")), 30)
        worker.terminate()
        assert worker.wait(20) == 0
    (letter,) = dead_letters(client, "slow")
    assert b"pattern" in letter[b"reason"]
    assert documents(slow) == {"y": 1}


def test_an_input_that_goes_during_housekeeping_is_made_again(models, server, client):
    with LossyProxy(server) as proxy:
        paused = proxy.pause_before(b'"leaving"')
        with WorkerProcess(proxy.url) as worker:
            assert paused.wait(60)
            client.delete(key("in"))
            proxy.resume()
            eventually(lambda: "creating it again" in worker.log or worker.poll() is not None)
            assert models().wait(models().send("hello"), 20).reason == "not_ready"


def test_a_forgotten_flood_of_labels_leaves_no_slots(model):
    teach(model, SPAM_AND_HAM * 3)
    teach(model, [(f"cash lunch {n}", f"typo{n}") for n in range(300)], "typo")
    teach(model, [(f"cash lunch {n}", "ham") for n in range(300)], "later")
    model.learn(text="the last", label="last")
    for n in range(300):
        model.forget(f"typo{n}")
    assert len(store_of(model).current().state.totals.labels) == 3


def test_an_id_that_is_used_again_gets_its_own_answer(model, server):
    teach(model, SPAM_AND_HAM)
    first, second = model.send("cash", id="m1"), model.send("lunch", id="m1")
    drain(server.url)
    assert (model.wait(first).label, model.wait(second).label) == ("spam", "ham")


@pytest.mark.parametrize("text", [{}, {"text": "cash please"}])
def test_a_labelled_message_stays_out_of_review(model, server, client, text):
    model.configure(window=4)
    xadd(client, [{"id": "m1", "text": "cash please"}])
    drain(server.url)
    assert [item["id"] for item in model.review()] == ["m1"]
    xadd(client, [{"id": "m1", "label": "spam"} | text])
    drain(server.url)
    teach(model, SPAM_AND_HAM)
    assert not model.review()


@pytest.mark.parametrize(
    "wrong",
    [
        {"keep_text": "false"},
        {"keep_case": None},
        {"alpha": "1"},
        {"min_confidence": "high"},
        {"stop_words": 5},
        {"stop_words": [5]},
        {"token_pattern": 5},
        {"window": "5"},
    ],
    ids=str,
)
def test_a_setting_of_the_wrong_type_is_refused(models, wrong):
    for make in (Settings, models().create):
        with pytest.raises(InvalidInput, match="must be"):
            make(**wrong)


@pytest.mark.parametrize("is_idle", [False, True])
def test_an_entry_with_two_labels_is_refused(models, server, client, is_idle):
    def send():
        client.execute_command("XADD", key("in"), "*", "text", "hi", "label", "a", "label", "b")

    is_idle or send()
    with WorkerProcess(server.url):
        eventually(lambda: client.info("clients")["blocked_clients"])
        is_idle and send()
        eventually(lambda: is_drained(client, key("in")))
    (letter,) = dead_letters(client)
    assert b"label twice" in letter[b"reason"]
    assert not documents(models())


def test_an_invisible_line_on_stdin_is_passed_over(model, server):
    teach(model, SPAM_AND_HAM)
    command, lines = [*COMMAND, "predict", "--url", server.url], "cash\n\u200b\u200d\nlunch\n"
    shown = subprocess.run(command, input=lines, capture_output=True, encoding="utf-8")
    assert [line.split()[0] for line in shown.stdout.splitlines()] == ["spam", "ham"]
