import pytest
import redis

from bayestream import UnknownId, open_model
from bayestream.text.feature_keys import word_keys
from tests.support.models import SPAM_AND_HAM, SteppedWorker, documents, drain, teach
from tests.support.streams import key, labelled, predictions, word_counts, xadd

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
