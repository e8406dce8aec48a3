"""The reports of `evaluate` and `tune`."""

from typing import Any

from bayestream.results import TuneReport
from bayestream_cli.output import (
    console,
    counted,
    decimal,
    percent,
    say,
    shorten,
    shown,
    styled,
    table,
)

_FEW = 8  # Up to this many labels fit side by side.
_SHORT_MEASURES = ("recall", "precision", "f1")
_OTHER_FIGURES = ("precision", "recall", "log_loss", "calibration_error")


def _p_value(value: float | None) -> str:
    if value is None:
        return "-"
    return "< 1e-300" if value < 1e-300 else f"{value:.4g}"


def _rows(result: dict[str, Any]) -> str:
    scored, learned = result["rows"], result.get("learned_rows")
    if not learned:
        return f"{scored:,}"
    if scored < result["file_rows"]:
        return f"{scored:,} that the model has not learned; {learned:,} learned rows are left out"
    if learned == scored:
        return f"{scored:,}, all of which the model has learned, so these figures are too high"
    return f"{scored:,}, of which {learned:,} repeat a text that the model has learned"


def _overall(result: dict[str, Any], full: bool) -> list[tuple[str, str]]:
    low, high = result["accuracy_interval"]
    declined = [f"{count:,} {why}" for why, count in result["declined"].items() if count]
    lines = [
        ("rows", _rows(result)),
        ("accuracy", f"{result['accuracy']:.4f} (95% interval {low:.4f} to {high:.4f})"),
        (
            "no-information rate",
            f"{result['no_information_rate']:.4f} (p {_p_value(result['no_information_p'])})",
        ),
        ("kappa", decimal(result["kappa"])),
        ("macro F1", decimal(result["macro_f1"])),
        ("log loss", decimal(result["log_loss"])),
        ("calibration error", decimal(result["calibration_error"])),
        ("would be declined", ", ".join(declined) or "none"),
    ]
    for name, point in (("at its threshold", result["in_force"]), ("at 0.95", result["at_0.95"])):
        lines.append(
            (name, f"{percent(point['answered'])} answered, {percent(point['precision'])} right")
        )
    for label, shares in (result["caught"] or {}).items():
        found = [f"{percent(share)} at {float(rate):.1%}" for rate, share in shares.items()]
        lines.append((f"{shorten(label, 20)} caught", f"{' and '.join(found)} false positives"))
    if full:
        lines.append(("McNemar-Bowker p", _p_value(result["mcnemar_p"])))
    return lines


def _show_confusion(confusion: dict[str, dict[str, int]], full: bool) -> None:
    if len(confusion) <= _FEW:
        rows = ([true, *(f"{n:,}" for n in row.values())] for true, row in confusion.items())
        headings = ["true \\ predicted", *(f"{name}>" for name in confusion)]
        console().print(table("Confusion", headings, rows))
        return
    pairs = [
        (true, guess, count)
        for true, row in confusion.items()
        for guess, count in row.items()
        if count and true != guess
    ]
    pairs.sort(key=lambda pair: -pair[2])
    title = "Confusions" if full else "Commonest confusions"
    console().print(table(title, ["true", "predicted", "rows>"], pairs if full else pairs[:_FEW]))


def _show_labels(labels: dict[str, dict[str, Any]], full: bool) -> None:
    if full:
        names = list(labels)
        measures = [measure for measure in labels[names[0]] if measure != "rows"]
        for start in range(0, len(names), 3):
            some = names[start : start + 3]
            rows = [["rows", *(f"{labels[name]['rows']:,}" for name in some)]]
            rows += [
                [measure.replace("_", " "), *(decimal(labels[name][measure]) for name in some)]
                for measure in measures
            ]
            console().print(table("", ["label", *(f"{name}>" for name in some)], rows))
        return
    worst = sorted(labels.items(), key=lambda pair: pair[1]["f1"])[:_FEW]
    title = "Labels" if len(labels) <= _FEW else f"Worst {_FEW} of {len(labels)} labels"
    rows = [
        [name, f"{label['rows']:,}", *(decimal(label[measure]) for measure in _SHORT_MEASURES)]
        for name, label in worst
    ]
    console().print(table(title, ["label", "rows>", "recall>", "precision>", "F1>"], rows))


def _overall_of_sets(result: dict[str, Any]) -> list[tuple[str, str]]:
    names = {"micro_f1": "micro F1", "macro_f1": "macro F1", "exact_match": "exact matches"}
    names |= {name: name.replace("_", " ") for name in _OTHER_FIGURES}
    threshold = "none yet" if result["threshold"] is None else f"{result['threshold']:g}"
    figures = [(title, decimal(result[name])) for name, title in names.items()]
    return [("rows", _rows(result)), *figures, ("threshold", threshold)]


def _show_coverage(points: list[dict[str, Any]], has_sets: bool) -> None:
    if has_sets:
        title = "At other thresholds"
        names = {"precision": "precision>", "recall": "recall>", "f1": "F1>"}
    else:
        title = "Answering only when sure"
        names = {"coverage": "answered>", "accuracy": "accuracy>"}
    rows = ([point["threshold"], *(percent(point[name]) for name in names)] for point in points)
    console().print(table(title, ["min confidence>", *names.values()], rows))


def show_evaluation(result: dict[str, Any], full: bool) -> None:
    show = console().print
    has_sets = "exact_match" in result
    lines = _overall_of_sets(result) if has_sets else _overall(result, full)
    show(table("", ["", ""], ([styled(name, "bold"), text] for name, text in lines)))
    show()
    if not has_sets:
        _show_confusion(result["confusion"], full)
    if result["labels"]:
        _show_labels(result["labels"], full)
    _show_coverage(result["coverage"] if full else result["coverage"][2::2], has_sets)
    mistakes = [
        [
            percent(each["confidence"]),
            shown(each["predicted"]),
            shown(each["label"]),
            shorten(each["text"], 100),
        ]
        for each in (result["mistakes"] if full else result["mistakes"][:3])
    ]
    if mistakes:
        show(table("Most confident mistakes", ["sure>", "predicted", "true", "text"], mistakes))
    if not full:
        say("--full or --json has everything.")


def show_tuning(outcome: TuneReport) -> None:
    rows = [
        [
            result["kind"],
            "" if result["alpha"] is None else f"{result['alpha']:g}",
            result["stop_words"] or "",
            *map(decimal, (result["accuracy"], result["log_loss"], result["calibration_error"])),
            styled("best", "green") if result is outcome["best"] else "",
        ]
        for result in outcome["results"]
    ]
    title = f"Learned {counted(outcome['train_rows'], 'row')}, scored {outcome['test_rows']:,}"
    headings = ["kind", "alpha>", "stop words", "accuracy>", "log loss>", "calibration error>", ""]
    console().print(table(title, headings, rows))
    say(outcome["command"])
