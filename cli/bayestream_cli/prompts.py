"""Asking the user, and showing progress."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

from bayestream import BayestreamError, InvalidInput
from bayestream_cli.output import console, note, safe


def confirm(question: str, nothing: str) -> None:
    """Raises unless the user agrees. `nothing` says what did not happen then."""
    try:
        agreed = typer.confirm(safe(question), err=True)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        raise InvalidInput(f"{nothing}: pass --yes when nobody can answer") from None
    if not agreed:
        raise BayestreamError(nothing)


def choose(question: str, choices: Sequence[str]) -> str:
    note(question)
    for number, choice in enumerate(choices, 1):
        note(f"  [{number}] {choice}")
    while not 1 <= (number := typer.prompt("Which", type=int, err=True)) <= len(choices):
        pass
    return choices[number - 1]


@contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int], None]]:
    """It appears with the first report, so that questions before that have the screen."""
    bars: list[Any] = []

    def report(done: int, total: int) -> None:
        from rich.progress import MofNCompleteColumn, Progress

        if not bars:
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            bar = shown.enter_context(Progress(*columns, console=console(True), transient=True))
            bars.extend([bar, bar.add_task(what)])
        bars[0].update(bars[1], completed=done, total=total)

    with ExitStack() as shown:
        yield report if sys.stderr.isatty() else lambda done, total: None
