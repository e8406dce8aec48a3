"""Changing a model directly, one example at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Annotated

from typer import Argument, Option

from bayestream import InvalidInput
from bayestream_cli.flags import Json, Target
from bayestream_cli.output import note, report, say, say_json

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


@contextmanager
def _noting_new_labels(target: Target) -> Iterator[None]:
    """So that a typo, or swapped arguments, do not pass unseen."""
    before = target.store.current().state.totals.labels()
    yield
    for name in target.store.replica.head.state.totals.labels().keys() - before:
        note(f"new label: {name}")


def learn(
    label: Annotated[str, Argument(help="What the text is.")],
    text: Annotated[str, Argument(help="The text.")],
    *,
    id: Annotated[str | None, Option(help="Replaces any example with this id.")] = None,
    target: Target,
    json: Json = False,
) -> None:
    """Learn one example, and print its id.

    Example: bayestream learn spam "win cash now" --id m1
    """
    with _noting_new_labels(target):
        used = target.client.learn(text=text, label=label, id=id)
    report(json, {"id": used, "label": label}, used)


def label(
    id: Annotated[str, Argument(help="Of a learned example or a predicted message.")],
    label: Annotated[str, Argument(help="Its right label.")],
    target: Target,
    json: Json = False,
) -> None:
    """Label a message that a worker predicted, or relabel an example.

    Example: bayestream label m1 ham
    """
    with _noting_new_labels(target):
        target.client.label(id, label)
    report(json, {"id": id, "label": label}, f"labelled {id} as {label}")


def _moment(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhd])", text):
            return datetime.now().astimezone() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"cannot read the time {text!r}: write 2026-05-01T14:30, or an age such as 15m, 2h, 7d"
        ) from None


def _forget_each(target: Target, ids: list[str]) -> tuple[list[str], list[str]]:
    forgotten, problems = [], []
    for example_id in dict.fromkeys(ids):
        try:
            target.client.forget(example_id)
            forgotten.append(example_id)
        except InvalidInput as error:
            problems.append(str(error))
    return forgotten, problems


def forget(
    ids: Annotated[list[str] | None, Argument(metavar="ID...", help="Examples' ids.")] = None,
    *,
    since: Annotated[
        str | None, Option(metavar="TIME", help="ISO 8601, or 15m, 2h or 7d for so long ago.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="End of the stretch.")] = None,
    label: Annotated[str | None, Option(help="Only this label's examples.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the stretch's ids.")] = False,
    target: Target,
    json: Json = False,
) -> None:
    """Take examples out of the model, by id or by when they were learned.

    Example: bayestream forget --since 2h --label spam --dry-run
    """
    problems: list[str] = []
    if since and not ids:
        end = _moment(until) if until else None
        forgotten = target.client.forget_since(_moment(since), end, label=label, dry_run=dry_run)
    elif ids and not (since or until or label or dry_run):
        forgotten, problems = _forget_each(target, ids)
    else:
        raise InvalidInput("give either ids, or --since (with --until, --label and --dry-run)")
    count = f"{len(forgotten):,} example{'s' * (len(forgotten) != 1)}"
    if json:
        say_json({"count": len(forgotten), "ids": forgotten, "dry_run": dry_run})
    elif dry_run:
        for example_id in forgotten:
            say(example_id)
        note(f"would forget {count}")
    else:
        say(f"forgot {count}")
    if problems:
        raise InvalidInput("; ".join(problems))
