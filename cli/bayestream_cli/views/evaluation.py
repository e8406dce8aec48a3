"""The reports of `evaluate` and `tune`."""

from typing import Any

from bayestream.results import HeldOut, TuneReport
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
_OTHER_FIGURES = {
    "macro_f1": "macro F1",
    "log_loss": "log loss",
    "calibration_error": "calibration error",
}
_DECLINED = {"no_known_words": "with no known word", "low_confidence": "that it is unsure of"}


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


def _which_rows(held_out: HeldOut) -> str:
    if held_out["rows"] == "random":
        return "drawn at random"
    return f"the latest by {held_out['time_column']}, from {held_out['since']} on"


def _scope(result: dict[str, Any]) -> list[tuple[str, str]]:
    if not (held_out := result.get("held_out")):
        return [("rows scored", _rows(result))]
    others = "earlier" if held_out["rows"] == "latest" else "other"
    return [
        ("rows scored", f"{_rows(result)}, {_which_rows(held_out)}"),
        ("rows learned", f"the {result['train_rows']:,} {others} ones"),
    ]


def _answers(point: dict[str, Any]) -> str:
    if not point["answered"]:
        return "it would answer no row"
    answered, right = percent(point["answered"]), percent(point["precision"])
    return f"it would answer {answered} of the rows, and get {right} of those right"


def _other_figures(result: dict[str, Any]) -> list[tuple[str, str]]:
    return [(title, decimal(result[name])) for name, title in _OTHER_FIGURES.items()]


def _overall(result: dict[str, Any], full: bool) -> list[tuple[str, str]]:
    low, high = map(percent, result["accuracy_interval"])
    commonest = percent(result["no_information_rate"])
    lines = [
        ("accuracy", f"{percent(result['accuracy'])} of the rows got the right label"),
        ("", f"on more rows like these, expect {low} to {high}"),
        ("", f"always choosing the commonest label would get {commonest}"),
        *_scope(result),
    ]
    if result["in_force"]["answered"] < 1:
        declined = result["declined"].items()
        why = [f"{count:,} {_DECLINED[reason]}" for reason, count in declined if count]
        lines.append(("as it is set", _answers(result["in_force"])))
        lines.append(("it would decline", " and ".join(why)))
    for label, shares in (result["caught"] or {}).items():
        for place, (rate, share) in enumerate(shares.items()):
            found = f"{percent(share)}, if {float(rate):.1%} of the others may be mistaken for it"
            lines.append(("" if place else f"{shorten(label, 20)} caught", found))
    if full:
        lines += [
            ("if 95% sure", _answers(result["at_0.95"])),
            ("p of no information", _p_value(result["no_information_p"])),
            ("kappa", decimal(result["kappa"])),
            *_other_figures(result),
            ("McNemar-Bowker p", _p_value(result["mcnemar_p"])),
        ]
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
    say("Recall is the share of a label's rows that were found.")
    say("Precision is the share of answers with that label that were right.")
    console().print()


def _overall_of_sets(result: dict[str, Any], full: bool) -> list[tuple[str, str]]:
    threshold = "none yet" if result["threshold"] is None else f"{result['threshold']:g}"
    lines = [
        (
            "exact matches",
            f"{percent(result['exact_match'])} of the rows got just the right labels",
        ),
        *_scope(result),
        ("precision", f"{percent(result['precision'])} of the labels that it gave were right"),
        ("recall", f"it found {percent(result['recall'])} of the right labels"),
        ("micro F1", f"{decimal(result['micro_f1'])}, which balances those two"),
        ("threshold", threshold),
    ]
    if full:
        lines += _other_figures(result)
    return lines


def _show_coverage(points: list[dict[str, Any]], has_sets: bool) -> None:
    if has_sets:
        title = "At other thresholds"
        names = {"precision": "precision>", "recall": "recall>", "f1": "F1>"}
    else:
        title = "Answering only when sure"
        names = {"coverage": "answered>", "accuracy": "of those, right>"}
    rows = ([point["threshold"], *(percent(point[name]) for name in names)] for point in points)
    console().print(table(title, ["min confidence>", *names.values()], rows))


def show_evaluation(result: dict[str, Any], full: bool) -> None:
    show = console().print
    has_sets = "exact_match" in result
    lines = _overall_of_sets(result, full) if has_sets else _overall(result, full)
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
    if held_out := outcome["held_out"]:
        say(f"The scored rows are {_which_rows(held_out)}.")
    say(outcome["command"])
