import pytest

from bayestream import Unreachable, open_model
from tests.support.chaos import Chaos, run_chaos
from tests.support.chores import Chores
from tests.support.fleet_chaos import FleetChaos, run_fleet_chaos
from tests.support.models import documents
from tests.support.proxy import LossyProxy
from tests.support.servers import RedisServer


@pytest.mark.parametrize(
    ("kind", "has_sets"), [("classic", False), ("boosted", False), ("boosted", True)]
)
def test_every_fault_leaves_exact_counts(kind, has_sets):
    report = run_chaos(kind, 12_000, faults=12, chores=len(Chores.ALL), seed=7, has_sets=has_sets)
    assert report["errors"] == {}
    assert report["faults"] == dict.fromkeys(Chaos.FAULTS, 2)
    assert report["commands"] == dict.fromkeys(Chores.ALL, 1)
    assert report["faults with messages in flight"]
    assert report["commands killed"]


def test_a_fleet_on_a_cluster_stays_exact():
    report = run_fleet_chaos(models=20, messages=2000, faults=len(FleetChaos.FAULTS), seed=7)
    assert report["errors"] == {}


def test_a_direct_call_whose_reply_was_lost_can_be_repeated(kind):
    with RedisServer() as server, LossyProxy(server) as proxy, open_model(url=proxy.url) as model:
        model.create(kind=kind)
        proxy.drop_next_reply_to(b'"parent"')
        with pytest.raises(Unreachable):
            model.learn(id="m1", text="hello", label="ham")
        assert documents(model) == {"ham": 1}
        model.learn(id="m1", text="hello", label="ham")
        assert documents(model) == {"ham": 1}
