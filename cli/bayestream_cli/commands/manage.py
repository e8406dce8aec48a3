"""Making, changing, moving and deleting models."""

from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bayestream import Settings, list_models
from bayestream.results import Comparison, ImportReport, RebuildReport
from bayestream_cli.flags import DryRun, Json, Target, Url, Yes
from bayestream_cli.option_flags import AdjustableSettings, AllSettings, FileFlags
from bayestream_cli.output import (
    console,
    counted,
    decimal,
    note,
    percent,
    report,
    say,
    say_json,
    table,
    warn,
    warn_of,
)
from bayestream_cli.prompts import confirm, progress_bar
from bayestream_cli.views.models import model_lines

_HELD_OUT = {
    "latest": "scored on the latest examples, after learning only earlier ones",
    "random": "scored on random examples, so both are likely too high if messages change over time",
    "file": "scored on the file's rows",
}


def create(*, settings: AllSettings, target: Target, json: Json = False) -> None:
    """Make a model. Optional: the first write makes one with the defaults.

    Example: bayestream create -m spam --kind classic --alpha 0.3 --stop-words english
    """
    made = target.client.create(**settings)
    report(json, {"model": target.model, **asdict(made)}, f"created {target.model} ({made.kind})")


def _show_settings(settings: Settings) -> None:
    for name, value in (asdict(settings) | {"stop_words": len(settings.stop_words)}).items():
        shown = ", ".join(value) if isinstance(value, tuple) else value
        say(f"{name.replace('_', '-'):<16} {shown}")


def configure(*, changes: AdjustableSettings, target: Target, json: Json = False) -> None:
    """Change a model's settings; running workers follow. With no flags, show them.

    Example: bayestream configure --min-confidence 0.8 --window 50000
    """
    model = target.client
    before = model.summary()
    now = model.configure(**changes)
    after = model.summary()
    if changes.get("window") and (unkept := after["documents"] - after["kept_examples"]):
        warn([f"{counted(unkept, 'older example')}, no longer kept, will stay in the counts"])
    if changes and (gone := before["kept_examples"] - after["kept_examples"]) > 0:
        effect = "left the model" if now.window else "can no longer be corrected, but will count"
        warn([f"{counted(gone, 'example')} {effect}"])
    if changes.get("target_precision"):
        warn_of("unmet_target", model.problems())
    if json:
        say_json({"model": target.model, **asdict(now)})
    else:
        _show_settings(now)


def _difference(comparison: Comparison) -> str:
    old, new = (percent(each["accuracy"]) for each in (comparison["old"], comparison["new"]))
    low, high = (100 * bound for bound in comparison["interval"])
    return (
        f"accuracy goes from {old} to {new}: {100 * comparison['gain']:+.1f} points, "
        f"with a 95% interval of {low:+.1f} to {high:+.1f}"
    )


def _ask_if_worse(comparison: Comparison) -> None:
    note(f"The new model is clearly worse; {_difference(comparison)}.")
    confirm("Rebuild all the same?", "nothing was rebuilt")


def _show_rebuild(result: RebuildReport, model: str) -> None:
    source = f"{model} as {result['kind']} from {counted(result['examples'], 'example')}"
    if comparison := result["comparison"]:
        title = f"Learned {comparison['train_rows']:,}, scored {comparison['test_rows']:,} held out"
        rows = (
            [name, *map(decimal, (each["accuracy"], each["log_loss"], each["calibration_error"]))]
            for name, each in (("as it is", comparison["old"]), ("rebuilt", comparison["new"]))
        )
        console().print(table(title, ["", "accuracy>", "log loss>", "calibration error>"], rows))
        verdict = "clearly worse; " if comparison["is_worse"] else ""
        say(verdict + _difference(comparison))
        say(_HELD_OUT[comparison["held_out"]])
        if count := comparison["corrections"]:
            unscored = counted(count, "correction")
            say(f"{unscored} went unscored: the model's own mistakes are no fair test of it")
        if count := comparison["machine_rows"]:
            say(f"{count:,} of the scored rows have a machine's label, so they show only agreement")
    say(f"{'would rebuild' if result['dry_run'] else 'rebuilt'} {source}")
    if result["back"]:
        say(f"to go back: {result['back']}")


