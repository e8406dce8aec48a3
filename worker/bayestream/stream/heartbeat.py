"""A worker's one heartbeat. Its reply lists the other workers, and so divides the models."""

from contextlib import suppress

from xxhash import xxh3_64_intdigest

from bayestream.connection.failures import Forbidden
from bayestream.errors import BayestreamError
from bayestream.problems import problem
from bayestream.store.keys import WORKERS
from bayestream.store.names import Served
from bayestream.store.redis import presence
from bayestream.stream.process import Process

SECONDS_APART = 2.0


class Heartbeat:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._others: dict[str, Served] = {}
        self._was_heard = self._is_refused = False

    def beat(self, served: Served) -> None:
        process = self._process
        if process.server.outage_of(WORKERS) or (self._is_refused and not served.patterns):
            return
        try:
            workers = presence.beat(process.server, process.name, served)
        except Forbidden as error:
            self._is_refused = True
            if served.patterns:  # A model that is named in full has a heartbeat of its own.
                process.warn_once([problem("worker_unheard", cause=error.problem)])
            return
        self._was_heard = True
        self._others = {name: each for name, each in workers.items() if name != process.name}

    def leave(self) -> None:
        if self._was_heard:
            with suppress(BayestreamError):
                presence.leave(self._process.server, self._process.name)

    def is_first_for(self, model: str) -> bool:
        """One of the workers whose patterns match a model answers it, so only one has it in memory.

        It is the one with the highest hash. A worker that comes or goes moves only its own share.
        """

        def rank(worker: str) -> int:
            return xxh3_64_intdigest(f"{worker} {model}".encode())

        others = [name for name, served in self._others.items() if served.pattern_of(model)]
        return not others or rank(self._process.name) > max(map(rank, others))
