"""From format 1 to format 2. tests/release has what any first write must give."""

import logging
import os
import subprocess
import threading
from itertools import count

import orjson
import pytest

from bayestream import BayestreamError, open_model
from bayestream.store import migration
from bayestream.store.redis.store import RedisStore
from tests.release.observing import Place
from tests.release.stored import restore
from tests.release.test_stored import assert_model_is_as_recorded, relabel_and_forget_everything
from tests.support import need
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.release import released_command
from tests.support.servers import RedisServer, eventually
from tests.support.streams import WorkerProcess, is_drained, key, labelled, xadd


def first_write_survives(url, commits):
    """In a process that dies just before or just after a commit, as `commits` counts down."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    whole, moments = RedisStore._commit, count()

    def dying(*arguments):
        next(moments) == commits and os._exit(9)
        whole(*arguments)
        next(moments) == commits and os._exit(9)

    try:
        RedisStore._commit = dying
        open_model(url=url).configure(max_out=1_000_000)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_loses_nothing(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(migration, "_ROWS_PER_STEP", {"classic": 15, "boosted": 120}[kind])
    with RedisServer("--hash-max-listpack-entries", 0) as server:  # So that HSCAN takes steps.
        place, half_done = Place(server.url, server.client, tmp_path), 0
        for moment in range(60):
            server.client.flushall()
            recorded = restore(server.client, kind)
            has_survived = first_write_survives(server.url, moment)
            half_done += server.client.exists(key("rows"), key("cells")) == 2
            assert_model_is_as_recorded(place, recorded)
            server.client.delete(key("turn"))  # It would run out in two seconds.
            with open_model(url=server.url) as model:
                assert not model.check()
                model.configure(max_out=1_000_000)
                assert not server.client.exists(key("rows"), key("log"))
            assert_model_is_as_recorded(place, recorded)
            relabel_and_forget_everything(place, recorded)
            if has_survived:
                break
        assert has_survived
        assert half_done >= 4


def test_a_half_migrated_model_learns_and_forgets(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(migration, "_ROWS_PER_STEP", 15)
    with RedisServer("--hash-max-listpack-entries", 0) as server:
        recorded = restore(server.client, kind)
        first_write_survives(server.url, 7)
        monkeypatch.setattr("bayestream.engine.batches.settle", lambda store: None)
        assert server.client.exists(key("rows"), key("cells")) == 2
        server.client.delete(key("turn"))
        relabel_and_forget_everything(Place(server.url, server.client, tmp_path), recorded)
        with open_model(url=server.url) as model:
            assert not model.check()


@pytest.fixture
def released():
    need(released_command(), "not a git checkout")
    return released_command()


def test_it_waits_for_a_released_worker_and_says_so(released, server, client, caplog):
    xadd(client, labelled(SPAM_AND_HAM))
    with WorkerProcess(server.url, command=released) as old, open_model(url=server.url) as model:
        eventually(lambda: is_drained(client, key("in")))
        with WorkerProcess(server.url) as new, caplog.at_level(logging.WARNING):
            writer = threading.Thread(target=teach, args=[model, [("direct", "ham")]])
            writer.start()
            eventually(lambda: f"/{old.pid}/" in new.log and f"/{old.pid}/" in caplog.text)
            assert any("must be migrated" in each for each in model.status()["warnings"])
            assert model.predict("cash").label == "spam"
            xadd(client, labelled(SPAM_AND_HAM))
            eventually(lambda: is_drained(client, key("in")))
            assert client.hget(key("model"), "format") == b"1"

            old.terminate()
            writer.join()
            xadd(client, labelled(SPAM_AND_HAM))
            eventually(lambda: is_drained(client, key("in")))
        assert (model.status()["format"], documents(model)) == (2, {"ham": 7, "spam": 6})
        assert not model.check()


def test_a_released_worker_cannot_write_into_a_migrated_model(released, server, client, models):
    restore(client, "boosted")
    models().learn(text="first write", label="billing")
    before = documents(models())
    xadd(client, labelled(SPAM_AND_HAM))
    done = subprocess.run(
        [*released, "worker", "--drain", "--url", server.url], capture_output=True
    )
    assert (done.returncode, b"upgrade" in done.stderr) == (1, True)
    assert documents(models()) == before
    assert drain(server.url) == {"learned": 4}


def test_a_migrated_model_keeps_its_words_until_it_is_rebuilt(client, models, cli):
    restore(client, "boosted")
    model = models()
    model.learn(text="café reçu", label="billing")
    assert model.predict("recu").reason == "no_known_words"
    assert "`rebuild` would bring" in cli("status").stdout
    assert model.rebuild(dry_run=True)["comparison"]["test_rows"]
    model.rebuild()
    assert model.predict("recu").label == "billing"
    assert not model.status()["can_be_improved"]
    assert not model.check()


@pytest.mark.parametrize(
    ("field", "addition"),
    [
        ("settings", {"colour": "blue"}),
        ("settings", {"kind": "quantum"}),
        ("state", {"colour": "blue"}),
        ("state", {"rules": 99}),
    ],
)
def test_what_this_version_does_not_know_is_not_damage(model, client, field, addition):
    stored = orjson.loads(client.hget(key("model"), field))
    client.hset(key("model"), mapping={field: orjson.dumps(stored | addition), "stamp": "later"})
    with pytest.raises(BayestreamError, match="made by a newer version") as raised:
        model.predict("cash")
    assert "damage" not in str(raised.value)


def test_waiting_predictions_keep_their_answers_through_a_rebuild(kind, client, models):
    def answers():
        return {each["id"]: each["label"] for each in models().review(1000)}

    restore(client, kind)
    before = answers()
    assert any(before.values())
    models().rebuild()
    assert answers() == before
