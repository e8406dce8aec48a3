"""Learning from files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bayestream.results import SeedReport
from bayestream_cli.flags import By, Json, Target
from bayestream_cli.option_flags import AllSettings, FileFlags
from bayestream_cli.output import counted, note, say, say_json, shorten, warn
from bayestream_cli.prompts import progress_bar

_LABELS_SHOWN = 12


def _show(summary: SeedReport, model: str) -> None:
    labels = [f"{shorten(name, 40)} {count:,}" for name, count in summary["labels"].items()]
    if len(labels) > _LABELS_SHOWN:
        labels[_LABELS_SHOWN:] = [f"and {counted(len(labels) - _LABELS_SHOWN, 'more label')}"]
    breakdown = ": " + ", ".join(labels) if labels else ""
    if summary["learned"] or not summary["backlog"]:
        say(f"learned {counted(summary['learned'], 'example')} into {model}{breakdown}")
    if summary["learned"] > 1 and summary["time_column"]:
        say(f"took the rows oldest first, by {summary['time_column']}")
    if summary["backlog"]:
        say(f"kept {counted(summary['backlog'], 'row')} in the backlog of {model}")
    if summary["replaced"]:
        say(f"{counted(summary['replaced'], 'row')} replaced an earlier version")
    if summary["already_seeded"]:
        say(f"skipped {counted(summary['already_seeded'], 'row')} already seeded")


def seed(
    files: Annotated[
        list[Path],
        Argument(help="CSV, JSON, xlsx, Parquet, mail, folders, or - for stdin."),
    ],
    *,
    backlog: Annotated[
        bool, Option("--backlog", help="Keep the rows that have no label, for review.")
    ] = False,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="Keep every row for review, and learn none.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", help="Replace other tickets, or learn doubtful labels, unasked.")
    ] = False,
    by: By = None,
    reading: FileFlags,
    settings: AllSettings,
    target: Target,
    json: Json = False,
) -> None:
    """Learn from files. Only what is new or changed in them takes effect.

    Example: bayestream seed tickets.csv --text-column body --label-column team
    """
    with progress_bar("learning") as progress:
        summary = target.client.seed(
            files,
            by=by,
            progress=progress,
            backlog=backlog,
            unlabelled=unlabelled,
            yes=yes,
            **reading,
            **settings,
        )
    warn(summary["warnings"])
    if json:
        say_json(summary)
        return
    for line in summary["read"]:
        say(line)
    _show(summary, target.model)
    if summary["hint"]:
        note(summary["hint"])
