"""A semantic worker beside its bare encoder, on the same cores and the ford sentences."""

import time

from bayestream import encoders
from bayestream.model.settings import DEFAULT_ENCODER
from benchmarks.harness import arguments, contender, medians, percentile, publish
from tests.support.data import rows
from tests.support.streams import labelled, unlabelled

_IDLE_MESSAGES = 200


def _seconds(encode, texts):
    started = time.perf_counter()
    encode(texts)
    return time.perf_counter() - started


def _bare_rate(encode, sentences):
    return len(sentences) / _seconds(encode, [text for text, _ in sentences])


def _bare_latencies(encode, sentences):
    for text, _ in sentences:
        time.sleep(0.003)
        yield 1000 * _seconds(encode, [text])


def _one_run(messages):
    encode = encoders.load(DEFAULT_ENCODER).encode_afresh
    # No text comes twice, since a worker remembers its latest vectors.
    distinct = iter(dict(rows("ford", "train")).items())
    warm_up, train, unseen, single, lessons = (
        [next(distinct) for _ in range(size)]
        for size in (100, messages, messages, _IDLE_MESSAGES, _IDLE_MESSAGES)
    )
    with contender("boosted") as boosted, contender("semantic") as semantic:
        boosted.rate(labelled(warm_up + train))
        semantic.rate(labelled(warm_up))
        found = {
            "learn": semantic.rate(labelled(train)),
            "encoder, learn": _bare_rate(encode, train),
            "predict": semantic.rate(unlabelled(unseen)),
            "encoder, predict": _bare_rate(encode, unseen),
            "idle": percentile(semantic.idle_latencies(unlabelled(single)), 50),
            "encoder, idle": percentile(list(_bare_latencies(encode, single)), 50),
            "boosted, idle": percentile(boosted.idle_latencies(unlabelled(single)), 50),
        }
        for name, runner in (("one label", semantic), ("boosted, one label", boosted)):
            found[name] = percentile([1000 / runner.rate([m]) for m in labelled(lessons)], 50)
        return found | {"MB": semantic.worker_megabytes()}


def measure(runs=3, messages=4000):
    """Tables for `publish`."""
    found = medians([_one_run(messages) for _ in range(runs)])

    def beside(name, reference):
        return {"measured": found[name], "reference": reference, "ratio": found[name] / reference}

    return {
        "semantic": {
            "learn a second; the bare encoder": beside("learn", found["encoder, learn"]),
            "predict a second; the bare encoder": beside("predict", found["encoder, predict"]),
            "idle p50 ms; twice the encoder, plus boosted": beside(
                "idle", 2 * found["encoder, idle"] + found["boosted, idle"]
            ),
            "one label p50 ms; the encoder, plus boosted": beside(
                "one label", found["encoder, idle"] + found["boosted, one label"]
            ),
            "worker MB": {"measured": found["MB"]},
        }
    }


def main():
    options = arguments(__doc__, runs=3, messages=4000)
    publish(measure(options.runs, options.messages), options.json)


if __name__ == "__main__":
    main()
