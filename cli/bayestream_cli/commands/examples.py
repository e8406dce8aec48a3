"""Tracing labels, and taking them back."""

import csv
import sys
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from typer import Argument, Option

from bayestream.files import csv_rows
from bayestream.results import EraseReport, UndoReport
from bayestream_cli.flags import DryRun, Json, Since, Target, Until, Yes, parse_time
from bayestream_cli.output import (
    console,
    counted,
    note,
    report,
    safe,
    say,
    say_json,
    shorten,
    shown,
    table,
)
from bayestream_cli.prompts import confirm

_ROWS_BEFORE_A_QUESTION = 50

OfLabel = Annotated[str | None, Option(help="Only this label.")]
OfSender = Annotated[str | None, Option(metavar="WHO", help="Only this sender's.")]
Containing = Annotated[
    str | None, Option(metavar="TEXT", help="Anywhere in it, in any case and with any spacing.")
]
Without = Annotated[
    list[str] | None, Option(metavar="ID", help="Leave this one out. Repeat for several.")
]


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
        label=label, by=by, since=parse_time(since), until=parse_time(until), containing=containing
    )
    if json or format == "jsonl":
        for example in found:
            say_json(example)
    else:
        as_cell = safe if sys.stdout.isatty() else str
        rows = (map(as_cell, row) for row in csv_rows(found, target.client.configure()))
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)


def history(
    id: Annotated[str, Argument(help="Of a kept example.")], target: Target, json: Json = False
) -> None:
    """Show an example's labels, each with when and by whom.

    Example: bayestream history m42
    """
    entries = target.client.history(id)
    if json:
        say_json(entries)
        return
    rows = (
        [
            e["time"],
            shown(e["label"], "(none)"),
            e["by"] or "",
            e["state"],
            shorten(e["text"] or "", 50),
        ]
        for e in entries
    )
    console().print(table("", ["time", "label", "by", "state", "earlier text"], rows))


def _undo_summary(result: UndoReport) -> str:
    needless = result["labels"] - len(result["changes"])
    others = f", {needless:,} that change nothing" if needless > 0 else ""
    return (
        f"{counted(result['labels'], 'label')}: {counted(result['restored'], 'example')} back to "
        f"an earlier label, {result['removed']:,} taken out{others}"
    )


def _undo_rows(result: UndoReport) -> list[Sequence[str]]:
    return [
        (
            e["id"],
            f"{shown(e['label'])} -> {shown(e['restored'], '(taken out)')}",
            e["by"] or "-",
            e["time"],
            shorten(e["text"]),
        )
        for e in result["changes"]
    ]


def _preview(rows: Sequence[Sequence[str]]) -> None:
    for row in rows[:_ROWS_BEFORE_A_QUESTION]:
        note("  ".join(row))
    if more := len(rows[_ROWS_BEFORE_A_QUESTION:]):
        note(f"and {more:,} more, which --dry-run lists")


def undo(
    *,
    since: Since = None,
    until: Until = None,
    by: OfSender = None,
    label: OfLabel = None,
    containing: Containing = None,
    burst: Annotated[int | None, Option(metavar="ID", help="One that `status` names.")] = None,
    group: Annotated[str | None, Option(metavar="ID", help="One that `topics label` gave.")] = None,
    without: Without = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Take back labels: each example gets the one that it had before.

    Example: bayestream undo --since 2h --by macro --dry-run
    """
    run = partial(
        target.client.undo,
        since=parse_time(since),
        until=parse_time(until),
        by=by,
        label=label,
        containing=containing,
        burst=burst,
        group=group,
        without=without or (),
    )
    if not (yes or dry_run):
        if (plan := run(dry_run=True))["labels"]:
            _preview(_undo_rows(plan))
            confirm(f"Undo {_undo_summary(plan)}?", "nothing was undone")
        run = partial(run, until=parse_time(plan["until"]), version=plan["version"])
    result = run(dry_run=dry_run)
    if json:
        say_json(result)
        return
    if dry_run:
        for row in _undo_rows(result):
            say(*row)
    say(f"{'would undo' if dry_run else 'undid'} {_undo_summary(result)}")


def dismiss(
    warning: Annotated[str, Argument(metavar="ID", help="A burst's id, or a file's name.")],
    target: Target,
    json: Json = False,
) -> None:
    """Say that a burst's labels are right, or end the warning of an unfinished seeding.

    A burst that was dismissed by mistake can still be undone, with `undo --burst`.

    Example: bayestream dismiss 3
    """
    target.client.dismiss(warning)
    report(json, {"dismissed": warning}, f"dismissed {warning}")


def _erase_summary(result: EraseReport) -> str:
    backlog = f"{counted(result['backlog'], 'row')} of the backlog, " if result["backlog"] else ""
    return (
        f"{counted(result['examples'], 'example')}, {backlog}"
        f"{counted(result['predictions'], 'kept prediction')} "
        f"and {counted(sum(result['entries'].values()), 'message')} on the streams"
    )


def _erase_rows(result: EraseReport) -> list[Sequence[str]]:
    texts = result["texts"]
    return [(key, texts[key]) if key in texts else (key,) for key in result["ids"]]


def erase(
    ids: Annotated[list[str] | None, Argument(metavar="ID...", help="Messages' ids.")] = None,
    *,
    containing: Containing = None,
    whole_words: Annotated[
        bool, Option("--whole-words", help="So that Ann does not find cannot.")
    ] = False,
    without: Without = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Remove a person's data from every key, for good. It also finishes an interrupted erase.

    Example: bayestream erase --containing jo@example.com --dry-run
    """
    run = partial(
        target.client.erase,
        ids or (),
        containing=containing,
        whole_words=whole_words,
        without=without or (),
    )
    if not (yes or dry_run):
        if (plan := run(dry_run=True))["ids"]:
            _preview(_erase_rows(plan))
            confirm(f"Erase {_erase_summary(plan)}?", "nothing was erased")
        run = partial(run, version=plan["version"])
    result = run(dry_run=dry_run)
    if json:
        say_json(result)
        return
    if dry_run:
        for row in _erase_rows(result):
            say(*row)
    say(f"{'would erase' if dry_run else 'erased'} {_erase_summary(result)}")
    for what in result["out_of_reach"]:
        note(f"out of reach: {what}")
