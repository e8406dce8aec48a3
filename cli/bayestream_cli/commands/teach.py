"""Changing a model directly, one example at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Option

from bayestream import InvalidInput
from bayestream.results import PassedOver
from bayestream_cli.flags import (
    By,
    Json,
    MoreLabels,
    Since,
    Target,
    Until,
    With,
    Yes,
    message_fields,
    one_or_set,
    parse_time,
)
from bayestream_cli.output import counted, note, report, say, say_json, shown
from bayestream_cli.prompts import confirm


@contextmanager
def _noting_new_labels(target: Target) -> Iterator[None]:
    """So that a typo, or swapped arguments, do not pass unseen."""

    def in_use() -> set[str]:
        labels = target.client.labels() if target.client.exists() else []
        return {each["label"] for each in labels}

    before = in_use()
    yield
    for name in in_use() - before:
        note(f"new label: {name}")


def _not_taken(passed_over: PassedOver) -> str:
    return f"{passed_over['id']} was passed over: {passed_over['message']}"


def learn(
    label: Annotated[str, Argument(help="What the text is.")],
    text: Annotated[str | None, Argument(help="The text.")] = None,
    *,
    id: Annotated[str | None, Option(help="Replaces any example with this id.")] = None,
    more: MoreLabels = None,
    given: With = None,
    by: By = None,
    target: Target,
    json: Json = False,
) -> None:
    """Learn one example, and print its id.

    Example: bayestream learn spam "win cash now" --id m1
    """
    if text is None and not given:
        raise InvalidInput("give the text after the label, or fields with --with")
    with _noting_new_labels(target):
        fields = message_fields(given)
        chosen = one_or_set([label, *(more or ())])
        used = target.client.learn(text=text, label=chosen, id=id, by=by, fields=fields)
    report(json, {"id": used, "label": chosen}, used)


def label(
    id: Annotated[str, Argument(help="Of a learned example or a predicted message.")],
    labels: Annotated[
        list[str],
        Argument(metavar="LABEL...", help="Its right label, or set. '' is the empty set."),
    ],
    *,
    by: By = None,
    target: Target,
    json: Json = False,
) -> None:
    """Label a message that a worker predicted, or relabel an example.

    Example: bayestream label m1 ham
    """
    chosen = one_or_set(labels)
    with _noting_new_labels(target):
        passed_over = target.client.label(id, chosen, by=by)
    if passed_over:
        raise InvalidInput(_not_taken(passed_over))
    report(json, {"id": id, "label": chosen}, f"labelled {id} as {shown(chosen)}")


def _forget_each(target: Target, ids: list[str], by: str | None) -> tuple[list[str], list[str]]:
    forgotten = []
    problems = []
    for example_id in dict.fromkeys(ids):
        try:
            if passed_over := target.client.forget(example_id, by=by):
                problems.append(_not_taken(passed_over))
            else:
                forgotten.append(example_id)
        except InvalidInput as error:
            problems.append(str(error))
    return forgotten, problems


def _forget_backlog(target: Target, dry_run: bool, yes: bool, json: bool) -> None:
    rows = target.client.forget_backlog(dry_run=True)
    if rows and not dry_run:
        if not yes:
            confirm(f"Forget the backlog's {counted(rows, 'row')}?", "nothing was forgotten")
        rows = target.client.forget_backlog()
    done = f"{'would forget' if dry_run else 'forgot'} {counted(rows, 'row')} of the backlog"
    report(json, {"count": rows, "dry_run": dry_run}, done)


def forget(
    ids: Annotated[list[str] | None, Argument(metavar="ID...", help="Examples' ids.")] = None,
    *,
    since: Since = None,
    until: Until = None,
    label: Annotated[str | None, Option(help="Only this label's examples.")] = None,
    backlog: Annotated[bool, Option("--backlog", help="The seeded rows that wait.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the stretch's ids.")] = False,
    yes: Yes = False,
    by: By = None,
    target: Target,
    json: Json = False,
) -> None:
    """Take messages out by id, or all that the model learned in a stretch of time.

    Example: bayestream forget --since 2h --label spam --dry-run
    """
    if by and not ids:
        raise InvalidInput("--by says who forgets these ids; `undo --by` takes back a sender's")
    if backlog:
        if ids or since or until or label:
            raise InvalidInput("--backlog goes with no ids, times or label")
        _forget_backlog(target, dry_run, yes, json)
        return
    problems: list[str] = []
    restored: list[str] = []
    forgotten: list[str]
    if (start := parse_time(since)) and not ids:
        forgotten = target.client.forget_since(
            start, parse_time(until), label=label, dry_run=dry_run
        )
        restored = forgotten.restored
    elif ids and not (since or until or label or dry_run):
        forgotten, problems = _forget_each(target, ids, by)
    else:
        raise InvalidInput("give either ids, or --since (with --until, --label and --dry-run)")
    count = counted(len(forgotten), "example")
    if restored:
        count += f", with {len(restored):,} more back to an earlier label"
    if json:
        ids = list(forgotten)
        say_json({"count": len(ids), "ids": ids, "restored": restored, "dry_run": dry_run})
    elif dry_run:
        for example_id in forgotten:
            say(example_id)
        note(f"would forget {count}")
    else:
        say(f"forgot {count}")
    if problems:
        raise InvalidInput("; ".join(problems))
