"""Tracing labels, and taking them back."""

import csv
import sys
from functools import partial
from typing import Annotated, Literal

from typer import Argument, Option

from bayestream.files import csv_rows
from bayestream.results import EraseReport, UndoReport
from bayestream_cli.flags import DryRun, Json, Since, Target, Until, Yes, moment
from bayestream_cli.output import (
    console,
    counted,
    note,
    safe,
    say,
    say_json,
    shorten,
    table,
)
from bayestream_cli.prompts import confirm

_CHANGES_SHOWN = 10

OfLabel = Annotated[str | None, Option(help="Only this label.")]
OfSender = Annotated[str | None, Option(metavar="WHO", help="Only this sender's.")]
Containing = Annotated[str | None, Option(metavar="TEXT", help="Anywhere in it, in any case.")]


def examples(
    *,
    label: OfLabel = None,
    by: OfSender = None,
    since: Since = None,
    until: Until = None,
    containing: Containing = None,
    format: Annotated[Literal["csv", "jsonl"], Option(help="`seed` reads both.")] = "csv",
    target: Target,
    json: Json = False,
) -> None:
    """Print the kept examples, oldest first.

    Example: bayestream examples --label spam --since 2d > spam.csv
    """
    found = target.client.examples(
        label=label, by=by, since=moment(since), until=moment(until), containing=containing
    )
    if json or format == "jsonl":
        for example in found:
            say_json(example)
    else:
        shown = safe if sys.stdout.isatty() else str
        rows = (map(shown, row) for row in csv_rows(found, target.client.configure()))
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)


def history(
    id: Annotated[str, Argument(help="Of a kept example.")], target: Target, json: Json = False
) -> None:
    """Show an example's labels, each with when and by whom.

    Example: bayestream history m42
    """
    entries = target.client.history(id)
    if json:
        return say_json(entries)
    rows = (
        [e["time"], e["label"] or "(none)", e["by"] or "", e["state"], shorten(e["text"] or "", 50)]
        for e in entries
    )
    return console().print(table("", ["time", "label", "by", "state", "earlier text"], rows))


def _undo_summary(result: UndoReport) -> str:
    return (
        f"{counted(result['labels'], 'label')}: {counted(result['restored'], 'example')} back to "
        f"an earlier label, {result['removed']:,} taken out"
    )


def undo(
    *,
    since: Since = None,
    until: Until = None,
    by: OfSender = None,
    label: OfLabel = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Take back labels: each example gets the one that it had before.

    Example: bayestream undo --since 2h --by macro --dry-run
    """
    run = partial(target.client.undo, moment(since), moment(until), by=by, label=label)
    if not (yes or dry_run) and (plan := run(dry_run=True))["labels"]:
        confirm(f"Undo {_undo_summary(plan)}?", "nothing was undone")
    result = run(dry_run=dry_run)
    if json:
        return say_json(result)
    for change in result["changes"][: _CHANGES_SHOWN * dry_run]:
        say(change["id"], f"{change['label']} -> {change['restored'] or '(taken out)'}")
    return say(f"{'would undo' if dry_run else 'undid'} {_undo_summary(result)}")


def _erase_summary(result: EraseReport) -> str:
    return (
        f"{counted(result['examples'], 'example')}, "
        f"{counted(result['predictions'], 'kept prediction')} "
        f"and {counted(sum(result['entries'].values()), 'message')} on the streams"
    )


def erase(
    ids: Annotated[list[str] | None, Argument(metavar="ID...", help="Messages' ids.")] = None,
    *,
    containing: Containing = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Remove a person's data from every key, for good.

    Example: bayestream erase --containing jo@example.com --dry-run
    """
    run = partial(target.client.erase, ids or (), containing=containing)
    if not (yes or dry_run) and (plan := run(dry_run=True))["ids"]:
        confirm(f"Erase {_erase_summary(plan)}?", "nothing was erased")
    result = run(dry_run=dry_run)
    if json:
        return say_json(result)
    for example_id in result["ids"] * dry_run:
        say(example_id)
    say(f"{'would erase' if dry_run else 'erased'} {_erase_summary(result)}")
    for what in result["out_of_reach"]:
        note(f"out of reach: {what}")
    return None
