"""The connections to one server, which all the models of a process share."""

import os
import threading
import weakref
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet, WeakValueDictionary

from bayestream.connection.urls import make_client
from bayestream.errors import Unreachable
from bayestream.problems import problem

if TYPE_CHECKING:
    from bayestream.connection.embedded import Embedded


def _embedded(home: Path | None) -> "Embedded":
    if not find_spec("fcntl"):
        raise Unreachable(problem("no_embedded_server.temporary" if home else "no_embedded_server"))
    from bayestream.connection.embedded import Embedded

    return Embedded(home)


class Hold:
    """Every user of a client has the same one. The client disconnects when that is let go of."""


class SharedClient:
    def __init__(self, url: str, embedded: "Embedded | None") -> None:
        self.url = url
        self.embedded = embedded
        self.client: Any = None
        self.infos: dict[str, tuple[float, dict[str, Any]]] = {}  # by node, with when it was read
        self._clients: WeakSet[Any] = WeakSet()  # A traceback may keep a replaced one connected.
        self._hold: Callable[[], Hold | None] = lambda: None
        self._lock = threading.RLock()  # The collector may let go of the hold at any moment.

    def hold(self) -> Hold:
        with self._lock:
            if (hold := self._hold()) is None:
                hold = Hold()
                self._hold = weakref.ref(hold)
                weakref.finalize(hold, self._disconnect).atexit = False
            return hold

    def start_server(self) -> None:
        """If it is the embedded one."""
        if self.embedded:
            with self._lock:
                self.embedded.ensure_running()

    def connect(self) -> Any:
        with self._lock:
            if (client := self.client) is None:
                self.start_server()
                client = self.client = make_client(self.url)
                self._clients.add(client)
            return client

    def start_afresh(self) -> None:
        """The next call asks Sentinel or Cluster again, or restarts the embedded server."""
        self.client = None
        self.infos = {}

    def _disconnect(self) -> None:
        with self._lock:
            if self._hold():  # A new user has come meanwhile.
                return
            self.start_afresh()
            for client in list(self._clients):
                client.close()
            self._clients.clear()
            if self.embedded:
                self.embedded.leave()


_shared: WeakValueDictionary[tuple[str, bool], SharedClient] = WeakValueDictionary()


def shared_client(url: str | None, home: Path | None) -> SharedClient:
    """With no URL and no BAYESTREAM_URL, or with a `home`, it is the embedded server's."""
    url = url or os.environ.get("BAYESTREAM_URL", "")
    embedded = _embedded(home) if home or not url else None
    new = SharedClient(embedded.url if embedded else url, embedded)
    return _shared.setdefault((new.url, embedded is not None), new)
