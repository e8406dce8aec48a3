import json
import shutil
import subprocess
from contextlib import contextmanager, suppress
from itertools import count
from unittest.mock import Mock

import pytest
import redis

from bayestream import UnknownId, Unreachable, open_model
from bayestream.connection.server import Server
from bayestream.text.feature_keys import word_keys
from tests.support.encoders import tiny_encoder
from tests.support.models import SPAM_AND_HAM, SteppedWorker, documents, drain, store_of, teach
from tests.support.servers import RedisServer
from tests.support.streams import (
    COMMAND,
    clean_environment,
    key,
    labelled,
    predictions,
    word_counts,
    xadd,
)

MARKER = "zqxmarker"


def leave_traces(model, client, url):
    """The marker gets into every place that can hold a text, between innocent neighbours."""
    teach(model, SPAM_AND_HAM)
    model.learn(text=f"{MARKER} replaced", label="spam", id="replaced")
    model.learn(text="innocent now", label="ham", id="replaced")
    model.forget(model.learn(text=f"{MARKER} forgotten", label="spam"))
    for message in (
        {"text": f"learned {MARKER.upper()}", "label": "spam"},
        {"text": f"predicted {MARKER} cash", "id": "asked", "meta": "about the same person"},
        {"text": "cash", "meta": f"from {MARKER}"},
        {"data": f'{{"text": "\\u007a{MARKER[1:]} escaped", "id": "escaped"}}'},
        {"text": f"refused {MARKER}", "op": "what"},
    ):
        xadd(client, [message, {"text": "lunch", "id": "innocent"}, {"op": "innocent"}])
    drain(url)
    model.review()
    xadd(client, labelled([("before", "ham"), (f"waiting {MARKER}", "spam"), ("after", "ham")]))


def everything_in(client):
    client.config_set("rdbcompression", "no")
    try:
        return b"".join(name + client.dump(name) for name in client.scan_iter()).lower()
    finally:
        client.config_set("rdbcompression", "yes")


def test_no_key_and_no_file_has_a_trace(kind, tmp_path):
    with open_model() as model:
        model.create(kind=kind)
        server = model.status()["server"]
        with redis.Redis(unix_socket_path=server["socket"], protocol=2) as client:
            leave_traces(model, client, server["url"])
            traces = [MARKER[1:].encode(), b"same person", word_keys([MARKER]).tobytes()]
            assert all(trace.lower() in everything_in(client) for trace in traces)

            report = model.erase(containing=MARKER)
            files = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
            left = everything_in(client) + b"".join(path.read_bytes().lower() for path in files)
            assert not [trace for trace in traces if trace.lower() in left]
            assert (report["examples"], report["predictions"]) == (2, 2)
            assert report["entries"] == {"in": 1, "out": 3, "dead": 1}
            assert not any("server's files" in what for what in report["out_of_reach"])

            assert [each["id"] for each in predictions(client)] == ["innocent"] * 5
            assert client.xlen(key("dead")) == 5
            assert drain(server["url"]) == {"learned": 2}
            assert documents(model) == {"ham": 4, "spam": 2}
            assert not model.check()


def test_by_id_with_groups_and_pending_entries_kept(model, server, client, cli):
    teach(model, SPAM_AND_HAM)
    client.xgroup_create(key("out"), "readers", "0", mkstream=True)
    xadd(client, [{"text": "cash", "id": name} for name in ("gone", "held", "unread", "other")])
    drain(server.url)
    ((_, read),) = client.xreadgroup("readers", "one", {key("out"): ">"}, count=2)
    client.xack(key("out"), "readers", read[0][0])
    worker = SteppedWorker(server.url)
    xadd(client, [{"text": "secret", "label": "spam", "id": "gone"}, *labelled([("more", "ham")])])
    worker.read()

    assert "pass --yes" in cli("erase", "gone", code=2).stderr
    result = cli("erase", "gone", "unread", "e0", "--yes")
    assert "1 message that another consumer group has yet to read" in result.stderr
    assert "BGREWRITEAOF" in result.stderr
    assert [each["id"] for each in predictions(client)] == ["held", "unread", "other"]
    assert client.xpending(key("out"), "readers")["min"] == read[1][0]
    assert len(client.xreadgroup("readers", "one", {key("out"): ">"})[0][1]) == 2

    worker.commit()
    worker.read()
    worker.commit()
    assert documents(model) == {"ham": 3, "spam": 1}
    assert not {"secret", "win"} & word_counts(client)["spam"].keys()


