"""The ACL lines of the manual are enough, even to convert a stored model."""

import re

import pytest

from bayestream import BayestreamError, health, open_model, run_worker
from tests.release.observing import Place, differences, drain, read_drained
from tests.release.stored import dump_keys, restore
from tests.support import models
from tests.support.data import ROOT
from tests.support.servers import RedisServer, eventually
from tests.support.streams import WorkerProcess

RULES = re.findall(
    "^ACL SETUSER .*", (ROOT / "docs/reference/operations.md").read_text(), re.MULTILINE
)


@pytest.fixture
def guarded(tmp_path):
    with RedisServer(tcp=True) as server:
        for rule in RULES:
            server.client.execute_command(*rule.split())
        producer, worker = (
            f"redis://{user}:PASSWORD@127.0.0.1:{server.port}" for user in ("producer", "worker")
        )
        yield Place(server.url, server.client, tmp_path), producer, worker


def test_a_new_model(guarded, kind):
    place, producer_url, worker_url = guarded
    limits = ("--window", 40, "--max-out", 2, "--max-dead", 1, "--keep-predictions", 2)
    place.cli("create", "--kind", kind, *limits)
    with open_model(url=producer_url) as producer:
        for n in range(90):  # Sorted, so that boosted rehearses.
            producer.send(f"word{n} topic{n // 15}", label=f"label{n // 15}", id=f"m{n}")
        sent = [producer.send("topic5", id=f"q{n}") for n in range(4)]
        producer.send(id="q3", label="label5")
        for example_id in ("m89", "unknown", "unknown"):
            producer.send_forget(example_id)
        totals = drain(worker_url)
        assert (totals["learned"], totals["forgotten"], totals["dead"]) == (91, 1, 2)
        assert producer.wait(sent[-1]).label == "label5"
        assert list(producer.follow(from_start=True, timeout=0))
        assert not list(producer.follow(timeout=0))
    assert place.cli.json("status", "--check")["kept_examples"] <= 40


def test_a_model_that_the_worker_itself_makes(guarded):
    _, producer_url, worker_url = guarded
    with open_model(url=producer_url) as producer:
        producer.send("win cash", label="spam")
        producer.send("lunch at noon", label="ham")
        sent = producer.send("cash")
        drain(worker_url)
        assert producer.wait(sent).label == "spam"


def test_a_fleet(guarded):
    place, _, worker_url = guarded
    url = worker_url.replace("worker:", "fleet:")
    with WorkerProcess(url, "-m", "shop-*") as worker, open_model("shop-1", url=place.url) as model:
        eventually(lambda: place.client.exists("bayestream:workers"))
        model.learn_many(models.SPAM_AND_HAM)
        model.send("zebra", label="animal")
        assert model.ask("zebra", timeout=30).label == "animal"
        assert health(url=url)
        worker.terminate()
        assert worker.wait(30) == 0
        assert all(" info " in line for line in worker.log.splitlines()), worker.log
    with pytest.raises(BayestreamError, match="permission"):
        run_worker(["other-*"], url=url, drain=True)


def test_a_stored_model_with_a_backlog(guarded, kind):
    place, producer_url, worker_url = guarded
    recorded = restore(place.client, f"{kind}-backlog")
    now = {"totals": drain(worker_url)} | read_drained(place, recorded)
    assert not differences(recorded["after"]["drain"], now, kind)
    with open_model(url=producer_url) as producer:
        sent = producer.send("refund the invoice payment")
        drain(worker_url)
        assert producer.wait(sent).label == "billing"


def test_a_worker_with_an_earlier_line_names_the_right_and_changes_nothing(guarded):
    place, _, worker_url = guarded
    place.client.execute_command("ACL SETUSER worker -hscan -unlink")
    restore(place.client, "boosted-backlog")
    before = dump_keys(place.client)
    with pytest.raises(BayestreamError, match="UNLINK"):
        models.drain(worker_url)
    after = dump_keys(place.client)
    assert "UNLINK" in str(after.pop("bayestream:{default}:troubles"))  # for `status` to show
    assert after == before
