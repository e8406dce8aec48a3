"""The status screen."""

import shlex
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.filesize import decimal as size

from bayestream.results import MachineReport, Status, TeacherStatus
from bayestream_cli.output import counted, percent, styled, table
from bayestream_cli.views.headline import Line, estimate_line, has_fitting_trend, headline

_BARS = "▁▂▃▄▅▆▇█"
_SPARK_LENGTH = 40
_LABELS_SHOWN = 15
_NO_SHARES = "not known while only mistakes get a label"
_SHARES = {"corrections": f"are {_NO_SHARES}", "audit": "rest on the spot checks"}
_ALL_TIME = "count all answers that got a label, even early ones and those before a new threshold"


def _sparkline(values: Iterable[float | None], top: float | None = None) -> str:
    known = [value for value in values if value is not None][-_SPARK_LENGTH:]
    top = top or max(known, default=0) or 1
    return "".join(_BARS[round(value / top * (len(_BARS) - 1))] for value in known)


class History:
    def __init__(self) -> None:
        self.throughput: deque[float] = deque(maxlen=_SPARK_LENGTH)
        self.waiting: deque[float] = deque(maxlen=_SPARK_LENGTH)

    def add(self, status: Status) -> None:
        self.throughput.append(status["queue"]["throughput"])
        self.waiting.append(status["queue"]["backlog"])


def _traits(status: Status) -> list[str]:
    settings = status["settings"]
    threshold = status["quality"]["threshold"]
    traits = [status["kind"]]
    if settings["multi_label"]:
        traits.append("multi-label")
    if settings["window"]:
        traits.append(f"window {settings['window']:,}")
    if settings["min_confidence"]:
        traits.append(f"min confidence {settings['min_confidence']}")
    if not settings["keep_text"]:
        traits.append("no text kept")
    if settings["target_precision"]:
        found = "no threshold yet" if threshold is None else f"threshold {threshold:g}"
        if status["quality"]["threshold_basis"] == "machines":
            found += " by agreement with machines"
        traits.append(f"target precision {settings['target_precision']}, {found}")
    elif settings["multi_label"] and not settings["min_confidence"]:
        traits.append(f"threshold {threshold:g}")
    return traits


def _memory(memory: dict[str, int | None]) -> str:
    if (total := memory["total"]) is None:
        return "the server does not tell"
    parts = [
        f"{name.replace('_', ' ')} {size(n or 0)}" for name, n in memory.items() if name != "total"
    ]
    return f"about {size(total)}: {', '.join(parts)}"


def _model_lines(status: Status) -> Iterator[Line]:
    if not status["exists"]:
        is_left = any(each["code"] == "no_model" for each in status["problems"])
        outlook = "" if is_left else " yet; the first label will make it"
        yield "model", f"{status['model']} does not exist{outlook}"
        return
    yield "model", f"{status['model']} ({', '.join(_traits(status))})"
    yield from headline(status)
    yield from _quality_lines(status)
    yield (
        "learned",
        f"{counted(status['documents'], 'example')} ({status['kept_examples']:,} kept), "
        f"{counted(len(status['labels']), 'label')}, vocabulary {status['vocabulary']:,}",
    )
    yield "memory", _memory(status["memory"])
    if status["can_be_improved"]:
        yield "", "`rebuild` would bring newer rules for words, signatures, quoted replies and HTML"


def _labelling_lines(status: Status) -> Iterator[Line]:
    if status["backlog"]:
        yield "backlog", f"{counted(status['backlog'], 'row')} without a label"
    if progress := status["labelling"]:
        yield "labelling", progress["advice"]


def _quality_lines(status: Status) -> Iterator[Line]:
    quality = status["quality"]
    if has_fitting_trend(status):
        points = quality["timeline"]
        bars = _sparkline((point["accuracy"] for point in points), top=1)
        yield "trend", f"{bars} of the upper bound" if points[-1]["is_upper_bound"] else bars
    if quality["micro_f1"] is not None:
        yield "micro F1", f"{percent(quality['micro_f1'])}, which counts each label on its own"
    elif status["settings"]["multi_label"] and quality["estimate"]["basis"] == "corrections":
        yield "micro F1", _NO_SHARES
    if quality["answered"] is not None:
        yield "answered", f"{percent(quality['answered'])} of the recent messages"


def _machine_line(machine: MachineReport) -> Line:
    facts = [f"{machine['by']} has {counted(machine['labels'], 'unchecked label')}"]
    if machine["compared"]:
        answers = counted(machine["compared"], "answer")
        facts.append(f"agrees with {percent(machine['agreement'])} of {answers} (not an accuracy)")
    if not machine["checked"]:
        return "machine", "; ".join([*facts, "no person has checked it: run `bayestream review`"])
    checked = (
        f"right on {percent(machine['accuracy'])} of {machine['checked']:,} that people checked"
    )
    if audited := machine["audited"]:
        checked += f", and on {percent(machine['audit_accuracy'])} of {audited:,} drawn at random"
    return "machine", "; ".join([*facts, checked])


