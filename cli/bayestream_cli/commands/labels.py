"""Managing labels."""

from typing import Annotated

from typer import Argument, Context, Option

from bayestream_cli.flags import DryRun, Json, Target, Yes, refuse_flags_before_subcommand
from bayestream_cli.output import console, counted, report, say_json, table, warn
from bayestream_cli.prompts import confirm


def labels(context: Context, target: Target, json: Json = False) -> None:
    """List the labels, or rename, merge or remove some.

    Example: bayestream labels --json
    """
    if context.invoked_subcommand:
        refuse_flags_before_subcommand(context)
        return
    found = target.client.labels()
    if json:
        say_json(found)
        return
    rows = (
        [e["label"], f"{e['documents']:,}", f"{e['words']:,}", ", ".join(e["aliases"])]
        for e in found
    )
    console().print(table("", ["label", "documents>", "words>", "aliases"], rows))


def rename(
    old: Annotated[str, Argument(help="It stays as an alias.")],
    new: Annotated[str, Argument(help="The name from now on.")],
    target: Target,
    json: Json = False,
) -> None:
    """Rename a label, while workers run.

    Example: bayestream labels rename tech technical
    """
    target.client.rename_label(old, new)
    report(json, {"renamed": old, "to": new}, f"renamed {old} to {new}")


def merge(
    names: Annotated[list[str], Argument(metavar="LABEL...", help="They stay as aliases.")],
    *,
    into: Annotated[str, Option(metavar="LABEL", help="One of them, another, or a new one.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Make several labels one, for good.

    Example: bayestream labels merge refund invoice --into billing
    """
    merged = target.client.merge_labels(names, into=into, dry_run=True)
    what = f"{', '.join(names)} ({counted(merged, 'example')}) into {into}"
    sizes = {each["label"].casefold(): each["documents"] for each in target.client.labels()}
    if into.casefold() not in map(str.casefold, names) and (own := sizes.get(into.casefold())):
        what += f", which has {counted(own, 'example')} of its own"
    if dry_run or not yes:  # The merge itself logs these.
        warn(each["message"] for each in merged.problems)
    if not dry_run:
        if not yes:
            confirm(f"Merge {what}? It cannot be undone.", "nothing was merged")
        merged = target.client.merge_labels(names, into=into)
    result = {
        "merged": names,
        "into": into,
        "examples": int(merged),
        "threshold": merged.threshold,
        "problems": merged.problems,
        "dry_run": dry_run,
    }
    report(json, result, f"{'would merge' if dry_run else 'merged'} {what}")


def remove(
    label: Annotated[str, Argument(help="Of an alias, only the name goes.")],
    *,
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Remove a label for good: with its examples, or from their sets.

    Example: bayestream labels remove obsolete
    """
    count = target.client.remove_label(label, dry_run=True)
    examples = "from its" if target.client.configure().multi_label else "and its"
    if not dry_run:
        if not yes:
            question = f"Remove {label} {examples} {counted(count, 'example')}?"
            confirm(question, "nothing was removed")
        count = target.client.remove_label(label)
    what = (
        f"{'would remove' if dry_run else 'removed'} {label} {examples} {counted(count, 'example')}"
    )
    report(json, {"removed": label, "examples": count, "dry_run": dry_run}, what)
