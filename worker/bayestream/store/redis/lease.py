"""Long operations on a model run one at a time. Learning and predicting never wait for them."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from bayestream.errors import BayestreamError
from bayestream.problems import log_problem, problem
from bayestream.store.redis.store import LostLease, RedisStore
from bayestream.store.store import Stalled

_MILLISECONDS = 10_000
_PATIENCE = 600.0


@dataclass(frozen=True)
class Lease:
    store: RedisStore
    holder: str
    key: str = ""  # if it is not that of the long operations

    def step(self, step: str) -> str:
        keys = [self.key] if self.key else [self.store.keys.lease, self.store.keys.journal]
        plan = {"holder": self.holder, "milliseconds": _MILLISECONDS, "step": step}
        return (self.store.server.run("lease", keys, plan) or b"").decode()

    def confirm(self) -> None:
        """That it was held all along: one that ran out is never taken again."""
        if self.step("renew") != self.holder:
            raise LostLease(self.store.name)


def _take(lease: Lease) -> None:
    deadline = time.monotonic() + _PATIENCE
    model = lease.store.name
    waiting_for = None
    while (holder := lease.step("take")) != lease.holder:
        operation = holder.split()[1]
        if time.monotonic() > deadline:
            raise Stalled(problem("operation_running.gave_up", operation=operation, model=model))
        if holder != waiting_for:
            log_problem(problem("operation_running", operation=operation, model=model))
        waiting_for = holder
        time.sleep(0.05)


@contextmanager
def leased(store: RedisStore, operation: str, following: bool = False) -> Iterator[Lease]:
    """While its holder is `following`, every commit also goes into the journal."""
    mode = "following" if following else "running"
    lease = Lease(store, holder=f"{mode} {operation} {os.urandom(8).hex()}")
    is_over = threading.Event()

    def keep() -> None:
        while not is_over.wait(_MILLISECONDS / 5000):
            with suppress(BayestreamError):
                lease.step("renew")

    _take(lease)
    try:
        threading.Thread(target=keep, daemon=True).start()
        yield lease
    finally:
        is_over.set()
        with suppress(BayestreamError):  # It runs out by itself.
            lease.step("give up")
