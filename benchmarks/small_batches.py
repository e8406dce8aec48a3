"""The processor time of one small batch, today and in the last release.

Each tree runs this file as a script, with its own `SteppedWorker`, so a batch is just one batch.
"""

import gc
import os
import subprocess
import sys
import time

import orjson

BATCHES = 400
LEARNED = 6000  # ford sentences, before the batches


def milliseconds_by_batch():
    from bayestream import open_model
    from bayestream.engine import upkeep
    from tests.support.data import rows
    from tests.support.models import SteppedWorker
    from tests.support.servers import RedisServer
    from tests.support.streams import labelled, unlabelled, xadd

    sentences = rows("ford", "train")
    unseen = iter(sentences[LEARNED:])

    def batch(questions, labels):
        some = [next(unseen) for _ in range(questions + labels)]
        half = questions // 2
        return (
            unlabelled(some[:half]) + labelled(some[questions:]) + unlabelled(some[half:questions])
        )

    def milliseconds(questions, labels):
        seconds = 0
        for _ in range(BATCHES):
            xadd(server.client, batch(questions, labels))
            started = time.process_time()
            assert worker.read() == questions + labels
            worker.commit()
            upkeep.settle(worker.store)
            seconds += time.process_time() - started
        return 1000 * seconds / BATCHES

    gc.set_threshold(50_000, 100)  # As in `bayestream worker`.
    with RedisServer() as server, open_model("default", url=server.url) as model:
        model.create(kind="boosted")
        model.learn_many(sentences[:LEARNED])
        worker = SteppedWorker(server.url)
        return {
            "ten with one label": milliseconds(9, 1),
            "one prediction": milliseconds(1, 0),
            "one label": milliseconds(0, 1),
        }


def measure(rounds):
    from benchmarks.harness import medians
    from tests.support.data import DATA, ROOT
    from tests.support.release import checkout

    def run_in(tree):
        roots = os.pathsep.join(str(tree / each) for each in ("worker", "cli", "."))
        variables = {"PYTHONPATH": roots, "BAYESTREAM_DATA": str(DATA), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", __file__]
        return orjson.loads(subprocess.check_output(command, env=os.environ | variables))

    trees = {"boosted": ROOT, "released-boosted": checkout()}
    runs = [{name: run_in(tree) for name, tree in trees.items() if tree} for _ in range(rounds)]
    table = {name: medians([run[name] for run in runs]) for name in runs[0]}
    if checkout():
        pairs = [run.values() for run in runs]
        table["over the release"] = medians([{k: a[k] / b[k] for k in a} for a, b in pairs])
    return {"processor ms for a batch": table}


if __name__ == "__main__":
    print(orjson.dumps(milliseconds_by_batch()).decode())
