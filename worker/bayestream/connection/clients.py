"""The connections to one server, which all the models of a process share."""

import os
import threading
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


class SharedClient:
    """It connects on first use, and disconnects when its last user leaves."""

    def __init__(self, url: str, embedded: "Embedded | None") -> None:
        self.url = url
        self.embedded = embedded
        self.client: Any = None
        self.infos: dict[str, tuple[float, dict[str, Any]]] = {}  # by node, with when it was read
        self._clients: WeakSet[Any] = WeakSet()  # A traceback may keep a replaced one connected.
        self._users: WeakSet[object] = WeakSet()
        self._lock = threading.Lock()

    def start_server(self, user: object) -> None:
        """If it is the embedded one."""
        with self._lock:
            self._users.add(user)
            if self.embedded:
                self.embedded.ensure_running()

    def connect(self, user: object) -> Any:
        with self._lock:
            self._users.add(user)
            if (client := self.client) is None:
                if self.embedded:
                    self.embedded.ensure_running()
                client = self.client = make_client(self.url)
                self._clients.add(client)
            return client

    def start_afresh(self) -> None:
        """The next call asks Sentinel or Cluster again, or restarts the embedded server."""
        self.client = None
        self.infos = {}

    def leave(self, user: object) -> None:
        with self._lock:
            self._users.discard(user)
            if self._users:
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
