"""Refused messages."""

from itertools import islice
from typing import Annotated

from typer import Argument, Option

from bayestream import InvalidInput
from bayestream.stream import dead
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
    for letter in islice(dead.letters(target.store), limit):
        fields = {
            name.decode(errors="backslashreplace"): value.decode(errors="backslashreplace")
            for name, value in letter.fields.items()
        }
        if json:
            say_json(vars(letter) | {"fields": fields})
        else:
            content = " ".join(
                f"{name[:40]}={shorten(value, 40)}" for name, value in fields.items()
            )
            say(letter.id, letter.reason, shorten(content, 120))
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
    """Send refused messages to the input again, once their cause is mended.

    Example: bayestream dead replay
    """
    wanted = set(ids or ())
    if wanted and (missing := wanted - {letter.id for letter in dead.letters(target.store)}):
        raise InvalidInput(
            f"no dead letter has the id {', '.join(sorted(missing))}: see `dead list`"
        )
    sent = left = foreign = 0
    for letter in dead.letters(target.store):
        if not wanted or letter.id in wanted:
            is_sent = dead.replay(target.store, letter)
            sent, left = sent + is_sent, left + (not is_sent)
            foreign += is_sent and letter.foreign is not None
    if left:
        warn([f"left {counted(left, 'letter')}: cut short, or without the named text field"])
    if foreign:
        warn([f"{foreign:,} came from another stream: only a worker without --input reads them"])
    report(json, {"replayed": sent, "left": left}, f"replayed {counted(sent, 'message')}")
