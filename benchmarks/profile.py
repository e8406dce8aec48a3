"""Where a worker's time goes, in microseconds for each ford sentence."""

import gc
import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

from bayestream import open_model
from bayestream.engine import decide, upkeep
from bayestream.model.counts.batch import Counts
from bayestream.model.schedule import Schedule
from bayestream.store.change import Change
from bayestream.store.redis.store import RedisStore
from bayestream.stream import consumer
from bayestream.stream.inbox import Inbox
from bayestream.stream.read_ahead import ReadAhead
from bayestream.text.features import Reading
from benchmarks.harness import KINDS, arguments, medians, publish
from tests.support.data import rows
from tests.support.models import SteppedWorker, drain
from tests.support.servers import RedisServer
from tests.support.streams import labelled, unlabelled, xadd

# A stage's time leaves out that of the stages inside it.
STAGES = {
    "fetching entries": [(Inbox, "_fetched"), (Inbox, "receive"), (ReadAhead, "fetched")],
    "parsing messages": [(consumer, "make_batch")],
    "splitting words": [(Reading, "add")],
    "numbering features": [(Reading, "texts")],
    "looking up cells": [(RedisStore, "find"), (Counts, "__init__")],
    "the rules for ids": [(decide, "_take_requests")],
    "scoring and counting": [(Schedule, "run")],
    "answers and live figures": [(consumer, "decide"), (consumer.Outcomes, "__init__")],
    "encoding the change": [(Counts, "changes"), (Change, "seal")],
    "sending, and waiting for Redis": [(RedisStore, "_commit"), (RedisStore, "_read")],
    "upkeep": [(upkeep, "pay_step")],
}


class Stopwatch:
    def __init__(self):
        self.seconds, self._running, self._since = Counter(), ["the rest"], time.perf_counter()

    def lap(self):
        now = time.perf_counter()
        self.seconds[self._running[-1]] += now - self._since
        self._since = now

    def timing(self, stage, function):
        def timed(*arguments, **options):
            self.lap()
            self._running.append(stage)
            try:
                return function(*arguments, **options)
            finally:
                self.lap()
                self._running.pop()

        return timed


def timed(server, work, units):
    """`work` is given the stopwatch."""
    server.client.config_resetstat()
    with ExitStack() as patches:
        watch = Stopwatch()
        for stage, places in STAGES.items():
            for owner, name in places:
                wrapped = watch.timing(stage, getattr(owner, name))
                patches.enter_context(patch.object(owner, name, wrapped))
        work(watch)
        watch.lap()
    seconds = {stage: watch.seconds[stage] for stage in [*STAGES, "the rest"]}
    commands = server.client.info("commandstats")
    scripts = sum(commands.get(f"cmdstat_{n}", {}).get("usec", 0) for n in ("eval", "evalsha"))
    seconds |= {"total": sum(seconds.values()), "Redis, meanwhile": scripts / 1e6}
    return {stage: spent * 1e6 / units for stage, spent in seconds.items()}


def stages_of(server, messages):
    xadd(server.client, messages)
    return timed(server, lambda _: drain(server.url), len(messages))


def small_batches(server, messages, batches=500):
    """For each batch of ten messages, one of them a label, as a worker that keeps up has them."""
    worker = SteppedWorker(server.url)

    def work(watch):
        for start in range(0, 10 * batches, 10):
            watch.timing("the producer", xadd)(server.client, messages[start : start + 10])
            worker.read()
            worker.commit()
            upkeep.pay_step(worker.store)

    return timed(server, work, batches)


def profile(kind):
    sentences = rows("ford", "train") + rows("ford", "test")
    with RedisServer() as server, open_model("default", url=server.url) as model:
        model.create(kind=kind)
        lessons, questions = labelled(sentences[1::2]), unlabelled(sentences[1::2])
        mix, later = (
            [(lessons if n % 10 == at else questions)[n] for n in range(len(lessons))]
            for at in (0, 5)
        )
        return {
            f"{kind} learn": stages_of(server, labelled(sentences[::2])),
            f"{kind} predict": stages_of(server, questions),
            f"{kind} mix": stages_of(server, mix),
            f"{kind}, a batch of ten": small_batches(server, later),
        }


def main():
    options = arguments(__doc__, rounds=3, kinds=list(KINDS))
    gc.set_threshold(50_000, 100)  # As in `bayestream worker`.
    table = {}
    for kind in options.kinds:
        runs = [profile(kind) for _ in range(options.rounds)]
        for job in runs[0]:
            for stage, spent in medians([run[job] for run in runs]).items():
                table.setdefault(stage, {})[job] = round(spent, 1)
    publish({"microseconds a sentence, or a batch": table}, options.json)


if __name__ == "__main__":
    main()
