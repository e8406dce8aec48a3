"""Rewriting the embedded server's files, so that they hold nothing that was deleted."""

import mmap
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bayestream.connection.failures import WritesRefused
from bayestream.errors import BayestreamError
from bayestream.problems import problem

_POLL_SECONDS = 0.02
_CLEANUP_SECONDS = 10.0


def files_name(home: Path, keys: list[str]) -> bool:
    """Whether the files have a command on any of these keys, such as the one that deleted it."""
    arguments = [f"\r\n{key}\r\n".encode() for key in keys]
    for path in (home / "appendonlydir").glob("*.aof"):
        with (
            suppress(FileNotFoundError, ValueError),  # It was just replaced, or is empty.
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if any(content.find(argument) >= 0 for argument in arguments):
                return True
    return False


def rewrite(call: Callable[..., Any], home: Path) -> None:
    if not _rewrite(call, home):
        raise WritesRefused(problem("files_not_rewritten", folder=home))


def _rewrite(call: Callable[..., Any], home: Path) -> bool:
    # A preamble copies a stream's blocks whole, deleted entries included. They stay in memory
    # until a restart, so it is left off for the server's own later rewrites too.
    call("CONFIG SET", "aof-use-rdb-preamble", "no")
    call("SLOWLOG RESET")  # It quotes the arguments of slow commands.
    left_by_crashes = list(home.glob("temp-rewriteaof-*.aof"))
    while not _begin(call):
        time.sleep(_POLL_SECONDS)
    info = call("INFO", "persistence")
    while info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]:
        time.sleep(_POLL_SECONDS)
        info = call("INFO", "persistence")
    if info["aof_last_bgrewrite_status"] != "ok" or not _old_files_go(home):
        return False
    for path in left_by_crashes:
        path.unlink(missing_ok=True)
    return True


def _begin(call: Callable[..., Any]) -> bool:
    """False while an earlier rewrite runs, which may have copied what was deleted since."""
    try:
        call("BGREWRITEAOF")
    except BayestreamError as error:
        said_by_redis = str(error.problem.get("cause"))
        if "already in progress" in said_by_redis:
            return False
        if "Can't execute an AOF background rewriting" not in said_by_redis:
            raise  # A rewrite that could not start shows in INFO.
    return True


def _old_files_go(home: Path) -> bool:
    """The manifest lists a replaced file as history until the server has deleted it."""
    deadline = time.monotonic() + _CLEANUP_SECONDS
    while b" type h" in (home / "appendonlydir" / "appendonly.aof.manifest").read_bytes():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True
