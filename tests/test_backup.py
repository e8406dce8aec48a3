import gzip
import pickle
import random

import pytest

from bayestream import BayestreamError, InvalidInput, open_model
from tests.support.models import SPAM_AND_HAM, documents, problems, teach
from tests.support.servers import RedisServer, eventually
from tests.support.streams import WorkerProcess, key, word_counts, xadd
from tests.support.traffic import Traffic


@pytest.fixture
def exported(model, tmp_path):
    teach(model, SPAM_AND_HAM * 5)
    model.export_to(tmp_path / "model.bayestream")
    return tmp_path / "model.bayestream"


def test_another_server_predicts_alike_and_can_forget(model, exported, client):
    texts = ["cash at noon", "see you", "pills"]
    with RedisServer() as other, open_model(url=other.url) as copy:
        copy.import_from(exported)
        assert copy.predict_many(texts) == model.predict_many(texts)
        assert word_counts(other.client) == word_counts(client)
        assert all(other.client.ttl(name) == -1 for name in other.client.scan_iter())
        for number in range(20):
            copy.forget(f"e{number}")
        assert not word_counts(other.client)
        assert not other.client.exists(key("cells"))


def test_replacing_needs_the_flag_and_workers_follow(model, models, exported, server):
    other = models("other")
    teach(other, [("win cash", "old"), ("lunch", "older")])
    with pytest.raises(InvalidInput, match="--replace"):
        other.import_from(exported)
    with WorkerProcess(server.url, "-m", "other"):
        assert other.wait(other.send("win cash"), 60).label == "old"
        other.import_from(exported, replace=True)
        assert other.wait(other.send("win cash"), 60).label == "spam"
    assert word_counts(server.client, "other") == word_counts(server.client)


def without_line(data, number):
    lines = gzip.decompress(data).splitlines(keepends=True)
    del lines[number]
    return gzip.compress(b"".join(lines))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-3],
        lambda data: b"",
        lambda data: pickle.dumps({"model": 1}),
        lambda data: gzip.compress(b'{"text": "hello"}\n'),
        lambda data: without_line(data, 1),
        lambda data: without_line(data, -1),
    ],
)
def test_a_cut_or_foreign_file_changes_nothing(model, exported, client, damage):
    before = {name: client.dump(name) for name in client.scan_iter()}
    exported.write_bytes(damage(exported.read_bytes()))
    with pytest.raises(InvalidInput, match="not a whole Bayestream export"):
        model.import_from(exported, replace=True)
    assert {name: client.dump(name) for name in client.scan_iter()} == before


def test_an_export_overwrites_only_an_export(model, exported, tmp_path):
    model.export_to(exported)
    (tmp_path / "mail.csv").write_text("precious")
    with pytest.raises(InvalidInput, match="not an earlier export"):
        model.export_to(tmp_path / "mail.csv")
    assert (tmp_path / "mail.csv").read_text() == "precious"


def test_a_newer_export_asks_for_an_upgrade(model, exported):
    exported.write_bytes(gzip.compress(b'{"bayestream-export": 4}\n'))
    with pytest.raises(BayestreamError, match="upgrade"):
        model.import_from(exported, replace=True)


def test_an_export_is_consistent_while_a_worker_learns(model, models, server, client, tmp_path):
    traffic, copy = Traffic(random.Random(0)), models("copy")
    with WorkerProcess(server.url):
        xadd(client, traffic.take(100))
        eventually(lambda: documents(model))
        for _ in range(3):
            xadd(client, traffic.take(6000))
            model.export_to(tmp_path / "live")
            copy.import_from(tmp_path / "live", replace=True)
            assert not problems(copy)
            assert sum(documents(copy).values()) == copy.status()["kept_examples"] > 0
