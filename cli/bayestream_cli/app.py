"""The commands, and how their failures become exit codes."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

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

FAILED = 1
BAD_INPUT = 2
UNREACHABLE = 3

Command = Callable[..., None]

# As `--help` lists them. A name is that of a command with subcommands.
_BY_TASK: dict[str, list[Command | str]] = {
    "Every day": [
        seed.seed,
        worker.worker,
        predict.predict,
        teach.label,
        observe.status,
        serve.serve,
    ],
    "Try it out": [demo.demo, assess.evaluate, assess.tune, observe.top],
    "Give more labels": [review.review, "topics", teach.learn, teacher.teacher],
    "Find and mend wrong labels": [
        suspects.suspects,
        examples.examples,
        examples.history,
        examples.undo,
        examples.dismiss,
        teach.forget,
    ],
    "Work with the streams": [queue.send, queue.tail, "dead", observe.health],
    "Set up models": [
        manage.models,
        manage.create,
        manage.configure,
        "labels",
        manage.rebuild,
        "token",
    ],
    "Back up and delete": [manage.export, manage.import_, examples.erase, manage.drop],
}


def _name_of(command: Command | str) -> str:
    return command if isinstance(command, str) else command.__name__.rstrip("_")


class _InOrder(TyperGroup):
    """Typer itself lists the commands that have subcommands last."""

    def list_commands(self, ctx: object) -> list[str]:
        return [_name_of(command) for commands in _BY_TASK.values() for command in commands]


app = typer.Typer(
    cls=_InOrder, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="rich"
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


def _exit_code(error: BayestreamError) -> int:
    if isinstance(error, InvalidInput):
        return BAD_INPUT
    return UNREACHABLE if isinstance(error, Unreachable) else FAILED


def _runnable(command: Command) -> Command:
    expanded = with_flag_groups(command)

    @wraps(expanded)
    def run(**values: Any) -> None:
        try:
            expanded(**values)
        except BayestreamError as error:
            note(f"error: {error}")
            raise typer.Exit(_exit_code(error)) from None

    return run


def _group(*subcommands: Command, **traits: Any) -> typer.Typer:
    group = typer.Typer(**traits)
    for command in subcommands:
        group.command(_name_of(command))(_runnable(command))
    return group


def _add_commands() -> None:
    groups = {
        "topics": _group(
            topics.label, callback=_runnable(topics.topics), invoke_without_command=True
        ),
        "labels": _group(
            labels.rename,
            labels.merge,
            labels.remove,
            callback=_runnable(labels.labels),
            invoke_without_command=True,
        ),
        "dead": _group(
            dead.list_,
            dead.replay,
            dead.discard,
            no_args_is_help=True,
            help="Inspect, mend, resend or discard refused messages.",
        ),
        "token": _group(
            tokens.create,
            tokens.list_,
            tokens.revoke,
            no_args_is_help=True,
            help="Give each caller of `serve` its own rights.",
        ),
    }
    for task, commands in _BY_TASK.items():
        for command in commands:
            if isinstance(command, str):
                app.add_typer(groups[command], name=command, rich_help_panel=task)
            else:
                app.command(_name_of(command), rich_help_panel=task)(_runnable(command))


_add_commands()
