"""How good is a model, and which settings suit the data?"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bayestream import InvalidInput
from bayestream_cli.flags import Json, Plot, Target
from bayestream_cli.option_flags import FileFlags, ScratchSettings, WordSettings
from bayestream_cli.output import note, say_json, warn

LabelledFiles = Annotated[
    list[Path], Argument(metavar="FILE...", help="Labelled texts, in any form that `seed` reads.")
]
Seed = Annotated[int, Option(help="Chooses the rows, if they are drawn at random.")]
TimeColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="Hold out the latest rows by it. Default: one such as Created."),
]
Shuffle = Annotated[
    bool, Option("--shuffle", help="Hold out random rows, even if the rows have times.")
]


def _tell_of_reading(read: list[str], warnings: list[str]) -> None:
    for line in read:
        note(line)
    warn(warnings)


def evaluate(
    file: LabelledFiles,
    *,
    holdout: Annotated[
        float | None, Option(help="Hold out this share, and train a scratch model on the rest.")
    ] = None,
    time_column: TimeColumn = None,
    shuffle: Shuffle = False,
    seed: Seed = 0,
    full: Annotated[bool, Option("--full", help="Show every statistic and label.")] = False,
    plot: Plot = None,
    settings: ScratchSettings,
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Score the stored model on a labelled file. Changes nothing.

    Example: bayestream evaluate tickets.csv --holdout 0.3 --plot quality.png
    """
    from bayestream_cli.views import plots
    from bayestream_cli.views.evaluation import show_evaluation

    plots.check(plot)
    result = target.client.evaluate(
        file,
        holdout=holdout,
        seed=seed,
        time_column=time_column,
        shuffle=shuffle,
        **reading,
        **settings,
    )
    _tell_of_reading(result["read"], result["warnings"])
    if json:
        say_json(result)
    else:
        show_evaluation(result, full)
    if plot:
        plots.draw_evaluation(result, plot)


def _alphas(text: str) -> list[float]:
    try:
        return sorted({float(alpha) for alpha in text.split(",")})
    except ValueError:
        raise InvalidInput("--alphas takes numbers between commas, such as 0.1,1,10") from None


def tune(
    file: LabelledFiles,
    *,
    test: Annotated[Path | None, Option(help="Held-out data. Default: part of FILE.")] = None,
    holdout: Annotated[float, Option(help="The share of FILE to hold out.")] = 0.3,
    time_column: TimeColumn = None,
    shuffle: Shuffle = False,
    seed: Seed = 0,
    alphas: Annotated[str, Option(help="For classic.")] = "0,0.1,0.3,1,5,10,50,100,1000",
    stop_words: Annotated[
        str, Option(metavar="english|FILE", help="The list to try for classic.")
    ] = "english",
    semantic: Annotated[
        bool | None, Option(help="Try that kind, which is slow. Default: if its encoder is here.")
    ] = None,
    plot: Plot = None,
    settings: WordSettings,
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Compare kinds and settings on held-out data. Touches no stored model.

    Example: bayestream tune train.csv --test test.csv --plot alpha.svg
    """
    from bayestream_cli.views import plots
    from bayestream_cli.views.evaluation import show_tuning

    plots.check(plot)
    outcome = target.client.tune(
        file,
        test=test,
        holdout=holdout,
        seed=seed,
        time_column=time_column,
        shuffle=shuffle,
        alphas=_alphas(alphas),
        stop_words=stop_words,
        semantic=semantic,
        **reading,
        **settings,
    )
    _tell_of_reading(outcome["read"], outcome["warnings"])
    if json:
        say_json(outcome)
    else:
        show_tuning(outcome)
    if plot:
        plots.draw_tuning(outcome["results"], plot)
