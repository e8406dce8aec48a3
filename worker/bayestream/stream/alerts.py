"""What both `status` and a worker warn of: suspect bursts, and a target that is not met."""

from bayestream.quality.reliability import labels_to_show
from bayestream.quality.streaks import Streak
from bayestream.results import BurstReport
from bayestream.store.head import Head, State
from bayestream.store.moments import iso_time, millisecond_of
from bayestream.store.redis.store import RedisStore
from bayestream.wording import command

_SHOWN_MS = 24 * 3600 * 1000
_NEXT_TO_NOTHING = 0.1  # of the messages
_ENOUGH_TO_BLAME_LABELS = 500


def _report(model: str, state: State, streak: Streak) -> BurstReport:
    label = state.names.name_of(streak.label)
    since, until = (
        iso_time(millisecond_of(streak.since)),
        iso_time(millisecond_of(streak.until) + 1),
    )
    undo = command(model, "undo", "--burst", str(streak.number))
    dismiss = command(model, "dismiss", str(streak.number))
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


def unmet_target(model: str, head: Head) -> str | None:
    """Why a target precision answers little or nothing, what could be had, and the remedy."""
    if not (target := head.settings.target_precision):
        return None
    reliability = head.state.trusted_reliability(target)
    scored, threshold = reliability.above()[0], reliability.threshold(target)
    answered = 0 if threshold is None else reliability.answered(threshold)
    if answered >= _NEXT_TO_NOTHING:
        return None
    whole = "the labels that apply" if head.settings.multi_label else "the messages"
    effect = f"answers only {answered:.0%} of {whole}" if answered else "declines to answer"
    goal = f"a precision of {target:.1%}, so the model {effect}"
    if scored[0] >= _ENOUGH_TO_BLAME_LABELS and reliability is head.state.agreement:
        why = (
            f"even its surest answers disagree with the machine's labels too often for {goal}. "
            "The machine's own mistakes count against it until people have labelled the audit "
            f"items of `{command(model, 'review')}`"
        )
    elif scored[0] >= _ENOUGH_TO_BLAME_LABELS:
        why = (
            f"even its surest answers disagree with the labels too often for {goal}. Some labels "
            f"may be wrong: mend those that `{command(model, 'suspects')}` lists"
        )
    else:
        why = (
            f"too few labels show {goal}. That takes {labels_to_show(target):,} sure answers, and "
            f"{scored[0]:,.0f} answers have met a label so far: label more"
        )
    if not (best := reliability.attainable(target, _NEXT_TO_NOTHING)):
        return f"{why}, or lower --target-precision"
    lower = command(model, "configure", "--target-precision", f"{best.precision:g}")
    return (
        f"{why}. The best that can be shown is {best.precision:.0%}, on {best.answered:.0%} of "
        f"{whole}: `{lower}`"
    )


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
