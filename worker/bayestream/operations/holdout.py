"""Which rows of files `evaluate` and `tune` learn, and which they hold out."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bayestream.errors import InvalidInput
from bayestream.files.dates import shown
from bayestream.files.findings import Findings
from bayestream.operations.row_times import NoTimeOrder, TimeOrder, time_order
from bayestream.problems import problem
from bayestream.results import HeldOut, Problem
from bayestream.text.documents import Labelled


@dataclass(frozen=True, kw_only=True)
class Splitting:
    """`Model.evaluate` explains them."""

    seed: int
    time_column: str | None
    shuffle: bool

    def __post_init__(self) -> None:
        if self.shuffle and self.time_column is not None:
            raise InvalidInput(problem("conflicting_file_options.shuffle"))


class TimedRows(NamedTuple):
    rows: list[Labelled]
    times: list[str]  # as the files have them
    files: Sequence[Findings]

    def order(self, how: Splitting) -> TimeOrder | NoTimeOrder | None:
        if how.shuffle:
            return None
        labels = (row.label for row in self.rows)
        return time_order(self.files, lambda: self.times, labels, how.time_column is not None)


class Split(NamedTuple):
    train: list[Labelled]
    test: list[Labelled]
    is_in_time_order: bool
    held_out: HeldOut | None  # None if the user brought the rows to score
    problems: list[Problem]


def _at_random(rows: list[Labelled], share: float, seed: int, problems: list[Problem]) -> Split:
    """Every label keeps at least one row to learn.

    Most sets are too rare for that, so those are drawn from all the rows alike.
    """
    by_label = defaultdict(list)
    for number, row in enumerate(rows):
        by_label[row.label if isinstance(row.label, str) else ""].append(number)
    chance = random.Random(seed)
    held = set()
    for _, group in sorted(by_label.items()):
        chance.shuffle(group)
        held.update(group[: min(round(len(group) * share), len(group) - 1)])
    return Split(
        train=[row for n, row in enumerate(rows) if n not in held],
        test=[rows[n] for n in sorted(held)],
        is_in_time_order=False,
        held_out={"rows": "random", "time_column": None, "since": None},
        problems=problems,
    )


def _doubts(order: TimeOrder) -> list[Problem]:
    problems = [order.doubt] if order.doubt else []
    if order.undated:
        problems.append(problem("undated_rows", count=order.undated, column=order.column))
    return problems


def split(timed: TimedRows, share: float, how: Splitting) -> Split:
    """The latest rows are held out, if the times allow it."""
    if not 0 < share < 1:
        raise InvalidInput(problem("out_of_range.holdout"))
    rows, order = timed.rows, timed.order(how)
    if order is None:
        return _at_random(rows, share, how.seed, [])
    if isinstance(order, NoTimeOrder):
        return _at_random(rows, share, how.seed, [problem("shuffled_rows", cause=order.cause)])
    places = order.places.tolist()
    cut = max(len(rows) - max(round(len(rows) * share), 1), order.undated)
    train, test = [rows[n] for n in places[:cut]], [rows[n] for n in places[cut:]]
    if how.time_column is None and len({row.label for row in train}) < 2:
        cause = problem("too_few_labels_to_try.earlier")
        return _at_random(rows, share, how.seed, [problem("shuffled_rows", cause=cause)])
    since = shown(timed.times[places[cut]])
    return Split(
        train=train,
        test=test,
        is_in_time_order=True,
        held_out={"rows": "latest", "time_column": order.column, "since": since},
        problems=_doubts(order),
    )


def beside(timed: TimedRows, test: list[Labelled], how: Splitting) -> Split:
    """For rows to score that come from other files."""
    order = timed.order(how)
    if not isinstance(order, TimeOrder):
        return Split(timed.rows, test, is_in_time_order=False, held_out=None, problems=[])
    train = [timed.rows[n] for n in order.places.tolist()]
    return Split(train, test, is_in_time_order=True, held_out=None, problems=_doubts(order))
