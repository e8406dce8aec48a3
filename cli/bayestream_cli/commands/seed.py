"""Learning from files."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from bayestream.store.head import Head
from bayestream_cli.flags import FileFlags, Json, Target
from bayestream_cli.output import console, counted, say, say_json, shorten, warn

if TYPE_CHECKING:
    from rich.progress import Progress

    from bayestream.files.options import Findings
    from bayestream.store.seeding import Report

_LABELS_SHOWN = 12


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from rich.progress import MofNCompleteColumn, Progress

    screen = console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        yield bar


def _summary(findings: list["Findings"], result: "Report", head: Head) -> dict[str, Any]:
    from bayestream.files.reader import case_warnings

    known, window = head.state.totals.labels(), head.settings.window
    warnings = [warning for each in findings for warning in each.warnings()]
    warnings += case_warnings([*known, *result.labels])
    for source, found in zip(result.sources, findings, strict=True):
        if source.edited:
            effect = (
                "its rows replace the examples with their ids, even corrected or forgotten ones"
                if "id" in found.columns
                else "the rows that did not change now count twice"
            )
            warnings.append(f"{found.name} has changed since it was last seeded, so {effect}")
    if window and result.labels.total() > window:
        warnings.append(
            f"the window keeps only the last {window:,} rows, in file order, and they have "
            f"{len(known):,} of the {len(result.labels):,} labels"
        )
    warnings += [
        f"refused {counted(count, 'row')}: {why}" for why, count in result.refusals.items()
    ]
    outcomes = result.outcomes
    return {
        "learned": outcomes["learned"] + outcomes["replaced"],
        "replaced": outcomes["replaced"] + outcomes["outdated"],
        "already_seeded": sum(source.skipped for source in result.sources) + outcomes["unchanged"],
        "skipped": sum(each.skipped.counts.total() for each in findings),
        "refused": outcomes["refused"],
        "labels": dict(result.labels.most_common()),
        "files": [each.as_dict() for each in findings],
        "warnings": warnings,
    }


def _show(summary: dict[str, Any], model: str) -> None:
    labels = [f"{shorten(name, 40)} {count:,}" for name, count in summary["labels"].items()]
    if len(labels) > _LABELS_SHOWN:
        labels[_LABELS_SHOWN:] = [f"and {counted(len(labels) - _LABELS_SHOWN, 'more label')}"]
    breakdown = ": " + ", ".join(labels) if labels else ""
    say(f"learned {counted(summary['learned'], 'example')} into {model}{breakdown}")
    if summary["replaced"]:
        say(f"{counted(summary['replaced'], 'row')} replaced an earlier one with the same id")
    if summary["already_seeded"]:
        say(f"skipped {counted(summary['already_seeded'], 'row')} already seeded")


def seed(
    files: Annotated[
        list[Path],
        Argument(help="CSV, TSV, JSON, JSON Lines, xlsx, gzip, folders, or - for stdin."),
    ],
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Learn from files. An unchanged file counts once, even after an interruption.

    Example: bayestream seed tickets.csv --text-column body --label-column team
    """
    from bayestream.files.reader import Reader
    from bayestream.store.seeding import Seeding

    readers = [Reader(path, reading.options()) for path in files]
    with closing(Seeding(target.store)) as seeding, _progress_bar() as bar:
        task = bar.add_task("reading", total=None)
        for path, reader in zip(files, readers, strict=True):
            seeding.add(reader.findings.name if str(path) == "-" else str(path.resolve()), reader)
        bar.update(task, description="learning", total=sum(r.findings.rows for r in readers))
        result = seeding.run(lambda done: bar.update(task, completed=done))
    for source, path in zip(result.sources, files, strict=True):
        source.edited &= str(path) != "-"
    findings = [reader.findings for reader in readers]
    summary = _summary(findings, result, target.store.replica.head)
    warn(summary["warnings"])
    if json:
        return say_json(summary)
    for each in findings:
        say(each.describe())
    return _show(summary, target.model)
