"""Making, changing, moving and deleting models."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from bayestream import BayestreamError, InvalidInput
from bayestream.connection.server import Server
from bayestream.store.lifecycle import model_names
from bayestream.store.store import Store
from bayestream_cli.flags import (
    Json,
    KeepCase,
    MinConfidence,
    Target,
    TokenPattern,
    Url,
    read_stop_words,
)
from bayestream_cli.output import console, counted, report, say, say_json, table, warn


def _limit(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="Limits")


@dataclass
class Adjustable:
    alpha: Annotated[float | None, Option(help="Smoothing; implies classic. Default: 1.")] = None
    min_confidence: MinConfidence = None
    window: Annotated[int | None, Option(help="Be the latest N examples; 0 for all.")] = None
    keep_text: Annotated[
        bool | None, Option(help="Without text: no late labels, forget, review or window.")
    ] = None
    keep_examples: Annotated[int | None, _limit("Stay correctable. Default: 1,000,000.")] = None
    keep_predictions: Annotated[int | None, _limit("Await a late label. Default: 100,000.")] = None
    keep_bytes: Annotated[int | None, _limit("For each of those two. Default: 512 MiB.")] = None
    max_labels: Annotated[int | None, _limit("Labels in the model. Default: 1,000.")] = None
    max_out: Annotated[int | None, _limit("Length of `out`. Default: 1,000,000.")] = None
    max_dead: Annotated[int | None, _limit("Length of `dead`. Default: 10,000.")] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def create(
    *,
    kind: Annotated[
        Literal["boosted", "classic"] | None, Option(help="Default: boosted, the more accurate.")
    ] = None,
    stop_words: Annotated[
        str | None, Option(metavar="english|FILE", help="Words to leave out.")
    ] = None,
    keep_case: KeepCase = False,
    token_pattern: TokenPattern = None,
    settings: Adjustable,
    target: Target,
    json: Json = False,
) -> None:
    """Make a model. Optional: the first write makes one with the defaults.

    Example: bayestream create -m spam --kind classic --alpha 0.3 --stop-words english
    """
    chosen = settings.given() | ({"kind": kind} if kind else {})
    words = read_stop_words(stop_words) if stop_words else ()
    made = target.client.create(
        stop_words=words, keep_case=keep_case, token_pattern=token_pattern, **chosen
    )
    report(json, {"model": target.model, **asdict(made)}, f"created {target.model} ({made.kind})")


def configure(*, settings: Adjustable, target: Target, json: Json = False) -> None:
    """Change a model's settings; running workers follow. With no flags, show them.

    Example: bayestream configure --min-confidence 0.8 --window 50000
    """
    changes, before = settings.given(), target.store.existing().state
    now = target.client.configure(**changes) if changes else target.store.existing().settings
    state = target.store.replica.head.state
    unkept = sum(label.documents for label in state.totals.labels().values()) - state.examples
    if changes.get("window") and unkept:
        warn([f"{counted(unkept, 'older example')}, no longer kept, will stay in the counts"])
    if changes and (gone := before.examples - state.examples) > 0:
        effect = "left the model" if now.window else "can no longer be corrected, but will count"
        warn([f"{counted(gone, 'example')} {effect}"])
    if json:
        return say_json({"model": target.model, **asdict(now)})
    for name, value in (asdict(now) | {"stop_words": len(now.stop_words)}).items():
        say(f"{name.replace('_', '-'):<17}{value}")
    return None


def models(url: Url = None, json: Json = False) -> None:
    """List the models on the server.

    Example: bayestream models --json
    """
    server, found = Server(url), []
    for name in model_names(server):
        head = Store(server, name).current()
        labels = head.state.totals.labels().values()
        found.append(
            {
                "model": name,
                "kind": head.settings.kind,
                "labels": len(labels),
                "documents": sum(label.documents for label in labels),
                "vocabulary": head.state.totals.vocabulary,
            }
        )
    if json:
        say_json(found)
    elif found:
        headings = ["model", "kind", "labels>", "documents>", "vocabulary>"]
        console().print(table("", headings, (list(model.values()) for model in found)))
    else:
        say("no models yet: make one with `seed` or `create`")


def drop(
    *,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    target: Target,
    json: Json = False,
) -> None:
    """Delete a model, with its examples and its streams.

    Example: bayestream drop -m spam --yes
    """
    if not yes:
        try:
            agreed = typer.confirm(f"Delete model {target.model} and its streams?", err=True)
        except typer.Abort:
            if sys.stdin.isatty():
                raise
            raise InvalidInput("nothing was dropped: pass --yes when nobody can answer") from None
        if not agreed:
            raise BayestreamError("nothing was dropped")
    if not target.client.drop():
        target.store.existing()
    report(json, {"dropped": target.model}, f"dropped {target.model}")


def export(
    file: Annotated[Path, Argument(help="The file to write.")], target: Target, json: Json = False
) -> None:
    """Save the settings, counts and kept examples to one file. Learning waits meanwhile.

    Example: bayestream export spam.bayestream -m spam
    """
    target.client.export_to(file)
    report(json, {"model": target.model, "file": str(file)}, f"exported {target.model} to {file}")


def import_(
    file: Annotated[Path, Argument(help="A file that `export` wrote.")],
    *,
    replace: Annotated[bool, Option("--replace", help="Replace the model if it exists.")] = False,
    target: Target,
    json: Json = False,
) -> None:
    """Load an exported model, whole or not at all.

    Example: bayestream import spam.bayestream -m spam --replace
    """
    target.client.import_from(file, replace=replace)
    report(json, {"model": target.model, "file": str(file)}, f"imported {file} as {target.model}")
