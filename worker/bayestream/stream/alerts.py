"""Suspect bursts of labels as people are told of them."""

import shlex

from bayestream.quality.bursts import Burst
from bayestream.results import BurstReport
from bayestream.store.head import State
from bayestream.store.moments import iso_time, millisecond_of
from bayestream.store.redis.store import RedisStore

_SHOWN_MS = 24 * 3600 * 1000
_ONE_SENDER = 0.6  # of a burst's labels


def _report(model: str, state: State, burst: Burst) -> BurstReport:
    label = state.names.name_of(burst.label)
    by, most = max(burst.senders.items(), key=lambda pair: pair[1])
    by = by if most >= _ONE_SENDER * sum(burst.senders.values()) else ""
    since, until = iso_time(millisecond_of(burst.since)), iso_time(millisecond_of(burst.until) + 1)
    words = ["bayestream", "undo", *["-m", model] * (model != "default")]
    words += ["--since", since, "--until", until]
    words += ["--by", by] * bool(by) + ["--label", label or ""] * bool(label)
    what = f"labels {label!r}" if label else "relabels"
    who = f"by {by!r}" if by else "by no one named sender"
    return {
        "label": label,
        "by": by or None,
        "labels": burst.labels,
        "since": since,
        "until": until,
        "undo": shlex.join(words),
        "warning": (
            f"a burst of {burst.labels:,} {what} {who} since {since} goes against the model. "
            f"If they are wrong, run: {shlex.join(words)}"
        ),
    }


def suspect_bursts(store: RedisStore, state: State) -> list[BurstReport]:
    """Those of the last day."""
    bursts = [
        burst
        for burst in state.watch.bursts
        if burst.is_suspect and (state.names.current(burst.label) or not burst.label)
    ]
    now = store.server.now_ms(store.keys.head) if bursts else 0
    recent = [burst for burst in bursts if now - millisecond_of(burst.until) < _SHOWN_MS]
    return [_report(store.name, state, burst) for burst in recent]
