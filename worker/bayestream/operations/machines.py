"""Machines' labels: ranking them below people's, having them checked, and reporting on them."""

from collections import defaultdict
from collections.abc import Collection, Container
from itertools import islice

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.held_out import held_out_answers
from bayestream.engine.machines import figures_of
from bayestream.engine.requests import Action, Request
from bayestream.errors import InvalidInput
from bayestream.model.answers import best_of, sureness
from bayestream.quality.audit import Audit
from bayestream.quality.live import ratio
from bayestream.results import MachineReport, TeacherStatus
from bayestream.store.head import Head, Machine
from bayestream.store.moments import iso_time
from bayestream.store.records import STANDING
from bayestream.store.redis import teaching
from bayestream.store.redis.examples import read_records, scan
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Wanted

_MOST_SCANNED, _MOST_JUDGED = 2000, 300


def check_change(head: Head, machines: Collection[str]) -> None:
    """Whoever names one more machine seldom means that the others' labels are people's."""
    for by in head.state.machines.keys() - machines if machines else ():
        raise InvalidInput(
            f"the labels of the machine {by!r} would become a person's, and could replace others: "
            "name it too, or first clear the list with --machine ''"
        )


def rerank(store: RedisStore) -> None:
    """Bring the kept examples in line with the setting. It is safe to run again."""
    machines = store.current().settings.machines
    requests = [
        Request(Action.RERANK, key)
        for key, example, _ in scan(store)
        if any(e.state == STANDING and e.is_machine != (e.by in machines) for e in example.history)
    ]
    run_all(store, requests)


def machine_labels_to_check(
    store: RedisStore, without: Container[str]
) -> tuple[list[str], list[str]]:
    """Of the latest: those that the model would not give without that example, and the others.

    In each, the likeliest to be wrong come first.
    """
    if not store.current().state.has_machine_labels:
        return [], []
    latest = (
        key
        for key, example, names in islice(scan(store, newest_first=True), _MOST_SCANNED)
        if key not in without and history.is_by_machine(example, names)
    )
    answers = held_out_answers(store, list(islice(latest, _MOST_JUDGED)), 0)
    name_of, disputed, others = store.known().state.names.name_of, {}, {}
    for key, (label, answer) in answers.items():
        given = name_of(label)
        if best_of(answer) in (None, given):
            others[key] = sureness(answer)
        else:
            of_given = answer["probabilities"].get(given, 0) if isinstance(given, str) else 0
            disputed[key] = of_given, -sureness(answer)
    return sorted(disputed, key=disputed.__getitem__), sorted(others, key=others.__getitem__)


def machine_reports(store: RedisStore, head: Head, audit: Audit) -> list[MachineReport]:
    audited: defaultdict[str, list[int]] = defaultdict(list)
    drawn = [key for key, draw in audit.draws.items() if draw.truth and head.state.machines]
    for now, _, records in read_records(store, drawn):
        for example in records.examples.values():
            for by, own in figures_of(example, now.state.names):
                audited[by] += [own.right] * own.checked
    return [
        {
            "by": by,
            "labels": (own := head.state.machines.get(by, Machine())).labels,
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
    done, calls, waiting, latest, missed = teaching.tally(store)
    if not (calls or done.points):
        return None
    if not waiting and latest > done.passed:  # The latest messages needed no teacher.
        done.record([(latest, False)], store.read(Wanted(clock=True)).now)
    messages, sent = sum(p.messages for p in done.points), sum(p.sent for p in done.points)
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
