"""The commands, and how their failures become exit codes."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from bayestream import BayestreamError, InvalidInput, Unreachable, __version__
from bayestream_cli.commands import (
    assess,
    dead,
    demo,
    examples,
    labels,
    manage,
    observe,
    predict,
    queue,
    review,
    seed,
    serve,
    suspects,
    teach,
    teacher,
    tokens,
    topics,
    worker,
)
from bayestream_cli.flags import with_flag_groups
from bayestream_cli.output import note

FAILED, BAD_INPUT, UNREACHABLE = 1, 2, 3

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="rich")
dead_app = typer.Typer(
    no_args_is_help=True, help="Inspect, mend, resend or discard refused messages."
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bayestream {__version__}")
        raise typer.Exit


@app.callback()
def _bayestream(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A text classifier that learns live from Redis Streams.

    Start with `bayestream demo`, or with `bayestream seed FILE` and `bayestream predict TEXT`.
    """


def _runnable(command: Callable[..., None]) -> Callable[..., None]:
    expanded = with_flag_groups(command)

    @wraps(expanded)
    def run(**values: Any) -> None:
        try:
            expanded(**values)
        except BayestreamError as error:
            note(f"error: {error}")
            code = UNREACHABLE if isinstance(error, Unreachable) else FAILED
            raise typer.Exit(BAD_INPUT if isinstance(error, InvalidInput) else code) from None

    return run


def _add(group: typer.Typer, command: Callable[..., None], panel: str | None = None) -> None:
    group.command(command.__name__.rstrip("_"), rich_help_panel=panel)(_runnable(command))


_PANELS: dict[str, list[Callable[..., None]]] = {
    "Start here": [demo.demo, seed.seed, predict.predict, observe.status, serve.serve],
    "Correct": [teach.learn, teach.label, teach.forget, review.review, suspects.suspects],
    "Trace and take back": [
        examples.examples,
        examples.history,
        examples.undo,
        examples.dismiss,
        examples.erase,
    ],
    "Streams": [worker.worker, teacher.teacher, queue.send, queue.tail, observe.health],
    "Understand": [assess.evaluate, assess.tune, observe.top],
    "Manage": [
        *(manage.create, manage.configure, manage.rebuild, manage.models),
        *(manage.export, manage.import_, manage.drop),
    ],
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        _add(app, _command, _panel)
for _command in (dead.list_, dead.replay, dead.discard):
    _add(dead_app, _command)
app.add_typer(dead_app, name="dead", rich_help_panel="Streams")
topics_app = typer.Typer(callback=_runnable(topics.topics), invoke_without_command=True)
_add(topics_app, topics.label)
app.add_typer(topics_app, name="topics", rich_help_panel="Correct")
labels_app = typer.Typer(callback=_runnable(labels.labels), invoke_without_command=True)
for _command in (labels.rename, labels.merge, labels.remove):
    _add(labels_app, _command)
app.add_typer(labels_app, name="labels", rich_help_panel="Manage")
token_app = typer.Typer(no_args_is_help=True, help="Give each caller of `serve` its own rights.")
for _command in (tokens.create, tokens.list_, tokens.revoke):
    _add(token_app, _command)
app.add_typer(token_app, name="token", rich_help_panel="Manage")
