"""The one way to score texts. A batch learns through its scorer; all other users only read."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from bayestream.arrays import Floats
from bayestream.engine.requests import Request
from bayestream.engine.snapshot import BATCH_SIZE, Snapshot, prepare, take_snapshot
from bayestream.errors import InvalidInput
from bayestream.model.answers import Ranking, rank_labels, rank_sets
from bayestream.model.kinds.base import Memory, Scores
from bayestream.model.settings import Settings
from bayestream.model.spellings import folded
from bayestream.store.head import State
from bayestream.store.store import Store

_UNREACHABLE = 1.01


class Scorer:
    """A snapshot's model at work on the texts at these places of its reading."""

    def __init__(
        self,
        snapshot: Snapshot,
        places: Sequence[int],
        settings: Settings,
        state: State,
        written_labels: Iterable[int] = (),
        is_exact: bool = False,
    ) -> None:
        self._settings, self._state = settings, snapshot.head.state
        numbers = state.names.numbers() if settings.labels else {}
        labels = [*written_labels, *(numbers[name] for name in settings.labels if name in numbers)]
        texts = snapshot.reading.texts().arranged(places)
        kind = settings.kind_type
        counts = kind.counts_type(state.totals, state.names, texts, snapshot.found, labels)
        stored = (bytes(state.kind), snapshot.kind_blobs, snapshot.name_vectors)
        self.kind = kind(counts, Memory(*stored, state.lessons, settings.alpha, is_exact))
        self.names = counts.names  # by slot

    def scores(self) -> Scores:
        texts = self.kind.counts.texts
        if len(texts) and self.kind.is_ready():
            return self.kind.score(texts)
        return Scores.none(len(self.names), len(texts))

    def rank(self, scores: Scores, top: int, least: float | None = None) -> Ranking:
        """`least` is in place of the model's thresholds."""
        rank = rank_sets if self._settings.multi_label else rank_labels
        return rank(scores, self.names, top, self.thresholds(least))

    @property
    def awaits_threshold(self) -> bool:
        return threshold_in_force(self._settings, self._state) is None

    def thresholds(self, given: float | None = None) -> Floats:
        """By slot: the least confidence at which a label is answered."""
        if given == 0 and self._settings.multi_label:  # With no minimum, every label would pass.
            given = usual_threshold(self._settings, self._state)
        if given is not None:
            return np.full(len(self.names), given)
        common = threshold_in_force(self._settings, self._state)
        common = _UNREACHABLE if common is None else common
        own = self._settings.label_confidence
        # A threshold that was set before its label came may be spelled otherwise.
        early = {folded(name): least for name, least in own.items() if name not in self.names}
        if early:
            own = {name: early.get(folded(name), common) for name in self.names} | own
        return np.array([own.get(name, common) for name in self.names])


def usual_threshold(settings: Settings, state: State) -> float:
    """Where the user has set none."""
    if not settings.multi_label:
        return 0.0
    return 0.5 if settings.kind_type.words_only else state.figures.balanced_threshold()


def threshold_in_force(settings: Settings, state: State) -> float | None:
    """For labels with none of their own. None while too few labels show how to meet a target."""
    if not (target := settings.target_precision):
        return settings.min_confidence or usual_threshold(settings, state)
    found = state.figures.trusted_reliability(target).threshold(target)
    return None if found is None else max(found, settings.min_confidence)


def _snapshot(store: Store, requests: Sequence[Request]) -> Snapshot:
    return take_snapshot(store, prepare(store.known(), requests))


def scorers(
    store: Store, questions: Sequence[Request], variants: Sequence[Settings] = ()
) -> Iterator[tuple[slice, list[Scorer]]]:
    """A batch of the questions at a time, with a scorer for the model's own settings, or else
    one for each variant that the same counts can serve. It changes nothing."""
    done = 0
    while requests := questions[done : done + BATCH_SIZE]:
        snapshot = store.retrying(partial(_snapshot, store, requests))
        if refused := list(snapshot.reading.refused.values()):
            raise InvalidInput(refused[0])
        head = snapshot.head
        places = [snapshot.reading.places[each.document] for each in snapshot.requests]
        found = [Scorer(snapshot, places, each, head.state) for each in variants or [head.settings]]
        yield slice(done, done + len(places)), found
        done += len(places)