def test_an_unknown_id_or_a_dry_run_changes_nothing(model, client):
    teach(model, SPAM_AND_HAM)
    before = everything_in(client)
    with pytest.raises(UnknownId, match="nobody"):
        model.erase(["e0", "nobody"])
    assert model.erase(containing="CASH", dry_run=True)["ids"] == ["e0", "e2"]
    assert everything_in(client) == before


def test_dead_letters_of_any_shape_are_found(model, server, client):
    nested = "[" * 1010 + f'"{MARKER}"' + "]" * 1010
    odd = [f'{{"id": {nested}, "x": {nested}}}', f'{{"reason": "{MARKER}"}}']
    xadd(client, [*({"data": data} for data in odd), {"entry": MARKER}, {"op": "innocent"}])
    drain(server.url)
    foreign = '{"key": "theirs", "text": "body", "label": "label", "id": "ticket"}'
    client.xadd(key("dead"), {"ticket": "t1", "reason": "", "entry": "1-1", "foreign": foreign})
    assert model.erase(["t1"], containing=MARKER)["entries"]["dead"] == 4
    assert client.xlen(key("dead")) == 1


def test_it_says_that_it_cannot_search_texts_that_were_not_kept(model):
    model.configure(keep_text=False)
    teach(model, SPAM_AND_HAM)
    assert "cannot be searched" in " ".join(model.erase(containing="cash")["out_of_reach"])


def test_erasing_a_waiting_message_creates_no_model(models, client):
    xadd(client, [{"text": MARKER}])
    assert models().erase(containing=MARKER)["entries"]["in"] == 1
    assert not models().exists()


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """No command reaches Redis from that one on, so nothing is cleared up either."""
    numbers = count(1)

    def dying(method):
        def send(*arguments, **options):
            if next(numbers) >= step:
                raise Killed
            return method(*arguments, **options)

        return send

    with pytest.MonkeyPatch.context() as patch:
        for name in ("call", "_send", "pipeline"):
            patch.setattr(Server, name, dying(getattr(Server, name)))
        yield


def traces_in(client):
    everything = everything_in(client)
    traces = [MARKER[1:].encode(), b"same person", word_keys([MARKER]).tobytes().lower()]
    return [trace for trace in traces if trace in everything]


@pytest.mark.parametrize("way", ["containing", "ids"])
def test_killed_at_each_step_and_run_again(models, server, client, way):
    leave_traces(model := models(), client, server.url)
    what = {"containing": MARKER}
    if way == "ids":
        what = {"ids": model.erase(containing=MARKER, dry_run=True)["ids"]}
    start, warned = {name: client.dump(name) for name in client.scan_iter()}, 0
    for step in count(1):
        client.flushall()
        for name, data in start.items():
            client.restore(name, 0, data)
        with open_model(url=server.url) as dying, suppress(Killed), killed_at(step):
            dying.erase(**what)
            break
        client.delete(key("lease"), key("turn"))  # They run out.
        is_done = not traces_in(client) and not client.exists(key("erasing"))
        warned += any("has not finished" in each for each in model.status()["warnings"])
        with suppress(*[UnknownId] * is_done):
            model.erase(**what)
        assert not traces_in(client), step
        assert not client.keys(key("staged:*")) + client.keys(key("erasing")), step
        assert [each["id"] for each in predictions(client)] == ["innocent"] * 5
        assert not model.check()
    assert 20 < warned < step


def test_a_bare_erase_finishes_one_that_was_interrupted(models, server, client, cli, monkeypatch):
    leave_traces(model := models(), client, server.url)
    with monkeypatch.context() as patch:
        patch.setattr(
            "bayestream.jobs.erase.merge_every_run", Mock(side_effect=Unreachable("away"))
        )
        assert "not yet gone" in cli("erase", "--containing", MARKER, "--yes", code=3).stderr
    assert "run `bayestream erase`" in model.status()["warnings"][0]
    cli("erase", "--yes")
    assert not traces_in(client)
    assert "give ids" in cli("erase", "--yes", code=2).stderr


