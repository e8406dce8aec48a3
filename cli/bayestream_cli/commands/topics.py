"""Groups of waiting messages."""

import shlex
import sys
from typing import Annotated

from typer import Argument, Context, Option

from bayestream.files import decoded_lines
from bayestream.results import Topic
from bayestream_cli.flags import (
    By,
    Json,
    MoreLabels,
    Target,
    one_or_set,
    refuse_flags_before_subcommand,
)
from bayestream_cli.output import counted, note, percent, say, say_json, shorten, shown, warn

_TEXTS_SHOWN = 3


def _show(number: int, topic: Topic) -> None:
    guess = f"; taken for {shown(topic['label'])} ({percent(topic['confidence'])})"
    guess *= bool(topic["label"])
    size = counted(topic["size"], "message") + ", new" * topic["is_new"]
    say(f"{number}. {size}: {', '.join(topic['words']) or '-'}{guess}")
    for text in topic["texts"][:_TEXTS_SHOWN]:
        say(f"     {shorten(text, 110)}")


def topics(
    context: Context,
    *,
    limit: Annotated[int, Option("--limit", "-n", min=1, help="How many groups.")] = 10,
    target: Target,
    json: Json = False,
) -> None:
    """Group the backlog and the recent messages, those that the model knows least first.

    Example: bayestream topics -n 20
    """
    if context.invoked_subcommand:
        return refuse_flags_before_subcommand(context)
    found = target.client.topics(limit)
    for number, topic in enumerate(found, 1):
        say_json(topic) if json else _show(number, topic)
    if not found:
        note("no topics: too few like messages wait for a label")
    return None


def label(
    label: Annotated[str, Argument(help="What they all are.")],
    ids: Annotated[
        list[str] | None, Argument(metavar="ID...", help="Default: each line of stdin.")
    ] = None,
    *,
    more: MoreLabels = None,
    by: By = None,
    target: Target,
    json: Json = False,
) -> None:
    """Label waiting messages as one step, which is neither a burst nor an audit.

    Example: bayestream topics label refund t7 t19 t23
    """
    if not ids:
        if sys.stdin.isatty():
            note("Type an id on each line; Ctrl-D ends.")
        lines = decoded_lines(sys.stdin.buffer, "standard input", "utf-8")
        ids = list(filter(None, map(str.strip, lines)))
    report = target.client.label_group(ids, chosen := one_or_set([label, *(more or ())]), by=by)
    if skipped := report["skipped"]:
        warn([f"left {counted(len(skipped), 'id')} that did not wait, such as {skipped[0]}"])
    if json:
        return say_json(report)
    say(f"labelled {counted(report['labelled'], 'message')} as {shown(chosen)}")
    model = ["-m", target.model] * (target.model != "default")
    undo = shlex.join(["bayestream", "undo", *model, "--group", report["group"]])
    return say(f"to take that back: {undo}") if report["labelled"] else None
