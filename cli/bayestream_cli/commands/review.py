"""Labelling the predictions that the model was least sure of."""

import sys
from typing import Annotated

import typer

from bayestream import InvalidInput
from bayestream.results import ReviewItem
from bayestream_cli.flags import By, Json, Target
from bayestream_cli.output import percent, say, say_json, shorten, warn

_MOST_CHOICES = 9


def _key() -> str:
    if sys.stdin.isatty():
        try:
            return typer.getchar().lower()
        except EOFError:
            return "q"
    while (key := sys.stdin.read(1)).isspace():
        pass
    return key or "q"


def _choose(target: Target, item: ReviewItem) -> str | None:
    """A label, the empty string to skip, or None to stop."""
    (now,) = target.client.predict_many(
        [{"text": item["text"], "document_parts": item}], top=_MOST_CHOICES
    )
    known = now.probabilities or (
        target.client.exists() and [each["label"] for each in target.client.labels()]
    )
    choices = list(known or ())[:_MOST_CHOICES]
    keys = {str(number): label for number, label in enumerate(choices, 1)} | {"s": ""}
    menu = [f"[{number}] {label}" for number, label in enumerate(choices, 1)]
    if item["label"]:
        keys |= dict.fromkeys(("a", "\r", "\n"), item["label"])
        menu.insert(0, f"[a]ccept {item['label']} ({percent(item['confidence'])})")
    say("  ".join([*menu, "[o]ther", "[s]kip", "[q]uit"]))
    sys.stdout.flush()
    while (key := _key()) != "q":
        if key == "o":
            return str(typer.prompt("label", default="", show_default=False)).strip()
        if key in keys:
            return keys[key]
    return None


def review(
    *,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 20,
    by: By = None,
    target: Target,
    json: Json = False,
) -> None:
    """Label the recent predictions that the model was least sure of, a key press each.

    Example: bayestream review -n 10
    """
    if target.client.exists() and not target.client.configure().keep_text:
        raise InvalidInput("this model keeps no texts (--no-keep-text), so has none to review")
    items = target.client.review(limit)
    if json:
        for item in items:
            say_json(item)
        return
    if not items:
        say("nothing to review: only predictions of messages with an id are kept")
        return
    labelled = 0
    for number, item in enumerate(items, 1):
        print()
        audit = " [audit: drawn at random, so label it even if it is right]" * item["audit"]
        own = " ".join(each["text"] for each in item["text_parts"] if each["kind"] == "own")
        say(f"{number}/{len(items)} ({item['id']}){audit} {shorten(own or item['text'], 1000)}")
        for each in (each for each in item["text_parts"] if each["kind"] != "own"):
            say(f"  ({each['kind']}) {shorten(' '.join(each['text'].split()), 200)}")
        parts = item["fields"] | {
            name: ", ".join(each) for name, each in item["attributes"].items()
        }
        for name, value in parts.items():
            say(f"  {name}: {shorten(value, 1000)}")
        label = _choose(target, item)
        if label is None:
            break
        try:
            if label:
                target.client.label(item["id"], label, by=by, version=item["version"])
                labelled += 1
            say(f"learned as {label}" if label else "skipped")
        except InvalidInput as error:
            warn([str(error)])
    say(f"labelled {labelled} of {len(items)}")
