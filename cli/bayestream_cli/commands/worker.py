"""Running a worker: flags, logs and signals."""

import gc
import logging
import os
import signal
import threading
from datetime import datetime
from typing import Annotated, Any, Literal

from typer import Option

from bayestream import run_worker
from bayestream_cli.flags import TOP, MinConfidence, Models, Top, Url
from bayestream_cli.output import as_json, safe, say_json


class _OneLine(logging.Formatter):
    def __init__(self, json: bool, model: str) -> None:
        super().__init__()
        self._json, self._model = json, model

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created).astimezone().isoformat("T", "seconds"),
            "level": record.levelname.lower(),
            "model": self._model if record.threadName == "MainThread" else record.threadName,
            "message": record.getMessage(),
        }
        return as_json(fields) if self._json else " ".join(map(safe, fields.values()))


def start_logging(json: bool, model: str = "-") -> None:
    """`model` is that of the main thread. Each other thread is named after its own."""
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine(json, model))
    log = logging.getLogger("bayestream")
    log.addHandler(handler)
    log.setLevel(logging.INFO)


def stop_on_signals() -> threading.Event:
    """The first signal finishes the batch in hand. The second does not wait, and loses nothing."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        if stop.is_set():
            os._exit(128 + number)
        stop.set()

    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGINT, handle)
    return stop


def _existing_stream(*names: str, **options: Any) -> Any:
    return Option(*names, rich_help_panel="An existing stream", **options)


def worker(
    *,
    drain: Annotated[
        bool, Option("--drain", help="Exit once nothing waits or is pending.")
    ] = False,
    claim_after: Annotated[
        float,
        Option(min=0.05, max=86400, help="Seconds before a silent worker's messages are taken."),
    ] = 30.0,
    top: Top = TOP,
    min_confidence: MinConfidence = None,
    input: Annotated[
        str | None, _existing_stream(metavar="KEY", help="Consume it, and never trim it.")
    ] = None,
    text_field: Annotated[str | None, _existing_stream(help="Default: text.")] = None,
    label_field: Annotated[str | None, _existing_stream(help="Default: label.")] = None,
    id_field: Annotated[str | None, _existing_stream(help="Default: none is read.")] = None,
    by_field: Annotated[str | None, _existing_stream(help="Who gave the label.")] = None,
    at_field: Annotated[str | None, _existing_stream(help="When the label was given.")] = None,
    meta_field: Annotated[str | None, _existing_stream(help="Comes back with the answer.")] = None,
    payload_field: Annotated[
        str | None, _existing_stream(help="It holds JSON, in which the others are dotted paths.")
    ] = None,
    where: Annotated[
        list[str] | None,
        _existing_stream(metavar="PATH=VALUE", help="Read only these entries. Repeat for several."),
    ] = None,
    metrics_port: Annotated[
        int | None, Option(min=1, max=65535, help="Serve Prometheus metrics.")
    ] = None,
    metrics_host: Annotated[str, Option(help="The address to serve them on.")] = "127.0.0.1",
    log_format: Annotated[Literal["text", "json"], Option(help="Of the log on stderr.")] = "text",
    url: Url = None,
    model: Models = None,
    json: Annotated[bool, Option("--json", help="Log JSON, and print totals at the end.")] = False,
) -> None:
    """Learn and predict from the input stream. Run as many as you like.

    Example: bayestream worker -m spam -m tickets --metrics-port 9464
    """
    stop = stop_on_signals()
    start_logging(json or log_format == "json")
    # A batch makes many short-lived lists and no cycles, so frequent collections find nothing.
    gc.freeze()
    gc.set_threshold(500_000)
    totals = run_worker(
        model or ["default"],
        url=url,
        stop=stop,
        drain=drain,
        claim_after=claim_after,
        top=top,
        min_confidence=min_confidence,
        input=input,
        text_field=text_field,
        label_field=label_field,
        id_field=id_field,
        by_field=by_field,
        at_field=at_field,
        meta_field=meta_field,
        payload_field=payload_field,
        where=where or (),
        metrics_port=metrics_port,
        metrics_host=metrics_host,
    )
    if json:
        say_json(totals)
