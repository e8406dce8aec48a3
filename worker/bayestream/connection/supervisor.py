"""Runs the embedded server in the current folder, and stops it once it has been left alone.

Arguments: the descriptor of server.lock, the socket, the idle seconds, then the server's command.
"""

import fcntl
import os
import subprocess
import sys
import time
from typing import Any


def _wait_for_idleness(server: "subprocess.Popen[bytes]", socket: str, patience: float) -> None:
    import redis  # After the server has started, so that the first command waits less.
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    watcher: Any = redis.Redis(unix_socket_path=socket, protocol=2, retry=Retry(NoBackoff(), 0))
    last_active = time.monotonic()
    connections = 0
    while server.poll() is None and time.monotonic() - last_active < patience:
        time.sleep(min(patience / 4, 1.0))
        try:
            info = watcher.info()
        except redis.RedisError:
            continue
        # The running total shows producers that came and went between two looks.
        if info["connected_clients"] > 1 or info["total_connections_received"] != connections:
            last_active = time.monotonic()
            connections = info["total_connections_received"]
    watcher.close()


def supervise(lock: int, socket: str, patience: float, command: list[str]) -> None:
    with open("clients.lock") as clients:
        server = subprocess.Popen(command, pass_fds=[lock])
        os.close(lock)
        while server.poll() is None:
            _wait_for_idleness(server, socket, max(patience, 0.1))
            try:
                # Held through the shutdown: a new client waits, then starts a new server.
                fcntl.flock(clients, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            server.terminate()
            try:
                server.wait(timeout=60)
            except subprocess.TimeoutExpired:  # It could not write its data, and stays up.
                fcntl.flock(clients, fcntl.LOCK_UN)


if __name__ == "__main__" and os.fork() == 0:
    supervise(int(sys.argv[1]), sys.argv[2], float(sys.argv[3]), sys.argv[4:])
