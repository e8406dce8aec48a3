"""Classifying texts directly."""

import csv
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from bayestream import InvalidInput
from bayestream_cli.flags import Json, Target, With, message_fields
from bayestream_cli.option_flags import AnswerFlags, FileFlags
from bayestream_cli.output import as_json, say_json, spreadsheet_cell, warn, warn_of
from bayestream_cli.texts import file_batches, typed_batches
from bayestream_cli.views.predictions import show_explanation, show_prediction


def _csv_row(answer: dict[str, Any], number: int, labels: list[str]) -> list[Any]:
    label = as_json(answer["labels"]) if "labels" in answer else answer["label"] or ""
    names = (answer["id"] or str(number), label)
    return [*map(spreadsheet_cell, names), *(answer["probabilities"].get(name) for name in labels)]


def predict(
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT...", help="Default: each line of stdin.")
    ] = None,
    *,
    file: Annotated[Path | None, Option(help="Classify the texts of this file.")] = None,
    id: Annotated[
        str | None, Option(help="Keep the text, so that `label` can take this id.")
    ] = None,
    given: With = None,
    explain: Annotated[bool, Option("--explain", help="Show the evidence.")] = False,
    options: AnswerFlags,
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
    if id is not None and (file or len(texts or ()) > 1 or not (texts or given)):
        raise InvalidInput("--id is for one message, given as an argument")
    model = target.client
    fields = message_fields(given)
    if format == "csv":
        options["top"] = 0

    def answer_to(message: Any) -> dict[str, Any]:
        ask = partial(model.explain if explain else model.predict, message, id=id, fields=fields)
        answer = ask(**options)
        return answer if isinstance(answer, dict) else answer.as_dict()

    def answers() -> Iterator[tuple[str, dict[str, Any]]]:
        if file:
            batches: Iterator[Sequence[Any]] = file_batches(
                model, file, reading, "unused", texts or fields
            )
        else:
            batches = typed_batches(texts, bool(fields), reading["encoding"])
        for batch in batches:
            # A large file must not push out the predictions that await a label.
            asked = [row._replace(id="") for row in batch] if file else batch
            if explain or fields or id is not None:
                found = list(map(answer_to, asked))
            else:
                found = [each.as_dict() for each in model.predict_many(asked, **options)]
            for message, answer in zip(batch, found, strict=True):
                if file:
                    yield message.document.shown, answer | {"id": message.id or None}
                else:
                    yield message or " | ".join(given or ()), answer
            sys.stdout.flush()

    is_unready = is_unsure = False
    has_answered = options["min_confidence"] is not None
    writer = csv.writer(sys.stdout, lineterminator="\n")
    labels = []
    for number, (text, answer) in enumerate(answers(), 1):
        is_unready = answer.get("reason") == "not_ready"
        is_unsure |= answer.get("reason") == "low_confidence" or answer.get("labels") == []
        has_answered |= answer["label"] is not None
        if format == "csv":
            if number == 1:
                labels = [each["label"] for each in model.labels()] if model.exists() else []
                column = "labels" if "labels" in answer else "label"
                writer.writerow(["id", column, *map(spreadsheet_cell, labels)])
            writer.writerow(_csv_row(answer, number, labels))
        elif json or format == "json":
            say_json(answer)
        else:
            show_prediction(answer, text)
            if explain:
                show_explanation(answer)
    if is_unsure and not has_answered and model.configure().target_precision:
        warn_of("unmet_target", model.problems())
    if is_unready and not model.exists():
        warn([f"there is no model named {target.model} yet; see `models`"])
