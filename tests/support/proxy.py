"""A proxy on a private socket that can lose the reply to a command which Redis has run."""

import socket
import socketserver
import threading
from contextlib import suppress
from select import select


class LossyProxy(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, server):
        path = str(server.folder / "proxy.sock")
        super().__init__(path, None)
        self.url = f"unix://{path}"
        self.dropped = 0
        self._upstream = str(server.socket)
        self._marker = None
        self._choosing = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def drop_next_reply_to(self, marker):
        """The next command that holds these bytes."""
        self._marker = marker

    def _is_chosen(self, data):
        with self._choosing:
            chosen = self._marker is not None and self._marker in data
            self._marker = None if chosen else self._marker
            return chosen

    def finish_request(self, request, client_address):
        doomed = False
        with socket.socket(socket.AF_UNIX) as upstream, suppress(OSError):
            upstream.connect(self._upstream)
            while True:
                source = select([request, upstream], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if source is request:
                    doomed = doomed or self._is_chosen(data)
                    upstream.sendall(data)
                elif doomed:
                    self.dropped += 1
                    return
                else:
                    request.sendall(data)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
