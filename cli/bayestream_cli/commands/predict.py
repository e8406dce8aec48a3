"""Classifying texts directly."""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from bayestream import InvalidInput
from bayestream.files.options import Labels
from bayestream.model.answers import DEFAULT_TOP
from bayestream_cli.flags import FileFlags, Json, MinConfidence, Target, Top
from bayestream_cli.output import say_json, spreadsheet_cell, warn
from bayestream_cli.texts import text_batches
from bayestream_cli.views.predictions import show_explanation, show_prediction


def _csv_row(answer: dict[str, Any], number: int, labels: list[str]) -> list[Any]:
    names = (answer["id"] or str(number), answer["label"] or "")
    return [*map(spreadsheet_cell, names), *(answer["probabilities"].get(name) for name in labels)]


def predict(
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT...", help="Default: each line of stdin.")
    ] = None,
    *,
    file: Annotated[Path | None, Option(help="Classify the texts of this file.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show the evidence.")] = False,
    top: Top = DEFAULT_TOP,
    min_confidence: MinConfidence = None,
    format: Annotated[
        Literal["text", "json", "csv"], Option(help="csv has a column for every label.")
    ] = "text",
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Classify texts. Needs no worker.

    Example: bayestream predict "cash prize" --explain
    """
    if format == "csv" and (explain or json):
        raise InvalidInput("--format csv goes with neither --explain nor --json")
    model, top = target.client, 0 if format == "csv" else top

    def answers() -> Iterator[tuple[str, dict[str, Any]]]:
        for rows in text_batches(texts, file, reading.options(Labels.UNUSED)):
            batch = [row.text for row in rows]
            if explain:
                found = [model.explain(t, top=top, min_confidence=min_confidence) for t in batch]
            else:
                many = model.predict_many(batch, top=top, min_confidence=min_confidence)
                found = [prediction.as_dict() for prediction in many]
            for row, answer in zip(rows, found, strict=True):
                yield row.text, answer | {"id": row.id or None}
            sys.stdout.flush()

    writer, labels = csv.writer(sys.stdout, lineterminator="\n"), []
    for number, (text, answer) in enumerate(answers(), 1):
        if format == "csv":
            if number == 1:
                labels = sorted(target.store.replica.head.state.totals.labels())
                writer.writerow(["id", "label", *map(spreadsheet_cell, labels)])
            writer.writerow(_csv_row(answer, number, labels))
        elif json or format == "json":
            say_json(answer)
        else:
            show_prediction(answer, text)
            if explain:
                show_explanation(answer)
    if target.store.replica.has_looked and not target.store.replica.head.exists:
        warn([f"there is no model named {target.model} yet; see `models`"])
