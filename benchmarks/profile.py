"""Where a worker's time goes, in microseconds for each ford sentence."""

import gc
import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

from bayestream import open_model
from bayestream.engine import checkpoints, decide, edits, upkeep
from bayestream.model.counts.batch import Counts
from bayestream.model.schedule import Schedule
from bayestream.store import head
from bayestream.store.change import Change
from bayestream.store.records import Example
from bayestream.store.redis.store import RedisStore
from bayestream.stream import batch, consumer
from bayestream.stream.inbox import Inbox
from bayestream.text.features import Reading
from bayestream.text.words import PLAIN_RULES
from benchmarks.harness import KINDS, arguments, medians, publish
from tests.support.data import rows
from tests.support.models import drain
from tests.support.servers import RedisServer
from tests.support.streams import labelled, unlabelled, xadd

# A stage's time leaves out that of the stages inside it.
STAGES = {
    "unpacking entries": [(Inbox, "_fetched")],
    "parsing messages": [(consumer, "make_batch")],
    "splitting words": [(Reading, "add")],
    "numbering features": [(Reading, "texts")],
    "looking up cells": [(RedisStore, "find"), (Counts, "__init__")],
    "the rules for ids": [(decide, "_take_requests")],
    "scoring and counting": [(Schedule, "run")],
    "answers and live figures": [(consumer, "decide"), (batch.Outcomes, "__init__")],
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


def stages_of(server, messages):
    xadd(server.client, messages)
    server.client.config_resetstat()
    with ExitStack() as patches:
        watch = Stopwatch()
        for stage, places in STAGES.items():
            for owner, name in places:
                timed = watch.timing(stage, getattr(owner, name))
                patches.enter_context(patch.object(owner, name, timed))
        drain(server.url)
        watch.lap()
    seconds = {stage: watch.seconds[stage] for stage in [*STAGES, "the rest"]}
    commands = server.client.info("commandstats")
    scripts = sum(commands.get(f"cmdstat_{n}", {}).get("usec", 0) for n in ("eval", "evalsha"))
    seconds |= {"total": sum(seconds.values()), "Redis, meanwhile": scripts / 1e6}
    return {stage: spent * 1e6 / len(messages) for stage, spent in seconds.items()}


def profile(kind):
    sentences = rows("ford", "train") + rows("ford", "test")
    with RedisServer() as server, open_model("default", url=server.url) as model:
        model.create(kind=kind)
        lessons, questions = labelled(sentences[1::2]), unlabelled(sentences[1::2])
        mix = [(questions if n % 10 else lessons)[n] for n in range(len(questions))]
        return {
            f"{kind} learn": stages_of(server, labelled(sentences[::2])),
            f"{kind} predict": stages_of(server, questions),
            f"{kind} mix": stages_of(server, mix),
        }


def _without_history():
    def example(label, document, position, trace, history):
        return Example(label, document, position, trace, [])

    return patch.object(edits, "Example", example), patch.object(checkpoints, "take_if_due")


def _plain_words():
    return [patch.object(head, "NEWEST_RULES", PLAIN_RULES)]


def costs(rounds):
    """Boosted's rate over its rate with a feature taken out, side by side in each round."""

    def total(patches):
        with ExitStack() as applied:
            for each in patches:
                applied.enter_context(each)
            return {job: stages["total"] for job, stages in profile("boosted").items()}

    runs = {"history": [], "the newest word rules": []}
    for _ in range(rounds):
        for found, patches in zip(runs.values(), (_without_history, _plain_words), strict=True):
            whole, without = total([]), total(patches())
            found.append({job: without[job] / whole[job] for job in whole})
    return {name: medians(found) for name, found in runs.items()}


def main():
    options = arguments(__doc__, rounds=3, kinds=list(KINDS))
    gc.set_threshold(500_000)  # As in `bayestream worker`.
    table = {}
    for kind in options.kinds:
        runs = [profile(kind) for _ in range(options.rounds)]
        for job in runs[0]:
            for stage, spent in medians([run[job] for run in runs]).items():
                table.setdefault(stage, {})[job] = round(spent, 1)
    tables = {"microseconds a sentence": table, "share of the rate left by": costs(options.rounds)}
    publish(tables, options.json)


if __name__ == "__main__":
    main()
