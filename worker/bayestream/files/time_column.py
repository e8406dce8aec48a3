"""Which column of a table says when each message was written."""

from collections.abc import Sequence

from bayestream.files.column_names import words_of
from bayestream.files.dates import is_date
from bayestream.files.layout import Layout

_OF_TIME = {"date", "time", "datetime", "timestamp", "ts", "datum", "fecha"}
# Any other word makes it the time of something else, as in `user.created_at` or `Due date`.
_FILLERS = {
    *("at", "on", "of", "utc", "gmt", "ms", "unix", "epoch", "sys", "fields", "data", "meta"),
    *("ticket", "issue", "case", "message", "mail", "email", "tweet", "post", "review", "last"),
}
_OF_CREATION = {
    *("created", "creation", "create", "createdate", "createdat", "createdon", "erstellt"),
    *("opened", "submitted", "reported", "received", "sent", "posted", "published"),
}
_OF_LATER_EVENTS = {"updated", "modified", "resolved", "closed"}
_CELLS_TRIED = 20


def _rank(name: str) -> int | None:
    """The lowest is the best."""
    words = set(words_of(name)) - _FILLERS
    if not words:
        return None
    if not (event := words - _OF_TIME):
        return 1
    if event <= _OF_CREATION:
        return 0
    return 2 if event <= _OF_LATER_EVENTS else None


def _holds_dates(sample: Sequence[list[str]], column: int) -> bool:
    cells = [row[column].strip() for row in sample if column < len(row) and row[column].strip()]
    tried = cells[:_CELLS_TRIED]
    return 2 * sum(map(is_date, tried)) > len(tried)


def find_time_column(layout: Layout, sample: Sequence[list[str]]) -> int | None:
    """Of the columns that are left over. If none holds dates, the best named is there to blame."""
    if layout.is_export:
        return layout.given["time"]
    used = layout.used
    ranks = {n: _rank(name) for n, name in enumerate(layout.header or []) if n not in used}
    named = [n for _, n in sorted((rank, n) for n, rank in ranks.items() if rank is not None)]
    return next((n for n in named if _holds_dates(sample, n)), named[0] if named else None)
