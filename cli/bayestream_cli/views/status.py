"""The status screen."""

import shlex
from collections import deque
from collections.abc import Iterable
from typing import Any

from rich.console import Group, RenderableType
from rich.filesize import decimal as size

from bayestream.results import Estimate, MachineReport, QualityReport, Status, TeacherStatus
from bayestream_cli.output import counted, percent, styled, table

_BARS = "▁▂▃▄▅▆▇█"
_SPARK_LENGTH = 40
_LABELS_SHOWN = 15
_BASES = {
    "audit": "by a random audit of {}",
    "stream": "on the last {} before they were learned",
    "chosen": "on {} that people chose to give, so the truth may be far higher",
    "none": "since no label has met an answer",
}


def _sparkline(values: Iterable[float | None], top: float | None = None) -> str:
    known = [value for value in values if value is not None][-_SPARK_LENGTH:]
    top = top or max(known, default=0) or 1
    return "".join(_BARS[round(value / top * (len(_BARS) - 1))] for value in known)


class History:
    def __init__(self) -> None:
        self.series: dict[str, deque[float]] = {
            name: deque(maxlen=_SPARK_LENGTH) for name in ("throughput", "backlog")
        }

    def add(self, status: Status) -> None:
        for name, values in self.series.items():
            values.append(status["queue"][name])


def _model_lines(status: Status) -> list[tuple[str, str]]:
    if not status["exists"]:
        return [("model", f"{status['model']} does not exist yet; the first label will make it")]
    settings, memory = status["settings"], status["memory"]
    traits = [status["kind"], *["multi-label"] * settings["multi_label"]]
    traits += [f"window {settings['window']:,}"] * bool(settings["window"])
    traits += [f"min confidence {settings['min_confidence']}"] * bool(settings["min_confidence"])
    traits += ["no text kept"] * (not settings["keep_text"])
    if settings["target_precision"]:
        threshold = status["quality"]["threshold"]
        found = "no threshold yet" if threshold is None else f"threshold {threshold:g}"
        found += " by agreement with machines" * (
            status["quality"]["threshold_basis"] == "machines"
        )
        traits.append(f"target precision {settings['target_precision']}, {found}")
    elif settings["multi_label"] and not settings["min_confidence"]:
        traits.append(f"threshold {status['quality']['threshold']:g}")
    parts = [
        f"{name.replace('_', ' ')} {size(n or 0)}" for name, n in memory.items() if name != "total"
    ]
    total = memory["total"]
    newer = "`rebuild` would bring newer rules for words, signatures, quoted replies and HTML"
    return [
        ("model", f"{status['model']} ({', '.join(traits)})"),
        (
            "learned",
            f"{counted(status['documents'], 'example')} ({status['kept_examples']:,} kept), "
            f"{counted(len(status['labels']), 'label')}, vocabulary {status['vocabulary']:,}",
        ),
        (
            "memory",
            "the server does not tell"
            if total is None
            else f"about {size(total)}: {', '.join(parts)}",
        ),
        *[("", newer)] * status["can_be_improved"],
    ]


def _labelling_lines(status: Status) -> list[tuple[str, str]]:
    waiting, progress = f"{counted(status['backlog'], 'row')} without a label", status["labelling"]
    return [("backlog", waiting)] * bool(status["backlog"]) + (
        [("labelling", progress["advice"])] if progress else []
    )


def _estimate_lines(estimate: Estimate) -> list[tuple[str, str]]:
    bounds = " to ".join(map(percent, estimate["interval"] or ()))
    basis = _BASES[estimate["basis"]].format(counted(estimate["labels"], "label"))
    figure = percent(estimate["accuracy"]) + f" ({bounds})" * bool(bounds)
    of_what = " of the answers that it gave" * (estimate["measure"] == "precision")
    return [(estimate["measure"].replace("_", " "), f"{figure}{of_what}, {basis}")]


def _quality_lines(quality: QualityReport) -> list[tuple[str, str]]:
    if not quality["scored"]:
        return []
    return [
        *[("micro F1", percent(quality["micro_f1"]))] * (quality["micro_f1"] is not None),
        *_estimate_lines(quality["estimate"]),
        (
            "all labels",
            f"{percent(quality['recent_accuracy'])} recent, "
            f"{percent(quality['accuracy'])} overall; "
            f"{quality['scored']:,} scored, {percent(quality['declined'])} declined"
            + f"; {quality['chosen']:.0%} of the recent were chosen by people"
            * bool(quality["chosen"]),
        ),
        ("trend", _sparkline(quality["trend"], top=1)),
    ]


