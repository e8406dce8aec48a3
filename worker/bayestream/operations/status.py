"""A model, its queue and its live quality in one report."""

from dataclasses import asdict
from typing import Any

from bayestream.connection import safety
from bayestream.errors import BayestreamError
from bayestream.operations.quality import quality_report
from bayestream.operations.review import stored_audit
from bayestream.quality.audit import Audit
from bayestream.results import Status
from bayestream.store.head import FORMAT, Head, newest_rules
from bayestream.store.migration import MigrationBlocked
from bayestream.store.redis import presence
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts import suspect_bursts
from bayestream.stream.entries import waiting

OUTCOMES = (
    *("learned", "replaced", "unchanged", "forgotten"),
    *("predicted", "declined", "dead", "lost"),
)
_DROPPED = ("dropped_predictions", "dropped_dead_letters")


def _queue(store: RedisStore) -> dict[str, Any]:
    keys, call = store.keys, store.server.call
    inputs = [keys.input, *(key.decode() for key in call("SMEMBERS", keys.other_inputs))]
    each = [waiting(store, stream) for stream in inputs]
    stats = call("HGETALL", keys.stats)
    workers = presence.live_workers(store)
    return {
        "inputs": inputs,
        "backlog": sum(one["backlog"] for one in each),
        "pending": sum(one["pending"] for one in each),
        "oldest_waiting_seconds": max(one["oldest_waiting_seconds"] for one in each),
        "predictions": call("XLEN", keys.output),
        "dead_letters": call("XLEN", keys.dead),
        "workers": len(workers),
        "throughput": sum(workers.values()),
        "messages": {name: int(stats.get(name.encode(), 0)) for name in OUTCOMES},
        **{name: int(stats.get(name.encode(), 0)) for name in _DROPPED},
    }


def _memory(store: RedisStore, labels: list[str]) -> dict[str, int | None]:
    keys = store.keys
    counts = [keys.head, keys.cells, keys.blobs, keys.format_1_rows, keys.format_1_log]
    parts = {
        "counts": [*counts, *map(keys.words, labels)],
        "examples": [*keys.of_examples, keys.seeds],
        "kept_predictions": keys.of_answers,
        "streams": [keys.input, keys.output, keys.dead],
    }
    if store.server.memory_usage(keys.head) is None:
        return dict.fromkeys([*parts, "total"])
    sizes = {
        part: sum(
            filter(
                None,
                store.server.pipeline([("MEMORY USAGE", key, "SAMPLES", 200) for key in names]),
            )
        )
        for part, names in parts.items()
    }
    return {**sizes, "total": sum(sizes.values())}


def _warnings(store: RedisStore, head: Head, report: Status) -> list[str]:
    info, queue, quality = store.server.info(store.keys.head), report["queue"], report["quality"]
    warnings = [safety.refusal(info), *safety.warnings(info), head.state.quality.drift()]
    warnings += [burst["warning"] for burst in report["bursts"]]
    warnings += [
        f"worker {name} cannot serve this model: {why}"
        for name, why in presence.troubles(store).items()
    ]
    if queue["backlog"] + queue["pending"] and not queue["workers"]:
        warnings.append("messages are waiting, but no worker is running: start `bayestream worker`")
    for name in _DROPPED:
        if queue[name]:
            what = name.removeprefix("dropped_").replace("_", " ")
            warnings.append(f"{queue[name]:,} {what} were dropped unread by their stream's bound")
    if (
        head.format != FORMAT
        and 0 < len(old := presence.format_1_workers(store)) < queue["workers"]
    ):
        warnings.append(str(MigrationBlocked(store.keys.model, old)))
    if quality["estimate"]["basis"] == "chosen":
        warnings.append(
            "live accuracy rests on labels that people chose to give, so it may be far too low: "
            "label the audit items of `bayestream review` for a true figure"
        )
    if quality["threshold"] is None:
        warnings.append(
            f"too few labels show a precision of {head.settings.target_precision:.1%}, so the "
            "model declines to answer: label more, or lower --target-precision"
        )
    return list(filter(None, warnings))


def status(store: RedisStore) -> Status:
    """Also works before the first write, when there may already be a queue."""

    def look() -> tuple[Head, Audit]:
        return (head := store.current()), stored_audit(store, head)

    head, audit = store.retrying(look)
    state, server = head.state, store.server
    labels = dict(sorted(state.labels().items()))
    report: Status = {
        "model": store.keys.model,
        "exists": head.exists,
        "kind": head.settings.kind,
        "format": head.format,
        "vocabulary": state.totals.vocabulary,
        "labels": {
            name: {"documents": label.documents, "words": label.words}
            for name, label in labels.items()
        },
        "kept_examples": state.examples,
        "settings": asdict(head.settings),
        "memory": _memory(store, list(labels)),
        "queue": _queue(store),
        "quality": quality_report(head, audit),
        "bursts": suspect_bursts(store, state),
        "can_be_improved": state.rules < newest_rules(head.settings)
        and head.settings.kind != "classic",
        "server": {
            "url": server.address,
            "embedded": server.embedded is not None,
            "data": server.embedded.shown_home if server.embedded else None,
            "socket": str(server.embedded.socket) if server.embedded else None,
        },
        "warnings": [],
    }
    report["warnings"] = _warnings(store, head, report)
    return report


def health(store: RedisStore) -> list[str]:
    """The workers of this host that serve the model. Raises if there is none."""
    here, model = presence.host_prefix(), store.keys.model
    if workers := [name for name in presence.live_workers(store) if name.startswith(here)]:
        return workers
    for name, why in presence.troubles(store).items():
        if name.startswith(here):
            raise BayestreamError(f"worker {name} cannot serve {model}: {why}")
    raise BayestreamError(f"no worker on this host is serving {model}")
