"""Warnings of labels that look like a fault, each with the way to undo them."""

from bayestream.problems import problem
from bayestream.problems.commands import command, undo_burst
from bayestream.quality.suspect_bursts import LEAST_LEFT, SuspectBurst
from bayestream.results import BurstReport, Problem
from bayestream.store.head import State
from bayestream.store.order_keys import iso_time, millisecond_of
from bayestream.store.redis.store import RedisStore

_SHOWN_MS = 24 * 3600 * 1000
_DISMISSED_SHOWN_MS = 7 * _SHOWN_MS


def burst_problems(store: RedisStore, state: State) -> list[Problem]:
    return [_burst(store.name, state, each) for each in _recent_bursts(store, state)]


def _recent_bursts(store: RedisStore, state: State) -> list[SuspectBurst]:
    """Those of the last day."""
    bursts = _of_labels_in_use(state, state.figures.suspect_bursts.to_warn_of())
    now = store.server.now_ms(store.keys.head) if bursts else 0
    return [each for each in bursts if now - millisecond_of(each.until) < _SHOWN_MS]


def _dismissed_bursts(store: RedisStore, state: State) -> list[SuspectBurst]:
    """Those that were called right: of the last week, or whose like is still trusted."""
    bursts = [
        each
        for each in _of_labels_in_use(state, state.figures.suspect_bursts.found)
        if each.is_called_right and each.is_dismissed and each.labels >= LEAST_LEFT
    ]
    now = store.server.now_ms(store.keys.head) if bursts else 0
    return [
        each
        for each in bursts
        if now - millisecond_of(each.until) < _DISMISSED_SHOWN_MS
        or state.figures.guard.trusts(each.label, each.by)
    ]


def _of_labels_in_use(state: State, bursts: list[SuspectBurst]) -> list[SuspectBurst]:
    return [each for each in bursts if state.names.current(each.label) or not each.label]


def _burst(model: str, state: State, burst: SuspectBurst) -> Problem:
    label = state.names.name_of(burst.label)
    if burst.by:
        who = f"by {burst.by!r}"
    else:
        who = "by several senders" if burst.by is None else "by no named sender"
    what = "relabels" if burst.is_of_relabels else "labels"
    return problem(
        "burst.mapping" if burst.is_mapping else "burst",
        model=model,
        id=burst.number,
        labels=burst.labels,
        what=f"{what} {label!r}" if label else what,
        who=who,
        since=iso_time(millisecond_of(burst.since)),
    )


def _report(model: str, state: State, burst: SuspectBurst) -> BurstReport:
    return {
        "id": burst.number,
        "label": state.names.name_of(burst.label),
        "is_mapping": burst.is_mapping,
        "by": burst.by or None,
        "labels": burst.labels,
        "since": iso_time(millisecond_of(burst.since)),
        "until": iso_time(millisecond_of(burst.until) + 1),
        "undo": undo_burst(model, burst.number),
        "dismiss": command(model, "dismiss", str(burst.number)),
        "warning": _burst(model, state, burst)["message"],
    }


def burst_reports(store: RedisStore, state: State) -> list[BurstReport]:
    return [_report(store.name, state, each) for each in _recent_bursts(store, state)]


def dismissed_burst_reports(store: RedisStore, state: State) -> list[BurstReport]:
    return [_report(store.name, state, each) for each in _dismissed_bursts(store, state)]
