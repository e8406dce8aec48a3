"""What it costs that Redis syncs every write to the disk before it answers."""

import time

from bayestream import open_model
from benchmarks.harness import contender, medians, percentile
from tests.support.data import rows
from tests.support.streams import key, labelled, unlabelled


def _each_ms(call, items):
    times = []
    for item in items:
        started = time.perf_counter()
        call(item)
        times.append((time.perf_counter() - started) * 1000)
    return percentile(times, 50)


def _measure(policy):
    train, test = rows("ford", "train")[:20_000], rows("ford", "test")
    with contender("boosted") as runner, open_model("default", url=runner.server.url) as model:
        runner.client.config_set("appendfsync", policy)
        return {
            "learn /s": runner.rate(labelled(train)),
            "predict /s": runner.rate(unlabelled(test)),
            "idle answer ms": percentile(runner.idle_latencies(unlabelled(test[:300])), 50),
            "direct label ms": _each_ms(lambda row: model.learn_many([row]), test[:200]),
            "XADD ms": _each_ms(
                lambda row: runner.client.xadd(key("x"), row), unlabelled(test[:500])
            ),
        }


def measure(rounds):
    runs = [{policy: _measure(policy) for policy in ("everysec", "always")} for _ in range(rounds)]
    for run in runs:
        run["ratio"] = {
            name: value / run["everysec"][name] for name, value in run["always"].items()
        }
    return {"appendfsync": {name: medians([run[name] for run in runs]) for name in runs[0]}}
