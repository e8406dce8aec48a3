"""The producer's side of the streams."""

import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bayestream import BayestreamError, InvalidInput, Model, Prediction
from bayestream.results import Taught
from bayestream_cli.flags import By, Json, Target, With, message_fields, parse_time
from bayestream_cli.option_flags import FileFlags
from bayestream_cli.output import report, say, say_json, shown, warn
from bayestream_cli.texts import file_batches, typed_batches
from bayestream_cli.views.predictions import show_prediction

ReplyTo = Annotated[
    str | None, Option(metavar="NAME", help="Use the stream out:NAME in place of out.")
]


def _show(prediction: Prediction, json: bool) -> None:
    answer = prediction.as_dict()
    if json:
        say_json(answer)
    else:
        show_prediction(answer, prediction.id or "")
    sys.stdout.flush()


def _show_taught(answer: Taught, json: bool) -> None:
    label = f"({answer['reason']})" if "reason" in answer else answer.get("labels", answer["label"])
    if json:
        say_json(answer)
    else:
        say(answer["id"], shown(label), answer["by"] or "")
    sys.stdout.flush()


def _check_declared(model: Model, fields: dict[str, Any], has_text: bool) -> None:
    try:
        settings = model.configure()
        spellings = model.subject_names()
    except BayestreamError:  # There may be no model yet, or no right to read it.
        return
    others = fields.keys() - {"raw_mail", *settings.fields, *settings.attributes}
    subjects = {name for name in others if name.lower() in spellings}
    unread = others - subjects
    warn([f"the model has no field or attribute {n!r}, and ignores it" for n in sorted(unread)])
    if not has_text and fields.keys().isdisjoint(("raw_mail", *settings.fields, *subjects)):
        raise InvalidInput("a message needs a text, or one of the model's fields")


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
    given: With = None,
    by: By = None,
    meta: Annotated[str | None, Option(help="Comes back with each prediction.")] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="When the label or the forget happened.")
    ] = None,
    reply_to: ReplyTo = None,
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
    label = reading["label"]
    if unlabelled and label is not None:
        raise InvalidInput("pass either --label or --unlabelled, not both")

    model = target.client
    fields = message_fields(given)
    if fields:
        _check_declared(model, fields, bool(texts or file))

    def batches() -> Iterator[list[tuple[Any, bool]]]:
        """Each message, and whether it will be answered."""
        if id and not (texts or fields):
            yield [({"id": id, **({"op": "forget"} if forget else {"label": label})}, False)]
        elif file:
            labels: Any = "unused" if unlabelled else "optional"
            for rows in file_batches(
                model, file, reading, labels, texts or fields, check_first=True
            ):
                yield [
                    (row._replace(label="") if unlabelled else row, unlabelled or not row.label)
                    for row in rows
                ]
        else:
            for lines in typed_batches(texts, bool(fields), reading["encoding"]):
                common = {"id": id, "label": label, **fields}
                yield [({"text": line, **common}, label is None) for line in lines]

    if not reply_to:
        reply_to = os.urandom(8).hex() if wait else None
    for batch in batches():
        messages = [message for message, _ in batch]
        found = model.send_many(messages, meta=meta, by=by, reply_to=reply_to, at=parse_time(at))
        for (_, is_answered), sent in zip(batch, found, strict=True):
            if wait and is_answered:
                _show(model.wait(sent, timeout), json)
            else:
                report(json, {"id": sent.id, "entry": sent.entry}, sent.id)
        sys.stdout.flush()


def tail(
    *,
    from_start: Annotated[
        bool, Option("--from-start", help="Begin with the oldest kept prediction.")
    ] = False,
    count: Annotated[int | None, Option("--count", "-n", min=1, help="Stop after so many.")] = None,
    timeout: Annotated[float | None, Option(min=0, help="Stop after so many seconds.")] = None,
    reply_to: ReplyTo = None,
    taught: Annotated[bool, Option("--taught", help="Follow the teacher's answers.")] = False,
    target: Target,
    json: Json = False,
) -> None:
    """Follow the predictions on the output stream.

    Example: bayestream tail --from-start --timeout 0 --json
    """
    if taught and reply_to:
        raise InvalidInput("the teacher's answers all go to one stream: leave out --reply-to")
    if taught:
        for answer in islice(target.client.taught(from_start=from_start, timeout=timeout), count):
            _show_taught(answer, json)
        return
    found = target.client.follow(from_start=from_start, timeout=timeout, reply_to=reply_to)
    for prediction in islice(found, count):
        _show(prediction, json)
