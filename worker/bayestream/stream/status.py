"""A model, its queue and its live quality in one report."""

from dataclasses import asdict
from typing import Any

from bayestream.connection import safety
from bayestream.store.store import Store
from bayestream.stream.inbox import SILENCE_MS

OUTCOMES = (
    "learned",
    "replaced",
    "unchanged",
    "forgotten",
    "predicted",
    "declined",
    "dead",
    "lost",
)
_DROPPED = ("dropped_predictions", "dropped_dead_letters")


def _now(store: Store) -> float:
    return float(store.server.info(store.keys.head)["server_time_usec"]) / 1000


def waiting(store: Store, stream: str) -> dict[str, Any]:
    backlog, pending, *oldest = store.server.run("queue", [stream], {"group": store.keys.group})
    since = min((int(entry.split(b"-")[0]) for entry in oldest if entry), default=None)
    age = 0.0 if since is None else max(_now(store) - since, 0) / 1000
    return {"backlog": backlog, "pending": pending, "oldest_waiting_seconds": age}


def live_workers(store: Store) -> dict[str, float]:
    """Messages a second, by the name of each worker that was heard lately."""
    beats = store.server.call("HGETALL", store.keys.workers)
    now = _now(store)
    parsed = {name.decode(): beat.split() for name, beat in beats.items()}
    return {name: float(rate) for name, (at, rate) in parsed.items() if now - int(at) <= SILENCE_MS}


def _queue(store: Store) -> dict[str, Any]:
    keys, call = store.keys, store.server.call
    inputs = [keys.input, *(key.decode() for key in call("SMEMBERS", keys.other_inputs))]
    each = [waiting(store, stream) for stream in inputs]
    stats = call("HGETALL", keys.stats)
    workers = live_workers(store)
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


def _memory(store: Store, labels: list[str]) -> dict[str, int]:
    keys = store.keys
    parts = {
        "counts": [keys.head, keys.rows, keys.log, *map(keys.words, labels)],
        "examples": [keys.examples, keys.example_order, keys.forgotten_order, keys.seeds],
        "kept_predictions": [keys.answers, keys.answer_order],
        "streams": [keys.input, keys.output, keys.dead],
    }
    sizes = {
        part: sum(store.server.call("MEMORY USAGE", key, "SAMPLES", 200) or 0 for key in names)
        for part, names in parts.items()
    }
    return sizes | {"total": sum(sizes.values())}


def status(store: Store) -> dict[str, Any]:
    """Also works before the first write, when there may already be a queue."""
    head, server = store.current(), store.server
    state, info, queue = head.state, store.server.info(store.keys.head), _queue(store)
    labels = dict(sorted(state.totals.labels().items()))
    warnings = [safety.refusal(info), safety.warning(info), state.quality.warning()]
    if queue["backlog"] + queue["pending"] and not queue["workers"]:
        warnings.append("messages are waiting, but no worker is running: start `bayestream worker`")
    for name in _DROPPED:
        if queue[name]:
            what = name.removeprefix("dropped_").replace("_", " ")
            warnings.append(f"{queue[name]:,} {what} were dropped unread by their stream's bound")
    return {
        "model": store.keys.model,
        "exists": head.exists,
        "kind": head.settings.kind,
        "vocabulary": state.totals.vocabulary,
        "labels": {
            name: {"documents": label.documents, "words": label.words}
            for name, label in labels.items()
        },
        "kept_examples": state.examples,
        "settings": asdict(head.settings),
        "memory": _memory(store, list(labels)),
        "queue": queue,
        "quality": state.quality.report(),
        "server": {
            "url": server.address,
            "embedded": server.embedded is not None,
            "data": str(server.embedded.home) if server.embedded else None,
            "socket": str(server.embedded.socket) if server.embedded else None,
        },
        "warnings": list(filter(None, warnings)),
    }
