"""The conversion of a stored model: kills, other writers, and workers of earlier versions."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import orjson
import pytest

from bayestream import BayestreamError, open_model
from bayestream.store.redis.store import RedisStore
from bayestream.upgrade import conversion
from tests.release.observing import Place
from tests.release.stored import restore, write_export
from tests.release.test_stored import assert_model_is_as_recorded, relabel_and_forget_everything
from tests.support import need
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.release import FORMAT_1, FORMAT_2, released_command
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


def assert_sizes_add_up(client):
    examples, answers = (client.hvals(key(name)) for name in ("examples", "answers"))
    assert not [data for data in examples + answers if data.startswith(b'["')]
    assert orjson.loads(client.hget(key("model"), "state"))["example_bytes"] == len(
        b"".join(examples)
    )
    assert int(client.hget(key("stats"), "answer_bytes")) == len(b"".join(answers))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_loses_nothing(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(conversion, "_ROWS_PER_STEP", {"classic": 15, "boosted": 120}[kind])
    monkeypatch.setattr(conversion, "_RECORDS_PER_STEP", 30)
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
                assert {each["id"] for each in model.review(100)} == dict(
                    recorded["awaiting"]
                ).keys()
            assert_sizes_add_up(server.client)
            assert_model_is_as_recorded(place, recorded)
            relabel_and_forget_everything(place, recorded)
            if has_survived:
                break
        assert has_survived
        assert half_done >= 4


def test_writers_that_come_at_once_convert_it_once(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(conversion, "_ROWS_PER_STEP", 5)
    monkeypatch.setattr(conversion, "_RECORDS_PER_STEP", 5)
    with RedisServer("--hash-max-listpack-entries", 0) as server:
        recorded, place = restore(server.client, kind), Place(server.url, server.client, tmp_path)

        def write(_):
            with open_model(url=server.url) as model:
                model.configure(max_out=1_000_000)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(write, range(4)))
        assert_model_is_as_recorded(place, recorded)
        assert_sizes_add_up(server.client)
        relabel_and_forget_everything(place, recorded)


@pytest.mark.parametrize("release", [FORMAT_1, FORMAT_2])
@pytest.mark.parametrize("is_labelled", [True, False])
def test_an_earlier_worker_that_is_still_alive_commits_nothing(
    release, is_labelled, server, client, models
):
    need(released_command(release), "not a git checkout")
    xadd(client, labelled(SPAM_AND_HAM))
    with WorkerProcess(server.url, command=released_command(release)) as old:
        eventually(lambda: is_drained(client, key("in")))
        teach(model := models(), [("direct", "ham")])
        xadd(client, [{"id": "late", "text": "cash"} | ({"label": "spam"} if is_labelled else {})])
        assert old.wait(60) == 1
        assert "upgrade" in old.log
    assert (documents(model), client.xlen(key("out"))) == ({"ham": 3, "spam": 2}, 0)
    assert drain(server.url, claim_after=0.05) == {"learned" if is_labelled else "predicted": 1}
    assert not model.check()


def test_a_prediction_that_format_1_kept_before_it_had_a_model_can_be_labelled(
    server, client, models
):
    need(command := released_command(FORMAT_1), "not a git checkout")
    xadd(client, [{"id": "early", "text": "win cash"}])
    subprocess.run([*command, "worker", "--drain", "--url", server.url], check=True)
    assert not client.exists(key("model"))
    teach(model := models(), SPAM_AND_HAM)
    model.label("early", "spam")
    assert documents(model) == {"ham": 2, "spam": 3}


def test_a_damaged_model_of_format_1_can_be_replaced_or_dropped(client, models, tmp_path):
    for mend in (lambda m: m.import_from(tmp_path / "old", replace=True), lambda m: m.drop()):
        client.flushall()
        write_export(restore(client, "boosted"), tmp_path / "old")
        client.hset(key("rows"), "invoice", "cut")
        with pytest.raises(BayestreamError, match="damaged"):
            models().predict("invoice")
        mend(models())
        assert not client.exists(key("rows"), key("log"))


def test_a_converted_model_keeps_its_words_until_it_is_rebuilt(client, models, cli):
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
        ("state", {"word_rules": 99}),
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
        waiting = [each["id"] for each in models().review(1000)]
        return {each["id"]: each["label"] for each in models().messages(waiting)}

    restore(client, kind)
    before = answers()
    assert any(before.values())
    models().rebuild()
    assert answers() == before
