"""Suspect bursts of labels as people are told of them."""

import shlex

from bayestream.quality.streaks import Streak
from bayestream.results import BurstReport
from bayestream.store.head import State
from bayestream.store.moments import iso_time, millisecond_of
from bayestream.store.redis.store import RedisStore

_SHOWN_MS = 24 * 3600 * 1000


def _report(model: str, state: State, streak: Streak) -> BurstReport:
    label = state.names.name_of(streak.label)
    since, until = (
        iso_time(millisecond_of(streak.since)),
        iso_time(millisecond_of(streak.until) + 1),
    )
    flags = ["-m", model] * (model != "default")
    undo = shlex.join(["bayestream", "undo", *flags, "--burst", str(streak.number)])
    dismiss = shlex.join(["bayestream", "dismiss", *flags, str(streak.number)])
    what = f"labels {label!r}" if label else "relabels"
    who = {None: "by several senders", "": "by no named sender"}.get(streak.by, f"by {streak.by!r}")
    return {
        "id": streak.number,
        "label": label,
        "by": streak.by or None,
        "labels": streak.labels,
        "since": since,
        "until": until,
        "undo": undo,
        "dismiss": dismiss,
        "warning": (
            f"a burst of {streak.labels:,} {what} {who} since {since} goes against the model. "
            f"If they are wrong, run: {undo}"
        ),
    }


def suspect_bursts(store: RedisStore, state: State) -> list[BurstReport]:
    """Those of the last day."""
    streaks = [
        each
        for each in state.streaks.to_warn_of()
        if state.names.current(each.label) or not each.label
    ]
    now = store.server.now_ms(store.keys.head) if streaks else 0
    recent = [each for each in streaks if now - millisecond_of(each.until) < _SHOWN_MS]
    return [_report(store.name, state, each) for each in recent]
