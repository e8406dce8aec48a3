"""Ranks: strings that sort as the stream does, and decide which change to an id is the later.

Each number is written after a letter for its length, so entry 1700000000000-12 is
`m1700000000000b12`. A direct command adds a dot and its own numbers to the entry before it.
"""

_LETTERS = "`abcdefghijklmnopqrstuvwxyz"


def _sortable(number: int) -> str:
    digits = str(number)
    return _LETTERS[len(digits)] + digits


def entry_rank(entry: str) -> str:
    millisecond, _, sequence = entry.partition("-")
    return f"{_LETTERS[len(millisecond)]}{millisecond}{_LETTERS[len(sequence)]}{sequence}"


def time_rank(millisecond: int) -> str:
    """Before everything that happened in this millisecond."""
    return _sortable(max(millisecond, 0))


def direct_ranks(now: int, last_entry: str, version: int, count: int) -> list[str]:
    """After every entry that has been sent so far, and before every later one."""
    start = f"{max(time_rank(now), entry_rank(last_entry))}.{_sortable(version)}"
    return [start + _sortable(number) for number in range(count)]


def millisecond_of(rank: str) -> int:
    return int(rank[1 : 1 + _LETTERS.index(rank[0])])