def _teacher_lines(teacher: TeacherStatus | None) -> Iterator[Line]:
    if not teacher:
        return
    yield (
        "teacher",
        f"{counted(teacher['calls'], 'call')}; {counted(teacher['unanswered'], 'message')} got no "
        f"label; {teacher['waiting']:,} waiting",
    )
    if teacher["messages"]:
        shares = (point["sent"] / max(point["messages"], 1) for point in teacher["timeline"])
        yield (
            "share sent",
            f"{_sparkline(shares, top=1)} {percent(teacher['recent_share'])} lately; "
            f"{teacher['sent']:,} of {counted(teacher['messages'], 'message')} in all, "
            f"which saved {counted(teacher['saved'], 'call')}",
        )


_PASSED_OVER = {
    "erased": "erased",
    "decided": "against a person's label",
    "machine": "by a machine",
    "later": "older than what stands",
    "not_kept": "no longer kept",
}


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _queue_lines(queue: dict[str, Any], history: History | None) -> Iterator[Line]:
    yield (
        "queue",
        f"{queue['backlog']:,} waiting, {queue['pending']:,} pending, "
        f"{queue['dead_letters']:,} dead letters",
    )
    yield "workers", f"{queue['workers']}, at {queue['throughput']:,.0f} messages a second"
    if handled := _listed(queue["messages"]):
        yield "messages", handled
    if direct := _listed(queue["direct"]):
        yield "over HTTP", direct
    if passed_over := _listed({_PASSED_OVER[why]: n for why, n in queue["passed_over"].items()}):
        yield "passed over", passed_over
    if history:
        yield "throughput", _sparkline(history.throughput)
        yield "waiting", _sparkline(history.waiting)


def _server_lines(status: Status) -> Iterator[Line]:
    server = status["server"]
    produce = f"XADD '{status['queue']['inputs'][0]}' '*' text hello"
    yield "server", server["url"]
    if server["embedded"]:
        yield "data", server["data"]
        yield "", "This embedded server stops when idle; a running worker keeps it up."
        produce = f"redis-cli -s {shlex.quote(server['socket'])} {produce}"
    yield "produce", produce


def _lines_view(lines: Iterable[Line]) -> RenderableType:
    return table("", ["", ""], ([styled(name, "bold"), text] for name, text in lines))


def labelling_view(status: Status) -> RenderableType:
    estimate = status["quality"]["estimate"]
    lines = [estimate_line(estimate)] if estimate["basis"] == "audit" else []
    return _lines_view([*lines, *_labelling_lines(status)])


def _labels_view(status: Status) -> Iterator[RenderableType]:
    quality = status["quality"]
    labels = sorted(status["labels"].items(), key=lambda pair: -pair[1]["documents"])
    if not labels:
        return
    measures = [] if quality["estimate"]["basis"] == "corrections" else ["precision", "recall"]
    rows = []
    for name, label in labels[:_LABELS_SHOWN]:
        shares = (percent(quality["labels"].get(name, {}).get(each)) for each in measures)
        rows.append([name, f"{label['documents']:,}", f"{label['words']:,}", *shares])
    yield table("", ["label", "documents>", "words>", *(f"{each}>" for each in measures)], rows)
    if len(labels) > _LABELS_SHOWN:
        yield styled(f"and {len(labels) - _LABELS_SHOWN} more labels; --json has them all")
    yield styled(f"Precision and recall {_SHARES.get(quality['estimate']['basis'], _ALL_TIME)}.")


def status_view(status: Status, history: History | None = None) -> RenderableType:
    lines = [
        *_model_lines(status),
        *map(_machine_line, status["machines"]),
        *_teacher_lines(status["teacher"]),
        *_labelling_lines(status),
        *_queue_lines(status["queue"], history),
        *_server_lines(status),
    ]
    parts = [_lines_view(lines), *_labels_view(status)]
    dismissals: dict[object, str] = {each["id"]: each["dismiss"] for each in status["bursts"]}
    for problem in status["problems"]:
        parts.append(styled(f"warning: {problem['message']}", "yellow"))
        if problem["code"] == "burst" and (dismiss := dismissals.get(problem.get("id"))):
            parts.append(styled(f"If they are right, run: {dismiss}", "yellow"))
    for burst in status["dismissed_bursts"]:
        sender = f" by {burst['by']!r}" if burst["by"] else ""
        what = f"A burst of {counted(burst['labels'], 'label')}{sender} since {burst['since']}"
        parts.append(
            styled(f"{what} was called right. If that was a mistake, run: {burst['undo']}")
        )
    return Group(*parts)