def test_an_answer_that_a_group_had_not_read_is_erased_the_next_time(models, server, client):
    teach(model := models(), SPAM_AND_HAM)
    client.xgroup_create(key("out"), "readers", "0", mkstream=True)
    xadd(client, [{"text": MARKER, "id": "a", "meta": "the same person"}])
    drain(server.url)
    assert "erase again" in model.erase(containing=MARKER)["out_of_reach"][0]
    client.xgroup_setid(key("out"), "readers", "$")
    assert model.erase(containing=MARKER)["entries"]["out"] == 1
    assert not traces_in(client)


@pytest.mark.parametrize(("is_full", "is_wide"), [(True, False), (False, True), (True, True)])
def test_on_a_full_server_and_beside_a_very_wide_entry(is_full, is_wide):
    with RedisServer() as server, open_model(url=server.url) as model:
        leave_traces(model, client := server.client, server.url)
        wide = {f"f{n}": "x" for n in range(4100 if is_wide else 2)}
        entry, _ = xadd(client, [wide, wide | {"text": MARKER}])
        client.config_set("maxmemory", 1 if is_full else 0)
        model.erase(containing=MARKER)
        assert not traces_in(client)
        ((_, fields),) = client.xrange(key("in"), entry, entry)
        assert len(fields) == (3950 if is_full and is_wide else len(wide))


def test_without_the_encoder(models, server, client, tmp_path):
    model = models(kind="semantic", encoder=tiny_encoder(tmp_path / "e"), labels=["spam", "ham"])
    leave_traces(model, client, server.url)
    store_of(model).update(lambda change: setattr(change.state, "rehearsals_owed", 100))
    shutil.rmtree(tmp_path / "e")
    command = [*COMMAND, "erase", "--containing", MARKER, "--yes", "--url", server.url]
    subprocess.run(command, check=True, env=clean_environment())
    assert not traces_in(client)
    assert not model.check()


@pytest.mark.parametrize(
    ("wanted", "written"),
    [
        ("Maria Keller", "from maria\r\nKELLER, thanks"),
        ("Maria Keller", "Maria  Keller"),
        ("Maria Keller", "Maria\xa0Keller"),
        ("Maria Keller", "<p>Maria&nbsp;Kel\xadler</p>"),
        ("Maria\tKeller", "Maria Keller"),
        ("José", "Jose\u0301 wrote"),
        ("Jose\u0301", "JOSÉ wrote"),
        ("王伟", "我是王伟的同事"),
    ],
)
def test_a_name_is_found_however_it_was_typed(models, wanted, written):
    teach(model := models(), [*SPAM_AND_HAM, (written, "ham")])
    assert [each["id"] for each in model.examples(containing=wanted)] == ["e4"]
    assert model.erase(containing=wanted)["ids"] == ["e4"]


def test_a_name_is_found_in_json_inside_meta(models, client):
    xadd(client, [{"text": "hello", "meta": json.dumps({"from": "José"})}])
    assert models().erase(containing="josé")["entries"]["in"] == 1


def test_whole_words_and_rows_left_out(models, cli):
    texts = ["I cannot log in", "ask Ann", "Ann's card", "Ann Arbor branch", "from Li.", "a link"]
    teach(model := models(), [(text, "a") for text in texts])
    shown = cli("erase", "--containing", "Ann", "--dry-run").stdout
    assert "e0\tI cannot log in" in shown
    cli("erase", "--containing", "Ann", "--whole-words", "--without", "e3", "--yes")
    assert "--whole-words" in cli("erase", "--containing", "Li", "--yes", code=2).stderr
    assert (
        "cannot be left out"
        in cli("erase", "--containing", "link", "--without", "e9", code=2).stderr
    )
    model.erase(containing="Li", whole_words=True)
    assert [each["id"] for each in model.examples()] == ["e0", "e3", "e5"]
