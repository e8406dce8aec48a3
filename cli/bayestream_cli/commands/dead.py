"""Refused messages."""

from itertools import islice
from typing import Annotated

from typer import Argument, Option

from bayestream_cli.flags import Json, Target
from bayestream_cli.output import counted, note, report, say, say_json, shorten, warn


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
    ids: Annotated[
        list[str] | None, Argument(metavar="ID...", help="From `dead list`. Default: all.")
    ] = None,
    *,
    target: Target,
    json: Json = False,
) -> None:
    """Send refused messages to the model again, once their cause is mended.

    Example: bayestream dead replay
    """
    result = target.client.replay(ids or ())
    if result["left"]:
        warn([f"left {counted(result['left'], 'letter')}: cut short, or without the text field"])
    report(json, result, f"replayed {counted(result['replayed'], 'message')}")
