"""Looking at a model and its workers."""

import sys
import time
from contextlib import ExitStack, suppress
from typing import Annotated

from typer import Argument, Option

import bayestream
from bayestream import BayestreamError, InvalidInput
from bayestream.results import FrequentWord, TellingWord
from bayestream_cli.flags import Json, Models, Target, Url
from bayestream_cli.output import console, report, say, say_json, table

_WATCH_SECONDS = 1.0
_REUSE_SECONDS = 30.0


def _watch(target: Target, json: bool) -> None:
    from rich.live import Live

    from bayestream_cli.views.status import History, status_view

    history = History()
    is_live = sys.stdout.isatty() and not json
    with suppress(KeyboardInterrupt), ExitStack() as screen:
        live = (
            screen.enter_context(Live(console=console(), auto_refresh=False)) if is_live else None
        )
        while True:
            current = target.client.status(reuse=_REUSE_SECONDS)
            history.add(current)
            if live:
                live.update(status_view(current, history), refresh=True)
            elif json:
                say_json(current)
            else:
                console().print(status_view(current, history))
            sys.stdout.flush()
            time.sleep(_WATCH_SECONDS)


def status(
    *,
    watch: Annotated[bool, Option("--watch", help="Keep it up to date, until Ctrl-C.")] = False,
    check: Annotated[bool, Option("--check", help="Verify the counts.")] = False,
    target: Target,
    json: Json = False,
) -> None:
    """Show the model, its queue and its live quality.

    Example: bayestream status --watch
    """
    if watch and check:
        raise InvalidInput("pass either --watch or --check, not both")
    if watch:
        _watch(target, json)
        return
    problems = target.client.check() if check else []
    current = target.client.status()
    if json and check:
        say_json({**current, "check": {"ok": not problems, "problems": problems}})
    elif json:
        say_json(current)
    else:
        from bayestream_cli.views.status import status_view

        console().print(status_view(current))
        if check and not problems:
            say("check: totals, vocabulary and hashes agree")
    if problems:
        raise BayestreamError(
            f"the model is inconsistent: {'; '.join(problems)}. Restore it with `import --replace`."
        )


def health(url: Url = None, model: Models = None, json: Json = False) -> None:
    """Exit 0 only if a worker of this host serves its models, or those that you name.

    Example: bayestream health
    """
    here = bayestream.health(model or (), url=url)
    report(json, {"workers": here}, f"healthy: {', '.join(here)}")


def _top_row(frequent: FrequentWord, telling: TellingWord) -> list[str]:
    return [
        frequent["word"],
        f"{frequent['count']:,}",
        f"{frequent['likelihood']:.6f}",
        f"{telling['field']}:{telling['word']}" if telling["field"] else telling["word"],
        f"{telling['count']:,}",
        f"{telling['other_count']:,}",
    ]


def top(
    label: Annotated[str | None, Argument(help="Default: every label.")] = None,
    *,
    count: Annotated[int, Option("--count", "-n", min=1, help="Words in each list.")] = 10,
    target: Target,
    json: Json = False,
) -> None:
    """Show each label's most frequent and most telling words.

    Example: bayestream top spam
    """
    found = target.client.top(label or None, count=count)
    if json:
        say_json(found)
        return
    headings = ["most frequent", "count>", "likelihood>", "most telling", "count>", "elsewhere>"]
    for name, words in found.items():
        pairs = zip(words["frequent"], words["telling"], strict=False)
        rows = [_top_row(frequent, telling) for frequent, telling in pairs]
        console().print(table(name, headings, rows))
