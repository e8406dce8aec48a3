"""How good is a model, and which settings suit the data?"""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from bayestream import InvalidInput, Settings
from bayestream.files.options import Row
from bayestream.model.scratch import in_batches, stratified_split
from bayestream.store.batches import score
from bayestream_cli.flags import (
    FileFlags,
    Json,
    KeepCase,
    Plot,
    Target,
    TokenPattern,
    read_stop_words,
)
from bayestream_cli.output import note, say_json, warn

LabelledFile = Annotated[Path, Argument(help="Labelled texts, in any form that `seed` reads.")]
Seed = Annotated[int, Option(help="Chooses the split.")]


def _rows(path: Path, reading: FileFlags) -> Iterator[Row]:
    from bayestream.files.reader import Reader, case_warnings

    reader = Reader(path, reading.options())
    yield from reader
    note(reader.findings.describe())
    warn(reader.findings.warnings() + case_warnings(reader.findings.labels))


def _split(path: Path, reading: FileFlags, share: float, seed: int) -> tuple[list[Row], list[Row]]:
    if not 0 < share < 1:
        raise InvalidInput("--holdout is a share between 0 and 1, such as 0.3")
    return stratified_split(_rows(path, reading), share, seed)


def evaluate(
    file: LabelledFile,
    *,
    holdout: Annotated[
        float | None, Option(help="Hold out this share, and train a scratch model on the rest.")
    ] = None,
    seed: Seed = 0,
    kind: Annotated[
        Literal["boosted", "classic"] | None,
        Option(help="Of the scratch model. Default: the stored model's."),
    ] = None,
    full: Annotated[bool, Option("--full", help="Show every statistic and label.")] = False,
    plot: Plot = None,
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Score the stored model on a labelled file. Changes nothing.

    Example: bayestream evaluate tickets.csv --holdout 0.3 --plot quality.png
    """
    from bayestream.model.evaluation import Evaluation, try_settings
    from bayestream_cli.views import plots
    from bayestream_cli.views.evaluation import show_evaluation

    plots.check(plot)
    if holdout is not None:
        settings = target.store.current().settings
        settings = replace(settings, kind=kind or settings.kind)
        (evaluation,) = try_settings([settings], *_split(file, reading, holdout, seed))
    elif kind:
        raise InvalidInput("--kind goes with --holdout: a stored model has its own")
    else:
        evaluation = Evaluation(target.store.existing().settings.min_confidence)
        for batch in in_batches(_rows(file, reading)):
            evaluation.add(batch, *score(target.store, [row.text for row in batch]))
    result = evaluation.report()
    if unknown := result["unknown_labels"]:
        warn([f"the model lacks {len(unknown)} of the file's labels, such as {unknown[0]!r}"])
    say_json(result) if json else show_evaluation(result, full)
    if plot:
        plots.draw_evaluation(result, plot)


def _alphas(text: str) -> list[float]:
    try:
        return sorted({float(alpha) for alpha in text.split(",")})
    except ValueError:
        raise InvalidInput("--alphas takes numbers between commas, such as 0.1,1,10") from None


def _create_command(best: dict[str, Any], common: Settings, model: str) -> str:
    words = ["bayestream", "create", *["-m", model] * (model != "default"), "--kind", best["kind"]]
    if best["alpha"] is not None:
        words += ["--alpha", f"{best['alpha']:g}"]
    words += ["--stop-words", best["stop_words"]] * bool(best["stop_words"])
    words += ["--keep-case"] * common.keep_case
    words += ["--token-pattern", common.token_pattern or ""] * bool(common.token_pattern)
    return shlex.join(words)


def tune(
    file: LabelledFile,
    *,
    test: Annotated[Path | None, Option(help="Held-out data. Default: part of FILE.")] = None,
    holdout: Annotated[float, Option(help="The share of FILE to hold out.")] = 0.3,
    seed: Seed = 0,
    alphas: Annotated[str, Option(help="For classic.")] = "0,0.1,0.3,1,5,10,50,100,1000",
    stop_words: Annotated[
        str, Option(metavar="english|FILE", help="The list to try for classic.")
    ] = "english",
    keep_case: KeepCase = False,
    token_pattern: TokenPattern = None,
    plot: Plot = None,
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Compare kinds and settings on held-out data. Touches no stored model.

    Example: bayestream tune train.csv --test test.csv --plot alpha.svg
    """
    from bayestream.model.evaluation import try_settings
    from bayestream_cli.views import plots
    from bayestream_cli.views.evaluation import show_tuning

    plots.check(plot)
    boosted = Settings(keep_case=keep_case, token_pattern=token_pattern)
    classic = [replace(boosted, kind="classic", alpha=alpha) for alpha in _alphas(alphas)]
    words = read_stop_words(stop_words)
    families = [[boosted], classic, [replace(each, stop_words=words) for each in classic]]
    if test:
        train, held_out = list(_rows(file, reading)), list(_rows(test, reading))
    else:
        train, held_out = _split(file, reading, holdout, seed)
    results: list[dict[str, Any]] = [
        {
            "kind": settings.kind,
            "alpha": settings.alpha if settings.kind == "classic" else None,
            "stop_words": stop_words if settings.stop_words else None,
            **evaluation.headline(),
        }
        for family in families
        for settings, evaluation in zip(family, try_settings(family, train, held_out), strict=True)
    ]
    best = max(results, key=lambda result: (result["accuracy"], -result["log_loss"]))
    outcome = {
        "train_rows": len(train),
        "test_rows": len(held_out),
        "results": results,
        "best": best,
        "command": _create_command(best, boosted, target.model),
    }
    say_json(outcome) if json else show_tuning(outcome)
    if plot:
        plots.draw_tuning(results, plot)
