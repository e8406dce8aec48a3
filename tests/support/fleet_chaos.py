"""Workers with one pattern on a real Cluster, under faults, with an exact verdict."""

import random
import signal
import time
from collections import Counter
from contextlib import ExitStack

import redis

from bayestream import model_names, open_model
from tests.support.groups import cluster, move_slot, url_of
from tests.support.servers import eventually
from tests.support.streams import WorkerProcess, is_drained, key
from tests.support.traffic import Traffic

_CLAIM_AFTER = 1.0
_WORKERS = 3
_LATE_MESSAGES = 3


class FleetChaos:
    FAULTS = ("kill", "freeze", "move_slot", "make", "drop")

    def __init__(self, cleanup, seed):
        self._cleanup, self._chance = cleanup, random.Random(seed)
        self._nodes = cleanup.enter_context(cluster())
        self.url = url_of(self._nodes)
        self._client = cleanup.enter_context(redis.RedisCluster("127.0.0.1", self._nodes[0].port))
        self.traffic, self.dropped, self.workers = {}, [], []

    def start_worker(self):
        worker = WorkerProcess(self.url, "-m", "shop-*", "--claim-after", _CLAIM_AFTER)
        self.workers.append(self._cleanup.enter_context(worker))
        eventually(lambda: "consuming" in worker.log, what="a worker")

    def send(self, count):
        """The newest models are the busiest."""
        names = list(reversed(self.traffic))
        weights = [1 / rank for rank in range(1, len(names) + 1)]
        for name in self._chance.choices(names, weights, k=count):
            self._client.xadd(key("in", name), *self.traffic[name].take(1))

    def _holder_of(self, name):
        slot = self._client.keyslot(key("in", name))
        counts = {
            n: n.client.execute_command("CLUSTER", "COUNTKEYSINSLOT", slot) for n in self._nodes
        }
        return slot, max(counts, key=counts.get)

    def _is_drained(self, name):
        stream = key("in", name)
        return not self._client.exists(stream) or is_drained(self._client, stream)

    def _has_pending(self, worker):
        for name in list(self.traffic)[-20:]:
            stream = key("in", name)
            if self._client.exists(stream) and self._client.xinfo_groups(stream):
                consumers = self._client.xinfo_consumers(stream, f"bayestream:{name}")
                if any(each["pending"] and f"/{worker.pid}/" in str(each) for each in consumers):
                    return True
        return False

    def _frozen_with_entries(self):
        """A worker that has been stopped while it held some."""

        def catch():
            self.send(100)
            worker = self._chance.choice(self.workers)
            worker.send_signal(signal.SIGSTOP)
            if self._has_pending(worker):
                return worker
            worker.send_signal(signal.SIGCONT)
            return None

        return eventually(catch, what="a worker with entries in hand")

    def kill(self):
        worker = self._frozen_with_entries()
        worker.kill()
        self.workers.remove(worker)
        self.start_worker()

    def freeze(self):
        worker = self._frozen_with_entries()
        eventually(lambda: not self._has_pending(worker), what="another worker to take over")
        worker.send_signal(signal.SIGCONT)

    def move_slot(self):
        name = next(reversed(self.traffic))
        slot, source = self._holder_of(name)
        target = self._chance.choice([node for node in self._nodes if node is not source])
        move_slot(slot, source, target, self._nodes, lambda: self.send(50))
        assert self._holder_of(name)[1] is target

    def make(self):
        name = f"shop-{len(self.traffic) + len(self.dropped)}"
        with open_model(name, url=self.url) as model:
            model.create(kind="boosted")
        self.traffic[name] = Traffic(random.Random(self._chance.random()))

    def drop(self):
        """One that is busy. A few messages come too late."""
        name = self._chance.choice(list(self.traffic)[-5:])
        traffic = self.traffic.pop(name)
        for message in traffic.take(50):
            self._client.xadd(key("in", name), message)
        with open_model(name, url=self.url) as model:
            model.drop()
        for _ in range(_LATE_MESSAGES):
            self._client.xadd(key("in", name), {"text": "too late", "label": "a"})
        self.dropped.append(name)

    def run(self, models, messages, faults):
        for _ in range(models):
            self.make()
        for _ in range(_WORKERS):
            self.start_worker()
        plan = [self.FAULTS[number % len(self.FAULTS)] for number in range(faults)]
        self._chance.shuffle(plan)
        for fault in plan:
            self.send(messages // faults)
            getattr(self, fault)()
            for worker in self.workers:
                assert worker.poll() is None, f"a worker stopped by itself:\n{worker.log}"
        eventually(lambda: all(map(self._is_drained, self.traffic)), 300, "the streams to drain")
        time.sleep(2 * _CLAIM_AFTER)  # A worker that would bring a model back has time to do so.
        return dict(Counter(plan))

    def errors(self):
        found = {}
        for name, traffic in self.traffic.items():
            with open_model(name, url=self.url) as model:
                found[name] = traffic.errors(model, self._client)
        for name in self.dropped:
            left = {each.decode() for each in self._client.scan_iter(key("*", name), 10_000)}
            if left != {key("in", name)} or self._client.xlen(key("in", name)) != _LATE_MESSAGES:
                found[name] = {"left after its drop": sorted(left)}
        found["models"] = sorted(set(model_names(self.url)) ^ set(self.traffic))
        found["shards without a model"] = sum(not node.client.dbsize() for node in self._nodes)
        return {name: errors for name, errors in found.items() if errors}


def run_fleet_chaos(models, messages, faults, seed):
    with ExitStack() as cleanup:
        chaos = FleetChaos(cleanup, seed)
        done = chaos.run(models, messages, faults)
        sent = sum(each.sent for each in chaos.traffic.values())
        return {"fleet": models, "messages": sent, "faults": done, "errors": chaos.errors()}
