"""Copies of what a model has learned besides its counts, for `undo` to go back to."""

from typing import NamedTuple

import msgspec

from bayestream.quality.reliability import Reliability
from bayestream.store.change import Change
from bayestream.store.head import State
from bayestream.store.store import Store

_PREFIX = "checkpoint:"
_LESSONS_APART = 32
_MOST = 16
# Going back loses what good labels have taught since, so the bad must be this share of them all.
_LEAST_SHARE_UNDONE = 0.1
FEWEST_UNDONE = 8


class Checkpoint(msgspec.Struct):
    kind: msgspec.Raw
    reliability: Reliability
    agreement: Reliability | None = None


class _Listed(NamedTuple):
    lessons: int  # that the model had had
    order_key: str  # that came next
    blob: str


def _named(blob: str) -> _Listed:
    _, lessons, order_key = blob.split(":")
    return _Listed(int(lessons), order_key, blob)


def _listed(state: State) -> list[_Listed]:
    """Oldest first."""
    return sorted(_named(name) for name in state.blobs if name.startswith(_PREFIX))


def take_if_due(change: Change, order_key: str) -> None:
    """Of the model as it was before this change. They thin out with age."""
    before = change.parent.state
    for name in reversed(before.blobs):  # Most likely, the last one settles it.
        if name.startswith(_PREFIX) and before.all_lessons - _named(name).lessons < _LESSONS_APART:
            return
    taken = _listed(before)
    checkpoint = Checkpoint(before.kind, before.figures.reliability, before.figures.agreement)
    change.blobs[f"{_PREFIX}{before.all_lessons}:{order_key}"] = msgspec.json.encode(checkpoint)
    if len(taken) >= _MOST:
        lessons = [each.lessons for each in taken]
        spare = min(
            range(1, len(taken) - 1),
            key=lambda n: (lessons[n + 1] - lessons[n - 1]) / (before.all_lessons - lessons[n]),
        )
        change.blobs[taken[spare].blob] = b""


def go_back(store: Store, change: Change, first: str, undone: int) -> None:
    """To the latest from before order key `first`, if so many labels are worth that."""
    state, taken = change.state, _listed(change.state)
    earlier = [each for each in taken if each.order_key <= first]
    if not earlier:
        return
    lessons, _, blob = earlier[-1]
    if undone < max(_LEAST_SHARE_UNDONE * (state.all_lessons - lessons), FEWEST_UNDONE):
        return
    checkpoint = msgspec.json.decode(store.cache.blobs(state, [blob])[blob], type=Checkpoint)
    state.kind = checkpoint.kind
    state.figures.go_back_to(checkpoint.reliability, checkpoint.agreement)
    change.blobs |= {each.blob: b"" for each in taken if each.order_key > first}
