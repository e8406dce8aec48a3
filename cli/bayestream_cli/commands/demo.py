"""The whole loop in a few seconds."""

import random
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from bayestream import BayestreamError, Model, temporary_model
from bayestream_cli import sample
from bayestream_cli.commands.serve import PORT, Port, sign_in_link, web_server
from bayestream_cli.output import say
from bayestream_cli.views.predictions import show_prediction

_PATIENCE = 60.0
_HEAD_START = 1500  # messages, so that the page has something to show at once
_SECONDS_APART = 0.5


@contextmanager
def _running_worker(model: Model) -> Iterator[None]:
    command = [sys.executable, "-m", "bayestream_cli", "worker", "-m", model.name]
    with subprocess.Popen([*command, "--url", model.server()["url"]]) as worker:
        try:
            yield
        finally:
            worker.terminate()


def _step(heading: str) -> None:
    print(f"\n{heading}", flush=True)


def _ask(model: Model, text: str, message_id: str | None = None) -> None:
    show_prediction(model.ask(text, id=message_id, timeout=_PATIENCE).as_dict(), text)


def _keep_sending(model: Model, stop: threading.Event) -> None:
    messages = sample.traffic()
    model.send_many(islice(messages, _HEAD_START))
    while not stop.wait(_SECONDS_APART):
        with suppress(BayestreamError):
            model.send_many([next(messages)])


def _serve(rows: list[tuple[str, str]], port: int) -> None:
    run = web_server()
    stop = threading.Event()
    from bayestream_web.own_token import new_token

    with temporary_model("demo") as model, suppress(KeyboardInterrupt):
        model.learn_many(rows, by="sample")
        model.configure(min_confidence=0.5)
        sender = threading.Thread(target=_keep_sending, args=[model, stop], daemon=True)
        sender.start()

        def show(address: str, token: str | None) -> None:
            link = sign_in_link(address, token) if token else address
            print(f"serving on {address}\nsign in with {link}")
            print("The tickets are synthetic and model-labelled. Ctrl-C ends it all.", flush=True)
            if sys.stdout.isatty():
                # Through a private file, since other users can see a browser's command line.
                page = Path(model.server()["data"], "open.html")
                page.write_text(f'<meta http-equiv="refresh" content="0; url={link}">')
                threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()

        try:
            url = model.server()["url"]
            run(
                url=url,
                model=model.name,
                port=port,
                with_workers=True,
                own_token=new_token,
                on_listening=show,
            )
        finally:
            stop.set()
            sender.join()


def demo(
    serve: Annotated[
        bool, Option("--serve", help="Open the web page instead, with messages flowing.")
    ] = False,
    port: Port = PORT,
) -> None:
    """See the whole loop on a small sample, in a throw-away store.

    Example: bayestream demo --serve
    """
    rows = [(text, label) for label, texts in sample.TICKETS.items() for text in texts]
    random.Random(0).shuffle(rows)
    if serve:
        _serve(rows, port)
        return
    with temporary_model("demo") as model:
        say(f"1. Seeding {len(rows)} support tickets (synthetic and model-labelled).")
        model.learn_many(rows)
        _step("2. Starting a worker, and sending it messages on bayestream:{demo}:in.")
        with _running_worker(model):
            for text in sample.QUESTIONS:
                _ask(model, text)
            _step("3. Two tickets on a subject that the model has never seen:")
            _ask(model, sample.CORRECTED, "ticket-7")
            _ask(model, sample.SIMILAR)
            _step(f"4. Sending a label for the first: id ticket-7, label {sample.RIGHT_LABEL}.")
            model.send(id="ticket-7", label=sample.RIGHT_LABEL)
            _step("5. The very next answers reflect it:")
            _ask(model, sample.CORRECTED)
            _ask(model, sample.SIMILAR)
            print(flush=True)
    _step('Now try your own data: bayestream seed FILE, then bayestream predict "TEXT".')
