"""What `status` says of machines, and of the teacher."""

from collections import defaultdict

from bayestream.engine.machines import counts_of
from bayestream.quality.audit import Audit
from bayestream.quality.figures import MachineCounts
from bayestream.quality.live import ratio
from bayestream.results import MachineReport, TeacherStatus
from bayestream.store.head import Head
from bayestream.store.order_keys import iso_time
from bayestream.store.redis import teaching
from bayestream.store.redis.examples import read_records
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Wanted


def machine_reports(store: RedisStore, head: Head, audit: Audit) -> list[MachineReport]:
    audited: defaultdict[str, list[int]] = defaultdict(list)
    drawn = [key for key, draw in audit.draws.items() if draw.truth and head.state.figures.machines]
    for now, _, records in read_records(store, drawn):
        for example in records.examples.values():
            for by, own in counts_of(example, now.state.names):
                if own.checked:
                    audited[by].append(own.right)
    return [
        {
            "by": by,
            "labels": (own := head.state.figures.machines.get(by, MachineCounts())).labels,
            "agreement": ratio(own.agreed, own.compared),
            "compared": own.compared,
            "accuracy": ratio(own.right, own.checked),
            "checked": own.checked,
            "audit_accuracy": ratio(sum(audited[by]), len(audited[by])),
            "audited": len(audited[by]),
        }
        for by in head.settings.machines
    ]


def teacher_status(store: RedisStore) -> TeacherStatus | None:
    """None if no teacher has served the model."""
    done, calls, waiting, latest = teaching.figures(store)
    if not (calls or done.points):
        return None
    if not waiting and latest > done.passed:  # The latest messages needed no teacher.
        done.record([(latest, False)], store.read(Wanted(clock=True)).now)
    messages, sent = sum(p.messages for p in done.points), sum(p.sent for p in done.points)
    missed = teaching.missed(store)
    recent = done.points[-2:]  # The last may have only just begun.
    return {
        "messages": messages,
        "sent": sent,
        "saved": max(messages - sent - missed, 0),
        "missed": missed,
        "recent_share": ratio(sum(p.sent for p in recent), sum(p.messages for p in recent)),
        "calls": calls,
        "unanswered": done.unanswered,
        "waiting": waiting,
        "timeline": [
            {"time": iso_time(p.time), "messages": p.messages, "sent": p.sent} for p in done.points
        ],
    }
