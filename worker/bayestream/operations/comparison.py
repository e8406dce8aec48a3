"""Whether a model would be better or worse with other settings, and how to go back to its own."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bayestream.errors import InvalidInput
from bayestream.model.settings import SETTINGS, Settings
from bayestream.operations.example_order import ExampleOrder, arrival_of
from bayestream.operations.examples import latest_examples
from bayestream.operations.file_labels import respelled
from bayestream.operations.overlap import Overlap
from bayestream.operations.reading import FileRows, Paths, open_readers
from bayestream.operations.trials import FOLDS, evaluation_of, folds_of, scored, trained
from bayestream.problems import problem
from bayestream.problems.commands import command, flags
from bayestream.quality.metrics import paired_gain
from bayestream.results import Comparison
from bayestream.store.head import Head, State
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Store
from bayestream.text.documents import Labelled
from bayestream.text.stop_words import ENGLISH

_MOST_COMPARED = 50_000
_ENOUGH_HELD_OUT = 2000
_FEWEST_LATEST = 100  # Fewer could not show that one of the two is worse.
_STOP_WORDS_FILE = "earlier-stop-words.txt"


class _Contest(NamedTuple):
    learned_rows: int
    rows_to_score: Sequence[Labelled]
    old: Store
    new: Store


class _Examples:
    """A model's latest examples, oldest first."""

    def __init__(self, store: RedisStore, head: Head) -> None:
        self._state = head.state
        kept = [
            (row, arrival_of(example, head.state.names))
            for _, example, row in latest_examples(store, _MOST_COMPARED)
        ][::-1]
        self.rows = [row for row, _ in kept]
        self.order = ExampleOrder((row.label for row in self.rows), (each for _, each in kept))

    def first(self, count: int, settings: Settings, like: State | None) -> Store:
        """A model that has learned the oldest, in the order of a rebuild."""
        places = None if settings.window else self.order.to_learn_again(count)
        rows = self.rows[:count] if places is None else [self.rows[n] for n in places.tolist()]
        return trained(settings, rows, like, self._state.names, is_in_time_order=places is not None)

    def fair(self, places: Iterable[int]) -> list[Labelled]:
        """The old settings' own mistakes would flatter any others."""
        return [self.rows[n] for n in places if not self.order.are_corrections[n]]


def _can_answer(contest: _Contest) -> bool:
    """A small window may be left with one label."""
    return all(len(each.known().state.totals.rows()) > 1 for each in (contest.old, contest.new))


def _on_latest(head: Head, settings: Settings, examples: _Examples) -> Iterator[_Contest]:
    """The last fifth and, if that is small, the one before. Neither model learns a later one."""
    total = len(examples.rows)
    size = total // FOLDS
    for stop in (total, total - size) if size < _ENOUGH_HELD_OUT else (total,):
        start = stop - size
        if len({row.label for row in examples.rows[:start]}) > 1:
            old = examples.first(start, head.settings, head.state)
            new = examples.first(start, settings, None)
            yield _Contest(start, examples.fair(range(start, stop)), old, new)


def _on_folds(head: Head, settings: Settings, examples: _Examples) -> Iterator[_Contest]:
    """A small model needs every fold for an interval that tells anything."""
    held_out = 0
    for others, places in folds_of(examples.rows):
        if rows := examples.fair(places):
            old = trained(head.settings, others, head.state, head.state.names)
            new = trained(settings, others, None, head.state.names)
            yield _Contest(len(others), rows, old, new)
        held_out += len(rows)
        if held_out >= _ENOUGH_HELD_OUT:
            break