def _machine_line(machine: MachineReport) -> tuple[str, str]:
    facts = [f"{machine['by']} has {counted(machine['labels'], 'unchecked label')}"]
    if machine["compared"]:
        answers = counted(machine["compared"], "answer")
        facts.append(f"agrees with {percent(machine['agreement'])} of {answers} (not an accuracy)")
    if not machine["checked"]:
        return "machine", "; ".join([*facts, "no person has checked it: run `bayestream review`"])
    checked = (
        f"right on {percent(machine['accuracy'])} of {machine['checked']:,} that people checked"
    )
    drawn = (
        f", and on {percent(machine['audit_accuracy'])} of {machine['audited']:,} drawn at random"
    )
    return "machine", "; ".join([*facts, checked + drawn * bool(machine["audited"])])


def _teacher_lines(teacher: TeacherStatus | None) -> list[tuple[str, str]]:
    if not teacher:
        return []
    calls = (
        f"{counted(teacher['calls'], 'call')}; {counted(teacher['unanswered'], 'message')} got no "
        f"label; {teacher['waiting']:,} waiting"
    )
    shares = _sparkline((p["sent"] / max(p["messages"], 1) for p in teacher["timeline"]), top=1)
    sent = (
        f"{shares} {percent(teacher['recent_share'])} lately; {teacher['sent']:,} of "
        f"{counted(teacher['messages'], 'message')} in all, which saved "
        f"{counted(teacher['saved'], 'call')}"
    )
    return [("teacher", calls), *[("share sent", sent)] * bool(teacher["messages"])]


_PASSED_OVER = {
    "erased": "erased",
    "decided": "against a person's label",
    "machine": "by a machine",
    "later": "older than what stands",
    "not_kept": "no longer kept",
}


def _queue_lines(queue: dict[str, Any], history: History | None) -> list[tuple[str, str]]:
    handled = ", ".join(f"{count:,} {name}" for name, count in queue["messages"].items() if count)
    passed_over = ", ".join(
        f"{count:,} {_PASSED_OVER[why]}" for why, count in queue["passed_over"].items() if count
    )
    direct = ", ".join(f"{count:,} {name}" for name, count in queue["direct"].items() if count)
    return [
        (
            "queue",
            f"{queue['backlog']:,} unread, {queue['pending']:,} pending, "
            f"{queue['dead_letters']:,} dead letters",
        ),
        ("workers", f"{queue['workers']}, at {queue['throughput']:,.0f} messages a second"),
        *[("messages", handled)] * bool(handled),
        *[("over HTTP", direct)] * bool(direct),
        *([("passed over", passed_over)] if passed_over else []),
        *[
            (name, _sparkline(values))
            for name, values in (history.series if history else {}).items()
        ],
    ]


def _server_lines(status: Status) -> list[tuple[str, str]]:
    server, stream = status["server"], status["queue"]["inputs"][0]
    lines = [("server", server["url"])]
    if server["embedded"]:
        lines += [
            ("data", server["data"]),
            ("", "This embedded server stops when idle; a running worker keeps it up."),
        ]
    where = f"redis-cli -s {shlex.quote(server['socket'])} " if server["embedded"] else ""
    return [*lines, ("produce", f"{where}XADD '{stream}' '*' text hello")]


def _lines_view(lines: Iterable[tuple[str, str]]) -> RenderableType:
    return table("", ["", ""], ([styled(name, "bold"), text] for name, text in lines))


def labelling_view(status: Status) -> RenderableType:
    estimate = status["quality"]["estimate"]
    return _lines_view(
        _estimate_lines(estimate) * (estimate["basis"] == "audit") + _labelling_lines(status)
    )


def status_view(status: Status, history: History | None = None) -> RenderableType:
    lines = [
        *_model_lines(status),
        *_quality_lines(status["quality"]),
        *map(_machine_line, status["machines"]),
        *_teacher_lines(status["teacher"]),
        *_labelling_lines(status),
        *_queue_lines(status["queue"], history),
        *_server_lines(status),
    ]
    parts = [_lines_view(lines)]
    labels = sorted(status["labels"].items(), key=lambda pair: -pair[1]["documents"])
    rows = []
    for name, label in labels[:_LABELS_SHOWN]:
        scores = status["quality"]["labels"].get(name, {})
        shares = (percent(scores.get(measure)) for measure in ("precision", "recall"))
        rows.append([name, f"{label['documents']:,}", f"{label['words']:,}", *shares])
    if rows:
        parts.append(table("", ["label", "documents>", "words>", "precision>", "recall>"], rows))
    if len(labels) > _LABELS_SHOWN:
        parts.append(styled(f"and {len(labels) - _LABELS_SHOWN} more labels; --json has them all"))
    dismissals = {each["warning"]: each["dismiss"] for each in status["bursts"]}
    for text in status["warnings"]:
        parts.append(styled(f"warning: {text}", "yellow"))
        if text in dismissals:
            parts.append(styled(f"If they are right, run: {dismissals[text]}", "yellow"))
    return Group(*parts)
