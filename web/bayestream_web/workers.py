"""Workers inside the server, a thread for each model."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from bayestream import BayestreamError, list_models, run_worker

log = logging.getLogger("bayestream")

_RETRY_SECONDS = 2.0
_PATIENCE_SECONDS = 30.0


class Workers:
    def __init__(self, url: str | None) -> None:
        self._url = url
        self._stop = threading.Event()
        self._threads: dict[str, tuple[threading.Thread, threading.Event]] = {}
        self._starting = threading.Lock()

    def _persist(self, job: Callable[[], object]) -> None:
        said = None
        while not self._stop.is_set():
            try:
                job()
                return
            except BayestreamError as error:
                if str(error) != said:
                    log.error("cannot run a worker yet: %s", said := str(error))
            self._stop.wait(_RETRY_SECONDS)

    def _work(self, name: str, stop: threading.Event) -> None:
        stop.clear()  # A worker that fails sets it.
        if not self._stop.is_set() and name in self._threads:
            run_worker([name], url=self._url, stop=stop)

    def serve(self, name: str) -> None:
        """Does nothing if the model has its worker."""
        with self._starting:
            if name not in self._threads or not self._threads[name][0].is_alive():
                stop = threading.Event()
                job = partial(self._work, name, stop)
                thread = threading.Thread(target=self._persist, args=[job], name=name, daemon=True)
                self._threads[name] = thread, stop
                thread.start()

    def stop(self, name: str) -> None:
        with self._starting:
            running = self._threads.pop(name, None)
        if running:
            thread, stop = running
            stop.set()
            thread.join(_PATIENCE_SECONDS)

    def serve_existing(self) -> None:
        def find() -> None:
            for summary in list_models(self._url):
                self.serve(summary["model"])

        threading.Thread(target=self._persist, args=[find], daemon=True).start()

    def close(self) -> None:
        self._stop.set()
        with self._starting:
            for _, stop in self._threads.values():
                stop.set()
            for thread, _ in self._threads.values():
                thread.join()