def _test_rows(
    store: RedisStore, head: Head, settings: Settings, test: Paths, reading: Mapping[str, Any]
) -> list[Labelled]:
    fields = {*head.settings.fields, *settings.fields}
    attributes = {*head.settings.attributes, *settings.attributes} - fields
    of_both = replace(settings, fields=tuple(fields), attributes=tuple(attributes))
    rows = FileRows(open_readers(test, replace(head, settings=of_both), reading))
    overlap = Overlap(store, rows)
    if overlap.learned_rows == overlap.file_rows:
        raise InvalidInput(problem("rows_already_learned.test"))
    return list(respelled(overlap.rows_to_score(), [rows], head, reading))


def _compared(
    head: Head,
    contests: Iterable[_Contest],
    held_out: Literal["latest", "random", "file"],
    corrections: int,
) -> Comparison | None:
    old = evaluation_of(head.settings, head.state)
    new = evaluation_of(head.settings, head.state)
    learned = []
    by_machines = 0
    for count, rows, *models in contests:
        learned.append(count)
        by_machines += sum(row.is_by_machine for row in rows)
        for evaluation, model in zip((old, new), models, strict=True):
            for some, (scorer,) in scored(model, rows):
                evaluation.add(some, scorer.names, scorer.scores(), scorer.thresholds())
    if not learned:
        return None
    before, after = np.concatenate(old.are_right), np.concatenate(new.are_right)
    gain, interval = paired_gain(before, after)
    return {
        "train_rows": sum(learned) // len(learned),
        "test_rows": len(before),
        "held_out": held_out,
        "corrections": corrections,
        "machine_rows": by_machines,
        "old": old.headline(),
        "new": new.headline(),
        "gain": gain,
        "interval": interval,
        "is_worse": interval[1] < 0,
    }


def compare(
    store: RedisStore, settings: Settings, test: Paths | None, reading: Mapping[str, Any]
) -> Comparison | None:
    """None if there are too few examples to hold any out, or only one of the two gives sets."""
    head = store.existing()
    if settings.multi_label != head.settings.multi_label:
        if test is not None:
            raise InvalidInput(problem("conflicting_options.sets_and_test"))
        return None
    tested = None if test is None else _test_rows(store, head, settings, test, reading)
    examples = _Examples(store, head)
    count = len(examples.rows)
    if tested is not None:
        has_all = count >= head.state.examples  # Otherwise the live model has an unfair lead.
        old = store if has_all else examples.first(count, head.settings, head.state)
        new = examples.first(count, settings, None)
        return _compared(head, [_Contest(count, tested, old, new)], "file", corrections=0)
    corrections = int(examples.order.are_corrections.sum())
    if count // FOLDS >= _FEWEST_LATEST and examples.order.ends_with_traffic(count // FOLDS):
        contests = filter(_can_answer, _on_latest(head, settings, examples))
        if on_latest := _compared(head, contests, "latest", corrections):
            return on_latest
    contests = filter(_can_answer, _on_folds(head, settings, examples))
    return _compared(head, contests, "random", corrections)


def _as_typed(settings: Settings, name: str) -> Any:
    """A setting's value, as its flag takes it."""
    value = getattr(settings, name)
    if name == "stop_words" and value:
        return "english" if value == ENGLISH else _STOP_WORDS_FILE
    if isinstance(value, dict):
        return tuple(f"{key}={each}" for key, each in value.items())
    if isinstance(value, tuple) and not SETTINGS[name].repeats:
        return ",".join(value)
    return value


def way_back(model: str, old: Settings, new: Settings) -> str | None:
    """The command that undoes a rebuild from the old settings to the new."""
    changed = {
        name: _as_typed(old, name) for name in SETTINGS if getattr(old, name) != getattr(new, name)
    }
    if not old.encoder:
        changed.pop("encoder", None)
    if old.kind != "classic":
        changed.pop("alpha", None)
    if not changed:
        return None
    back = command(model, "rebuild", *flags(changed | {"yes": True}))
    if changed.get("stop_words") == _STOP_WORDS_FILE:
        return f"printf '%s ' {shlex.join(old.stop_words)} > {_STOP_WORDS_FILE} && {back}"
    return back
