"""The whole loop in a few seconds."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bayestream import Model, Unreachable
from bayestream.connection.server import Server
from bayestream.store.store import Store
from bayestream_cli import sample
from bayestream_cli.output import say
from bayestream_cli.views.predictions import show_prediction

_PATIENCE = 60.0


@contextmanager
def _throw_away_store() -> Iterator[Store]:
    with (
        tempfile.TemporaryDirectory(prefix="bayestream-demo-") as folder,
        closing(Server(home=Path(folder))) as server,
    ):
        store = Store(server, "demo")
        store.current()
        try:
            yield store
        finally:
            with suppress(Unreachable):  # The reply to SHUTDOWN is a closed connection.
                server.call("SHUTDOWN", "NOSAVE")


@contextmanager
def _running_worker(store: Store) -> Iterator[None]:
    command = [sys.executable, "-m", "bayestream_cli", "worker", "-m", store.keys.model]
    with subprocess.Popen([*command, "--url", store.server.address]) as worker:
        try:
            yield
        finally:
            worker.terminate()


def _step(heading: str) -> None:
    print(f"\n{heading}", flush=True)


def _ask(model: Model, text: str, message_id: str | None = None) -> None:
    show_prediction(model.wait(model.send(text, id=message_id), _PATIENCE).as_dict(), text)


def demo() -> None:
    """See the whole loop on a small sample, in a throw-away store.

    Example: bayestream demo
    """
    from bayestream.store.seeding import Seeding

    rows = [(text, label, "") for label, texts in sample.TICKETS.items() for text in texts]
    with _throw_away_store() as store:
        model = Model(store)
        say(f"1. Seeding {len(rows)} support tickets (synthetic and model-labelled).")
        with closing(Seeding(store)) as seeding:
            seeding.add("sample", rows)
            seeding.run(lambda _: None)
        _step(f"2. Starting a worker, and sending it messages on {store.keys.input}.")
        with _running_worker(store):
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
