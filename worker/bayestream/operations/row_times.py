"""Whether the rows of files have times that can put them in order, and if not, why."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.errors import InvalidInput
from bayestream.files.dates import readings_of
from bayestream.files.findings import Findings
from bayestream.operations.label_order import is_sorted_by_label, numbered
from bayestream.problems import problem
from bayestream.results import Problem

_MOST_UNDATED = 0.2  # of the rows


class TimeOrder(NamedTuple):
    places: Ints  # of the rows, oldest first. Those with no time lead, and equal times are mixed
    undated: int
    column: str
    doubt: Problem | None  # that was waived, because the user named the column


class NoTimeOrder(NamedTuple):
    cause: Problem


def _oldest_first(times: Floats) -> Ints:
    mixed = np.random.RandomState(0).random_sample(len(times))  # Its stream never changes.
    return np.lexsort((mixed, np.nan_to_num(times, nan=-np.inf)))


def _unreadable(column: str, cells: Iterable[str], is_undated: Sequence[bool]) -> Problem:
    unread = (cell for cell, is_bad in zip(cells, is_undated, strict=True) if is_bad and cell)
    count, rows = sum(is_undated), len(is_undated)
    if example := next(unread, ""):
        return problem("unreadable_times", column=column, count=count, rows=rows, cell=example[:40])
    return problem("unreadable_times.blank", column=column, count=count, rows=rows)


def time_order(
    files: Sequence[Findings],
    cells: Callable[[], Iterable[str]],
    labels: Iterable[Hashable],
    is_named: bool = False,
) -> TimeOrder | NoTimeOrder:
    """`cells` and `labels` are those of the files' labelled rows. A named column must be usable."""
    columns = dict.fromkeys(each.time_column for each in files if each.time_column)
    without = next((each.name for each in files if each.labelled and not each.time_column), None)
    if without and is_named:
        raise InvalidInput(problem("no_times.named", file=without))
    if not columns:
        return NoTimeOrder(problem("no_times"))
    if without:
        return NoTimeOrder(problem("no_times.in_one_file", file=without))
    column = ", ".join(columns)
    times, *others = readings_of(cells())
    is_undated = np.isnan(times)
    if not len(times) or is_undated.mean() > _MOST_UNDATED:
        cause = _unreadable(column, cells(), is_undated.tolist())
        if is_named:
            raise InvalidInput(cause)
        return NoTimeOrder(cause)
    if np.nanmedian(times) == np.nanmax(times):
        return NoTimeOrder(problem("equal_times", column=column))
    places = _oldest_first(times)
    if any(not np.array_equal(places, _oldest_first(each)) for each in others):
        return NoTimeOrder(problem("ambiguous_times", column=column))
    doubt = None
    if is_sorted_by_label(numbered(labels)[places]):
        doubt = problem("times_follow_labels", column=column)
        if not is_named:
            return NoTimeOrder(doubt)
    return TimeOrder(places, int(is_undated.sum()), column, doubt)
