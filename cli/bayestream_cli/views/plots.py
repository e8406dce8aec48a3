"""Pictures, which need the `plot` extra."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from bayestream import BayestreamError, InvalidInput
from bayestream.results import Trial
from bayestream_cli.output import safe, shorten, warn

_MOST_ANNOTATED = 12
_MOST_NAMED = 160


def check(path: Path | None) -> None:
    """Fail before the work, not after it."""
    if path is None:
        return
    if path.suffix.lower() not in (".png", ".svg"):
        raise InvalidInput("--plot takes a file name that ends in .png or .svg")
    if not path.parent.is_dir():
        raise InvalidInput(f"cannot write {path}: its folder does not exist")
    if find_spec("matplotlib") is None:
        raise BayestreamError("--plot needs matplotlib: run `pip install matplotlib`")


@contextmanager
def _figure(path: Path, width: float, height: float) -> Iterator[Any]:
    import matplotlib
    from matplotlib.figure import Figure

    # A label such as $x$ is a user's text, not mathematics.
    style = matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none"})
    with style, warnings.catch_warnings(record=True) as raised:
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        try:
            figure.savefig(path, dpi=130, bbox_inches="tight")
        except OSError as error:
            raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    if path.suffix.lower() == ".png" and any("Glyph" in str(each.message) for each in raised):
        warn(["the font lacks some characters of the labels; an SVG file would show them"])


def _draw_confusion(axes: Any, confusion: dict[str, dict[str, int]]) -> None:
    counts = np.array([list(row.values()) for row in confusion.values()])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # The square root lets rare confusions show beside a strong diagonal.
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    axes.set(
        title="Confusion (shaded by share of the true label)", xlabel="predicted", ylabel="true"
    )
    if len(counts) <= _MOST_NAMED:
        names = [shorten(safe(name), 28) for name in confusion]
        size = 10 if len(counts) <= _MOST_ANNOTATED else 6
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
        axes.set_yticks(range(len(names)), names, fontsize=size)
    if len(counts) <= _MOST_ANNOTATED:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.35 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)


def _draw_labels(axes: Any, labels: dict[str, dict[str, Any]]) -> None:
    ordered = sorted(labels, key=lambda name: labels[name]["f1"])
    for measure, marker in (("precision", "o"), ("recall", "x")):
        shares = [labels[name][measure] or 0 for name in ordered]
        axes.scatter(shares, range(len(ordered)), marker=marker, label=measure, clip_on=False)
    if len(ordered) <= _MOST_NAMED:
        names = [shorten(safe(name), 28) for name in ordered]
        axes.set_yticks(
            range(len(names)), names, fontsize=10 if len(names) <= _MOST_ANNOTATED else 6
        )
    axes.set(title="Each label, by its F1", xlim=(0, 1))
    axes.legend(loc="upper left")


def _draw_reliability(axes: Any, result: dict[str, Any]) -> None:
    confidence, accuracy, rows = (
        np.array([point[name] for point in result["reliability"]])
        for name in ("confidence", "accuracy", "rows")
    )
    axes.plot([0, 1], [0, 1], "--", color="grey", label="perfectly calibrated")
    axes.plot(confidence, accuracy, label="this model (dot area: rows)")
    axes.scatter(confidence, accuracy, s=8 + 300 * rows / rows.max(initial=1), clip_on=False)
    title = f"Reliability (calibration error {result['calibration_error']:.3f})"
    axes.set(title=title, xlabel="confidence", ylabel="accuracy", xlim=(0, 1), ylim=(0, 1))
    axes.set_aspect("equal")
    axes.legend(loc="upper left")


def draw_evaluation(result: dict[str, Any], path: Path) -> None:
    side = max(5.5, 2 + min(len(result["labels"]), _MOST_NAMED) * 0.11)
    with _figure(path, side + 5.5, side) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[side, 5.5])
        if "confusion" in result:
            _draw_confusion(left, result["confusion"])
        else:
            _draw_labels(left, result["labels"])
        _draw_reliability(right, result)


def draw_tuning(results: list[Trial], path: Path) -> None:
    classic = [result for result in results if result["kind"] == "classic"]
    alphas = sorted({result["alpha"] or 0 for result in classic})
    with _figure(path, 7, 4.5) as figure:
        axes = figure.subplots()
        for without, name in ((False, "classic"), (True, "classic, stop words removed")):
            line = [result for result in classic if bool(result["stop_words"]) is without]
            places = [alphas.index(result["alpha"] or 0) for result in line]
            axes.plot(places, [result["accuracy"] for result in line], "o-", label=name)
        others = (result for result in results if result not in classic)
        for other, colour in zip(others, ("green", "purple"), strict=False):
            axes.axhline(other["accuracy"], linestyle="--", color=colour, label=other["kind"])
        axes.set_xticks(range(len(alphas)), [f"{alpha:g}" for alpha in alphas])
        axes.set(title="Held-out accuracy against alpha", xlabel="alpha", ylabel="accuracy")
        axes.grid(alpha=0.3)
        axes.legend()
