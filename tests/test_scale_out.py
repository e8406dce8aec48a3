import random
import time

from bayestream import open_model
from tests.support.groups import SLOTS, cluster, move_slot, sentinel_group, url_of
from tests.support.models import SPAM_AND_HAM, teach
from tests.support.servers import eventually
from tests.support.streams import WorkerProcess, is_drained, key, predictions, xadd
from tests.support.traffic import Traffic


def test_counts_stay_exact_through_a_slot_move(kind):
    traffic = Traffic(random.Random(1))
    with cluster() as nodes, open_model(url=url_of(nodes)) as model:
        model.create(kind=kind)
        slot = nodes[0].client.execute_command("CLUSTER", "KEYSLOT", key("in"))
        source, target = nodes[slot * 3 // SLOTS], nodes[slot * 3 // SLOTS - 1]
        flags = (url_of(nodes), "--claim-after", 2)
        xadd(source.client, traffic.take(20_000))
        with WorkerProcess(*flags) as one, WorkerProcess(*flags) as two:
            eventually(lambda: "consuming" in one.log and "consuming" in two.log)
            eventually(lambda: source.client.exists(key("cells")))
            assert not is_drained(source.client, key("in"))
            move_slot(slot, source, target, nodes, lambda: time.sleep(0.15))
            xadd(target.client, traffic.take(2000))
            eventually(lambda: is_drained(target.client, key("in")), 120)
            assert (one.poll(), two.poll()) == (None, None), one.log + two.log
        assert traffic.errors(model, target.client) == {}


def test_models_are_managed_across_shards(cli, tmp_path):
    with cluster() as nodes:
        url = ("--url", url_of(nodes))
        for name in "abc":
            with open_model(name, url=url[1]) as model:
                teach(model, SPAM_AND_HAM)
        assert all(node.client.dbsize() for node in nodes)
        cli("export", tmp_path / "a", "-m", "a", *url)
        cli("import", tmp_path / "a", "-m", "b", "--replace", *url)
        cli("drop", "-m", "c", "--yes", *url)
        assert [each["model"] for each in cli.json("models", *url)] == ["a", "b"]
        assert cli.json("predict", "cash", "-m", "b", *url)["label"] == "spam"
        assert "spam" in cli("top", "-m", "b", *url).stdout
        with WorkerProcess(url[1], "--input", "tickets") as worker:
            assert worker.wait(30) == 2
            assert "put {default} in the stream's name" in worker.log


def test_labels_are_traced_and_mended_on_a_cluster():
    with cluster() as nodes, open_model(url=url_of(nodes)) as model, WorkerProcess(url_of(nodes)):
        model.create(window=6)
        teach(model, SPAM_AND_HAM * 2)
        assert model.wait(model.send("secret cash", id="asked"), 60).label == "spam"
        assert [item["id"] for item in model.review(reviewer="ann")] == ["asked"]
        model.label("e7", "junk", by="macro")
        assert model.undo(by="macro")["restored"] == 1
        model.rename_label("ham", "fine")
        model.learn(text="one more", label="other")
        model.merge_labels(["other"], into="spam")
        assert model.erase(containing="secret")["entries"]["out"] == 1
        model.rebuild(kind="classic")
        assert model.remove_label("fine") == 3
        assert [each["label"] for each in model.examples()] == ["spam"] * 3
        assert model.status()["memory"]["total"]
        assert not model.check()


def test_counts_stay_exact_through_a_failover(kind):
    traffic = Traffic(random.Random(2))
    with sentinel_group() as (url, primary, replica):
        with open_model(url=url) as model:
            model.create(kind=kind)
        xadd(primary.client, traffic.take(20_000))
        assert primary.client.wait(1, 30_000) == 1  # The messages themselves must survive.
        flags = (url, "--claim-after", 2)
        with WorkerProcess(*flags) as one, WorkerProcess(*flags) as two:
            eventually(lambda: "consuming" in one.log and "consuming" in two.log)
            eventually(lambda: primary.client.exists(key("cells")))
            primary.kill()
            assert not is_drained(replica.client, key("in"))
            eventually(lambda: replica.client.info()["role"] == "master", what="the failover")
            xadd(replica.client, traffic.take(2000))
            eventually(lambda: is_drained(replica.client, key("in")), 120)
            assert (one.poll(), two.poll()) == (None, None), one.log + two.log
        with open_model(url=url) as model:
            assert traffic.errors(model, replica.client) == {}


def test_only_a_prediction_behind_a_label_waits_for_another_writer(model, server, client):
    teach(model, SPAM_AND_HAM)
    with WorkerProcess(server.url):
        client.set(key("turn"), "another writer", ex=600)
        before, behind = ({"id": name, "text": "zebra"} for name in ("before", "behind"))
        with client.pipeline() as at_once:
            for message in (before, {"text": "zebra", "label": "animal"}, behind):
                at_once.xadd(key("in"), message)
            at_once.execute()
        assert [each["id"] for each in eventually(lambda: predictions(client))] == ["before"]
        client.delete(key("turn"))
        eventually(lambda: is_drained(client, key("in")))
    assert [each["label"] for each in predictions(client)] == [None, "animal"]


def test_upkeep_that_another_writer_blocks_stops_no_prediction(model, server, client, monkeypatch):
    model.configure(window=3)
    monkeypatch.setattr("bayestream.engine.batches.settle", lambda store, **_: None)
    teach(model, SPAM_AND_HAM)
    client.set(key("turn"), "another writer", ex=600)
    with WorkerProcess(server.url):
        assert model.wait(model.send("cash"), timeout=60).label == "spam"
        assert model.summary()["kept_examples"] == 4
        client.delete(key("turn"))
        eventually(lambda: model.summary()["kept_examples"] == 3)
