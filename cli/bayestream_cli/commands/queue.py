"""The producer's side of the streams."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bayestream import InvalidInput, Prediction
from bayestream.files.options import Labels
from bayestream.stream import producer
from bayestream_cli.flags import FileFlags, Json, Target
from bayestream_cli.output import say, say_json
from bayestream_cli.texts import text_batches
from bayestream_cli.views.predictions import show_prediction


def _show(prediction: Prediction, json: bool) -> None:
    answer = prediction.as_dict()
    say_json(answer) if json else show_prediction(answer, prediction.id or "")
    sys.stdout.flush()


def send(
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT...", help="Default: each line of stdin.")
    ] = None,
    *,
    file: Annotated[Path | None, Option(help="Send the rows of this file, in order.")] = None,
    id: Annotated[
        str | None, Option(help="The id of one text; with only --label, a late label.")
    ] = None,
    forget: Annotated[bool, Option("--forget", help="Forget the example with --id.")] = False,
    meta: Annotated[str | None, Option(help="Comes back with each prediction.")] = None,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="Leave out a file's labels, to get predictions.")
    ] = False,
    wait: Annotated[bool, Option("--wait", help="Print each prediction, not each id.")] = False,
    timeout: Annotated[float, Option(min=0, help="Seconds to --wait.")] = 10.0,
    reading: FileFlags,
    target: Target,
    json: Json = False,
) -> None:
    """Put messages on the input stream, for a worker, and print their ids.

    Example: bayestream send "cash prize" --id m42 --wait
    """
    if id and (file or len(texts or ()) > 1):
        raise InvalidInput("--id is for one message; a file takes --id-column")
    if forget and (texts or not id):
        raise InvalidInput("--forget takes --id, and no text")
    if unlabelled and reading.label:
        raise InvalidInput("pass either --label or --unlabelled, not both")

    def batches() -> Iterator[list[dict[str, Any]]]:
        if id and not texts:
            yield [{"id": id, "op": "forget"} if forget else {"id": id, "label": reading.label}]
            return
        options = reading.options(Labels.UNUSED if unlabelled else Labels.OPTIONAL)
        extra = {} if meta is None else {"meta": meta}
        for rows in text_batches(texts, file, options, check_first=True):
            yield [
                {"text": row.text, "id": id or row.id, **extra}
                | ({"label": row.label} if row.label and not unlabelled else {})
                for row in rows
            ]

    for messages in batches():
        for message, sent in zip(messages, producer.send(target.store, messages), strict=True):
            if wait and message.keys().isdisjoint(("label", "op")):
                _show(target.client.wait(sent, timeout), json)
            else:
                say_json(sent) if json else say(sent.id)
        sys.stdout.flush()


def tail(
    *,
    from_start: Annotated[
        bool, Option("--from-start", help="Begin with the oldest kept prediction.")
    ] = False,
    count: Annotated[int | None, Option("--count", "-n", min=1, help="Stop after so many.")] = None,
    timeout: Annotated[float | None, Option(min=0, help="Stop after so many seconds.")] = None,
    target: Target,
    json: Json = False,
) -> None:
    """Follow the predictions on the output stream.

    Example: bayestream tail --from-start --timeout 0 --json
    """
    for prediction in islice(target.client.follow(from_start=from_start, timeout=timeout), count):
        _show(prediction, json)
