"""A column of dates as seconds, with the order of day and month settled for all of it."""

import re
from array import array
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from math import nan

import numpy as np

from bayestream.arrays import Floats

_MONTH_FIRST, _DAY_FIRST, _YEAR_FIRST = range(3)
_Readings = tuple[float, float, float]  # by those three; NaN where one makes no date
_UNREAD = (nan, nan, nan)

_LONGEST = 80  # characters
_MOST_CACHED = 10_000
_MOST_TRIED = 1000  # cells with no date, after which the column is taken to hold something else
_EPOCH = re.compile(r"(\d{9,10}|\d{12,13}|\d{15,16}|\d{18,19})(\.\d*)?", re.ASCII)
_NUMBERS_ALONE = re.compile(r"(?<!\d)(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d\d", re.ASCII)
_CLOCK = re.compile(r"(?<!\d)(\d\d?:\d\d)(?::([0-5]\d(?:\.\d+)?))?(.*?)( \d{4})?$", re.ASCII)
_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[-+])")  # dateutil would take GMT+2 for two behind.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8}
_ZONE_HOURS |= {"PDT": -7, "BST": 1, "CET": 1, "CEST": 2}
# What a cell leaves out comes from a default, so two defaults show whether it is a whole date.
_DEFAULTS = (datetime(1970, 1, 1), datetime(1971, 3, 3))


def _zone(name: str | None, offset: int | None) -> int:
    return offset or 3600 * _ZONE_HOURS.get(name or "", 0)


def _parsed(text: str, default: datetime, order: int = _MONTH_FIRST) -> datetime | None:
    from dateutil.parser import parse  # Slow to load, and most files need only ISO's form.

    with suppress(ValueError, ArithmeticError):
        found: datetime = parse(
            _BEFORE_OFFSET.sub("", text),
            default=default,
            tzinfos=_zone,
            dayfirst=order == _DAY_FIRST,
            yearfirst=order == _YEAR_FIRST,
        )
        found.utcoffset()  # Fails if it is more than a day.
        return found
    return None


def _seconds(found: datetime) -> float:
    return (found if found.tzinfo else found.replace(tzinfo=UTC)).timestamp()


def _in_order(text: str, order: int, first: int, second: int) -> float:
    """dateutil tries another order where this one fails, which would mix them in one column."""
    if found := _parsed(text, _DEFAULTS[0], order):
        leading = (
            (found.month, found.day),
            (found.day, found.month),
            (found.year % 100, found.month),
        )
        if leading[order] == (first, second):
            return _seconds(found)
    return nan


@lru_cache(_MOST_CACHED)
def _of_date(text: str) -> _Readings:
    one, other = (_parsed(text, default) for default in _DEFAULTS)
    if one is None or one != other:
        return _UNREAD
    if not (numbers := _NUMBERS_ALONE.search(text)):
        return (_seconds(one),) * 3
    month_first, day_first, year_first = (
        _in_order(text, order, int(numbers[1]), int(numbers[2])) for order in range(3)
    )
    return month_first, day_first, year_first


@lru_cache(_MOST_CACHED)
def _of_clock(text: str) -> float | None:
    """Seconds since midnight in UTC."""
    found = _parsed(text, _DEFAULTS[0])
    return _seconds(found) if found and found.date() == _DEFAULTS[0].date() else None


def _of_epoch(cell: str) -> float | None:
    """Its length tells seconds from milliseconds and finer units."""
    if number := _EPOCH.fullmatch(cell):
        return float(cell) / 10.0 ** (3 * (len(number[1]) // 3 - 3))
    return None


def _readings(cell: str) -> _Readings:
    if not cell or len(cell) > _LONGEST:
        return _UNREAD
    if (seconds := _of_epoch(cell)) is not None:
        return seconds, seconds, seconds
    with suppress(ValueError):
        return (_seconds(datetime.fromisoformat(cell)),) * 3
    if cell.replace(".", "", 1).isdecimal():  # dateutil finds a date in many a number.
        return _UNREAD
    # dateutil is slow. Days and minutes repeat far more than whole cells do.
    if clock := _CLOCK.search(cell):
        minute, second, zone, year = clock.groups("")
        day, seconds = _of_date(cell[: clock.start()] + year), _of_clock(minute + zone)
        if day is not _UNREAD and seconds is not None:
            seconds += float(second or 0)
            return day[0] + seconds, day[1] + seconds, day[2] + seconds
    return _of_date(cell)


def is_date(cell: str) -> bool:
    return _readings(cell) is not _UNREAD


def shown(cell: str) -> str:
    """As the file has it, unless that is a count of seconds."""
    seconds = _of_epoch(cell)
    return cell if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def readings_of(cells: Iterable[str]) -> list[Floats]:
    """Each way to read the column that makes dates of the most cells. The others are NaN."""
    flat = array("d")
    tried, has_dates = 0, False
    for cell in cells:
        found = _readings(cell) if has_dates or tried < _MOST_TRIED else _UNREAD
        has_dates |= found is not _UNREAD
        tried += bool(cell)
        flat.extend(found)
    readings = np.frombuffer(flat).reshape(-1, 3).T
    counts = np.isfinite(readings).sum(axis=1)
    best = {order: readings[order] for order in range(3) if counts[order] == counts.max()}
    if len(best) > 1 and counts.max() and _YEAR_FIRST in best:
        # 25/06/14 can nearly always be read year first, but days taken for years span decades.
        spans = {order: np.nanmax(each) - np.nanmin(each) for order, each in best.items()}
        if spans.pop(_YEAR_FIRST) < min(spans.values()):
            return [best[_YEAR_FIRST]]
        del best[_YEAR_FIRST]
    return list(best.values())
