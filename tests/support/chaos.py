"""Six workers and an operator under faults, with an exact verdict. `make chaos` runs this."""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle

import redis

from bayestream import KINDS, open_model
from tests.support.chores import Chores
from tests.support.fleet_chaos import run_fleet_chaos
from tests.support.proxy import LossyProxy
from tests.support.servers import RedisServer, eventually
from tests.support.streams import WorkerProcess, is_drained, key, xadd
from tests.support.traffic import Traffic

_CLAIM_AFTER = 1.0
_WORKERS = 6
_FLEET = 200  # models
_MOST_WAITING = 1000  # While only the commands are left, the traffic must not outrun the workers.
_SEMANTIC_SHARE = 0.1  # of the messages, since it is so much slower
_WITHOUT_OWNERSHIP_CHECK = """
from bayestream.connection import scripts
whole = scripts.source_of
def source_of(name):
    return whole(name).replace(b"delivery and not owns_every_entry()", b"false")
scripts.source_of = source_of
"""
# A burst is then several batches, so that faults also meet a worker that is reading ahead.
_SMALL_BATCHES = """
from bayestream.engine import snapshot
snapshot._BATCH_BYTES = 16384
"""
_MAIN = "from bayestream_cli.__main__ import main; main()"


class Chaos:
    """Each fault returns once it has really happened, and tells whether it saw that."""

    FAULTS = ("kill", "freeze", "drop_reply", "restart_redis", "flush_scripts", "reach_maxmemory")

    def __init__(self, cleanup, seed, patch, has_sets):
        self._cleanup, self._patch = cleanup, patch
        self._batches = cycle([_SMALL_BATCHES, ""])
        self._chance = random.Random(seed)
        self.traffic = Traffic(random.Random(seed), has_sets)
        # With `everysec`, Redis itself may lose acknowledged messages when it is killed.
        self.server = cleanup.enter_context(RedisServer("--appendfsync", "always"))
        self._proxy = cleanup.enter_context(LossyProxy(self.server))
        self._client = self.server.client
        self.workers = []

    def start_worker(self):
        command = [sys.executable, "-c", self._patch + next(self._batches) + _MAIN]
        worker = WorkerProcess(self._proxy.url, "--claim-after", _CLAIM_AFTER, command=command)
        self.workers.append(self._cleanup.enter_context(worker))
        # A worker that finds no server as it starts exits, as it should.
        eventually(lambda: "consuming" in worker.log, what="a worker")

    def send(self, count):
        xadd(self._client, self.traffic.take(count))
        time.sleep(self._chance.uniform(0, 0.05))

    def _busy_worker(self):
        consumers = self._client.xinfo_consumers(key("in"), "bayestream:default")
        busy = {int(each["name"].split(b"/")[1]) for each in consumers if each["pending"]}
        return self._chance.choice([w for w in self.workers if w.pid in busy] or self.workers)

    def kill(self):
        worker = self._busy_worker()
        worker.kill()
        self.workers.remove(worker)
        self.start_worker()
        return worker.wait() == -signal.SIGKILL

    def freeze(self):
        worker = self._busy_worker()
        worker.send_signal(signal.SIGSTOP)
        is_frozen = os.WIFSTOPPED(os.waitpid(worker.pid, os.WUNTRACED)[1])
        time.sleep(_CLAIM_AFTER * 2.5)
        worker.send_signal(signal.SIGCONT)
        return is_frozen

    def drop_reply(self):
        before = self._proxy.dropped
        self._proxy.drop_next_reply_to(self._chance.choice([b'"delivery"'] * 2 + [b'"mode":"new"']))
        return eventually(
            lambda: self.send(20) or self._proxy.dropped > before, what="a lost reply"
        )

    def restart_redis(self):
        before = self._client.info("server")["run_id"]
        self.server.kill()
        self.server.start()
        return self._client.info("server")["run_id"] != before

    def flush_scripts(self):
        self._client.config_resetstat()
        self._client.script_flush()
        return eventually(lambda: "errorstat_NOSCRIPT" in self._client.info("errorstats"))

    def reach_maxmemory(self):
        self._client.config_set("maxmemory", self._client.info("memory")["used_memory"] // 2)
        time.sleep(0.4)
        try:
            return not self._client.set("room", "for one more")
        except redis.ResponseError:
            return True
        finally:
            self._client.config_set("maxmemory", 0)

    def _share_out(self, names, number):
        plan = [names[each % len(names)] for each in range(number)]
        self._chance.shuffle(plan)
        return plan

    def run(self, messages, faults, chores):
        for _ in range(_WORKERS):
            self.start_worker()
        self.send(100)
        eventually(lambda: is_drained(self._client, key("in")))
        operator = Chores(
            self.server.url, self.server.folder, self.traffic, random.Random(self._chance.random())
        )
        in_flight, seen = 0, Counter()
        with ThreadPoolExecutor() as pool:
            working = pool.submit(operator.run, self._share_out(Chores.ALL, chores))
            for fault in self._share_out(self.FAULTS, faults):
                self.send(-(-messages // faults))
                in_flight += not is_drained(self._client, key("in"))
                seen[fault] += bool(getattr(self, fault)())
                for worker in self.workers:
                    assert worker.poll() is None, f"a worker stopped by itself:\n{worker.log}"
            while not working.done():
                self.send(10 * (self._client.xlen(key("in")) < _MOST_WAITING))
                time.sleep(0.05)
            working.result()
        eventually(lambda: is_drained(self._client, key("in")), 600, "the stream to drain")
        return {
            "faults": dict(seen),
            "faults with messages in flight": in_flight,
            "commands": dict(operator.done),
            "commands killed": operator.kills,
        }


def run_chaos(kind, messages, faults, chores, seed, patch="", has_sets=False):
    with ExitStack() as cleanup:
        chaos = Chaos(cleanup, seed, patch, has_sets)
        with open_model("default", url=chaos.server.url) as model:
            model.create(kind=kind, multi_label=has_sets)
        report = chaos.run(messages, faults, chores)
        with open_model("default", url=chaos.server.url) as model:
            errors = chaos.traffic.errors(model, chaos.server.client)
        return {"kind": kind, "messages": chaos.traffic.sent, **report, "errors": errors}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--faults", type=int, default=102)
    parser.add_argument("--chores", type=int, default=20)
    parser.add_argument("--kinds", nargs="+", default=[*KINDS, "fleet"], choices=[*KINDS, "fleet"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--multi-label", action="store_true")
    parser.add_argument("--without-ownership-check", action="store_true", help="It should fail.")
    options = parser.parse_args()
    patch = _WITHOUT_OWNERSHIP_CHECK if options.without_ownership_check else ""
    failed = False
    for kind in options.kinds:
        messages = int(options.messages * (_SEMANTIC_SHARE if kind == "semantic" else 1))
        if kind == "fleet":
            report = run_fleet_chaos(_FLEET, messages, options.faults // 2, options.seed)
        else:
            sizes = (messages, options.faults, options.chores)
            report = run_chaos(kind, *sizes, options.seed, patch, options.multi_label)
        failed |= bool(report["errors"])
        print("FAILED" if report["errors"] else "exact", report, flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
