"""A snapshot's counts at work, and the thresholds that its answers must pass."""

from collections.abc import Iterable, Sequence

import numpy as np

from bayestream.arrays import Floats
from bayestream.engine.snapshot import Snapshot
from bayestream.model.counts.batch import Counts
from bayestream.model.kinds import KIND_NAMED
from bayestream.model.kinds.base import Kind, Memory
from bayestream.model.settings import Settings
from bayestream.store.head import State

_UNREACHABLE = 1.01


def start_kind(
    snapshot: Snapshot,
    state: State,
    settings: Settings,
    order: Sequence[int],
    labels: Iterable[int],
) -> Kind:
    """For the texts at these places of the reading. `labels` are those that it may write."""
    if settings.labels:
        numbers = state.names.numbers()
        labels = [*labels, *(numbers[name] for name in settings.labels if name in numbers)]
    texts = snapshot.reading.texts().arranged(order)
    counts = Counts(state.totals, state.names, texts, snapshot.found, labels)
    memory = Memory(bytes(state.kind), snapshot.kind_blobs, snapshot.name_vectors, state.lessons)
    return KIND_NAMED[settings.kind](counts, settings, memory)


def threshold_in_force(settings: Settings, state: State) -> float | None:
    """For labels with none of their own. None while too few labels show how to meet a target."""
    if not settings.target_precision:
        return settings.min_confidence
    found = state.trusted_reliability().threshold(settings.target_precision)
    return None if found is None else max(found, settings.min_confidence)


def thresholds(
    settings: Settings, state: State, names: Sequence[str], given: float | None
) -> Floats:
    """By slot."""
    if given is not None:
        return np.full(len(names), given)
    common = threshold_in_force(settings, state)
    common = _UNREACHABLE if common is None else common
    return np.array([settings.label_confidence.get(name, common) for name in names])
