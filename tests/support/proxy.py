"""A proxy on a private socket that can lose the reply to a command, or hold a client there."""

import os
import socket
import socketserver
import threading
from collections import namedtuple
from contextlib import suppress
from select import select

_Pause = namedtuple("_Pause", "when markers test reached")


class LossyProxy(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, server):
        path = str(server.folder / f"proxy-{os.urandom(4).hex()}.sock")
        super().__init__(path, None)
        self.url = f"unix://{path}"
        self.dropped = 0
        self._upstream = str(server.socket)
        self._marker = None
        self._pause = None
        self._resumed = threading.Event()
        self._choosing = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def drop_next_reply_to(self, marker):
        """The next command that holds these bytes."""
        self._marker = marker

    def _pause_at(self, when, markers, any_of):
        self._pause = _Pause(when, markers, any if any_of else all, threading.Event())
        return self._pause.reached

    def pause_before(self, *markers):
        """Hold back the next command with all these bytes. The event is set once it is held."""
        return self._pause_at("before", markers, False)

    def pause_after(self, *markers, any_of=False):
        """Likewise, but Redis runs it, and its reply is held back."""
        return self._pause_at("after", markers, any_of)

    def resume(self):
        self._resumed.set()

    def _claim_pause(self, data):
        with self._choosing:
            pause = self._pause
            if pause and pause.test(marker in data for marker in pause.markers):
                self._pause = None
                return pause
        return None

    def _hold(self, pause):
        pause.reached.set()
        self._resumed.wait(120)

    def _is_chosen(self, data):
        with self._choosing:
            chosen = self._marker is not None and self._marker in data
            self._marker = None if chosen else self._marker
            return chosen

    def finish_request(self, request, client_address):
        doomed, pause = False, None
        with socket.socket(socket.AF_UNIX) as upstream, suppress(OSError):
            upstream.connect(self._upstream)
            while True:
                source = select([request, upstream], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if source is request:
                    doomed = doomed or self._is_chosen(data)
                    pause = self._claim_pause(data) or pause
                    if pause and pause.when == "before":
                        pause = self._hold(pause)
                    upstream.sendall(data)
                elif doomed:
                    self.dropped += 1
                    return
                else:
                    if pause and data.startswith(b"-NOSCRIPT"):  # It will be sent again.
                        self._pause, pause = pause, None
                    elif pause:
                        pause = self._hold(pause)
                    request.sendall(data)

    def __exit__(self, *_):
        self.resume()
        self.shutdown()
        self.server_close()
