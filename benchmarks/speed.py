"""The real worker beside its peers on the ford sentences, interleaved in one run."""

import sys
from importlib import import_module

from benchmarks.harness import (
    KINDS,
    arguments,
    contender,
    medians,
    percentile,
    publish,
    released_kinds,
    start_up,
)
from tests.support.data import rows
from tests.support.streams import labelled, unlabelled

# Each kind runs next to its rival, so that both meet the same noise.
ORDER = ["floor", "classic", "scikit-learn", "boosted", "vowpal-wabbit", "river", "per-message"]
SLOW = ("river", "per-message")  # These get a fifth of the messages to predict.
# These have modules, and tables, of their own.
SEPARATE = ("callers", "seeding", "semantic", "small_batches", "syncing", "tickets", "web")
OFFERED_RATE = 5000  # messages a second, for every contender


def measure(name):
    sentences = rows("ford", "train") + rows("ford", "test")
    # The first predictions are of texts never seen, since repeats would flatter a local copy.
    train, unseen = sentences[::2], sentences[1 :: 10 if name in SLOW else 2]
    questions = unlabelled(unseen)

    def mix(labelled_at):
        pairs = enumerate(zip(questions, labelled(unseen), strict=True))
        return [lesson if n % 10 == labelled_at else question for n, (question, lesson) in pairs]

    with contender(name, sorted({label for _, label in train})) as runner:
        result = {"learn": runner.rate(labelled(train)), "predict": runner.rate(questions)}
        idle = runner.idle_latencies(questions[:400])
        result["1:9 mix"] = runner.rate(mix(0))
        runner.settle()
        loaded = runner.loaded_latencies(mix(5), OFFERED_RATE)
        result |= {
            "idle p50 ms": percentile(idle, 50),
            "idle p99 ms": percentile(idle, 99),
            "loaded p50 ms": percentile(loaded, 50),
            "loaded p99 ms": percentile(loaded, 99),
            "worker MB": runner.worker_megabytes(),
            "Redis MB": runner.redis_megabytes(),
        }
        if name in KINDS:
            with_ids = [message | {"id": f"m{n}"} for n, message in enumerate(questions)]
            result["predict with ids"] = runner.rate(with_ids)
            result |= start_up(runner.server.url)
        return result


def ratios(results):
    def over(ours, theirs, measure):
        return results[ours][measure] / results[theirs][measure] if theirs in results else None

    found = {}
    for kind, rival in zip(KINDS, ("scikit-learn", "vowpal-wabbit"), strict=True):
        if own := results.get(kind):
            implied = 1 / (0.1 / own["learn"] + 0.9 / own["predict"])
            found[f"{kind} (peer: {rival})"] = {
                "learn / peer": over(kind, rival, "learn"),
                "predict / peer": over(kind, rival, "predict"),
                "mix / peer": over(kind, rival, "1:9 mix"),
                "loaded p50 / peer": over(kind, rival, "loaded p50 ms"),
                "mix / release": over(kind, f"released-{kind}", "1:9 mix"),
                "worker MB / release": over(kind, f"released-{kind}", "worker MB"),
                "learn / release": over(kind, f"released-{kind}", "learn"),
                "predict / release": over(kind, f"released-{kind}", "predict"),
                "Redis MB / release": over(kind, f"released-{kind}", "Redis MB"),
                "learn / per-message": over(kind, "per-message", "learn"),
                "predict / per-message": over(kind, "per-message", "predict"),
                "mix / implied": own["1:9 mix"] / implied,
                "idle p50 / floor": over(kind, "floor", "idle p50 ms"),
                "one-off / imports": own["one-off predict s"] / own["imports s"],
            }
    return {name: {k: v for k, v in row.items() if v} for name, row in found.items()}


def side_by_side(names, rounds):
    runs = {name: [] for name in names}
    for number in range(rounds):
        for name, results in runs.items():
            print(f"round {number + 1}: {name}", file=sys.stderr)
            results.append(measure(name))
    results = {name: medians(each) for name, each in runs.items()}

    by_round = [
        ratios(dict(zip(runs, each, strict=True))) for each in zip(*runs.values(), strict=True)
    ]

    def columns(*words):
        return {
            name: {k: v for k, v in result.items() if k.endswith(words)}
            for name, result in results.items()
        }

    return {
        "messages a second": columns("learn", "predict", "mix", "ids"),
        "latency, memory, start-up": columns(" ms", " MB", " s"),
        "ratios": {name: medians([each[name] for each in by_round]) for name in by_round[0]},
    }


def main():
    options = arguments(__doc__, rounds=3, only=[*ORDER, *released_kinds(), *SEPARATE])
    names = [name for name in options.only if name not in SEPARATE]
    tables = side_by_side(names, options.rounds) if names else {}
    for name in set(options.only) & set(SEPARATE):
        tables |= import_module(f"benchmarks.{name}").measure(options.rounds)
    publish(tables, options.json)


if __name__ == "__main__":
    main()