def rebuild(
    *,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only compare old and new on held-out examples.")
    ] = False,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Compare on this file, not on held-out examples.")
    ] = None,
    yes: Yes = False,
    ignore_case: Annotated[bool, Option("--no-keep-case", help="Undo --keep-case.")] = False,
    changes: AllSettings,
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Learn the kept examples afresh, with any settings changed, while workers serve.

    Example: bayestream rebuild --kind classic --dry-run
    """
    model = target.client
    if ignore_case:
        changes["keep_case"] = False
    summary = model.summary()
    unkept = summary["documents"] - summary["kept_examples"]
    if unkept > 0 and summary["kept_examples"]:
        loss = f"the new model will lack {counted(unkept, 'older example')}, no longer kept"
        if yes or dry_run:
            warn([loss])
        else:
            confirm(f"Rebuild, though {loss}?", "nothing was rebuilt")
    with progress_bar("rebuilding") as progress:
        result = model.rebuild(
            test=test,
            if_worse=(lambda _: None) if yes else _ask_if_worse,
            dry_run=dry_run,
            progress=progress,
            **changes,
            **reading,
        )
    if json:
        say_json(result)
    else:
        _show_rebuild(result, target.model)


def models(
    search: Annotated[
        str, Argument(help="Part of a name, or a pattern such as 'shop-*'.", show_default=False)
    ] = "",
    url: Url = None,
    json: Json = False,
) -> None:
    """List the models with their queues, accuracy and problems, the troubled first.

    Example: bayestream models shop
    """
    pattern = search.lower() if "*" in search else f"*{search.lower()}*"
    found = list_models(url, only=lambda name: fnmatchcase(name.lower(), pattern))
    if json:
        say_json(found)
    elif found:
        print("\n".join(model_lines(found)))
    elif search:
        say(f"no model's name matches {search!r}")
    else:
        say("no models yet: make one with `seed` or `create`")


def drop(
    *,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Delete a model, with its examples and its streams.

    Example: bayestream drop -m spam --yes
    """
    if not yes:
        confirm(f"Delete model {target.model} and its streams?", "nothing was dropped")
    if not target.client.drop():
        target.client.summary()  # Says that there is no such model.
    report(json, {"dropped": target.model}, f"dropped {target.model}")


def export(
    file: Annotated[Path, Argument(help="The file to write, or - for stdout.")],
    target: Target,
    json: Json = False,
) -> None:
    """Save the settings, counts and kept examples to one file.

    Example: bayestream export spam.bayestream -m spam
    """
    target.client.export_to(file)
    if file != Path("-"):
        done = f"exported {target.model} to {file}"
        report(json, {"model": target.model, "file": str(file)}, done)


def _ask_if_losing(result: ImportReport) -> None:
    note(f"This import {', and '.join(result['losses'])}.")
    if not result["keep_later"] and (result["later_labels"] or result["later_forgets"]):
        note("--keep-later would play those changes over the imported model.")
    confirm("Replace the model all the same?", "nothing was imported")


def _show_import(result: ImportReport, file: Path, model: str) -> None:
    is_done = not result["dry_run"]
    say(f"{'imported' if is_done else 'would import'} {file} as {model}")
    if result["keep_later"]:
        later = result["later_labels"] + result["later_forgets"] - result["not_played"]
        say(f"{'played' if is_done else 'would play'} {counted(later, 'later change')} over it")
    if result["erased"]:
        erased = counted(result["erased"], "erased message")
        say(f"{'left' if is_done else 'would leave'} out {erased}")


def import_(
    file: Annotated[Path, Argument(help="A file that `export` wrote, or - for stdin.")],
    *,
    replace: Annotated[bool, Option("--replace", help="Replace the model if it exists.")] = False,
    keep_later: Annotated[
        bool, Option("--keep-later", help="Keep the labels and forgets that the file lacks.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Load an exported model, whole or not at all.

    Example: bayestream import spam.bayestream -m spam --replace --keep-later
    """
    result = target.client.import_from(
        file,
        replace=replace,
        keep_later=keep_later,
        if_losing=(lambda _: None) if yes else _ask_if_losing,
        dry_run=dry_run,
    )
    if dry_run or yes:
        warn(f"this import {loss}" for loss in result["losses"])
    if json:
        say_json({"model": target.model, "file": str(file), **result})
    else:
        _show_import(result, file, target.model)
