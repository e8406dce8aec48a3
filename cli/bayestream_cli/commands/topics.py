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
    guess = ""
    if topic["label"]:
        guess = f"; taken for {shown(topic['label'])} ({percent(topic['confidence'])})"
    size = counted(topic["size"], "message")
    if topic["is_new"]:
        size += ", new"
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
        refuse_flags_before_subcommand(context)
        return
    found = target.client.topics(limit)
    for number, topic in enumerate(found, 1):
        if json:
            say_json(topic)
        else:
            _show(number, topic)
    if not found:
        note("no topics: too few like messages wait for a label")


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
        ids = [line.strip() for line in lines if line.strip()]
    chosen = one_or_set([label, *(more or ())])
    report = target.client.label_group(ids, chosen, by=by)
    if skipped := report["skipped"]:
        warn([f"left {counted(len(skipped), 'id')} that did not wait, such as {skipped[0]}"])
    if json:
        say_json(report)
        return
    say(f"labelled {counted(report['labelled'], 'message')} as {shown(chosen)}")
    if report["labelled"]:
        model = [] if target.model == "default" else ["-m", target.model]
        undo = shlex.join(["bayestream", "undo", *model, "--group", report["group"]])
        say(f"to take that back: {undo}")
