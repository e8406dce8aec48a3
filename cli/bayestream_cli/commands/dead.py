"""Refused messages."""

from collections import Counter
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from bayestream import InvalidInput
from bayestream_cli.flags import DryRun, Json, Target, Yes, assignments
from bayestream_cli.output import counted, note, report, say, say_json, shorten, warn
from bayestream_cli.prompts import confirm

Letters = Annotated[
    list[str] | None, Argument(metavar="ID...", help="From `dead list`. Default: all.")
]


def list_(
    *,
    limit: Annotated[int | None, Option("--limit", "-n", min=1, help="Only the oldest N.")] = None,
    target: Target,
    json: Json = False,
) -> None:
    """List refused messages with their reasons, oldest first.

    Example: bayestream dead list --json
    """
    letter = None
    for letter in islice(target.client.dead_letters(), limit):
        if json:
            say_json(letter)
        else:
            fields = (
                f"{name[:40]}={shorten(value, 40)}" for name, value in letter["fields"].items()
            )
            say(letter["id"], letter["reason"], shorten(" ".join(fields), 120))
    if letter is None:
        note("no dead letters")


def replay(
    ids: Letters = None,
    *,
    changes: Annotated[
        list[str] | None,
        Option("--with", metavar="NAME=VALUE", help="Change this field. No value removes it."),
    ] = None,
    target: Target,
    json: Json = False,
) -> None:
    """Send refused messages to the model again, once they or their cause are mended.

    Example: bayestream dead replay
    """
    result = target.client.replay(ids or (), changes=dict(assignments("--with", changes)))
    left = Counter(result["reasons"].values())
    warn(f"left {counted(count, 'letter')}: {why}" for why, count in left.items())
    if ids and not result["replayed"]:
        raise InvalidInput(
            "nothing was replayed: mend it by --with NAME=VALUE, or `dead discard` it"
        )
    report(json, result, f"replayed {counted(result['replayed'], 'message')}")


def discard(
    ids: Letters = None,
    *,
    dry_run: DryRun = False,
    yes: Yes = False,
    target: Target,
    json: Json = False,
) -> None:
    """Delete dead letters, for good.

    Example: bayestream dead discard --yes
    """
    model = target.client
    count = 0
    if ids or yes or dry_run:
        count = model.discard(ids or (), dry_run=dry_run)
    elif shown := [letter["id"] for letter in model.dead_letters()]:
        confirm(f"Discard {counted(len(shown), 'dead letter')}?", "nothing was discarded")
        count = model.discard(until=shown[-1])
    what = f"{'would discard' if dry_run else 'discarded'} {counted(count, 'dead letter')}"
    report(json, {"discarded": count, "dry_run": dry_run}, what)
