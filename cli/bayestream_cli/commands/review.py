"""Labelling one message at a time, with a key press each."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, TypeVar

import typer

from bayestream import InvalidInput
from bayestream.results import Label, Offered, Suspect
from bayestream_cli.flags import By, Json, Target
from bayestream_cli.output import console, percent, say, say_json, shorten, shown, warn
from bayestream_cli.prompts import progress_bar

_MOST_CHOICES = 9
_AUDIT = " [audit: drawn at random, so label it even if it is right]"
_ACCEPT = ("a", "\r", "\n")

Item = TypeVar("Item", Offered, Suspect)


def _key() -> str:
    if sys.stdin.isatty():
        try:
            return typer.getchar().lower()
        except EOFError:
            return "q"
    while (key := sys.stdin.read(1)).isspace():
        pass
    return key or "q"


def _typed() -> str:
    return str(typer.prompt("label", default="", show_default=False)).strip()


def _choose(menu: list[str], keys: Mapping[str, Label]) -> Label | None:
    """A label, the empty string to skip, or None to stop."""
    say("  ".join([*menu, "[o]ther", "[s]kip", "[q]uit"]))
    sys.stdout.flush()
    while (key := _key()) != "q":
        if key == "o":
            return _typed()
        if key == "s" or key in keys:
            return keys.get(key, "")
    return None


def _choose_set(ticked: list[str], others: Iterable[str]) -> Label | None:
    """The same, where each number ticks or unticks a label."""
    choices = list(dict.fromkeys([*ticked, *others]))
    chosen = set(ticked)
    del choices[max(len(ticked), _MOST_CHOICES) :]
    while True:
        keys = {str(number): label for number, label in enumerate(choices[:_MOST_CHOICES], 1)}
        menu = [f"[{key}] {'✓' if label in chosen else ''}{label}" for key, label in keys.items()]
        say("  ".join([*menu, f"[a]ccept {shown(sorted(chosen))}", "[o]ther", "[s]kip", "[q]uit"]))
        sys.stdout.flush()
        while (key := _key()) not in (*keys, *_ACCEPT, *"osq"):
            pass
        if key in _ACCEPT:
            return sorted(chosen)
        if key in "sq":
            return "" if key == "s" else None
        if label := keys.get(key) or _typed():
            chosen ^= {label}
            if label not in choices:
                choices.append(label)


def _ask_of_machines(item: Offered) -> Label | None:
    given = item["given"] or []
    likely = list(item["probabilities"])
    say(f"labelled {shown(given)} by {item['by']}, a machine")
    if isinstance(given, list):
        return _choose_set(given, likely)
    keys = {str(n): label for n, label in enumerate((each for each in likely if each != given), 1)}
    menu = [f"[a]ccept {given}", *(f"[{number}] {label}" for number, label in keys.items())]
    return _choose(menu, keys | dict.fromkeys(_ACCEPT, given))


def _ask_of_waiting(target: Target, item: Offered) -> Label | None:
    """The labels of this sitting have taught the model since the item was chosen."""
    if item["is_machine"] and not item["audit"]:  # The model has learned it, so would only agree.
        return _ask_of_machines(item)
    message = {"text": item["text"], "document_parts": item}
    (now,) = target.client.predict_many([message], top=_MOST_CHOICES, min_confidence=0)
    known = list(now.probabilities)
    if not known and target.client.exists():
        known = [each["label"] for each in target.client.labels()]
    choices = known[:_MOST_CHOICES]
    if now.labels is not None:
        return _choose_set(now.labels, choices)
    keys = {str(number): label for number, label in enumerate(choices, 1)}
    menu = [f"[{number}] {label}" for number, label in keys.items()]
    if now.label:
        keys |= dict.fromkeys(_ACCEPT, now.label)
        menu.insert(0, f"[a]ccept {now.label} ({percent(now.confidence)})")
    return _choose(menu, keys)


def _ask_of_suspect(item: Suspect) -> Label | None:
    label, suggested = item["label"], item["suggested"]
    given = shown(label) + (f" (by {item['by']})" if item["by"] else "")
    if isinstance(label, list):
        say(f"labelled {given}; the model would give {shown(suggested)}")
        return _choose_set(label, suggested)
    menu = [f"[k]eep {given}", f"[a]ccept {suggested} ({percent(item['confidence'])})"]
    return _choose(menu, {"k": label} | dict.fromkeys(_ACCEPT, suggested))


def _show(item: Offered | Suspect, place: str) -> None:
    print()
    audit = _AUDIT if item.get("audit") else ""
    own = " ".join(each["text"] for each in item["text_parts"] if each["kind"] == "own")
    say(f"{place} ({item['id']}){audit} {shorten(own or item['text'], 1000)}")
    for each in (each for each in item["text_parts"] if each["kind"] != "own"):
        room = 1000 if each["may_be_request"] else 200
        say(f"  ({each['kind']}) {shorten(' '.join(each['text'].split()), room)}")
    parts = item["fields"] | {name: ", ".join(each) for name, each in item["attributes"].items()}
    for name, value in parts.items():
        say(f"  {name}: {shorten(value, 1000)}")


def _sit(
    target: Target, items: Sequence[Item], ask: Callable[[Item], Label | None], by: str | None
) -> None:
    labelled = 0
    for number, item in enumerate(items, 1):
        _show(item, f"{number}/{len(items)}")
        if (label := ask(item)) is None:
            break
        if label == "":
            say("skipped")
            continue
        try:
            target.client.label(item["id"], label, by=by, version=item["version"])
        except InvalidInput as error:
            warn([str(error)])
        else:
            labelled += 1
            say(f"learned as {shown(label)}")
    say(f"labelled {labelled} of {len(items)}")


def review(
    *,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 20,
    suspects: Annotated[
        bool, typer.Option("--suspects", help="Check the labels that are probably wrong.")
    ] = False,
    by: By = None,
    target: Target,
    json: Json = False,
) -> None:
    """Label the waiting messages that would teach the model most, a key press each.

    Example: bayestream review -n 10
    """
    model = target.client
    if model.exists() and not model.configure().keep_text:
        raise InvalidInput("this model keeps no texts (--no-keep-text), so has none to review")
    with progress_bar("judging") as progress:
        doubted = model.suspects(limit, progress=progress) if suspects else []
    waiting = [] if suspects else model.review(limit)
    if json:
        for item in doubted or waiting:
            say_json(item)
    elif doubted:
        _sit(target, doubted, _ask_of_suspect, by)
    elif waiting:
        _sit(target, waiting, partial(_ask_of_waiting, target), by)
        from bayestream_cli.views.status import labelling_view

        console().print(labelling_view(model.status()))
    elif suspects:
        say("nothing to review: no label looks wrong")
    else:
        say("nothing to review: only a backlog, and predictions of messages with an id, are kept")
