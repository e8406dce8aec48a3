"""Order keys: strings that sort as the stream does, and decide which change to an id is the later.

Each number is written after a letter for its length, so entry 1700000000000-12 is
`m1700000000000b12`. A direct command adds a dot and its own numbers to the entry before it. An
event that has a time of its own adds a dash and its microseconds to that time's millisecond.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from bayestream.errors import InvalidInput
from bayestream.problems import problem

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_LAST = 253_402_300_799_999  # The end of the year 9999; a producer may choose any entry id.
_LETTERS = "`abcdefghijklmnopqrstuvwxyz"
EARLIEST = _LETTERS[0]
_AFTER_EVERY_ARRIVAL = "~"
_MICROSECOND_DIGITS = 3
_NUMBER = re.compile(r"(\d+)(\.\d*)?", re.ASCII)
_FURTHEST_AHEAD = timedelta(hours=1)


def _sortable(number: int) -> str:
    digits = str(number)
    return _LETTERS[len(digits)] + digits


def entry_order_key(entry: str) -> str:
    millisecond, _, sequence = entry.partition("-")
    return f"{_LETTERS[len(millisecond)]}{millisecond}{_LETTERS[len(sequence)]}{sequence}"


def start_of(millisecond: int) -> str:
    """Before everything that happened in this millisecond."""
    return _sortable(max(millisecond, 0))


def just_after(order_key: str) -> str:
    return order_key + " "


def of_forget(event: str) -> str:
    """It is the last of the events of its time, since it leaves no label to tell a retry by."""
    return event + _AFTER_EVERY_ARRIVAL


def arrival_of(order_key: str) -> str:
    """After an event's own time, its order key has that of its arrival, unless it forgets."""
    time, _, rest = order_key.partition("-")
    arrival = rest[_MICROSECOND_DIGITS:]
    return arrival if arrival and arrival != _AFTER_EVERY_ARRIVAL else time


def direct_order_keys(now: int, last_entry: str, version: int, count: int) -> list[str]:
    """After every entry that has been sent so far, and before every later one."""
    start = f"{max(start_of(now), entry_order_key(last_entry))}.{_sortable(version)}"
    return [start + _sortable(number) for number in range(count)]


def millisecond_of(order_key: str) -> int:
    return int(order_key[1 : 1 + _LETTERS.index(order_key[0])])


def order_key_of(time: datetime) -> str:
    """A time with no zone is local."""
    if not isinstance(time, datetime):
        raise InvalidInput(
            problem("wrong_type", name="a time", wanted="a datetime", given=type(time).__name__)
        )
    if time.utcoffset() is None:  # Windows knows the local zone only within these years.
        nearest = min(max(time, datetime(1971, 1, 1)), datetime(3000, 1, 1))
        time = time.replace(tzinfo=nearest.astimezone().tzinfo)
    return start_of((time - _EPOCH) // _MILLISECOND)


def iso_time(millisecond: int) -> str:
    time = _EPOCH + min(millisecond, _LAST) * _MILLISECOND
    return time.isoformat("T", "milliseconds").replace("+00:00", "Z")


def event_time(given: object) -> str:
    """How an event's order key starts. Its arrival follows, to order events of the same time."""
    time = given if isinstance(given, datetime) else None
    if isinstance(given, str | int | float) and (number := _NUMBER.fullmatch(str(given).strip())):
        if unit := {8: "a date", 10: "seconds"}.get(len(number[1])):
            raise InvalidInput(problem("invalid_time.unit", number=number[0], unit=unit))
        time = _EPOCH + min(float(number[0]), _LAST) * _MILLISECOND
    elif isinstance(given, str):
        with suppress(ValueError):
            time = datetime.fromisoformat(given.strip().upper())
    if time is None or time.utcoffset() is None:
        raise InvalidInput(problem("invalid_time.event"))
    if time - datetime.now(UTC) > _FURTHEST_AHEAD:  # It would overrule every correction till then.
        raise InvalidInput(problem("invalid_time.future"))
    return f"{order_key_of(time)}-{time.microsecond % 1000:0{_MICROSECOND_DIGITS}}"
