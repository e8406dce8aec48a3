"""From format 1 to format 2.

One commit changes the head, which shuts out the earlier version. From then on the model works as
usual: the old rows are one more set of cells to add up, until upkeep has moved them into runs. A
record changes its format whenever it is next written.
"""

import logging
import time
from typing import TYPE_CHECKING

from bayestream.errors import BayestreamError
from bayestream.store.change import Change
from bayestream.store.head import Head, State
from bayestream.store.redis import presence
from bayestream.store.store import Store
from bayestream.store.writes import Command, Write
from bayestream.text.words import DISPUTED_SYMBOLS, OLD_EMOJI_RULES, PLAIN_RULES
from bayestream.upgrade import format_1

if TYPE_CHECKING:
    from bayestream.store.redis.store import RedisStore

log = logging.getLogger("bayestream")

_ROWS_PER_STEP = 20_000


class MigrationBlocked(BayestreamError):
    def __init__(self, model: str, workers: list[str]) -> None:
        super().__init__(
            f"model {model} must be migrated to storage format 2, which waits for workers of an "
            f"earlier version to stop: {', '.join(workers)}"
        )


def rules_of(store: Store, state: State) -> int:
    """Format 1 took its emoji from whichever table was installed. Its words show which."""
    rows = store.fields(store.keys.format_1_rows, list(DISPUTED_SYMBOLS))
    symbols = [symbol for symbol, row in zip(DISPUTED_SYMBOLS, rows, strict=True) if row]
    if any(any(store.fields(store.keys.words(label), symbols)) for label in state.labels()):
        return OLD_EMOJI_RULES
    return PLAIN_RULES


def start(store: "RedisStore", head: Head) -> None:
    """Needs the lock."""
    if workers := presence.format_1_workers(store):
        raise MigrationBlocked(store.keys.model, workers)
    change = Change.to(head)
    change.writes.append(Write(Command.DELETE, store.keys.format_1_log))
    change.writes.append(Write(Command.DELETE_FIELDS, store.keys.head, ["log_bytes"]))
    change.frees_memory = True
    store.commit(change)
    log.info("migrating model %s to storage format 2", store.keys.model)


def await_start(store: "RedisStore", patience: float) -> None:
    """Wait, with no lock in hand, until the earlier version's workers are gone."""
    deadline, has_said = time.monotonic() + patience, False
    while workers := presence.format_1_workers(store):
        blocked = MigrationBlocked(store.keys.model, workers)
        if time.monotonic() >= deadline:
            raise blocked
        if not has_said and patience > 1:
            log.warning("%s", blocked)
        has_said = True
        time.sleep(0.1)


def move_rows(store: Store, change: Change) -> None:
    """One step. Rows go as their cells come, so a crash or a repeated field counts none twice."""
    state, key = change.state, store.keys.format_1_rows
    cursor, rows = store.page(key, state.format_1_rows or 0, _ROWS_PER_STEP)
    names = [name.decode() for name in rows]
    change.cells = format_1.cells_of(names, list(rows.values()), change.settings, state.rules)
    if cursor:
        change.writes.append(Write(Command.DELETE_FIELDS, key, list(rows)))
    else:
        change.writes.append(Write(Command.DELETE, key))
    state.format_1_rows = cursor or None
