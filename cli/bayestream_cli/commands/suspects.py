"""Labels that are probably wrong."""

from typing import Annotated

from typer import Option

from bayestream.results import Suspect, Suspects
from bayestream_cli.flags import Json, Target
from bayestream_cli.output import console, counted, percent, say, say_json, shorten, shown, table
from bayestream_cli.prompts import progress_bar

_TOTALS_SHOWN = 5


def _gist(suspect: Suspect) -> str:
    texts = [*suspect["fields"].values(), suspect["text"]]
    return shorten(" | ".join(text for text in texts if text))


def _show(found: Suspects) -> None:
    rows = [
        [
            e["id"],
            shown(e["label"]),
            e["by"] or "-",
            shown(e["suggested"]),
            percent(e["confidence"]),
            _gist(e),
        ]
        for e in found
    ]
    senders = [
        [e["by"] or "-", f"{e['suspects']:,}", percent(e["suspects"] / e["examples"])]
        for e in found.senders[:_TOTALS_SHOWN]
    ]
    pairs = [
        [shown(e["label"]), shown(e["suggested"]), f"{e['suspects']:,}"]
        for e in found.pairs[:_TOTALS_SHOWN]
    ]
    for headings, cells in (
        (["id", "label", "by", "suggested", "confidence>", "text"], rows),
        (["by", "probably wrong>", "of their labels>"], senders),
        (["label", "suggested", "probably wrong>"], pairs),
    ):
        if cells:
            console().print(table("", headings, cells))
    remedy = "; `review --suspects` goes through them" if found else ""
    say(f"probably wrong: {found.probably_wrong:,} of {counted(found.judged, 'example')}{remedy}")


def suspects(
    *,
    limit: Annotated[int, Option("--limit", "-n", min=1, help="How many to list.")] = 20,
    target: Target,
    json: Json = False,
) -> None:
    """List the examples whose label is probably wrong, likeliest first.

    Example: bayestream suspects -n 50
    """
    with progress_bar("judging") as progress:
        found = target.client.suspects(limit, progress=progress)
    if json:
        for each in found:
            say_json(each)
    else:
        _show(found)
