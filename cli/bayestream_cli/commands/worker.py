"""Running a worker: flags, logs and signals."""

import ctypes
import gc
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from typer import Option

from bayestream import run_worker
from bayestream_cli.flags import Models, Url
from bayestream_cli.option_flags import WorkerFlags
from bayestream_cli.output import as_json, safe, say_json

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # as in glibc's malloc.h
_MALLOC_SETTINGS = {
    # Each thread would get a heap, which keeps what that thread has freed. Together they would
    # grow to several times the cache.
    _M_ARENA_MAX: 1,
    # A batch's arrays would go back to the system, and the next would fault each page in again.
    _M_MMAP_THRESHOLD: 16 * 2**20,
    _M_TRIM_THRESHOLD: 32 * 2**20,
}


class _OneLine(logging.Formatter):
    def __init__(self, json: bool, model: str) -> None:
        super().__init__()
        self._json = json
        self._model = model

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created).astimezone().isoformat("T", "seconds"),
            "level": record.levelname.lower(),
            "model": self._model if record.threadName == "MainThread" else record.threadName,
            "message": record.getMessage(),
        }
        return as_json(fields) if self._json else " ".join(map(safe, fields.values()))


def start_logging(json: bool, model: str = "-") -> None:
    """`model` is that of the main thread. Any other is named after the one that it serves."""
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


def suit_process_to_many_models() -> None:
    # Or a short batch would wait 5 ms behind a long one, after each of its calls to Redis.
    sys.setswitchinterval(0.0005)
    if sys.platform == "linux":
        with suppress(AttributeError):  # Not every C library has it.
            for option, value in _MALLOC_SETTINGS.items():
                ctypes.CDLL(None).mallopt(option, value)


def worker(
    *,
    options: WorkerFlags,
    log_format: Annotated[Literal["text", "json"], Option(help="Of the log on stderr.")] = "text",
    url: Url = None,
    model: Models = None,
    json: Annotated[bool, Option("--json", help="Log JSON, and print totals at the end.")] = False,
) -> None:
    """Learn and predict from the input stream. Run as many as you like.

    Example: bayestream worker -m spam -m 'shop-*' --metrics-port 9464
    """
    stop = stop_on_signals()
    start_logging(json or log_format == "json")
    suit_process_to_many_models()
    # A batch makes many short-lived lists and no cycles, so frequent collections find nothing.
    # Rarer ones than these would pause for long, once thousands of models have been loaded.
    gc.freeze()
    gc.set_threshold(50_000, 100)
    totals = run_worker(model or ["default"], url=url, stop=stop, **options)
    if json:
        say_json(totals)
